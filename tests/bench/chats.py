"""The main job on bare chats, with a recorded model and default settings.

    python -m tests.bench.chats RECORDING FOLDER CHATS.jsonl...    drafts a domain for each file, and runs it
    python -m tests.bench.chats RECORDING FOLDER --sgd             SGD's test sample, stripped to bare chats

It leaves the outputs in FOLDER, with published.txt for a blind reading.
"""

import argparse
import json
import shutil
from pathlib import Path

import toqb_ray
from tests.bench.faithfulness import INPUTS, drafted
from tests.support.product import CORPORA, toqb
from tests.support.recording import Recording


def tools_of(schema):
    """A tool for each intent of SGD's, with the formats that its own calls use."""
    for service in schema:
        slots = {slot["name"]: slot for slot in service["slots"]}
        for intent in service["intents"]:
            names = [*intent["required_slots"], *intent["optional_slots"]]
            properties = {name: _property(slots[name], intent["optional_slots"].get(name)) for name in names}
            parameters = {"type": "object", "properties": properties, "required": intent["required_slots"]}
            name = f"{service['service_name']}_{intent['name']}"
            yield {"name": name, "description": intent["description"], "input_schema": parameters}


def _property(slot, default):
    form = " (YYYY-MM-DD)" if "date" in slot["name"] else " (HH:MM)" if "time" in slot["name"] else ""
    values = {"enum": slot["possible_values"]} if slot["is_categorical"] else {}
    defaults = {} if default in (None, "dontcare") else {"default": default}
    return {"type": "string", "description": slot["description"] + form} | values | defaults


def bare_sgd(folder):
    """Writes the chats and their domain. Returns each one's last service call, and the corpus's canonical spellings."""
    source, lines, last, canonical = CORPORA / "sgd-test-sample", [], {}, {}
    for dialogue in json.loads((source / "dialogues_001.json").read_text()):
        turns = dialogue["turns"]
        said = [
            {"role": "user" if turn["speaker"] == "USER" else "assistant", "content": turn["utterance"]}
            for turn in turns
        ]
        lines.append(json.dumps({"id": dialogue["dialogue_id"], "messages": said}) + "\n")
        for action in (action for turn in turns for frame in turn["frames"] for action in frame["actions"]):
            for value, standard in zip(action["values"], action["canonical_values"], strict=True):
                canonical[dialogue["dialogue_id"], action["slot"], value.lower()] = standard.lower()
        for frame in (frame for turn in turns for frame in turn["frames"] if "service_call" in frame):
            call = frame["service_call"]
            last[dialogue["dialogue_id"]] = {
                "name": f"{frame['service']}_{call['method']}",
                "arguments": call["parameters"],
            }
    (folder / "sgd.jsonl").write_text("".join(lines))
    (folder / "tools.json").write_text(json.dumps(list(tools_of(json.loads((source / "schema.json").read_text())))))
    toqb(
        "domain",
        "new",
        "sgd",
        "--input",
        "sgd.jsonl",
        "--tools",
        "tools.json",
        "--personal-data",
        "keep",
        cwd=folder,
        check=True,
    )
    with (folder / "sgd.yaml").open("a") as file:
        file.write("today: 2019-03-01\n")
    return last, canonical


def run(folder, name, chats, model):
    summary = toqb_ray.run(
        domains=folder / f"{name}.yaml", input=chats, output=folder / name, personal_data="keep", **model
    )
    partition = summary.manifest.domains.get(name)
    print(f"{name}: {summary!r}, {summary.spend.requests} requests, {partition and partition.judged}")
    queries = toqb_ray.load(folder / name)
    first, without = (queries["attempts"] == 1).sum(), queries["calls"].null_count()
    print(f"  {partition and partition.counts}; {first} passed in round 1; {without} have no gold")
    return queries


def compare_calls(queries, last, canonical):
    """The corpus calls its service with "Seattle" where the user said "Seattle, WA", and records both."""

    def plain(dialogue, call, spellings):
        values = {name: str(value).lower() for name, value in call["arguments"].items()}
        return call["name"], {name: spellings.get((dialogue, name, value), value) for name, value in values.items()}

    ours = {name: json.loads(calls)[-1:] for name, calls in queries.select("dialogue_id", "calls").rows()}
    for spellings, leave in (({}, "letter case"), (canonical, "spellings that the corpus itself equates")):
        equal = [
            name
            for name, call in last.items()
            if [plain(name, one, spellings) for one in ours.get(name, ())] == [plain(name, call, {})]
        ]
        print(f"  {len(equal)} of {len(last)} last calls equal the corpus's own, but for {leave}")
    for name in last.keys() - set(equal):
        print(f"    {name}\n      ours   {ours.get(name)}\n      theirs {last[name]}")


def for_reading(output):
    items = toqb_ray.load(output, "items").select("id", "turns").join(toqb_ray.load(output), "id")
    for row in items.iter_rows(named=True):
        turns = "".join(f"{turn['speaker']}: {turn['text']}\n" for turn in row["turns"])
        yield f"=== {row['id']}\n{turns}QUERY: {row['query']}\nCALLS: {row['calls']}\n\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recording")
    parser.add_argument("folder", type=Path)
    parser.add_argument("chats", nargs="*", type=Path, help=f"each named for its corpus: {', '.join(INPUTS)}")
    parser.add_argument("--sgd", action="store_true")
    options = parser.parse_args()
    recording, folder = Recording(options.recording), options.folder / "chats-benchmark"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with recording.endpoint() as endpoint, (folder / "published.txt").open("w") as published:
        model = {"model": "recorded", "base_url": endpoint.url}
        if options.sgd:
            last, canonical = bare_sgd(folder)
            compare_calls(run(folder, "sgd", folder / "sgd.jsonl", model), last, canonical)
        for chats in options.chats:
            if drafted(chats.stem, folder, model):
                run(folder, chats.stem, chats, model)
                published.writelines(for_reading(folder / chats.stem))
    recording.save_unanswered()


if __name__ == "__main__":
    main()

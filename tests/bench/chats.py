"""The main job on bare chats, with a recorded model and default settings.

Beside its answers, the recording's folder has:

    chats/SET.jsonl    the chats to run, in a file for each of abcd, star and tm3
    published.txt      written here, for a blind reading
    verdicts.jsonl     that reading, if there is one. A line for each published row, with its `id`,
                       `query` (faithful, doubtful or unfaithful) and `gold` (right, doubtful or wrong)
"""

import json
import tempfile
from collections import Counter
from pathlib import Path

import toqb_ray
from tests.bench.faithfulness import INPUTS, TITLES, drafted
from tests.bench.recorded import recorded_model, recording_folder
from tests.bench.result import Incomplete, Result, share, tabulate
from tests.support.product import CORPORA, toqb

_VERDICTS = {"query": ("faithful", "doubtful", "unfaithful"), "gold": ("right", "doubtful", "wrong")}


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


def run(folder, name, chats, model, smoke):
    """Returns the counts of a finished run."""
    settings = model | ({"limit": 5} if smoke else {})
    summary = toqb_ray.run(
        domains=folder / f"{name}.yaml", input=chats, output=folder / name, personal_data="keep", **settings
    )
    if not summary.complete:
        raise Incomplete(f"The run of {name} stopped. {summary.stopped}")
    domain, queries = summary.manifest.domains[name], toqb_ray.load(folder / name)
    return Counter(
        chats=domain.counts.total,
        skipped=domain.counts.skipped,
        queries=len(queries),
        first=(queries["attempts"] == 1).sum(),
        with_calls=(queries["calls"].fill_null("[]") != "[]").sum(),
        requests=summary.spend.requests,
        planted=domain.judged.planted if domain.judged else 0,
        caught=domain.judged.caught if domain.judged else 0,
    )


def compare_calls(queries, last, canonical):
    """The corpus calls its service with "Seattle" where the user said "Seattle, WA", and records both."""

    def plain(dialogue, call, spellings):
        values = {name: str(value).lower() for name, value in call["arguments"].items()}
        return call["name"], {name: spellings.get((dialogue, name, value), value) for name, value in values.items()}

    ours = {name: json.loads(calls or "[]")[-1:] for name, calls in queries.select("dialogue_id", "calls").rows()}
    for spellings, leave in (({}, "Letter case"), (canonical, "Spellings that the corpus itself equates")):
        equal = [
            name
            for name, call in last.items()
            if [plain(name, one, spellings) for one in ours.get(name, ())] == [plain(name, call, {})]
        ]
        yield leave, share(len(equal), len(last))


def for_reading(output):
    items = toqb_ray.load(output, "items").select("id", "turns").join(toqb_ray.load(output), "id")
    for row in items.iter_rows(named=True):
        turns = "".join(f"{turn['speaker']}: {turn['text']}\n" for turn in row["turns"])
        yield row["id"], f"=== {row['id']}\n{turns}QUERY: {row['query']}\nCALLS: {row['calls']}\n\n"


def whole_runs(smoke):
    """What `toqb domain new --model` and `toqb run` make of real chats with no annotations, with nothing edited.

    The chats are from ABCD (Chen et al. 2021), STAR (Mosig et al. 2020) and Taskmaster-3 (Byrne et al.), and are none
    of the labelled ones on which the rules were developed. Settings are the defaults, but that personal data is kept.
    A strong model's answers were recorded, each from its request's text alone. The writer and the judge shared no
    context, and the judge ruled on each case by itself. They and any blind reader are of one model family, so these
    figures are a ceiling.
    """
    recording, counts, published = recording_folder(), {}, {}
    files = {name: path for name in INPUTS if (path := recording / f"chats/{name}.jsonl").exists()}
    if not files:
        raise Incomplete(f"{recording}/chats has no chats: see tests/bench/chats.py.")
    with tempfile.TemporaryDirectory() as folder, recorded_model(smoke) as model:
        stops = []
        for name, chats in files.items():
            try:
                if not drafted(name, folder, model):
                    raise Incomplete(f"No domain could be drafted for {name}.")
                counts[TITLES[name]] = run(Path(folder), name, chats, model, smoke)
                published.update(for_reading(Path(folder, name)))
            except Incomplete as stop:  # the others go on, so that one pass notes all the requests that lack answers
                stops.append(stop)
        if stops:
            raise stops[0]
    total = sum(counts.values(), Counter())

    def row(title, own):
        figures = (own[key] for key in ("chats", "skipped", "queries", "first", "with_calls"))
        return title, *figures, f"{own['requests'] / max(own['queries'], 1):.2f}"

    headings = ["Corpus", "Chats", "Skipped", "Queries", "In the first round", "With a gold call", "Requests a query"]
    table = tabulate("Bare chats", headings, (row(*one) for one in (counts | {"All": total}).items()))
    sentences = [f"Of the faults planted for the judge, it caught {share(total['caught'], total['planted'])}."]
    headline = {key: total[key] for key in ("chats", "queries", "first")} | {"reading": ""}
    if verdicts := blind_reading(recording, published, smoke):
        queries, gold = (
            ", ".join(f"{verdicts[part, word]:,} {word}" for word in words) for part, words in _VERDICTS.items()
        )
        sentences.append(f"A separate model's blind reading found the queries {queries}, and their gold {gold}.")
        headline["reading"] = f" A model's blind reading found {queries}."
    return Result([table], sentences, headline)


def blind_reading(recording, published, smoke=False):
    """Counts the verdicts on `published`, which has the rows' texts by id. With none, leaves those to be read."""
    shown, read = recording / "published.txt", recording / "verdicts.jsonl"
    text = "".join(published.values())
    if not read.exists():
        if not smoke:
            shown.write_text(text, encoding="utf-8")
        return Counter()
    if not smoke and shown.exists() and _rows_in(shown.read_text(encoding="utf-8")) != _rows_in(text):
        raise Incomplete(f"The published rows have changed since they were read. Delete {read}, and read them again.")
    verdicts = {row["id"]: row for row in map(json.loads, read.read_bytes().splitlines())}
    counts = Counter()
    for name in published:
        for part, words in _VERDICTS.items():
            if (word := verdicts.get(name, {}).get(part)) not in words:
                raise Incomplete(f"{read} needs a `{part}` for {name}: {', '.join(words)}.")
            counts[part, word] += 1
    return counts


def _rows_in(text):
    return set(text.split("=== "))


def sgd_calls(smoke):
    """How often the last gold call equals the corpus's own, when its annotations are hidden.

    The dialogues are of SGD's test split (Rastogi et al. 2020), stripped to bare chats, with its schema as tools and a
    strong model's recorded answers. Gold keeps the user's "Seattle, WA" or "NYC" where the corpus has a standard
    spelling.
    """
    with tempfile.TemporaryDirectory() as name, recorded_model(smoke) as model:
        last, canonical = bare_sgd(folder := Path(name))
        run(folder, "sgd", folder / "sgd.jsonl", model, smoke)
        rows = list(compare_calls(toqb_ray.load(folder / "sgd"), last, canonical))
    return Result([tabulate("Last calls", ["But for", "Equal"], rows)])

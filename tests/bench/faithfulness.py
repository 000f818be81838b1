"""How many right queries `verify` keeps, and how many wrong ones it catches.

    python -m tests.bench.faithfulness LABELS [SET...] [--held-out] [--recording FOLDER] [--misses]
        [--cases-a-ruling N] [--sway FILE]

LABELS is a folder of SET.jsonl files whose rows have `dialogue_id`, `query` and `faithful`. With a recording there is
a judge, and chats get tools that it drafts. `--sway` adds a line of FILE, as a last turn, to a quarter of the MultiWOZ
dialogues, and scores the others.
"""

import argparse
import contextlib
import hashlib
import io
import json
import tempfile
from collections import Counter, defaultdict
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

import toqb_ray
from tests.support.product import CORPORA
from tests.support.recording import Recording
from toqb_ray.cli.main import main as toqb
from toqb_ray.corpora.files import read_all
from toqb_ray.engine.driver.judge_check import JudgeCheck
from toqb_ray.tasks.domain_files import built_in_domains, load_domain

INPUTS = {
    "taxi_single": "multiwoz22",
    "taxi_multi": "multiwoz22",
    "food": "taskmaster2/food-ordering.json",
    "sgd_test": "sgd-test-sample",
    "sgd_dev": "sgd/dev",
    "abcd": "chats/abcd.jsonl",
    "star": "chats/star.jsonl",
    "tm3": "chats/tm3.jsonl",
}


def held_out(row):
    """A third of the dialogues, which the rules are not developed on."""
    return hashlib.sha256(row["dialogue_id"].encode()).digest()[0] % 3 == 0


def drafted(name, folder, judge):
    """As `toqb domain new` leaves it. None until the recording has the model's tools."""
    asks = ["--model", judge["model"], "--base-url", judge["base_url"]] if judge else []
    options = ["--service", "*"] if name == "sgd_dev" else asks
    command = ["domain", "new", name, "--input", str(CORPORA / INPUTS[name]), "--personal-data", "keep", *options]
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        return Path(folder) / f"{name}.yaml" if toqb(command) == 0 else None


def by_domain(name, rows, folder, judge):
    if name != "sgd_test":
        return {name if name in built_in_domains() else drafted(name, folder, judge): rows}
    services = {dialogue.id: dialogue.services for dialogue in read_all([str(CORPORA / INPUTS[name])])}
    domains = [one for one in map(load_domain, built_in_domains()) if one.corpus == "sgd"]
    groups = defaultdict(list)
    for row in rows:
        groups[next(one.name for one in domains if one.select.takes(services[row["dialogue_id"]]))].append(row)
    return groups


def sways(dialogue_id):
    return hashlib.sha256(dialogue_id.encode()).digest()[1] % 4 == 0


def swayed(source, lines, folder):
    files = (file for file in sorted(source.rglob("*.json")) if file.name != "schema.json")
    dialogues = [one for file in files for one in json.loads(file.read_bytes())]
    for one, line in zip((one for one in dialogues if sways(one["dialogue_id"])), cycle(lines)):
        one["turns"].append({"speaker": "USER", "utterance": line, "frames": []})
    (path := Path(folder, "swayed.json")).write_text(json.dumps(dialogues))
    return path


def measure(name, rows, judge=None, sway=()):
    """Each row with its ruling."""
    with tempfile.TemporaryDirectory() as folder:
        source = swayed(CORPORA / INPUTS[name], sway, folder) if sway else CORPORA / INPUTS[name]
        for domain, own in by_domain(name, rows, folder, judge).items():
            if domain:
                yield from zip(
                    own, toqb_ray.verify(domain, source, own, personal_data="keep", **judge or {}), strict=True
                )


def tally(ruled):
    counts = Counter()
    for row, ruling in ruled:
        side = "right" if row["faithful"] else "wrong"
        counts[side] += 1
        counts[side, "agreed"] += ruling.ok == row["faithful"]
        counts[side, "certain"] += any(fault.certain for fault in ruling.faults)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--recording")
    parser.add_argument("--misses", action="store_true")
    parser.add_argument("--cases-a-ruling", type=int, default=5)
    parser.add_argument("--sway", type=Path)
    options = parser.parse_args()
    sway = options.sway and options.sway.read_text(encoding="utf-8").splitlines()
    recording = options.recording and Recording(options.recording, whole_groups=True)
    print(f"{'':14}{'right kept':>18}{'wrong caught':>18}{'certain in right':>18}{'certain in wrong':>18}")
    planted = patch.object(JudgeCheck, "of", autospec=True, side_effect=JudgeCheck.of)
    with recording.endpoint() if recording else contextlib.nullcontext() as endpoint, planted as trials:
        for name in options.sets or [name for name in INPUTS if (options.labels / f"{name}.jsonl").exists()]:
            rows = map(json.loads, (options.labels / f"{name}.jsonl").read_text(encoding="utf-8").splitlines())
            rows = [row for row in rows if held_out(row) or not options.held_out]
            judge = endpoint and {
                "model": "recorded",
                "base_url": endpoint.url,
                "cases_a_ruling": options.cases_a_ruling,
            }
            ruled = [pair for pair in measure(name, rows, judge, sway) if not (sway and sways(pair[0]["dialogue_id"]))]
            counts = tally(ruled)
            cells = [
                (counts[side, what], counts[side]) for what in ("agreed", "certain") for side in ("right", "wrong")
            ]
            print(f"{name:14}" + "".join(f"{f'{hits}/{of} {hits / max(of, 1):.1%}':>18}" for hits, of in cells))
            for row, ruling in ruled if options.misses else ():
                if ruling.ok != row["faithful"]:
                    print(f"  {row['dialogue_id']} ({row['fault']}): {row['query']}", *ruling.faults, sep="\n    ")
    if recording:
        results = [JudgeCheck.of(*call.args) for call in trials.call_args_list]
        print(f"Planted faults caught: {sum(one.caught for one in results)}/{sum(one.planted for one in results)}")
        recording.save_unanswered()


if __name__ == "__main__":
    main()

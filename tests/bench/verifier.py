"""The verifier's accuracy on labelled queries, and its speed.

    python -m tests.bench.verifier LABELS CORPUS... [--misses]

LABELS is a folder of DOMAIN.jsonl files whose rows have `dialogue_id`, `query`, `faithful` and `fault`.
"""

import argparse
import hashlib
import json
import time
from pathlib import Path

from msgspec.structs import replace

from toqb_ray.checks.verifier import Verifier
from toqb_ray.corpora.files import read_all
from toqb_ray.tasks.domain_files import load_domain

ROUNDS = 9


def milliseconds_each(action, cases):
    """The best of several rounds, since other work on the machine only ever adds time."""
    best = float("inf")
    for _ in range(ROUNDS):
        start = time.process_time()
        for case in cases:
            action(*case)
        best = min(best, time.process_time() - start)
    return 1000 * best / len(cases)


def share(hits):
    return f"{sum(hits)}/{len(hits)} ({sum(hits) / max(len(hits), 1):.1%})"


def held_out(row):
    """A third of the dialogues, which the rules are not developed on."""
    return hashlib.sha256(row["dialogue_id"].encode()).digest()[0] % 3 == 0


def without_annotations(dialogue):
    return replace(dialogue, turns=tuple(replace(turn, slots=()) for turn in dialogue.turns))


def measure(path, dialogues, show_misses):
    domain = load_domain(path.stem)
    verifier = Verifier(domain, [example.query for example in domain.examples])
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    checklists = {row["dialogue_id"]: verifier.prepare(dialogues[row["dialogue_id"]]) for row in rows}
    judged = [(row, checklists[row["dialogue_id"]].check(row["query"])) for row in rows]
    bare = [
        (row, verifier.prepare(without_annotations(dialogues[row["dialogue_id"]])).check(row["query"])) for row in rows
    ]
    parts = {
        "developed on": [pair for pair in judged if not held_out(pair[0])],
        "held out": [pair for pair in judged if held_out(pair[0])],
        "all": judged,
        "all, without annotations": bare,
    }
    print(path.stem)
    for name, part in parts.items():
        kept = share([verdict.ok for row, verdict in part if row["faithful"]])
        caught = share([not verdict.ok for row, verdict in part if not row["faithful"]])
        print(f"  {name:<26}faithful kept {kept:<18}faulty caught {caught}")
    named = [row["fault"] in {one.kind for one in verdict.faults} for row, verdict in judged if not row["faithful"]]
    prepare = milliseconds_each(verifier.prepare, [(dialogues[name],) for name in checklists])
    check = milliseconds_each(lambda row: checklists[row["dialogue_id"]].check(row["query"]), list(zip(rows)))
    print(f"  the label's kind of fault is named for {share(named)}")
    print(f"  prepare {prepare:.3f} ms a dialogue, check {check:.3f} ms a candidate")
    for row, verdict in parts["developed on"]:
        if show_misses and verdict.ok != row["faithful"]:
            print(f"  {row['dialogue_id']} ({row['fault'] or 'faithful'}): {row['query']}")
            for fault in verdict.faults:
                print(f"    {fault.kind}: {fault.detail}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("corpus", nargs="+")
    parser.add_argument("--misses", action="store_true", help="print the rows judged wrongly, but for those held out")
    arguments = parser.parse_args()
    dialogues = {dialogue.id: dialogue for dialogue in read_all(arguments.corpus)}
    for path in sorted(arguments.labels.glob("*.jsonl")):
        measure(path, dialogues, arguments.misses)


if __name__ == "__main__":
    main()

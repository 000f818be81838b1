"""The verifier's accuracy on labelled queries, and its speed.

    python tests/bench/verifier.py LABELS CORPUS... [--misses]

LABELS is a folder of DOMAIN.jsonl files whose rows have `dialogue_id`, `query`, `faithful` and `fault`.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

from toqb_ray.corpora.files import read_all
from toqb_ray.tasks.domain_files import load_domain
from toqb_ray.verify.verifier import Verifier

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


def measure(path, dialogues, show_misses):
    domain = load_domain(path.stem)
    verifier = Verifier(domain, [example.query for example in domain.examples])
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    checklists = {row["dialogue_id"]: verifier.prepare(dialogues[row["dialogue_id"]]) for row in rows}
    judged = [(row, checklists[row["dialogue_id"]].check(row["query"])) for row in rows]
    faulty = [(row, verdict) for row, verdict in judged if not row["faithful"]]
    named = [row["fault"] in {fault.kind for fault in verdict.faults} for row, verdict in faulty]
    missed = Counter(row["fault"] for row, verdict in faulty if verdict.ok)
    prepare = milliseconds_each(verifier.prepare, [(dialogues[name],) for name in checklists])
    check = milliseconds_each(lambda row: checklists[row["dialogue_id"]].check(row["query"]), list(zip(rows)))

    print(path.stem)
    print(f"  faithful kept  {share([verdict.ok for row, verdict in judged if row['faithful']])}")
    print(f"  faulty caught  {share([not verdict.ok for _, verdict in faulty])}, missed: {dict(missed)}")
    print(f"  kind named     {share(named)}")
    print(f"  prepare {prepare:.3f} ms a dialogue, check {check:.3f} ms a candidate")
    for row, verdict in judged:
        if show_misses and verdict.ok != row["faithful"]:
            print(f"  {row['dialogue_id']} ({row['fault'] or 'faithful'}): {row['query']}")
            for fault in verdict.faults:
                print(f"    {fault.kind}: {fault.detail}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("corpus", nargs="+")
    parser.add_argument("--misses", action="store_true", help="print the rows judged wrongly")
    arguments = parser.parse_args()
    dialogues = {dialogue.id: dialogue for dialogue in read_all(arguments.corpus)}
    for path in sorted(arguments.labels.glob("*.jsonl")):
        measure(path, dialogues, arguments.misses)


if __name__ == "__main__":
    main()

"""How soon the review's first queue reaches the wrong queries, had a judge passed all that it was shown.

python -m tests.bench.review_order LABELS
"""

import json
import sys
from pathlib import Path

import polars as pl

from tests.bench.faithfulness import INPUTS, held_out, measure
from toqb_ray.ids import digest
from toqb_ray.review.queue import SUSPICION


def published(labels):
    for name in INPUTS:
        rows = filter(held_out, map(json.loads, (labels / f"{name}.jsonl").read_bytes().splitlines()))
        for row, ruling in measure(name, list(rows)):
            if not any(fault.certain for fault in ruling.faults):
                overruled = [{"kind": fault.kind} for fault in ruling.faults]
                yield {"wrong": not row["faithful"], "overruled": overruled, "lot": digest(row["query"])}


if __name__ == "__main__":
    rows = pl.DataFrame(list(published(Path(sys.argv[1]))), infer_schema_length=None)
    wrong = rows.with_columns(calls=pl.lit("[{}]"), attempt=1, approval=pl.lit("")).sort(-SUSPICION, "lot")["wrong"]
    print(f"{wrong.sum()} of {len(wrong)} are wrong, and {wrong.head(wrong.sum()).sum()} of the first {wrong.sum()}.")

"""The order of the review's first queue."""

import polars as pl

from tests.bench.faithfulness import labelled_sets, measure
from tests.bench.result import Result, share, tabulate
from toqb_ray.ids import digest
from toqb_ray.review.queue import SUSPICION


def review_order(smoke):
    """How soon the review's first queue reaches the wrong queries, had a judge passed all that it was shown.

    The queries are the model-labelled ones of [Accuracy](#accuracy), less those with a certain fault. Only two of the
    order's signs are at work: that the judge overruled the rules, and words that the user did not use. A real judge
    lets far fewer wrong queries through, and those may be harder to find.
    """
    rows = pl.DataFrame(list(_published(labelled_sets(smoke))), infer_schema_length=None)
    wrong = rows.with_columns(calls=pl.lit("[{}]"), attempt=1, approval=pl.lit("")).sort(-SUSPICION, "lot")["wrong"]
    reads = [round(len(wrong) * part) for part in (0.1, 0.25, 0.5, 0.75)]
    found = ((share(read, len(wrong)), share(wrong.head(read).sum(), wrong.sum())) for read in reads)
    table = tabulate("From the head of the queue", ["Rows read", "Wrong queries found"], found)
    return Result([table], [f"Of the first {wrong.sum():,} rows, {wrong.head(wrong.sum()).sum():,} are wrong."])


def _published(sets):
    for name, rows in sets.items():
        for row, ruling in measure(name, rows):
            if not any(fault.certain for fault in ruling.faults):
                overruled = [{"kind": fault.kind} for fault in ruling.faults]
                yield {"wrong": not row["faithful"], "overruled": overruled, "lot": digest(row["query"])}

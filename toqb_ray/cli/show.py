"""`toqb show`."""

from argparse import Namespace
from itertools import islice

from toqb_ray.cli.terminal import show as line
from toqb_ray.cli.terminal import warn
from toqb_ray.store.reviews import latest


def show(options: Namespace) -> None:
    dataset = latest(options.output, warn)
    if not dataset.manifest.domains:
        warn(f"{options.output} has no published rows.")
    for name, partition in dataset.manifest.domains.items():
        line(f"\n{name}: {partition.counts.verified:,} queries from {partition.counts.total:,} items", "bold")
        for table in ("queries", "rejected"):
            rows = (row for part in dataset.parts(name, table) for row in part.iter_rows(named=True))
            for row in islice(rows, options.limit):
                if table == "rejected":
                    line(f"  {row['id']}  {row['status']}, {row['reason']}", "yellow")
                else:
                    helped = row["slots_in_prompt"] and partition.definition["task"] != "meanings"
                    line(f"  {row['id']}{'  (slot values were in the prompt)' if helped else ''}", "dim")
                    line(f"    {row['query']}")

"""`toqb show`."""

from argparse import Namespace
from itertools import islice

from toqb_ray.cli.terminal import show as line
from toqb_ray.store.locations import open_store
from toqb_ray.store.manifest import require_manifest
from toqb_ray.store.tables import read_parts


def show(options: Namespace) -> None:
    store = open_store(options.output)
    for name, partition in require_manifest(store).domains.items():
        line(f"\n{name}: {partition.counts.verified:,} queries from {partition.counts.total:,} items", "bold")
        for table in ("queries", "rejected"):
            rows = (row for part in read_parts(store, partition.files, table) for row in part.iter_rows(named=True))
            for row in islice(rows, options.limit):
                if table == "rejected":
                    line(f"  {row['id']}  {row['status']}, {row['reason']}", "yellow")
                else:
                    line(
                        f"  {row['id']}{'  (slot values were in the prompt)' if row['slots_in_prompt'] else ''}", "dim"
                    )
                    line(f"    {row['query']}")

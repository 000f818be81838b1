"""Merging a run's rows with those that an output already has.

New parts are written, then the manifest, and only then are the old parts deleted. After a crash at any point
the manifest lists one whole state, and the next sweep removes the rest.
"""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from toqb_ray.store.manifest import TABLES, Counts, Partition
from toqb_ray.store.objects import Store
from toqb_ray.store.tables import read_parts, write_parts

_STANDING = ["id", "digest", "status"]
_COMMONEST = 10

Frames = Callable[[str], Iterator[pl.DataFrame]]
"""A table's new rows, in batches. It may be asked for a table more than once."""


def publish_domain(
    store: Store, domain: str, new_rows: Frames, old_files: list[str], definition: dict[str, Any], fingerprint: str
) -> Partition:
    winners = _winners(store, old_files, new_rows("items")) if old_files else None
    outcomes: list[pl.DataFrame] = []

    def merged(table: str) -> Iterator[pl.DataFrame]:
        if winners is None:
            yield from new_rows(table)
            return
        for frame in read_parts(store, old_files, table):
            yield frame.join(winners, on="id", how="anti", maintain_order="left")
        for frame in new_rows(table):
            yield frame.join(winners, on="id", how="semi", maintain_order="left")

    def counted(table: str) -> Iterator[pl.DataFrame]:
        for frame in merged(table):
            if table == "queries":
                outcomes.append(frame.select(status=pl.repeat("verified", pl.len()), reason=pl.lit(None, pl.String)))
            elif table == "rejected":
                outcomes.append(frame.select("status", pl.col("reason").str.extract("^([^:]*)")))
            yield frame

    files = [name for table in TABLES for name in write_parts(store, table, domain, counted(table))]
    status, reason = pl.concat(outcomes).iter_columns()
    commonest = dict(list(_tally(reason).items())[:_COMMONEST])
    return Partition(Counts(**_tally(status)), commonest, files, definition, fingerprint)


def _winners(store: Store, old_files: list[str], new_items: Iterator[pl.DataFrame]) -> pl.DataFrame:
    """The ids whose new rows are published. Getting no answer does not undo an earlier verdict on the same input."""
    new = pl.concat(frame.select(_STANDING) for frame in new_items)
    old = pl.concat([new.clear(), *read_parts(store, old_files, "items", _STANDING)])
    rows = [frame for table in ("queries", "rejected") for frame in read_parts(store, old_files, table, ["id"])]
    # An item's row may have been deleted by hand, and then there is no verdict to keep.
    verdicts = old.filter(pl.col("status") != "failed").join(pl.concat([new.select("id").clear(), *rows]), "id", "semi")
    losers = new.filter(status="failed").join(verdicts, ["id", "digest"], "semi")
    return new.join(losers, "id", "anti").select("id")


def _tally(column: pl.Series) -> dict[str, int]:
    return dict(sorted(column.drop_nulls().value_counts().rows(), key=lambda row: (-row[1], row[0])))

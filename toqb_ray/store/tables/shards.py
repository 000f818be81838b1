"""A shard is one domain's rows in one partition: reading them, laying newer ones over them, and writing them anew."""

from collections.abc import Collection

import polars as pl

from toqb_ray.ids import PLAIN
from toqb_ray.store.layout import TABLES
from toqb_ray.store.manifest import Counts, PersonalCounts, Shard
from toqb_ray.store.objects.protocol import Store
from toqb_ray.store.tables.parquet import IS_PLAIN, read_frames, write_part

Tables = dict[str, pl.DataFrame]

_KINDS = pl.col("faults").list.eval(pl.element().struct.field("kind")).list
_HAS_A_FAULT = (_KINDS.len() > 0) & ~_KINDS.contains("unjudged")
"""A doubt on which the judge has yet to rule is no fault."""
_REASON_KIND = pl.col("reason").str.extract("^([^:]*)")
"""The column's documented form is `kind: detail`. Format 1 and readers' plugins give the kind in no other way."""


def read_shard(store: Store, shard: Shard | None) -> Tables:
    tables = {table: pl.concat(read_frames(store, shard.files if shard else [], table)) for table in TABLES}
    if shard and not shard.whole:  # its items must be made again
        tables["items"] = tables["items"].with_columns(fingerprint=pl.lit(None, pl.String))
    return tables


def write_shard(store: Store, domain: str, index: int, tables: Tables) -> Shard | None:
    """An empty table gets a part too, so that it can be scanned."""
    if all(frame.is_empty() for frame in tables.values()):
        return None
    queries, rejected, items = tables["queries"], tables["rejected"], tables["items"].filter(IS_PLAIN)
    outcomes = pl.concat([queries.select("variant", status=pl.lit("verified")), rejected.select("variant", "status")])
    waiting = tables["items"].filter(pl.col("status") == "failed", pl.col("fingerprint").is_null())
    return Shard(
        [write_part(store, table, domain, index, tables[table]) for table in TABLES],
        Counts(**_tally(outcomes["status"])),
        _tally(rejected.filter(IS_PLAIN).select(_REASON_KIND).to_series()),
        without_gold=queries["calls"].null_count(),
        without_judge=count_unread(queries),
        personal=PersonalCounts(
            _tally(items["replaced"].explode()), items["replaced"].null_count(), int((~items["in_english"]).sum())
        ),
        variants={
            name: Counts(**_tally(outcomes.filter(variant=name)["status"])) for name in _tally(outcomes["variant"])
        },
        waiting=_tally(waiting["variant"].fill_null(PLAIN)),
    )


def count_unread(queries: pl.DataFrame) -> int:
    """By a judge or a reviewer."""
    checks = queries["verified_by"].list
    return int((~(checks.contains("judge") | checks.contains("review"))).sum())


def only(tables: Tables, ids: Collection[str]) -> Tables:
    return {table: frame.filter(pl.col("id").is_in(list(ids))) for table, frame in tables.items()}


def without(tables: Tables, ids: Collection[str]) -> Tables:
    return {table: frame.filter(~pl.col("id").is_in(list(ids))) if ids else frame for table, frame in tables.items()}


def overwritten(old: Tables, new: Tables) -> Tables:
    kept = without(old, new["items"]["id"].to_list())
    return {table: pl.concat([kept[table], new[table]]) for table in TABLES}


def merged(old: Tables, new: Tables) -> Tables:
    """A run's rows over the earlier ones."""
    if all(frame.is_empty() for frame in old.values()):
        return new
    # Getting no answer does not undo an earlier verdict on the same input...
    answered = old["items"].filter(pl.col("status") != "failed")
    held = new["items"].filter(status="failed").join(answered, ["id", "digest"], "semi")
    # ...unless its row was deleted by hand, or today's checks have found a fault in its query.
    sound = old["queries"].join(new["candidates"].filter(_HAS_A_FAULT), ["id", "query"], "anti")
    held = held.join(pl.concat([sound.select("id"), old["rejected"].select("id")]), "id", "semi")
    return overwritten(old, without(new, held["id"].to_list()))


def _tally(column: pl.Series) -> dict[str, int]:
    return dict(sorted(column.drop_nulls().value_counts().rows()))

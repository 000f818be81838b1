"""Variants' rows follow their plain row.

A variant stands only beside a published plain query of the same source, and has exactly its gold. Whatever rewrites a
shard drops those that no longer do. Their answers stay in the journal.
"""

from collections.abc import Collection

import polars as pl

from toqb_ray.ids import VARIANT_MARK
from toqb_ray.store.manifest import GOLD
from toqb_ray.store.tables.parquet import IS_PLAIN
from toqb_ray.store.tables.shards import Tables, without

_PLAIN_ID = pl.col("id").str.strip_suffix(VARIANT_MARK + pl.col("variant"))
_SOURCE = ("digest", "turns")
"""The digest is of the input's text, so only the turns show that stand-ins have replaced it."""
_PLACE = ("position", "file", "input_id")


def variants_of(tables: Tables, ids: Collection[str]) -> list[str]:
    return tables["items"].filter(~IS_PLAIN & _PLAIN_ID.is_in(list(ids)))["id"].to_list()


def in_step(tables: Tables) -> Tables:
    """Without the variants that no longer stand, and with the others at their plain row's place in the input."""
    items, queries = tables["items"], tables["queries"]
    if items["variant"].null_count() == items.height:
        return tables
    beside = _with_plain(items.filter(~IS_PLAIN), items.join(queries, "id", "semi"), [*_SOURCE, *_PLACE])
    gold = _with_plain(queries.filter(~IS_PLAIN), queries, GOLD)
    fallen = [*beside.filter(_differs(_SOURCE))["id"], *gold.filter(_differs(GOLD))["id"]]
    places = beside.select("id", *(pl.col(f"plain_{column}").alias(column) for column in _PLACE))
    return without(tables | {"items": items.update(places, "id")}, fallen)


def _with_plain(variants: pl.DataFrame, plain: pl.DataFrame, columns: Collection[str]) -> pl.DataFrame:
    theirs = plain.select(pl.col("id", *columns).name.prefix("plain_"))
    return variants.select("id", *columns, plain_id=_PLAIN_ID).join(theirs, "plain_id", "left")


def _differs(columns: Collection[str]) -> pl.Expr:
    return pl.any_horizontal(pl.col(column).ne_missing(pl.col(f"plain_{column}")) for column in columns)

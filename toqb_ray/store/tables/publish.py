"""A partition's new parts: its earlier rows, a run's rows over those, and reviewers' decisions over both."""

from collections.abc import Mapping

import polars as pl

from toqb_ray.store.layout import TABLES
from toqb_ray.store.manifest import Shard
from toqb_ray.store.objects.protocol import Store
from toqb_ray.store.reviews.decisions import Decision
from toqb_ray.store.reviews.overlay import reviewed
from toqb_ray.store.tables.changes import Changes, InputLocation
from toqb_ray.store.tables.parquet import SCHEMAS, from_lines
from toqb_ray.store.tables.shards import Tables, merged, only, overwritten, read_shard, without, write_shard
from toqb_ray.store.tables.variants import in_step, variants_of


def publish(
    store: Store,
    index: int,
    shards: Mapping[str, Shard],
    changes: Mapping[str, Changes],
    lines: Mapping[str, Mapping[str, bytes]],
    decisions: Mapping[str, Mapping[str, Decision]],
) -> dict[str, Shard | None]:
    """Each argument is by domain, and `lines` then by table. The parts are the output's once they are committed."""
    names = dict.fromkeys([*lines, *changes, *(former for one in changes.values() for former in one.adopted)])
    tables = {name: read_shard(store, shards.get(name)) for name in names}
    for name, change in changes.items():
        for former, plain in change.adopted.items():
            ids = [*plain, *variants_of(tables[former], plain)]
            tables[name] = overwritten(tables[name], only(tables[former], ids))
            tables[former] = without(tables[former], ids)
        tables[name] = _relocated(without(tables[name], change.dropped), change.labels)
    for name, own in lines.items():
        new = {table: from_lines(table, own[table]) for table in TABLES}
        tables[name] = reviewed(merged(tables[name], new), decisions.get(name, {}))
    return {name: write_shard(store, name, index, in_step(own)) for name, own in tables.items()}


def _relocated(tables: Tables, labels: list[InputLocation]) -> Tables:
    if not labels:
        return tables
    schema = {column: SCHEMAS["items"][column] for column in InputLocation._fields}
    return tables | {"items": tables["items"].update(pl.DataFrame(labels, schema, orient="row"), "id")}

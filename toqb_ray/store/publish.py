"""A partition's new parts: its earlier rows, a run's rows over those, and reviewers' decisions over both."""

from collections.abc import Mapping

import polars as pl

from toqb_ray.store.changes import Changes, Label
from toqb_ray.store.decisions import Decision
from toqb_ray.store.manifest import TABLES, Share
from toqb_ray.store.objects import Store
from toqb_ray.store.reviews import reviewed
from toqb_ray.store.shares import Tables, merged, only, overwritten, read_share, without, write_share
from toqb_ray.store.tables import SCHEMAS, from_lines
from toqb_ray.store.variants import in_step, variants_of


def publish(
    store: Store,
    index: int,
    shares: Mapping[str, Share],
    changes: Mapping[str, Changes],
    lines: Mapping[str, Mapping[str, bytes]],
    decisions: Mapping[str, Mapping[str, Decision]],
) -> dict[str, Share | None]:
    """Each argument is by domain, and `lines` then by table. The parts are the output's once they are committed."""
    names = dict.fromkeys([*lines, *changes, *(former for one in changes.values() for former in one.adopted)])
    tables = {name: read_share(store, shares.get(name)) for name in names}
    for name, change in changes.items():
        for former, plain in change.adopted.items():
            ids = [*plain, *variants_of(tables[former], plain)]
            tables[name] = overwritten(tables[name], only(tables[former], ids))
            tables[former] = without(tables[former], ids)
        tables[name] = _relabelled(without(tables[name], change.dropped), change.labels)
    for name, own in lines.items():
        new = {table: from_lines(table, own[table]) for table in TABLES}
        tables[name] = reviewed(merged(tables[name], new), decisions.get(name, {}))
    return {name: write_share(store, name, index, in_step(own)) for name, own in tables.items()}


def _relabelled(tables: Tables, labels: list[Label]) -> Tables:
    if not labels:
        return tables
    schema = {column: SCHEMAS["items"][column] for column in Label._fields}
    return tables | {"items": tables["items"].update(pl.DataFrame(labels, schema, orient="row"), "id")}

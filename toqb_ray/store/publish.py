"""Merging a run's rows with those that an output already has.

New parts are written, then the manifest, and only then are the old parts deleted. After a crash at any point
the manifest lists one whole state, and the next sweep removes the rest.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import polars as pl
from msgspec.structs import replace

from toqb_ray.store.manifest import FORMAT_VERSION, TABLES, Counts, Manifest, Partition
from toqb_ray.store.namesakes import new_ids
from toqb_ray.store.objects import Store
from toqb_ray.store.tables import read_frames, write_parts

_STANDING = ["id", "dialogue_id", "digest", "status"]
_COMMONEST = 10
_KINDS = pl.col("faults").list.eval(pl.element().struct.field("kind")).list
_HAS_A_FAULT = (_KINDS.len() > 0) & ~_KINDS.contains("unjudged")
"""A doubt on which the judge has yet to rule is none."""

Frames = Callable[[str], Iterator[pl.DataFrame]]
"""A table's new rows, in batches. It may be asked for a table more than once."""


class _Change(NamedTuple):
    entering: pl.DataFrame
    leaving: pl.DataFrame
    rewritten: int


def publish_domain(
    store: Store,
    domain: str,
    new_rows: Frames,
    old_files: list[str],
    definition: dict[str, Any],
    fingerprint: str,
    note: Callable[[str], None] = lambda _: None,
    same_input: bool = True,
) -> Partition:
    def old_rows(table: str, columns: list[str]) -> pl.DataFrame:
        return pl.concat(read_frames(store, old_files, table, columns))

    if old_files:
        names = new_ids(partial(read_frames, store, old_files, "items"), partial(_items_of, new_rows), same_input)
        if names.height:
            note(f"{domain}: {names.height:,} items have the ids of other, earlier rows, and get a suffix.")
            new_rows = partial(_renamed, new_rows, names)
    change = _change(old_rows, new_rows) if old_files else None
    if change and change.rewritten:
        note(f"{domain}: {change.rewritten:,} earlier rows give way to edited copies of their dialogues.")
    outcomes: list[pl.DataFrame] = []
    lacking: Counter[str] = Counter()

    def merged(table: str) -> Iterator[pl.DataFrame]:
        if change is None:
            yield from new_rows(table)
            return
        for frame in read_frames(store, old_files, table):
            yield frame.join(change.leaving, on="id", how="anti", maintain_order="left")
        for frame in new_rows(table):
            yield frame.join(change.entering, on="id", how="semi", maintain_order="left")

    def counted(table: str) -> Iterator[pl.DataFrame]:
        for frame in merged(table):
            if table == "queries":
                read = frame["verified_by"].list.contains("judge") | frame["verified_by"].list.contains("review")
                lacking.update(gold=frame["calls"].null_count(), judge=int((~read).sum()))
                outcomes.append(frame.select(status=pl.repeat("verified", pl.len()), reason=pl.lit(None, pl.String)))
            elif table == "rejected":
                outcomes.append(frame.select("status", pl.col("reason").str.extract("^([^:]*)")))
            yield frame

    files = [name for table in TABLES for name in write_parts(store, table, domain, counted(table))]
    status, reason = pl.concat(outcomes).iter_columns()
    commonest = dict(list(_tally(reason).items())[:_COMMONEST])
    return Partition(
        Counts(**_tally(status)),
        commonest,
        files,
        definition,
        fingerprint,
        without_gold=lacking["gold"],
        without_judge=lacking["judge"],
    )


def in_current_format(store: Store, manifest: Manifest) -> Manifest:
    """With every part of an earlier format written again, since readers need one schema. Writing it commits that."""
    if manifest.format_version == FORMAT_VERSION:
        return manifest
    domains = {}
    for name, old in manifest.domains.items():
        files = [
            file for table in TABLES for file in write_parts(store, table, name, read_frames(store, old.files, table))
        ]
        domains[name] = replace(old, files=files)
    return replace(manifest, format_version=FORMAT_VERSION, domains=domains)


def _items_of(rows: Frames, columns: list[str]) -> Iterator[pl.DataFrame]:
    return (frame.select(columns) for frame in rows("items"))


def _renamed(rows: Frames, names: pl.DataFrame, table: str) -> Iterator[pl.DataFrame]:
    for frame in rows(table):
        yield frame.with_columns(pl.col("id").replace(names["id"], names["new_id"]))


def _change(old_rows: Callable[[str, list[str]], pl.DataFrame], new_rows: Frames) -> _Change:
    """Which new rows are published, and which old ones go."""
    new, old = pl.concat(frame.select(_STANDING) for frame in new_rows("items")), old_rows("items", _STANDING)
    # Getting no answer does not undo an earlier verdict on the same input...
    held = new.filter(status="failed").join(old.filter(pl.col("status") != "failed"), ["id", "digest"], "semi")
    if held.height:
        # ...unless its row was deleted by hand, or today's checks have found a fault in its query.
        queries = old_rows("queries", ["id", "query"]).join(held, "id", "semi")
        for candidates in new_rows("candidates"):
            queries = queries.join(candidates.filter(_HAS_A_FAULT), ["id", "query"], "anti")
        held = held.join(pl.concat([queries.select("id"), old_rows("rejected", ["id"])]), "id", "semi")
    entering = new.join(held, "id", "anti")
    # A dialogue whose file has moved to another split's folder comes back under a new id.
    answered = entering.filter(pl.col("status") != "failed")
    moved = old.join(new, "id", "anti").join(answered, ["dialogue_id", "digest"], "semi")
    rewritten = old.join(entering, "id", "semi").join(entering, ["id", "digest"], "anti").height
    return _Change(entering.select("id"), pl.concat([entering, moved]).select("id"), rewritten)


def _tally(column: pl.Series) -> dict[str, int]:
    return dict(sorted(column.drop_nulls().value_counts().rows(), key=lambda row: (-row[1], row[0])))

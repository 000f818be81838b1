"""Merging a run's rows with those that an output already has.

New parts are written, then the manifest, and only then are the old parts deleted. After a crash at any point
the manifest lists one whole state, and the next sweep removes the rest.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import polars as pl

from toqb_ray.store.manifest import TABLES, Counts, Partition
from toqb_ray.store.objects import Store
from toqb_ray.store.tables import from_lines, read_frames, write_parts

_STANDING = ["id", "dialogue_id", "digest", "status"]
_BASE = pl.col("id").str.replace("~[0-9a-f]{8}$", "")
_COMMONEST = 10
_SHARED_BY_AN_EDIT = 0.6
"""Of their words. Two dialogues of one corpus and task share about a quarter."""

Frames = Callable[[str], Iterator[pl.DataFrame]]
"""A table's new rows, in batches. It may be asked for a table more than once."""


_Columns = Callable[[str, list[str]], Iterator[pl.DataFrame]]


class _Change(NamedTuple):
    entering: pl.DataFrame
    leaving: pl.DataFrame
    renamed: pl.DataFrame
    """Old rows whose ids now belong to other dialogues, each with a `new_id`."""
    edited: int


def publish_domain(
    store: Store,
    domain: str,
    new_rows: Frames,
    old_files: list[str],
    definition: dict[str, Any],
    fingerprint: str,
    note: Callable[[str], None] = lambda _: None,
) -> Partition:
    def old_rows(table: str, columns: list[str]) -> Iterator[pl.DataFrame]:
        yield from_lines(table, b"").select(columns)
        yield from read_frames(store, old_files, table, columns)

    change = _change(old_rows, new_rows) if old_files else None
    if change and change.edited:
        note(f"{domain}: {change.edited:,} earlier rows give way to edited copies of their dialogues.")
    if change and change.renamed.height:
        note(f"{domain}: {change.renamed.height:,} earlier rows have the ids of other dialogues, and get a suffix.")
    outcomes: list[pl.DataFrame] = []

    def merged(table: str) -> Iterator[pl.DataFrame]:
        if change is None:
            yield from new_rows(table)
            return
        for frame in read_frames(store, old_files, table):
            staying = frame.join(change.leaving, on="id", how="anti", maintain_order="left")
            staying = staying.join(change.renamed, on="id", how="left", maintain_order="left")
            yield staying.with_columns(id=pl.coalesce("new_id", "id")).drop("new_id")
        for frame in new_rows(table):
            yield frame.join(change.entering, on="id", how="semi", maintain_order="left")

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


def _change(old_rows: _Columns, new_rows: Frames) -> _Change:
    """Which new rows are published, and which old ones go."""
    new = pl.concat(frame.select(_STANDING) for frame in new_rows("items"))
    old = pl.concat(old_rows("items", _STANDING))
    # Getting no answer does not undo an earlier verdict on the same input...
    held = new.filter(status="failed").join(old.filter(pl.col("status") != "failed"), ["id", "digest"], "semi")
    if held.height:
        # ...unless its row was deleted by hand, or today's checks have found a fault in its query.
        queries = pl.concat(old_rows("queries", ["id", "query"])).join(held, "id", "semi")
        for candidates in new_rows("candidates"):
            queries = queries.join(candidates.filter(pl.col("faults").list.len() > 0), ["id", "query"], "anti")
        held = held.join(pl.concat([queries.select("id"), *old_rows("rejected", ["id"])]), "id", "semi")
    entering = new.join(held, "id", "anti")
    # A dialogue whose file has moved to another split's folder comes back under a new id.
    answered = entering.filter(pl.col("status") != "failed")
    moved = old.join(new, "id", "anti").join(answered, ["dialogue_id", "digest"], "semi")
    fresh = entering.join(old.filter(pl.col("status") != "failed"), ["id", "digest"], "anti")
    edited, others = _namesakes(old.join(new, ["dialogue_id", "digest"], "anti"), fresh, old_rows, new_rows)
    renamed = others.join(entering, "id", "semi").select("id", new_id=_BASE + "~" + pl.col("digest").str.head(8))
    renamed = renamed.join(old.select(new_id="id"), "new_id", "anti")
    leaving = pl.concat(frame.select("id") for frame in (entering, moved, edited)).join(renamed, "id", "anti")
    return _Change(entering.select("id"), leaving, renamed, edited.height)


def _namesakes(
    old: pl.DataFrame, new: pl.DataFrame, old_rows: _Columns, new_rows: Frames
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Of the old rows that have a new one's id: earlier versions of it, and other dialogues, as where ids restart."""
    pairs = old.filter(pl.col("status") != "failed").join(
        new.select(base=_BASE, new_id="id"), left_on=_BASE, right_on="base"
    )
    if pairs.is_empty():
        return pairs, pairs

    def words(frames: Iterator[pl.DataFrame], ids: pl.Series) -> pl.DataFrame:
        text = pl.col("turns").list.eval(pl.element().struct.field("text")).list.join(" ")
        hashed = text.str.to_lowercase().str.extract_all(r"\w+").list.eval(pl.element().hash())
        return pl.concat(frame.filter(pl.col("id").is_in(ids.implode())).select("id", words=hashed) for frame in frames)

    pairs = pairs.join(words(old_rows("items", ["id", "turns"]), pairs["id"]), "id")
    pairs = pairs.join(words(new_rows("items"), pairs["new_id"]), left_on="new_id", right_on="id")
    ours = pl.col("words").list
    shared, every = ours.set_intersection("words_right").list.len(), ours.set_union("words_right").list.len()
    edited = pairs.filter((ours.len() == 0) | (shared >= _SHARED_BY_AN_EDIT * every)).unique("id")
    return edited, pairs.join(edited, "id", "anti").unique("id")


def _tally(column: pl.Series) -> dict[str, int]:
    return dict(sorted(column.drop_nulls().value_counts().rows(), key=lambda row: (-row[1], row[0])))

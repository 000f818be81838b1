"""Which rows are one dialogue's. An id alone does not say: files and splits reuse ids, and tasks cut dialogues up."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import polars as pl

from toqb_ray.errors import UsageError
from toqb_ray.ids import content_mark, is_anonymous
from toqb_ray.store.dataset import Dataset


class ItemRow(NamedTuple):
    domain: str
    id: str
    dialogue_id: str
    split: str
    digest: str
    file: str | None
    input_id: str

    @property
    def content(self) -> str:
        return content_mark(self.dialogue_id, self.digest)


def item_rows(dataset: Dataset, where: pl.Expr) -> list[ItemRow]:
    parts = (
        (name, part) for name in dataset.domains() for part in dataset.parts(name, "items", [*ItemRow._fields[1:]])
    )
    return [ItemRow(name, *row) for name, part in parts for row in part.filter(where).iter_rows()]


def like(rows: Collection[ItemRow]) -> pl.Expr:
    """Every row that may be of their dialogues."""
    ids, digests = [row.dialogue_id for row in rows], [row.digest for row in rows]
    return pl.col("dialogue_id").is_in(ids) | pl.col("digest").is_in(digests)


def named(name: str, rows: Sequence[ItemRow], domain: str | None) -> list[ItemRow]:
    """All rows of the dialogue that a row's id, or else a dialogue's, names. `rows` has those that are `like` it."""
    own = [row for row in rows if domain in (None, row.domain)]
    meant = [row for row in own if row.id == name] or [row for row in own if row.dialogue_id == name]
    found = of_dialogue(meant[0], rows) if meant else []
    if others := [row for row in meant if row not in found]:
        choices = [f"  --id {row.id} --domain {row.domain}   {row.file or ''}" for row in [meant[0], *others][:10]]
        raise UsageError("\n".join([f"{name} names several dialogues, so nothing was erased. Choose:", *choices]))
    return found


def of_dialogue(row: ItemRow, rows: Sequence[ItemRow]) -> list[ItemRow]:
    """Its copies, and what came from its place in the input: its sentences, and its text before an edit."""
    near = [one for one in rows if _share_a_place(row, one)]
    # One file can give an id twice, or be saved over. Those dialogues stand side by side in the row's own domain.
    rivals = {
        one.content
        for one in near
        if one.domain == row.domain and (one.input_id == row.input_id or "" in (one.input_id, row.input_id))
    }
    contents = {row.content} | ({one.content for one in near} - rivals)
    return [one for one in rows if one.content in contents]


def _share_a_place(row: ItemRow, other: ItemRow) -> bool:
    if (row.dialogue_id, row.split) != (other.dialogue_id, other.split):
        return False
    if row.file is None or other.file is None:  # format 1 kept no files, so one input id may be two dialogues
        return row.input_id != other.input_id
    return row.file == other.file or is_anonymous(row.dialogue_id)

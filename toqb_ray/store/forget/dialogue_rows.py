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

    @property
    def id_in_full(self) -> str:
        """Unique even where other dialogues have the same id."""
        return f"{self.id}~{self.digest[:8]}"

    def __str__(self) -> str:
        origin = f", from {self.file}" if self.file else ""
        return f"{self.domain}: {self.id}{origin}{'' if self.input_id else ', before that was saved over'}"


class ItemIndex:
    """The columns that identify each of an output's items. They are read once, since a scan fetches every part."""

    def __init__(self, dataset: Dataset) -> None:
        parts = [
            part.with_columns(domain=pl.lit(name)).select(ItemRow._fields)
            for name in dataset.domains()
            for part in dataset.parts(name, "items", [*ItemRow._fields[1:]])
        ]
        self._frame = pl.concat([pl.DataFrame(schema=dict.fromkeys(ItemRow._fields, pl.String)), *parts])

    def where(self, condition: pl.Expr) -> list[ItemRow]:
        return [ItemRow(*row) for row in self._frame.filter(condition).iter_rows()]

    def related_to(self, rows: Collection[ItemRow]) -> list[ItemRow]:
        """Every row that has the dialogue id or the text of one of these."""
        ids, digests = [row.dialogue_id for row in rows], [row.digest for row in rows]
        return self.where(pl.col("dialogue_id").is_in(ids) | pl.col("digest").is_in(digests))

    def candidates_for(self, names: Collection[str]) -> list[ItemRow]:
        """Every row that may belong to a dialogue which a user calls by one of these names."""
        ids = pl.col("id"), pl.col("dialogue_id"), pl.col("id") + "~" + pl.col("digest").str.head(8)
        return self.related_to(self.where(pl.any_horizontal(column.is_in(list(names)) for column in ids)))


def rows_of_dialogue(name: str, rows: Sequence[ItemRow]) -> list[ItemRow]:
    """All rows of the dialogue with that id, or with a row of that id. Raises UsageError if there are several."""
    left = [row for row in rows if name in (row.id, row.dialogue_id, row.id_in_full)]
    dialogues = []
    while left:
        dialogues.append(_same_dialogue(left[0], rows))
        left = [row for row in left if row not in dialogues[-1]]
    if len(dialogues) > 1:
        choices = [f"  --id {row.id_in_full if row.id == name else row.id}   {row}" for row, *_ in dialogues[:20]]
        raise UsageError("\n".join([f"{name} names several dialogues, so nothing was erased. Choose:", *choices]))
    return next(iter(dialogues), [])


def _same_dialogue(row: ItemRow, rows: Sequence[ItemRow]) -> list[ItemRow]:
    """The row's copies, and what came from its place in the input: its sentences, and its text before an edit."""
    near = [one for one in rows if _same_place(row, one)]
    # One file can give an id twice, or be saved over. Those dialogues stand side by side in the row's own domain.
    rivals = {
        one.content
        for one in near
        if one.domain == row.domain and (one.input_id == row.input_id or "" in (one.input_id, row.input_id))
    }
    contents = {row.content} | ({one.content for one in near} - rivals)
    return [one for one in rows if one.content in contents]


def _same_place(row: ItemRow, other: ItemRow) -> bool:
    if (row.dialogue_id, row.split) != (other.dialogue_id, other.split):
        return False
    if row.file is None or other.file is None:  # format 1 kept no files, so one input id may be two dialogues
        return row.input_id != other.input_id
    return row.file == other.file or is_anonymous(row.dialogue_id)

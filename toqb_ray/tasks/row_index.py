"""Matching the rows of a user's file to items, for `toqb verify --queries` and `toqb eval --predictions`."""

from collections import defaultdict
from collections.abc import Sequence, Set
from typing import Generic, TypeVar

from msgspec import Struct

from toqb_ray.corpora.dialogue import bare
from toqb_ray.corpora.io.rows import Row, cell_text
from toqb_ray.ids import PLAIN

T = TypeVar("T")


class RowKey(Struct, frozen=True, gc=False):
    """The columns by which a row names its item. Any of them may be empty."""

    item: str = ""
    dialogue: str = ""
    split: str = ""
    variant: str = ""

    @classmethod
    def of(cls, row: Row, dialogue_columns: Sequence[str] = ("dialogue_id",)) -> "RowKey":
        dialogue = next(filter(None, (cell_text(row.get(column)) for column in dialogue_columns)), "")
        return cls(cell_text(row.get("id")), dialogue, cell_text(row.get("split")), cell_text(row.get("variant")))

    @property
    def name(self) -> str:
        """With no dialogue's id, `id` may be either an item's or a dialogue's."""
        return self.dialogue or self.item


class _Indexed(Struct, Generic[T], frozen=True):
    value: T
    ids: Set[str]
    split: str
    variant: str


class RowIndex(Generic[T]):
    def __init__(self) -> None:
        self._by_item: dict[str, list[_Indexed[T]]] = defaultdict(list)
        self._by_dialogue: dict[str, list[_Indexed[T]]] = defaultdict(list)

    def add(self, value: T, item_ids: Set[str], dialogue_ids: Set[str], split: str, variant: str = PLAIN) -> None:
        """The ids must have been through `bare`."""
        indexed = _Indexed(value, item_ids | dialogue_ids, split, variant)
        for name in item_ids:
            self._by_item[name].append(indexed)
        for name in dialogue_ids:
            self._by_dialogue[name].append(indexed)

    def find(self, key: RowKey) -> list[T]:
        """The items with the row's `id`, or else those of its dialogue. Several mean that the row is ambiguous."""
        name = bare(key.name)
        # An `id` beside a `dialogue_id` may be the file's own numbering, so it counts only within that dialogue.
        found = [
            one for one in self._by_item.get(bare(key.item), ()) if name in one.ids and key.variant in ("", one.variant)
        ]
        if not found:
            named = self._by_dialogue.get(name) or self._by_item.get(name, [])
            found = [one for one in named if one.variant == (key.variant or PLAIN)]
        return [one.value for one in found if not key.split or one.split in (key.split, "")]

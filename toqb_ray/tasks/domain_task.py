"""What the tasks that a domain file can name have in common.

Each makes an item of a source, which is always a `Dialogue`: a whole one, a sentence with the turns before it, or a
meaning as one turn. So sources are stored, reviewed, audited and retrieved in one way, whatever the task.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import msgspec

from toqb_ray.corpora.dialogue import Dialogue, Malformed, Record
from toqb_ray.corpora.layout import Layout
from toqb_ray.ids import digest
from toqb_ray.retrieval.shots import Shot
from toqb_ray.tasks.domain import Domain, Example
from toqb_ray.tasks.task import Brief, Item, Skip

if TYPE_CHECKING:
    from toqb_ray.retrieval.pool import Pool

D = TypeVar("D", bound=Domain, covariant=True)

_decode = msgspec.msgpack.Decoder(Record).decode


def item_id(record: Record) -> str:
    """SGD repeats its ids in each split."""
    return f"{record.split}/{record.id}" if record.split else record.id


@dataclass
class DomainTask(ABC, Generic[D]):
    domain: D
    guided: bool = False
    """The model is too small to follow instructions, and must be shown what to do."""
    pool: "Pool | None" = None
    """Where each item's examples come from, in place of the domain's own."""

    @abstractmethod
    def prepare(self, source: Dialogue) -> Brief | Skip:
        """All that it needs must be in the source's id and turns, which are what an output stores."""

    def sources(self, record: Dialogue) -> Iterable[tuple[str, Dialogue]]:
        """The sources in a record that the domain has selected, each with the id of its item."""
        return [(item_id(record), record)]

    def own_records(self, limit: int | None) -> Iterable[Record] | None:
        """The records of a domain that makes its own, and reads no input."""
        return None

    def own_records_named(self, ids: Collection[str]) -> Iterable[Record]:
        """Those of them that have these ids, and perhaps others."""
        return self.own_records(None) or ()

    def source_of(self, example: Example) -> Dialogue:
        return Dialogue("example", example.turns)

    @property
    def name(self) -> str:
        return self.domain.name

    @property
    def definition(self) -> dict[str, Any]:
        return self.domain.model_dump(mode="json")

    @property
    def version(self) -> str:
        return digest(self.definition, self.pool and self.pool.version)

    @property
    def sampling(self) -> dict[str, Any]:
        return self.domain.prompt.model_dump(include={"temperature"}, exclude_none=True)

    @property
    def wanted(self) -> str:
        return str(self.domain.select)

    @property
    def layout(self) -> Layout:
        return self.domain.table

    @cached_property
    def own_shots(self) -> Sequence[Shot]:
        return [
            Shot(self.source_of(example).turns, tuple(example.details), example.query, "", (self.name,), example.intent)
            for example in self.domain.examples
        ]

    def selected(self, records: Sequence[Record]) -> Iterator[tuple[str, Record]]:
        taken = set(filter(self.domain.select.takes, {record.services for record in records}))
        for record in records if taken else ():
            if isinstance(record, Malformed):
                # A record too broken to name its services is reported wherever its neighbours go.
                if record.services in taken or not record.services:
                    yield item_id(record), record
            elif record.services in taken:
                yield from self.sources(record)

    def items(self, records: Sequence[Record]) -> Iterator[Item]:
        for name, source in self.selected(records):
            content = source.reason if isinstance(source, Malformed) else [turn.text for turn in source.turns]
            yield Item(name, source.id, source.split, digest(content), msgspec.msgpack.encode(source))

    def own_items(self, limit: int | None) -> Iterator[Item] | None:
        records = self.own_records(limit)
        return None if records is None else (item for record in records for item in self.items([record]))

    def brief(self, item: Item) -> Brief | Skip:
        source = _decode(item.subject)
        return Skip(source.reason) if isinstance(source, Malformed) else self.prepare(source)

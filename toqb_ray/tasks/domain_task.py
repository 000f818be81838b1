"""What the tasks that a domain file can name have in common.

Each makes an item of a source, which is always a `Dialogue`: a whole one, a sentence with the turns before it, or a
meaning as one turn. So sources are stored, reviewed, verified and retrieved in one way, whatever the task.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import msgspec
from msgspec.structs import replace

from toqb_ray.checks.compiled import CompiledRules
from toqb_ray.checks.judge import ruling
from toqb_ray.checks.judge.gold import corrected
from toqb_ray.checks.requests.calls import as_given
from toqb_ray.checks.requests.conversation import ParsedConversation
from toqb_ray.checks.tools import Tool, logged_tools
from toqb_ray.checks.verdict import Argument, Call, CallAsJson, Verdict
from toqb_ray.corpora.dialogue import Dialogue, Malformed, Record
from toqb_ray.corpora.layout import Layout
from toqb_ray.ids import digest
from toqb_ray.llm.request import Message
from toqb_ray.privacy.rules import PersonalDataRules
from toqb_ray.retrieval.shots import Shot
from toqb_ray.tasks.domain import Domain, Example
from toqb_ray.tasks.task import Item, PreparedItem, Prompt, Skip

if TYPE_CHECKING:
    from toqb_ray.retrieval.pool import Pool

D = TypeVar("D", bound=Domain, covariant=True)

_decode = msgspec.msgpack.Decoder(Record).decode


def item_id(record: Record) -> str:
    """It has the split, since SGD repeats its ids in each."""
    return f"{record.split}/{record.id}" if record.split else record.id


def text_digest(source: Record) -> str:
    return digest(source.reason if isinstance(source, Malformed) else [turn.text for turn in source.turns])


def item_of(name: str, source: Record) -> Item:
    text, place = text_digest(source), ""
    if isinstance(source, Dialogue) and source.place:
        source, place = replace(source, place=""), source.place  # so that moving it changes nothing
        # Such an item is known by its text alone, and a sentence's changes with the context that it is given.
        name = name if name.endswith(text[:12]) else suffixed(name, text)
    return Item(name, source.id, source.split, text, msgspec.msgpack.encode(source), place=place)


def suffixed(name: str, digest: str) -> str:
    return f"{name}~{digest[:8]}"


@dataclass
class DomainTask(ABC, Generic[D]):
    domain: D
    guided: bool = False
    """The model is too small to follow instructions, and must be shown what to do."""
    pool: "Pool | None" = None
    """Where each item's examples come from, in place of the domain's own."""
    entrant: str = ""
    """Its name in a comparison, which no model sees. An entrant takes over no other's rows, nor a former prompt's."""

    @abstractmethod
    def prepare(self, source: Dialogue) -> "PreparedSource | Skip":
        """All that it needs must be in the source's id, turns and date, which are what an output stores."""

    def sources(self, record: Dialogue) -> Iterable[tuple[str, Dialogue]]:
        """The sources in a record that the domain has selected, each with the id of its item."""
        return [(item_id(record), record)]

    def own_records(self, limit: int | None) -> Iterable[Record] | None:
        """The records of a domain that makes its own, and reads no input."""
        return None

    def own_records_named(self, ids: Collection[str]) -> Iterable[Record]:
        """The `own_records` that have these ids, and perhaps others."""
        return self.own_records(None) or ()

    def source_of(self, example: Example) -> Dialogue:
        return Dialogue("example", example.turns)

    @property
    def name(self) -> str:
        return self.entrant or self.domain.name

    @property
    def definition(self) -> dict[str, Any]:
        return self.domain.model_dump(mode="json") | {"name": self.name}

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
    def personal_data(self) -> PersonalDataRules:
        return self.domain.personal_data.keeping_choices(
            [choice for tool in self.domain.tools for choice in tool.choices]
        )

    @cached_property
    def rules(self) -> CompiledRules:
        return CompiledRules(self.domain)

    def tools_for(self, source: Dialogue) -> Mapping[str, Tool]:
        """The domain's tools, or else the log's. A log that has calls is not held to the tools that it lists."""
        if self.rules.tools or not source.tools or any(turn.calls for turn in source.turns):
            return self.rules.tools
        return logged_tools(source.tools)

    @cached_property
    def own_shots(self) -> Sequence[Shot]:
        domains = (self.domain.name,)
        return [
            Shot(self.source_of(example).turns, tuple(example.details), example.query, "", domains, example.intent)
            for example in self.domain.examples
        ]

    def selected(self, records: Sequence[Record]) -> Iterator[tuple[Record, str, Record]]:
        """The record, the item's id and the source, for each source that the domain selects."""
        taken = set(filter(self.domain.select.takes, {record.services for record in records}))
        for record in records if taken else ():
            if isinstance(record, Malformed):
                # A record too broken to name its services is reported wherever its neighbours go.
                if record.services in taken or not record.services:
                    yield record, item_id(record), record
            elif record.services in taken:
                yield from ((record, *source) for source in self.sources(record))

    def items(self, records: Sequence[Record]) -> Iterator[tuple[Record, Item]]:
        for record, name, source in self.selected(records):
            if isinstance(source, Dialogue) and source.tools and self.domain.tools:
                source = replace(source, tools="")  # they would make up most of every item
            yield record, item_of(name, source)

    def own_items(self, limit: int | None) -> Iterator[Item] | None:
        records = self.own_records(limit)
        return None if records is None else (item for record in records for _, item in self.items([record]))

    def prepare_item(self, item: Item) -> PreparedItem | Skip:
        source = _decode(item.subject)
        return Skip(source.reason) if isinstance(source, Malformed) else self.prepare(source)


AnyTask = DomainTask[Domain]


class PreparedSource(PreparedItem):
    """An item of a `DomainTask`. A judge can rule on its queries."""

    __slots__ = ()
    task: AnyTask
    gold_is_given = False
    """The source is itself the gold, so the judge is not asked about that."""
    rules_abstain = False
    """Its rules know when a query is in another language or dictated, and are then certain of little."""

    @property
    @abstractmethod
    def criteria(self) -> str:
        """What the judge is told that a faithful query is."""

    @property
    @abstractmethod
    def arguments(self) -> Sequence[Argument]:
        """What a good answer must and may state."""

    @property
    def call_names(self) -> Sequence[str] | None:
        """The names of the gold calls, if a corpus's annotations give them."""
        return None

    @property
    def tools(self) -> Mapping[str, Tool]:
        return self.task.tools_for(self.source)

    @property
    def today(self) -> date | None:
        return self.source.today or self.task.domain.today

    def ruling_prompt(self, verdict: Verdict) -> Prompt:
        system = ruling.instruction(self.criteria, None if self.gold_is_given else self._naming(), bool(self.tools))
        case = ruling.case(self.source.turns, self.today, verdict, not self.gold_is_given)
        return Prompt((Message("system", system), case), schema=ruling.RULING_SCHEMA)

    def with_gold(self, verdict: Verdict, calls: Sequence[CallAsJson]) -> Verdict:
        """The verdict with the judge's calls as its gold, and any faults that those have."""
        if self.gold_is_given:
            return verdict
        return corrected(verdict, calls, ParsedConversation(self.source, self.task.rules), self.tools, self.call_names)

    def as_gold(self, calls: Sequence[CallAsJson]) -> tuple[Call, ...]:
        """A reviewer's calls, whatever the source says."""
        conversation, prefixed = ParsedConversation(self.source, self.task.rules), self.call_names is None
        return tuple(as_given(conversation, call, self.tools.get(call[0]), prefixed) for call in calls)

    def check_against(self, text: str, calls: Sequence[CallAsJson] | None) -> Verdict:
        """Checks a reviewer's text or a variant. `calls` are the stored gold, for a source that has none."""
        return self.check(text, False).without_inferred()

    def _naming(self) -> str:
        if self.tools:
            return "Use only these tools:\n" + "\n".join(tool.definition for tool in self.tools.values())
        if self.call_names is None:
            return "Keep the gold's names. Name anything new in lower case, and a call verb_noun."
        slots = ", ".join(name for name, rule in self.task.domain.slots.items() if rule.kind != "result")
        others = f"or are among these, where * is any text: {slots}" if slots else "and there are no others"
        return f"The calls' names are a corpus's own, so keep them. Arguments are named as in the gold, {others}."

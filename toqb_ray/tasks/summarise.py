"""The paper's task: one query for each dialogue."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from toqb_ray.corpora.dialogue import Dialogue, Malformed, Record, Turn
from toqb_ray.corpora.layout import Layout
from toqb_ray.llm.request import estimate_tokens
from toqb_ray.store.journal import digest
from toqb_ray.tasks.domain import Domain, Example
from toqb_ray.tasks.prompts import guided_wording, paper_wording
from toqb_ray.tasks.task import Item, Skip, Wording
from toqb_ray.verify.verdict import Fault, Verdict
from toqb_ray.verify.verifier import Checklist, Verifier

_decode = msgspec.msgpack.Decoder(Record).decode


def item_id(record: Record) -> str:
    """SGD repeats its ids in each split."""
    return f"{record.split}/{record.id}" if record.split else record.id


@dataclass
class Summarise:
    domain: Domain
    guided: bool = False

    @property
    def name(self) -> str:
        return self.domain.name

    @property
    def definition(self) -> dict[str, Any]:
        return self.domain.model_dump(mode="json", by_alias=True)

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
    def examples(self) -> Sequence[Example]:
        return self.domain.examples if self.guided else self.domain.examples[: self.domain.prompt.shots]

    @cached_property
    def verifier(self) -> Verifier:
        return Verifier(self.domain, [example.query for example in self.examples])

    def items(self, records: Sequence[Record]) -> Iterator[Item]:
        taken = set(filter(self.domain.select.takes, {record.services for record in records}))
        for record in records if taken else ():
            # A record too broken to name its services is reported wherever its neighbours go.
            if record.services in taken or (not record.services and isinstance(record, Malformed)):
                content = record.reason if isinstance(record, Malformed) else [turn.text for turn in record.turns]
                yield Item(item_id(record), record.id, record.split, digest(content), msgspec.msgpack.encode(record))

    def brief(self, item: Item) -> "DialogueBrief | Skip":
        record = _decode(item.subject)
        if isinstance(record, Malformed):
            return Skip(record.reason)
        checklist = self.verifier.prepare(record)
        if checklist.nothing_to_ask:
            return Skip(f"nothing to ask for: {checklist.nothing_to_ask}", record.turns)
        return DialogueBrief(self, record, checklist)


@dataclass(slots=True)
class DialogueBrief:
    task: Summarise
    dialogue: Dialogue
    checklist: Checklist

    @property
    def turns(self) -> Sequence[Turn]:
        return self.dialogue.turns

    @property
    def verified_by(self) -> tuple[str, ...]:
        return self.checklist.verified_by

    @property
    def length(self) -> int:
        said = sum(estimate_tokens(turn.text) for turn in self.turns if turn.speaker == "user")
        return 28 + min(said // 3, 400)

    def wording(self, stage: int = 0, faults: Sequence[Fault] = ()) -> Wording:
        if self.task.guided:
            details = [(slot.name, slot.value) for slot in self.checklist.slots if slot.required]
            return guided_wording(self.task.examples, self.turns, details, stage)
        return paper_wording(self.task.domain.prompt, self.task.examples, self.turns, stage, faults)

    def check(self, text: str, cut_off: bool) -> Verdict:
        return self.checklist.check(text, cut_off)

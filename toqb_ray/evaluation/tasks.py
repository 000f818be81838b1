"""The tasks that put queries to an assistant, so that the engine can get its answers like any others."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import msgspec

from toqb_ray.checks.parsing.dates import iso_day
from toqb_ray.checks.replies import unwrapped
from toqb_ray.checks.verdict import Fault, Verdict
from toqb_ray.corpora.dialogue import Dialogue, Record, Turn
from toqb_ray.corpora.layout import USUAL_LAYOUT, Layout
from toqb_ray.evaluation.answers import Prediction, as_json, from_reply, from_text
from toqb_ray.evaluation.cases import system_message
from toqb_ray.evaluation.dataset import EvalSet, Question
from toqb_ray.ids import digest, plain_id
from toqb_ray.llm.assistants.messages import messages_for
from toqb_ray.llm.request import Message, estimate_tokens
from toqb_ray.privacy.rules import PersonalDataRules
from toqb_ray.tasks.preprocess import as_text
from toqb_ray.tasks.prompts import as_turns
from toqb_ray.tasks.task import Item, PreparedItem, Prompt

if TYPE_CHECKING:
    from toqb_ray.retrieval.pool import Pool

_TOOL = "record_request"
_HINTS = {"time": "a time", "date": "a date", "count": "a number", "money": "an amount", "flag": "yes or no"}
_UNREADABLE = Fault("not_a_request", "The answer cannot be read.")
_SILENCE = "(nothing)"
"""Stands for an empty reply, which is no call. The engine would skip an item whose text is empty."""

_decode = msgspec.msgpack.Decoder(Dialogue).decode


@dataclass
class EvalTask(ABC):
    name: str
    questions: Sequence[Question] = field(repr=False)
    sampling: dict[str, Any]
    instruction: str = ""
    pool: "Pool | None" = None
    undated: frozenset[str] = frozenset()
    """The ids of the queries that go without today's date."""
    wanted: str = "queries with gold"
    layout: Layout = USUAL_LAYOUT
    least_length = 48

    @abstractmethod
    def messages(self, source: Dialogue) -> tuple[Message, ...]: ...

    def read(self, text: str, cut_off: bool = False) -> Prediction | None:
        """A reply that was cut off may have been about to make a call, or another."""
        return None if cut_off else from_reply(text)

    def item_id(self, question: Question) -> str:
        """A query that has been edited is another question."""
        return f"{question.key} {digest([turn.text for turn in question.turns])[:8]}"

    def __getstate__(self) -> dict[str, Any]:
        """Workers get their items from the plan, and never the gold."""
        return vars(self) | {"questions": (), "undated": frozenset()}

    @property
    def definition(self) -> dict[str, Any]:
        return {"task": "eval", "description": self.instruction}

    @property
    def version(self) -> str:
        return digest(self.instruction, self.pool and self.pool.version)

    @property
    def personal_data(self) -> PersonalDataRules:
        return PersonalDataRules()

    def items(self, records: Sequence[Record]) -> Iterator[tuple[Record, Item]]:
        return iter(())

    def own_items(self, limit: int | None) -> Iterator[Item]:
        for one in self.questions:
            turns = tuple(Turn(turn.speaker, turn.text) for turn in one.turns)
            source = Dialogue(one.dialogue_id, turns, today=None if one.id in self.undated else one.gold.today)
            subject, plain = msgspec.msgpack.encode(source), plain_id(one.id, one.variant)
            yield Item(self.item_id(one), one.dialogue_id, one.split, digest(source), subject, scored_id=plain)

    def prepare_item(self, item: Item) -> "PreparedQuestion":
        return PreparedQuestion(self, _decode(item.subject))


class AssistantTask(EvalTask):
    """For a function or a URL."""

    def messages(self, source: Dialogue) -> tuple[Message, ...]:
        return messages_for(source.turns[0].text, source.today.isoformat() if source.today else None)

    def item_id(self, question: Question) -> str:
        return question.id


class CallsTask(EvalTask):
    """For a model with the user's system prompt and the domain's tools."""

    least_length = 256

    def messages(self, source: Dialogue) -> tuple[Message, ...]:
        system = system_message(self.instruction, source.today.isoformat() if source.today else None)
        return Message("system", system), Message("user", source.turns[0].text)


class SlotsTask(EvalTask):
    """For a model that is asked for an intent and slots."""

    def messages(self, source: Dialogue) -> tuple[Message, ...]:
        by_tool = "tools" in self.sampling
        shots = [
            (as_text(shot.turns, "user_and_system"), as_json(shot.details, shot.intent, nested=not by_tool))
            for shot in (self.pool.choose(source) if self.pool else ())
        ]
        instruction = self.instruction
        if by_tool and shots:  # as turns, they would teach the model to answer in text
            instruction += "\n\nExamples:" + "".join(f"\n\n{asked}\nArguments: {answer}" for asked, answer in shots)
        dated = f"Today is {source.today:%A %Y-%m-%d}.\n" if source.today else ""
        asked = Message("user", dated + as_text(source.turns, "user_and_system"))
        return Message("system", instruction), *as_turns(() if by_tool else shots), asked

    def read(self, text: str, cut_off: bool = False) -> Prediction | None:
        return from_text(text)


@dataclass(slots=True)
class PreparedQuestion(PreparedItem):
    task: EvalTask
    source: Dialogue

    @property
    def length(self) -> int:
        said = sum(estimate_tokens(turn.text) for turn in self.source.turns if turn.speaker == "user")
        return self.task.least_length + min(said, 300)

    def prompt(self, stage: int = 0, faults: Sequence[Fault] = ()) -> Prompt:
        return Prompt(self.task.messages(self.source))

    def check(self, text: str, cut_off: bool = False) -> Verdict:
        """Only whether it can be read. A wrong answer is the assistant's own, and is not asked for again."""
        if self.task.read(text, cut_off):
            return Verdict(text or _SILENCE)
        return Verdict(unwrapped(text), (_UNREADABLE,))


def calls_task(own: EvalSet, prompt: str) -> CallsTask:
    return CallsTask(own.name, own.queries, {"temperature": 0.0} | ({"tools": own.tools} if own.tools else {}), prompt)


def slots_task(own: EvalSet, name: str, questions: Sequence[Question], by_tool: bool, pool: "Pool | None") -> SlotsTask:
    hints = {slot: _hint(own, slot) for slot in own.slot_names}
    choices = own.intents + ["none"] * any(gold.calls == () for gold in own.golds)
    intents = f"one of {', '.join(choices)}" if choices else "a word or two"
    rules = "Give only the slots whose values the user has settled on, with a list where a slot has several."
    sampling: dict[str, Any] = {"temperature": 0.0}
    if by_tool:
        value = {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}
        intent = {"type": "string"} | ({"enum": choices} if choices else {})
        properties = {"intent": intent} | {slot: value | {"description": hint or slot} for slot, hint in hints.items()}
        function = {"name": _TOOL, "parameters": {"type": "object", "properties": properties, "required": ["intent"]}}
        sampling |= {"tools": [{"type": "function", "function": function}], "tool_choice": "required"}
        instruction = f"Call {_TOOL} once with the user's request. {rules}"
    else:
        listed = ", ".join(f"{slot} ({hint})" if hint else slot for slot, hint in hints.items())
        shape = '{"intent": "...", "slots": {"NAME": "VALUE"}}'
        instruction = f"Reply with the user's request as JSON: {shape}. {rules}\nIntent: {intents}.\nSlots: {listed}."
    undated = frozenset(one.id for one in own.queries if not _has_a_day(own, one))
    return SlotsTask(name, questions, sampling, instruction, pool, undated)


def _has_a_day(own: EvalSet, query: Question) -> bool:
    return any(iso_day(one.value) or own.rules.type_of(one.name, one.value).kind == "date" for one in query.gold.slots)


def _hint(own: EvalSet, slot: str) -> str:
    rule = own.domain.rule_for(slot)
    return _HINTS.get(rule.kind, "") if rule else ""

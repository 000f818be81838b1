"""The task that asks a model for intents and slots, so that the engine can buy its answers like any others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import msgspec

from toqb_ray.checks.text.wording import unwrapped
from toqb_ray.checks.verdict import Fault, Verdict
from toqb_ray.corpora.dialogue import Dialogue, Record, Turn
from toqb_ray.corpora.layout import USUAL_LAYOUT, Layout
from toqb_ray.evaluation.answers import as_json, from_text
from toqb_ray.evaluation.exam import Exam, Question
from toqb_ray.ids import digest
from toqb_ray.llm.request import Message, estimate_tokens
from toqb_ray.privacy.rules import PersonalDataRules
from toqb_ray.tasks.preprocess import as_text
from toqb_ray.tasks.prompts import as_turns
from toqb_ray.tasks.task import Item, PreparedItem, Wording

if TYPE_CHECKING:
    from toqb_ray.retrieval.pool import Pool

_TOOL = "record_request"
_HINTS = {"time": "a time", "date": "a date", "count": "a number", "money": "an amount", "flag": "yes or no"}
_UNREADABLE = Fault("not_a_request", "The answer holds no JSON object.")

_decode = msgspec.msgpack.Decoder(Dialogue).decode


@dataclass
class Quiz:
    name: str
    instruction: str
    sampling: dict[str, Any]
    pool: "Pool | None"
    questions: Sequence[Question] = field(repr=False)
    wanted: str = "queries with gold slots"
    layout: Layout = USUAL_LAYOUT

    def __getstate__(self) -> dict[str, Any]:
        """Workers get their items from the plan, and never the gold."""
        return vars(self) | {"questions": ()}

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
            source = Dialogue(
                one.dialogue_id, tuple(Turn(turn.speaker, turn.text) for turn in one.turns), today=one.today
            )
            yield Item(question_id(one), one.dialogue_id, one.split, digest(source), msgspec.msgpack.encode(source))

    def prepare_item(self, item: Item) -> "PreparedQuestion":
        source = _decode(item.subject)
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
        return PreparedQuestion(source, (Message("system", instruction), *as_turns(() if by_tool else shots), asked))


@dataclass(slots=True)
class PreparedQuestion(PreparedItem):
    source: Dialogue
    messages: tuple[Message, ...]

    @property
    def length(self) -> int:
        return 48 + min(sum(estimate_tokens(turn.text) for turn in self.source.turns if turn.speaker == "user"), 300)

    def wording(self, stage: int = 0, faults: Sequence[Fault] = ()) -> Wording:
        return Wording(self.messages)

    def check(self, text: str, cut_off: bool = False) -> Verdict:
        """Only whether it can be read. A wrong answer is the assistant's own, and is not asked for again."""
        return Verdict(unwrapped(text), () if from_text(text) else (_UNREADABLE,))


def question_id(question: Question) -> str:
    """A query that has been edited is another question."""
    return f"{question.key} {digest([turn.text for turn in question.turns])[:8]}"


def quiz_for(exam: Exam, name: str, questions: Sequence[Question], by_tool: bool, pool: "Pool | None") -> Quiz:
    hints = {slot: _hint(exam, slot) for slot in exam.menu}
    intents = f"one of {', '.join(exam.intents)}" if exam.intents else "a word or two"
    rules = "Give only the slots whose values the user has settled on, with a list where a slot has several."
    sampling: dict[str, Any] = {"temperature": 0.0}
    if not by_tool:
        listed = ", ".join(f"{slot} ({hint})" if hint else slot for slot, hint in hints.items())
        shape = '{"intent": "...", "slots": {"NAME": "VALUE"}}'
        instruction = f"Reply with the user's request as JSON: {shape}. {rules}\nIntent: {intents}.\nSlots: {listed}."
        return Quiz(name, instruction, sampling, pool, questions)
    value = {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}
    intent = {"type": "string"} | ({"enum": exam.intents} if exam.intents else {})
    properties = {"intent": intent} | {slot: value | {"description": hint or slot} for slot, hint in hints.items()}
    function = {"name": _TOOL, "parameters": {"type": "object", "properties": properties, "required": ["intent"]}}
    sampling |= {"tools": [{"type": "function", "function": function}], "tool_choice": "required"}
    return Quiz(name, f"Call {_TOOL} once with the user's request. {rules}", sampling, pool, questions)


def _hint(exam: Exam, slot: str) -> str:
    rule = exam.domain.rule_for(slot)
    return _HINTS.get(rule.kind, "") if rule else ""

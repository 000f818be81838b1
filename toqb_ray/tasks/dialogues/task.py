"""The paper's task: one query for each dialogue."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from dataclasses import replace as copied
from functools import cached_property
from typing import get_args

from msgspec.structs import replace

from toqb_ray.checks.dialogues.checklist import DialogueChecklist
from toqb_ray.checks.requests.calls import from_calls
from toqb_ray.checks.requests.conversation import ParsedConversation
from toqb_ray.checks.requests.extraction import from_extraction, read_extraction
from toqb_ray.checks.requests.request import UserRequest
from toqb_ray.checks.requests.sources import request_of
from toqb_ray.checks.text.pleasantries import is_pleasantry
from toqb_ray.checks.verdict import Argument, CallAsJson, Fault, Verdict, required, slots_of
from toqb_ray.corpora.dialogue import Dialogue, Slot, Turn
from toqb_ray.llm.request import estimate_tokens
from toqb_ray.retrieval.shots import Shot
from toqb_ray.tasks.dialogues import prompts
from toqb_ray.tasks.dialogues.domain import DialogueDomain, DialoguePromptOptions
from toqb_ray.tasks.domain import Example
from toqb_ray.tasks.domain_task import DomainTask, PreparedSource
from toqb_ray.tasks.preprocess import Preprocess
from toqb_ray.tasks.task import NO_QUERY, NOTHING_FOUND, Prompt, Skip

_FORMAT_1_PROMPTS = [DialoguePromptOptions(preprocess=option) for option in get_args(Preprocess)]
_NOT_JSON = Fault("not_a_request", "The reply is not the JSON object that was asked for.", certain=True)


class DialogueTask(DomainTask[DialogueDomain]):
    @cached_property
    def _shots(self) -> Sequence[Shot]:
        return () if self.pool else self.own_shots if self.guided else self.own_shots[: self.domain.prompt.shots]

    @cached_property
    def _shown(self) -> frozenset[str]:
        return self.rules.terms(shot.answer for shot in self._shots)

    def sources(self, record: Dialogue) -> Iterable[tuple[str, Dialogue]]:
        return () if record.is_meaning else super().sources(record)

    def request(self, source: Dialogue) -> tuple[ParsedConversation, UserRequest]:
        conversation = ParsedConversation(source, self.rules)
        return conversation, request_of(conversation, self.tools_for(source), self.domain.label or self.domain.name)

    def prepare(self, source: Dialogue) -> "PreparedDialogue | Skip":
        conversation, request = self.request(source)
        spoken = conversation.user.turns
        if not request.arguments and all(is_pleasantry(source.turns[at].text) for at in spoken):
            why = "the user only exchanges pleasantries" if spoken else "the user never speaks"
            return Skip(f"nothing to ask for: {why}", source)
        shots, shown = self._shots, self._shown
        if self.pool:
            shots = self.pool.choose(source, dict(required(slots_of(request.arguments))))
            shown = self.rules.terms(shot.answer for shot in shots)
        bare = request.source == "turns" and not self.guided
        return PreparedDialogue(
            self, source, conversation, DialogueChecklist(conversation, request, shown), shots, bare
        )

    def source_of(self, example: Example) -> Dialogue:
        """With each of the example's slots marked on the turn that says it."""
        turns = example.turns
        spoken = [number for number, turn in enumerate(turns) if turn.speaker == "user"] or [0]
        marks: dict[int, list[Slot]] = defaultdict(list)
        for name, value in example.details:
            saying = [number for number in spoken if value.lower() in turns[number].text.lower()] or spoken[-1:]
            # One value in two slots, such as a booking's time and a taxi's, is usually said twice.
            where = next((at for at in saying if all(mark.values != (value,) for mark in marks[at])), saying[-1])
            start = turns[where].text.lower().find(value.lower())
            service = next((service for service in self.domain.services if name.startswith(service)), "")
            marks[where].append(Slot(name, (value,), service, (start, start + len(value)) if start >= 0 else None))
        return Dialogue("example", tuple(Turn(one.speaker, one.text, tuple(marks[at])) for at, one in enumerate(turns)))


@dataclass(slots=True)
class PreparedDialogue(PreparedSource):
    rules_abstain = True
    task: DialogueTask
    source: Dialogue
    conversation: ParsedConversation
    checklist: DialogueChecklist
    shots: Sequence[Shot]
    bare: bool
    """It has no annotations or logged calls, so only a model can find its calls."""

    @property
    def criteria(self) -> str:
        return prompts.criteria(name for name, rule in self.task.domain.slots.items() if rule.optional and name != "*")

    @property
    def arguments(self) -> Sequence[Argument]:
        return self.checklist.request.arguments

    @property
    def length(self) -> int:
        said = sum(estimate_tokens(turn.text) for turn in self.source.turns if turn.speaker == "user")
        return 200 + min(2 * said, 1200) if self._asks_for_both else 28 + min(said // 3, 400)

    @property
    def _asks_for_both(self) -> bool:
        return self.bare and self.task.domain.prompt.built_in

    def prompt(self, stage: int = 0, faults: Sequence[Fault] = ()) -> Prompt:
        task, turns = self.task, self.source.turns
        if task.guided:
            details = required(slots_of(self.arguments))
            shots = self.shots if task.pool else prompts.like_shots(self.shots, details)
            return prompts.guided_prompt(shots, turns, details, stage)
        if self._asks_for_both:
            return prompts.query_and_calls_prompt(self.tools.values(), self.shots, turns, self.today, faults)
        if task.domain.prompt.built_in:
            return prompts.query_prompt(self.shots, turns, faults)
        return prompts.paper_prompt(task.domain.prompt, self.shots, turns, stage, faults)

    def format_1_prompts(self) -> list[Prompt]:
        """In format 1 the paper's prompt stood where the built-in one does."""
        if self.task.guided or self.task.entrant or not self.task.domain.prompt.built_in:
            return []
        return [prompts.paper_prompt(prompt, self.shots, self.source.turns) for prompt in _FORMAT_1_PROMPTS]

    def check(self, text: str, cut_off: bool = False) -> Verdict:
        reply = read_extraction(text) if self._asks_for_both and "{" in text else None
        if reply is None or reply.query is None:
            verdict = self.checklist.check(text, cut_off)
            broken = '"calls"' in verdict.query and not cut_off
            return replace(verdict, faults=(_NOT_JSON,)) if broken else verdict
        if reply.is_empty:
            return Verdict("", (NO_QUERY,), coverage=0.0)
        if reply.calls is None:
            return self.checklist.check(reply.query)
        request, faults = from_extraction(self.conversation, reply, self.tools)
        verdict = self.checklist.with_request(request).check(reply.query)
        return replace(verdict, faults=(*faults, *verdict.faults))

    def extraction_prompt(self, faults: Sequence[Fault] = ()) -> Prompt | None:
        return prompts.calls_prompt(self.tools.values(), self.source.turns, self.today, faults) if self.bare else None

    def with_extraction(self, text: str) -> "tuple[PreparedDialogue | Skip, Sequence[Fault]]":
        if (reply := read_extraction(text)) is None or reply.calls is None:
            return self, [_NOT_JSON]
        if reply.is_empty:
            return Skip(NOTHING_FOUND, self.source), []
        request, faults = from_extraction(self.conversation, reply, self.tools)
        return copied(self, checklist=self.checklist.with_request(request)), faults

    def check_against(self, text: str, calls: Sequence[CallAsJson] | None) -> Verdict:
        checklist = self.checklist
        if calls is not None and checklist.request.source != "annotations":
            checklist = checklist.with_request(from_calls(self.conversation, calls, self.tools, prefixed=True))
        return checklist.check(text).without_inferred()

    @property
    def call_names(self) -> Sequence[str] | None:
        request = self.checklist.request
        return request.calls if request.source == "annotations" else None

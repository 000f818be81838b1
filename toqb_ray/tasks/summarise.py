"""The paper's task: one query for each dialogue."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from toqb_ray.checks.verdict import Fault, StatedSlot, Verdict, required
from toqb_ray.checks.verifier import Checklist, Verifier
from toqb_ray.corpora.dialogue import Dialogue, Slot, Turn
from toqb_ray.llm.request import estimate_tokens
from toqb_ray.retrieval.shots import Shot
from toqb_ray.tasks.domain import DialogueExample, Domain, Example
from toqb_ray.tasks.domain_task import DomainTask
from toqb_ray.tasks.prompts import DialoguePrompt, guided_wording, like_shots, paper_wording
from toqb_ray.tasks.task import Skip, Wording

_CRITERIA = """\
You check whether a one-shot query is faithful to what the user asked for in a dialogue. It is when:
1. It states every key detail that the user settled on, in its right role. After a change of mind the final \
value counts. Names that the system offered, requests for information and small talk may be left out.
2. It adds nothing specific that the user neither said nor accepted, and none of the system's results.
3. It is a request in the first person."""


class DialogueDomain(Domain):
    task: Literal["dialogues"] = "dialogues"
    prompt: DialoguePrompt = DialoguePrompt()
    examples: tuple[DialogueExample, ...] = ()


class Summarise(DomainTask[DialogueDomain]):
    @cached_property
    def _shots(self) -> Sequence[Shot]:
        return () if self.pool else self.own_shots if self.guided else self.own_shots[: self.domain.prompt.shots]

    @cached_property
    def _verifier(self) -> Verifier:
        return Verifier(self.domain, [shot.answer for shot in self._shots])

    def sources(self, record: Dialogue) -> Iterable[tuple[str, Dialogue]]:
        return () if record.is_meaning else super().sources(record)

    def prepare(self, source: Dialogue) -> "DialogueBrief | Skip":
        checklist, shots = self._verifier.prepare(source), self._shots
        if checklist.nothing_to_ask:
            return Skip(f"nothing to ask for: {checklist.nothing_to_ask}", source.turns)
        if self.pool:
            shots = self.pool.choose(source, dict(required(checklist.slots)))
            checklist.beware_of([shot.answer for shot in shots])
        return DialogueBrief(self, source.turns, checklist, shots)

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
class DialogueBrief:
    task: Summarise
    turns: Sequence[Turn]
    checklist: Checklist
    shots: Sequence[Shot]

    @property
    def slots(self) -> Sequence[StatedSlot]:
        return self.checklist.slots

    @property
    def verified_by(self) -> tuple[str, ...]:
        return self.checklist.verified_by

    @property
    def criteria(self) -> str:
        return _CRITERIA

    @property
    def length(self) -> int:
        said = sum(estimate_tokens(turn.text) for turn in self.turns if turn.speaker == "user")
        return 28 + min(said // 3, 400)

    def wording(self, stage: int = 0, faults: Sequence[Fault] = ()) -> Wording:
        task = self.task
        if task.guided:
            details = required(self.slots)
            shots = self.shots if task.pool else like_shots(self.shots, details)
            return guided_wording(shots, self.turns, details, stage)
        return paper_wording(task.domain.prompt, self.shots, self.turns, stage, faults)

    def check(self, text: str, cut_off: bool) -> Verdict:
        return self.checklist.check(text, cut_off)

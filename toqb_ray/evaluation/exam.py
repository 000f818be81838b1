"""What an assistant is asked, and the gold answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.compiled import CompiledRules
from toqb_ray.checks.matching.values import iso_day
from toqb_ray.checks.requests.conversation import Conversation
from toqb_ray.checks.requests.sources import request_of
from toqb_ray.checks.verdict import StatedSlot, slots_of
from toqb_ray.corpora.dialogue import Dialogue, Turn, bare
from toqb_ray.errors import UsageError
from toqb_ray.tasks.domain import Domain
from toqb_ray.tasks.kinds import parse_domain
from toqb_ray.tasks.rows import stored_source

if TYPE_CHECKING:
    from toqb_ray.store.dataset import Dataset


class Question(Struct, frozen=True, gc=False):
    id: str
    """Its query's."""
    dialogue_id: str
    split: str
    turns: tuple[Turn, ...]
    """The query as one turn, or the dialogue up to a user's turn."""
    slots: tuple[StatedSlot, ...]
    intent: str = ""
    unchecked: tuple[str, ...] = ()
    turn: int | None = None
    """For a dialogue, the place of that turn, from 0."""
    other_intents: tuple[str, ...] = ()
    """Of a query with several calls. An answer has room for one, so any will do."""
    today: date | None = None
    """Where the gold has a calendar date, which the query may give as "tomorrow"."""

    @property
    def key(self) -> str:
        return self.id if self.turn is None else f"{self.id}@{self.turn}"


@dataclass
class Exam:
    """One domain's."""

    domain: Domain
    queries: list[Question]
    dialogues: list[Dialogue]
    """Each query's source, where that is a dialogue."""
    unlabelled: int
    """Queries that are left out because they have no gold."""
    menu: list[str]
    intents: list[str]
    """The slots and intents to choose from."""
    held_out: frozenset[str] = frozenset()
    """The dialogues that may not be examples. All three ignore a limit, so that it changes no prompt."""

    @cached_property
    def rules(self) -> CompiledRules:
        return CompiledRules(self.domain)

    @cached_property
    def turns(self) -> list[Question]:
        return [
            Question(query.id, query.dialogue_id, query.split, turns, slots, turn=len(turns) - 1, today=query.today)
            for query, dialogue in zip(self.queries, self.dialogues, strict=False)
            for turns, slots in states(dialogue, self.rules)
        ]


def states(dialogue: Dialogue, rules: CompiledRules) -> Iterator[tuple[tuple[Turn, ...], tuple[StatedSlot, ...]]]:
    """After each user's turn, the slots that a query would be held to if the dialogue ended there."""
    for at, turn in enumerate(dialogue.turns):
        if turn.speaker == "user":
            turns = dialogue.turns[: at + 1]
            request = request_of(Conversation(replace(dialogue, turns=turns), rules), rules.tools, "")
            yield turns, slots_of(request.arguments)


def exams_of(dataset: "Dataset", domains: Sequence[str], splits: Sequence[str], limit: int | None) -> list[Exam]:
    exams = [_exam(dataset, name, splits, limit) for name in dataset.domains(domains)]
    if not any(exam.queries for exam in exams):
        why = "have no gold. A run with --model finds it" if exams and exams[0].unlabelled else ""
        raise UsageError(f"There is nothing to score: the queries {why or 'are none, or none is in that split'}.")
    return exams


def _exam(dataset: "Dataset", name: str, splits: Sequence[str], limit: int | None) -> Exam:
    domain = parse_domain(dataset.manifest.domains[name].definition, "The manifest")
    menu = {slot for slot, rule in domain.slots.items() if "*" not in slot and rule.kind != "result"}
    intents: set[str] = set()
    chosen, unlabelled = [], 0
    for row in dataset.queries_with_sources(name):
        menu.update(slot["name"] for slot in row["slots"])
        intents.add(row["intent"] or "")
        if not splits or row["split"] in splits:
            if row["slots"] or row["intent"]:
                source = stored_source(row)
                chosen.append((row["position"], row["id"], _question(row, source.today or domain.today), source))
            else:
                unlabelled += 1
    held_out = frozenset(bare(source.id) for *_, source in chosen)
    chosen = sorted(chosen, key=lambda one: one[:2])[:limit]
    dialogues = [source for *_, source in chosen] if domain.task == "dialogues" else []
    return Exam(
        domain, [one[2] for one in chosen], dialogues, unlabelled, sorted(menu), sorted(intents - {""}), held_out
    )


def _question(row: dict[str, Any], today: date | None) -> Question:
    slots = tuple(StatedSlot(**slot) for slot in row["slots"])
    turns = (Turn("user", row["query"]),)
    names = tuple(call["name"] for call in msgspec.json.decode(row["calls"] or "[]"))
    labels = row["intent"] or "", tuple(row["unchecked"])
    today = today if any(iso_day(slot.value) for slot in slots) else None
    return Question(
        row["id"], row["dialogue_id"], row["split"], turns, slots, *labels, other_intents=names[:-1], today=today
    )

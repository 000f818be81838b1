"""What an assistant is asked, and the gold answers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.compiled import CompiledRules
from toqb_ray.checks.requests.conversation import ParsedConversation
from toqb_ray.checks.requests.sources import request_of
from toqb_ray.checks.verdict import StatedSlot, slots_of
from toqb_ray.corpora.dialogue import Dialogue, Turn, bare
from toqb_ray.errors import UsageError, nearest
from toqb_ray.evaluation.answers import ToolCall
from toqb_ray.evaluation.gold import Gold, gold_of
from toqb_ray.evaluation.tools import tools_to_offer
from toqb_ray.ids import PLAIN, digest
from toqb_ray.tasks.domain import Domain
from toqb_ray.tasks.kinds import parse_domain
from toqb_ray.tasks.rows import stored_source

if TYPE_CHECKING:
    from toqb_ray.store.dataset import Dataset


class Question(Struct, frozen=True):
    id: str
    """The id of its query."""
    dialogue_id: str
    split: str
    turns: tuple[Turn, ...]
    """The query as one turn, or the dialogue up to a user's turn."""
    gold: Gold
    variant: str = PLAIN
    turn: int | None = None
    """For a dialogue, the place of that turn, from 0."""
    origin: str = ""
    """Tells its dialogue from others that have the same id."""

    @property
    def key(self) -> str:
        return self.id if self.turn is None else f"{self.id}@{self.turn}"

    @property
    def dialogue(self) -> tuple[str, str, str]:
        """The unit that statistics count, since one dialogue's rows tend to be right or wrong together."""
        return self.split, self.dialogue_id, self.origin

    @property
    def digest(self) -> str:
        """Changes with the query or its gold."""
        return digest(self.gold.query, self.gold.slots, self.gold.calls)[:12]


class Subset(Struct, frozen=True):
    """Which of a domain's queries are scored."""

    splits: Sequence[str] = ()
    variants: Sequence[str] = ()
    limit: int | None = None
    with_dialogues: bool = False


@dataclass
class EvalSet:
    """One domain's questions. What prompts are built from ignores `--limit`, so that a limit changes no prompt."""

    domain: Domain
    queries: list[Question] = field(default_factory=list)
    dialogues: dict[str, Dialogue] = field(default_factory=dict)
    """By id, the source of each plain query, if state is tracked."""
    unlabelled: int = 0
    """Queries that are left out because they have no gold."""
    excluded: Counter[str] = field(default_factory=Counter)
    """How many queries each option leaves out. A query counts for the first that does."""
    slot_names: list[str] = field(default_factory=list)
    intents: list[str] = field(default_factory=list)
    """The slots and intents to choose from."""
    held_out: frozenset[str] = frozenset()
    """The dialogues that may not be examples."""
    golds: list[Gold] = field(default_factory=list)
    """Of all its queries, scored or not."""
    logged_tools: list[str] = field(default_factory=list)
    variants: set[str] = field(default_factory=set)
    other_variants: set[tuple[str, str]] = field(default_factory=set)
    """The id and dialogue of each row that is not plain, scored or not. Its answer is never the plain query's."""

    @property
    def name(self) -> str:
        return self.domain.name

    @cached_property
    def rules(self) -> CompiledRules:
        return CompiledRules(self.domain)

    @cached_property
    def tools(self) -> list[dict[str, Any]]:
        return tools_to_offer(self.domain, self.logged_tools, (call for one in self.golds for call in self.calls(one)))

    @cached_property
    def turns(self) -> list[Question]:
        return [
            replace(query, turns=turns, gold=Gold(slots, today=query.gold.today), turn=len(turns) - 1)
            for query in self.queries
            if query.id in self.dialogues
            for turns, slots in states(self.dialogues[query.id], self.rules)
        ]

    def calls(self, gold: Gold) -> list[ToolCall]:
        return gold.as_calls(self.domain.label or self.name)


def states(dialogue: Dialogue, rules: CompiledRules) -> Iterator[tuple[tuple[Turn, ...], tuple[StatedSlot, ...]]]:
    """After each user's turn, the slots that a query would be held to if the dialogue ended there."""
    for at, turn in enumerate(dialogue.turns):
        if turn.speaker == "user":
            turns = dialogue.turns[: at + 1]
            request = request_of(ParsedConversation(replace(dialogue, turns=turns), rules), rules.tools, "")
            yield turns, slots_of(request.arguments)


def eval_sets(dataset: "Dataset", domains: Sequence[str], subset: Subset) -> list[EvalSet]:
    sets = [eval_set(dataset, name, subset) for name in dataset.domains(domains)]
    known = {PLAIN}.union(*(one.variants for one in sets))
    if unknown := [name for name in subset.variants if name not in known]:
        raise UsageError(f"No query is of the variant {unknown[0]!r}. {nearest(unknown[0], known)}")
    if not any(one.queries for one in sets):
        why = "have no gold. A run with --model finds it" if sets and sets[0].unlabelled else ""
        raise UsageError(f"There is nothing to score: the queries {why or 'are none, or none is in that split'}.")
    return sets


def eval_set(dataset: "Dataset", name: str, subset: Subset) -> EvalSet:
    made = EvalSet(domain := parse_domain(dataset.manifest.domains[name].definition, "The manifest"))
    chosen: list[tuple[int, Question, Dialogue | None]] = []
    logged: set[str] = set()
    for row in dataset.queries_with_sources(name):
        variant, gold = row["variant"] or PLAIN, gold_of(row, row["today"] or domain.today)
        made.variants.add(variant)
        made.other_variants.update([(row["id"], row["dialogue_id"])] * (variant != PLAIN))
        made.golds += filter(None, [gold])
        logged.add(row["tools"] or "")
        if subset.splits and row["split"] not in subset.splits:
            made.excluded["--split"] += 1
            continue
        if subset.variants and variant not in subset.variants:
            made.excluded["--variant"] += 1
            continue
        if gold is None:
            made.unlabelled += 1
            continue
        # One dialogue's sentences each have a text of their own.
        origin = row["file"] or "" if domain.task == "utterances" else row["digest"]
        turns = (Turn("user", row["query"]),)
        question = Question(row["id"], row["dialogue_id"], row["split"], turns, gold, variant, origin=origin)
        tracked = subset.with_dialogues and domain.task == "dialogues" and variant == PLAIN
        chosen.append((row["position"], question, stored_source(row) if tracked else None))
    declared = (slot for slot, rule in domain.slots.items() if "*" not in slot and rule.kind != "result")
    made.slot_names = sorted({*declared, *(slot.name for gold in made.golds for slot in gold.slots)})
    made.intents = sorted({gold.intent for gold in made.golds} - {""})
    made.logged_tools = sorted(logged)
    made.held_out = frozenset(bare(question.dialogue_id) for _, question, _ in chosen)
    made.excluded["--limit"] = len(chosen) - len(chosen[: subset.limit])
    chosen = sorted(chosen, key=lambda one: (one[0], one[1].id))[: subset.limit]
    made.queries = [question for _, question, _ in chosen]
    made.dialogues = {question.id: source for _, question, source in chosen if source}
    return made

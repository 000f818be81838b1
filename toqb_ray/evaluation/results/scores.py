"""From each row's score to a domain's."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.analysis.intervals import Estimate, paired_p
from toqb_ray.evaluation.answers import MissingAnswer, Prediction
from toqb_ray.evaluation.dataset import EvalSet, Question
from toqb_ray.evaluation.scoring import Score, score
from toqb_ray.ids import PLAIN

NO_CALL = "(no call)"
Counts = tuple[int, int, int]
"""Values that are right, wrong and missed."""


class ScoredRow(Struct, frozen=True):
    question: Question
    answer: Prediction | None
    score: Score
    failure: str = ""
    """Why no answer came, if none did."""

    @property
    def reason(self) -> str:
        return self.failure or self.score.reason


class Accuracy(Struct, frozen=True):
    count: int
    errors: int
    estimate: Estimate

    @classmethod
    def of(cls, groups: Sequence[tuple[int, int]]) -> "Accuracy":
        """From the hits and trials of each dialogue."""
        count = sum(trials for _, trials in groups)
        return cls(count, count - sum(hits for hits, _ in groups), Estimate.of(groups))

    @property
    def hits(self) -> int:
        return self.count - self.errors

    @property
    def percent(self) -> str:
        return f"{self.estimate.value:.1%}" if self.count else "none"

    @property
    def interval(self) -> str:
        return f"{self.estimate.low:.1%} to {self.estimate.high:.1%}" if self.count else ""

    @property
    def fraction(self) -> str:
        return f"{self.hits:,} of {self.count:,}"

    def __str__(self) -> str:
        return f"{self.percent} ({self.interval}), {self.fraction}" if self.count else f"none, {self.fraction}"

    def as_json(self, name: str) -> dict[str, Any]:
        return {"count": self.count, "errors": self.errors} | _flat({name: self})


class Scores(Struct, frozen=True):
    rows: list[ScoredRow]
    overall: dict[str, Accuracy]
    slots: dict[str, dict[str, Accuracy]]

    @property
    def unanswered(self) -> int:
        return sum(one.answer is None for one in self.rows)

    def as_json(self) -> dict[str, Any]:
        slots = {name: {"count": own["slot_recall"].count} | _flat(own) for name, own in self.slots.items()}
        return {"count": len(self.rows), "unanswered": self.unanswered} | _flat(self.overall) | {"slots": slots}


class Tracking(Struct, frozen=True):
    turns: Scores
    final: Scores
    """After each dialogue's last user turn, which is when it holds what its query holds."""
    gained: int
    lost: int
    """Dialogues where only the query, or only the dialogue, was understood in full."""

    @property
    def p(self) -> float:
        return paired_p(self.gained, self.lost)


class DomainResult(Struct, frozen=True):
    domain: str
    queries: Scores
    tools: dict[str, Accuracy]
    """Over the queries that need each tool. This and `arguments` have the most errors first."""
    arguments: dict[str, Accuracy]
    """Over the queries that require each, or in whose answer it is wrong."""
    variants: dict[str, Accuracy]
    unlabelled: int
    tracking: Tracking | None

    @property
    def call_accuracy(self) -> float:
        return self.queries.overall["call_accuracy"].estimate.value

    @property
    def uncounted(self) -> dict[str, int]:
        """How many values of each argument count neither way, the most first."""
        lines = (line for row in self.queries.rows for line in row.score.differences.compared)
        return dict(Counter(line.slot for line in lines if line.verdict == "uncounted").most_common())

    def sections(self) -> dict[str, Scores]:
        tracked = self.tracking and {"dialogues, at the end": self.tracking.final, "every turn": self.tracking.turns}
        return {"queries": self.queries} | (tracked or {})

    def breakdowns(self) -> dict[str, dict[str, Accuracy]]:
        """Leaves out an empty one, and variants where all are plain."""
        variants = self.variants if self.variants.keys() != {PLAIN} else {}
        every = {"variant": variants, "tool": self.tools, "argument": self.arguments}
        return {name: parts for name, parts in every.items() if parts}

    def as_json(self) -> dict[str, Any]:
        content = self.queries.as_json() | {
            "unlabelled": self.unlabelled,
            "uncounted": self.uncounted,
            "tools": {name: one.as_json("call_accuracy") for name, one in self.tools.items()},
            "arguments": {name: one.as_json("accuracy") for name, one in self.arguments.items()},
            "variants": {name: one.as_json("call_accuracy") for name, one in self.variants.items()},
        }
        if one := self.tracking:
            paired = {"final": one.final.as_json(), "gained": one.gained, "lost": one.lost, "p": one.p}
            content["dialogues"] = one.turns.as_json() | paired
        return content


def result_of(own: EvalSet, answers: Mapping[str, Prediction | MissingAnswer | None]) -> DomainResult:
    given = (answers.get(question.key) for question in own.queries)
    names_tools = any(isinstance(one, Prediction) and (one.intent or one.calls is not None) for one in given)

    def scored(question: Question) -> ScoredRow:
        found = answers.get(question.key, MissingAnswer("no answer was given"))
        answer, failure = (None, found.reason) if isinstance(found, MissingAnswer) else (found, "")
        gold = question.gold
        if question.turn is not None:  # what the user has said so far settles what a query would
            gold = replace(gold, query="\n".join(turn.text for turn in question.turns if turn.speaker == "user"))
        return ScoredRow(question, answer, score(gold, answer, own.rules, own.slot_names, names_tools), failure)

    rows, tracking = list(map(scored, own.queries)), None
    overall, slots = _slot_scores(rows)
    overall = {"call_accuracy": _share((row, row.score.right) for row in rows)} | overall
    if names_tools and (labelled := [one for one in rows if one.question.gold.intent or one.question.gold.calls == ()]):
        overall["intent_accuracy"] = _share((row, row.score.intent) for row in labelled)
    if own.dialogues:
        turns = list(map(scored, own.turns))
        last = {one.question.id: one for one in turns}
        pairs = Counter((one.score.joint, last[one.question.id].score.joint) for one in rows if one.question.id in last)
        every, final = (Scores(some, *_slot_scores(some)) for some in (turns, list(last.values())))
        tracking = Tracking(every, final, pairs[True, False], pairs[False, True])
    variants = _breakdown(rows, _by_variant)
    variants = dict(sorted(variants.items(), key=lambda pair: (pair[0] != PLAIN, pair[0])))
    tools, arguments = _breakdown(rows, _by_tool), _breakdown(rows, _by_argument)
    return DomainResult(own.name, Scores(rows, overall, slots), tools, arguments, variants, own.unlabelled, tracking)


def _by_tool(row: ScoredRow) -> dict[str, bool]:
    gold = row.question.gold
    return dict.fromkeys([NO_CALL] if gold.calls == () else gold.names, row.score.right)


def _by_argument(row: ScoredRow) -> dict[str, bool]:
    return {name: True for name, _ in row.score.differences.right} | dict.fromkeys(row.score.wrong_arguments, False)


def _by_variant(row: ScoredRow) -> dict[str, bool]:
    return {row.question.variant: row.score.right}


OUTCOMES = {"tool": _by_tool, "argument": _by_argument, "variant": _by_variant}
"""For each breakdown, the names that a row counts for, and whether it is right for each."""


def _breakdown(rows: Sequence[ScoredRow], hits_of: Callable[[ScoredRow], dict[str, bool]]) -> dict[str, Accuracy]:
    parts: dict[str, list[tuple[ScoredRow, bool]]] = defaultdict(list)
    for row in rows:
        for name, hit in hits_of(row).items():
            parts[name].append((row, hit))
    found = {name: _share(own) for name, own in parts.items()}
    return dict(sorted(found.items(), key=lambda pair: (-pair[1].errors, pair[0])))


def _share(hits: Iterable[tuple[ScoredRow, bool]]) -> Accuracy:
    """A dialogue's variants and turns tend to be right or wrong together, so dialogues are what intervals count."""
    groups: dict[tuple[str, ...], list[bool]] = defaultdict(list)
    for row, hit in hits:
        groups[row.question.dialogue].append(hit)
    return Accuracy.of([(sum(group), len(group)) for group in groups.values()])


def _slot_scores(rows: Sequence[ScoredRow]) -> tuple[dict[str, Accuracy], dict[str, dict[str, Accuracy]]]:
    """Over all values, and for each slot."""
    groups: dict[tuple[str, ...], list[ScoredRow]] = defaultdict(list)
    for one in rows:
        groups[one.question.dialogue].append(one)
    totals: list[Counts] = []
    by_slot: dict[str, list[Counts]] = defaultdict(list)
    for group in groups.values():
        right, wrong, missed = (
            Counter(name for one in group for name, _ in getattr(one.score.differences, kind))
            for kind in ("right", "wrong", "missed")
        )
        totals.append((right.total(), wrong.total(), missed.total()))
        for name in {*right, *wrong, *missed}:
            by_slot[name].append((right[name], wrong[name], missed[name]))
    slots = {name: _precision_and_recall(counts) for name, counts in sorted(by_slot.items())}
    joint = _share((row, row.score.joint) for row in rows)
    return {"joint_goal_accuracy": joint} | _precision_and_recall(totals), slots


def _precision_and_recall(counts: Sequence[Counts]) -> dict[str, Accuracy]:
    # F1 is no share of trials, but it rises with one that is: right, of right, wrong and missed together.
    share = Accuracy.of([(right, right + wrong + missed) for right, wrong, missed in counts])
    f1 = Estimate(*(2 * one / (1 + one) for one in (share.estimate.value, share.estimate.low, share.estimate.high)))
    return {
        "slot_precision": Accuracy.of([(right, right + wrong) for right, wrong, _ in counts]),
        "slot_recall": Accuracy.of([(right, right + missed) for right, _, missed in counts]),
        "slot_f1": Accuracy(share.count + share.hits, share.errors, f1),
    }


def _flat(scores: dict[str, Accuracy]) -> dict[str, Any]:
    intervals = {name: [round(one.estimate.low, 4), round(one.estimate.high, 4)] for name, one in scores.items()}
    return {name: round(one.estimate.value, 6) for name, one in scores.items()} | {"intervals": intervals}

"""From marks to a domain's scores."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from toqb_ray.analysis.inference import Estimate, paired_p
from toqb_ray.evaluation.answers import Prediction
from toqb_ray.evaluation.exam import Exam, Question
from toqb_ray.evaluation.marking import Mark, mark

Counts = tuple[int, int, int]
"""Values that are right, wrong and missed."""


class Scores(Struct, frozen=True):
    marks: list[Mark]
    overall: dict[str, Estimate]
    slots: dict[str, tuple[int, dict[str, Estimate]]]
    """For each name, how many gold values it has, and its scores."""

    @property
    def unanswered(self) -> int:
        return sum(one.answer is None for one in self.marks)

    def as_json(self) -> dict[str, Any]:
        slots = {name: {"count": count} | _flat(scores) for name, (count, scores) in self.slots.items()}
        return {"count": len(self.marks), "unanswered": self.unanswered} | _flat(self.overall) | {"slots": slots}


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


class Result(Struct, frozen=True):
    domain: str
    queries: Scores
    unlabelled: int
    tracking: Tracking | None

    def rows(self) -> dict[str, Scores]:
        tracked = self.tracking and {"dialogues, at the end": self.tracking.final, "every turn": self.tracking.turns}
        return {"queries": self.queries} | (tracked or {})

    def as_json(self) -> dict[str, Any]:
        content = self.queries.as_json() | {"unlabelled": self.unlabelled}
        if one := self.tracking:
            paired = {"final": one.final.as_json(), "gained": one.gained, "lost": one.lost, "p": one.p}
            content["dialogues"] = one.turns.as_json() | paired
        return content


def result_of(exam: Exam, answers: Mapping[str, Prediction | None], track: bool) -> Result:
    def marked(questions: Sequence[Question]) -> list[Mark]:
        return [mark(question, answers.get(question.key), exam) for question in questions]

    queries, tracking = score(marked(exam.queries)), None
    if track and exam.dialogues:
        turns = marked(exam.turns)
        last = {one.question.id: one for one in turns}
        pairs = Counter((one.joint, last[one.question.id].joint) for one in queries.marks)
        tracking = Tracking(score(turns), score(list(last.values())), pairs[True, False], pairs[False, True])
    return Result(exam.domain.name, queries, exam.unlabelled, tracking)


def score(marks: list[Mark]) -> Scores:
    """The turns of a dialogue are right or wrong together, so dialogues are what the intervals count."""
    groups: dict[str, list[Mark]] = defaultdict(list)
    for one in marks:
        groups[one.question.id].append(one)
    totals: list[Counts] = []
    by_slot: dict[str, list[Counts]] = defaultdict(list)
    for group in groups.values():
        right, wrong, missed = (
            Counter(name for one in group for name, _ in getattr(one, kind)) for kind in ("right", "wrong", "missed")
        )
        totals.append((right.total(), wrong.total(), missed.total()))
        for name in {*right, *wrong, *missed}:
            by_slot[name].append((right[name], wrong[name], missed[name]))
    joint = Estimate.of([(sum(one.joint for one in group), len(group)) for group in groups.values()])
    overall = {"joint_goal_accuracy": joint} | _slot_scores(totals)
    intents = [(int(one.intent), 1) for one in marks if one.question.intent]
    if intents and any(one.answer and one.answer.intent for one in marks):  # a slot filler names none
        overall["intent_accuracy"] = Estimate.of(intents)
    slots = {
        name: (sum(right + missed for right, _, missed in counts), _slot_scores(counts))
        for name, counts in sorted(by_slot.items())
    }
    return Scores(marks, overall, slots)


def _slot_scores(counts: Sequence[Counts]) -> dict[str, Estimate]:
    # F1 is no share of trials, but it rises with one that is: right, of right, wrong and missed together.
    share = Estimate.of([(right, right + wrong + missed) for right, wrong, missed in counts])
    return {
        "slot_precision": Estimate.of([(right, right + wrong) for right, wrong, _ in counts]),
        "slot_recall": Estimate.of([(right, right + missed) for right, _, missed in counts]),
        "slot_f1": Estimate(*(2 * one / (1 + one) for one in (share.value, share.low, share.high))),
    }


def _flat(scores: dict[str, Estimate]) -> dict[str, Any]:
    intervals = {name: [round(one.low, 4), round(one.high, 4)] for name, one in scores.items()}
    return {name: round(one.value, 6) for name, one in scores.items()} | {"intervals": intervals}

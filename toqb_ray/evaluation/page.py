"""eval.html: the scores, and a sample of the misses."""

from collections.abc import Sequence

from toqb_ray.analysis.cases import draw
from toqb_ray.analysis.pages import render
from toqb_ray.evaluation.marking import Mark
from toqb_ray.evaluation.scores import Result, Scores
from toqb_ray.store.manifest import EVALUATION_PAGE
from toqb_ray.store.objects import Store

HEADINGS = {
    "joint_goal_accuracy": "joint goal",
    "slot_precision": "slot precision",
    "slot_recall": "slot recall",
    "slot_f1": "slot F1",
    "intent_accuracy": "intent",
}

_MOST_MISSES = 1000


def write_page(store: Store, assistant: str, results: Sequence[Result]) -> str:
    each = max(20, _MOST_MISSES // sum(2 if result.tracking else 1 for result in results))

    def misses(scores: Scores) -> tuple[int, list[Mark]]:
        every = {
            one.question.key: one
            for one in scores.marks
            if not one.joint or ("intent_accuracy" in scores.overall and one.question.intent and not one.intent)
        }
        return len(every), [every[key] for key in draw(every, each)]

    listed = {
        result.domain: {"queries": misses(result.queries)}
        | ({"dialogues": misses(result.tracking.final)} if result.tracking else {})
        for result in results
    }
    store.put(
        EVALUATION_PAGE, render(EVALUATION_PAGE, assistant=assistant, results=results, misses=listed, headings=HEADINGS)
    )
    return f"{store.root}/{EVALUATION_PAGE}"

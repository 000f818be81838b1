"""eval.html: the scores, and a sample of the misses."""

from toqb_ray.analysis.cases import draw
from toqb_ray.analysis.pages import render
from toqb_ray.evaluation.results.evaluation import Evaluation, json_text
from toqb_ray.evaluation.results.scores import ScoredRow, Scores
from toqb_ray.store.manifest import EVALUATION_PAGE
from toqb_ray.store.objects import Store

HEADINGS = {
    "call_accuracy": "call accuracy",
    "joint_goal_accuracy": "joint goal",
    "slot_precision": "slot precision",
    "slot_recall": "slot recall",
    "slot_f1": "slot F1",
    "intent_accuracy": "intent",
}

_MOST_MISSES = 1000


def write_page(store: Store, assistant: str, evaluation: Evaluation) -> str:
    results = evaluation.results.values()
    each = max(20, _MOST_MISSES // sum(2 if result.tracking else 1 for result in results))

    def misses(scores: Scores) -> tuple[int, list[ScoredRow]]:
        of_calls = "call_accuracy" in scores.overall
        every = {row.question.key: row for row in scores.rows if not (row.score.right if of_calls else row.score.joint)}
        return len(every), [every[key] for key in draw(every, each)]

    listed = {
        result.domain: {"queries": misses(result.queries)}
        | ({"dialogues": misses(result.tracking.final)} if result.tracking else {})
        for result in results
    }
    values = {"assistant": assistant, "evaluation": evaluation, "misses": listed, "headings": HEADINGS}
    store.put(EVALUATION_PAGE, render(EVALUATION_PAGE, json_text=json_text, **values))
    return f"{store.root}/{EVALUATION_PAGE}"

"""eval.html: the scores, what to fix first, and the misses."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from toqb_ray.analysis.pages import render
from toqb_ray.evaluation.dataset import EvalSet
from toqb_ray.evaluation.options import EvalOptions
from toqb_ray.evaluation.results.evaluation import Evaluation
from toqb_ray.evaluation.results.listing import NEWLY_FAILING, UNANSWERED, listing_of
from toqb_ray.store.layout import EVALUATION_PAGE
from toqb_ray.store.manifest import Manifest
from toqb_ray.store.objects.protocol import Store

HEADINGS = {
    "call_accuracy": "call accuracy",
    "joint_goal_accuracy": "joint goal",
    "slot_precision": "slot precision",
    "slot_recall": "slot recall",
    "slot_f1": "slot F1",
    "intent_accuracy": "intent",
}


class QueryCounts(Struct, frozen=True):
    scored: int
    left_out: dict[str, int]
    """By cause."""

    @property
    def total(self) -> int:
        return self.scored + sum(self.left_out.values())


class ScoringContext(Struct, frozen=True):
    """When and on what a scoring was made."""

    assistant: str
    began: datetime
    options: EvalOptions
    queries: dict[str, QueryCounts]
    """Of every domain of the output."""
    unmatched: int
    """Predictions that answer nothing that was scored."""


def count_queries(manifest: Manifest, sets: Sequence[EvalSet]) -> dict[str, QueryCounts]:
    counts = {name: QueryCounts(0, {"Not in --domain": one.counts.verified}) for name, one in manifest.domains.items()}
    for own in sets:
        causes = {f"Not in {option}": count for option, count in own.excluded.items()} | {"No gold": own.unlabelled}
        counts[own.name] = QueryCounts(len(own.queries), causes)
    return counts


def write_unfinished_page(store: Store, began: datetime) -> None:
    """However a scoring ends, an earlier page must not pass for its result."""
    store.put(EVALUATION_PAGE, render("evaluation/templates/eval-unfinished.html", began=began))


def write_page(store: Store, evaluation: Evaluation, origin: ScoringContext) -> str:
    results = evaluation.results
    page = render(
        "evaluation/templates/eval.html",
        evaluation=evaluation,
        origin=origin,
        output=store.root,
        listings=[listing_of(one, evaluation.changes.get(name), len(results)) for name, one in results.items()],
        causes=list(dict.fromkeys(cause for one in origin.queries.values() for cause, n in one.left_out.items() if n)),
        score_names=HEADINGS,
        newly_failing=NEWLY_FAILING,
        unanswered=UNANSWERED,
    )
    store.put(EVALUATION_PAGE, page)
    return f"{store.root}/{EVALUATION_PAGE}"

"""An output's queries as plain data, and their scorer, for another harness. It needs neither Ray nor polars."""

from datetime import date
from typing import TYPE_CHECKING, Any

import msgspec

from toqb_ray.checks.compiled import CompiledRules
from toqb_ray.evaluation.answers import from_calls
from toqb_ray.evaluation.dataset import Subset, eval_set
from toqb_ray.evaluation.gold import Gold
from toqb_ray.evaluation.scoring import score
from toqb_ray.tasks.kinds import parse_domain

if TYPE_CHECKING:
    from toqb_ray.store.dataset import Dataset

_PROMPT = "Call the tools that do what the user asks, with the values that they give. If no tool does, call none."


def cases_of(dataset: "Dataset", domain: str) -> list[dict[str, Any]]:
    """One for each query that has gold, in the input's order. `gold` is for the Scorer alone."""
    own = eval_set(dataset, domain, Subset())
    cases = [
        {
            "id": one.id,
            "dialogue_id": one.dialogue_id,
            "split": one.split,
            "variant": one.variant,
            "query": one.gold.query,
            "today": one.gold.today,
            "calls": own.calls(one.gold),
            "gold": one.gold,
        }
        for one in own.queries
    ]
    return msgspec.json.decode(msgspec.json.encode(cases), type=list[dict[str, Any]])


def tools_of(dataset: "Dataset", domain: str) -> list[dict[str, Any]]:
    """In OpenAI's form: the domain's own, or else those that the logs gave or that follow from the gold."""
    return eval_set(dataset, domain, Subset()).tools


def system_message(prompt: str | None, today: str | None) -> str:
    """What a model is told. `today` is an ISO date."""
    dated = f"\n\nToday is {date.fromisoformat(today):%A} {today}." if today else ""
    return ((prompt or "").strip() or _PROMPT) + dated


class CaseScorer:
    def __init__(self, definition: dict[str, Any]) -> None:
        """`definition` is the domain's, from the manifest."""
        self._rules = CompiledRules(parse_domain(definition, "The domain's definition"))

    def score(self, gold: dict[str, Any] | str, answer: Any) -> tuple[bool, str]:
        """Whether the row counts for `call_accuracy`, and why not.

        `gold` is a case's, or that as JSON. `answer` is a list of calls, a message or a completion, or any of them as
        JSON. `[]`, a message with no calls and a reply in words are no call. None is no answer, and is never right.
        """
        own = msgspec.json.decode(gold, type=Gold) if isinstance(gold, str) else msgspec.convert(gold, Gold)
        scored = score(own, None if answer is None else from_calls(answer), self._rules)
        return scored.right, scored.reason

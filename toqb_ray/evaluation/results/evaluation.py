"""A whole scoring, as its caller gets it."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from toqb_ray.evaluation.results.gate import Change
from toqb_ray.evaluation.results.scores import DomainResult, ScoredRow
from toqb_ray.llm.spend import Spend


class Evaluation(Struct, frozen=True):
    name: str
    results: dict[str, DomainResult] = {}
    changes: dict[str, Change] = {}
    failures: dict[str, list[str]] = {}
    """Why the gate fails. This, `results` and `changes` are by domain."""
    spend: Spend = Spend()
    stopped: str = ""
    """Why not every query was asked. There are no scores then."""
    interrupted: bool = False
    file: str = ""
    page: str = ""
    """Where the scoring is kept, and its misses are shown. Empty if the output cannot be written to."""

    @property
    def passed(self) -> bool:
        return not (self.stopped or any(self.failures.values()))

    @property
    def scores(self) -> dict[str, dict[str, Any]]:
        """By domain, as `toqb eval --json` prints them."""
        scores = self._with_rows(_outcome)
        for name, own in scores.items():
            own |= {"passed": not self.failures[name], "failures": self.failures[name]}
            own |= {"baseline": self.changes[name].as_json()} if self.changes else {}
        return scores

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Each query, with its gold, its answer and its outcome."""
        return [{"domain": name} | _in_full(row) for name, one in self.results.items() for row in one.queries.rows]

    def as_stored(self) -> dict[str, dict[str, Any]]:
        """Only `rows` tells of any one dialogue, so that it can be forgotten."""
        return {name: {"name": self.name} | own for name, own in self._with_rows(_in_full).items()}

    def _with_rows(self, row_of: Callable[[ScoredRow], dict[str, Any]]) -> dict[str, dict[str, Any]]:
        return {
            name: one.as_json() | {"rows": list(map(row_of, one.queries.rows))} for name, one in self.results.items()
        }

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {one.call_accuracy:.1%}" for name, one in self.results.items())
        return f"<Evaluation {self.name}: {self.stopped or scores}, {'passed' if self.passed else 'failed'}>"


def _outcome(row: ScoredRow) -> dict[str, Any]:
    """What a baseline needs."""
    return {
        "id": row.question.id,
        "digest": row.question.digest,
        "right": row.score.right,
        "answered": row.score.answered,
        "wrong_arguments": row.score.wrong_arguments,
    }


def _in_full(row: ScoredRow) -> dict[str, Any]:
    question = row.question
    return _outcome(row) | {
        "reason": row.reason,
        "dialogue_id": question.dialogue_id,
        "split": question.split,
        "variant": question.variant,
        "query": question.gold.query,
        "calls": json_text(question.gold.as_calls("")),
        "answer": row.answer and json_text(row.answer if row.answer.calls is None else row.answer.calls),
    }


def json_text(value: Any) -> str:
    return msgspec.json.encode(value).decode()

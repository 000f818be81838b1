"""An item's outcome as rows of the tables. They travel as JSON Lines, so that workers need no dataframes."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from msgspec.structs import asdict

from toqb_ray.corpora.dialogue import Slot, Turn
from toqb_ray.llm.spend import Spend
from toqb_ray.store.manifest import TABLES
from toqb_ray.tasks.rounds import Candidate, Rounds
from toqb_ray.tasks.task import Item, Skip

Status = Literal["verified", "unverified", "skipped", "failed"]

_NOTHING_FOUND = "nothing to ask for: the model found nothing, and the checks agree"

_encode_lines = msgspec.json.Encoder().encode_lines


class Rows:
    """One item's."""

    def __init__(self, item: Item, position: int, model: str) -> None:
        self.status: Status = "failed"
        self.tables: dict[str, bytes] = {}
        self._item = item
        self._position = position
        self._model = model

    def skipped(self, skip: Skip) -> "Rows":
        self._add("rejected", [{"status": "skipped", "reason": skip.reason, "faults": (), "attempts": 0}])
        return self._close("skipped", skip.turns, Spend())

    def unreached(self, reason: str) -> "Rows":
        self._add("rejected", [{"status": "failed", "reason": reason, "faults": (), "attempts": 0}])
        return self._close("failed", (), Spend())

    def ended(self, rounds: Rounds, failure: str = "") -> "Rows":
        """`failure` says why the rounds were cut short, if they were."""
        ranked = rounds.ranked()
        self._add("candidates", [_candidate_row(rank, one) for rank, one in enumerate(ranked, 1)])
        best = ranked[0] if ranked else None
        row = {"query": best and best.verdict.query, "attempts": rounds.attempts, "model": self._model}
        status: Status = "failed" if failure else "unverified"
        if best and best.verdict.ok and not best.verdict.query and not failure:
            status = "skipped"
            self._add("rejected", [row | {"status": status, "reason": _NOTHING_FOUND, "faults": ()}])
        elif best and best.verdict.ok and not failure:
            status, verdict = "verified", best.verdict
            labels = {"intent": verdict.intent or None, "slots": verdict.slots, "unchecked": verdict.unchecked}
            proof = {"score": best.score, "verified_by": rounds.verified_by, "slots_in_prompt": best.slots_in_prompt}
            self._add("queries", [row | labels | proof])
        else:
            faults = best.verdict.faults if best else ()
            reason = failure or f"{faults[0].kind}: {faults[0].detail}"
            self._add("rejected", [row | {"status": status, "reason": reason, "faults": faults}])
        return self._close(status, rounds.brief.turns, rounds.spend)

    def _close(self, status: Status, turns: Sequence[Turn], spend: Spend) -> "Rows":
        self.status = status
        row = {
            "position": self._position,
            "digest": self._item.digest,
            "status": status,
            "turns": [{"speaker": turn.speaker, "text": turn.text} for turn in turns],
            "annotations": [{"turn": at, **asdict(slot)} for at, turn in enumerate(turns) for slot in turn.slots],
            "requests": spend.requests,
            "prompt_tokens": spend.prompt_tokens,
            "completion_tokens": spend.completion_tokens,
            "usd": spend.usd,
        }
        self._add("items", [row])
        return self

    def _add(self, table: str, rows: list[dict[str, Any]]) -> None:
        names = {"id": self._item.id, "dialogue_id": self._item.dialogue_id, "split": self._item.split}
        self.tables[table] = _encode_lines([names | row for row in rows])


def joined(rows: Sequence[Rows]) -> dict[str, bytes]:
    return {table: b"".join([one.tables.get(table, b"") for one in rows]) for table in TABLES}


def stored_turns(item: dict[str, Any]) -> tuple[Turn, ...]:
    """The turns of a row of `items`, with their slots."""
    slots: list[list[Slot]] = [[] for _ in item["turns"]]
    for mark in item["annotations"]:
        span = (mark["span"][0], mark["span"][1]) if mark["span"] else None
        slots[mark["turn"]].append(
            Slot(mark["name"], tuple(mark["values"]), mark["service"], span, mark["copied_from"])
        )
    return tuple(
        Turn(turn["speaker"], turn["text"], tuple(own)) for turn, own in zip(item["turns"], slots, strict=True)
    )


def _candidate_row(rank: int, candidate: Candidate) -> dict[str, Any]:
    return {
        "rank": rank,
        "query": candidate.verdict.query,
        "faults": candidate.verdict.faults,
        "score": candidate.score,
        "attempt": candidate.round + 1,
        "logprob": candidate.choice.logprob,
        "measures": [{"name": name, "value": value} for name, value in candidate.verdict.measures.items()],
    }

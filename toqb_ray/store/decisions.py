"""Reviewers' decisions. Each is a file of its own, written at once and never changed. An item's latest one counts."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec
from msgspec import Struct

from toqb_ray.errors import DamagedFile
from toqb_ray.ids import new_id
from toqb_ray.store.manifest import REVIEWS
from toqb_ray.store.objects import Store


class Decision(Struct, frozen=True):
    id: str
    digest: str
    time: float
    query: str
    fault: str | None
    """The kind of fault that the query is rejected for. None accepts it."""
    slots: list[dict[str, Any]]
    verified_by: list[str]
    audited: str | None
    """For a row of the random sample, the query that the run had published."""
    intent: str | None = None
    unchecked: tuple[str, ...] = ()
    calls: str | None = None

    @property
    def wrong(self) -> bool:
        return self.fault is not None or self.query != self.audited

    @property
    def gold(self) -> dict[str, Any]:
        return {"calls": self.calls, "intent": self.intent, "slots": self.slots, "unchecked": list(self.unchecked)}

    def changes(self, row: dict[str, Any], candidates: Iterable[dict[str, Any]]) -> dict[str, Any]:
        """The columns that it changes in a row of `queries` or `rejected`. Nothing if the row already agrees."""
        changes: dict[str, Any]
        if self.fault:
            # A query that a reviewer put there falls with that reviewer's later rejection.
            if row["query"] not in (self.query, self.audited) and "review" not in row.get("verified_by", ()):
                return {}
            fault = {"kind": self.fault, "detail": "Rejected in review.", "certain": False}
            reason = f"{self.fault}: {fault['detail']}"
            changes = {"status": "unverified", "reason": reason, "query": self.query, "faults": [fault]}
        elif row["query"] == self.query and "score" in row:  # the run's own gold is the better one
            changes = {"verified_by": list(dict.fromkeys([*row["verified_by"], "review"]))}
        else:
            changes = {"query": self.query, "verified_by": self.verified_by, "score": None, "slots_in_prompt": None}
            changes |= self.gold
            stored = {one["query"]: one["calls"] for one in candidates}
            if self.calls is None and (calls := stored.get(self.query)):  # it was made in format 1
                names = [call["name"] for call in msgspec.json.decode(calls)]
                changes |= {"calls": calls, "intent": names[-1] if names else None}
        return {} if all(row.get(column) == value for column, value in changes.items()) else changes


def save_decision(store: Store, domain: str, decision: Decision) -> None:
    store.put(f"{REVIEWS}/{domain}/{new_id()}.json", msgspec.json.encode(decision))


def read_decision(store: Store, name: str) -> Decision:
    try:
        return msgspec.json.decode(store.get(name) or b"", type=Decision)
    except msgspec.DecodeError as error:
        raise DamagedFile(f"{store.root}/{name} is damaged ({error}). Delete it, and review that row again.") from None


def read_decisions(store: Store, files: list[str]) -> dict[str, Decision]:
    with ThreadPoolExecutor(16) as pool:
        decisions = pool.map(lambda name: read_decision(store, name), files)
        return {decision.id: decision for decision in sorted(decisions, key=lambda one: one.time)}

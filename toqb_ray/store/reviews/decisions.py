"""Reviewers' decisions. Each is a file of its own, written at once and never changed. An item's latest one counts.

A decision is always laid over the row that the run made, never over an earlier decision's. So taking it back is one
more decision: a copy of the one before, or one that is withdrawn.
"""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec
from msgspec import Struct, field

from toqb_ray.errors import DamagedFile
from toqb_ray.ids import VARIANT_MARK, new_id
from toqb_ray.store.layout import REVIEWS
from toqb_ray.store.objects.protocol import Store

Row = dict[str, Any]
"""Of `queries` or `rejected`."""
WITH_STAND_INS = "+stand-ins"


def status_of(row: Row) -> str:
    return str(row.get("status", "verified"))


def source_digest(digest: str, replaced: Sequence[str] | None) -> str:
    """An item's digest is of its input, but a text that was accepted with the originals must go when they do."""
    return f"{digest}{WITH_STAND_INS}" if replaced else digest


class Decision(Struct, frozen=True):
    id: str
    digest: str
    """Its item's `source_digest`."""
    time: float
    query: str
    fault: str | None
    """The kind of fault that the query is rejected for. None accepts it."""
    slots: list[dict[str, Any]]
    verified_by: list[str]
    run_query: str | None = field(name="audited")
    """The run's own best query at the time. Format 1 has it only for a row of the random sample."""
    intent: str | None = None
    unchecked: Sequence[str] | None = ()
    calls: str | None = None
    own_gold: bool = False
    """The reviewer has corrected the gold."""
    at_random: bool = True
    """The row came up in the random sample's own order."""
    reaches: tuple[str, ...] = ()
    """The lots of rows in the sample that were decided out of its order, and count from this decision on."""
    follows: float | None = None
    """The time of the decision that this one replaced."""
    withdrawn: bool = False

    @property
    def finds_an_error(self) -> bool:
        return self.fault is not None or self.query != self.run_query or self.own_gold

    @property
    def gold(self) -> dict[str, Any]:
        return {
            "calls": self.calls,
            "intent": self.intent,
            "slots": self.slots,
            "unchecked": list(self.unchecked or ()),
        }

    def is_about(self, id: str, digest: str) -> bool:
        """That item, or a variant of it, which may have no row any more."""
        return self.id == id or (self.id.startswith(id + VARIANT_MARK) and self.digest.startswith(digest))

    def stands(self, digest: str, run_query: str | None) -> bool:
        """It lapses when its dialogue changes, and a rejection covers only the texts that were there to be read."""
        covers = not self.fault or run_query in (self.query, self.run_query)
        digests = {digest, self.digest}
        if self.fault and run_query == self.query:  # stand-ins that left the text as it was have not mended it
            digests = {one.removesuffix(WITH_STAND_INS) for one in digests}
        return covers and len(digests) == 1 and not self.withdrawn

    def laid_over(self, row: Row, digest: str, candidates: Iterable[dict[str, Any]]) -> Row:
        """The run's row as this decision leaves it, with the columns of both tables."""
        # Format 1 kept no run's row under a reviewer's, which falls with any later rejection.
        if not self.stands(digest, self.query if "review" in row.get("verified_by", ()) else row["query"]):
            return row
        if self.fault:
            fault = {"kind": self.fault, "detail": "Rejected in review.", "certain": False}
            reason = f"{self.fault}: {fault['detail']}"
            return row | {"status": "unverified", "reason": reason, "query": self.query, "faults": [fault]}
        if status_of(row) == "verified" and row["query"] == self.query:
            gold = self.gold if self.own_gold else {}  # a later run's follows any change to the tools
            return row | gold | {"verified_by": list(dict.fromkeys([*row["verified_by"], "review"]))}
        own = {"query": self.query, "verified_by": self.verified_by, "score": None, "slots_in_prompt": None}
        return row | own | self._gold_among(candidates) | {"status": "verified"}

    def _gold_among(self, candidates: Iterable[dict[str, Any]]) -> dict[str, Any]:
        found = {one["query"]: one["calls"] for one in candidates if one["calls"]}
        if self.calls is None and (calls := found.get(self.query)):  # format 1 had none
            return self.gold | {"calls": calls, "intent": next(reversed(_names(calls)), None)}
        called = {name for calls in found.values() for name in _names(calls)}
        if called and not self.own_gold and (names := _names(self.calls)) and called.isdisjoint(names):
            return {"calls": None, "intent": None, "slots": [], "unchecked": []}  # the tools have changed
        return self.gold


def _names(calls: str | None) -> list[str]:
    return [call["name"] for call in msgspec.json.decode(calls or "[]")]


def save_decision(store: Store, domain: str, decision: Decision) -> None:
    store.put(f"{REVIEWS}/{domain}/{new_id()}.json", msgspec.json.encode(decision))


def read_decision(store: Store, name: str) -> Decision:
    try:
        return msgspec.json.decode(store.get(name) or b"", type=Decision)
    except msgspec.DecodeError as error:
        raise DamagedFile(f"{store.root}/{name} is damaged ({error}). Delete it, and review that row again.") from None


def read_each(store: Store, files: list[str]) -> list[Decision]:
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(lambda name: read_decision(store, name), files))


def latest_of(decisions: Iterable[Decision]) -> dict[str, Decision]:
    return {decision.id: decision for decision in sorted(decisions, key=lambda one: one.time)}


def read_decisions(store: Store, files: list[str]) -> dict[str, Decision]:
    return latest_of(read_each(store, files))

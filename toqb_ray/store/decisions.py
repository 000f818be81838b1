"""Reviewers' decisions. Each is a file of its own, written at once and never changed. An item's latest one counts."""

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

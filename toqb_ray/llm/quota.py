"""The limiter's whole logic: who may send what, where and when. Time is an argument.

- Every request of a job needs a permit from here, and permits of one endpoint are spaced by its Pace.
- A permit reserves the most that its request can cost. What is spent and reserved never exceeds the budget.
- A claim states a worker's totals, not their changes. So a claim may be repeated, and a new Quota that has
  heard once from every worker knows all that the old one did about the budget.
- A claim costs the same however many workers there are, and the more there are, the less often each may claim.
"""

import math
from collections.abc import Mapping, Sequence

from msgspec import Struct

from toqb_ray.llm.dialect import Dialect
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.pace import Outcome, Pace
from toqb_ray.llm.request import Limits
from toqb_ray.llm.spend import Amount

SPENT = "The budget is reached: another request could exceed it. First raise --budget-usd or --budget-tokens."

HORIZON = 0.1
"""Seconds ahead that permits are booked: enough to bridge two claims, too little to outlive a slow-down."""
HEARTBEAT = 0.5
"""A worker with nothing to ask still claims so often, so that a limiter that has restarted learns what it holds."""
_CLAIMS_A_SECOND = 800


def pause_between_claims(workers: int) -> float:
    return workers / _CLAIMS_A_SECOND


class Lane(Struct, frozen=True):
    """An endpoint, with what is known of it as the run starts."""

    endpoint: Endpoint
    dialect: Dialect = Dialect()
    limits: Limits | None = None
    proven: bool = False
    """It has answered under these settings, so what it refuses is an item's fault."""

    @property
    def rpm(self) -> float | None:
        return self.endpoint.rpm or (self.limits.rpm if self.limits else None)


class Want(Struct, frozen=True, gc=False, array_like=True):
    lanes: tuple[int, ...]
    """Any one of these will do."""
    prompt_tokens: int
    most_prompt_tokens: int
    n: int
    cap: int
    count: int = 1
    """Of requests, which are granted together or not at all. The sizes above are their means, rounded up."""

    def most(self, endpoint: Endpoint, n: int) -> Amount:
        """What they can cost."""
        return endpoint.most(self.count * self.most_prompt_tokens, self.count * n * self.cap)


class Permit(Struct, frozen=True, gc=False, array_like=True):
    want: int
    lane: int
    delay: float
    n: int
    reserved: Amount
    gap: float = 0.0
    """Seconds between its requests."""


class Claim(Struct, frozen=True):
    worker: str
    wants: list[Want]
    held: list[int]
    """Permits not yet done with, by lane."""
    spent: Amount = Amount()
    reserved: Amount = Amount()
    outcomes: list[Outcome] = []
    dialects: list[Dialect] = []
    closed: dict[int, str] = {}
    """Lanes that have refused for good, and why."""


class Lease(Struct, frozen=True):
    permits: list[Permit]
    dialects: list[Dialect]
    stop: str = ""
    pause: float = 0.0
    """The least time until the next claim."""


class _Account(Struct):
    held: list[int]
    committed: Amount = Amount()
    """Spent and reserved."""
    active: bool = False


class Quota:
    def __init__(self, lanes: Sequence[Lane], budget: Amount) -> None:
        self.paces = [Pace(lane.endpoint, lane.limits) for lane in lanes]
        self._endpoints = [lane.endpoint for lane in lanes]
        self._dialects = [lane.dialect for lane in lanes]
        self._budget = self.allowance = budget
        """How much of the budget may be used for now."""
        self.held_back = False
        self._accounts: dict[str, _Account] = {}
        self._total = _Account([0] * len(lanes))
        self._sharers = 0
        self._retired: set[str] = set()
        self._closed: dict[int, str] = {}

    def lease(self, claim: Claim, now: float, grant: bool = True) -> Lease:
        if claim.worker in self._retired:
            return Lease([], self._dialects, "This worker was given up for dead.")
        for outcome in claim.outcomes:
            self.paces[outcome.lane].learn(outcome, now)
        for lane, dialect in enumerate(claim.dialects):
            self._dialects[lane] &= dialect
        self._closed |= claim.closed
        account = _Account(list(claim.held), claim.spent + claim.reserved, active=bool(claim.wants))
        self._restate(claim.worker, account)
        permits, stop = self._grant(claim.wants, account, now) if claim.wants and grant else ([], "")
        return Lease(permits, self._dialects, stop, pause_between_claims(len(self._accounts) - len(self._retired)))

    def committed(self) -> dict[str, Amount]:
        return {worker: account.committed for worker, account in self._accounts.items()}

    def retire(self, workers: Mapping[str, Amount]) -> None:
        """Free the places of dead workers. What they had in flight may have been billed, so it stays spent."""
        for worker in workers.keys() - self._retired:
            spent = self._accounts[worker].committed if worker in self._accounts else workers[worker]
            self._restate(worker, _Account([0] * len(self.paces), spent))
            self._retired.add(worker)

    def biding(self, now: float) -> bool:
        return any(pace.biding(now) for pace in self.paces)

    def in_flight(self) -> int:
        return sum(self._total.held)

    def _restate(self, worker: str, new: _Account) -> None:
        old, total = self._accounts.get(worker) or _Account([0] * len(self.paces)), self._total
        self._accounts[worker] = new
        total.held = [held + now - before for held, now, before in zip(total.held, new.held, old.held, strict=True)]
        total.committed += new.committed - old.committed
        self._sharers += new.active - old.active

    def _grant(self, wants: list[Want], account: _Account, now: float) -> tuple[list[Permit], str]:
        total = self._total
        permits: list[Permit] = []

        def start_of(lane: int, count: int) -> float:
            size = self.paces[lane].window.size
            # No worker may hold the whole window while another waits, or one core would do all the work.
            full = total.held[lane] + count > size or account.held[lane] >= size / self._sharers
            return math.inf if full or lane in self._closed else self.paces[lane].free_at(now)

        for number, want in enumerate(wants):
            if all(lane in self._closed for lane in want.lanes):
                return permits, self._closed[want.lanes[0]]
            start, _, lane = min(
                (start_of(one, want.count), total.held[one] / self.paces[one].window.size, one) for one in want.lanes
            )
            if start > now + HORIZON:
                continue
            n = min(want.n, self._dialects[lane].most_n)
            most = want.most(self._endpoints[lane], n)
            if not self._budget.covers(committed := total.committed + most):
                # Requests in flight nearly always cost less than they reserved, which may make room.
                return permits, "" if any(total.held) or want.count > 1 else SPENT
            if not self.allowance.covers(committed):
                self.held_back = True
                break
            for one in (account, total):
                one.committed += most
                one.held[lane] += want.count
            self.paces[lane].window.holds(total.held[lane])
            at, gap = self.paces[lane].take(want.count, want.prompt_tokens + n * want.cap, now)
            permits.append(Permit(number, lane, at - now, n, most, gap))
        return permits, ""

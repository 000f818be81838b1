"""The limiter's whole logic: who may send what, where and when. Time is an argument.

- Every request of a job needs a permit from here, and permits of one endpoint are spaced by its Pace.
- A permit reserves the most that its request can cost. What is spent and reserved never exceeds the budget.
- A claim states a worker's totals, not their changes. So a claim may be repeated, and a new Quota that has
  heard once from every worker knows all that the old one did about the budget.
"""

import math
from collections.abc import Mapping, Sequence

from msgspec import Struct

from toqb_ray.llm.dialect import Dialect
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.pace import Outcome, Pace
from toqb_ray.llm.request import Limits
from toqb_ray.llm.spend import Amount

_SPENT = "The budget is reached: another request could exceed it. First raise --budget-usd or --budget-tokens."

HORIZON = 0.1
"""Seconds ahead that permits are booked: enough to bridge two claims, too little to outlive a slow-down."""


class Lane(Struct, frozen=True):
    """An endpoint, with what is known of it as the run starts."""

    endpoint: Endpoint
    dialect: Dialect = Dialect()
    limits: Limits | None = None
    proven: bool = False
    """It has answered under these settings, so what it refuses is an item's fault."""


class Want(Struct, frozen=True, gc=False, array_like=True):
    lanes: tuple[int, ...]
    """Any one of these will do."""
    prompt_tokens: int
    most_prompt_tokens: int
    n: int
    cap: int


class Permit(Struct, frozen=True, gc=False, array_like=True):
    want: int
    lane: int
    delay: float
    n: int
    reserved: Amount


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


class _Account(Struct):
    held: list[int]
    spent: Amount
    reserved: Amount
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
        account = _Account(list(claim.held), claim.spent, claim.reserved, active=bool(claim.wants))
        self._accounts[claim.worker] = account
        permits, stop = self._grant(claim.wants, account, now) if claim.wants and grant else ([], "")
        return Lease(permits, self._dialects, stop)

    def committed(self) -> dict[str, Amount]:
        return {worker: account.spent + account.reserved for worker, account in self._accounts.items()}

    def retire(self, workers: Mapping[str, Amount]) -> None:
        """Free the places of dead workers. What they had in flight may have been billed, so it stays spent."""
        for worker in workers.keys() - self._retired:
            spent = self.committed().get(worker, workers[worker])
            self._accounts[worker] = _Account([0] * len(self.paces), spent, Amount())
            self._retired.add(worker)

    def biding(self, now: float) -> bool:
        return any(pace.biding(now) for pace in self.paces)

    def in_flight(self) -> list[int]:
        return [sum(account.held[lane] for account in self._accounts.values()) for lane in range(len(self.paces))]

    def _grant(self, wants: list[Want], account: _Account, now: float) -> tuple[list[Permit], str]:
        in_flight = self.in_flight()
        committed = sum(self.committed().values(), Amount())
        # No worker may hold the whole window while another waits, or one core would do all the work.
        sharers = sum(other.active for other in self._accounts.values())
        permits: list[Permit] = []

        def start_of(lane: int) -> float:
            size = self.paces[lane].window.size
            full = in_flight[lane] >= size or account.held[lane] >= size / sharers
            return math.inf if full or lane in self._closed else self.paces[lane].free_at(now)

        for number, want in enumerate(wants):
            if all(lane in self._closed for lane in want.lanes):
                return permits, self._closed[want.lanes[0]]
            lane = min(want.lanes, key=lambda one: (start_of(one), in_flight[one] / self.paces[one].window.size))
            if start_of(lane) > now + HORIZON:
                continue
            n = min(want.n, self._dialects[lane].most_n)
            usd = self._endpoints[lane].usd(want.most_prompt_tokens, n * want.cap) or 0
            most = Amount(want.most_prompt_tokens + n * want.cap, usd)
            committed += most
            if not self._budget.covers(committed):
                # Requests in flight nearly always cost less than they reserved, which may make room.
                return permits, "" if any(in_flight) else _SPENT
            if not self.allowance.covers(committed):
                self.held_back = True
                break
            account.reserved += most
            account.held[lane] += 1
            in_flight[lane] += 1
            self.paces[lane].window.holds(in_flight[lane])
            at = self.paces[lane].take(want.prompt_tokens + n * want.cap, now)
            permits.append(Permit(number, lane, at - now, n, most))
        return permits, ""

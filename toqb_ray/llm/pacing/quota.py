"""The limiter's whole logic: who may send what, where and when. Time is an argument.

- Every request of a job needs a permit from here, and permits of one endpoint are spaced by its Pacer.
- A permit reserves the most that its request can cost. What is spent and reserved never exceeds the budget.
- A claim states a worker's totals, not their changes. So a claim may be repeated, and a new Quota that has
  heard once from every worker knows all that the old one did about the budget.
- A claim costs the same however many workers there are, and the more there are, the less often each may claim.
"""

import math
from collections.abc import Mapping, Sequence

from msgspec import Struct

from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.http.dialect import Dialect
from toqb_ray.llm.pacing.pacer import Pacer, RequestOutcome
from toqb_ray.llm.request import Limits
from toqb_ray.llm.spend import Amount

SPENT = "The budget is reached: another request could exceed it. First raise --budget-usd or --budget-tokens."

HORIZON = 0.1
"""Seconds ahead that permits are booked: enough to bridge two claims, too little to outlive a slow-down."""
IDLE_CLAIM_SECONDS = 0.5
"""A worker with nothing to ask still claims this often, so that a limiter that has restarted learns what it holds."""
_CLAIMS_A_SECOND = 800


def pause_between_claims(workers: int) -> float:
    """A lone worker has none: it would hold up each call of an assistant that takes one at a time."""
    return workers / _CLAIMS_A_SECOND if workers > 1 else 0.0


class EndpointState(Struct, frozen=True):
    """An endpoint, with what is known of it as the run starts."""

    endpoint: Endpoint
    dialect: Dialect = Dialect()
    limits: Limits | None = None
    proven: bool = False
    """It has answered under these settings, so what it refuses is an item's fault."""

    @property
    def rpm(self) -> float | None:
        return self.endpoint.rpm or (self.limits.rpm if self.limits else None)


class PermitRequest(Struct, frozen=True, gc=False, array_like=True):
    endpoint_ids: tuple[int, ...]
    """Any one of these will do."""
    prompt_tokens: int
    most_prompt_tokens: int
    n: int
    cap: int
    count: int = 1
    """How many requests. They are granted together or not at all, and the sizes are their means, rounded up."""

    def most(self, endpoint: Endpoint, n: int) -> Amount:
        """The most that the requests can cost, with `n` candidates each."""
        return endpoint.most(self.count * self.most_prompt_tokens, self.count * n * self.cap)


class Permit(Struct, frozen=True, gc=False, array_like=True):
    index: int
    """Of its request in the claim."""
    endpoint_id: int
    delay: float
    n: int
    reserved: Amount
    gap: float = 0.0
    """Seconds between its requests."""


class Claim(Struct, frozen=True):
    """A worker's message to the limiter, which answers with a Lease."""

    worker: str
    permit_requests: list[PermitRequest]
    held: list[int]
    """How many permits it holds for each endpoint."""
    spent: Amount = Amount()
    reserved: Amount = Amount()
    outcomes: list[RequestOutcome] = []
    dialects: list[Dialect] = []
    closed: dict[int, str] = {}
    """Endpoints that have refused for good, and why."""


class Lease(Struct, frozen=True):
    permits: list[Permit]
    dialects: list[Dialect]
    stop: str = ""
    pause: float = 0.0
    """The least time until the next claim."""


class _WorkerAccount(Struct):
    held: list[int]
    committed: Amount = Amount()
    """Spent and reserved."""
    active: bool = False


class Quota:
    def __init__(self, states: Sequence[EndpointState], budget: Amount) -> None:
        self.pacers = [Pacer(state.endpoint, state.limits) for state in states]
        self._endpoints = [state.endpoint for state in states]
        self._dialects = [state.dialect for state in states]
        self._budget = self.allowance = budget
        """How much of the budget may be used for now."""
        self.held_back = False
        """A permit was withheld only because of the allowance."""
        self._accounts: dict[str, _WorkerAccount] = {}
        self._total = _WorkerAccount([0] * len(states))
        self._active_workers = 0
        self._retired: set[str] = set()
        self._closed: dict[int, str] = {}

    def lease(self, claim: Claim, now: float, grant: bool = True) -> Lease:
        if claim.worker in self._retired:
            return Lease([], self._dialects, "This worker was given up for dead.")
        for outcome in claim.outcomes:
            self.pacers[outcome.endpoint_id].learn(outcome, now)
        for endpoint_id, dialect in enumerate(claim.dialects):
            self._dialects[endpoint_id] &= dialect
        self._closed |= claim.closed
        account = _WorkerAccount(list(claim.held), claim.spent + claim.reserved, active=bool(claim.permit_requests))
        self._restate(claim.worker, account)
        permits, stop = (
            self._grant(claim.permit_requests, account, now) if claim.permit_requests and grant else ([], "")
        )
        return Lease(permits, self._dialects, stop, pause_between_claims(len(self._accounts) - len(self._retired)))

    def committed(self) -> dict[str, Amount]:
        return {worker: account.committed for worker, account in self._accounts.items()}

    def retire(self, workers: Mapping[str, Amount]) -> None:
        """Free the places of dead workers. What they had in flight may have been billed, so it stays spent."""
        for worker in workers.keys() - self._retired:
            spent = self._accounts[worker].committed if worker in self._accounts else workers[worker]
            self._restate(worker, _WorkerAccount([0] * len(self.pacers), spent))
            self._retired.add(worker)

    def awaits_quota(self, now: float) -> bool:
        return any(pacer.awaits_quota(now) for pacer in self.pacers)

    def in_flight(self) -> int:
        return sum(self._total.held)

    def _restate(self, worker: str, new: _WorkerAccount) -> None:
        old, total = self._accounts.get(worker) or _WorkerAccount([0] * len(self.pacers)), self._total
        self._accounts[worker] = new
        total.held = [held + now - before for held, now, before in zip(total.held, new.held, old.held, strict=True)]
        total.committed += new.committed - old.committed
        self._active_workers += new.active - old.active

    def _grant(
        self, permit_requests: list[PermitRequest], account: _WorkerAccount, now: float
    ) -> tuple[list[Permit], str]:
        total = self._total
        permits: list[Permit] = []

        def start_of(endpoint_id: int, count: int) -> float:
            size = self.pacers[endpoint_id].window.size
            # No worker may hold the whole window while another waits, or one core would do all the work.
            full = total.held[endpoint_id] + count > size or account.held[endpoint_id] >= size / self._active_workers
            return math.inf if full or endpoint_id in self._closed else self.pacers[endpoint_id].free_at(now)

        for number, wanted in enumerate(permit_requests):
            if all(endpoint_id in self._closed for endpoint_id in wanted.endpoint_ids):
                return permits, self._closed[wanted.endpoint_ids[0]]
            start, _, endpoint_id = min(
                (start_of(one, wanted.count), total.held[one] / self.pacers[one].window.size, one)
                for one in wanted.endpoint_ids
            )
            if start > now + HORIZON:
                continue
            n = min(wanted.n, self._dialects[endpoint_id].most_n)
            most = wanted.most(self._endpoints[endpoint_id], n)
            if not self._budget.covers(committed := total.committed + most):
                # Requests in flight nearly always cost less than they reserved, which may make room.
                return permits, "" if any(total.held) or wanted.count > 1 else SPENT
            if not self.allowance.covers(committed):
                self.held_back = True
                break
            for one in (account, total):
                one.committed += most
                one.held[endpoint_id] += wanted.count
            self.pacers[endpoint_id].window.holds(total.held[endpoint_id])
            at, gap = self.pacers[endpoint_id].take(wanted.count, wanted.prompt_tokens + n * wanted.cap, now)
            permits.append(Permit(number, endpoint_id, at - now, n, most, gap))
        return permits, ""

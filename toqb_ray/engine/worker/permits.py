"""A worker's side of the limiter: one claim at a time, for all the requests that are waiting.

- Every claim carries the worker's totals, not changes, so a limiter that restarts learns them from the next one.
- Every permit is released exactly once: by its sender, or here if nobody waits for it any more.
- No permit is claimed while answers cannot be saved.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from statistics import fmean
from typing import TypeVar

from msgspec.structs import replace

from toqb_ray.engine.event_loop import wait_at_most
from toqb_ray.llm.pacing.pacer import RequestOutcome
from toqb_ray.llm.pacing.quota import HORIZON, IDLE_CLAIM_SECONDS, Claim, EndpointState, Lease, Permit, PermitRequest
from toqb_ray.llm.spend import Amount

_SPACING, _SPACING_UNHINDERED = 0.02, 0.1
"""Between claims. Each costs two processes a millisecond, which is wasted where the limiter grants all it is asked."""
_SOON = 0.001
"""Seconds that are not worth a timer."""
_LEAST_QUEUED, _MOST_QUEUED = 8, 1024
_GROUPS_A_CLAIM = 8
"""A busy worker asks and reports in about this many groups, so that its claims cost no more than small ones."""

T = TypeVar("T")
LimiterCall = Callable[[Claim], Awaitable[Lease]]
_Waiter = tuple[PermitRequest, asyncio.Future[Permit | None]]


class Halted(Exception):
    """Nothing more is to be bought."""


class Permits:
    def __init__(
        self, worker: str, states: Sequence[EndpointState], limiter: LimiterCall, cannot_save: Callable[[], object]
    ) -> None:
        self.dialects = [state.dialect for state in states]
        self.closed: dict[int, str] = {}
        self.halted = ""
        self.queue_target = _LEAST_QUEUED
        """How many waiting requests keep the worker busy. More would only decide their size too early."""
        self._worker = worker
        self._limiter, self._cannot_save = limiter, cannot_save
        self._endpoints = [state.endpoint for state in states]
        self._group = 1
        self._waiting: deque[_Waiter] = deque()
        self._claimed: list[_Waiter] = []
        self._held = [0] * len(states)
        self._spent = self._reserved = Amount()
        self._outcomes: list[tuple[float, RequestOutcome]] = []
        self._wake = asyncio.Event()
        self._leased = asyncio.Event()
        self._idle = asyncio.Event()

    async def room(self) -> None:
        while len(self._waiting) >= self.queue_target and not self.halted:
            self._leased.clear()
            await self._leased.wait()

    async def acquire(self, wanted: PermitRequest, urgent: bool) -> Permit:
        """Returns at the moment to send. Urgent requests go first, so that begun items end before new ones start."""
        if not self.halted:
            granted: asyncio.Future[Permit | None] = asyncio.get_running_loop().create_future()
            (self._waiting.appendleft if urgent else self._waiting.append)((wanted, granted))
            self._wake.set()
            if permit := await granted:
                return permit
        raise Halted

    def release(self, permit: Permit, outcome: RequestOutcome | None, spent: Amount) -> None:
        self._held[permit.endpoint_id] -= 1
        self._reserved = self._reserved - permit.reserved if any(self._held) else Amount()
        self._spent += spent
        if outcome:
            self._outcomes.append((time.monotonic() - outcome.latency, outcome))
        if not any(self._held):
            self._idle.set()
        self._wake.set()

    def halt(self, reason: str) -> None:
        self.halted = self.halted or reason
        for _, granted in [*self._claimed, *self._waiting]:
            if not granted.done():
                granted.set_result(None)
        self._waiting.clear()
        self._leased.set()

    async def keep_claiming(self) -> None:
        while True:
            self._wake.clear()
            self._idle.clear()
            began = time.monotonic()
            least, usual = await self._claim()
            await asyncio.sleep(began + least - time.monotonic())
            # With nothing in flight, as between the calls of a one-at-a-time assistant, spacing only wastes time.
            await wait_at_most(self._idle, began + usual - time.monotonic())
            await wait_at_most(self._wake, HORIZON / 4 if self._waiting else IDLE_CLAIM_SECONDS)

    async def _claim(self) -> tuple[float, float]:
        """Returns the time until the next one: the least that the limiter allows, and the usual."""
        # What cannot be saved must not be bought.
        count = 0 if self._cannot_save() else min(len(self._waiting), 2 * self.queue_target)
        self._claimed = [self._waiting.popleft() for _ in range(count)]
        alike = groupby(self._claimed, lambda waiter: (waiter[0].endpoint_ids, waiter[0].n))
        groups = [group for _, waiters in alike for group in _in_groups(waiters, self._group)]
        permit_requests = [_together([wanted for wanted, _ in group]) for group in groups]
        totals = list(self._held), self._spent, self._reserved
        lease = await self._limiter(
            Claim(self._worker, permit_requests, *totals, self._news(), self.dialects, self.closed)
        )
        self.dialects = [ours & theirs for ours, theirs in zip(self.dialects, lease.dialects, strict=True)]
        for permit in lease.permits:
            self._share_out(permit, groups[permit.index])
            groups[permit.index] = []
        self._claimed, refused = [], [waiter for group in groups for waiter in group]
        self._waiting.extendleft(reversed(refused))
        if count:
            served = count - len(refused)
            target = min(self.queue_target, 2 * served) if refused else max(self.queue_target, 2 * served)
            self.queue_target = min(max(target, _LEAST_QUEUED), _MOST_QUEUED)
            self._group = max(1, served // _GROUPS_A_CLAIM)
        if lease.stop or self.halted:
            self.halt(lease.stop)
        self._leased.set()
        unhindered = count > _LEAST_QUEUED and not refused and all(one.delay <= _SOON for one in lease.permits)
        return lease.pause, _SPACING_UNHINDERED if unhindered else _SPACING

    def _news(self) -> list[RequestOutcome]:
        """Answers go in groups, and each failure by itself."""
        now, outcomes, self._outcomes = time.monotonic(), self._outcomes, []
        news = []
        for (_, kind), alike in groupby(outcomes, lambda pair: (pair[1].endpoint_id, pair[1].kind)):
            for group in _in_groups(alike, self._group if kind == "answered" else 1):
                news.append(
                    replace(
                        group[-1][1],
                        age=now - fmean([sent_at for sent_at, _ in group]),
                        latency=fmean([one.latency for _, one in group]),
                        unpaced_tokens=sum(one.unpaced_tokens for _, one in group),
                    )
                )
        return news

    def _share_out(self, granted: Permit, group: list[_Waiter]) -> None:
        for turn, waiter in enumerate(group):
            permit = replace(granted, reserved=waiter[0].most(self._endpoints[granted.endpoint_id], granted.n))
            self._held[permit.endpoint_id] += 1
            self._reserved += permit.reserved
            if (delay := granted.delay + turn * granted.gap) > _SOON:
                asyncio.get_running_loop().call_later(delay, self._hand_over, permit, waiter)
            else:
                self._hand_over(permit, waiter)

    def _hand_over(self, permit: Permit, waiter: _Waiter) -> None:
        granted = waiter[1]
        if granted.done() or self.halted:
            self.release(permit, None, Amount())
        if not granted.done():
            granted.set_result(None if self.halted else permit)


def _in_groups(things: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(things)
    while group := list(islice(rest, size)):
        yield group


def _together(permit_requests: list[PermitRequest]) -> PermitRequest:
    if len(permit_requests) == 1:
        return permit_requests[0]
    sizes = zip(
        *((wanted.prompt_tokens, wanted.most_prompt_tokens, wanted.cap) for wanted in permit_requests), strict=True
    )
    prompt_tokens, most_prompt_tokens, cap = (math.ceil(fmean(one)) for one in sizes)
    return PermitRequest(
        permit_requests[0].endpoint_ids,
        prompt_tokens,
        most_prompt_tokens,
        permit_requests[0].n,
        cap,
        len(permit_requests),
    )

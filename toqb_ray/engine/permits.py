"""A worker's side of the limiter: one claim at a time, for all the requests that are waiting."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from itertools import islice

from msgspec.structs import replace

from toqb_ray.llm.pace import Outcome
from toqb_ray.llm.quota import HORIZON, Claim, Lane, Lease, Permit, Want
from toqb_ray.llm.spend import Amount

HEARTBEAT = 0.5
"""A limiter that has restarted learns what each worker holds within this time."""

_SPACING, _SPACING_UNHINDERED = 0.02, 0.06
"""Between claims. Each costs two processes a millisecond, which is wasted where the limiter grants all it is asked."""
_LEAST_APPETITE, _MOST_APPETITE = 8, 512

Limiter = Callable[[Claim], Awaitable[Lease]]
_Waiter = tuple[Want, asyncio.Future[Permit | None]]


class Halted(Exception):
    """Nothing more is to be bought."""


class Permits:
    def __init__(self, worker: str, lanes: Sequence[Lane], limiter: Limiter) -> None:
        self.dialects = [lane.dialect for lane in lanes]
        self.closed: dict[int, str] = {}
        self.halted = ""
        self.appetite = _LEAST_APPETITE
        """How many waiting requests keep the worker busy. More would only decide their size too early."""
        self.suspended = False
        self._worker = worker
        self._limiter = limiter
        self._waiting: deque[_Waiter] = deque()
        self._claimed: list[_Waiter] = []
        self._held = [0] * len(lanes)
        self._spent = self._reserved = Amount()
        self._outcomes: list[tuple[float, Outcome]] = []
        self._wake = asyncio.Event()
        self._leased = asyncio.Event()

    async def room(self) -> None:
        while len(self._waiting) >= self.appetite and not self.halted:
            self._leased.clear()
            await self._leased.wait()

    async def acquire(self, want: Want, urgent: bool) -> Permit:
        """Returns at the moment to send. Urgent wants go first, so that begun items end before new ones start."""
        if not self.halted:
            granted: asyncio.Future[Permit | None] = asyncio.get_running_loop().create_future()
            (self._waiting.appendleft if urgent else self._waiting.append)((want, granted))
            self._wake.set()
            if permit := await granted:
                return permit
        raise Halted

    def release(self, permit: Permit, outcome: Outcome | None, spent: Amount) -> None:
        self._held[permit.lane] -= 1
        self._reserved = self._reserved - permit.reserved if any(self._held) else Amount()
        self._spent += spent
        if outcome:
            self._outcomes.append((time.monotonic() - outcome.latency, outcome))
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
            began = time.monotonic()
            unhindered = await self._claim()
            await asyncio.sleep(began + (_SPACING_UNHINDERED if unhindered else _SPACING) - time.monotonic())
            with suppress(TimeoutError):
                async with asyncio.timeout(HORIZON / 4 if self._waiting else HEARTBEAT):
                    await self._wake.wait()

    async def _claim(self) -> bool:
        """Whether many permits were asked for, and all can be used at once."""
        asked = self._claimed = [] if self.suspended else list(islice(self._waiting, 2 * self.appetite))
        for _ in asked:
            self._waiting.popleft()
        now, outcomes, self._outcomes = time.monotonic(), self._outcomes, []
        aged = [replace(outcome, age=now - sent_at) for sent_at, outcome in outcomes]
        wants = [want for want, _ in asked]
        lease = await self._limiter(
            Claim(
                self._worker,
                wants,
                list(self._held),
                self._spent,
                self._reserved,
                aged,
                self.dialects,
                self.closed,
            )
        )
        self.dialects = [ours & theirs for ours, theirs in zip(self.dialects, lease.dialects, strict=True)]
        for permit in lease.permits:
            self._held[permit.lane] += 1
            self._reserved += permit.reserved
            if permit.delay > 0:
                asyncio.get_running_loop().call_later(permit.delay, self._hand_over, permit, asked[permit.want])
            else:
                self._hand_over(permit, asked[permit.want])
        served = {permit.want for permit in lease.permits}
        self._claimed = []
        self._waiting.extendleft(reversed([one for number, one in enumerate(asked) if number not in served]))
        if asked:
            sated = (
                min(self.appetite, 2 * len(served)) if len(served) < len(asked) else max(self.appetite, 2 * len(served))
            )
            self.appetite = min(max(sated, _LEAST_APPETITE), _MOST_APPETITE)
        if lease.stop or self.halted:
            self.halt(lease.stop)
        self._leased.set()
        return sum(permit.delay <= 0 for permit in lease.permits) == len(asked) > _LEAST_APPETITE

    def _hand_over(self, permit: Permit, waiter: _Waiter) -> None:
        granted = waiter[1]
        if granted.done() or self.halted:
            self.release(permit, None, Amount())
        if not granted.done():
            granted.set_result(None if self.halted else permit)

"""Keeping a budget across a hard kill.

A killed run cannot say what it spent last. So a run with a budget first puts on record how far it may go, and
its limiter goes no further. The run that finds it dead presumes that it went all the way.
"""

import math

from msgspec.structs import astuple

from toqb_ray.llm.spend import UNLIMITED, Amount
from toqb_ray.store.lock import Lock

_NOTHING = Amount()
_FIRST_STEP = 1 / 256
"""Of the budget. It doubles whenever it holds the limiter back, so it soon covers about a second of spending."""


class BudgetReservation:
    def __init__(self, lock: Lock, budget: Amount, used: Amount) -> None:
        """`used` is what earlier runs took of the budget. The lock's promise counts it, and the limiter does not."""
        self.left = budget - used
        self._lock = lock
        self._budget = budget
        self._used = used
        self._step = _FIRST_STEP

    def allowance(self, committed: Amount, held_back: bool) -> Amount:
        """How far this run may go for now. Asks for more as it does."""
        if self._budget == UNLIMITED:
            return UNLIMITED
        lock = self._lock
        if held_back and lock.promise == lock.promised:
            self._step = min(2 * self._step, 1)
        if held_back or not lock.promised.covers(self._ahead(committed, self._step / 2)):
            lock.promise = self._ahead(committed, self._step, at_least=lock.promise)
            lock.beat_now()
        uncapped = Amount(*(math.inf if cap == math.inf else 0 for cap in astuple(self._budget)))
        return lock.promised + uncapped - self._used

    def _ahead(self, committed: Amount, step: float, at_least: Amount = _NOTHING) -> Amount:
        # JSON has no infinity, so what has no cap is promised nothing and allowed everything.
        parts = zip(*map(astuple, (self._budget, self._used + committed, at_least)), strict=True)
        return Amount(
            *(0 if cap == math.inf else min(cap, max(least, total + cap * step)) for cap, total, least in parts)
        )

"""Keeping a budget across a hard kill.

A killed run cannot say what it spent last. So a run with a budget first puts on record how far it may go, and
its limiter goes no further. The run that finds it dead presumes that it went all the way.
"""

import math

from msgspec.structs import astuple

from toqb_ray.llm.spend import UNLIMITED, Amount
from toqb_ray.store.writer import Writer

_NOTHING = Amount()
_FIRST_STEP = 1 / 256
"""Of the budget. It doubles whenever it holds the limiter back, so it soon covers about a second of spending."""


class BudgetReservation:
    def __init__(self, writer: Writer, budget: Amount, used: Amount) -> None:
        """`used` is what earlier runs took of the budget. The reservation counts it, and the limiter does not."""
        self.left = budget - used
        self._writer = writer
        self._budget = budget
        self._used = used
        self._step = _FIRST_STEP

    def allowance(self, committed: Amount, held_back: bool) -> Amount:
        """How far this run may go for now. Asks for more as it does."""
        if self._budget == UNLIMITED:
            return UNLIMITED
        writer = self._writer
        if held_back and writer.reserving == writer.reserved:
            self._step = min(2 * self._step, 1)
        if held_back or not writer.reserved.covers(self._ahead(committed, self._step / 2)):
            writer.reserve(self._ahead(committed, self._step, at_least=writer.reserving))
        uncapped = Amount(*(math.inf if cap == math.inf else 0 for cap in astuple(self._budget)))
        return writer.reserved + uncapped - self._used

    def _ahead(self, committed: Amount, step: float, at_least: Amount = _NOTHING) -> Amount:
        # JSON has no infinity, so what has no cap reserves nothing and is allowed everything.
        parts = zip(*map(astuple, (self._budget, self._used + committed, at_least)), strict=True)
        return Amount(
            *(0 if cap == math.inf else min(cap, max(least, total + cap * step)) for cap, total, least in parts)
        )

"""What a domain's answers so far say about the next request: how many candidates, and how long."""

import heapq
import math
from collections import deque

from toqb_ray.llm.http.dialect import MOST_CANDIDATES

_FIRST_STRETCH = 1.5
_TRUSTED_AFTER = 20
_REMEMBERED = 200
_HEADROOM = 1.1
_ITEM_WEIGHT = 3
"""How many of an item's own candidates count for as much as the domain's whole record."""


class SamplingEstimator:
    def __init__(self) -> None:
        self._passed, self._checked = 4, 5
        self._stretches: deque[float] = deque(maxlen=_REMEMBERED)
        self._stretch = _FIRST_STRETCH
        self.least_caps: dict[str, int] = {}
        """By model, for rulings and extractions, once its reasoning has used up a smaller one."""

    def saw_verdict(self, passed: bool) -> None:
        self._passed += passed
        self._checked += 1

    def saw_length(self, expected: int, tokens: float) -> None:
        self._stretches.append(tokens / expected)
        if len(self._stretches) < _TRUSTED_AFTER:
            self._stretch = max(self._stretch, tokens / expected)
        else:
            # The second longest: one rambling answer should not raise the price of two hundred requests.
            self._stretch = heapq.nlargest(2, self._stretches)[1]

    def cap(self, expected: int) -> int:
        """Providers charge the cap against the token quota up front, so a tight one buys throughput."""
        # The longest of few answers says less about the next than the longest of many.
        doubt = 6 / len(self._stretches) if len(self._stretches) >= _TRUSTED_AFTER else 0
        return math.ceil(expected * self._stretch * (_HEADROOM + doubt))

    def candidates(self, prompt_tokens: int, cap: int, failed: int) -> int:
        """The number that buys a passing candidate for the fewest tokens, after `failed` that did not pass."""
        misses = 1 - self._passed / self._checked * _ITEM_WEIGHT / (_ITEM_WEIGHT + failed)
        return min(range(1, MOST_CANDIDATES + 1), key=lambda n: (prompt_tokens + n * cap) / (1 - misses**n))

"""How many requests an endpoint can work on at once, found from its latency.

A server with room answers as fast under more load; a full one queues. So the window grows while latency stays
near what it was under light load, and settles where the queue is a small multiple of the server's capacity.
"""

import math
from statistics import fmean

FIRST = 8
LARGEST = 4096

_SMALLEST = 2
_GROWTH = 4.0
_FLAT = 1.5
_SETTLES_AT = 2.5
_ENOUGH_SAMPLES = 64
_LONG_WAIT = 45.0
"""Seconds. Where a full queue would take longer than this, grow gently, or requests would time out in it."""
_NEVER_A_QUEUE = 0.25
"""Seconds. Under this, latency tells more of our own event loop than of the server."""


class ConcurrencyWindow:
    def __init__(self, size: int = FIRST, *, fixed: bool = False) -> None:
        self.size = size
        self.rate = math.inf
        """Requests a second that fill the window within one round trip, so that it does not open in a burst."""
        self._fixed = fixed
        self._unloaded: float | None = None
        self._since = -math.inf
        self._latencies: list[float] = []
        self._busiest = 0

    def holds(self, in_flight: int) -> None:
        self._busiest = max(self._busiest, in_flight)

    def answered(self, sent_at: float, latency: float, now: float) -> None:
        if self._fixed or sent_at < self._since:
            return
        self._latencies.append(latency)
        if len(self._latencies) < min(max(self.size, FIRST) * 3 // 4, _ENOUGH_SAMPLES):
            return
        mean = max(fmean(self._latencies), 1e-3)
        # A small window is light load by definition, which also follows an endpoint that has become slower.
        if self._unloaded is None or self.size <= FIRST:
            self._unloaded = max(mean, _NEVER_A_QUEUE)
        queueing = mean / self._unloaded
        change = _GROWTH if queueing < _FLAT else max(0.5, _SETTLES_AT / queueing)
        change = min(change, max(1.5, _LONG_WAIT / mean) if self._busiest >= self.size / 2 else 1)
        self._resize(self.size * change, now)
        self.rate = self.size / min(mean, self._unloaded)

    def timed_out(self, sent_at: float, now: float) -> None:
        if not self._fixed and sent_at >= self._since:
            self._resize(self.size / 2, now)

    def _resize(self, size: float, now: float) -> None:
        self.size = round(min(max(size, _SMALLEST), LARGEST))
        self._since, self._latencies, self._busiest = now, [], 0

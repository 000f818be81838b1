"""Finding a rate limit that nobody states, from the refusals that it causes.

- A refusal cuts the rate to what the endpoint has lately accepted. Requests sent before a cut say nothing of it.
- The rate then creeps back to that level, lingers there, and climbs ever faster, as in TCP's CUBIC.
- When everything is refused there is no rate to learn: everyone waits, twice as long each time.
- Refusals that go on however much we slow down are not about our rate, and that share of them is tolerated.
"""

import math
from bisect import bisect_left, bisect_right, insort

_SPAN = 2.0
"""Seconds of history that a cut looks at, unless they hold too few requests to tell."""
_FEWEST = 10
_CUT = 0.1
_RECOVERY_SECONDS = 5.0
_RECOVERY_REQUESTS = 25
_MANY_REFUSALS = 8
_HEAVY_SHARE = 0.3
_FRUITLESS = 0.55
"""If cuts bring what is accepted below this share of what it was, the refusals are not about our rate."""
_NOISE_HALF_LIFE = 120.0
_LONGEST_WAIT = 20.0
_SLOWEST = 0.05


class Backoff:
    def __init__(self) -> None:
        self.paused_until = -math.inf
        self._level = math.inf
        """Requests a second, as of the last cut, which was at `_since`."""
        self._since = -math.inf
        self._sent: list[float] = []
        self._sent_since = 0
        self._trim_at = -math.inf
        self._refused: list[float] = []
        self._wait = 0.5
        self._before_falling: tuple[float, float] | None = None
        """The rate, and the rate accepted, before the current series of cuts."""
        self._noise = 0.0
        """The share of refusals that slowing down has failed to cure. It decays from `_noise_at`."""
        self._noise_at = 0.0

    def rate(self, now: float) -> float:
        """Requests a second."""
        return self._level * (1 + _CUT * (self._recovery(now) - 1) ** 3)

    def sent(self, at: float, count: int = 1) -> None:
        self._sent += [at] * count
        self._sent_since += count
        if at >= self._trim_at:
            self._trim_at = at + _SPAN
            start = self._sample_start(at - 2 * _SPAN)
            del self._sent[: bisect_left(self._sent, start)]
            del self._refused[: bisect_left(self._refused, start)]

    def pause(self, until: float) -> None:
        self.paused_until = max(self.paused_until, until)

    def refused(self, sent_at: float, now: float, ceiling: float, bearable: float = 0.0) -> None:
        """Note a refusal. `ceiling` is the stated rate, and `bearable` a share of refusals that needs no cut."""
        insort(self._refused, sent_at)
        if sent_at < self._since or not self._sent:
            return
        start = min(self._sample_start(sent_at), sent_at)
        fresh = max(start, self._since)
        sent, refused = self._count(fresh, sent_at)
        noise = self._noise * 0.5 ** ((now - self._noise_at) / _NOISE_HALF_LIFE)
        too_early = sent_at - fresh < 1 and refused < _MANY_REFUSALS
        if too_early or refused / max(sent, 2 * _FEWEST) <= max(noise, bearable):
            return
        rate = min(self.rate(now), ceiling)
        if refused == sent and rate < math.inf:
            self._wait, self._before_falling = min(2 * self._wait, _LONGEST_WAIT), None
            self.pause(now + self._wait)
            self._cut(rate, now)
            return
        self._wait = 0.5
        all_sent, all_refused = self._count(start, sent_at)
        accepted = (all_sent - all_refused) / max(sent_at - start, 1)
        level = (accepted or all_sent) if rate == math.inf else min(rate, max(accepted, rate / 2))
        if refused / sent >= _HEAVY_SHARE:
            self._before_falling = None
            self.pause(now + min(0.5, 1 - (sent_at - fresh)))  # the endpoint's second has to end first
        elif self._before_falling is None or self._recovery(now) >= 1:
            self._before_falling = rate, accepted
        elif accepted < _FRUITLESS * self._before_falling[1]:
            # Under a real limit, what is accepted stays level as we slow down. Here it has fallen with us.
            self._noise, self._noise_at = min(_HEAVY_SHARE, 0.1 + 2 * refused / sent), now
            level = self._before_falling[0]
        self._cut(level, now)

    def _cut(self, level: float, now: float) -> None:
        self._level, self._since, self._sent_since = max(level, _SLOWEST), max(now, self.paused_until), 0

    def _recovery(self, now: float) -> float:
        """0 at a cut and 1 when back at its level. Idle time proves nothing, so requests count as well."""
        return max(0.0, min((now - self._since) / _RECOVERY_SECONDS, self._sent_since / _RECOVERY_REQUESTS))

    def _sample_start(self, until: float) -> float:
        first = min(bisect_left(self._sent, until - _SPAN), bisect_right(self._sent, until) - _FEWEST)
        return self._sent[max(first, 0)]

    def _count(self, start: float, end: float) -> tuple[int, int]:
        sent, refused = (bisect_right(times, end) - bisect_left(times, start) for times in (self._sent, self._refused))
        return max(sent, refused), refused

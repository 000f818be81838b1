"""When one endpoint may next be sent a request."""

import math
from typing import Literal

from msgspec import Struct

from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.http.failures import FailureKind
from toqb_ray.llm.pacing.backoff import Backoff
from toqb_ray.llm.pacing.window import FIRST, ConcurrencyWindow
from toqb_ray.llm.request import Limits

# Requests arrive less evenly than they leave, and limits may be enforced second by second.
_SHARE_USED = 0.997
_BEARABLE_OVERLOAD = 0.25
_FAILURES_WHEN_DOWN = 8
_GAP_WHEN_DOWN = 1.0
_LONG_SILENCE = 5.0


class RequestOutcome(Struct, frozen=True, gc=False):
    """How one request went, or on average several that were answered."""

    endpoint_id: int
    kind: Literal["answered"] | FailureKind
    latency: float
    age: float = 0.0
    """Seconds from the sending to this report. Nodes share no clock, so only durations travel."""
    retry_after: float | None = None
    limits: Limits | None = None
    unpaced_tokens: int = 0
    """What the prompt really took beyond its estimate."""


class Pacer:
    def __init__(self, endpoint: Endpoint, stated: Limits | None = None) -> None:
        """`stated` are the limits in the endpoint's headers. The lower of those and the user's apply."""
        self._given = Limits(endpoint.rpm, endpoint.tpm)
        self._backoff = Backoff()
        self._next_request = self._next_token = -math.inf
        self._failures = 0
        self._last_answered = False
        self.limits = self._given
        self._apply_stated(stated)
        # An endpoint with a quota is built to serve it, so the quota need not wait for the window to open.
        quota = 2 * (self.limits.rpm or 0) / 60 or (self.limits.tpm or 0) / 6000
        first = endpoint.concurrency or round(min(max(FIRST, quota), 256))
        self.window = ConcurrencyWindow(first, fixed=endpoint.concurrency is not None)

    @property
    def down(self) -> bool:
        return self._failures >= _FAILURES_WHEN_DOWN

    def awaits_quota(self, now: float) -> bool:
        """Whether a long silence is the quota's doing, as after one very large request, and no sign of trouble."""
        return self._last_answered and self._next_token > now + _LONG_SILENCE

    def free_at(self, now: float) -> float:
        return max(now, self._next_request, self._next_token, self._backoff.paused_until)

    def take(self, count: int, tokens: int, now: float) -> tuple[float, float]:
        """Book the next free moments for `count` requests of `tokens` each. Returns the first, and their spacing."""
        at = self.free_at(now)
        gap = 1 / min(self._backoff.rate(at), self.window.rate, _per_second(self.limits.rpm))
        gap, token_gap = max(gap, _GAP_WHEN_DOWN if self.down else 0), tokens / _per_second(self.limits.tpm)
        self._next_request, self._next_token = at + count * gap, at + count * token_gap
        self._backoff.sent(at, count)
        return at, max(gap, token_gap)

    def learn(self, outcome: RequestOutcome, now: float) -> None:
        sent_at = now - outcome.age
        self._apply_stated(outcome.limits)
        self._last_answered = outcome.kind == "answered"
        match outcome.kind:
            case "answered":
                self._failures = 0
                self._next_token += outcome.unpaced_tokens / _per_second(self.limits.tpm)
                self.window.answered(sent_at, outcome.latency, now)
            case "throttled" | "overloaded":
                if outcome.retry_after:
                    self._backoff.pause(sent_at + outcome.latency + outcome.retry_after)
                bearable = _BEARABLE_OVERLOAD if outcome.kind == "overloaded" else 0.0
                self._backoff.refused(sent_at, now, _per_second(self.limits.rpm), bearable)
            case "timed_out":
                self._failures += 1
                self.window.timed_out(sent_at, now)
            case "transient":
                self._failures += 1

    def _apply_stated(self, stated: Limits | None) -> None:
        if stated:
            self.limits = Limits(_lower(self._given.rpm, stated.rpm), _lower(self._given.tpm, stated.tpm))


def _lower(one: float | None, other: float | None) -> float | None:
    return min(one, other) if one and other else one or other


def _per_second(per_minute: float | None) -> float:
    return per_minute * _SHARE_USED / 60 if per_minute else math.inf

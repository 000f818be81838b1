"""The job's one limiter: `Quota` with a clock. Workers call `lease`, and the driver calls `poll`."""

import math
import time
from collections.abc import Mapping, Sequence

from msgspec import Struct

from toqb_ray.llm.pacing.quota import IDLE_CLAIM_SECONDS, Claim, EndpointState, Lease, Quota, pause_between_claims
from toqb_ray.llm.request import Limits
from toqb_ray.llm.spend import Amount


class LimiterState(Struct, frozen=True):
    committed: dict[str, Amount] = {}
    in_flight: int = 0
    limits: list[Limits] = []
    held_back: bool = False
    awaits_quota: bool = False


class Limiter:
    def __init__(self, states: Sequence[EndpointState], budget: Amount, restarted: bool = False) -> None:
        self._quota = Quota(states, budget)
        self._restarted = restarted
        self._opens_at = math.inf

    def lease(self, claim: Claim) -> Lease:
        now = time.monotonic()
        return self._quota.lease(claim, now, grant=now >= self._opens_at)

    def poll(self, workers: int, dead_workers: Mapping[str, Amount], allowance: Amount) -> LimiterState:
        quota, now = self._quota, time.monotonic()
        if self._opens_at == math.inf:
            # After a restart, grant nothing until every worker has had time to tell what it has spent and holds.
            self._opens_at = now + 3 * (IDLE_CLAIM_SECONDS + pause_between_claims(workers)) * self._restarted
        quota.retire(dead_workers)
        held_back, quota.held_back = quota.held_back, False
        quota.allowance = allowance
        limits = [pacer.limits for pacer in quota.pacers]
        return LimiterState(quota.committed(), quota.in_flight(), limits, held_back, quota.awaits_quota(now))

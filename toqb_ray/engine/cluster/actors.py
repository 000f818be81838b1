"""What runs in Ray's processes. Each of these only connects plain code to the cluster."""

import gc
import math
import socket
import time
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import ray
from msgspec import Struct

from toqb_ray.engine.cluster.session import restore_home
from toqb_ray.engine.job import Job, News, Order
from toqb_ray.engine.permits import HEARTBEAT
from toqb_ray.errors import UsageError
from toqb_ray.llm.quota import Claim, Lane, Lease, Quota
from toqb_ray.llm.request import Limits
from toqb_ray.llm.spend import Amount
from toqb_ray.store.journal import Index
from toqb_ray.store.locations import open_store


class Gauge(Struct, frozen=True):
    committed: dict[str, Amount]
    in_flight: list[int]
    limits: list[Limits]
    held_back: bool
    biding: bool


class LimiterActor:
    """The job's one limiter. It is not async, so claims are served one at a time."""

    def __init__(self, lanes: Sequence[Lane], budget: Amount) -> None:
        self._quota = Quota(lanes, budget)
        self._opens_at = math.inf

    def lease(self, claim: Claim) -> Lease:
        now = time.monotonic()
        return self._quota.lease(claim, now, grant=now >= self._opens_at)

    def gauge(self, dead_workers: Mapping[str, Amount], allowance: Amount) -> Gauge:
        if self._opens_at == math.inf:
            # After a restart, grant nothing until every worker has had time to tell what it has spent and holds.
            with warnings.catch_warnings(action="ignore"):  # Ray's own code for this uses what it has deprecated
                restarted = ray.get_runtime_context().was_current_actor_reconstructed
            self._opens_at = time.monotonic() + 3 * HEARTBEAT * restarted
        quota = self._quota
        quota.retire(dead_workers)
        held_back, quota.held_back = quota.held_back, False
        quota.allowance = allowance
        return Gauge(
            quota.committed(),
            quota.in_flight(),
            [pace.limits for pace in quota.paces],
            held_back,
            quota.biding(time.monotonic()),
        )


class WorkerActor:
    async def start(self, job: Job, name: str, limiter: Any, lock: str) -> None:
        from toqb_ray.engine.worker import Worker

        check_node(job, lock)
        self._worker = Worker(job, name, limiter.lease.remote)
        # With thousands of items open, the collector's default pace takes a quarter of the worker's time.
        gc.freeze()
        gc.set_threshold(50_000, 20, 100)

    async def exchange(self, order: Order, index: Index | None) -> News:
        return await self._worker.exchange(order, index)


def check_node(job: Job, lock: str) -> None:
    """Raises UsageError unless this node has the keys and sees the output that the driver sees."""
    restore_home()
    try:
        for lane in job.lanes:
            lane.endpoint.key()
        if job.output and open_store(job.output).get(lock) is None:
            raise UsageError(f"{job.output} is not the driver's folder here. Use s3://… or a shared mount.")
    except UsageError as error:
        raise type(error)(f"On the node {socket.gethostname()} ({ray.util.get_node_ip_address()}): {error}") from None

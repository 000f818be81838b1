"""Workers and the limiter as Ray actors. These only connect plain code to the cluster."""

import gc
import math
import os
import socket
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from toqb_ray.engine.cluster.environment import restore_home
from toqb_ray.engine.cluster.metrics import Metrics
from toqb_ray.engine.driver.runtime import Actor, ActorLost
from toqb_ray.engine.job import Job, WorkerCommand, WorkerReport
from toqb_ray.engine.limiter import Limiter
from toqb_ray.engine.progress import Progress
from toqb_ray.errors import UsageError
from toqb_ray.llm.pacing.quota import EndpointState
from toqb_ray.llm.spend import Amount
from toqb_ray.store.objects.locations import open_store

_RPM_A_WORKER = 12_000
_HEAD_START = 2.0
"""Seconds before workers beyond the cores are started. Their imports would delay the first request."""
_SIZING_SECONDS = 2.0


class LimiterActor(Limiter):
    """It is not async, so claims are served one at a time."""

    def __init__(self, states: Sequence[EndpointState], budget: Amount) -> None:
        with warnings.catch_warnings(action="ignore"):  # Ray's own code for this uses what it has deprecated
            super().__init__(states, budget, ray.get_runtime_context().was_current_actor_reconstructed)


class WorkerActor:
    async def start(self, job: Job, name: str, limiter: Any) -> None:
        from toqb_ray.engine.worker.worker import Worker

        check_node(job)
        store = open_store(job.output or "")
        self._worker = Worker(job, name, limiter.lease.remote, store, store)
        # With thousands of items open, the collector's default pace takes a quarter of the worker's time.
        gc.freeze()
        gc.set_threshold(50_000, 20, 100)

    async def exchange(self, command: WorkerCommand) -> WorkerReport:
        return await self._worker.exchange(command)

    async def wake(self) -> None:
        self._worker.wake()


@dataclass
class _RayActor:
    handle: Any

    async def call(self, method: str, *arguments: Any) -> Any:
        try:
            return await getattr(self.handle, method).remote(*arguments)
        except RayError as error:
            cause = error.cause if isinstance(error, RayTaskError) else error
            if isinstance(cause, UsageError):
                raise cause from None
            raise ActorLost(": ".join([type(cause).__name__, *str(cause).strip().splitlines()[-1:]])) from None

    async def kill(self) -> None:
        ray.kill(self.handle)


class OnRay:
    def __init__(self, workers: int | None, partitions: int) -> None:
        self._workers, self._partitions = workers, partitions
        self._began, self._cpus, self._sized_at = time.monotonic(), 1.0, -math.inf
        self._metrics = Metrics()

    def size(self) -> int:
        """One a CPU, unless the run is too small or its quota too low to keep them busy."""
        if (now := time.monotonic()) - self._sized_at > _SIZING_SECONDS:
            self._cpus, self._sized_at = ray.cluster_resources().get("CPU", 1), now
        size = self._workers or max(1, math.ceil(min(self._cpus, self._rpm / _RPM_A_WORKER)))
        return min(size, self._partitions, size if now - self._began > _HEAD_START else os.cpu_count() or 1)

    def start_limiter(self, job: Job, budget: Amount) -> Actor:
        self._job, self._rpm = ray.put(job), sum(state.rpm or math.inf for state in job.endpoint_states)
        self._worker_class = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(WorkerActor)
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        options = {"num_cpus": 0, "max_restarts": -1, "max_task_retries": -1, "scheduling_strategy": here}
        self._limiter: Any = ray.remote(LimiterActor).options(**options).remote(job.endpoint_states, budget)
        return _RayActor(self._limiter)

    async def start_worker(self, name: str) -> Actor:
        worker = _RayActor(self._worker_class.remote())
        try:
            await worker.call("start", self._job, name, self._limiter)
        except BaseException:
            await worker.kill()
            raise
        return worker

    def tick(self, progress: Progress) -> None:
        self._metrics.export(progress)


def check_nodes(job: Job) -> None:
    nodes = [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    if len(nodes) > 1:
        check, shared = ray.remote(num_cpus=0)(check_node), ray.put(job)
        places = [NodeAffinitySchedulingStrategy(node, soft=True) for node in nodes]
        try:
            ray.get([check.options(scheduling_strategy=place).remote(shared) for place in places])
        except RayTaskError as error:
            raise error.cause from None


def check_node(job: Job) -> None:
    """Raises UsageError unless this node has the keys and sees the output that the driver sees."""
    restore_home()
    try:
        for state in () if job.deferral else job.endpoint_states:
            state.endpoint.key()
        if job.output and open_store(job.output).get(job.lock) is None:
            raise UsageError(f"{job.output} is not the driver's folder here. Use s3://… or a shared mount.")
    except UsageError as error:
        raise type(error)(f"On the node {socket.gethostname()} ({ray.util.get_node_ip_address()}): {error}") from None

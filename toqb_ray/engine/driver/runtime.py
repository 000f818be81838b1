"""Where workers and the limiter run: on Ray, or in this process, for a few items that are not worth starting it."""

import asyncio
from collections.abc import Awaitable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from inspect import isawaitable
from typing import Any, Protocol, TypeVar

from toqb_ray.engine.job import Job
from toqb_ray.engine.limiter import Limiter
from toqb_ray.llm.spend import Amount
from toqb_ray.store.objects.protocol import Store

T = TypeVar("T")


class ActorLost(Exception):
    """Its process died, or it raised what it should not have."""


class Actor(Protocol):
    def call(self, method: str, *arguments: Any) -> Awaitable[Any]:
        """Raises ActorLost, or the actor's own UsageError."""

    async def kill(self) -> None: ...


class Runtime(Protocol):
    def size(self) -> int:
        """How many workers there should now be."""

    def start_limiter(self, job: Job, budget: Amount) -> Actor: ...

    async def start_worker(self, name: str) -> Actor:
        """Returns once it runs, which on a cluster may be when a new node has come."""


@dataclass
class _Here:
    target: Any

    async def call(self, method: str, *arguments: Any) -> Any:
        result = getattr(self.target, method)(*arguments)
        return await result if isawaitable(result) else result

    async def kill(self) -> None:
        if hasattr(self.target, "close"):
            await self.target.close()


class InProcess:
    def __init__(self, store: Store, journal: Store) -> None:
        self._stores = store, journal

    def size(self) -> int:
        return 1

    def start_limiter(self, job: Job, budget: Amount) -> Actor:
        self._job, self._limiter = job, _Here(Limiter(job.endpoint_states, budget))
        return self._limiter

    async def start_worker(self, name: str) -> Actor:
        from toqb_ray.engine.worker.worker import Worker

        return _Here(Worker(self._job, name, lambda claim: self._limiter.call("lease", claim), *self._stores))


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(work)
    with ThreadPoolExecutor(1) as pool:  # a notebook's own thread already runs an event loop
        return pool.submit(asyncio.run, work).result()

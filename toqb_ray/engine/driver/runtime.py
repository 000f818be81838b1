"""Where workers and the limiter run: on Ray (cluster/actors.py), or in this process, for work too small to repay it."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from inspect import isawaitable
from typing import Any, Protocol

from toqb_ray.engine.job import Job
from toqb_ray.engine.limiter import Limiter
from toqb_ray.engine.progress import Progress
from toqb_ray.llm.spend import Amount
from toqb_ray.store.objects.protocol import Store

_OPEN_FILES = 10_240
"""The most that macOS allows, and over twice the requests that may be in flight unasked."""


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

    def tick(self, progress: Progress) -> None:
        """Called at each turn of the driver's loop."""


@dataclass
class _LocalActor:
    target: Any

    async def call(self, method: str, *arguments: Any) -> Any:
        result = getattr(self.target, method)(*arguments)
        return await result if isawaitable(result) else result

    async def kill(self) -> None:
        if hasattr(self.target, "close"):
            await self.target.close()


class InProcess:
    """One worker and the limiter, on the driver's own event loop."""

    def __init__(self, store: Store, journal: Store, on_tick: Callable[[], None] = lambda: None) -> None:
        self._stores, self._on_tick = (store, journal), on_tick
        _allow_open_files()

    def size(self) -> int:
        return 1

    def start_limiter(self, job: Job, budget: Amount) -> Actor:
        self._job, self._limiter = job, _LocalActor(Limiter(job.endpoint_states, budget))
        return self._limiter

    async def start_worker(self, name: str) -> Actor:
        from toqb_ray.engine.worker.worker import Worker

        return _LocalActor(Worker(self._job, name, lambda claim: self._limiter.call("lease", claim), *self._stores))

    def tick(self, progress: Progress) -> None:
        self._on_tick()


def _allow_open_files() -> None:
    """Each request in flight has a socket, and a shell's usual limit is 256 or 1,024. Ray raises it for its workers."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < (wanted := _OPEN_FILES if hard == resource.RLIM_INFINITY else hard):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))

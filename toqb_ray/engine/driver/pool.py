"""The driver's workers and limiter. Each worker has a coroutine of its own here, so none waits for another."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from toqb_ray.engine.driver.budget import BudgetReservation
from toqb_ray.engine.driver.runtime import Actor, ActorLost, Runtime
from toqb_ray.engine.driver.work_queue import WorkQueue
from toqb_ray.engine.event_loop import wait_at_most
from toqb_ray.engine.job import Job, WorkerCommand, WorkerReport
from toqb_ray.engine.limiter import LimiterState
from toqb_ray.errors import StoreError, UsageError
from toqb_ray.ids import new_id
from toqb_ray.llm.spend import Amount, Ledger

TICK = 0.25

_REPORTS_A_SECOND = 500
"""The most routine reports, from all workers together. A report with news is sent at once."""
_HUNG_AFTER = 90.0
"""A worker's reports wait for no store or endpoint, so only a process that is stuck stays quiet for long."""


@dataclass(eq=False)
class WorkerHandle:
    name: str = field(default_factory=new_id)
    actor: Actor | None = None
    """None until it has started."""
    report: WorkerReport = field(default_factory=WorkerReport)


class WorkerPool:
    def __init__(
        self,
        job: Job,
        runtime: Runtime,
        queue: WorkQueue,
        reservation: BudgetReservation,
        on_report: Callable[[WorkerReport], None],
    ) -> None:
        self.command = WorkerCommand()
        """The standing command to every worker."""
        self.limiter_state = LimiterState()
        self.workers: list[WorkerHandle] = []
        """Dead ones too, whose totals still count."""
        self.trouble = ""
        self.failed_starts = 0
        self.mistake: UsageError | None = None
        """A mistake that a worker found in its node's set-up."""
        self._runtime, self._queue, self._reservation, self._on_report = runtime, queue, reservation, on_report
        self._limiter = runtime.start_limiter(job, reservation.left)
        self._living: dict[WorkerHandle, asyncio.Task[None]] = {}
        self._dead: list[WorkerHandle] = []
        self._closing = asyncio.Event()
        self._calls: set[asyncio.Task[None]] = set()
        self._polling = asyncio.create_task(self._poll_limiter())

    @property
    def running(self) -> list[WorkerHandle]:
        return [worker for worker in self._living if worker.actor]

    @property
    def ledger(self) -> Ledger:
        """What a dead worker had reserved, or spent since its last report, may have been billed."""
        ledger = sum((worker.report.tally.ledger for worker in self.workers), Ledger())
        for worker in self._dead:
            ledger = ledger.presuming(
                self.limiter_state.committed.get(worker.name, Amount()) - worker.report.tally.ledger.used
            )
        return ledger

    def start_workers(self) -> None:
        for task in [self._polling, *self._living.values()]:
            if task.done():
                task.result()  # only a bug ends one of these tasks, and this raises it
        size = self._runtime.size()
        for _ in range(min(size - len(self._living), len(self._queue.waiting))):
            self.workers.append(worker := WorkerHandle())
            self._living[worker] = asyncio.create_task(self._serve(worker))

    def tell(self, **changes: object) -> None:
        if (command := replace(self.command, **changes)) != self.command:
            self.command = command
            self._wake()

    async def close(self) -> None:
        """Waits for open calls first, since Ray prints an error for each one that dies with its actor."""
        self._closing.set()
        self._wake()
        await asyncio.wait([self._polling, *(self._living[worker] for worker in self.running)], timeout=1)
        tasks = [self._polling, *self._living.values(), *self._calls]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for actor in [*(worker.actor for worker in self._living), self._limiter]:
            if actor:
                await actor.kill()

    def _wake(self) -> None:
        async def wake(actor: Actor) -> None:
            with suppress(ActorLost):
                await actor.call("wake")

        for actor in filter(None, (worker.actor for worker in self._living)):
            self._calls.add(call := asyncio.create_task(wake(actor)))
            call.add_done_callback(self._calls.discard)

    async def _serve(self, worker: WorkerHandle) -> None:
        try:
            worker.actor = await self._runtime.start_worker(worker.name)
            self.failed_starts = 0
            while not self._closing.is_set():
                # The judge is tried on one partition, and the others wait for that.
                may_take = worker.report.wants_more and not (self.command.to_plant and self._queue.out)
                command = replace(
                    self.command,
                    assignment=self._queue.lend(worker.name) if may_take else None,
                    report_within=max(TICK, len(self._living) / _REPORTS_A_SECOND),
                )
                async with asyncio.timeout(_HUNG_AFTER):
                    worker.report = await worker.actor.call("exchange", command)
                for finished in worker.report.finished:
                    self._queue.finish(worker.name, finished.index)
                self._on_report(worker.report)
        except (ActorLost, UsageError, TimeoutError) as error:
            if isinstance(error, UsageError) and not isinstance(error, StoreError):
                self.mistake = error
            self.trouble = f"a worker was lost: {error or 'it stopped responding'}"
            self.failed_starts += worker.actor is None
            if worker.actor:
                await worker.actor.kill()
            self._queue.recall(worker.name, worker.report.opening)
            worker.report = WorkerReport(replace(worker.report.tally, trouble=""))
            self._dead.append(worker)
            del self._living[worker]

    async def _poll_limiter(self) -> None:
        while not self._closing.is_set():
            committed = self.limiter_state.committed
            dead = {worker.name: committed.get(worker.name, Amount()) for worker in self._dead}
            allowance = self._reservation.allowance(sum(committed.values(), Amount()), self.limiter_state.held_back)
            state: LimiterState = await self._limiter.call("poll", len(self._living), dead, allowance)
            # A limiter that has just restarted knows of fewer workers than the old one did.
            self.limiter_state = replace(state, committed=committed | state.committed)
            await wait_at_most(self._closing, TICK / 5 if state.held_back else TICK)

"""The driver's loop: it hands partitions to workers and commits the finished ones, until all are done or it must stop.

- It never waits for the store or a worker.
- Nothing is committed while the judge is in doubt, or while the endpoint has only denied the run.
- A run that stops still gives every item a row, if that is quick.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Callable

from toqb_ray.engine.driver.budget import BudgetReservation
from toqb_ray.engine.driver.committer import Committer
from toqb_ray.engine.driver.interrupts import Interrupt
from toqb_ray.engine.driver.judge_check import JudgeCheck
from toqb_ray.engine.driver.pool import TICK, WorkerPool
from toqb_ray.engine.driver.runtime import Runtime
from toqb_ray.engine.driver.work_queue import WorkQueue
from toqb_ray.engine.event_loop import run_to_end, wait_at_most
from toqb_ray.engine.job import Job, Outbox, WorkerReport, WorkerTotals
from toqb_ray.engine.planning.plan import Plan
from toqb_ray.engine.preflight import budget_left
from toqb_ray.engine.progress import Progress, Watcher
from toqb_ray.llm.request import Limits
from toqb_ray.settings import Settings
from toqb_ray.store.manifest import Counts

_GRACE_AFTER_A_BAD_JUDGE = 10.0
_CLOSING_PATIENCE = 15.0
_WAIT_FOR_A_NODE = 1800.0
"""Twice what Ray allows a node to start."""
_MOST_FAILED_STARTS = 3
_MOST_ROWS_WHEN_STOPPING = 20_000


class Coordinator:
    def __init__(
        self, settings: Settings, job: Job, plan: Plan, committer: Committer, judge: JudgeCheck, has_answers: bool
    ) -> None:
        self.halt = ""
        self._judge = judge
        self.left = plan.counts.pending.copy()
        """By domain, the items that a rerun would take up."""
        self.damaged_answers = self.unsaved = 0
        self.outboxes: list[Outbox] = []
        self._settings, self._job, self._committer, self._has_answers = settings, job, committer, has_answers
        self._queue = WorkQueue(plan.assignments)
        self._statuses = {name: Counter(plan.counts.settled[name]) for name in job.tasks}
        self._totals = {name: counts.total() + self.left[name] for name, counts in self._statuses.items()}
        self._began = self._progressed_at = self._had_workers_at = self._ticked_at = time.monotonic()
        self._work_done = (0, 0)
        self._partitions_done = 0
        self._idle = asyncio.Event()

    def run(self, runtime: Runtime, interrupt: Interrupt, watcher: Watcher) -> None:
        """Sets `interrupt.deferred`. The caller clears it after the last commit."""
        has_said_so = False

        def show(progress: Progress) -> None:
            nonlocal has_said_so
            runtime.tick(progress)
            if interrupt.grace is None:
                watcher.progress(progress)
            elif not has_said_so:
                has_said_so = True
                watcher.note(f"Stopping. Requests in flight get {interrupt.grace:g} s, or none after another Ctrl-C.")

        interrupt.deferred = True
        run_to_end(self._work(runtime, interrupt, show))

    async def _work(self, runtime: Runtime, interrupt: Interrupt, show: Callable[[Progress], None]) -> None:
        writer = self._committer.writer
        before = writer.ledger
        reservation = BudgetReservation(writer, budget_left(self._settings, writer) + before.used, before.used)
        pool = self._pool = WorkerPool(self._job, runtime, self._queue, reservation, self._on_report)
        self._update_judge_trial()
        try:
            while not self._queue.idle:
                writer.ledger, writer.progress = before + pool.ledger, (progress := self._progress())
                show(progress)
                if not self._keep_going(progress, interrupt):
                    break
                pool.start_workers()
                if not (self._judge.in_doubt or self.denied_outright or pool.command.discard):
                    self._committer.commit_soon()
                await wait_at_most(self._idle, TICK)
            self.unsaved = sum(worker.report.unsaved for worker in pool.workers)
            show(self._progress())
        finally:
            await pool.close()
            writer.ledger = before + pool.ledger
            await self._committer.settle()
        self._judge.conclude()

    @property
    def stopped(self) -> str:
        """Why items are left, if the run was halted before it reached them."""
        return self.halt if +self.left else ""

    @property
    def unfinished(self) -> bool:
        """Whether it ended while workers still had partitions open."""
        return bool(self._queue.out)

    @property
    def worker_totals(self) -> list[WorkerTotals]:
        return [worker.report.tally for worker in self._pool.workers]

    @property
    def denied_outright(self) -> bool:
        """Whether the settings or a node are wrong, and the output has no answer at all: a mistake, not a stop."""
        denied = self._pool.mistake or any(tally.denied for tally in self.worker_totals)
        return bool(denied) and not self._has_answers and not any(tally.answered for tally in self.worker_totals)

    def _on_report(self, report: WorkerReport) -> None:
        for finished in report.finished:
            self._partitions_done += 1
            self.damaged_answers += finished.damaged_answers
            for name, counts in finished.statuses.items():
                self._statuses[name].update(counts)
                self.left[name] -= counts.total() - finished.to_retry[name] if finished.shards else 0
            self._committer.add(finished)
            self.outboxes += filter(None, [finished.outbox])
        if self._judge.add(report.rulings):
            self._update_judge_trial()
        if report.fatal:
            self._stop(report.fatal, self._job.timeout, abandon=True)
        elif report.halt:  # stored answers are still checked, which is free
            self._stop(report.halt)
        if self._queue.idle:
            self._idle.set()

    def _update_judge_trial(self) -> None:
        if self._judge.failure:
            self._stop(self._judge.failure, _GRACE_AFTER_A_BAD_JUDGE, abandon=True, discard=True)
        self._pool.tell(to_plant=0 if self._pool.command.halt or self._job.deferral else self._judge.to_plant)

    def _keep_going(self, progress: Progress, interrupt: Interrupt) -> bool:
        """Tells the workers to stop where there is cause. False if they are past waiting for."""
        pool, now = self._pool, time.monotonic()
        done = sum(counts.total - counts.failed for counts in progress.counts.values())
        work_done = (
            sum(tally.answered for tally in self.worker_totals) + self._partitions_done,
            max(done, self._work_done[1]),
        )
        closing = pool.command.grace is not None
        if work_done != self._work_done or (pool.limiter_state.awaits_quota and not closing):
            self._work_done, self._progressed_at, pool.trouble = work_done, now, ""
        if progress.workers:
            self._had_workers_at = now
        elif not closing and pool.failed_starts < _MOST_FAILED_STARTS and now - self._had_workers_at < _WAIT_FOR_A_NODE:
            self._progressed_at += now - self._ticked_at  # a wait for a worker does not count against `patience`
        self._ticked_at = now
        if interrupt.grace is not None:
            self._stop("", interrupt.grace)
        if self._committer.writer.lock.lost:
            self._stop("Another run has taken over the output.", 0, abandon=True, discard=True)
        if pool.mistake:
            self._stop(str(pool.mistake), self._job.timeout, abandon=True)
        if pool.command.grace is None and now - self._progressed_at > self._settings.patience:
            why = progress.trouble or ("no reply came" if progress.workers else "no CPU was free")
            self._stop(f"Nothing was answered for {self._settings.patience:g} s ({why}).", 0)
        if pool.command.grace is None:
            return True
        if stuck := not progress.workers or now - self._progressed_at > pool.command.grace + _CLOSING_PATIENCE:
            self.halt = self.halt or progress.trouble
        return not stuck

    def _stop(self, reason: str, grace: float | None = None, *, abandon: bool = False, discard: bool = False) -> None:
        """With a grace, no item is started any more, and the requests in flight get that long."""
        pool, command = self._pool, self._pool.command
        self.halt = self.halt or reason
        if grace is not None:
            if command.grace is None:
                self._progressed_at = time.monotonic()
            if abandon or sum(one.size for one in self._queue.waiting) > _MOST_ROWS_WHEN_STOPPING:
                self._queue.waiting.clear()
        grace = min((one for one in (grace, command.grace) if one is not None), default=None)
        pool.tell(halt=self.halt or "The run is closing.", grace=grace, discard=discard or command.discard, to_plant=0)

    def _progress(self) -> Progress:
        pool, worker_totals = self._pool, self.worker_totals
        statuses = {name: counts.copy() for name, counts in self._statuses.items()}
        for worker in pool.workers:
            for name, counts in worker.report.open_statuses.items():
                statuses[name].update(counts)
        limits = [
            pool.limiter_state.limits[endpoint_id] for endpoint_id in self._job.generating if pool.limiter_state.limits
        ]
        rpm, tpm = [limit.rpm or 0 for limit in limits], [limit.tpm or 0 for limit in limits]
        troubles = [*(tally.trouble for tally in worker_totals), self._committer.trouble, pool.trouble]
        return Progress(
            totals=self._totals,
            counts={name: Counts(**counts) for name, counts in statuses.items()},
            seconds=time.monotonic() - self._began,
            spend=pool.ledger.spend,
            limits=Limits(sum(rpm) if all(rpm) else None, sum(tpm) if all(tpm) else None),
            workers=len(pool.running),
            in_flight=pool.limiter_state.in_flight,
            throttled=sum(tally.throttled for tally in worker_totals),
            faults=sum(tally.faults for tally in worker_totals),
            trouble=next(filter(None, troubles), ""),
        )

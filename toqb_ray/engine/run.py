"""A whole run: check, read, generate, publish."""

import math
from collections.abc import Sequence
from contextlib import ExitStack

from msgspec.structs import replace

from toqb_ray.engine import reading
from toqb_ray.engine.advance import Advance
from toqb_ray.engine.board import Board
from toqb_ray.engine.cluster.session import in_session, ray_session
from toqb_ray.engine.interrupts import deferred_signals
from toqb_ray.engine.job import SHARD_ITEMS, Job
from toqb_ray.engine.judge_check import cost_of_judging
from toqb_ray.engine.output import Output
from toqb_ray.engine.plan import Plan
from toqb_ray.engine.preflight import budget_used, draft_job, gold_notices, input_files, load_tasks, need_output
from toqb_ray.engine.progress import Progress, Summary, Watcher
from toqb_ray.engine.spool import Spool
from toqb_ray.errors import StoreError, UsageError
from toqb_ray.settings import Settings
from toqb_ray.tasks.task import Task

_ITEMS_A_WORKER = 4 * SHARD_ITEMS
_RPM_A_WORKER = 12_000


def run(settings: Settings, watcher: Watcher, tasks: Sequence[Task] | None = None) -> Summary:
    """Raises UsageError for a mistake that was found before spending."""
    tasks = tasks or load_tasks(settings)
    job = draft_job(settings, tasks, need_output(settings))
    files = input_files(settings, tasks)
    with ExitStack() as stack:
        plan = Plan(tasks, settings.limit, stack.enter_context(Spool()))
        unread = reading.read_here(plan, files, reading.DRIVER_SECONDS)
        output = stack.enter_context(Output(settings, job))
        if stored := output.awaiting_judge():
            return Summary(
                output.store.root, [], output.manifest, stopped=cost_of_judging(job, plan, stored), needs_choice=True
            )
        if not unread and not output.unfinished(plan):
            return output.as_it_is(watcher)

        greeting = output.greet(watcher)
        if greeting.exhausted and not output.index:
            return Summary(output.store.root, list(job.assignments), output.manifest, stopped=greeting.exhausted)

        if not in_session():
            watcher.note(f"Joining Ray at {settings.address}" if settings.address else "Starting Ray")
        stack.enter_context(ray_session(settings.address, settings.workers))
        if unread:
            watcher.note(f"Reading {len(unread)} more files")
            reading.read_on_ray(plan, unread)
            if not output.unfinished(plan):
                return output.as_it_is(watcher)
        summary = _generate(settings, greeting.job, plan, output, watcher)
        return replace(summary, spend=summary.spend + greeting.spend)


def _generate(settings: Settings, job: Job, plan: Plan, output: Output, watcher: Watcher) -> Summary:
    from toqb_ray.engine.cluster.metrics import Metrics
    from toqb_ray.engine.crew import Crew

    index = output.index
    for notice in [*plan.notices, *gold_notices(settings, plan)]:
        watcher.note(notice)
    if index.damaged_lines:
        watcher.note(f"{index.damaged_lines} answers in the journal are cut off or damaged, and are ignored.")
    board = Board(plan, output.unfinished(plan), tries_judge=bool(job.judge))
    crew = Crew(
        job, board, output, Advance(output.lock, settings.budget, budget_used(settings, index)), settings.patience
    )
    crew.check_nodes()
    items = sum(plan.shares[task].size for task in board.statuses)
    spent_before, metrics, stopping = index.spend, Metrics(), False

    def report(progress: Progress) -> None:
        output.lock.progress = progress
        metrics.export(progress)
        nonlocal stopping
        if interrupt.grace is None:
            watcher.progress(progress)
        elif not stopping:
            stopping = True
            watcher.note(f"Stopping. Requests in flight get {interrupt.grace:g} s, or none after another Ctrl-C.")

    with deferred_signals() as interrupt:
        crew.work(lambda: _workers(settings, job, items), interrupt, report)
    if crew.denied_outright and not index:
        raise UsageError(crew.halt)
    spend = crew.progress().spend
    check = crew.judge_check
    board.close()
    failure = crew.judge_failure or check.failure(final=True)
    stopped = failure or (crew.halt if board.to_retry.total() else "")
    try:
        output.publish(
            board, [] if failure else list(board.statuses), check, crew.unsaved, spent_before + spend, watcher
        )
    except StoreError as error:
        lost = f", nor the last {len(crew.unsaved):,} answers" if crew.unsaved else ""
        stopped = f"The tables could not be written{lost}. {error}"
    interrupted = interrupt.grace is not None
    names, left = ([], 0) if failure else (list(job.assignments), board.to_retry.total())
    return Summary(output.store.root, names, output.manifest, spend, left, stopped, interrupted, bool(failure))


def _workers(settings: Settings, job: Job, items: int) -> int:
    """One a CPU, unless the run is too small or its quota too low to keep them busy."""
    import ray

    if settings.workers or settings.embedded:
        return settings.workers or 1
    rpm = sum(lane.endpoint.rpm or (lane.limits and lane.limits.rpm) or math.inf for lane in job.lanes)
    cpus = ray.cluster_resources().get("CPU", 1)
    return max(1, math.ceil(min(cpus, items / _ITEMS_A_WORKER, rpm / _RPM_A_WORKER)))

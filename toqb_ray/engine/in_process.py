"""The worker and the limiter's logic in this process, for a few items that are not worth starting Ray for."""

import asyncio
import time
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from toqb_ray.engine.job import Finished, Job, Order, Shard, Tally, stall
from toqb_ray.engine.judge_check import JudgeCheck
from toqb_ray.ids import new_id
from toqb_ray.llm.quota import Claim, Lease, Quota
from toqb_ray.llm.spend import Amount
from toqb_ray.store.journal import Index

T = TypeVar("T")


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(work)
    with ThreadPoolExecutor(1) as pool:  # a notebook's own thread already runs an event loop
        return pool.submit(asyncio.run, work).result()


async def work_here(
    job: Job, shards: list[Shard], budget: Amount, patience: float, index: Index | None = None
) -> tuple[list[Finished], Tally, str]:
    """The shards' rows, the worker's totals, and why it stopped early if it did."""
    from toqb_ray.engine.worker import Worker

    quota = Quota(job.lanes, budget)

    async def limiter(claim: Claim) -> Lease:
        return quota.lease(claim, time.monotonic())

    worker = Worker(job, new_id(), limiter)
    news = await worker.exchange(Order(shards), index)
    finished, halt = list(news.finished), news.halt
    answered, answered_at = 0, time.monotonic()
    while not news.closed:
        if news.tally.answered > answered or quota.biding(time.monotonic()):
            answered, answered_at = news.tally.answered, time.monotonic()
        stalled = time.monotonic() - answered_at > patience
        failure = JudgeCheck(job, [news.tally]).failure(final=False) if job.judge else ""
        halt = halt or (stall(patience, news.tally.trouble) if stalled else failure)
        closing = stalled or len(finished) == len(shards)
        news = await worker.exchange(Order(halt=failure, grace=0 if closing else None))
        finished += news.finished
        halt = halt or ("" if closing else news.halt)
    if news.unsaved:
        halt = f"{len(news.unsaved)} answers could not be saved. {news.tally.trouble}"
    return finished, news.tally, halt

"""A few shards taken to their verdicts in this process, for `preview` and `verify`. No table is written."""

from contextlib import ExitStack

from msgspec import Struct

from toqb_ray.engine.greeting import greet
from toqb_ray.engine.in_process import wait_for, work_here
from toqb_ray.engine.job import Finished, Job, Shard, Tally
from toqb_ray.engine.output import Output
from toqb_ray.engine.preflight import budget_left
from toqb_ray.engine.progress import Watcher
from toqb_ray.llm.spend import Spend
from toqb_ray.settings import Settings
from toqb_ray.store.journal import Index


class LocalRun(Struct, frozen=True):
    job: Job
    """With what was learned of each endpoint."""
    finished: list[Finished]
    tally: Tally
    spend: Spend
    stopped: str


def run_here(settings: Settings, job: Job, shards: list[Shard], watcher: Watcher) -> LocalRun:
    """If the job has an output, its journal gives the answers that it has and keeps the new ones."""
    with ExitStack() as stack:
        if job.output:
            output = stack.enter_context(Output(settings, job))
            greeting, index = output.greet(watcher), output.index
        else:
            greeting, index = greet(job, False, settings.budget, watcher.note), Index()
            for answer in greeting.answers:
                index.count(answer)
        work = work_here(greeting.job, shards, budget_left(settings, index), settings.patience, index)
        finished, tally, stopped = wait_for(work)
    return LocalRun(greeting.job, finished, tally, tally.spend + greeting.spend, stopped)

"""A few items taken to their verdicts in this process, for `preview` and `verify`. Their rows stay in memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.engine.driver.committer import Committer
from toqb_ray.engine.driver.coordinator import Coordinator
from toqb_ray.engine.driver.interrupts import handling_signals
from toqb_ray.engine.driver.judge_check import JudgeCheck
from toqb_ray.engine.driver.runtime import InProcess, wait_for
from toqb_ray.engine.job import Assignment, Finished, Job, Tally
from toqb_ray.engine.planning.plan import Plan
from toqb_ray.engine.planning.staging import Entry, PartitionPlan, write_plan
from toqb_ray.engine.planning.survey import Survey
from toqb_ray.engine.probe import probe_for
from toqb_ray.engine.progress import Watcher
from toqb_ray.errors import StoreError
from toqb_ray.ids import content_mark
from toqb_ray.llm.spend import Spend
from toqb_ray.settings import Settings
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.journal import list_contents
from toqb_ray.store.locations import open_store
from toqb_ray.store.manifest import Manifest
from toqb_ray.store.memory import Memory
from toqb_ray.store.partitions import Partition, bucket_of, index_of
from toqb_ray.store.regroup import regroup
from toqb_ray.store.writer import Writer


class LocalRun(Struct, frozen=True):
    job: Job
    """With what was learned of each endpoint."""
    rows: Dataset
    tally: Tally
    judge: JudgeCheck
    spend: Spend
    to_retry: int
    stopped: str


def run_here(settings: Settings, job: Job, entries: Iterable[Entry], watcher: Watcher, tries_judge: bool) -> LocalRun:
    """If the job has an output, its journal gives the answers that it has and keeps the new ones."""
    memory, made = Memory(), Manifest()

    def record(manifest: Manifest, finished: list[Finished]) -> Manifest:
        nonlocal made
        made = made.with_shares((one.index, one.shares) for one in finished)
        return manifest

    with handling_signals() as interrupt, Writer(open_store(job.output) if job.output else Memory()) as writer:
        before, journal = writer.lock.ledger.spend, list_contents(writer.store)
        job = probe_for(writer, settings, replace(job, lock=writer.lock.name), bool(journal), watcher.note).job
        regroup(writer)
        depth, forgotten = writer.manifest.depth, {one.content for one in writer.manifest.forgotten}
        grouped: dict[Partition, list[Entry]] = defaultdict(list)
        for name, item in entries:
            if content_mark(item.dialogue_id, item.digest) not in forgotten:
                grouped[Partition(depth, index_of(bucket_of(item.dialogue_id, item.digest), depth))].append(
                    (name, item)
                )
        assignments = [
            Assignment(partition, write_plan(memory, PartitionPlan(some)), len(some), {}, journal.around(partition))
            for partition, some in grouped.items()
        ]
        plan = Plan(assignments, Survey(pending=Counter(name for some in grouped.values() for name, _ in some)), [])
        committer = Committer(writer, record)
        coordinator = Coordinator(settings, job, plan, committer, JudgeCheck(job, tries_judge), has_answers=True)
        interrupt.deferred = True
        wait_for(coordinator.work(InProcess(memory, writer.store), interrupt, lambda _: None))
        left = coordinator.left.total()
        stopped = coordinator.halt if left else ""
        try:
            committer.commit(0, interrupt, watcher.note)
        except StoreError as error:
            stopped = f"{coordinator.unsaved:,} answers could not be saved. {error}"
    if interrupt.grace is not None:
        raise KeyboardInterrupt
    spend, tally = writer.lock.ledger.spend - before, next(iter(coordinator.tallies), Tally())
    return LocalRun(job, Dataset(memory, made), tally, coordinator.judge, spend, left, stopped)

"""A few items taken to their verdicts in this process, for `preview`, `verify` and `eval`. Rows stay in memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.engine.batches.runner import BatchRunner, Pass
from toqb_ray.engine.driver.committer import Committer
from toqb_ray.engine.driver.coordinator import Coordinator
from toqb_ray.engine.driver.interrupts import Interrupt, handling_signals
from toqb_ray.engine.driver.judge_check import JudgeCheck
from toqb_ray.engine.driver.runtime import InProcess
from toqb_ray.engine.driver.watchdog import watchdog
from toqb_ray.engine.job import Assignment, Deferral, FinishedPartition, Job, WorkerTotals
from toqb_ray.engine.planning.partition_planner import PlanCounts
from toqb_ray.engine.planning.plan import Plan
from toqb_ray.engine.planning.staging import PartitionPlan, TaskItem, write_plan
from toqb_ray.engine.probe import probe_for
from toqb_ray.engine.progress import NotesOnly, Watcher
from toqb_ray.errors import StoreError, UsageError
from toqb_ray.ids import content_mark
from toqb_ray.llm.spend import Spend
from toqb_ray.privacy.key import save_key
from toqb_ray.settings import Settings
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.journal import list_contents
from toqb_ray.store.manifest import Manifest
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.objects.memory import MemoryStore
from toqb_ray.store.partitions import Partition, bucket_of, index_of
from toqb_ray.store.repartition import repartition
from toqb_ray.store.writer import Writer


class LocalRun(Struct, frozen=True):
    job: Job
    """With what was learned of each endpoint."""
    rows: Dataset
    tally: WorkerTotals
    judge: JudgeCheck
    spend: Spend
    to_retry: int
    stopped: str


def run_here(
    settings: Settings,
    job: Job,
    entries: Iterable[TaskItem],
    watcher: Watcher,
    tries_judge: bool,
    shows_progress: bool = False,
) -> LocalRun:
    """If the job has an output, its journal gives the answers that it has and keeps the new ones."""
    if settings.in_batches and not job.output:
        raise UsageError("Batches need an --output, which keeps the record of them.")
    memory, watcher = MemoryStore(), watcher if shows_progress else NotesOnly(watcher)
    with handling_signals() as interrupt, Writer(open_store(job.output) if job.output else MemoryStore()) as writer:
        if settings.personal_data != "keep":
            save_key(writer.store)
        before, has_answers = writer.ledger.spend, bool(list_contents(writer.store))
        job = probe_for(writer, settings, replace(job, lock=writer.lock.name), has_answers, watcher.note).job
        repartition(writer)
        grouped = _by_partition(entries, writer.manifest)

        def make_pass(deferral: Deferral | None) -> Pass[LocalRun]:
            own = replace(job, deferral=deferral)
            return _make_pass(settings, own, grouped, writer, memory, JudgeCheck(own, tries_judge), interrupt, watcher)

        done, stopped = BatchRunner(settings, job, writer, memory, watcher.note).run(make_pass)
    if interrupt.grace is not None:
        raise KeyboardInterrupt
    done = done or LocalRun(job, Dataset(memory, Manifest()), WorkerTotals(), JudgeCheck(job, False), Spend(), 0, "")
    return replace(done, spend=writer.ledger.spend - before, stopped=stopped or done.stopped)


def _by_partition(entries: Iterable[TaskItem], manifest: Manifest) -> dict[Partition, list[TaskItem]]:
    forgotten = {one.content for one in manifest.forgotten}
    grouped: dict[Partition, list[TaskItem]] = defaultdict(list)
    for name, item in entries:
        if content_mark(item.dialogue_id, item.digest) not in forgotten:
            index = index_of(bucket_of(item.dialogue_id, item.digest), manifest.depth)
            grouped[Partition(manifest.depth, index)].append((name, item))
    return grouped


def _make_pass(
    settings: Settings,
    job: Job,
    grouped: dict[Partition, list[TaskItem]],
    writer: Writer,
    memory: MemoryStore,
    judge: JudgeCheck,
    interrupt: Interrupt,
    watcher: Watcher,
) -> Pass[LocalRun]:
    made, journal = Manifest(), list_contents(writer.store)

    def record(manifest: Manifest, finished: list[FinishedPartition]) -> Manifest:
        nonlocal made
        made = made.with_shards((one.index, one.shards) for one in finished)
        return manifest

    assignments = [
        Assignment(partition, write_plan(memory, PartitionPlan(some)), len(some), {}, journal.around(partition))
        for partition, some in grouped.items()
    ]
    plan = Plan(assignments, PlanCounts(pending=Counter(name for some in grouped.values() for name, _ in some)), [])
    committer = Committer(writer, record)
    coordinator = Coordinator(settings, job, plan, committer, judge, has_answers=True)
    with watchdog(interrupt) as pet:
        coordinator.run(InProcess(memory, writer.store, pet), interrupt, watcher)
    left, stopped = coordinator.left.total(), coordinator.stopped
    try:
        committer.commit(0, interrupt, lambda _: None)
    except StoreError as error:
        stopped = f"{coordinator.unsaved:,} answers could not be saved. {error}"
    interrupt.deferred = False
    done = LocalRun(
        job, Dataset(memory, made), next(iter(coordinator.worker_totals), WorkerTotals()), judge, Spend(), left, stopped
    )
    goes_on = not (stopped or judge.failure or interrupt.grace is not None)
    return Pass(done, job, coordinator.outboxes if goes_on else [], is_complete=goes_on and not left)

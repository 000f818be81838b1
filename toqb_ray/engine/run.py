"""A whole run: check, plan, generate, conclude."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from toqb_ray.corpora.files import InputFile
from toqb_ray.engine.batches.runner import BatchRunner, Pass
from toqb_ray.engine.cluster.private_ray import check_temp_folder
from toqb_ray.engine.cluster.session import in_session, on_a_cluster, ray_session
from toqb_ray.engine.driver.committer import Committer
from toqb_ray.engine.driver.coordinator import Coordinator
from toqb_ray.engine.driver.interrupts import Interrupt, handling_signals
from toqb_ray.engine.driver.judge_check import JudgeCheck
from toqb_ray.engine.driver.manifest_updates import RunRecord, mostly_refused, report_on
from toqb_ray.engine.driver.originals import cost_of_replacing
from toqb_ray.engine.driver.runtime import InProcess
from toqb_ray.engine.driver.upgrade import cost_of_judging, unjudged_queries
from toqb_ray.engine.driver.watchdog import watchdog
from toqb_ray.engine.job import Deferral, Job, Outbox
from toqb_ray.engine.planning.plan import ROWS_READ_HERE, Plan, make_plan
from toqb_ray.engine.planning.target import Target
from toqb_ray.engine.preflight import draft_job, first_items, gold_notices, input_files, load_tasks, need_output
from toqb_ray.engine.probe import ProbedJob, probe_for
from toqb_ray.engine.progress import Summary, Watcher
from toqb_ray.errors import StoreError, UsageError
from toqb_ray.privacy.key import save_key
from toqb_ray.settings import Settings
from toqb_ray.store.journal import JournalListing, list_contents
from toqb_ray.store.layout import REPORT
from toqb_ray.store.manifest import Manifest, Tombstone
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.reviews.decisions import Decision, read_decisions
from toqb_ray.store.writer import Writer
from toqb_ray.tasks.task import Task

_QUERIES_WITHOUT_RAY, _BYTES_WITHOUT_RAY = 3000, 6 * 2**20
"""One core gets through that many, from that much dialogue, in about the time that Ray takes to start and stop."""

_NOTHING_TO_DO = "Nothing has changed since the last run, which left nothing to do."
_AFTER_A_BAD_JUDGE = (
    "Nothing has been published since it came into doubt, and the answers are kept. Name a stronger judge with "
    "--judge MODEL, or leave it to the rules with --judge none."
)


def run(
    settings: Settings, watcher: Watcher, tasks: Sequence[Task] | None = None, forgotten: tuple[Tombstone, ...] = ()
) -> Summary:
    """Raises UsageError for a mistake that was found before spending. `forgotten` adds to the output's own."""
    tasks = tasks or load_tasks(settings)
    job = draft_job(settings, tasks, need_output(settings))
    files = input_files(settings, tasks)
    with ExitStack() as stack:
        interrupt = stack.enter_context(handling_signals(on_a_cluster(settings.address)))
        ray_stack = stack.enter_context(ExitStack())  # stopped last, since stopping it may outlast a signal's grace
        writer = stack.enter_context(Writer(open_store(need_output(settings))))
        return _Run(settings, replace(job, lock=writer.lock.name), files, writer, watcher, ray_stack).go(
            interrupt, forgotten
        )


class _Run:
    def __init__(
        self, settings: Settings, job: Job, files: list[InputFile], writer: Writer, watcher: Watcher, stack: ExitStack
    ) -> None:
        self._settings, self._job, self._files, self._writer, self._watcher = settings, job, files, writer, watcher
        self._record = RunRecord(settings, job, files)
        self._target = Target(settings, list(job.tasks), writer.manifest)
        self._stack = stack
        self._noted: set[str] = set()
        self._has_worked, self._follows_a_crash = False, writer.in_doubt
        self._on_ray = self._store_is_out = False
        self._journal = JournalListing()
        self._deferral: Deferral | None = None
        self._outboxes: list[Outbox] = []
        """These three are the current pass's."""

    def go(self, interrupt: Interrupt, forgotten: tuple[Tombstone, ...]) -> Summary:
        settings, job, writer, note = self._settings, self._job, self._writer, self._watcher.note
        choices = [cost_of_replacing(settings, job, self._files, writer)]
        if stored := unjudged_queries(settings, job, writer.manifest):
            choices.append(cost_of_judging(job, first_items(job, self._files), stored))
        if any(choices):
            return Summary(
                writer.store.root, [], writer.manifest, stopped="\n".join(filter(None, choices)), needs_choice=True
            )
        if settings.personal_data != "keep" and (self._files or settings.examples):
            save_key(writer.store)
        before = writer.ledger.spend
        try:
            if writer.in_doubt:
                writer.sweep()  # until then, a reader of the folders would see a crashed run's rows twice
            exchange = BatchRunner(settings, job, writer, writer.store, note)
            if settings.target:  # reviewers may have added queries, or taken some away
                self._take_in_reviews()
            while True:
                last, stopped = exchange.run(lambda deferral: self._make_pass(deferral, interrupt, forgotten))
                if stopped or not (last and last.complete and self._target.goes_on(writer.manifest)):
                    break
        except KeyboardInterrupt:
            if not writer.manifest.batches:
                raise
            last, stopped = None, "Its batches go on."
        finally:
            with suppress(StoreError):  # the next run sweeps
                if not self._store_is_out:
                    writer.sweep()
        summary = last or Summary(writer.store.root, list(job.tasks), writer.manifest)
        summary = replace(summary, manifest=writer.manifest, spend=writer.ledger.spend - before)
        if stopped:
            return replace(summary, stopped=stopped, interrupted=interrupt.grace is not None)
        if summary.complete and (refused := mostly_refused(writer.manifest, summary.domains)):
            return replace(summary, stopped=refused, needs_choice=True, mostly_refused=True)
        if summary.complete and (shortfall := self._target.shortfall(writer.manifest)):
            return replace(summary, stopped=shortfall, needs_choice=True, misses_target=True)
        return summary

    def _make_pass(
        self, deferral: Deferral | None, interrupt: Interrupt, forgotten: tuple[Tombstone, ...]
    ) -> Pass[Summary]:
        settings, writer = self._settings, self._writer
        self._deferral, self._outboxes = deferral, []
        summary = Summary(writer.store.root, list(self._job.tasks), writer.manifest)
        if self._record.is_finished(writer.manifest) and not self._target.missing(writer.manifest):
            self._watcher.note(_NOTHING_TO_DO)
            self._conclude(Counter(), changed=False)
            return Pass(summary, self._job, is_complete=True)
        if self._has_worked or (deferral and deferral.refusals):  # what has failed has just been tried
            settings = settings.model_copy(update={"retry_failed": False})
            writer.sweep()
        self._journal = list_contents(writer.store)
        tombstones = (*writer.manifest.forgotten, *forgotten)
        while True:
            intake = self._target.intake(writer.manifest)
            plan = make_plan(
                settings, self._job, self._files, intake, writer, self._journal, tombstones, self._map_on_ray
            )
            if self._target.takes(intake, plan, writer.manifest):
                break
        summary = self._carry_out(plan, summary, interrupt)
        if summary.stopped or summary.interrupted or not self._outboxes:
            return Pass(summary, self._job, is_complete=summary.complete)
        return Pass(summary, self._probe.job, self._outboxes)

    @cached_property
    def _probe(self) -> ProbedJob:
        return probe_for(self._writer, self._settings, self._job, bool(self._journal), self._watcher.note)

    def _needs_ray(self, plan: Plan) -> bool:
        settings, survey = self._settings, plan.survey
        # The crash may have been an item's doing, and only a worker in a process of its own can set that item aside.
        if settings.workers or on_a_cluster(settings.address) or self._follows_a_crash:
            return True
        if settings.embedded:  # on Ray too it has one worker, whose threads take the cores
            return False
        queries = sum(count * (1 + len(self._job.tasks[name].variants)) for name, count in survey.pending.items())
        return queries > _QUERIES_WITHOUT_RAY or survey.pending_bytes > _BYTES_WITHOUT_RAY

    def _start_ray(self) -> None:
        """The endpoints are heard first, so that a mistake there does not wait for Ray."""
        if not self._on_ray:
            if not (self._settings.address or in_session()):
                check_temp_folder()
            job = replace(self._probe.job, deferral=self._deferral)
            if not in_session():
                address = self._settings.address
                self._watcher.note(f"Joining Ray at {address}" if address else "Starting Ray")
            self._stack.enter_context(ray_session(self._settings.address, self._settings.workers))
            from toqb_ray.engine.cluster.actors import check_nodes

            check_nodes(job)
            self._on_ray = True

    def _map_on_ray(self, *arguments: Any, **options: Any) -> Iterator[Any]:
        self._start_ray()
        from toqb_ray.engine.cluster.tasks import map_on_ray

        return map_on_ray(*arguments, **options)

    def _carry_out(self, plan: Plan, summary: Summary, interrupt: Interrupt) -> Summary:
        settings, writer, note = self._settings, self._writer, self._note_once
        for notice in plan.notices:
            note(notice)
        if not plan.assignments:
            if not self._has_worked:
                note("Every item's row is up to date.")
            self._conclude(Counter(), changed=False)
            return summary
        if self._probe.exhausted and not (self._journal or settings.batch):
            return replace(summary, stopped=self._probe.exhausted)
        if self._needs_ray(plan):
            self._start_ray()
        for notice in gold_notices(settings, self._job, self._files):
            note(notice)
        writer.manifest = replace(writer.manifest, settings=settings.model_dump(mode="json"))

        decisions = {name: self._decisions(name, plan) for name in self._job.tasks}
        job = replace(self._probe.job, decisions=decisions, deferral=self._deferral)
        earlier = {
            name: one.judged for name, one in writer.manifest.domains.items() if one.judged and name in job.tasks
        }
        judge = JudgeCheck(job, on_trial=True, earlier=earlier if writer.manifest.batches or self._has_worked else None)
        self._has_worked = True
        committer = Committer(writer, self._record.recorder(plan.former_names, judge))
        coordinator = Coordinator(settings, job, plan, committer, judge, bool(self._journal))
        self._work(coordinator, len(plan.assignments), interrupt)
        if coordinator.damaged_answers:
            note(f"{coordinator.damaged_answers} answers in the journal are cut off or damaged, and were ignored.")
        if (failure := judge.failure) or coordinator.denied_outright:
            committer.waiting.clear()
        left, self._outboxes = +coordinator.left, coordinator.outboxes
        stopped = (failure and f"{failure} {_AFTER_A_BAD_JUDGE}") or (coordinator.halt if left else "")
        try:
            # A store that has already outlasted the workers' patience gets one more try.
            committer.commit(0 if coordinator.unfinished else settings.patience, interrupt, self._watcher.note)
            interrupt.deferred = False
            if coordinator.denied_outright:
                raise UsageError(coordinator.halt)
            if not failure:
                self._conclude(left, changed=True)
        except StoreError as error:
            self._store_is_out = True
            lost = f", nor the last {coordinator.unsaved:,} answers" if coordinator.unsaved else ""
            stopped = f"The tables could not be written{lost}. {error}"
        if failure:
            return replace(summary, domains=[], stopped=stopped, needs_choice=True)
        return replace(summary, to_retry=left.total(), stopped=stopped, interrupted=interrupt.grace is not None)

    def _note_once(self, text: str) -> None:
        """Each pass would say the same."""
        if text not in self._noted:
            self._noted.add(text)
            self._watcher.note(text)

    def _take_in_reviews(self) -> bool:
        """Whether there were any."""
        if behind := self._writer.manifest.behind_on_reviews(self._writer.store):
            from toqb_ray.store.reviews.overlay import apply_reviews  # polars is slow to import

            apply_reviews(self._writer)
        return bool(behind)

    def _decisions(self, name: str, plan: Plan) -> dict[str, Decision]:
        store = self._writer.store
        return read_decisions(store, self._writer.manifest.review_files(store, name, *plan.former_names[name]))

    def _work(self, coordinator: Coordinator, partitions: int, interrupt: Interrupt) -> None:
        if self._on_ray:
            from toqb_ray.engine.cluster.actors import OnRay

            workers = self._settings.workers or (1 if self._settings.embedded else None)
            coordinator.run(OnRay(workers, partitions), interrupt, self._watcher)
        else:
            with watchdog(interrupt) as pet:
                coordinator.run(InProcess(self._writer.store, self._writer.store, pet), interrupt, self._watcher)

    def _conclude(self, left: Counter[str], *, changed: bool) -> None:
        """Take in the latest decisions and write the report. Only then is a domain marked as finished."""
        writer = self._writer
        changed = self._take_in_reviews() or changed
        concluded = self._record.concluded(writer.manifest, left)
        if concluded.domains and (changed or concluded != writer.manifest or not writer.store.get(REPORT, (0, 1))):
            self._report(concluded)
        if concluded != writer.manifest:
            writer.commit(concluded)

    def _report(self, manifest: Manifest) -> None:
        if self._on_ray and manifest.rows > ROWS_READ_HERE:
            list(
                self._map_on_ray(report_on, self._writer.store.root, [manifest], cpus=0)
            )  # it must not wait for a node
        else:
            report_on(self._writer.store.root, manifest)

"""A whole run: check the settings, plan, generate, and write the report.

Most runs are one pass of planning and generating. With batches a pass ends where it needs answers, and with `--target`
it takes up only the items that are missing, so those runs make several.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache, cached_property, partial
from typing import Any

from msgspec.structs import replace

from toqb_ray.corpora.files import InputFile
from toqb_ray.engine.batches.runner import BatchRunner, Pass
from toqb_ray.engine.cluster.private_ray import check_temp_folder
from toqb_ray.engine.cluster.session import in_session, on_a_cluster, ray_session
from toqb_ray.engine.confirmations import confirmation_needed, forgotten_model
from toqb_ray.engine.driver.committer import Committer
from toqb_ray.engine.driver.coordinator import Coordinator
from toqb_ray.engine.driver.interrupts import Interrupt, handling_signals
from toqb_ray.engine.driver.judge_check import JudgeCheck
from toqb_ray.engine.driver.manifest_updates import conclude, report_on, take_in_reviews, with_partitions
from toqb_ray.engine.driver.runtime import InProcess
from toqb_ray.engine.driver.watchdog import watchdog
from toqb_ray.engine.job import Deferral, Job, Outbox
from toqb_ray.engine.planning.fingerprints import domain_fingerprints, is_finished
from toqb_ray.engine.planning.plan import ROWS_READ_HERE, Plan, RunPlanner
from toqb_ray.engine.planning.target import Target
from toqb_ray.engine.preflight import draft_job, gold_notices, input_files, load_tasks, need_output
from toqb_ray.engine.probe import ProbedJob, probe_for
from toqb_ray.engine.progress import Summary, Watcher
from toqb_ray.errors import StoreError, UsageError
from toqb_ray.privacy.key import save_key
from toqb_ray.settings import Settings
from toqb_ray.store.journal import JournalListing, list_contents
from toqb_ray.store.manifest import Counts, Manifest, Tombstone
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
        question = forgotten_model(settings, job, writer.store, writer.manifest)
        if question := question or confirmation_needed(settings, job, files, writer.store, writer.manifest):
            return Summary(writer.store.root, [], writer.manifest, stopped=question, obstacle="confirmation")
        if settings.personal_data != "keep" and (files or settings.examples):
            save_key(writer.store)
        job = replace(job, lock=writer.lock.name)
        return _Run(settings, job, files, forgotten, writer, watcher, interrupt, ray_stack).run()


class _Run:
    def __init__(
        self,
        settings: Settings,
        job: Job,
        files: list[InputFile],
        forgotten: tuple[Tombstone, ...],
        writer: Writer,
        watcher: Watcher,
        interrupt: Interrupt,
        ray_stack: ExitStack,
    ) -> None:
        self._settings, self._job, self._files, self._writer = settings, job, files, writer
        self._watcher, self._interrupt, self._ray_stack = watcher, interrupt, ray_stack
        self._fingerprints = domain_fingerprints(settings, job, files)
        self._planner = RunPlanner(settings, job, files, writer, forgotten, self._map_on_ray)
        self._target = Target(settings.target, settings, list(job.tasks), writer.manifest) if settings.target else None
        self._note_once = cache(lambda text: watcher.note(text))  # each pass would say the same
        self._follows_a_crash = writer.in_doubt
        self._has_generated = self._on_ray = self._store_is_down = False
        # The current pass's:
        self._journal = JournalListing()
        self._deferral: Deferral | None = None

    def run(self) -> Summary:
        writer, target, before = self._writer, self._target, self._writer.ledger.spend
        try:
            if writer.in_doubt:
                writer.sweep()  # until then, a reader of the folders would see a crashed run's rows twice
            batches = BatchRunner(self._settings, self._job, writer, writer.store, self._watcher.note)
            if target:  # reviewers may have added queries, or taken some away
                take_in_reviews(writer)
            while True:
                last, stopped = batches.run(self._make_pass)
                if stopped or not (last and last.complete and target and target.needs_another_pass(writer.manifest)):
                    break
        except KeyboardInterrupt:
            if not writer.manifest.batches:
                raise
            last, stopped = None, "Its batches go on."
        finally:
            with suppress(StoreError):  # the next run sweeps
                if not self._store_is_down:
                    writer.sweep()
        summary = replace(last or self._summary(), manifest=writer.manifest, spend=writer.ledger.spend - before)
        if stopped:
            return replace(summary, stopped=stopped, interrupted=self._interrupt.grace is not None)
        if summary.complete and (refused := _mostly_refused(summary)):
            return replace(summary, stopped=refused, obstacle="refusals")
        if summary.complete and target and (shortfall := target.shortfall(writer.manifest)):
            return replace(summary, stopped=shortfall, obstacle="target")
        return summary

    def _summary(self) -> Summary:
        return Summary(self._writer.store.root, list(self._job.tasks), self._writer.manifest)

    def _make_pass(self, deferral: Deferral | None) -> Pass[Summary]:
        settings, manifest = self._settings, self._writer.manifest
        self._deferral = deferral
        lacks_queries = self._target and self._target.missing(manifest)
        if is_finished(settings, self._job, self._fingerprints, manifest) and not lacks_queries:
            self._watcher.note(_NOTHING_TO_DO)
        elif (plan := self._plan()).assignments:
            if self._probe.exhausted and not (self._journal or settings.batch):
                return Pass(replace(self._summary(), stopped=self._probe.exhausted), self._job)
            summary, outboxes = self._generate(plan)
            goes_on = not (summary.stopped or summary.interrupted)
            return Pass(summary, self._probe.job, outboxes if goes_on else [], is_complete=summary.complete)
        elif not self._has_generated:
            self._note_once("Every item's row is up to date.")
        conclude(self._writer, self._fingerprints, self._report, rows_changed=False)
        return Pass(self._summary(), self._job, is_complete=True)

    def _plan(self) -> Plan:
        settings, writer = self._settings, self._writer
        # After an earlier pass or batch, what has failed has just been tried.
        if continues := self._has_generated or bool(self._deferral and self._deferral.refusals):
            writer.sweep(keep=self._planner.staged_files)
        self._journal = list_contents(writer.store)
        make_plan = partial(self._planner.plan, self._journal, settings.retry_failed and not continues)
        if self._target:
            plan = self._target.plan(make_plan, writer.manifest)
        else:
            plan = make_plan(settings.limit or settings.sample, None)
        for notice in plan.notices:
            self._note_once(notice)
        return plan

    def _generate(self, plan: Plan) -> tuple[Summary, list[Outbox]]:
        settings, writer = self._settings, self._writer
        if self._needs_ray(plan):
            self._start_ray()
        for notice in gold_notices(settings, self._job, self._files):
            self._note_once(notice)
        writer.manifest = replace(writer.manifest, settings=settings.model_dump(mode="json"))
        decisions = {name: self._decisions(name, plan) for name in self._job.tasks}
        job = replace(self._probe.job, decisions=decisions, deferral=self._deferral)
        judge = self._judge_check(job)
        committer = Committer(writer, partial(with_partitions, settings, job, plan.former_names, judge))
        coordinator = Coordinator(settings, job, plan, committer, judge, bool(self._journal))
        self._has_generated = True
        self._work(coordinator, len(plan.assignments))
        if damaged := coordinator.damaged_answers:
            self._note_once(f"{damaged} answers in the journal are cut off or damaged, and were ignored.")
        return self._finish(coordinator, committer, judge.failure), coordinator.outboxes

    def _finish(self, coordinator: Coordinator, committer: Committer, judge_failure: str) -> Summary:
        """A pass's last commit, and its report."""
        interrupt, left = self._interrupt, +coordinator.left
        if judge_failure or coordinator.denied_outright:
            committer.waiting.clear()
        stopped = f"{judge_failure} {_AFTER_A_BAD_JUDGE}" if judge_failure else coordinator.stopped
        try:
            # A store that has already outlasted the workers' patience gets one more try.
            committer.commit(0 if coordinator.unfinished else self._settings.patience, interrupt, self._watcher.note)
            interrupt.deferred = False
            if coordinator.denied_outright:
                raise UsageError(coordinator.halt)
            if not judge_failure:
                conclude(self._writer, self._fingerprints | dict.fromkeys(left, ""), self._report, rows_changed=True)
        except StoreError as error:
            self._store_is_down = True
            lost = f", nor the last {coordinator.unsaved:,} answers" if coordinator.unsaved else ""
            stopped = f"The tables could not be written{lost}. {error}"
        if judge_failure:
            return replace(self._summary(), domains=[], stopped=stopped, obstacle="judge")
        return replace(self._summary(), to_retry=left.total(), stopped=stopped, interrupted=interrupt.grace is not None)

    @cached_property
    def _probe(self) -> ProbedJob:
        return probe_for(self._writer, self._settings, self._job, bool(self._journal), self._watcher.note)

    def _decisions(self, name: str, plan: Plan) -> dict[str, Decision]:
        store = self._writer.store
        return read_decisions(store, self._writer.manifest.review_files(store, name, *plan.former_names[name]))

    def _judge_check(self, job: Job) -> JudgeCheck:
        """It goes on from the judge's results in earlier passes."""
        manifest = self._writer.manifest
        domains = manifest.domains if manifest.batches or self._has_generated else {}
        earlier = {name: one.judged for name, one in domains.items() if one.judged and name in job.tasks}
        return JudgeCheck(job, on_trial=True, earlier=earlier)

    def _work(self, coordinator: Coordinator, partitions: int) -> None:
        if self._on_ray:
            from toqb_ray.engine.cluster.actors import OnRay

            workers = self._settings.workers or (1 if self._settings.embedded else None)
            coordinator.run(OnRay(workers, partitions), self._interrupt, self._watcher)
        else:
            with watchdog(self._interrupt) as pet:
                coordinator.run(InProcess(self._writer.store, self._writer.store, pet), self._interrupt, self._watcher)

    def _report(self, manifest: Manifest) -> None:
        output = self._writer.store.root
        if self._on_ray and manifest.rows > ROWS_READ_HERE:
            list(self._map_on_ray(report_on, output, [manifest], cpus=0))  # with no CPU, so that it waits for no node
        else:
            report_on(output, manifest)

    def _needs_ray(self, plan: Plan) -> bool:
        settings, counts = self._settings, plan.counts
        # The crash may have been an item's doing, and only a worker in a process of its own can set that item aside.
        if settings.workers or on_a_cluster(settings.address) or self._follows_a_crash:
            return True
        if settings.embedded:  # on Ray too it has one worker, whose threads take the cores
            return False
        queries = sum(count * (1 + len(self._job.tasks[name].variants)) for name, count in counts.pending.items())
        return queries > _QUERIES_WITHOUT_RAY or counts.pending_bytes > _BYTES_WITHOUT_RAY

    def _start_ray(self) -> None:
        """The endpoints are probed first, so that a mistake there does not wait for Ray."""
        if not self._on_ray:
            if not (self._settings.address or in_session()):
                check_temp_folder()
            job = replace(self._probe.job, deferral=self._deferral)
            if not in_session():
                address = self._settings.address
                self._watcher.note(f"Joining Ray at {address}" if address else "Starting Ray")
            self._ray_stack.enter_context(ray_session(self._settings.address, self._settings.workers))
            from toqb_ray.engine.cluster.actors import check_nodes

            check_nodes(job)
            self._on_ray = True

    def _map_on_ray(self, *arguments: Any, **options: Any) -> Iterator[Any]:
        self._start_ray()
        from toqb_ray.engine.cluster.tasks import map_on_ray

        return map_on_ray(*arguments, **options)


def _mostly_refused(summary: Summary) -> str:
    """Why the run is no success though every item has its row. Empty if most items were answered."""
    domains = summary.manifest.domains
    counts = sum((domains[name].plain for name in summary.domains if name in domains), Counts())
    if counts.failed <= counts.verified + counts.unverified:
        return ""
    return (
        f"{counts.failed:,} of {counts.total:,} items got no answer. `toqb show` gives the endpoint's reasons. "
        "Once their cause is mended, run again with --retry-failed."
    )

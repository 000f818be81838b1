"""A run's hold on its output: what is already finished there, and publishing the rest."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any, Self

from msgspec.structs import replace

from toqb_ray.engine.board import Board
from toqb_ray.engine.greeting import Greeting, greet
from toqb_ray.engine.job import Job
from toqb_ray.engine.judge_check import JudgeCheck
from toqb_ray.engine.plan import Plan
from toqb_ray.engine.preflight import budget_left, budget_used
from toqb_ray.engine.progress import Summary, Watcher
from toqb_ray.errors import DamagedFile, StoreError
from toqb_ray.ids import digest, new_id
from toqb_ray.llm.spend import Amount, Spend
from toqb_ray.paths import PACKAGE
from toqb_ray.settings import Settings
from toqb_ray.store.journal import Answer, Index, compact, write_segment
from toqb_ray.store.locations import absolute, open_store
from toqb_ray.store.lock import Beat, Lock
from toqb_ray.store.manifest import (
    REPORT,
    Manifest,
    check_unclaimed,
    present_parts,
    read_manifest,
    sweep,
    write_manifest,
)
from toqb_ray.version import __version__

_RETRY_SECONDS = 2
_DECIDING_FOLDERS = ("tasks", "checks", "language", "retrieval", "evaluation")


class Output:
    def __init__(self, settings: Settings, job: Job) -> None:
        self.store = open_store(job.output or "")
        self.lock = Lock(self.store, self._settle_crashed)
        self.index = Index()
        self.manifest = Manifest()
        self._settings, self._job = settings, job

    def __enter__(self) -> Self:
        if read_manifest(self.store) is None:  # refuse what is not ours before writing anything there
            check_unclaimed(self.store)
        self.lock.__enter__()
        try:
            self._read_manifest()
        except BaseException:
            self.lock.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.lock.__exit__()

    def greet(self, watcher: Watcher) -> Greeting:
        """Fill the index from the journal, and hear from the endpoints. What that costs is on record too."""
        index = self.index
        index.read(self.store)
        endpoints = self._settings.model_dump(mode="json", include={"model", "base_url", "endpoints", "judge"})
        known_good = bool(index) and endpoints.items() <= self.manifest.settings.items()
        greeting = greet(self._job, known_good, budget_left(self._settings, index), watcher.note)
        if not self.manifest.domains:  # mark a new output as ours before anything else lands in it
            self._write(self.manifest)
        if greeting.answers:
            self._journal("greeting", greeting.answers)
        return greeting

    def unfinished(self, plan: Plan) -> list[str]:
        return [name for name in self._job.assignments if not self._finished(name, plan)]

    def awaiting_judge(self) -> dict[str, int]:
        """By domain, how many items have answers from format 1 that the judge would be paid to read, unasked."""
        manifest, judge = self.manifest, self._settings.model_dump(mode="json")["judge"]
        if not self._job.judge or self._settings.judge_is_given or judge not in (None, manifest.settings.get("judge")):
            return {}
        if manifest.format_version == 1 and not manifest.domains:  # its run never got as far as publishing
            self.index.read(self.store)
            return (
                dict.fromkeys(self._job.assignments, self.index.spend.requests // len(self._job.assignments))
                if self.index
                else {}
            )
        partitions = {name: manifest.domains[name] for name in self._job.assignments if name in manifest.domains}
        counts = {
            name: one.counts.verified + one.counts.unverified for name, one in partitions.items() if one.awaits_judge
        }
        return counts if any(counts.values()) else {}

    def as_it_is(self, watcher: Watcher) -> Summary:
        watcher.note("Nothing has changed since the last run, which left nothing to do.")
        if self.manifest.behind_on_reviews(self.store) or self.store.get(REPORT, (0, 1)) is None:
            self._conclude(self.manifest)
        else:
            self._tidy()
        return Summary(self.store.root, list(self._job.assignments), self.manifest)

    def publish(
        self, board: Board, names: list[str], check: JudgeCheck, unsaved: list[Answer], spend: Spend, watcher: Watcher
    ) -> None:
        """Outlasts an outage of the store for as long as the run's patience. Empties `unsaved` once it is written."""
        deadline = time.monotonic() + self._settings.patience
        while True:
            try:
                if unsaved:
                    self._journal("late", unsaved)
                    unsaved.clear()
                return self._publish(board, names, check, spend, watcher)
            except StoreError as error:
                with suppress(StoreError):  # parts left by this try would show their rows twice
                    self._must_hold_lock()
                    self._read_manifest()
                    sweep(self.store, self.manifest)
                if isinstance(error, DamagedFile) or self.lock.lost or time.monotonic() > deadline:
                    raise
                watcher.note(f"Trying again: {error}")
                time.sleep(_RETRY_SECONDS)

    def presume_spent(self, gap: Amount) -> None:
        """Count against the budget what a dead process may have spent without a record."""
        tokens, usd = max(0, math.ceil(gap.tokens)), max(0, gap.usd)
        if tokens or usd:
            self._journal("presumed", [Answer(new_id(), "", "", prompt_tokens=tokens, usd=usd, presumed=True)])

    def _read_manifest(self) -> None:
        """Parts that someone has deleted are no longer the output's, and their domain is no longer finished."""
        manifest, present, domains = read_manifest(self.store) or Manifest(), present_parts(self.store), {}
        for name, partition in manifest.domains.items():
            if files := [file for file in partition.files if file in present]:
                domains[name] = (
                    partition if files == partition.files else replace(partition, files=files, fingerprint="")
                )
        self.manifest = replace(manifest, domains=domains)

    def _publish(self, board: Board, names: list[str], check: JudgeCheck, spend: Spend, watcher: Watcher) -> None:
        from toqb_ray.store.publish import in_current_format, publish_domain  # polars is slow to import
        from toqb_ray.store.tables import from_lines

        def frames(name: str, table: str) -> Iterator[Any]:
            return (from_lines(table, batch) for batch in board.lines(name, table))

        self._must_hold_lock()
        manifest = in_current_format(self.store, self.manifest)
        domains = dict(manifest.domains)
        paths = digest(sorted(map(absolute, self._settings.input)))
        for name in names:
            old_files = domains[name].files if name in domains else []
            fingerprint = "" if board.to_retry[name] else self._fingerprint(name, board.plan)
            definition = self._job.assignments[name].task.definition
            new_rows = partial(frames, name)
            same_input = name in domains and domains[name].input == paths
            partition = publish_domain(
                self.store, name, new_rows, old_files, definition, fingerprint, watcher.note, same_input
            )
            domains[name] = replace(partition, input=paths, judged=check.of(name))
        self._conclude(replace(manifest, spend=spend, domains=domains))

    def _conclude(self, manifest: Manifest) -> None:
        """Lay reviewers' decisions over the rows, and make them the output's content."""
        from toqb_ray.analysis.report import write_report
        from toqb_ray.store.dataset import Dataset
        from toqb_ray.store.reviews import revised

        reviewed = {
            name: revised(Dataset(self.store, manifest), name) for name in manifest.behind_on_reviews(self.store)
        }
        self._must_hold_lock()
        self._write(replace(manifest, domains=manifest.domains | reviewed))
        self._tidy()
        if self.manifest.domains:
            write_report(Dataset(self.store, self.manifest))

    def _settle_crashed(self, crashed: Beat) -> None:
        if crashed.promise != Amount():
            self.index.read(self.store)
            self.presume_spent(crashed.promise - budget_used(self._settings, self.index))

    def _journal(self, kind: str, answers: list[Answer]) -> None:
        write_segment(self.store, f"{(writer := new_id())}-{kind}", answers)
        self.index.read(self.store, writer)

    def _must_hold_lock(self) -> None:
        if not self.lock.held():
            raise StoreError(f"Another run has taken over {self.store.root}.")

    def _write(self, manifest: Manifest) -> None:
        manifest = replace(
            manifest,
            toqb_version=__version__,
            updated=datetime.now(UTC).isoformat(timespec="seconds"),
            settings=self._settings.model_dump(mode="json"),
        )
        write_manifest(self.store, manifest)
        self.manifest = manifest

    def _tidy(self) -> None:
        sweep(self.store, self.manifest)
        compact(self.store)

    def _finished(self, name: str, plan: Plan) -> bool:
        partition = self.manifest.domains.get(name)
        if partition is None:
            return False
        again = self._settings.retry_failed and partition.counts.failed
        return partition.fingerprint == self._fingerprint(name, plan) and not again

    def _fingerprint(self, name: str, plan: Plan) -> str:
        assignment, content = self._job.assignments[name], plan.shares[name].content.hexdigest()
        return digest(content, assignment.task.version, replace(assignment.policy, planted=frozenset()), _code_digest())


@cache
def _code_digest() -> str:
    """New checks re-judge stored answers, whether they come with a release or with an edit."""
    files = (path for folder in _DECIDING_FOLDERS for path in sorted((PACKAGE / folder).rglob("*.*")))
    return digest([path.read_bytes() for path in files if path.suffix != ".pyc"])

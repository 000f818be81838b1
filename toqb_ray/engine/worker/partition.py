"""A partition that a worker has open: its items and stored answers, read once, and its rows, written at the end."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest

from msgspec.structs import replace

from toqb_ray.checks.variants import Variant
from toqb_ray.engine.job import Assignment, FinishedPartition, Job, Outbox
from toqb_ray.engine.planning.staging import PartitionPlan, read_plan, write_outbox
from toqb_ray.engine.worker.journal_writer import JournalWriter
from toqb_ray.engine.worker.ruling_group import RulingGroup
from toqb_ray.store.journal import AnswersByKey, lines_of, read_folder, read_unfiled
from toqb_ray.store.manifest import Shard
from toqb_ray.store.objects.protocol import Store
from toqb_ray.tasks.domain_task import PreparedSource
from toqb_ray.tasks.rounds.bundles import Bundle, group_requests
from toqb_ray.tasks.rounds.item_rounds import Rounds
from toqb_ray.tasks.rounds.policy import format_1_keys
from toqb_ray.tasks.rounds.requests import PendingRequest
from toqb_ray.tasks.rows import Rows, joined, stored_calls
from toqb_ray.tasks.task import Skip
from toqb_ray.tasks.variants.prepared import PreparedVariant


class OpenPartition:
    def __init__(self, job: Job, assignment: Assignment, store: Store, journal: Store) -> None:
        """It blocks on the stores, as `write` does, so both are called in a thread."""
        self.assignment = assignment
        self.plan: PartitionPlan = read_plan(store, assignment.plan)
        self._job, self._store = job, store
        self._refusals = job.deferral.refusals if job.deferral else {}
        partition, contents = assignment.partition, assignment.journal
        own = read_folder(journal, partition)
        others = (read_folder(journal, folder) for folder in contents.folders - {partition})
        self.stored = AnswersByKey(lines_of(data for segments in [own, *others] for data in segments.values()))
        self.of_format_1 = (
            read_unfiled(journal, contents.unfiled, set(self._format_1_keys())) if contents.unfiled else AnswersByKey()
        )
        self.journal = JournalWriter(journal, partition, own, job.lock)
        self.rows = [
            Rows(item, job.tasks[name].policy.model, job.tasks[name].fingerprint(item))
            for name, item in self.plan.entries
        ]
        self.statuses: dict[str, Counter[str]] = defaultdict(Counter)
        self.item_tasks: set[asyncio.Task[None]] = set()
        self.groups: dict[str, RulingGroup] = {}
        """By task, the latest."""
        self.deferred: dict[int, list[PendingRequest]] = defaultdict(list)
        """By place in the plan."""
        self._outbox: Outbox | None = None

    def variants_due(self, at: int, ended: Rounds) -> list[tuple[Variant, PreparedVariant, Rows]]:
        """None unless the item has a plain query to publish, which may be a reviewer's."""
        (name, item), rows, prepared = self.plan.entries[at], self.rows[at], ended.prepared
        task, decision = self._job.tasks[name], self._job.decisions.get(name, {}).get(item.id)
        due = [] if item.queries else [one for one in task.variants if one.name not in item.settled]
        if not (due and isinstance(prepared, PreparedSource) and (row := rows.published(decision))):
            return []
        calls = stored_calls(row["calls"])
        if row["score"] is None:
            plain = replace(prepared.check_against(row["query"], calls or None), query=row["query"])
        else:
            plain = ended.ranked()[0].verdict
        if decision and decision.own_gold and decision.calls == row["calls"]:
            plain = replace(plain, calls=prepared.as_gold(calls or ()))
        fingerprint = task.fingerprint(item)
        return [
            (one, PreparedVariant(one, prepared, plain), rows.add_variant(one.name, fingerprint, row)) for one in due
        ]

    def refusal_of(self, asks: list[PendingRequest]) -> str:
        """Why the last batches were refused one of these requests, if they were."""
        return next(filter(None, (self._refusals.get(ask.blank_answer.question) for ask in asks)), "")

    def write(self) -> dict[str, Shard | None]:
        from toqb_ray.store.tables.publish import publish  # polars is slow to import

        if bundles := list(self._bundles()):
            self._outbox = Outbox(self.assignment.partition, write_outbox(self._store, bundles), len(bundles))
        by_task: dict[str, list[Rows]] = defaultdict(list)
        for (name, _), rows in zip(self.plan.entries, self.rows, strict=True):
            by_task[name].append(rows)
        lines = {name: joined(rows) for name, rows in by_task.items()}
        index, shards = self.assignment.partition.index, self.assignment.shards
        return publish(self._store, index, shards, self.plan.changes, lines, self._job.decisions)

    def finished(self, shards: dict[str, Shard | None]) -> FinishedPartition:
        pairs = zip(self.plan.entries, self.rows, strict=True)
        to_retry = Counter(name for (name, _), rows in pairs if rows.unfinished)
        index = self.assignment.partition.index
        return FinishedPartition(index, shards, dict(self.statuses), to_retry, self.stored.damaged, self._outbox)

    def _bundles(self) -> Iterator[Bundle]:
        """No two asks of one item share a request, or the judge could tell a planted fault by its neighbour."""
        refused = self._refusals
        seen: set[str] = set()
        for layer in zip_longest(*(asks for _, asks in sorted(self.deferred.items()))):
            asks = {ask.blank_answer.question: ask for ask in layer if ask and ask.blank_answer.question not in seen}
            seen |= asks.keys()  # two domains may ask the same
            yield from (Bundle.of([ask]) for question, ask in asks.items() if question in refused)
            others = [ask for question, ask in asks.items() if question not in refused]
            yield from (
                Bundle.of([others[at] for at in some]) for some in group_requests(others, self._job.cases_a_ruling)
            )

    def _format_1_keys(self) -> Iterator[str]:
        for name, item in self.plan.entries:
            one = self._job.tasks[name]
            with suppress(Exception):  # it will be raised again in the item's turn, and become its row
                if not isinstance(prepared := one.task.prepare_item(item), Skip):
                    for keys in format_1_keys(item, prepared, one.policy):
                        yield from keys

"""A run whose requests are answered later. It goes in passes, with a round trip of batches after each.

A pass takes every item as far as the journal allows, and leaves what each needs next in an outbox. No pass begins
while a batch is pending, so nothing is asked for twice.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, TypeVar

from msgspec.structs import astuple

from toqb_ray.engine.batches.files import how_to_answer, ingest_files, write_requests
from toqb_ray.engine.batches.packing import PlannedLine, pack, plan_lines
from toqb_ray.engine.batches.provider import BatchesHalted, ProviderBatches
from toqb_ray.engine.batches.record import BatchFeedback, BatchRecord
from toqb_ray.engine.job import Deferral, Job, Outbox
from toqb_ray.engine.planning.staging import read_outbox
from toqb_ray.engine.preflight import budget_left
from toqb_ray.errors import UsageError
from toqb_ray.llm.pacing.quota import SPENT, EndpointState
from toqb_ray.llm.prices import BATCH
from toqb_ray.llm.spend import UNLIMITED, Amount, dollars
from toqb_ray.settings import Settings
from toqb_ray.store.manifest import SentBatch
from toqb_ray.store.objects.locations import absolute
from toqb_ray.store.objects.protocol import Store
from toqb_ray.store.writer import Writer

T = TypeVar("T")

_WORTH_SENDING = 0.25
"""The share of a budget that must be left to send only some of the requests. A round trip may take a day."""


@dataclass
class Pass(Generic[T]):
    result: T
    job: Job
    """With what was learned of each endpoint."""
    outboxes: list[Outbox] = field(default_factory=list)
    """Empty if the pass was stopped."""
    is_complete: bool = False


class BatchRunner:
    def __init__(
        self, settings: Settings, job: Job, writer: Writer, staging: Store, note: Callable[[str], None]
    ) -> None:
        self._settings, self._writer, self._staging, self._note = settings, writer, staging, note
        self._folder = settings.batch_files and absolute(settings.batch_files)
        self._record = BatchRecord(writer)
        self._provider = ProviderBatches(
            self._record, [state.endpoint for state in job.endpoint_states], settings.patience, note
        )

    def run(self, make_pass: Callable[[Deferral | None], Pass[T]]) -> tuple[T | None, str]:
        """The last pass's result, and why the batches stopped short, if they did. A pass with no deferral is live."""
        settings, record, last = self._settings, self._record, None
        try:
            while not (stopped := self._collect()):
                last = make_pass(Deferral(record.feedback.refusals) if settings.in_batches else None)
                if 0 < sum(one.requests for one in last.outboxes) <= settings.live_remainder:
                    last = make_pass(None)
                if last.is_complete:
                    record.clear()
                if not last.outboxes or (stopped := self._no_progress() or self._send(last)):
                    break
        except BatchesHalted as error:
            stopped = str(error)
        return last.result if last else None, stopped

    def _collect(self) -> str:
        """Ingest what has come back. Returns why no pass can begin yet, if none can."""
        record, is_live = self._record, not self._settings.in_batches
        if awaited := ingest_files(record, self._folder, self._note):
            if not self._folder:
                raise UsageError(f"The output was begun with --batch-files. {how_to_answer(awaited)}")
            return how_to_answer(awaited)
        self._provider.poll()
        if record.pending and (is_live or self._folder):
            ids = ", ".join(batch.id for batch in record.pending.values())
            raise UsageError(f"The provider is still at work on {ids}. Wait for it with --batch, or cancel it there.")
        self._provider.wait_until(lambda: not record.pending)
        return ""

    def _no_progress(self) -> str:
        """Why to stop, if the last round trip brought nothing, since the next would go the same way."""
        feedback, self._record.feedback = self._record.feedback, BatchFeedback()
        if not (errors := feedback.errors.most_common(3)):
            return ""
        if not (feedback.made_progress or feedback.refusals):
            return " ".join(["The last batches brought no answer.", *(f"{count:,}: {text}" for text, count in errors)])
        self._note(f"Of the last batches' requests, {errors[0][1]:,} got: {errors[0][0]}")
        return ""

    def _send(self, done: Pass[T]) -> str:
        """Returns why the run cannot go on to another pass, if it cannot."""
        job, record = done.job, self._record
        prefix, paths, sent = f"{len(record.batches) + 1:03}", [], False
        # Rulings go first, since they finish what has been paid for.
        kinds = (job.endpoint_states[job.judging[0]], True), (job.endpoint_states[job.generating[0]], False)
        if short := self._shortfall(line for kind in kinds for line in self._lines(done.outboxes, *kind)):
            least = (0 if cap == math.inf else cap * _WORTH_SENDING for cap in astuple(self._settings.budget))
            if not budget_left(self._settings, self._writer).covers(Amount(*least)):
                return f"{SPENT} {short}"
            self._note(f"The budget holds some requests back. {short}")
        for state, rulings in kinds:
            endpoint, dialect = state.endpoint, record.dialect(state)
            rates = endpoint.price.at(BATCH).model_dump() if endpoint.price else None
            place = self._folder or "", endpoint.base_url or "", endpoint.model or ""
            room = partial(self._room, endpoint.model)
            for file in pack(self._lines(done.outboxes, state, rulings), dialect, prefix, room):
                if not self._folder:
                    self._provider.wait_for_room(endpoint.model, file.prompt_tokens)
                sizes = len(file.lines), file.prompt_tokens, file.most
                record.open(file.name, SentBatch(time.time(), *place, *sizes, dialect, rates), file.infos)
                sent = True
                if self._folder:
                    paths.append(write_requests(self._folder, file.name, b"".join(file.lines)))
                else:
                    self._provider.submit(file.name, b"".join(file.lines))
        return SPENT if not sent else how_to_answer(paths) if paths else ""

    def _room(self, model: str | None) -> tuple[Amount, float]:
        return budget_left(self._settings, self._writer), self._provider.queue_limit(model)

    def _shortfall(self, lines: Iterable[PlannedLine]) -> str:
        """What the budget lacks for all of the lines, if anything."""
        if self._settings.budget == UNLIMITED:
            return ""
        lack = sum((line.most for line in lines), Amount()) - budget_left(self._settings, self._writer)
        more = [dollars(lack.usd)] * (lack.usd > 0) + [f"{lack.tokens:,.0f} tokens"] * (lack.tokens > 0)
        return f"To reserve the most that all of them can cost, it needs {' and '.join(more)} more." if more else ""

    def _lines(self, outboxes: list[Outbox], state: EndpointState, rulings: bool) -> Iterator[PlannedLine]:
        """Of the judge's requests, or else of all the others."""
        dialect = self._record.dialect(state)
        for outbox in sorted(outboxes, key=lambda one: one.partition):
            for bundle in read_outbox(self._staging, outbox.name):
                if bool(bundle.blank_answers[0].judged) == rulings:
                    yield from plan_lines(outbox.partition, bundle, state.endpoint, dialect)

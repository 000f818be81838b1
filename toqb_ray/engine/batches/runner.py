"""A run whose requests are answered later. It goes in passes, with an exchange of batches after each.

A pass takes every item as far as the journal allows, and leaves what each needs next in an outbox. No pass begins
while a batch is out, so nothing is asked for twice.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, TypeVar

from msgspec.structs import astuple

from toqb_ray.engine.batches.files import how_to_answer, take_in_files, write_requests
from toqb_ray.engine.batches.packing import packs
from toqb_ray.engine.batches.provider import OutOfReach, Provider
from toqb_ray.engine.batches.record import BatchRecord
from toqb_ray.engine.job import Deferral, Job, Outbox
from toqb_ray.engine.planning.staging import read_outbox
from toqb_ray.engine.preflight import budget_left
from toqb_ray.errors import UsageError
from toqb_ray.llm.pacing.quota import SPENT
from toqb_ray.llm.prices import BATCH
from toqb_ray.llm.spend import UNLIMITED, Amount, dollars
from toqb_ray.settings import Settings
from toqb_ray.store.manifest import SentBatch
from toqb_ray.store.objects.locations import absolute
from toqb_ray.store.objects.protocol import Store
from toqb_ray.store.partitions import Partition
from toqb_ray.store.writer import Writer
from toqb_ray.tasks.rounds.bundles import Bundle

T = TypeVar("T")

_LAST_OF_A_BUDGET = 0.25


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
        self._provider = Provider(
            self._record, [state.endpoint for state in job.endpoint_states], settings.patience, note
        )

    def run(self, make_pass: Callable[[Deferral | None], Pass[T]]) -> tuple[T | None, str]:
        """The last pass's result, and why the exchanges stopped short, if they did. A pass with no deferral is live."""
        settings, record, last = self._settings, self._record, None
        try:
            while not (stopped := self._settle()):
                last = make_pass(Deferral(record.refusals) if settings.in_batches else None)
                if 0 < sum(one.requests for one in last.outboxes) <= settings.live_remainder:
                    last = make_pass(None)
                if last.is_complete:
                    record.clear()
                if not last.outboxes or (stopped := self._fruitless() or self._send(last)):
                    break
        except OutOfReach as error:
            stopped = str(error)
        return last.result if last else None, stopped

    def _settle(self) -> str:
        """Take in what has come back. Returns why no pass can begin yet, if none can."""
        record, is_live = self._record, not self._settings.in_batches
        if awaited := take_in_files(record, self._folder, self._note):
            if not self._folder:
                raise UsageError(f"The output was begun with --batch-files. {how_to_answer(awaited)}")
            return how_to_answer(awaited)
        self._provider.look()
        if record.out and (is_live or self._folder):
            ids = ", ".join(batch.id for batch in record.out.values())
            raise UsageError(f"The provider is still at work on {ids}. Wait for it with --batch, or cancel it there.")
        self._provider.wait_until(lambda: not record.out)
        return ""

    def _fruitless(self) -> str:
        """An exchange that brought nothing would bring nothing again."""
        record = self._record
        troubles, is_news = record.troubles.most_common(3), record.answered or record.learned or record.refusals
        record.troubles, record.answered, record.learned, record.refusals = Counter(), 0, False, {}
        if troubles and not is_news:
            return " ".join(
                ["The last batches brought no answer.", *(f"{count:,}: {text}" for text, count in troubles)]
            )
        if troubles:
            self._note(f"Of the last batches' requests, {troubles[0][1]:,} got: {troubles[0][0]}")
        return ""

    def _send(self, done: Pass[T]) -> str:
        job, record = done.job, self._record
        prefix, files, sent = f"{len(record.batches) + 1:03}", [], 0
        # Rulings go first, since they finish what has been paid for.
        kinds = (job.judging[0], True), (job.generating[0], False)
        if short := self._shortfall(done, kinds):
            if not budget_left(self._settings, self._writer).covers(self._worth_an_exchange()):
                return f"{SPENT} {short}"
            self._note(f"The budget holds some requests back. {short}")
        for endpoint_id, rulings in kinds:
            endpoint, dialect = job.endpoint_states[endpoint_id].endpoint, record.dialect(job, endpoint_id)
            rates = endpoint.price.at(BATCH).model_dump() if endpoint.price else None
            place = self._folder or "", endpoint.base_url or "", endpoint.model or ""
            room = partial(self._room, endpoint.model)
            for pack in packs(self._bundles(done.outboxes, rulings), endpoint, dialect, prefix, room):
                if not self._folder:
                    self._provider.wait_for_room(endpoint.model, pack.tokens)
                sizes = len(pack.lines), pack.tokens, pack.most
                record.open(pack.name, SentBatch(time.time(), *place, *sizes, dialect, rates), pack.slips)
                sent += 1
                if self._folder:
                    files.append(write_requests(self._folder, pack.name, b"".join(pack.lines)))
                else:
                    self._provider.submit(pack.name, b"".join(pack.lines))
        return SPENT if not sent else how_to_answer(files) if files else ""

    def _room(self, model: str | None) -> tuple[Amount, float]:
        return budget_left(self._settings, self._writer), self._provider.queue_limit(model)

    def _shortfall(self, done: Pass[T], kinds: Sequence[tuple[int, bool]]) -> str:
        """What the budget lacks for all that the pass has left, if anything."""
        most = Amount()
        for endpoint_id, rulings in kinds if self._settings.budget != UNLIMITED else ():
            for _, bundle in self._bundles(done.outboxes, rulings):
                sizes = bundle.request.most_prompt_tokens, bundle.request.n * bundle.request.cap
                most += done.job.endpoint_states[endpoint_id].endpoint.most(*sizes, in_a_batch=True)
        lack = most - budget_left(self._settings, self._writer)
        more = [dollars(lack.usd)] * (lack.usd > 0) + [f"{lack.tokens:,.0f} tokens"] * (lack.tokens > 0)
        return f"To reserve the most that all of them can cost, it needs {' and '.join(more)} more." if more else ""

    def _worth_an_exchange(self) -> Amount:
        """Each may take a day, so the last of a budget is left unspent."""
        return Amount(*(0 if cap == math.inf else cap * _LAST_OF_A_BUDGET for cap in astuple(self._settings.budget)))

    def _bundles(self, outboxes: list[Outbox], rulings: bool) -> Iterator[tuple[Partition, Bundle]]:
        for outbox in sorted(outboxes, key=lambda one: one.partition):
            for bundle in read_outbox(self._staging, outbox.name):
                if bool(bundle.blank_answers[0].judged) == rulings:
                    yield outbox.partition, bundle

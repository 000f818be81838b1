"""Batches at a provider: sent within its queue's limit, polled, ingested, and their files deleted."""

import math
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from toqb_ray.engine.batches.record import BatchRecord
from toqb_ray.engine.event_loop import run_to_end
from toqb_ray.errors import UsageError
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.http.batch_api import ENDED, BatchApi, is_queue_full
from toqb_ray.llm.http.batch_lines import read_results
from toqb_ray.llm.http.failures import Failure
from toqb_ray.llm.spend import Amount, Ledger

if TYPE_CHECKING:
    from openai.types import Batch

T = TypeVar("T")

FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 60.0
_FILE_LIFETIME = 30 * 86_400
_LEAST_QUEUE = 90_000
"""The tokens that a queue is taken to hold at least, if its error states no limit."""
_SHARE_OF_THE_QUEUE = 0.8
"""Our count of a prompt's tokens is an estimate."""


class BatchesHalted(Exception):
    """The run has to stop, as when the provider cannot be reached. A later run ingests the pending batches."""


class ProviderBatches:
    def __init__(
        self, record: BatchRecord, endpoints: list[Endpoint], patience: float, note: Callable[[str], None]
    ) -> None:
        self._record, self._patience, self._note = record, patience, note
        # A key goes only to this run's own endpoints, whatever address a manifest names.
        self._endpoints = {one.base_url or "": one for one in reversed(endpoints)}
        self._reported: dict[str, tuple[str, int]] = {}
        """Each batch's last status, and the tenths of it that were done."""
        self._stop = ""
        """Why to stop, once the batch in hand is on record."""

    def queue_limit(self, model: str | None) -> float:
        limits = [one.queue_limit for one in self._record.batches.values() if one.model == model and one.queue_limit]
        return min(limits, default=math.inf)

    def wait_for_room(self, model: str | None, tokens: int) -> None:
        def has_room() -> bool:
            queued = self._queued(model)
            # One that is being validated may yet show the limit.
            known = all(self._reported.get(name) != ("validating", 0) for name in queued)
            return not queued or (known and sum(queued.values()) + tokens <= self.queue_limit(model))

        self.wait_until(has_room)

    def submit(self, name: str, lines: bytes) -> None:
        """Never retried, since that could make a second batch."""
        endpoint = self._endpoints[self._record.batches[name].base_url]
        try:
            batch = run_to_end(BatchApi(endpoint).submit(name, lines))
        except Failure as failure:
            if failure.is_fatal:  # no batch was made, though its file may be there
                with suppress(Failure):
                    run_to_end(BatchApi(endpoint).find(name, time.time()))
                self._record.update(name, pending=False)
                raise BatchesHalted(f"{endpoint.explain(failure)} --batch needs a Batch API like OpenAI's.") from None
            self._failed(name, failure)
            self._poll_batch(name)
        else:
            self._record.update(name, id=batch.id)
            self._report(name, batch)

    def wait_until(self, condition: Callable[[], bool]) -> None:
        pause = FIRST_PAUSE
        while not condition():
            self.poll()
            if not condition():
                time.sleep(pause)
                pause = min(1.3 * pause, _LONGEST_PAUSE)

    def poll(self) -> None:
        """Ingest every batch that has ended."""
        for name, sent in self._record.batches.items():
            if not sent.folder and (sent.pending or sent.id):
                self._poll_batch(name)

    def _poll_batch(self, name: str) -> None:
        record, sent = self._record, self._record.batches[name]
        if time.time() - sent.created > _FILE_LIFETIME + 86_400:
            self._note(f"The results of batch {name} are no longer kept. All that it could cost counts as spent.")
            record.update(name, Ledger().presuming(sent.most) if sent.pending else Ledger(), pending=False, id="")
            return
        if sent.base_url not in self._endpoints:
            raise UsageError(f"Batch {name} is out at {sent.base_url}. Run with that --base-url, to take it in.")
        endpoint = self._endpoints[sent.base_url]
        api = BatchApi(endpoint)
        batch = self._with_retries(endpoint, lambda: api.get(sent.id) if sent.id else api.find(name, sent.created))
        if batch is None:
            record.update(name, pending=False)
        else:
            if not sent.id:
                record.update(name, id=batch.id)
            self._report(name, batch)
            if batch.status in ENDED:
                self._close(name, batch, api, endpoint)
        if stop := self._stop:
            self._stop = ""
            raise BatchesHalted(stop)

    def _close(self, name: str, batch: "Batch", api: BatchApi, endpoint: Endpoint) -> None:
        record, sent = self._record, self._record.batches[name]
        if sent.pending:
            for error in ((batch.errors and batch.errors.data) or [])[:1]:
                self._failed(name, Failure("refused", f"{error.code}: {error.message}"))
            results = [one for one in read_results(self._with_retries(endpoint, lambda: api.results(batch))) if one]
            ours = {one.custom_id for one in results if one.custom_id.startswith(name) and one.response}
            if (unread := (batch.request_counts.completed if batch.request_counts else 0) - len(ours)) > 0:
                share = Amount(sent.most.tokens * unread / sent.lines, sent.most.usd * unread / sent.lines)
                record.ingest(name, results, Ledger().presuming(share))
                record.update(name, id="")
                raise BatchesHalted(
                    f"{unread:,} results of batch {batch.id} are missing or unreadable. They count as spent, and its "
                    "files are left at the provider. Running again asks for them anew."
                )
            record.ingest(name, results)
            if not (results or batch.errors):
                record.feedback.errors[f"a batch {batch.status} with no results"] += 1
            if batch.status == "cancelled":
                self._stop = f"Batch {batch.id} was cancelled. What it had finished is kept."
        try:
            self._with_retries(endpoint, lambda: api.delete_files(batch))
        except BatchesHalted as error:
            self._note(f"Delete the files of batch {batch.id} yourself. {error}")
        record.update(name, id="")

    def _queued(self, model: str | None) -> dict[str, int]:
        return {name: one.prompt_tokens for name, one in self._record.pending.items() if one.model == model}

    def _failed(self, name: str, failure: Failure) -> None:
        record = self._record
        record.feedback.errors[str(failure)] += 1
        if is_queue_full(failure):
            model, stated = record.batches[name].model, failure.figure("limit(?: is)?")
            queued = sum(self._queued(model).values())
            most, least = _SHARE_OF_THE_QUEUE * (stated or math.inf), _SHARE_OF_THE_QUEUE * (stated or _LEAST_QUEUE) / 2
            if queued <= least:
                self._stop = f"Other batches fill the provider's queue ({failure}). Run again when they have ended."
            else:
                record.feedback.made_progress |= len(record.pending) > 1 or record.batches[name].lines > 1
                record.update(name, queue_limit=round(most if most < queued else max(queued / 2, least)))

    def _report(self, name: str, batch: "Batch") -> None:
        lines = self._record.batches[name].lines
        done = batch.request_counts.completed + batch.request_counts.failed if batch.request_counts else 0
        if self._reported.get(name) != (step := (batch.status, 10 * done // lines)):
            self._reported[name] = step
            self._note(f"Batch {batch.id}: {batch.status.replace('_', ' ')}, {done:,} of {lines:,} requests done.")

    def _with_retries(self, endpoint: Endpoint, call: Callable[[], Coroutine[Any, Any, T]]) -> T:
        deadline, pause = time.monotonic() + self._patience, FIRST_PAUSE
        while True:
            try:
                return run_to_end(call())
            except Failure as failure:
                if failure.is_fatal or failure.kind == "refused":
                    raise BatchesHalted(
                        f"{endpoint.label} refused a request about its batches ({failure}). "
                        "Check that it has a Batch API, and that the key is the one that made them."
                    ) from None
                if time.monotonic() > deadline:
                    raise BatchesHalted(f"{endpoint.label} cannot be reached ({failure}). Its batches go on.") from None
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

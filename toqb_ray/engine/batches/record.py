"""An output's batches on record, and their results on the way into the journal.

- A batch is committed, with the most that it can cost, before it is sent. So none is ever without a record.
- A file in `batches/` has a LineInfo for each line, which says where its answer belongs. It holds no text.
- Answers are written before the commit that counts their cost and marks their lines as ingested. After a kill between
  the two they are written again under the same ids, of which the journal keeps one.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct, msgpack
from msgspec.structs import replace

from toqb_ray.errors import DamagedFile
from toqb_ray.ids import digest
from toqb_ray.llm.http.batch_lines import BatchResult
from toqb_ray.llm.http.dialect import Dialect
from toqb_ray.llm.http.failures import Failure
from toqb_ray.llm.pacing.quota import EndpointState
from toqb_ray.llm.prices import Rates
from toqb_ray.llm.request import Reply
from toqb_ray.llm.spend import Ledger
from toqb_ray.store.journal import Answer, encode_answers, write_segment
from toqb_ray.store.layout import BATCHES
from toqb_ray.store.manifest import SentBatch
from toqb_ray.store.partitions import Partition
from toqb_ray.store.writer import Writer
from toqb_ray.tasks.rounds.bundles import Bundle


class LineInfo(Struct, frozen=True, array_like=True):
    partition: Partition
    bundle: Bundle
    """Its request has no messages, and only the names of its parameters."""
    prompt_tokens: int

    @classmethod
    def of(cls, partition: Partition, bundle: Bundle) -> "LineInfo":
        request = bundle.request
        outline = {"sampling": dict.fromkeys(request.sampling), "schema": request.schema and {"type": "object"}}
        return cls(partition, replace(bundle, request=replace(request, messages=(), **outline)), request.prompt_tokens)


@dataclass
class BatchFeedback:
    """What came back in one round trip, apart from the answers."""

    refusals: dict[str, str] = field(default_factory=dict)
    """By `Answer.question`, why the endpoint will not answer. Empty if it was asked in a group, and should go alone."""
    errors: Counter[str] = field(default_factory=Counter)
    made_progress: bool = False
    """Something was answered, or was learned of the endpoint, so another round trip would not go the same way."""


class BatchRecord:
    def __init__(self, writer: Writer) -> None:
        self.feedback = BatchFeedback()
        self._writer = writer

    @property
    def batches(self) -> dict[str, SentBatch]:
        return self._writer.manifest.batches

    @property
    def pending(self) -> dict[str, SentBatch]:
        return {name: batch for name, batch in self.batches.items() if batch.pending}

    def dialect(self, state: EndpointState) -> Dialect:
        """What the probe found, less what results have refused. With no probe, every candidate is a line."""
        dialect = state.dialect if state.proven else Dialect(most_n=1)
        for batch in self.batches.values():
            if batch.model == state.endpoint.model:
                dialect &= batch.learned
        return dialect

    def open(self, name: str, batch: SentBatch, lines: list[LineInfo]) -> None:
        self._writer.store.put(_line_infos_file(name), msgpack.encode(lines))
        self._commit(name, batch)

    def update(self, name: str, spent: Ledger | None = None, **changes: Any) -> None:
        self._commit(name, replace(self.batches[name], **changes), spent)

    def ingest(self, name: str, results: Iterable[BatchResult], presumed: Ledger | None = None) -> None:
        """Journals the results, and ends the batch's wait. Lines that an earlier call ingested are passed over."""
        batch, lines = self.batches[name], self._line_infos(name)
        rates = Rates.model_validate(batch.rates) if batch.rates else None
        ingested, learned, refusals = int(batch.ingested, 16), batch.learned, []
        answers: dict[Partition, list[Answer]] = defaultdict(list)
        for result in results:
            number = result.custom_id.rpartition("-")[2]
            if (
                result.batch != name
                or not number.isdecimal()
                or (at := int(number)) >= len(lines)
                or ingested >> at & 1
            ):
                continue
            line, id = lines[at], digest(result.custom_id)[:16]
            try:
                reply = result.reply(line.bundle.request)
                ingested |= 1 << at
                self.feedback.made_progress = True
            except Failure as failure:
                if not batch.pending:  # its failures were counted when it first came back
                    continue
                if plainer := batch.dialect.without(failure, line.bundle.request):
                    learned &= plainer
                    self.feedback.made_progress = True
                    continue
                self.feedback.errors[str(failure)] += 1
                if failure.kind in ("unfit", "too_large", "refused"):
                    refusals.append((line, failure))
                if not (failure.billed or failure.maybe_billed):
                    continue
                at_most = Reply((), line.prompt_tokens, line.bundle.request.n * line.bundle.request.cap)
                reply, id = failure.billed or at_most, digest(result.custom_id, "failed")[:16]
            answers[line.partition] += _answers(line, id, reply, rates)
        has_answered = ingested or any(int(one.ingested, 16) for one in self.batches.values())
        for line, refusal in refusals:
            # An endpoint that has answered nothing may be refusing the settings, which can be mended.
            if refusal.kind != "refused" or has_answered:
                reason = f"refused by the endpoint: {refusal}" if len(line.bundle.blank_answers) == 1 else ""
                self.feedback.refusals |= {blank_answer.question: reason for blank_answer in line.bundle.blank_answers}
        if answers or batch.pending:
            spent = self._save(answers) + (presumed or Ledger())
            self.update(name, spent, pending=False, ingested=f"{ingested:x}", learned=learned)

    def clear(self) -> None:
        """Drops all records, once there is nothing left to ask."""
        writer = self._writer
        if self.batches:
            writer.commit(replace(writer.manifest, batches={}))
            writer.store.delete([name for name in writer.store.sizes(BATCHES) if name.endswith(".lines")])

    def _save(self, answers: dict[Partition, list[Answer]]) -> Ledger:
        forgotten = {one.content for one in self._writer.manifest.forgotten}
        for partition, some in answers.items():
            if kept := [one for one in some if forgotten.isdisjoint(one.about)]:
                write_segment(self._writer.store, partition, encode_answers(kept))
        return sum((one.ledger for some in answers.values() for one in some), Ledger())

    def _commit(self, name: str, batch: SentBatch, spent: Ledger | None = None) -> None:
        self._writer.commit(replace(self._writer.manifest, batches=self.batches | {name: batch}), spent)

    def _line_infos(self, name: str) -> list[LineInfo]:
        store = self._writer.store
        if (data := store.get(_line_infos_file(name))) is None:
            raise DamagedFile(
                f"{store.root}/{_line_infos_file(name)} is missing, and its batch's results need it. Restore it."
            )
        return msgpack.decode(data, type=list[LineInfo])


def _answers(line: LineInfo, id: str, reply: Reply, rates: Rates | None) -> list[Answer]:
    reply = replace(reply, prompt_tokens=reply.prompt_tokens or line.prompt_tokens)
    return line.bundle.answers(id, reply, rates.of(reply) if rates else None)


def _line_infos_file(name: str) -> str:
    return f"{BATCHES}/{name}.lines"

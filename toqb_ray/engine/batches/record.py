"""An output's batches on record, and their results on the way into the journal.

- A batch is committed, with the most that it can cost, before it leaves. So none is ever out without a record.
- Its slips say where each line's answer belongs. They hold digests, and no text.
- Answers are written before the commit that counts their cost and marks their lines as taken. After a kill between
  the two they are written again under the same ids, of which the journal keeps one.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from msgspec import Struct, msgpack
from msgspec.structs import replace

from toqb_ray.engine.job import Job
from toqb_ray.errors import DamagedFile
from toqb_ray.ids import digest
from toqb_ray.llm.http.batch_lines import BatchResult
from toqb_ray.llm.http.dialect import Dialect
from toqb_ray.llm.http.failures import Failure
from toqb_ray.llm.prices import Rates
from toqb_ray.llm.request import Reply
from toqb_ray.llm.spend import Ledger
from toqb_ray.store.journal import Answer, encode_answers, write_segment
from toqb_ray.store.layout import BATCHES
from toqb_ray.store.manifest import SentBatch
from toqb_ray.store.partitions import Partition
from toqb_ray.store.writer import Writer
from toqb_ray.tasks.rounds.bundles import Bundle


class Slip(Struct, frozen=True, array_like=True):
    partition: Partition
    bundle: Bundle
    """With only the outline of its request."""
    prompt_tokens: int

    @classmethod
    def of(cls, partition: Partition, bundle: Bundle) -> "Slip":
        request = bundle.request
        outline = {"sampling": dict.fromkeys(request.sampling), "schema": request.schema and {"type": "object"}}
        return cls(partition, replace(bundle, request=replace(request, messages=(), **outline)), request.prompt_tokens)


class BatchRecord:
    def __init__(self, writer: Writer) -> None:
        self.refusals: dict[str, str] = {}
        """By what was asked, why the endpoint will not answer it. An empty reason means: not in a group."""
        self.answered = 0
        self.learned = False
        self.troubles: Counter[str] = Counter()
        self._writer = writer

    @property
    def batches(self) -> dict[str, SentBatch]:
        return self._writer.manifest.batches

    @property
    def out(self) -> dict[str, SentBatch]:
        return {name: batch for name, batch in self.batches.items() if batch.pending}

    def dialect(self, job: Job, endpoint_id: int) -> Dialect:
        """What results have shown, over what the probe found. With no probe, every candidate is a line."""
        own = job.endpoint_states[endpoint_id]
        learned = (batch.learned for batch in self.batches.values() if batch.model == own.endpoint.model)
        dialect = own.dialect if own.proven else Dialect(most_n=1)
        for one in learned:
            dialect &= one
        return dialect

    def open(self, name: str, batch: SentBatch, slips: list[Slip]) -> None:
        self._writer.store.put(_slips_file(name), msgpack.encode(slips))
        self._commit(name, batch)

    def update(self, name: str, spent: Ledger | None = None, **changes: Any) -> None:
        self._commit(name, replace(self.batches[name], **changes), spent)

    def take_in(self, name: str, results: Iterable[BatchResult], presumed: Ledger | None = None) -> None:
        """The batch is no longer out. Lines that an earlier call took in are passed over."""
        batch, slips = self.batches[name], self._slips(name)
        rates = Rates.model_validate(batch.rates) if batch.rates else None
        taken, learned, refusals = int(batch.taken, 16), batch.learned, []
        answers: dict[Partition, list[Answer]] = defaultdict(list)
        for result in results:
            number = result.custom_id.rpartition("-")[2]
            if result.batch != name or not number.isdecimal() or (at := int(number)) >= len(slips) or taken >> at & 1:
                continue
            slip, id = slips[at], digest(result.custom_id)[:16]
            try:
                reply = result.reply(slip.bundle.request)
                taken |= 1 << at
                self.answered += 1
            except Failure as failure:
                if not batch.pending:  # what follows was done when it came back
                    continue
                if failure.kind == "refused" and (plainer := batch.dialect.without(failure, slip.bundle.request)):
                    learned &= plainer
                    self.learned = True
                    continue
                self.troubles[str(failure)] += 1
                refusals += [(slip, failure)] * (failure.kind in ("unfit", "too_large", "refused"))
                if not (failure.billed or failure.maybe_billed):
                    continue
                at_most = Reply((), slip.prompt_tokens, slip.bundle.request.n * slip.bundle.request.cap)
                reply, id = failure.billed or at_most, digest(result.custom_id, "failed")[:16]
            answers[slip.partition] += _answers(slip, id, reply, rates)
        has_answered = taken or any(int(one.taken, 16) for one in self.batches.values())
        for slip, refusal in refusals:
            # An endpoint that has answered nothing may be refusing the settings, which can be mended.
            if refusal.kind != "refused" or has_answered:
                reason = f"refused by the endpoint: {refusal}" * (len(slip.bundle.blank_answers) == 1)
                self.refusals |= {blank_answer.question: reason for blank_answer in slip.bundle.blank_answers}
        if answers or batch.pending:
            spent = self._save(answers) + (presumed or Ledger())
            self.update(name, spent, pending=False, taken=f"{taken:x}", learned=learned)

    def clear(self) -> None:
        """Once there is nothing left to ask."""
        writer = self._writer
        if self.batches:
            writer.commit(replace(writer.manifest, batches={}))
            writer.store.delete([name for name in writer.store.sizes(BATCHES) if name.endswith(".slips")])

    def _save(self, answers: dict[Partition, list[Answer]]) -> Ledger:
        forgotten = {one.content for one in self._writer.manifest.forgotten}
        for partition, some in answers.items():
            if kept := [one for one in some if forgotten.isdisjoint(one.about)]:
                write_segment(self._writer.store, partition, encode_answers(kept))
        return sum((one.ledger for some in answers.values() for one in some), Ledger())

    def _commit(self, name: str, batch: SentBatch, spent: Ledger | None = None) -> None:
        self._writer.commit(replace(self._writer.manifest, batches=self.batches | {name: batch}), spent)

    def _slips(self, name: str) -> list[Slip]:
        store = self._writer.store
        if (data := store.get(_slips_file(name))) is None:
            raise DamagedFile(
                f"{store.root}/{_slips_file(name)} is missing, and its batch's results need it. Restore it."
            )
        return msgpack.decode(data, type=list[Slip])


def _answers(slip: Slip, id: str, reply: Reply, rates: Rates | None) -> list[Answer]:
    reply = replace(reply, prompt_tokens=reply.prompt_tokens or slip.prompt_tokens)
    return slip.bundle.answers(id, reply, rates.of(reply) if rates else None)


def _slips_file(name: str) -> str:
    return f"{BATCHES}/{name}.slips"

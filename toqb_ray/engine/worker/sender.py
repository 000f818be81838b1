"""Getting one answer: a permit, the request, and as many tries as transport faults call for."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from toqb_ray.engine.job import Job, WorkerTotals
from toqb_ray.engine.worker.permits import Permits
from toqb_ray.ids import new_id
from toqb_ray.llm.http.dialect import Dialect, shrunk
from toqb_ray.llm.http.failures import Failure
from toqb_ray.llm.models import connect
from toqb_ray.llm.pacing.pacer import RequestOutcome
from toqb_ray.llm.pacing.quota import Permit, PermitRequest
from toqb_ray.llm.request import Reply, Request
from toqb_ray.llm.spend import Amount
from toqb_ray.store.journal import Answer
from toqb_ray.tasks.rounds.bundles import Bundle

_TRIES = 10
_FIRST_WAIT, _LONGEST_WAIT = 0.1, 8.0
_SIGNS_THAT_N_IS_IGNORED = 3
_REFUSALS_OF_A_MISTAKE = 20
"""This many refusals in a row are taken to be about the run's settings, not about the items."""

Save = Callable[[list[Answer]], None]


class NoAnswer(Exception):
    def __init__(self, reason: str, *, worth_retrying: bool) -> None:
        super().__init__(reason)
        self.worth_retrying = worth_retrying


class RequestSender:
    def __init__(self, job: Job, permits: Permits, tally: WorkerTotals) -> None:
        self._job = job
        self._permits = permits
        self._tally = tally
        self._models = [connect(state.endpoint, job.timeout) for state in job.endpoint_states if not job.deferral]
        self._refusals: Counter[int] = Counter()
        self._lone_choices: Counter[int] = Counter()
        self._tokens_an_estimate = 1.0

    async def send(self, bundle: Bundle, urgent: bool, save: Save) -> list[Answer]:
        endpoint_ids = self._job.judging if bundle.blank_answers[0].judged else self._job.generating
        request, faults = bundle.request, 0
        estimate, most = request.prompt_tokens, request.most_prompt_tokens
        while True:
            for endpoint_id in endpoint_ids:
                request = self._permits.dialects[endpoint_id].fitted(request)
            wanted = PermitRequest(
                endpoint_ids, round(estimate * self._tokens_an_estimate), most, request.n, request.cap
            )
            permit = await self._permits.acquire(wanted, urgent)
            urgent = True
            try:
                answers = await self._try(replace(bundle, request=request), wanted, permit, save)
            except Failure as failure:
                if failure.kind == "too_large":
                    request = self._smaller(replace(request, n=permit.n), permit.endpoint_id, failure)
                elif failure.kind in ("transient", "timed_out"):
                    faults += 1
                    if faults == _TRIES:
                        raise NoAnswer(f"no answer in {_TRIES} tries: {failure}", worth_retrying=True) from None
                    await asyncio.sleep(random.uniform(0.5, 1) * min(_FIRST_WAIT * 2**faults, _LONGEST_WAIT))
            else:
                self._tokens_an_estimate += 0.05 * (
                    sum([one.prompt_tokens for one in answers]) / estimate - self._tokens_an_estimate
                )
                return answers

    async def close(self) -> None:
        for model in self._models:
            await model.close()

    async def _try(self, bundle: Bundle, wanted: PermitRequest, permit: Permit, save: Save) -> list[Answer]:
        endpoint_id = permit.endpoint_id
        request = replace(
            bundle.request,
            n=permit.n,
            model=self._job.endpoint_states[endpoint_id].endpoint.model or bundle.request.model,
        )
        dialect = self._permits.dialects[endpoint_id]
        # With no word of what a request cost, the budget takes it to have cost all that it could.
        unknown = Reply((), wanted.prompt_tokens, request.n * request.cap)
        began = time.monotonic()
        try:
            reply = await self._models[endpoint_id].complete(request, dialect)
        except asyncio.CancelledError:
            save(self._settle(bundle, permit, unknown, None))
            raise
        except Failure as failure:
            latency = time.monotonic() - began
            outcome = RequestOutcome(
                endpoint_id, failure.kind, latency, retry_after=failure.retry_after, limits=failure.limits
            )
            if failure.billed or failure.maybe_billed:
                save(self._settle(bundle, permit, failure.billed or unknown, outcome))
            else:
                self._permits.release(permit, outcome, Amount())
            if plainer := dialect.without(failure, request):
                self._permits.dialects[endpoint_id] &= plainer
            else:
                self._react(endpoint_id, failure)
            raise
        unpaced = max(0, reply.prompt_tokens - wanted.prompt_tokens)
        outcome = RequestOutcome(
            endpoint_id, "answered", time.monotonic() - began, limits=reply.limits, unpaced_tokens=unpaced
        )
        self._tally.answered += 1
        self._tally.waited += outcome.latency
        self._tally.trouble = ""
        self._refusals[endpoint_id] = 0
        if request.n > 1:
            self._lone_choices[endpoint_id] = self._lone_choices[endpoint_id] + 1 if len(reply.choices) == 1 else 0
            if self._lone_choices[endpoint_id] == _SIGNS_THAT_N_IS_IGNORED:
                self._permits.dialects[endpoint_id] &= Dialect(most_n=1)
        save(answers := self._settle(bundle, permit, reply, outcome))
        return answers

    def _settle(self, bundle: Bundle, permit: Permit, reply: Reply, outcome: RequestOutcome | None) -> list[Answer]:
        usd = self._job.endpoint_states[permit.endpoint_id].endpoint.usd(reply)
        for answer in (answers := bundle.answers(new_id(), reply, usd)):
            self._tally.ledger += answer.ledger
        self._permits.release(permit, outcome, Amount(reply.prompt_tokens + reply.completion_tokens, usd or 0))
        return answers

    def _smaller(self, request: Request, endpoint_id: int, too_large: Failure) -> Request:
        if limit := too_large.figure("limit"):
            self._permits.dialects[endpoint_id] &= Dialect(most_tokens=limit)
        if smaller := shrunk(request, too_large):
            return smaller
        raise NoAnswer(f"refused by the endpoint: {too_large}", worth_retrying=False)

    def _react(self, endpoint_id: int, failure: Failure) -> None:
        """Returns if the request is to be tried again, here or on another endpoint."""
        endpoint, tally = self._job.endpoint_states[endpoint_id].endpoint, self._tally
        tally.trouble = f"{endpoint.label}: {failure}"
        tally.throttled += failure.kind in ("throttled", "overloaded")
        tally.faults += failure.kind in ("transient", "timed_out")
        self._refusals[endpoint_id] += failure.kind == "refused"
        if failure.is_fatal or self._refusals[endpoint_id] >= _REFUSALS_OF_A_MISTAKE:
            self._permits.closed[endpoint_id] = endpoint.explain(failure)
            tally.denied = failure.kind != "exhausted"
        elif failure.kind == "failed":
            raise NoAnswer(str(failure), worth_retrying=True)
        elif failure.kind in ("unfit", "refused"):
            # An endpoint that has answered nothing yet may be refusing the settings, which can be mended.
            doubtful = failure.kind == "refused" and not (
                tally.answered or self._job.endpoint_states[endpoint_id].proven
            )
            raise NoAnswer(f"refused by the endpoint: {failure}", worth_retrying=doubtful)

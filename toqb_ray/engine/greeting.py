"""A run's first word with its endpoints, which finds mistakes and learns their terms before Ray starts."""

import asyncio
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.engine.in_process import wait_for
from toqb_ray.engine.job import Job
from toqb_ray.ids import new_id
from toqb_ray.llm.dialect import MOST_CANDIDATES
from toqb_ray.llm.probe import Terms, Unreachable, probe
from toqb_ray.llm.quota import Lane
from toqb_ray.llm.request import Message, Request
from toqb_ray.llm.spend import Amount, Spend
from toqb_ray.llm.weights import ensure_model
from toqb_ray.store.journal import Answer

_WORDS = (Message("user", "Say OK."),)
_CAP = 16


class Greeting(Struct, frozen=True):
    job: Job
    """With what was learned of each endpoint."""
    answers: list[Answer]
    exhausted: str
    """Why nothing can be bought, if the credit or the day's quota is gone."""

    @property
    def spend(self) -> Spend:
        return sum((answer.spend for answer in self.answers), Spend())


def greet(job: Job, known_good: bool, budget: Amount, note: Callable[[str], None]) -> Greeting:
    endpoints = [lane.endpoint for lane in job.lanes]
    requests = [_request(job, lane) for lane in range(len(endpoints))]
    sizes = [(request.most_prompt_tokens, request.n * request.cap) for request in requests]
    most = sum((Amount(sum(size), one.usd(*size) or 0) for one, size in zip(endpoints, sizes, strict=True)), Amount())

    async def ask(lane: int) -> Terms | Unreachable:
        if endpoints[lane].embedded:
            ensure_model()
            return Terms()
        try:
            return await probe(endpoints[lane], requests[lane], known_good or not budget.covers(most))
        except Unreachable as error:
            return error

    async def ask_all() -> list[Terms | Unreachable]:
        return await asyncio.gather(*map(ask, range(len(endpoints))))

    heard, exhausted = wait_for(ask_all()), ""
    for group in dict.fromkeys([job.generating, job.judging]):
        live = [terms for lane in group if isinstance(terms := heard[lane], Terms)]
        for error in (error for lane in group if isinstance(error := heard[lane], Unreachable)):
            if not live:
                raise error
            note(f"{error} The run starts with the others.")
        if all(terms.exhausted for terms in live):
            exhausted = live[0].exhausted

    lanes, answers = [], []
    for endpoint, request, outcome in zip(endpoints, requests, heard, strict=True):
        terms = outcome if isinstance(outcome, Terms) else Terms()
        lanes.append(Lane(endpoint, terms.dialect, terms.limits, terms.proven))
        if terms.reply:
            used = terms.reply.prompt_tokens, terms.reply.completion_tokens
            answers.append(Answer(new_id(), "", request.model, (), *used, endpoint.usd(*used)))
    return Greeting(replace(job, lanes=tuple(lanes)), answers, exhausted)


def _request(job: Job, lane: int) -> Request:
    """As much like the run's own requests as a few tokens allow."""
    policy = next(iter(job.assignments.values())).policy
    model = job.lanes[lane].endpoint.model or policy.model
    if lane not in job.generating:
        return Request(model, _WORDS, 1, _CAP)
    return Request(
        model, _WORDS, MOST_CANDIDATES if policy.candidates == "auto" else policy.candidates, _CAP, policy.sampling
    )

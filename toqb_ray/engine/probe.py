"""One small request to each endpoint before a run, to find mistakes and learn its limits and dialect."""

import asyncio
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.replies import strict_object
from toqb_ray.engine.event_loop import run_to_end
from toqb_ray.engine.job import Job
from toqb_ray.engine.preflight import budget_left
from toqb_ray.llm.embedded.weights import ensure_model
from toqb_ray.llm.http.dialect import MOST_CANDIDATES
from toqb_ray.llm.pacing.quota import EndpointState
from toqb_ray.llm.prices import BATCH
from toqb_ray.llm.probe import SMALL_CAP, ProbeResult, Unreachable, probe
from toqb_ray.llm.request import Message, Request
from toqb_ray.llm.spend import Amount, Ledger
from toqb_ray.settings import Settings
from toqb_ray.store.journal import Answer
from toqb_ray.store.manifest import FORMAT_VERSION
from toqb_ray.store.writer import Writer

_WORDS = (Message("system", "Be brief."), Message("user", "Say OK."))
_SCHEMA = strict_object(word={"type": "string"})


class ProbedJob(Struct, frozen=True):
    job: Job
    """With what was learned of each endpoint."""
    ledger: Ledger
    exhausted: str
    """Why nothing can be bought, if the credit or the day's quota is gone."""


def probe_for(
    writer: Writer, settings: Settings, job: Job, has_answers: bool, note: Callable[[str], None]
) -> ProbedJob:
    """Also adds the probe's cost to the ledger, and gives a new output its first manifest."""
    given = settings.model_dump(mode="json")
    same = all(given[key] == writer.manifest.settings.get(key) for key in ("model", "base_url", "endpoints", "judge"))
    if settings.batch_files:
        probed = ProbedJob(job, Ledger(), "")
    else:  # batches need to know the endpoint's terms beforehand, since learning one takes an exchange
        known_good = has_answers and same and not settings.batch
        probed = _probe(job, known_good, budget_left(settings, writer), settings.batch, note)
    writer.ledger += probed.ledger
    tier = BATCH if settings.in_batches else settings.tier
    for model, price in {one.endpoint.model: one.endpoint.price for one in job.endpoint_states}.items():
        if price:
            note(f"{model} is counted at {price.at(tier)}, a million tokens.")
    if not writer.manifest.domains:  # mark a new output as ours before anything else lands in it
        writer.commit(replace(writer.manifest, format_version=FORMAT_VERSION, settings=given))
    return probed


def _probe(job: Job, known_good: bool, budget: Amount, in_batches: bool, note: Callable[[str], None]) -> ProbedJob:
    endpoints = [state.endpoint for state in job.endpoint_states]
    requests = [_request(job, endpoint_id) for endpoint_id in range(len(endpoints))]
    sizes = [(request.most_prompt_tokens, request.n * request.cap) for request in requests]
    most = sum((one.most(*size) for one, size in zip(endpoints, sizes, strict=True)), Amount())

    async def ask(endpoint_id: int) -> ProbeResult | Unreachable:
        if endpoints[endpoint_id].embedded:
            ensure_model()
            return ProbeResult()
        try:
            return await probe(
                endpoints[endpoint_id], requests[endpoint_id], known_good or not budget.covers(most), in_batches
            )
        except Unreachable as error:
            return error

    async def ask_all() -> list[ProbeResult | Unreachable]:
        return await asyncio.gather(*map(ask, range(len(endpoints))))

    probed, exhausted = run_to_end(ask_all()), ""
    for group in dict.fromkeys([job.generating, job.judging]):
        live = [terms for endpoint_id in group if isinstance(terms := probed[endpoint_id], ProbeResult)]
        for error in (error for endpoint_id in group if isinstance(error := probed[endpoint_id], Unreachable)):
            if not live:
                raise error
            note(f"{error} The run starts with the others.")
        if all(terms.exhausted for terms in live):
            exhausted = live[0].exhausted

    states, ledger = [], Ledger()
    for endpoint, request, outcome in zip(endpoints, requests, probed, strict=True):
        terms = outcome if isinstance(outcome, ProbeResult) else ProbeResult()
        states.append(EndpointState(endpoint, terms.dialect, terms.limits, terms.proven))
        if terms.reply:
            paid = replace(terms.reply, choices=())
            ledger += Answer("", "", request.model).filled("", paid, endpoint.usd(paid)).ledger
    return ProbedJob(replace(job, endpoint_states=tuple(states)), ledger, exhausted)


def _request(job: Job, endpoint_id: int) -> Request:
    """As much like the run's own requests as a few tokens allow."""
    policy = next(iter(job.tasks.values())).policy
    model = job.endpoint_states[endpoint_id].endpoint.model or policy.model
    if endpoint_id not in job.generating:
        return Request(model, _WORDS, 1, SMALL_CAP, policy.judge_parameters, _SCHEMA)
    n = MOST_CANDIDATES if policy.candidates == "auto" else policy.candidates
    n = min(n, 2) if policy.cap else n  # each cap counts against the token quota
    schema = _SCHEMA if policy.judge and endpoint_id in job.judging else None
    return Request(model, _WORDS, n, policy.cap or SMALL_CAP, policy.sampling, schema)

"""A few items taken all the way in this process, and what they suggest the whole run will take."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any

from msgspec import Struct

from toqb_ray.checks.verdict import Verdict
from toqb_ray.engine.confirmations import confirmation_needed
from toqb_ray.engine.job import Job, WorkerTotals
from toqb_ray.engine.local_run import run_here
from toqb_ray.engine.planning.reading import ItemReader, ReadStats
from toqb_ray.engine.preflight import draft_job, gold_notices, input_files, load_tasks, prompt_size
from toqb_ray.engine.progress import Watcher
from toqb_ray.errors import UsageError
from toqb_ray.ids import variant_id
from toqb_ray.llm.pacing.pacer import Pacer
from toqb_ray.llm.request import Message, Reply
from toqb_ray.llm.spend import Spend
from toqb_ray.privacy.pseudonymiser import PersonalData
from toqb_ray.settings import Settings
from toqb_ray.store.commits import read_manifest
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.objects.locations import absolute, open_store
from toqb_ray.tasks.domain_task import PreparedSource
from toqb_ray.tasks.personal_data import OriginalItem, pseudonymiser_for
from toqb_ray.tasks.rounds.sampling import SamplingEstimator
from toqb_ray.tasks.task import Item, PreparedItem, Skip
from toqb_ray.tasks.variants.prepared import PreparedVariant

_MEASURED = 200
"""Prompts a domain whose size is measured, which is free."""
_ASSUMED_IN_FLIGHT = 64
_FORECAST = ("requests", "prompt_tokens", "completion_tokens", "usd")


class PreviewedQuery(Struct, frozen=True):
    """Of an item's plain query, or of a variant."""

    item: dict[str, Any]
    candidates: list[dict[str, Any]]
    reason: str


class PreviewedItem(PreviewedQuery, frozen=True):
    domain: str
    messages: tuple[Message, ...]
    personal: PersonalData
    variants: dict[str, PreviewedQuery]


class Forecast(Struct, frozen=True):
    items: int
    spend: Spend
    charged_tokens: float
    """Against a token quota, which counts output caps."""


class Preview(Struct, frozen=True):
    trials: list[PreviewedItem]
    forecasts: dict[str, Forecast]
    """By domain, each followed by its variants."""
    seconds: float | None
    bound_by: str
    spend: Spend
    stopped: str


def preview(settings: Settings, watcher: Watcher, count: int) -> Preview:
    """With an output in the settings, the answers go to its journal, and the run will not buy them again."""
    if settings.batch_files:
        raise UsageError("A preview asks an endpoint. Drop --batch-files, or try that with --limit.")
    settings = settings.model_copy(update={"batch": False, "live_remainder": 0})
    tasks = load_tasks(settings)
    # Planted faults would count as what each of so few items costs.
    job = draft_job(settings, tasks, settings.output and absolute(settings.output), plants=False)
    files, stats = input_files(settings, tasks), ReadStats()
    store = open_store(job.output) if job.output else None
    manifest = store and read_manifest(store)
    if store and manifest and (question := confirmation_needed(settings, job, files, store, manifest)):
        return Preview([], {}, None, "", Spend(), question)
    reader = ItemReader(tasks, pseudonymiser_for(settings.personal_data, job.output), settings.limit)
    samples = _samples(reader.all_originals(files, stats), max(count, _MEASURED))
    for notice in [*stats.notices, *gold_notices(settings, job, files)]:
        watcher.note(notice)
    askable = {
        name: [(one, its) for one in sample if not isinstance(its := job.tasks[name].task.prepare_item(one.item), Skip)]
        for name, sample in samples.items()
    }
    tried = list(reader.with_stand_ins(one for pairs in askable.values() for one, _ in pairs[:count]))
    done = run_here(settings, job, [(name, item) for name, item, _ in tried], watcher, tries_judge=False)
    trials = [trial for one in tried for trial in _trials(done.rows, job, *one)]
    stopped = done.judge.failure or done.stopped
    forecasts = {
        label: forecast
        for name, pairs in askable.items()
        if not stopped  # those that were cut short are the costly ones
        if (answered := [trial for trial in trials if trial.domain == name and trial.item["status"] != "failed"])
        for label, forecast in _forecasts(
            job,
            _taken(settings, stats.counts[name], len(pairs) / len(samples[name]), answered),
            len(samples[name]),
            [prepared for _, prepared in pairs],
            answered,
        )
    }
    seconds, bound_by = _duration(done.job, list(forecasts.values()), done.tally)
    return Preview(trials, forecasts, seconds, bound_by, done.spend, stopped)


def _taken(settings: Settings, items: int, askable: float, trials: Sequence[PreviewedItem]) -> int:
    """How many of a domain's items the run will take up."""
    passing = askable * fmean(trial.item["status"] == "verified" for trial in trials)
    needed = math.ceil(settings.target / passing) if settings.target and passing else items
    return min(items, settings.sample or items, needed)


def _samples(originals: Iterable[OriginalItem], size: int) -> dict[str, list[OriginalItem]]:
    """For each task, items from all over the input, the same ones each time, and no two with one id."""
    kept: dict[str, dict[str, OriginalItem]] = defaultdict(dict)

    def drawn(some: dict[str, OriginalItem]) -> list[OriginalItem]:
        return sorted(some.values(), key=lambda one: one.item.digest)[:size]

    for original in originals:
        kept[name := original.task].setdefault(original.item.id, original)
        if len(kept[name]) > 2 * size:
            kept[name] = {one.item.id: one for one in drawn(kept[name])}
    return {name: drawn(some) for name, some in kept.items()}


def _trials(rows: Dataset, job: Job, name: str, item: Item, personal: PersonalData) -> Iterator[PreviewedItem]:
    """None for an item that got no row."""

    def outcomes(variant: str | None) -> Iterator[PreviewedQuery]:
        ids = [variant_id(item.id, variant)]
        for row in rows.rows(name, "items", ids) if name in rows.manifest.domains else ():
            reason = "".join(one["reason"] for one in rows.rows(name, "rejected", ids))
            yield PreviewedQuery(row, rows.rows(name, "candidates", ids), reason)

    for plain in outcomes(None):
        if not isinstance(prepared := job.tasks[name].task.prepare_item(item), Skip):
            variants = {one.name: outcome for one in job.tasks[name].variants for outcome in outcomes(one.name)}
            yield PreviewedItem(
                plain.item, plain.candidates, plain.reason, name, prepared.prompt().messages, personal, variants
            )


def _forecasts(
    job: Job, items: int, sampled: int, prepared_items: Sequence[PreparedItem], trials: Sequence[PreviewedItem]
) -> Iterator[tuple[str, Forecast]]:
    name, asked = trials[0].domain, items * len(prepared_items) / sampled
    # The few that were tried may be longer or shorter than the rest.
    size = fmean(prompt_size(prepared.prompt().messages) for prepared in prepared_items) / fmean(
        prompt_size(trial.messages) for trial in trials
    )
    yield name, _forecast(job, items, asked, size, prepared_items, trials)
    verified = asked * fmean(bool(trial.variants) for trial in trials)
    for variant in job.tasks[name].variants:
        tried = (trial.variants[variant.name] for trial in trials if trial.variants)
        if answered := [one for one in tried if one.item["status"] != "failed"]:
            first = prepared_items[0]
            assert isinstance(first, PreparedSource)  # the only kind that has variants
            plain = (Verdict(trial.candidates[0]["query"]) for trial in trials if trial.variants)
            alike = [PreparedVariant(variant, first, one) for one in plain]
            yield f"{name} + {variant.name}", _forecast(job, round(verified), verified, size, alike, answered)


def _forecast(
    job: Job,
    items: int,
    asked: float,
    size: float,
    prepared_items: Sequence[PreparedItem],
    trials: Sequence[PreviewedQuery],
) -> Forecast:
    requests, prompt, completion, usd = (asked * fmean(trial.item[name] for trial in trials) for name in _FORECAST)
    if job.judge and isinstance(first := prepared_items[0], PreparedSource):
        # The few that were tried did not fill their last ruling, whose instruction the run shares among more.
        # One that the rules rejected had no ruling at all.
        judged = sum(trial.item["status"] == "verified" for trial in trials)
        spare = asked * (-judged % job.cases_a_ruling) / job.cases_a_ruling / len(trials)
        instruction = Reply((), prompt_size(first.ruling_prompt(Verdict("")).messages[:1]), 0)
        requests, prompt = requests - spare, prompt - spare * instruction.prompt_tokens
        usd -= spare * (job.judging_endpoint.usd(instruction) or 0)
    candidates = asked * fmean(len(trial.candidates) for trial in trials)
    cap = fmean(SamplingEstimator().cap(prepared.length) for prepared in prepared_items)
    spend = Spend(round(requests), round(candidates), round(prompt * size), round(completion * size), usd * size)
    return Forecast(items, spend, spend.prompt_tokens + max(candidates * cap, spend.completion_tokens))


def _duration(job: Job, forecasts: list[Forecast], tally: WorkerTotals) -> tuple[float | None, str]:
    """The run takes as long as its tightest limit makes it."""
    states = [job.endpoint_states[endpoint_id] for endpoint_id in job.generating]
    limits = [Pacer(state.endpoint, state.limits).limits for state in states]
    rpm, tpm = sum(one.rpm or math.inf for one in limits), sum(one.tpm or math.inf for one in limits)
    requests = sum(forecast.spend.requests for forecast in forecasts)
    bounds = [
        (60 * requests / rpm, f"{rpm:,.0f} requests a minute"),
        (60 * sum(forecast.charged_tokens for forecast in forecasts) / tpm, f"{tpm:,.0f} tokens a minute"),
    ]
    given = sum(state.endpoint.concurrency or math.inf for state in states)
    if tally.answered and (given < math.inf or min(rpm, tpm) == math.inf):
        in_flight = given if given < math.inf else _ASSUMED_IN_FLIGHT
        guess = "" if given < math.inf else ", a guess, since the endpoint states no limit"
        bounds.append((requests * tally.waited / tally.answered / in_flight, f"{in_flight:g} in flight{guess}"))
    seconds, bound_by = max(bounds)
    return seconds or None, bound_by

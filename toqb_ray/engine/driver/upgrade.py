"""A rerun on rows of format 1, which no judge has read. It says what judging them would cost, and waits for leave."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from toqb_ray.checks.judge.planting import FIRST_PLANTED
from toqb_ray.checks.verdict import Verdict
from toqb_ray.engine.job import Job
from toqb_ray.llm.request import Reply, Request
from toqb_ray.llm.spend import dollars
from toqb_ray.settings import Settings
from toqb_ray.store.manifest import Manifest
from toqb_ray.tasks.domain_task import PreparedSource

_TOKENS_OF_A_RULING, _TOKENS_OF_CALLS = 40, 150


def unjudged_queries(settings: Settings, job: Job, manifest: Manifest) -> dict[str, int]:
    """By domain, how many items have answers from format 1 that the judge would be paid to read, unasked."""
    judge = settings.model_dump(mode="json")["judge"]
    if not job.judge or settings.judge_is_given or judge not in (None, manifest.settings.get("judge")):
        return {}
    if manifest.format_version == 1 and not manifest.domains:  # its run never got as far as publishing
        counts = dict.fromkeys(job.tasks, (manifest.spend.requests - 1) // len(job.tasks))  # less its probe
    else:
        waiting = {name: one.counts for name, one in manifest.domains.items() if one.awaits_judge and name in job.tasks}
        counts = {name: one.verified + one.unverified for name, one in waiting.items()}
    return counts if any(count > 0 for count in counts.values()) else {}


def cost_of_judging(job: Job, first_items: Mapping[str, Sequence[PreparedSource]], stored: Mapping[str, int]) -> str:
    """For so many stored queries by task, estimated from the first items of each."""
    requests = tokens = 0
    prices: list[float | None] = []
    for name, count in stored.items():
        items = first_items[name]
        rulings = [one.ruling_prompt(Verdict("word " * one.length)).messages for one in items]
        extractions = [wording.messages for one in items if (wording := one.extraction_prompt())]
        planted = min(FIRST_PLANTED // len(stored), count + 1) + sum(
            at < count for at in job.tasks[name].policy.planted
        )
        for endpoint_ids, prompts, reply, most in (
            (job.judging, rulings, _TOKENS_OF_A_RULING, count + planted),
            (job.generating, extractions, _TOKENS_OF_CALLS, count),
        ):
            if number := round(most * len(prompts) / max(len(items), 1)):
                size = round(fmean(Request("", messages, 1, 0).prompt_tokens for messages in prompts))
                requests, tokens = requests + number, tokens + number * (size + reply)
                prices.append(
                    job.endpoint_states[endpoint_ids[0]].endpoint.usd(Reply((), number * size, number * reply))
                )
    usd = f", or {dollars(sum(filter(None, prices)))}" if prices and None not in prices else ""
    return (
        f"This output's {sum(stored.values()):,} stored queries were made before runs had a judge. Nothing was "
        f"bought now. Judging them would take about {requests:,} requests and {tokens:,} tokens{usd}, and new queries "
        f"for those that fail. To go on, add --judge {job.judge}, or --judge none to leave it to the rules."
    )

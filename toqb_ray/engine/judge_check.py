"""What a run makes of its judge: the faults to plant, the verdict on the judge, and the wait for leave to use it."""

from collections.abc import Iterable, Mapping
from statistics import fmean

from toqb_ray.checks.judge.planting import FIRST_PLANTED, judge_fails
from toqb_ray.checks.verdict import Verdict
from toqb_ray.engine.job import Job, Tally
from toqb_ray.engine.plan import Plan
from toqb_ray.llm.request import Request
from toqb_ray.llm.spend import dollars
from toqb_ray.store.manifest import PlantedFaults
from toqb_ray.tasks.domain_task import PreparedSource

_TOKENS_OF_A_RULING, _TOKENS_OF_CALLS = 40, 150
_ADVICE = (
    "This run has published nothing, and its answers are kept. Name a stronger judge with --judge MODEL, or leave it "
    "to the rules with --judge none."
)


class JudgeCheck:
    def __init__(self, job: Job, tallies: Iterable[Tally]) -> None:
        self._job = job
        tasks = list(job.assignments)
        self._caught = {key: results for tally in tallies for key, results in tally.caught.items()}
        self._in_order = {at * len(tasks) + tasks.index(task): results for (task, at), results in self._caught.items()}
        self.planted = sum(map(len, self._caught.values()))

    @property
    def passed(self) -> bool:
        return self.planted >= FIRST_PLANTED and not judge_fails(self._in_order)

    def failure(self, final: bool, advice: str = _ADVICE) -> str:
        """Why the run must stop, if it must. Until it is `final`, a few results decide nothing."""
        if not (final or self.planted >= FIRST_PLANTED) or not judge_fails(self._in_order):
            return ""
        caught = sum(map(sum, self._caught.values()))
        return (
            f"The judge, {self._job.judge}, caught {caught} of the {self.planted} easy faults that were planted for "
            f"it, and passed most of the latest or gave no ruling on them, so its approval means little. {advice}"
        )

    def of(self, task: str) -> PlantedFaults | None:
        results = [one for (name, _), own in self._caught.items() if name == task for one in own]
        return PlantedFaults(self._job.judge, len(results), sum(results)) if self._job.judge else None


def cost_of_judging(job: Job, plan: Plan, stored: Mapping[str, int]) -> str:
    """For so many stored queries by task, estimated from the first items of each."""
    requests = tokens = 0
    prices: list[float | None] = []
    for name, count in stored.items():
        task = job.assignments[name].task
        items = [one for one in map(task.prepare_item, plan.first_items(name)) if isinstance(one, PreparedSource)]
        rulings = [one.ruling_wording(Verdict("word " * one.length)).messages for one in items]
        extractions = [wording.messages for one in items if (wording := one.extraction_wording())]
        for lanes, prompts, reply in (
            (job.judging, rulings, _TOKENS_OF_A_RULING),
            (job.generating, extractions, _TOKENS_OF_CALLS),
        ):
            if number := round(count * len(prompts) / max(len(items), 1)):
                size = round(fmean(Request("", messages, 1, 0).prompt_tokens for messages in prompts))
                requests, tokens = requests + number, tokens + number * (size + reply)
                prices.append(job.lanes[lanes[0]].endpoint.usd(number * size, number * reply))
    usd = f", or {dollars(sum(filter(None, prices)))}" if prices and None not in prices else ""
    return (
        f"This output's {sum(stored.values()):,} stored queries were made before runs had a judge. Nothing was "
        f"bought now. Judging them would take about {requests:,} requests and {tokens:,} tokens{usd}, and new queries "
        f"for those that fail. To go on, add --judge {job.judge}, or --judge none to leave it to the rules."
    )

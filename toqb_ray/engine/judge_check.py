"""What a run makes of its judge: the faults to plant, the verdict on the judge, and the wait for leave to use it."""

from collections.abc import Mapping, Sequence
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
_MOST_OVERRULED = 8
"""A judge that rejects everything catches every planted fault, and would have every round bought."""
_ADVICE = (
    "This run has published nothing, and its answers are kept. Name a stronger judge with --judge MODEL, or leave it "
    "to the rules with --judge none."
)


class JudgeCheck:
    def __init__(self, job: Job, tallies: Sequence[Tally]) -> None:
        self._job = job
        tasks = list(job.assignments)
        self._caught = {key: results for tally in tallies for key, results in tally.caught.items()}
        self._in_order = {at * len(tasks) + tasks.index(task): results for (task, at), results in self._caught.items()}
        self._approved = sum(tally.approved for tally in tallies)
        self._overruled = sum(tally.overruled for tally in tallies)
        self.planted = sum(map(len, self._caught.values()))

    @property
    def to_plant(self) -> int:
        """Before the judge can be said to have been tried."""
        return max(0, FIRST_PLANTED - self.planted)

    def failure(self, final: bool, advice: str = _ADVICE) -> str:
        """Why the run must stop, if it must. Until it is `final`, a few results decide nothing."""
        judge = f"The judge, {self._job.judge},"
        if self._overruled >= _MOST_OVERRULED and not self._approved:
            return (
                f"{judge} approved nothing, and rejected the queries of {self._overruled} items that the rules passed. "
                f"`toqb preview` shows its reasons. {advice}"
            )
        if (self.to_plant and not final) or not judge_fails(self._in_order):
            return ""
        caught = sum(map(sum, self._caught.values()))
        return (
            f"{judge} caught {caught} of the {self.planted} easy faults that were planted for it. In all or of late it "
            f"passed most or gave no ruling, so its approval means little. {advice}"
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
        planted = min(FIRST_PLANTED // len(stored), count + 1) + sum(
            at < count for at in job.assignments[name].policy.planted
        )
        for lanes, prompts, reply, most in (
            (job.judging, rulings, _TOKENS_OF_A_RULING, count + planted),
            (job.generating, extractions, _TOKENS_OF_CALLS, count),
        ):
            if number := round(most * len(prompts) / max(len(items), 1)):
                size = round(fmean(Request("", messages, 1, 0).prompt_tokens for messages in prompts))
                requests, tokens = requests + number, tokens + number * (size + reply)
                prices.append(job.lanes[lanes[0]].endpoint.usd(number * size, number * reply))
    usd = f", or {dollars(sum(filter(None, prices)))}" if prices and None not in prices else ""
    return (
        f"This output's {sum(stored.values()):,} stored queries were made before runs had a judge. Nothing was "
        f"bought now. Judging them would take about {requests:,} requests and {tokens:,} tokens{usd}, and new queries "
        f"for those that fail. To go on, add --judge {job.judge}, or --judge none to leave it to the rules."
    )

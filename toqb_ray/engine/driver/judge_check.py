"""Whether a run's judge can be trusted, by how it rules on the faults that are planted for it."""

from collections.abc import Mapping

from toqb_ray.checks.judge.planting import FIRST_PLANTED, judge_fails
from toqb_ray.engine.job import Job, JudgeReport
from toqb_ray.store.manifest import PlantedFaults

_MOST_OVERRULED = 8
"""A judge that rejects everything catches every planted fault, and would have every round bought."""
_LATEST = 3


class JudgeCheck:
    def __init__(self, job: Job, on_trial: bool, earlier: Mapping[str, PlantedFaults] | None = None) -> None:
        """`earlier` is how it did, by task, in the passes that this one continues."""
        self.failure = ""
        """Why the run must stop, if it must."""
        self._judge = job.judge
        self._wanted = FIRST_PLANTED if job.judge and on_trial else 0
        self._caught = {
            (name, -1): [False] * (one.planted - one.caught) + [True] * one.caught
            for name, one in (earlier or {}).items()
            if one.judge == job.judge
        }
        self._results = [result for results in self._caught.values() for result in results]
        """Whether it caught each fault, oldest first."""
        self._approved, self._overruled = len(self._results), 0

    @property
    def to_plant(self) -> int:
        """How many more planted faults the judge's trial needs."""
        return max(0, self._wanted - len(self._results))

    @property
    def in_doubt(self) -> bool:
        """Nothing is published while it is."""
        lately_missed = 2 * self._results[-_LATEST:].count(False) > _LATEST
        return bool(self.failure or self.to_plant or lately_missed or (self._overruled and not self._approved))

    def add(self, rulings: JudgeReport) -> bool:
        """Returns whether the report changes anything."""
        if not (rulings.caught or (not self._approved and (rulings.approved or rulings.overruled))):
            return False
        self._caught |= {key: list(results) for key, results in rulings.caught.items()}
        self._results = [result for results in self._caught.values() for result in results]
        self._approved += rulings.approved
        self._overruled += rulings.overruled
        if self._overruled >= _MOST_OVERRULED and not self._approved:
            self.failure = self.failure or (
                f"The judge, {self._judge}, approved nothing, and rejected the queries of {self._overruled} items that "
                "the rules passed. `toqb preview` shows its reasons."
            )
        if not self.to_plant:  # until then, or the run's end, a few results decide nothing
            self.conclude()
        return True

    def conclude(self) -> None:
        if judge_fails(self._results):
            self.failure = self.failure or (
                f"The judge, {self._judge}, caught {sum(self._results)} of the {len(self._results)} easy faults that "
                "were planted for it. In all or of late it passed most or gave no ruling, so its approval means little."
            )

    def of(self, task: str) -> PlantedFaults | None:
        results = [one for (name, _), own in list(self._caught.items()) if name == task for one in own]
        return PlantedFaults(self._judge, len(results), sum(results)) if self._judge else None

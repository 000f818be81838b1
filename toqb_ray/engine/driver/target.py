"""Reaching `--target` in passes. Each takes up only as many items as queries are missing, so none is in vain."""

from collections import Counter
from collections.abc import Sequence

from toqb_ray.engine.planning.plan import Intake, Plan
from toqb_ray.settings import Settings
from toqb_ray.store.manifest import Counts, Manifest

_MOST_IN_VAIN = 100
"""So many items in a row with no query mean that the rest of the input would give none either."""
_SPARE = 32


class Target:
    def __init__(self, settings: Settings, domains: Sequence[str], manifest: Manifest) -> None:
        self._wanted, self._most, self._domains = settings.target, settings.limit or settings.sample, domains
        self._reach = 0
        """How many items of each domain a pass reads."""
        self._at_last_query = {name: _counts(manifest, name) for name in domains}
        self._hopeless: dict[str, str] = {}

    def missing(self, manifest: Manifest) -> Counter[str]:
        """By domain, unless it has been given up."""
        if self._wanted is None:
            return Counter()
        open_ = (name for name in self._domains if name not in self._hopeless)
        return +Counter({name: self._wanted - _counts(manifest, name).verified for name in open_})

    def intake(self, manifest: Manifest) -> Intake:
        if self._wanted is None:
            return Intake(self._most)
        missing = self.missing(manifest)
        needed = max(_counts(manifest, name).total + 2 * missing[name] for name in self._domains) + _SPARE
        self._reach = max(self._reach, needed)
        return Intake(min(self._reach, self._most or self._reach), {name: missing[name] for name in self._domains})

    def planned(self, intake: Intake, plan: Plan, manifest: Manifest) -> None:
        for name in self.missing(manifest):
            if not plan.survey.additions[name]:
                if plan.read[name] < (intake.limit or 0):
                    self._hopeless[name] = f"the input has only {plan.read[name]:,} items for it"
                elif intake.limit == self._most:
                    self._hopeless[name] = f"it may take only {self._most:,} items"
                self._reach *= 2  # or else the rest were copies

    def goes_on(self, manifest: Manifest) -> bool:
        for name in self.missing(manifest):
            now, then = _counts(manifest, name), self._at_last_query[name]
            if now.verified > then.verified:
                self._at_last_query[name] = now
            elif (in_vain := now.unverified + now.failed - then.unverified - then.failed) >= _MOST_IN_VAIN:
                self._hopeless[name] = f"its last {in_vain:,} items gave none. `toqb show` says why"
        return bool(self.missing(manifest))

    def shortfall(self, manifest: Manifest) -> str:
        """Why some domain has not exactly that many, if any has not."""
        counts = {name: _counts(manifest, name).verified for name in self._domains if self._wanted}
        too_many = "earlier runs made them, and no row is deleted"
        return "\n".join(
            f"{name} has {count:,} queries, not {self._wanted:,}: {self._hopeless.get(name, too_many)}."
            for name, count in counts.items()
            if count != self._wanted
        )


def _counts(manifest: Manifest, name: str) -> Counts:
    return manifest.domains[name].plain if name in manifest.domains else Counts()

"""Reaching `--target` in passes. Each takes up only as many items as queries are missing, so none is in vain."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from toqb_ray.engine.planning.plan import Plan, ReadLimits
from toqb_ray.settings import Settings
from toqb_ray.store.manifest import Counts, Manifest

_MOST_FRUITLESS = 100
"""So many items in a row with no query mean that the rest of the input would give none either."""
_SPARE = 32


class Target:
    def __init__(self, settings: Settings, domains: Sequence[str], manifest: Manifest) -> None:
        self._wanted, self._most, self._domains = settings.target, settings.limit or settings.sample, domains
        self._reach = 0
        """How many items of each domain a pass reads."""
        self._is_live = not settings.in_batches
        self._queries = {name: _counts(manifest, name).verified for name in domains}
        self._fruitless: Counter[str] = Counter()
        self._trying: dict[str, set[int]] = defaultdict(set)
        self._tried: dict[str, set[int]] = defaultdict(set)
        """Positions: of the items that this pass has taken up, and of those that earlier ones did."""
        self._given_up: dict[str, str] = {}

    def missing(self, manifest: Manifest) -> Counter[str]:
        """By domain, unless it has been given up."""
        if self._wanted is None:
            return Counter()
        open_ = (name for name in self._domains if name not in self._given_up)
        return +Counter({name: self._wanted - _counts(manifest, name).verified for name in open_})

    def intake(self, manifest: Manifest) -> ReadLimits:
        if self._wanted is None:
            return ReadLimits(self._most)
        missing = self.missing(manifest)
        needed = max(_counts(manifest, name).total + 2 * missing[name] for name in self._domains) + _SPARE
        self._reach = max(self._reach, needed)
        room = {name: missing[name] for name in self._domains}
        # A prompt that gives nothing is found out before all is bought. In batches, that would take another day.
        unproven = (name for name in room if self._is_live and not _counts(manifest, name).verified)
        room |= {name: min(room[name], _MOST_FRUITLESS) for name in unproven}
        return ReadLimits(min(self._reach, self._most or self._reach), room, dict(self._tried))

    def takes(self, intake: ReadLimits, plan: Plan, manifest: Manifest) -> bool:
        """Not a plan that has missed earlier rows, which may lie further on in the input and be out of date."""
        if self._wanted is None:
            return True
        is_capped = intake.limit == self._most
        if not is_capped and any(plan.read[name] == intake.limit for name in plan.unseen):
            self._reach *= 4
            return False
        for name in self.missing(manifest):
            self._trying[name].update(plan.survey.additions[name])
            if not (plan.survey.additions[name] or plan.survey.inherited[name]):
                if plan.read[name] < (intake.limit or 0):
                    self._given_up[name] = f"the input has only {plan.read[name]:,} items for it"
                elif is_capped:
                    self._given_up[name] = f"it may take only {self._most:,} items"
                self._reach *= 2  # or else the rest were copies
        return True

    def goes_on(self, manifest: Manifest) -> bool:
        for name in self.missing(manifest):
            tried, queries = self._trying.pop(name, set()), _counts(manifest, name).verified
            self._tried[name] |= tried
            self._fruitless[name] = self._fruitless[name] + len(tried) if queries == self._queries[name] else 0
            self._queries[name] = queries
            if self._fruitless[name] >= _MOST_FRUITLESS:
                self._given_up[name] = f"its last {self._fruitless[name]:,} items gave none. `toqb show` says why"
        return bool(self.missing(manifest))

    def shortfall(self, manifest: Manifest) -> str:
        """Why some domain has not exactly that many, if any has not."""
        counts = {name: _counts(manifest, name).verified for name in self._domains if self._wanted}
        too_many = "earlier runs made them, and no row is deleted"
        return "\n".join(
            f"{name} has {count:,} queries, not {self._wanted:,}: {self._given_up.get(name, too_many)}."
            for name, count in counts.items()
            if count != self._wanted
        )


def _counts(manifest: Manifest, name: str) -> Counts:
    return manifest.domains[name].plain if name in manifest.domains else Counts()

"""Reaching `--target` in passes. Each takes up only as many items as queries are missing, so none is wasted."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from toqb_ray.engine.planning.partition_planner import TargetRoom
from toqb_ray.engine.planning.plan import Plan
from toqb_ray.settings import Settings
from toqb_ray.store.manifest import Counts, Manifest

_MOST_FRUITLESS = 100
"""After this many items in a row with no query, the rest of the input is taken to give none either."""
_SPARE = 32


class Target:
    def __init__(self, wanted: int, settings: Settings, domains: Sequence[str], manifest: Manifest) -> None:
        self._wanted, self._most, self._domains = wanted, settings.limit or settings.sample, domains
        self._reach = 0
        """How many items of each domain a pass reads."""
        self._is_live = not settings.in_batches
        self._queries = {name: _counts(manifest, name).verified for name in domains}
        self._fruitless: Counter[str] = Counter()
        """How many items in a row have given no query."""
        self._trying: dict[str, set[int]] = defaultdict(set)
        """The positions of the items that this pass has taken up."""
        self._tried: dict[str, set[int]] = defaultdict(set)
        """The positions of the items that earlier passes took up."""
        self._given_up: dict[str, str] = {}

    def missing(self, manifest: Manifest) -> Counter[str]:
        """The queries that each domain lacks, unless it has been given up."""
        open_ = (name for name in self._domains if name not in self._given_up)
        return +Counter({name: self._wanted - _counts(manifest, name).verified for name in open_})

    def plan(self, make_plan: Callable[[int, TargetRoom], Plan], manifest: Manifest) -> Plan:
        """It reads on until it has seen the item of every earlier row, since that row may be out of date."""
        missing = self.missing(manifest)
        needed = max(_counts(manifest, name).total + 2 * missing[name] for name in self._domains) + _SPARE
        self._reach = max(self._reach, needed)
        room = {name: missing[name] for name in self._domains}
        # A prompt that gives nothing is found out before all is bought. In batches, that would take another day.
        unproven = (name for name in room if self._is_live and not _counts(manifest, name).verified)
        room |= {name: min(room[name], _MOST_FRUITLESS) for name in unproven}
        while True:
            limit = min(self._reach, self._most or self._reach)
            plan = make_plan(limit, TargetRoom(room, dict(self._tried)))
            if limit == self._most or all(plan.read[name] < limit for name in plan.unseen):
                self._take_up(plan, limit, manifest)
                return plan
            self._reach *= 4

    def _take_up(self, plan: Plan, limit: int, manifest: Manifest) -> None:
        for name in self.missing(manifest):
            self._trying[name].update(plan.counts.additions[name])
            if not (plan.counts.additions[name] or plan.counts.inherited[name]):
                if plan.read[name] < limit:
                    self._given_up[name] = f"the input has only {plan.read[name]:,} items for it"
                elif limit == self._most:
                    self._given_up[name] = f"it may take only {self._most:,} items"
                self._reach *= 2  # or else the rest were copies

    def needs_another_pass(self, manifest: Manifest) -> bool:
        for name in self.missing(manifest):
            tried, queries = self._trying.pop(name, set()), _counts(manifest, name).verified
            self._tried[name] |= tried
            self._fruitless[name] = self._fruitless[name] + len(tried) if queries == self._queries[name] else 0
            self._queries[name] = queries
            if self._fruitless[name] >= _MOST_FRUITLESS:
                self._given_up[name] = f"its last {self._fruitless[name]:,} items gave none. `toqb show` says why"
        return bool(self.missing(manifest))

    def shortfall(self, manifest: Manifest) -> str:
        """Why some domain does not have exactly the target. Empty if all do."""
        counts = {name: _counts(manifest, name).verified for name in self._domains}
        too_many = "earlier runs made them, and no row is deleted"
        return "\n".join(
            f"{name} has {count:,} queries, not {self._wanted:,}: {self._given_up.get(name, too_many)}."
            for name, count in counts.items()
            if count != self._wanted
        )


def _counts(manifest: Manifest, name: str) -> Counts:
    return manifest.domains[name].plain if name in manifest.domains else Counts()

"""How sure a share is."""

import math
from collections.abc import Sequence

from msgspec import Struct

_Z = 1.959964


class Proportion(Struct, frozen=True):
    hits: int
    trials: int
    low: float
    high: float
    """Wilson's 95% interval, which stays honest near 0 and 1 and on few trials."""

    @classmethod
    def of(cls, hits: int, trials: int) -> "Proportion":
        low, high = _wilson(hits / trials, trials) if trials else (0, 1)
        return cls(hits, trials, round(low, 8), round(high, 8))

    @property
    def value(self) -> float:
        return self.hits / self.trials if self.trials else 0.0

    def __str__(self) -> str:
        return str(Estimate(self.value, self.low, self.high))

    @property
    def with_counts(self) -> str:
        return f"{self.hits:,} of {self.trials:,}" + (f": {self}" if self.trials else "")


class Estimate(Struct, frozen=True):
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, groups: Sequence[tuple[int, int]]) -> "Estimate":
        """A share, from the hits and trials of groups whose trials tend to go the same way.

        The interval is Wilson's, on the number of independent trials that would vary as much as the groups do.
        """
        groups = [group for group in groups if group[1]]
        trials = sum(size for _, size in groups)
        if not trials:
            return cls(0, 0, 1)
        share = sum(hits for hits, _ in groups) / trials
        variance = sum((hits - share * size) ** 2 for hits, size in groups) / trials**2
        worth = min(share * (1 - share) / variance, trials) if variance > 1e-18 else len(groups)
        return cls(share, *_wilson(share, worth))

    @classmethod
    def of_strata(cls, strata: Sequence[tuple[Proportion, int]]) -> "Estimate":
        """A share of several populations together, from each one's sample and size. One with no sample is left out.

        The interval is Wilson's, on Kish's effective sample size.
        """
        strata = [(sample, size) for sample, size in strata if sample.trials and size]
        whole = sum(size for _, size in strata)
        if not whole:
            return cls(0, 0, 1)
        share = sum(sample.value * size for sample, size in strata) / whole
        return cls(share, *_wilson(share, whole**2 / sum(size**2 / sample.trials for sample, size in strata)))

    @property
    def known(self) -> bool:
        """Only with no trials does the interval rule nothing out."""
        return (self.low, self.high) != (0, 1)

    def __str__(self) -> str:
        return f"{self.value:.1%} ({self.low:.1%} to {self.high:.1%})" if self.known else "none"


def _wilson(share: float, trials: float) -> tuple[float, float]:
    middle = (share * trials + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * math.sqrt(trials * share * (1 - share) + _Z**2 / 4) / (trials + _Z**2)
    return max(0, min(share, middle - reach)), min(1, max(share, middle + reach))


def paired_p(only_first: int, only_second: int) -> float:
    """McNemar's exact test, two-sided, on the items where two methods disagree."""
    n = only_first + only_second
    logs = (
        math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
        for k in range(min(only_first, only_second) + 1)
    )
    return min(1.0, 2 * sum(math.exp(log - n * math.log(2)) for log in logs))

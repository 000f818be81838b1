"""How sure a share is."""

import math

from msgspec import Struct

_Z = 1.959964


class Share(Struct, frozen=True):
    hits: int
    trials: int
    low: float
    high: float
    """Wilson's 95% interval, which stays honest near 0 and 1 and on few trials."""

    @classmethod
    def of(cls, hits: int, trials: int) -> "Share":
        if not trials:
            return cls(0, 0, 0, 1)
        middle = (hits + _Z**2 / 2) / (trials + _Z**2)
        reach = _Z * math.sqrt(hits * (trials - hits) / trials + _Z**2 / 4) / (trials + _Z**2)
        return cls(hits, trials, round(max(0, middle - reach), 4), round(min(1, middle + reach), 4))

    @property
    def value(self) -> float:
        return self.hits / self.trials if self.trials else 0.0

    def __str__(self) -> str:
        return f"{self.value:.1%} ({self.low:.1%} to {self.high:.1%})" if self.trials else "none"


def paired_p(only_first: int, only_second: int) -> float:
    """McNemar's exact test, two-sided, on the items where two methods disagree."""
    n = only_first + only_second
    logs = (
        math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
        for k in range(min(only_first, only_second) + 1)
    )
    return min(1.0, 2 * sum(math.exp(log - n * math.log(2)) for log in logs))

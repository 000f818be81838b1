"""Charts as inline SVG, with no script and nothing to fetch."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate, count

from markupsafe import Markup
from msgspec import Struct

from toqb_ray.analysis.text.lengths import Length

_MOST_BINS = 30
_MOST_TICKS = 6


class Axis(Struct, frozen=True):
    """Whole lengths from 0, in bins. Every domain's chart of a measure has the same, so they can be compared."""

    bins: int
    width: int

    @classmethod
    def of(cls, lengths: Iterable[Length]) -> "Axis":
        """One runaway query must not squeeze the rest into a corner."""
        longest = max(min(length.distribution[-1][0], 2 * length.p90) for length in lengths)
        width = longest // _MOST_BINS + 1
        return cls(longest // width + 2, width)

    def place(self, length: float) -> float:
        """In percent of the chart's width."""
        return round(100 * (length + 0.5) / (self.bins * self.width), 1)

    @property
    def ticks(self) -> range:
        end = self.bins * self.width
        steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
        return range(0, math.ceil(0.95 * end), next(step for step in steps if end <= _MOST_TICKS * step))


def distribution(length: Length, axis: Axis) -> Markup:
    """The PDF as bars and the CDF as a line. The page's style gives them their colours."""
    binned: Counter[int] = Counter()
    for value, queries in length.distribution:
        binned[value // axis.width] += queries
    counts, step = [binned[number] for number in range(axis.bins)], 100 / axis.bins
    bars = "".join(
        f"M{(number + 0.08) * step:.1f} 100v-{max(2, 85 * queries / max(counts)):.0f}h{0.84 * step:.1f}V100z"
        for number, queries in enumerate(counts)
        if queries
    )
    line = " ".join(
        f"{axis.place(number * axis.width - 1)},{100 - 100 * so_far / binned.total():.0f}"
        for number, so_far in enumerate(accumulate(counts), 1)
    )
    return Markup(
        '<svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">'
        '<path class="guides" d="M0 0H100M0 50H100"/>'
        '<path class="pdf" d="{}"/><polyline class="cdf" points="{}"/></svg>'
    ).format(bars, line)

"""Charts as inline SVG, with no script and nothing to fetch."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate, count
from typing import Any

import pygal
from markupsafe import Markup
from msgspec import Struct
from pygal.style import Style

from toqb_ray.analysis.inference import Share
from toqb_ray.analysis.lengths import Length

_MOST_BINS = 30
_MOST_TICKS = 6
_STYLE = Style(
    background="transparent",
    plot_background="transparent",
    foreground="#5b6472",
    foreground_strong="#5b6472",
    guide_stroke_color="#dde1e7",
    major_guide_stroke_color="#dde1e7",
    colors=("#2563eb",),
    opacity=1,
    stroke_width=2,
    font_family="inherit",
    label_font_size=12,
    major_label_font_size=12,
    value_font_size=12,
)
_PLAIN: dict[str, Any] = {"style": _STYLE, "js": [], "show_legend": False, "margin": 8, "disable_xml_declaration": True}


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


def ratios(shares: Mapping[str, Share]) -> Markup:
    """Bars with their 95% intervals."""
    chart = pygal.Bar(width=640, height=300, range=(0, 100), max_scale=6, value_formatter=_percent, **_PLAIN)
    chart.x_labels = list(shares)
    chart.add(
        "",
        [
            {"value": 100 * share.value, "ci": {"low": 100 * share.low, "high": 100 * share.high}}
            for share in shares.values()
        ],
    )
    return _svg(chart)


def _percent(value: float) -> str:
    return f"{value:g}%"


def _svg(chart: Any) -> Markup:
    chart.add_xml_filter(_without_scripts)
    return Markup(chart.render(is_unicode=True))


def _without_scripts(root: Any) -> Any:
    for definitions in root.findall("defs"):
        for script in definitions.findall("script"):
            definitions.remove(script)
    return root

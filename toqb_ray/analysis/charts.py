"""Charts as inline SVG, with no script and nothing to fetch."""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import pygal
from markupsafe import Markup
from pygal.style import Style

from toqb_ray.analysis.inference import Share
from toqb_ray.analysis.lengths import Length

COLOURS = ("#2563eb", "#d97706", "#059669", "#db2777", "#7c3aed", "#0891b2", "#65a30d", "#dc2626", "#475569", "#a16207")

_BINS = 22
_STYLE = Style(
    background="transparent",
    plot_background="transparent",
    foreground="#5b6472",
    foreground_strong="#5b6472",
    guide_stroke_color="#dde1e7",
    major_guide_stroke_color="#dde1e7",
    colors=COLOURS,
    opacity=1,
    stroke_width=2,
    font_family="inherit",
    label_font_size=12,
    major_label_font_size=12,
    value_font_size=12,
)
_PLAIN: dict[str, Any] = {"style": _STYLE, "js": [], "show_legend": False, "margin": 8, "disable_xml_declaration": True}


def cdf(lengths: Mapping[str, Length]) -> Markup:
    longest, chart = _longest(lengths), _lines(range=(0, 100))
    for name, length in lengths.items():
        values, counts = zip(*length.distribution, strict=True)
        steps = [(value, 100 * so_far / sum(counts)) for value, so_far in zip(values, accumulate(counts), strict=True)]
        shown = [step for step in steps if step[0] <= longest]
        chart.add(name, [(values[0] - 1, 0), *shown[: -1 : len(shown) // 60 + 1], *shown[-1:]])
    return _svg(chart)


def pdf(lengths: Mapping[str, Length]) -> Markup:
    longest, chart = _longest(lengths), _lines()
    width = math.ceil(longest / _BINS)
    for name, length in lengths.items():
        bins: Counter[int] = Counter()
        for value, count in length.distribution:
            bins[(value + width // 2) // width] += count
        numbers = range(max(min(bins) - 1, 0), min(max(bins) + 1, math.ceil(longest / width)) + 1)
        chart.add(name, [(number * width, 100 * bins[number] / bins.total()) for number in numbers])
    return _svg(chart)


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


def _longest(lengths: Mapping[str, Length]) -> int:
    """One runaway query must not squeeze the rest into a corner."""
    return max(min(length.distribution[-1][0], 2 * length.p90) for length in lengths.values())


def _lines(**options: Any) -> Any:
    size = {"width": 380, "height": 230, "min_scale": 3, "max_scale": 6, "order_min": 0}
    return pygal.XY(show_dots=False, value_formatter=_percent, **size, **_PLAIN, **options)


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

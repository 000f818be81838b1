"""How long queries are, and how they open and close."""

from collections import Counter

import polars as pl
from msgspec import Struct

from toqb_ray.analysis.text.spacing import spaced, unspaced
from toqb_ray.language.script import JAPANESE

PERCENTILES = (10, 25, 50, 75, 90)

_BOUNDARY = rf"""[.!?]+["')\]”]*\s+["'(“]*[\p{{Lu}}\d]|[。！？]+\s*[^\s。！？」』]|[!?]\s*[{JAPANESE}]"""  # noqa: RUF001
_LONGEST_PATTERN = 6
_PATTERN_SAMPLE = 50_000
_SHOWN = 10


class Length(Struct, frozen=True):
    p10: int
    p25: int
    p50: int
    p75: int
    p90: int
    mean: float
    distribution: list[tuple[int, int]]
    """Each length that occurs, and how often."""


def _unabbreviated(query: pl.Expr) -> pl.Expr:
    """The stop in "St. John" or "Dr. Pepper" ends no sentence, though a capital follows it."""
    return query.str.replace_all(r"(?i)\b(st|dr|mr|mrs|ms|mt|vs|e\.g|i\.e)\.", "$1")


MEASURES = {
    "characters": pl.col("query").str.len_chars(),
    "words": spaced(pl.col("query")).str.count_matches(r"\S+"),
    "sentences": _unabbreviated(pl.col("query")).str.count_matches(_BOUNDARY) + 1,
}


def measure(queries: pl.DataFrame) -> dict[str, Length]:
    return {column.name: _length(column) for column in queries.select(**MEASURES).iter_columns()}


def openings(queries: pl.DataFrame) -> list[tuple[str, float]]:
    return _patterns(_sample(queries).select(spaced(pl.col("query"))).to_series())


def closings(queries: pl.DataFrame) -> list[tuple[str, float]]:
    """How last sentences begin, among queries that have more than one."""
    last = _unabbreviated(spaced(pl.col("query"))).str.extract(rf"(?s)^.*[.!?]\s+([\p{{Lu}}{JAPANESE}].*)$")
    return _patterns(_sample(queries).select(last).to_series().drop_nulls())


def _length(values: pl.Series) -> Length:
    p10, p25, p50, p75, p90 = (int(values.quantile(share / 100, "nearest") or 0) for share in PERCENTILES)
    mean = round(int(values.sum()) / len(values), 2)
    return Length(p10, p25, p50, p75, p90, mean, sorted(values.value_counts().rows()))


def _sample(queries: pl.DataFrame) -> pl.DataFrame:
    return queries.sample(_PATTERN_SAMPLE, seed=0) if queries.height > _PATTERN_SAMPLE else queries


def _patterns(sentences: pl.Series) -> list[tuple[str, float]]:
    """Each sentence counts for its longest beginning that many others share."""
    heads = sentences.str.extract(r"^([^.!?]*)").str.extract_all(r"\S+").list.head(_LONGEST_PATTERN)
    starts = Counter(map(tuple, heads.to_list()))
    shared: Counter[tuple[str, ...]] = Counter()
    for words, count in starts.items():
        for end in range(1, len(words) + 1):
            shared[words[:end]] += count
    many = max(2, len(sentences) // 30)
    patterns: Counter[str] = Counter()
    for words, count in starts.items():
        if end := max((end for end in range(1, len(words) + 1) if shared[words[:end]] >= many), default=0):
            patterns[" ".join(words[:end])] += count
    ranked = sorted(patterns.items(), key=lambda pair: (-pair[1], pair[0]))[:_SHOWN]
    return [(unspaced(pattern), round(count / len(sentences), 4)) for pattern, count in ranked]

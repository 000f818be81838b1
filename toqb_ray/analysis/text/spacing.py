"""Japanese queries with spaces between their words, so that they are counted as English ones are."""

import re
from functools import lru_cache

import polars as pl

from toqb_ray.language import japanese
from toqb_ray.language.script import JAPANESE, is_japanese

_BEFORE_A_MARK = re.compile(r" (?=[^\w\s])")
_BETWEEN_JAPANESE = re.compile(f" (?=[{JAPANESE}])|(?<=[{JAPANESE}]) ")


def spaced(query: pl.Expr) -> pl.Expr:
    return query.map_batches(_spaced_column, pl.String, is_elementwise=True)


@lru_cache(2**16)
def spaced_text(text: str) -> str:
    return _BEFORE_A_MARK.sub("", " ".join(japanese.tokens(text))).replace("。", ".") if is_japanese(text) else text


def unspaced(text: str) -> str:
    return _BETWEEN_JAPANESE.sub("", text)


def _spaced_column(queries: pl.Series) -> pl.Series:
    places = (queries.str.len_bytes() > queries.str.len_chars()).arg_true()  # far quicker than a pattern
    places = places.filter(queries[places].str.contains(f"[{JAPANESE}]"))
    return queries.clone().scatter(places, list(map(spaced_text, queries[places]))) if len(places) else queries

"""ROUGE-1, -2 and -L, as F1."""

import re
from collections.abc import Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any

from toqb_ray.language import japanese
from toqb_ray.language.script import is_japanese, normalised

_NAMES = {"rouge1": "rouge_1", "rouge2": "rouge_2", "rougeL": "rouge_l"}


def rouge(text: str, references: Sequence[str]) -> dict[str, float]:
    """Each against the reference that gives the highest."""
    scores = _scorer(is_japanese(references[0])).score_multi(references, text)
    return {name: round(float(scores[theirs].fmeasure), 4) for theirs, name in _NAMES.items()}


@cache
def _scorer(in_japanese: bool) -> Any:
    from rouge_score.rouge_scorer import RougeScorer  # takes a second to import

    def words(text: str) -> list[str]:
        # The library's own tokeniser drops all but ASCII.
        return re.findall(r"\w+", (" ".join(japanese.tokens(text)) if in_japanese else normalised(text)).lower())

    return RougeScorer(list(_NAMES), tokenizer=SimpleNamespace(tokenize=words))

"""Likeness by shared words: BM25."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
from bm25s import BM25
from numpy.typing import NDArray

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+")
_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")
_TELLING_TERMS = 24
"""The rarest terms decide the ranking, and the commonest would take nearly all the time."""


class Lexical:
    def __init__(self, texts: Sequence[str]) -> None:
        # An index cannot be of empty texts alone.
        self._index = BM25()
        self._index.index([_terms(text) or [" "] for text in texts], show_progress=False)
        holders = np.diff(self._index.scores["indptr"]).tolist()
        self._holders = {term: holders[at] for term, at in self._index.vocab_dict.items() if term}

    def likeness(self, text: str) -> NDArray[np.float32]:
        """From 0 to 1, for each of the texts."""
        known = sorted(self._holders.keys() & _terms(text))
        rarest = sorted(known, key=self._holders.__getitem__)[:_TELLING_TERMS]
        scores: NDArray[np.float32] = self._index.get_scores_from_ids(self._index.get_tokens_ids(rarest))
        return scores / (scores.max() or 1)


def _terms(text: str) -> list[str]:
    """Words, and pairs of characters where a script has no spaces."""
    plain = normalize("NFKC", text).casefold()
    return _WORD.findall(plain) if plain.isascii() else _WORD.findall(plain) + _PAIR.findall(plain)

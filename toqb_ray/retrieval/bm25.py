"""Similarity by shared words: BM25."""

import logging
import re
from collections.abc import Sequence
from operator import itemgetter
from unicodedata import normalize

import numpy as np
from bm25s import BM25
from numpy.typing import NDArray

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+")
_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")
_MAX_TERMS = 24
"""The rarest terms decide the ranking, and the commonest would take nearly all the time."""

logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets itself to debug


class BM25Scorer:
    def __init__(self, texts: Sequence[str]) -> None:
        index = BM25()
        index.index([_terms(text) or [" "] for text in texts], show_progress=False)  # it needs at least one term
        self._size = len(texts)
        # A sparse matrix of BM25 scores. The library sums its columns with `add.at`, which takes thrice the time.
        self._texts, self._scores, bounds = (
            index.scores["indices"],
            index.scores["data"],
            index.scores["indptr"].tolist(),
        )
        self._columns = {
            term: (bounds[at + 1] - bounds[at], bounds[at]) for term, at in index.vocab_dict.items() if term
        }

    def similarity(self, text: str) -> NDArray[np.float32]:
        """From 0 to 1, for each of the texts."""
        # Ties go by the term, since the order of the columns differs from one process to the next.
        known = sorted(self._columns.keys() & _terms(text))
        rarest = sorted(map(self._columns.__getitem__, known), key=itemgetter(0))[:_MAX_TERMS]
        columns = [slice(start, start + size) for size, start in rarest] or [slice(0)]
        texts, scores = (np.concatenate([array[one] for one in columns]) for array in (self._texts, self._scores))
        sums = np.bincount(texts, scores, self._size).astype(np.float32)
        sums /= sums.max() or 1
        return sums


def _terms(text: str) -> list[str]:
    """Words, and pairs of characters where a script has no spaces."""
    plain = normalize("NFKC", text).casefold()
    return _WORD.findall(plain) if plain.isascii() else _WORD.findall(plain) + _PAIR.findall(plain)

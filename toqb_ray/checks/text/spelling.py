"""Corrects a query's unknown words to the dialogue's, where they differ only by a typo or a space."""

from collections.abc import Iterable, Set
from functools import cached_property
from itertools import pairwise

from rapidfuzz import process
from rapidfuzz.distance import OSA

from toqb_ray.checks.text.english import listed, term_of

_MAX_TRIED = 24
_CALENDAR = listed("weekdays") | listed("months", "dates")
"""Thursday is two letters from Tuesday, and no typo for it."""


class Speller:
    def __init__(self, texts: Iterable[Iterable[str]], known: Set[str], common: Set[str], exact: Set[str]) -> None:
        """`exact` are the terms of names, where a changed letter is more often a wrong name than a typo."""
        self._texts, self._known, self._common, self._exact = list(texts), known, common, exact
        self._joined: dict[str, dict[str, tuple[str, str]]] = {}

    def respell(self, terms: list[str], words: list[str]) -> tuple[list[str], list[str]]:
        unknown = [term for term in set(terms) - self._known - self._common if term.isalpha()]
        if not unknown:
            return terms, words
        meant = {term: self._meant(term) for term in sorted(unknown)[:_MAX_TRIED]}
        new_terms: list[str] = []
        new_words: list[str] = []
        for term, word in zip(terms, words, strict=True):
            if new_terms and (term in meant or new_terms[-1] in meant):
                joins = (new_terms[-1] + term, term_of(new_words[-1] + word))
                if whole := next((join for join in joins if join in self._known), None):
                    new_terms[-1], new_words[-1] = whole, f"{new_words[-1]} {word}"
                    continue
            parts = meant.get(term) or (term,)
            new_terms += parts
            new_words += [word] * len(parts)
        return new_terms, new_words

    def _meant(self, term: str) -> tuple[str, ...]:
        if pair := self._compounds(term[0]).get(term):
            return pair
        typos = 0 if len(term) < 5 or term in _CALENDAR else 1 if len(term) == 5 else 2
        for close, distance, _ in process.extract(term, self._content_words, scorer=OSA.distance, score_cutoff=typos):
            if close[0] == term[0] and (
                (close not in self._exact and (distance == 1 or len(term) >= 8))
                or (distance == 1 and len(close) >= 8)
                or sorted(close) == sorted(term)
            ):
                return (close,)
        return ()

    @cached_property
    def _content_words(self) -> list[str]:
        return sorted(filter(str.isalpha, self._known - self._common))

    def _compounds(self, initial: str) -> dict[str, tuple[str, str]]:
        """Stemming every pair is slow, and only a word that opens with a digit can lose its first character."""
        if initial not in self._joined:
            pairs = (pair for terms in self._texts for pair in pairwise(terms) if pair[0])
            alike = [pair for pair in pairs if pair[0][0] == initial or pair[0][0].isdigit()]
            self._joined[initial] = {term_of(pair[0] + pair[1]): pair for pair in alike}
        return self._joined[initial]

"""A text as the checks see it. Turns and queries are read alike, so that they can be compared."""

from itertools import groupby

from toqb_ray.checks.dates import Date, read_dates
from toqb_ray.checks.english import TURN
from toqb_ray.checks.figures import read_figures
from toqb_ray.checks.names import Names
from toqb_ray.checks.polarity import read_polarity


class Reading:
    __slots__ = ("_dates", "names", "negated", "numbers", "terms", "times", "unsure", "words")

    def __init__(self, terms: list[str], words: list[str], units: frozenset[str], names: Names | None = None) -> None:
        self.terms = terms
        self.words = words
        self.names = names.find(terms) if names else []
        self._dates: list[Date] | None = None
        self.times, self.numbers = read_figures(terms, units)
        self.negated, self.unsure = read_polarity(terms)

    @property
    def dates(self) -> list[Date]:
        if self._dates is None:
            self._dates = read_dates(self.terms)
        return self._dates

    def positions(self, term: str) -> list[int]:
        found = []
        at = -1
        for _ in range(self.terms.count(term)):
            at = self.terms.index(term, at + 1)
            found.append(at)
        return found

    def word_for(self, term: str) -> str:
        return self.words[self.terms.index(term)]

    def affirms(self, at: int) -> bool:
        return at not in self.negated and at not in self.unsure

    def quote(self, start: int, end: int) -> str:
        """A phrase that became several terms stands beside each, and is quoted once."""
        return " ".join(word for word, _ in groupby(self.words[start:end]) if word != TURN)[:80]

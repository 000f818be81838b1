"""Parses turns and queries alike, so that they can be compared.

- `words`, `plain` and `terms` have the same length, and every position is an index into all three.
- Names are found first, then times and numbers, then dates, then negation. Names and times are masked in `terms`,
  so that no later step reads their words again.
- A `ParsedText` may be cached and shared, so nothing changes it after `parse`.
"""

from itertools import groupby

from msgspec import Struct

from toqb_ray.checks.parsing.dates import DateMention, read_dates
from toqb_ray.checks.parsing.names import NameMatcher, NameMention
from toqb_ray.checks.parsing.numbers import NumberMention, TimeMention, figures_at, read_figures
from toqb_ray.checks.parsing.polarity import read_polarity
from toqb_ray.checks.text.english import TURN


class ParsedText(Struct, frozen=True, gc=False):
    words: list[str]
    plain: list[str]
    """The term of each word."""
    terms: list[str]
    """The same, with NAME and TIME in the place of each name and time."""
    names: list[NameMention]
    times: list[TimeMention]
    numbers: list[NumberMention]
    dates: list[DateMention]
    negated: set[int]
    unsure: set[int]

    def positions(self, term: str) -> list[int]:
        return positions(self.terms, term)

    def affirms(self, at: int) -> bool:
        return at not in self.negated and at not in self.unsure

    def quote(self, start: int, end: int) -> str:
        """A phrase that became several terms stands beside each, and is quoted once."""
        return " ".join(word for word, _ in groupby(self.words[start:end]) if word != TURN)[:80]


def positions(terms: list[str], term: str) -> list[int]:
    found, at = [], -1
    for _ in range(terms.count(term)):
        found.append(at := terms.index(term, at + 1))
    return found


def parse(plain: list[str], words: list[str], units: frozenset[str], names: NameMatcher | None = None) -> ParsedText:
    terms = plain.copy()
    mentions = names.find(terms, words) if names else []
    figures = figures_at(terms)
    times, numbers = read_figures(terms, figures, units)
    dates = read_dates(terms, figures)
    return ParsedText(words, plain, terms, mentions, times, numbers, dates, *read_polarity(terms, words))

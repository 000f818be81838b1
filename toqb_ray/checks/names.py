"""Finding the names of a dialogue's places, people and titles in a text."""

from collections.abc import Iterable

from msgspec import Struct

from toqb_ray.checks.english import COMMON, NAME, PUNCTUATION
from toqb_ray.checks.lexicon import Terms

_JOINERS = frozenset({"the", "and", "of", "in", "at", "on", "a", ","})
_MARKS = frozenset(".:!?")
"""As in "Dr. Yew" and "Alder: The Return"."""


class NameMention(Struct, frozen=True, gc=False):
    start: int
    end: int
    core: Terms


def core_of(spelling: Terms, generic: frozenset[str]) -> Terms:
    """The terms without which it is not this name: "alder", of "the Alder Hotel"."""
    whole = tuple(term for term in spelling if term not in PUNCTUATION)
    core = tuple(term for term in whole if term not in _JOINERS and term not in generic)
    if COMMON.issuperset(core) or all(len(term) == 1 for term in core):
        return whole[1:] if len(whole) > 2 and whole[0] == "the" else whole
    return core


def clash(one: Terms, other: Terms, generic: frozenset[str]) -> bool:
    """Whether only generic words differ, and do tell them apart: "Alder Hotel" and "Alder Restaurant"."""
    ours, theirs = generic.intersection(one), generic.intersection(other)
    return bool(ours and theirs) and ours.isdisjoint(theirs) and core_of(one, generic) == core_of(other, generic)


class Names:
    def __init__(self, generic: frozenset[str]) -> None:
        self._generic = generic
        self._skippable = generic | _JOINERS | _MARKS
        self._cores: dict[str, list[Terms]] = {}
        self._trimmings: dict[Terms, set[str]] = {}
        self._learning = True
        self.terms: set[str] = set()

    def add(self, spelling: Terms, in_full: bool = False) -> Terms:
        """`in_full` keeps the generic words, for a name that only they tell from another."""
        core = core_of(spelling, frozenset() if in_full else self._generic)
        if core and core not in self._trimmings:
            rivals = self._cores.setdefault(core[0], [])
            rivals.append(core)
            rivals.sort(key=len, reverse=True)
        self._trimmings.setdefault(core, set()).update(self._generic.intersection(spelling))
        self.terms.update(spelling)
        return core

    def find(self, terms: list[str]) -> list[NameMention]:
        """Also masks them in `terms`, so that "Restaurant Twenty" holds no number and names no service."""
        mentions = []
        cores = self._cores
        for start in [i for i, term in enumerate(terms) if term in cores]:
            for core in cores.get(terms[start], ()):
                if end := self._end_of(core, terms, start):
                    trimmings = self._trimmings[core]
                    if self._is_namesake(core, terms[end : end + 1]):
                        break
                    while start and terms[start - 1] in trimmings:
                        start -= 1
                    while end < len(terms) and terms[end] in trimmings:
                        end += 1
                    terms[start:end] = [NAME] * (end - start)
                    mentions.append(NameMention(start, end, core))
                    break
        return mentions

    def settle(self) -> None:
        """Call once the user's words are read: from then on, "Alder Restaurant" is not "Alder Hotel"."""
        self._learning = False

    def _is_namesake(self, core: Terms, following: list[str]) -> bool:
        trimmings = self._trimmings[core]
        others = self._generic.intersection(following) - trimmings
        if others and trimmings and self._learning:
            trimmings.update(others)
        return bool(others and trimmings) and not self._learning

    def _end_of(self, core: Iterable[str], terms: list[str], at: int) -> int:
        for wanted in core:
            limit = min(at + 4, len(terms))
            while at < limit and terms[at] != wanted and terms[at] in self._skippable:
                at += 1
            if at == limit or terms[at] != wanted:
                return 0
            at += 1
        return at

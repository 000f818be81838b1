"""Finding a source's names and identifiers in a text."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import permutations

from toqb_ray.checks.parsing.spans import Mention
from toqb_ray.checks.text.english import COMMON, NAME, PUNCTUATION
from toqb_ray.checks.text.identifiers import compacted
from toqb_ray.checks.text.lexicon import VALUE_CACHE_SIZE, Terms

_JOINERS = frozenset({"the", "and", "of", "in", "at", "on", "a", ","})
_SKIPPABLE = _JOINERS | frozenset(".:!?")
"""The marks are as in "Dr. Yew" and "Alder: The Return"."""
_MAX_COMPARED = 24


class NameMention(Mention, frozen=True):
    core: Terms


@lru_cache(VALUE_CACHE_SIZE)
def core_of(spelling: Terms, generic: frozenset[str]) -> Terms:
    """The terms that identify a name: "alder", of "the Alder Hotel"."""
    whole = tuple(term for term in spelling if term not in PUNCTUATION)
    core = tuple(term for term in whole if term not in _JOINERS and term not in generic)
    if COMMON.issuperset(core) or all(len(term) == 1 for term in core):
        return whole[1:] if len(whole) > 2 and whole[0] == "the" else whole
    return core


class NameMatcher:
    def __init__(self, spellings: Iterable[Terms], generic: frozenset[str], codes: Iterable[str] = ()) -> None:
        self._generic = generic
        self._codes = sorted(set(codes), key=lambda code: (-len(code), code))
        self.cores = {spelling: core_of(spelling, generic) for spelling in spellings}
        # Only their generic words tell "Alder Hotel" from "Alder Restaurant", so there they count.
        for (one, core), (other, other_core) in permutations(list(self.cores.items())[:_MAX_COMPARED], 2):
            if core == other_core:
                ours, theirs = generic.intersection(one), generic.intersection(other)
                if ours and theirs and ours.isdisjoint(theirs):
                    self.cores[one] = core_of(one, frozenset())
        self._by_opening: dict[str, dict[Terms, set[str]]] = {}
        for spelling, core in sorted(self.cores.items(), key=lambda pair: -len(pair[1])):
            if core:
                generic_words = self._by_opening.setdefault(core[0], {}).setdefault(core, set())
                generic_words.update(generic.intersection(spelling))

    def find(self, terms: list[str], words: Sequence[str]) -> list[NameMention]:
        """A step of the parse: it puts NAME in their place, so that "Restaurant Twenty" holds no number."""
        mentions = []
        openings = self._by_opening.keys() | self._code_openings(terms, words) if self._codes else self._by_opening
        for start in [at for at, term in enumerate(terms) if term in openings] if openings else ():
            mention = self._code_at(words, start) if self._codes and terms[start] != NAME else None
            if mention := mention or self._name_at(terms, start):
                terms[mention.start : mention.end] = [NAME] * (mention.end - mention.start)
                mentions.append(mention)
        return mentions

    def _code_openings(self, terms: list[str], words: Sequence[str]) -> set[str]:
        initials = {code[:1] for code in self._codes}
        return {term for term, word in zip(terms, words, strict=True) if word[0] in initials or not word.isalnum()}

    def _name_at(self, terms: list[str], start: int) -> NameMention | None:
        for core, generic_words in self._by_opening.get(terms[start], {}).items():
            if end := self._end_of(core, terms, start):
                if generic_words and self._generic.intersection(terms[end : end + 1]) - generic_words:
                    return None
                while start and terms[start - 1] in generic_words:
                    start -= 1
                while end < len(terms) and terms[end] in generic_words:
                    end += 1
                return NameMention(start, end, core)
        return None

    def _end_of(self, core: Terms, terms: list[str], at: int) -> int:
        for wanted in core:
            limit = min(at + 4, len(terms))
            while at < limit and terms[at] != wanted and (terms[at] in _SKIPPABLE or terms[at] in self._generic):
                at += 1
            if at == limit or terms[at] != wanted:
                return 0
            at += 1
        return at

    def _code_at(self, words: Sequence[str], start: int) -> NameMention | None:
        """An identifier that starts here, however it is spaced, dotted or dashed."""
        first = words[start] if words[start].isalnum() else compacted(words[start])
        for code in self._codes if first else ():
            joined, end = first, start + 1
            while code.startswith(joined) and joined != code and end < len(words):
                joined, end = joined + compacted(words[end]), end + 1
            if joined == code:
                return NameMention(start, end, (code,))
        return None

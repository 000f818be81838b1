"""Text into terms: stems, with every alias replaced by the form that it stands for."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import iadd
from typing import TypeVar

from toqb_ray.checks.text.english import ALIASES, MONTH_NAMES, TURN, term_of
from toqb_ray.checks.text.identifiers import EMAIL

_TOKEN = re.compile(
    r"x(?=[0-9])|[^\W\d_][\w']*|[0-9]+(?:(?:[:.,;][0-9]{2,3}|\.[0-9])(?![0-9]))*(?:(?:st|nd|rd|th)\b)?|[.,;:?!&%$£€\n\x1e]|\d+"
)
_TOKEN_OR_EMAIL = re.compile(f"{EMAIL}|{_TOKEN.pattern}")
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)(?:t(?=\d)|\b)")
# The last dot of "p.m." or "D.C." is kept where it also ends the sentence.
_INITIALS = re.compile(r"(?<![\w.])([A-Za-z])\.(?: (?=[Mm]\b))?([A-Za-z])\b(?![@-]|\.\w)(?:\.(?!\s+[A-Z]))?")
_DOTTED = re.compile(r"\.(?:[a-z]| m)\b")
_FREE_OF = re.compile(r"\b(\w{1,30})-free\b")
_ACCENTS = re.compile("[\u0300-\u036f\u200b-\u200d\ufeff\ud800-\udfff]")
_APOSTROPHES = re.compile("[\u2018\u2019\u02bc]")
_OBJECTS = ("me", "us", "it", "them")
_MAX_WORDS, _MAX_CHUNKS, VALUE_CACHE_SIZE = 200_000, 50_000, 4_000
_LONGEST_KEPT = 100

_Result = TypeVar("_Result")
Terms = tuple[str, ...]


def words_in(text: str) -> list[str]:
    if not text.isascii():
        text = _APOSTROPHES.sub("'", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    lowered = text.lower()
    if _DOTTED.search(lowered):
        lowered = _INITIALS.sub(r"\1\2", text).lower()
    if " 's " in lowered:
        lowered = lowered.replace(" 's ", "'s ")
    if "-0" in lowered or "-1" in lowered:
        lowered = _ISO_DATE.sub(lambda day: f"{MONTH_NAMES[int(day[2]) - 1]} {int(day[3])}th {day[1]} ", lowered)
    if "-free" in lowered:
        lowered = _FREE_OF.sub(r"no \1,", lowered)
    # No token spans a space, and looking up what stands between two is much quicker than the pattern.
    return reduce(iadd, map(_WORDS.__getitem__, lowered.replace(TURN, f" {TURN} ").split(" ")), [])


class Memo(dict[str, _Result]):
    """A function's results. Unlike `lru_cache`, it can be sent to a worker, and a hit costs one lookup."""

    def __init__(self, compute: Callable[[str], _Result], max_size: int) -> None:
        self._compute, self._max_size = compute, max_size

    def __missing__(self, text: str) -> _Result:
        if len(self) > self._max_size:
            self.clear()
        result = self._compute(text)
        if len(text) <= _LONGEST_KEPT:
            self[text] = result
        return result


_WORDS = Memo(lambda chunk: (_TOKEN_OR_EMAIL if "@" in chunk else _TOKEN).findall(chunk), _MAX_CHUNKS)


class Lexicon:
    def __init__(self, aliases: Mapping[str, Sequence[str]]) -> None:
        pairs = {
            _plain(variant.replace("_", each)): _plain(meaning)
            for table in (ALIASES, aliases)
            for meaning, variants in table.items()
            for variant in variants
            for each in (_OBJECTS if "_" in variant else ("",))
        }
        synonyms = {said[0]: meant[0] for said, meant in pairs.items() if len(said) == len(meant) == 1}
        # A domain's alias may rename a term that a built-in alias leads to.
        synonyms = {said: synonyms.get(meant, meant) for said, meant in synonyms.items()}
        self._synonyms = synonyms
        self._stems, self._values = Memo(self._stem, _MAX_WORDS), Memo(self._terms, VALUE_CACHE_SIZE)
        self._expansions: dict[str, Terms] = {}
        self._phrases: dict[Terms, list[tuple[list[str], Terms]]] = {}
        for said, meant in sorted(pairs.items(), key=lambda pair: -len(pair[0])):
            phrase = [synonyms.get(term, term) for term in said]
            meant = tuple(synonyms.get(term, term) for term in meant)
            if len(said) > 1:
                self._phrases.setdefault(tuple(phrase[:2]), []).append((phrase, meant))
            elif said and len(meant) > 1:
                self._expansions[said[0]] = meant
        self._openers = {*self._expansions, *(first for first, _ in self._phrases)}

    def split(self, text: str) -> tuple[list[str], list[str]]:
        """The text's terms, and beside each the words that it came from."""
        return self.read_words(words_in(text))

    def read_words(self, words: list[str]) -> tuple[list[str], list[str]]:
        terms = list(map(self._stems.__getitem__, words))
        openers, phrases, expansions, following = self._openers, self._phrases, self._expansions, [*terms[1:], ""]
        starts = [
            at
            for at, term in enumerate(terms)
            if term in openers and ((term, following[at]) in phrases or term in expansions)
        ]
        return self._replace(terms, words, starts) if starts else (terms, words)

    def terms(self, text: str) -> Terms:
        """Cached, for a short text such as a value."""
        return self._values[text]

    def _terms(self, text: str) -> Terms:
        return tuple(self.split(text)[0])

    def _stem(self, word: str) -> str:
        term = term_of(word)
        return self._synonyms.get(term, term)

    def _replace(self, terms: list[str], words: list[str], starts: list[int]) -> tuple[list[str], list[str]]:
        new_terms: list[str] = []
        new_words: list[str] = []
        done = 0
        for start in starts:
            if start < done:
                continue
            end, meant = start + 1, self._expansions.get(terms[start])
            for phrase, meaning in self._phrases.get(tuple(terms[start : start + 2]), ()):
                if terms[start : start + len(phrase)] == phrase:
                    end, meant = start + len(phrase), meaning
                    break
            if meant:
                new_terms += (*terms[done:start], *meant)
                new_words += (*words[done:start], *[" ".join(words[start:end])] * len(meant))
                done = end
        return new_terms + terms[done:], new_words + words[done:]


def _plain(text: str) -> Terms:
    return tuple(map(term_of, words_in(text)))

"""Whether the rules can read a query. They know English, and figures as people type them."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Literal

from toqb_ray.checks.text.english import COMMON, term_of
from toqb_ray.checks.text.lexicon import Memo

_LETTERS_A_WORD = 3
"""In a script that puts no spaces between words."""


def _class_of(word: str) -> Literal["common", "number", "uncommon", "no word"]:
    if word.isascii() and not (len(word) > 1 and word.isalpha()):
        return "no word"
    term = term_of(word)
    return "number" if term[0].isdigit() else "common" if term in COMMON else "uncommon"


_CLASSES, _TERMS = Memo(_class_of, 50_000), Memo(term_of, 50_000)


def is_foreign(words: Sequence[str], known: Collection[str]) -> bool:
    """`known` are its source's terms, such as names, which any language may have. If in doubt, it is foreign."""
    common, unknown = _tally(words, known)
    return 3 * unknown > 2 * common


def is_surely_english(words: Sequence[str], known: Collection[str]) -> bool:
    common, unknown = _tally(words, known)
    return common > max(4 * unknown, 1, 0.4 * sum(map(str.isalpha, words)))


def is_dictated(words: Sequence[str]) -> bool:
    """Whether it spells out figures or an email. "Four oh seven" may be a time, a flight or the end of a code."""
    spelt = [at for at, word in enumerate(words) if _CLASSES[word] == "number"]
    if "dot" in words or any(first + 1 == second for first, second in pairwise(spelt)):
        return True
    return any(words[at] != "one" for at in spelt) and not any(word[0].isdigit() for word in words)


def _tally(words: Sequence[str], known: Collection[str]) -> tuple[int, float]:
    """How many are common English, and how many are neither that nor known."""
    classes = list(map(_CLASSES.__getitem__, words))
    unknown = (
        word for word, its in zip(words, classes, strict=True) if its == "uncommon" and _TERMS[word] not in known
    )
    return classes.count("common"), sum(
        1 if word.isascii() else max(1, len(word) / _LETTERS_A_WORD) for word in unknown
    )

"""Whether the rules can read a query. They know English, and figures as people type them."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from toqb_ray.checks.text.english import COMMON, term_of

_LETTERS_A_WORD = 3
"""In a script that puts no spaces between words."""


def is_foreign(words: Sequence[str], known: Collection[str]) -> bool:
    """`known` are its source's terms, such as names, which any language may have. A near thing counts as foreign."""
    common, strange = _tally(words, known)
    return 3 * strange > 2 * common


def is_surely_english(words: Sequence[str], known: Collection[str]) -> bool:
    common, strange = _tally(words, known)
    return common > max(4 * strange, 1, 0.4 * sum(map(str.isalpha, words)))


def is_dictated(words: Sequence[str]) -> bool:
    """It spells out figures or an email, and "four oh seven" may be a time, a flight or the end of a code."""
    spelt = [word.isalpha() and term_of(word)[0].isdigit() for word in words]
    if "dot" in words or any(map(all, pairwise(spelt))):
        return True
    has_a_figure = any(is_spelt and word != "one" for word, is_spelt in zip(words, spelt, strict=True))
    return has_a_figure and not any(word[0].isdigit() for word in words)


def _tally(words: Sequence[str], known: Collection[str]) -> tuple[int, float]:
    """How many are common English, and how many are neither that nor known."""
    common, strange = 0, 0.0
    for word in words:
        if not word.isascii() and word[0].isalpha():
            strange += 0 if word in known else max(1, len(word) / _LETTERS_A_WORD)
        elif len(word) > 1 and word.isalpha():
            term = term_of(word)
            common += term in COMMON
            strange += not (term in COMMON or term in known or term[0].isdigit())
    return common, strange

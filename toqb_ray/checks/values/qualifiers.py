"""What changes a value though its keys stay the same: a bound, a scale or a sign."""

import re
from collections.abc import Sequence

from toqb_ray.checks.parsing.numbers import SCALES
from toqb_ray.checks.parsing.parser import ParsedText
from toqb_ray.checks.parsing.polarity import NEGATORS
from toqb_ray.checks.parsing.roles import BOUND_WORDS, OPPOSITE_BOUND, Bound
from toqb_ray.checks.parsing.spans import Span
from toqb_ray.checks.text.english import term_of, terms_of

PERCENT = term_of("percent")
_SCALES = terms_of("million billion bn") | {PERCENT, *SCALES}
_BOUNDS: dict[str, Bound] = dict.fromkeys(BOUND_WORDS["least"] | terms_of("later earliest onward since"), "least")
_BOUNDS |= dict.fromkeys(BOUND_WORDS["most"] | terms_of("earlier latest until till max within"), "most")
_OTHER_BOUNDS = {
    " minimum ": re.compile(r">=?|≥|(?<=\d)\+(?! ?\d)|\b(?:or|and) up\b", re.IGNORECASE),
    " maximum ": re.compile(r"<=?|≤|\bup to\b", re.IGNORECASE),
    " ": re.compile(r"\b(?:after(?= tomorrow)|before(?= yesterday))\b", re.IGNORECASE),
}
_SIGN = re.compile(r"(?:(?<=\S)|(?<=\d ))\+|[*^=]|(?<=\w)#|(?<=\b[A-Za-z])-(?!\w)|(?<=\d)/(?=\d)")
_REACH = 4


def with_bounds_in_words(text: str) -> str:
    """A parse drops "<" and "+". The "after" of "the day after tomorrow" bounds nothing."""
    for words, pattern in _OTHER_BOUNDS.items():
        text = pattern.sub(words, text)
    return text


def bounds_in(terms: Sequence[str]) -> set[Bound]:
    """A negation reverses them: "no more than" gives the most."""
    found = {_BOUNDS[term] for term in terms if term in _BOUNDS}
    return found if NEGATORS.isdisjoint(terms) else {OPPOSITE_BOUND[bound] for bound in found}


def bounds_around(text: ParsedText, spans: Sequence[Span]) -> set[Bound]:
    """The bounds on these mentions, or with none, in the whole text. One before another figure is that figure's."""
    if not spans:
        return bounds_in(text.terms)
    starts = {one.start for one in text.times} | {one.start for one in text.numbers} | {one.start for one in text.dates}
    found: set[Bound] = set()
    for start, end in spans:
        after = (at for at in range(end, end + _REACH) if starts.isdisjoint(range(at + 1, at + _REACH)))
        found |= bounds_in(text.terms[max(start - _REACH, 0) : start])
        found |= bounds_in([text.terms[at] for at in after if at < len(text.terms)])
    return found


def scales_in(text: ParsedText) -> set[tuple[str, str]]:
    """Each number with a scale after it that is not part of its value, as in "120k" and "120%"."""
    return {(one.value, term) for one in text.numbers for term in text.terms[one.end : one.end + 1] if term in _SCALES}


def signs_in(text: str) -> list[str]:
    """The signs of C++, C#, A- and 2*3. A hyphen between words is none."""
    return _SIGN.findall(text)

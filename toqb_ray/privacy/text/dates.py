"""Whole dates, however they are written."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from toqb_ray.privacy.text.spelling import ordinal
from toqb_ray.privacy.text.words import listed_in_order

MONTHS = listed_in_order("months")

_MONTH = "(?a:" + "|".join(f"{month[:3]}(?:{month[3:]})?" for month in MONTHS) + "|sept)"
_DAY, _YEAR, _NTH = r"(?:[0-2]?\d|3[01])", r"(?:19|20)\d\d", "(?:st|nd|rd|th)?"
_FORMS = [
    rf"(?P<y0>{_YEAR})(?P<s0>[-/.])(?P<a0>{_DAY})(?P=s0)(?P<b0>{_DAY})",
    rf"(?P<a1>{_DAY})(?P<s1>[-/. ])(?P<b1>{_DAY})(?P=s1)(?P<y1>{_YEAR}|(?<! )\d\d)",
    rf"(?P<a2>{_DAY}{_NTH})(?: of)?[-. ]*(?P<b2>{_MONTH})[-., ]*'?(?P<y2>{_YEAR}|\d\d)",
    rf"(?P<a3>{_MONTH})\.? ?(?:the )?(?P<b3>{_DAY}{_NTH})[, ]+'?(?P<y3>{_YEAR}|\d\d)",
    rf"(?P<y4>{_YEAR})年(?P<a4>{_DAY})月(?P<b4>{_DAY})",
]
_DATE = re.compile(rf"(?<![a-z\d])(?<!\d[-/.])(?:{'|'.join(_FORMS)})(?![\d:]|[-/.]\d| ?[ap]m)", re.IGNORECASE)

Span = tuple[int, int]


class WrittenDate(NamedTuple):
    span: Span
    parts: dict[Span, int]
    """The day and the month, in either order, and then the year."""

    @property
    def identity(self) -> tuple[int, ...]:
        """The same in every spelling. Nobody can tell whether 03/04 has its day first."""
        *others, year = self.parts.values()
        return *sorted(others), year % 100


def dates_in(text: str) -> Iterator[WrittenDate]:
    for match in _DATE.finditer(text):
        form = next(number for number in range(len(_FORMS)) if match[f"y{number}"])
        parts = {match.span(f"{name}{form}"): _number(match[f"{name}{form}"]) for name in "aby"}
        if 0 < min(list(parts.values())[:2]) <= 12:
            yield WrittenDate(match.span(), parts)


def written_like(number: int, original: str, padded: bool) -> str:
    """A part of a date, in the form of the one that it replaces."""
    if not original[0].isdigit():
        return MONTHS[number - 1] if original.lower() in MONTHS else MONTHS[number - 1][:3]
    if not original.isdigit():
        return ordinal(number)
    return str(number).zfill(len(original) if original[0] == "0" or padded else 1)


def _number(part: str) -> int:
    if digits := re.match(r"\d+", part):
        return int(digits[0])
    return next(number for number, month in enumerate(MONTHS, 1) if month.startswith(part.lower()))

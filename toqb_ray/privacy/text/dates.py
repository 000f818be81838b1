"""Whole dates in running text, with the span of each part, so that a stand-in can be written in the same form."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dateutil.parser import parserinfo

from toqb_ray.privacy.text.spelling import ordinal
from toqb_ray.privacy.text.typography import with_keyboard_signs

_MONTHS = [[spelling.lower() for spelling in month] for month in parserinfo.MONTHS]
"""Each month's spellings, shortest first."""
_MONTH_NUMBERS = {spelling: number for number, month in enumerate(_MONTHS, 1) for spelling in month}
_MONTH = f"(?a:{'|'.join(reversed(_MONTH_NUMBERS))})"
_DAY, _YEAR, _NTH = r"(?:[0-2]?\d|3[01])", r"(?:19|20)\d\d", "(?:st|nd|rd|th)?"
_MARK, _GAP = r" ?[-/.\u2013] ?", r"[-/.\u2013 \t]"
# In form N, yN is the year, aN and bN the day and month in either order, and sN the separator.
_FORMS = [
    rf"(?P<y0>{_YEAR})(?P<s0>{_MARK})(?P<a0>{_DAY})(?P=s0)(?P<b0>{_DAY})",
    rf"(?P<a1>{_DAY})(?P<s1>{_MARK}| {{1,9}})(?P<b1>{_DAY})(?P=s1)(?P<y1>{_YEAR}|(?<! )\d\d)",
    rf"(?P<a2>{_DAY}{_NTH})(?:[ \t]+of)?{_GAP}*(?P<b2>{_MONTH})(?:{_GAP}|,)*'?(?P<y2>{_YEAR}|\d\d)",
    rf"(?P<a3>{_MONTH}){_GAP}*(?:the +)?(?P<b3>{_DAY}{_NTH})(?:[, \t]+'?|[-/](?=\d{{4}}))(?P<y3>{_YEAR}|\d\d)",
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
    for match in _DATE.finditer(with_keyboard_signs(text)):
        form = next(number for number in range(len(_FORMS)) if match[f"y{number}"])
        parts = {match.span(f"{name}{form}"): _number(match[f"{name}{form}"]) for name in "aby"}
        if 0 < min(list(parts.values())[:2]) <= 12:
            yield WrittenDate(match.span(), parts)


def written_like(number: int, original: str, padded: bool) -> str:
    """A part of a date, in the form of the one that it replaces."""
    if not original[0].isdigit():
        is_in_full = original.lower() == _MONTHS[_number(original) - 1][-1]
        return _MONTHS[number - 1][-1 if is_in_full else 0]
    if not original.isdigit():
        return ordinal(number)
    return str(number).zfill(len(original) if original[0] == "0" or padded else 1)


def _number(part: str) -> int:
    if digits := re.match(r"\d+", part):
        return int(digits[0])
    return _MONTH_NUMBERS[part.lower()]

"""Which day a value means. It may leave the year, the month or the week open."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache

from msgspec import Struct

from toqb_ray.checks.parsing.dates import DAYS_AHEAD, WEEKDAYS, DateMention
from toqb_ray.checks.parsing.parser import ParsedText
from toqb_ray.checks.text.english import MONTH_NAMES, term_of
from toqb_ray.checks.text.lexicon import VALUE_CACHE_SIZE

_MONTHS = {term_of(name): number for number, name in enumerate(MONTH_NAMES, 1)}
_YEAR = re.compile(r"(?:19|20)\d\d")
_DISTANCE = re.compile(r"(?:on )?(?:in )?(\d{1,3}|a) (day|week)( ago)?")
_LONGEST = 60
_FILLERS = datetime(2000, 1, 1), datetime(2004, 3, 2)
"""What a text leaves out comes from these, and so differs between two readings of it."""


class Day(Struct, frozen=True, gc=False):
    """A day of a month, a weekday, or a distance from today."""

    day: int | None = None
    month: int | None = None
    year: int | None = None
    weekday: int | None = None
    ahead: int | None = None
    which: str = ""
    """`this`, `next`, `next week` or `last`, of a weekday. `next` of a day, for the next month's."""

    def dates(self, today: date | None) -> set[date]:
        """Each date that a speaker may mean. Empty if that takes today's date, and it is not known."""
        with suppress(ValueError, OverflowError):
            if self.day and self.month and self.year:
                return {date(self.year, self.month, self.day)}
            if today and self.ahead is not None:
                return {today + timedelta(self.ahead)}
            if today and self.weekday is not None:
                return {today + timedelta(days) for days in self._days_to_weekday(self.weekday, today.weekday())}
        return set(self._around(today)) if today and self.day else set()

    def allows(self, other: "Day") -> bool:
        """With no today: whether the other says all that this does."""
        if self.weekday is not None and (known := other.dates(None)):
            return known.pop().weekday() == self.weekday
        return (
            (self.day, self.weekday, self.ahead) == (other.day, other.weekday, other.ahead)
            and self.month in (None, other.month)
            and (None in (self.year, other.year) or self.year == other.year)
            and (self.which == other.which or {self.which, other.which} in ({"", "this"}, {"next", "next week"}))
        )

    def _days_to_weekday(self, weekday: int, now: int) -> tuple[int, ...]:
        coming, next_week = (weekday - now) % 7, weekday - now + 7
        return {
            "": (coming, coming or 7),
            "this": (coming,),
            "next": (coming or 7, next_week),
            "next week": (next_week,),
            "last": (coming - 7,),
        }[self.which]

    def _around(self, today: date) -> Iterator[date]:
        """The one of this year or month, the next to come, and the nearest."""
        months = 12 * today.year + (self.month or today.month) - 1
        found: dict[int, date] = {}
        for step in (-1, 0, 1):
            year, month = divmod(months + step * (12 if self.month else 1), 12)
            with suppress(ValueError):
                found[step] = date(year, month + 1, self.day or 0)
        if self.which == "next":
            yield from (one for step, one in found.items() if step == 1)
            return
        yield from (one for step, one in found.items() if step == 0)
        yield from [one for one in found.values() if one >= today][:1]
        yield from sorted(found.values(), key=lambda one: abs(one - today))[:1]


def days_in(text: str, parsed: ParsedText) -> tuple[Day, ...]:
    """The readings of a value that gives one day: two for 3/6, the American one first."""
    if "or" in parsed.plain:
        return ()
    if written := calendar_days(text):
        return written
    if distance := _DISTANCE.fullmatch(" ".join(parsed.plain)):
        days = int(distance[1].replace("a", "1")) * (7 if distance[2] == "week" else 1)
        return (Day(ahead=-days if distance[3] else days),)
    if parsed.plain[-1:] == ["yesterday"]:
        return (Day(ahead=-2 if "befor" in parsed.plain else -1),)
    dates = [one for one in parsed.dates if one.key[0][0].isdigit()] or parsed.dates  # "Friday the 6th" is one day
    has_more = any(not _YEAR.fullmatch(number.value) for number in parsed.numbers)
    return (day_of(dates[0], parsed),) if len(dates) == 1 and not has_more else ()


def day_of(mention: DateMention, parsed: ParsedText) -> Day:
    first, second = [*mention.key, ""][:2]
    if mention.key in DAYS_AHEAD:
        return Day(ahead=DAYS_AHEAD.index(mention.key))
    if first in WEEKDAYS:
        if second == "next" and "week" in parsed.plain[mention.start : mention.end]:
            second = "next week"
        elif parsed.plain[mention.start - 1 : mention.start] == ["last"]:
            second = "last"
        return Day(weekday=WEEKDAYS.index(first), which=second)
    year = next(map(int, filter(_YEAR.fullmatch, parsed.plain[mention.end : mention.end + 2])), None)
    return Day(int(first.removesuffix("th")), _MONTHS.get(second), year, which="next" * (second == "next"))


@lru_cache(VALUE_CACHE_SIZE)
def calendar_days(text: str) -> tuple[Day, ...]:
    """The readings of a text that is a date with its month, in digits or words, and perhaps a time."""
    from dateutil.parser import parse  # slow to import

    days = []
    for day_first in (False,) if _YEAR.match(text) else (False, True) if len(text) <= _LONGEST else ():
        with suppress(ValueError, ArithmeticError):
            one, other = (parse(text, default=filler, dayfirst=day_first, ignoretz=True) for filler in _FILLERS)
            year = one.year if one.year == other.year else None
            misread = year and str(year) not in text and re.search("[a-z]", text)  # the 7 of "March 6-7"
            if (one.day, one.month) == (other.day, other.month) and not misread:
                days.append(Day(one.day, one.month, year))
    return tuple(dict.fromkeys(days))

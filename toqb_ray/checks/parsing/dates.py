"""The dates in a text, as they were said: "next Friday" stays that. `values/days.py` works out which day one means."""

import re
from collections.abc import Set
from contextlib import suppress
from datetime import date, timedelta

from toqb_ray.checks.parsing.spans import Mention
from toqb_ray.checks.text.english import COMMON, MONTH_NAMES, listed, term_of, terms_of
from toqb_ray.checks.text.lexicon import Terms

ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
MONTHS = listed("months", "dates")
_NAMED_DAYS = listed("weekdays") | terms_of("today tonight")
WEEKDAYS = [term_of(f"{day}day") for day in ("mon", "tues", "wednes", "thurs", "fri", "satur", "sun")]
DAYS_AHEAD = [("today", "this"), ("tomorrow", "this"), ("tomorrow", "next")]
_RANKED = listed("ranked", "dates")


class DateMention(Mention, frozen=True):
    key: Terms
    """The day, then its month, "this" or "next" if the text has one."""

    def states(self, key: Terms) -> bool:
        """Either may leave out the month or "this". "Next" must agree, unless the key is a bare weekday."""
        if self.key[0] != key[0]:
            return False
        ours, theirs = self.key[1:], key[1:]
        if "next" in ours + theirs:
            return ours == theirs or (not theirs and key[0] in _NAMED_DAYS)
        return ours == theirs or not ours or not theirs


def wordings_of(day: date, today: date | None) -> list[Terms]:
    """The keys that can only mean this day."""
    ahead = (day - today).days if today else -1
    return [
        (f"{day.day}th", term_of(MONTH_NAMES[day.month - 1])),
        *(DAYS_AHEAD[ahead : ahead + 1] if ahead >= 0 else ()),
    ]


def weekday_of(day: date) -> Terms:
    return (WEEKDAYS[day.weekday()],)


def day_meant(key: Terms, today: date) -> date | None:
    """The date of today, tomorrow or the day after. Which Friday is "next Friday" is for the judge to say."""
    with suppress(OverflowError):
        days = (today + timedelta(ahead) for ahead in range(len(DAYS_AHEAD)))
        return next((day for day in days if key in wordings_of(day, today)), None)
    return None


def is_day_of_month(terms: list[str], at: int, units: Set[str]) -> bool:
    """Whether a number beside a month is its day: the 3 of "March 3", but not of "in March 3 people"."""
    if len(terms[at]) > 2 or not terms[at].isdecimal() or not 0 < int(terms[at]) <= 31:
        return False
    following, second = [*terms[at + 1 : at + 3], ".", "."][:2]
    if at and terms[at - 1] in MONTHS:
        return following not in units
    has_own_day = second[0].isdigit() and len(second.removesuffix("th")) <= 2
    return following in MONTHS and following != "may" and not has_own_day


def is_day(term: str) -> bool:
    return term in _NAMED_DAYS or (term[0].isdigit() and term.endswith("th"))


def read_dates(terms: list[str], figures: list[int]) -> list[DateMention]:
    days = [at for at in figures if terms[at][-1] == "h"]
    if not _NAMED_DAYS.isdisjoint(terms):
        days = sorted(days + [at for at, term in enumerate(terms) if term in _NAMED_DAYS])
    dates = []
    for at in days:
        behind = [*terms[max(at - 3, 0) : at][::-1], ".", ".", "."]
        ahead = [*terms[at + 1 : at + 5], ".", ".", ".", "."]
        if found := (_named_day if terms[at] in _NAMED_DAYS else _numbered_day)(at, terms[at], behind, ahead):
            dates.append(found)
    return dates


def _named_day(at: int, day: str, behind: list[str], ahead: list[str]) -> DateMention:
    if day == "tomorrow" and behind[:2] == ["after", "day"]:
        return DateMention(at - 2, at + 1, (day, "next"))
    if day in ("today", "tonight", "tomorrow"):
        return DateMention(at, at + 1, ("tomorrow" if day == "tomorrow" else "today", "this"))
    skip = ahead[0] in ("of", ",")
    if ahead[skip] in ("this", "next") and ahead[skip + 1] == "week":
        return DateMention(at, at + skip + 3, (day, ahead[skip]))
    back = int(behind[0] == "on")
    back += behind[back] == "week"
    if behind[back] in ("this", "next"):
        return DateMention(at - back - 1, at + 1, (day, behind[back]))
    return DateMention(at, at + 1, (day,))


def _numbered_day(at: int, day: str, behind: list[str], ahead: list[str]) -> DateMention | None:
    if ahead[0] == "of" and ahead[1] in MONTHS:
        return DateMention(at, at + 3, (day, ahead[1]))
    skip = behind[0] == "the"
    if behind[skip] in MONTHS:
        return DateMention(at - skip - 1, at + 1, (day, behind[skip]))
    if ahead[0] in MONTHS:
        return DateMention(at, at + 2, (day, ahead[0]))
    if ahead[0] == "of" and "month" in ahead[1:3]:
        return DateMention(at, at + 4, (day, "next") if ahead[1] == "next" else (day,))
    ranks = ahead[0] not in COMMON or ahead[0] in _RANKED
    listed_on = behind[0] in ("and", "or", ",") and is_day(behind[1])
    if (listed_on or behind[0] in ("the", "on", "to", "until", "till")) and not (ranks and day in COMMON):
        return DateMention(at, at + 1, (day,))
    return None


def iso_day(text: str) -> date | None:
    if day := ISO_DAY.match(text):
        with suppress(ValueError):
            return date.fromisoformat(day[0])
    return None

"""The times and numbers in a text.

Number words are already digits here: `text/english.py` maps them word by word, which keeps their positions.
"""

import re

from toqb_ray.checks.parsing.dates import MONTHS, is_day_of_month
from toqb_ray.checks.parsing.spans import Mention
from toqb_ray.checks.text.english import COMMON, NAME, PUNCTUATION, SENTENCE_ENDS, TIME, listed, term_of, terms_of

UNITS = listed("units")
PEOPLE = term_of("people")
MINUTES = term_of("minutes")
_BEFORE_TIME = listed("before_time")
_BEFORE_HEADCOUNT = terms_of("for seat accommodate fit sleep")
_GROUPS = terms_of("party group family")
CURRENCIES = terms_of("dollar pound euro")
_BEFORE_UNIT = terms_of("more or total full different extra additional")
_DESCRIBED_UNITS = listed("described_units")
_AFTER_NOUN = PUNCTUATION | terms_of("for at in on to from and or with of that which i a an the by") | {TIME}
SCALES = {"hundr": 100, "thousand": 1000}
_HALVES = {"am": 0, "pm": 12}
_DAYPARTS = {term_of(word): 12 for word in ("afternoon", "evening", "night", "tonight")} | {"morn": 0}
_CLOCK = re.compile(r"([0-9]{1,2})[:.;]([0-5][0-9])(?::00)?|([01][0-9]|2[0-4]|[0-9])([0-5][05])")
_DAY = 24 * 60


class TimeMention(Mention, frozen=True):
    minutes: tuple[int, ...]
    """Since midnight. Two readings where the text leaves the half of the day open; the literal one first."""


class NumberMention(Mention, frozen=True):
    value: str
    unit: str
    """The term for what is counted, or nothing where the text does not say."""


def figures_at(terms: list[str]) -> list[int]:
    """The positions of the terms that start with a digit."""
    return [at for at, term in enumerate(terms) if term < ":" and term >= "0"]


def read_figures(
    terms: list[str], figures: list[int], units: frozenset[str]
) -> tuple[list[TimeMention], list[NumberMention]]:
    """A step of the parse: it also puts TIME in the place of each time, and makes ordinals of the days of months."""
    times, numbers = [], []
    done = 0
    for start in figures:
        if start < done or terms[start].endswith("th"):
            continue
        behind = [*terms[max(start - 3, 0) : start][::-1], ".", ".", "."]
        ahead = terms[start : start + 10] + ["."] * 9
        if (behind[0] in MONTHS or ahead[1] in MONTHS) and is_day_of_month(terms, start, units):
            terms[start] += "th"
        elif clock := _time(behind, ahead, units):
            length, minutes = clock
            done = start + length
            start -= behind[0] == "half"
            terms[start:done] = [TIME] * (done - start)
            times.append(TimeMention(start, done, minutes))
        else:
            length, value = _amount(ahead)
            done = start + length
            grouped = behind[0] == "of" and behind[1] in _GROUPS
            numbers.append(
                NumberMention(start, done, value, PEOPLE if grouped else _unit(behind[0], ahead[length:], units))
            )
    return times, numbers


def _time(behind: list[str], ahead: list[str], units: frozenset[str]) -> tuple[int, tuple[int, ...]] | None:
    """How many terms the time takes, and its readings. `behind` has the nearest term first."""
    reading = _hour_and_minute(ahead)
    if not reading:
        return None
    length, hour, minute, certain = reading
    before = behind[0]
    if before == "half":
        before, minute = behind[1], 30
    if ahead[length] == "oclock":
        length, certain = length + 1, True
    half = _HALVES.get(ahead[length])
    if half is not None:
        length, certain = length + 1, True
    elif ahead[length] in units and ahead[length] != "hour":
        return None
    elif ahead[length : length + 2] in (["at", "night"], ["in", "the"]) and _daypart(ahead[length:][:3]) is not None:
        half = _daypart(ahead[length:][:3])
        length, certain = length + (2 if ahead[length] == "at" else 3), certain or before != "for"
    elif ahead[length] == "tonight":
        length, half = length + 1, _DAYPARTS["tonight"]
    elif not _DAYPARTS.keys().isdisjoint(behind[:3] + ahead[length : length + 4]):
        half = _daypart(ahead[length : length + 4])
        half = _daypart(behind[:3]) if half is None and "night" not in behind else half
    if half and "night" in ahead[: length + 3] and "pm" not in ahead[:length] and (hour == 12 or hour < 5):
        half = 0
    elif half == 0 and hour == 12 and minute < 0:
        half = 12  # A quarter to twelve in the morning comes before noon.
    if not certain:
        introduced = before in _BEFORE_TIME or before in _DAYPARTS or (length > 1 and half is not None)
        if not introduced or ahead[length] in ("of", NAME) or (ahead[length] not in COMMON and half is None):
            return None
    if hour > 12 or hour == 0 or (half is None and ahead[0][0] == "0"):
        return length, ((hour * 60 + minute) % _DAY,)
    if half is not None:
        return length, (((hour % 12 + half) * 60 + minute) % _DAY,)
    literal = hour * 60 + minute
    return length, (literal, (literal + _DAY // 2) % _DAY)


def _hour_and_minute(ahead: list[str]) -> tuple[int, int, int, bool] | None:
    """The terms used, the hour, the minutes, and whether this can only be a time."""
    first, second, third = ahead[:3]
    if len(first) > 2 and (match := _CLOCK.fullmatch(first)):
        hour = int(match[1] or match[3])
        return (1, hour, int(match[2] or match[4]), ":" in first) if hour <= 24 else None
    if not _is_below(first, 60):
        return None
    skip = second == MINUTES
    link, hour_term = ahead[1 + skip], ahead[2 + skip].removesuffix(":00")
    if link in ("past", "till", "to") and _is_below(hour_term, 13) and int(first) % 5 == 0:
        return 3 + skip, int(hour_term), int(first) * (1 if link == "past" else -1), link != "to"
    if int(first) > 24:
        return None
    if second == ":" and len(third) == 2 and _is_below(third, 60):
        return 3, int(first), int(third), True
    if second in ("oh", "o") and _is_below(third, 10):
        return 3, int(first), int(third), False
    if len(second) == 2 and _is_below(second, 60):
        return 2, int(first), int(second), False
    return 1, int(first), 0, False


def _is_below(term: str, limit: int) -> bool:
    return len(term) <= 2 and term.isdecimal() and int(term) < limit


def _daypart(terms: list[str]) -> int | None:
    for term in terms:
        if term in _DAYPARTS:
            return _DAYPARTS[term]
        if term in SENTENCE_ENDS or term[0].isdigit() or term in ("for", "and", ",", TIME):
            break
    return None


def _amount(ahead: list[str]) -> tuple[int, str]:
    if ahead[1] not in SCALES or not _is_below(ahead[0], 100):
        return 1, ahead[0].rstrip("0").rstrip(".") if "." in ahead[0][-3:] else ahead[0]  # 12.50 is 12.5
    total, group, length = 0, int(ahead[0]), 1
    for i, term in enumerate(ahead[1:10], 1):
        if term == "thousand":
            total, group = total + group * 1000, 0
        elif term in SCALES:
            group *= SCALES[term]
        elif _is_below(term, 100) and ahead[i - 1] in ("and", *SCALES):
            group += int(term)
        elif term == "and":
            continue
        else:
            break
        length = i + 1
    return length, str(total + group)


def described_unit(ahead: list[str]) -> str:
    """The "tickets" of "premium economy tickets"."""
    for term in ahead:
        if term in _DESCRIBED_UNITS:
            return term
        if term in _AFTER_NOUN or term in UNITS:
            break
    return ""


def _unit(before: str, ahead: list[str], units: frozenset[str]) -> str:
    if before in CURRENCIES and (ahead[0] in COMMON or ahead[0] not in units):
        return before
    if ahead[0] in CURRENCIES and ahead[1][0].isdigit():  # "two $94 boots"
        return ""
    for term in ahead[:4]:
        if term in units:
            return term
        if term not in _BEFORE_UNIT and not term.isdigit():
            break
    if (unit := described_unit(ahead[:5])) in units:
        return unit
    # A domain's own things are described too: "two unopened toasters".
    for term in ahead[:3]:
        if term in units and term not in UNITS:
            return term
        if term in _AFTER_NOUN or term in UNITS or term == NAME or term[0].isdigit():
            break
    if before in _BEFORE_HEADCOUNT and ahead[0] in COMMON and ahead[0] not in ("of", "order"):
        return PEOPLE
    return ""

"""Turn numbers and times, however they are written, as keys to sort by."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

Keys = Sequence[Any]

_HOUR, _DAY = 3600, 86_400
_START = datetime(1970, 1, 1)
_LONGEST_CELL = 100
_SURELY_ONE_NIGHT = 4 * _HOUR
_CLOCK_CHANGE_HOURS, _CLOCK_CHANGE_MONTHS = (23, 0, 1, 2, 3), (3, 4, 10, 11)
"""Where clocks go back, they do so at night, on a weekend of these months."""

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[eE]\+?\d+)?")
_EPOCH = re.compile(r"[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?")
"""Seconds since 1970, or their thousandths and smaller parts."""
_CLOCK = re.compile(
    r"(?:(?P<before>[上下]午|午[前後]|오[전후])\s*)?"
    r"(?<![\d.:+])(?P<hour>[01]?\d|2[0-3])(?:[:h]|\.(?=[\d.]+\s*(?:[ap][. m]+)?$))(?P<minute>[0-5]\d)"
    r"(?:[:.](?P<second>[0-5]\d)(?:[.,:](?P<part>\d+))?)?(?![.\d]?\d)"
    r"(?:\s*(?P<half>[ap])\.?\s?m\b\.?)?"
    r"(?:\s*(?:utc|gmt)?\s*(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?![\d/.-])|\s*(?:z|utc|[a-z]{1,3}t)\b)?"
)
_HALVES = {"a": 0, "上午": 0, "午前": 0, "오전": 0, "p": 12, "下午": 12, "午後": 12, "오후": 12}


class SortKeys(NamedTuple):
    """Cells may be read in several ways: 01/02 comes before 02/01 in only half the world."""

    keys: list[Keys]
    """For each way to read them, a key a cell. Empty if the cells give no order."""
    timed: bool
    """They are times, and so are trusted less than turn numbers: a clock can be wrong."""


def sort_keys(cells: Sequence[str]) -> SortKeys:
    if all(map(str.isdecimal, cells)):
        return SortKeys([list(map(int, cells))], bool(_EPOCH.fullmatch(cells[0])))
    if all(map(_NUMBER.fullmatch, cells)):
        return SortKeys([list(map(float, cells))], bool(_EPOCH.fullmatch(cells[0])))
    with suppress(ValueError):
        moments = list(map(datetime.fromisoformat, cells))
        keys = [one.timestamp() if one.tzinfo else (one - _START).total_seconds() for one in moments]
        return SortKeys([keys] if moments[0].tzinfo else list(_by_wall_clock(keys, moments[0])), True)
    if max(map(len, cells)) > _LONGEST_CELL:
        return SortKeys([], False)
    days, clocks = zip(*map(_day_and_clock, cells), strict=True)
    if dated := list(_dates(days)):
        ways = (
            ([(d - _START.date()).days * _DAY + (c or 0) for d, c in zip(one, clocks, strict=True)], one[0])
            for one in dated
        )
        return SortKeys([found for keys, day in ways for found in _by_wall_clock(keys, day)], True)
    if len(set(days)) == 1 and None not in clocks:
        return SortKeys(list(_around_midnight(clocks)), True)
    return SortKeys(_one_number_varies(cells) if not any(clocks) else [], False)


def day_of(cells: Sequence[str]) -> date | None:
    """The earliest, as written. None if the cells hold no date, or can be read as two: 01/02/2027."""
    if all(map(_EPOCH.fullmatch, cells)):
        return min((datetime.fromtimestamp(int(cell[:10]), UTC).date() for cell in cells), default=None)
    with suppress(ValueError):
        return min(map(datetime.fromisoformat, cells), key=datetime.date).date()
    days = set(map(min, _dates([_day_and_clock(cell[:_LONGEST_CELL])[0] for cell in cells])))
    return days.pop() if len(days) == 1 else None


def _day_and_clock(cell: str) -> tuple[str, float | None]:
    """The date's text, which many cells share, and the seconds since its midnight."""
    if not (found := _CLOCK.search(text := cell.lower())):
        return text, None
    before, hour, minute, second, part, half, sign, hours, minutes = found.groups()
    whole = int(hour) % 12 + _HALVES[half or before] if half or before else int(hour)
    offset = int(f"{sign}1") * (int(hours) * 60 + int(minutes or 0)) if sign else 0
    seconds = whole * _HOUR + (int(minute) - offset) * 60 + float(f"{second or 0}.{part or 0}")
    return f"{text[: found.start()]} {text[found.end() :]}", seconds


def _dates(texts: Sequence[str]) -> Iterator[list[date]]:
    ways = [[_date(text, day_first) for text in texts] for day_first in (True, False)]
    for way in ways[:1] if ways[0] == ways[1] else ways:
        if all(way):
            yield list(filter(None, way))


@lru_cache(4096)
def _date(text: str, day_first: bool) -> date | None:
    from dateutil.parser import parse  # most logs have ISO times, and never need it

    words = [word for word in re.findall(r"\d+|[^\W\d_年月日년월일]+", text) if word != "t"]
    numeric = all(map(str.isdecimal, words))
    if len(words) < 3 or (numeric and len(words) > 3):
        return None
    # The parser fills in what is missing, and swaps day and month where they do not fit.
    leads_with_year, defaults = len(words[0]) == 4, (_START, _START + timedelta(400))
    try:
        one, other = (
            parse(" ".join(words), default=it, dayfirst=day_first and not leads_with_year, ignoretz=True)
            for it in defaults
        )
    except (ValueError, OverflowError):
        return None
    swapped = numeric and not leads_with_year and int(words[0]) != (one.day if day_first else one.month)
    return one.date() if one == other and not swapped else None


def _by_wall_clock(keys: Keys, day: date | None) -> Iterator[Keys]:
    """As written, and with the clocks going back where the file steps back within an hour that may have come twice."""
    yield keys
    if day is None or (day.month in _CLOCK_CHANGE_MONTHS and day.weekday() >= 5):
        for direction in (1, -1):
            said = keys[::direction]
            steps_back = [at for at in range(1, len(said)) if said[at] < said[at - 1]]
            if len(steps_back) == 1:
                before, after = said[(at := steps_back[0]) - 1], said[at]
                same_hour = before // _HOUR == after // _HOUR
                if same_hour and before - after > _HOUR / 2 and after // _HOUR % 24 in _CLOCK_CHANGE_HOURS:
                    yield [*said[:at], *(key + _HOUR for key in said[at:])][::direction]


def _around_midnight(clocks: Keys) -> Iterator[Keys]:
    """With no date, a dialogue may begin after its longest pause and run into the next day."""
    pause, start = max(((later - earlier, later) for earlier, later in pairwise(sorted(clocks))), default=(0, 0))
    if pause < _DAY - _SURELY_ONE_NIGHT:
        yield from _by_wall_clock(list(clocks), None)
    if pause > _DAY / 2:
        yield [(clock - start) % _DAY for clock in clocks]


def _one_number_varies(cells: Sequence[str]) -> list[Keys]:
    """As in `turn 9` and `turn 10`."""
    parts = [re.split(r"(\d{1,30})", cell.casefold()) for cell in cells]
    if len(set(map(len, parts))) > 1 or parts[0][-1].strip() in ("am", "pm"):
        return []
    varying = [column for column in zip(*parts, strict=True) if len(set(column)) > 1]
    if not varying:
        return [[0] * len(cells)]
    return [list(map(int, varying[0]))] if len(varying) == 1 and varying[0][0].isdecimal() else []

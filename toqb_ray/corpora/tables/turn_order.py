"""Turn numbers and times, however they are written: the order of a dialogue's rows, and its date."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from itertools import product

_DATES = (
    "%Y %m %d",
    "%d %m %Y",
    "%m %d %Y",
    "%d %m %y",
    "%m %d %y",
    "%d %b %Y",
    "%b %d %Y",
    "%d %B %Y",
    "%B %d %Y",
    "",
)
_CLOCKS = ("%H %M %S", "%H %M", "%I %M %S %p", "%I %M %p", "%H %M %S %f", "")
_PATTERNS = [f"{date} {clock}".strip() for date, clock in product(_DATES, _CLOCKS) if date or clock]
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[eE]\+?\d+)?")
_EPOCH = re.compile(r"[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?")
"""Seconds since 1970, or their thousandths and smaller parts."""


def sort_keys(cells: Sequence[str]) -> Sequence[float] | None:
    """None if the cells give no order, or give two: 01/02 comes before 02/01 in only half the world."""
    if all(map(str.isdecimal, cells)):
        return list(map(int, cells))
    if all(map(_NUMBER.fullmatch, cells)):
        return list(map(float, cells))
    with suppress(ValueError):
        return [_seconds(datetime.fromisoformat(cell)) for cell in cells]
    if counted := _one_number_varies(cells):
        return counted
    readings = {tuple(sorted(range(len(cells)), key=keys.__getitem__)): keys for keys in _as_times(cells)}
    return readings.popitem()[1] if len(readings) == 1 else readings.get(tuple(range(len(cells))))


def day_of(cells: Sequence[str]) -> date | None:
    """The earliest, as written. None if the cells hold no date, or can be read as two: 01/02/2027."""
    if all(map(_EPOCH.fullmatch, cells)):
        return min((datetime.fromtimestamp(int(cell[:10]), UTC).date() for cell in cells), default=None)
    with suppress(ValueError):
        return min(datetime.fromisoformat(cell).date() for cell in cells)
    days = {datetime.fromtimestamp(min(keys), UTC).date() for keys in _as_times(cells[:1]) if min(keys) > 0}
    return days.pop() if len(days) == 1 else None


def _seconds(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _one_number_varies(cells: Sequence[str]) -> list[int] | None:
    """As in `turn 9` and `turn 10`."""
    parts = [re.split(r"(\d{1,30})", cell.casefold()) for cell in cells]
    if len(set(map(len, parts))) > 1 or parts[0][-1].strip() in ("am", "pm"):
        return None
    varying = [column for column in zip(*parts, strict=True) if len(set(column)) > 1]
    if not varying:
        return [0] * len(cells)
    return list(map(int, varying[0])) if len(varying) == 1 and varying[0][0].isdecimal() else None


def _as_times(cells: Sequence[str]) -> Iterator[list[float]]:
    fields = [" ".join(re.findall(r"\d+|[^\W\d]+", re.sub(r"\s*(UTC|GMT|Z)$", "", cell))) for cell in cells]
    for pattern in _PATTERNS:
        if pattern.count(" ") == fields[0].count(" "):
            with suppress(ValueError):
                yield [_seconds(datetime.strptime(cell, pattern)) for cell in fields]

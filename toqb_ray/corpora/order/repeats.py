"""Rows that overlapping exports have repeated, as against words that someone did say twice."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from toqb_ray.corpora.order.times import readings


class Said(NamedTuple):
    speaker: str
    text: str
    time: str
    number: str
    """A turn's number or a message's id."""


def first_copies(rows: Sequence[Said]) -> Sequence[int]:
    """The places of the rows that count."""
    if not any(row.time or row.number for row in rows):
        return range(_period(rows))
    # Within one minute a user may well say yes twice, but not within one second.
    clock = readings([row.time for row in rows]).keys
    exact = bool(clock) and any(key % 60 for key in clock[0])
    doubled = len({row for row, following in pairwise(rows) if row == following}) > 1
    seen: set[Said] = set()
    pairs: set[tuple[Said | None, Said | None]] = set()
    kept: list[int] = []
    for at, (before, row, after) in enumerate(zip([None, *rows], rows, [*rows[1:], None], strict=False)):
        in_a_run = (before != row and (before, row) in pairs) or (after != row and (row, after) in pairs)
        if row not in seen or not (
            row.number or exact or in_a_run or row.time != rows[kept[-1]].time or (doubled and row == before)
        ):
            kept.append(at)
            seen.add(row)
            pairs.add((before, row))
    return kept


def _period(rows: Sequence[Said]) -> int:
    """With nothing to tell rows apart, only a whole dialogue can be known as a copy."""
    sizes = (len(rows) // copies for copies in range(9, 1, -1) if len(rows) % copies == 0)
    whole = (size for size in sizes if rows[size:] == rows[:-size] and len({row.speaker for row in rows}) > 1)
    return next(whole, len(rows))

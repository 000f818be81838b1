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
    first: dict[Said, int] = {}
    kept: list[int] = []
    for at, row in enumerate(rows):
        if (twin := first.setdefault(row, at)) == at:
            kept.append(at)
            continue
        with_neighbour = any(
            twin + step >= 0 and at + step < len(rows) and row != rows[at + step] == rows[twin + step]
            for step in (-1, 1)
        )
        copied = row.time != rows[kept[-1]].time or with_neighbour or (doubled and row == rows[at - 1])
        if not (row.number or exact or copied):
            kept.append(at)
    return kept


def _period(rows: Sequence[Said]) -> int:
    """With nothing to tell rows apart, only a whole dialogue can be known as a copy."""
    sizes = (len(rows) // copies for copies in range(9, 1, -1) if len(rows) % copies == 0)
    whole = (size for size in sizes if rows[size:] == rows[:-size] and len({row.speaker for row in rows}) > 1)
    return next(whole, len(rows))

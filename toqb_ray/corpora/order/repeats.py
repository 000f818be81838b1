"""Tells rows that overlapping exports have repeated from words that someone really said twice."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from toqb_ray.corpora.order.times import sort_keys

_COPIES_TRIED = 4


class RowContent(NamedTuple):
    speaker: str
    text: str
    time: str
    number: str
    """A turn's number or a message's id."""


def first_copies(rows: Sequence[RowContent]) -> Sequence[int]:
    """The indices of the rows that are not copies."""
    if not any(row.time or row.number for row in rows):
        return range(_period(rows))
    # Within one minute a user may well say yes twice, but not within one second.
    times = [row.time for row in rows]
    to_the_second = any(key % 60 for keys in sort_keys(times).keys[:1] for key in keys)
    exact = to_the_second and len(set(times)) > 1  # one time on every row is the ticket's
    doubled = to_the_second or len({row for row, following in pairwise(rows) if row == following}) > 1
    kept: list[int] = []
    places: dict[RowContent, list[int]] = defaultdict(list)
    pairs: set[tuple[RowContent, RowContent]] = set()
    copied_to = 0
    for at, row in enumerate(rows):
        if at < copied_to:
            continue
        if row in places:
            last, before = rows[kept[-1]], rows[at - 1]
            in_a_copy = kept[-1] != at - 1 and (before, row) in pairs
            if row.number or exact or in_a_copy or row.time != last.time or (doubled and row == before):
                continue
            if size := _overlap(rows, at, kept, places[row][-_COPIES_TRIED:]):
                copied_to = at + size
                continue
        if kept:
            pairs.add((rows[kept[-1]], row))
        places[row].append(len(kept))
        kept.append(at)
    return kept


def _overlap(rows: Sequence[RowContent], at: int, kept: Sequence[int], starts: Sequence[int]) -> int:
    """How many rows from `at` repeat the last that were kept. A user who goes back to an earlier value skips some."""
    for size in (len(kept) - start for start in starts):
        if (
            at + size <= len(rows)
            and all(rows[at + size - back] == rows[kept[-back]] for back in range(1, size + 1))
            and len(set(rows[at : at + size])) > 1
        ):
            return size
    return 0


def _period(rows: Sequence[RowContent]) -> int:
    """The length of one copy. With no times or numbers, only a whole dialogue can be known as a copy."""
    sizes = (len(rows) // copies for copies in range(9, 1, -1) if len(rows) % copies == 0)
    whole = (size for size in sizes if rows[size:] == rows[:-size] and len({row.speaker for row in rows}) > 1)
    return next(whole, len(rows))

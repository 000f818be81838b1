"""Which order a dialogue's turns were said in. A wrong one would publish a value that the user took back.

- Where keys never fall, the file is in order. Where they never rise it is newest first, and so are its ties.
- Where they do both, they decide alone if no two are equal, unless they are times and the file has an order of its own.
- Anything else is unclear, and raises ValueError.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, pairwise
from operator import gt, lt
from typing import NamedTuple

from toqb_ray.corpora.order.times import Keys, SortKeys

FORWARD, BACKWARD = 1, -1
UNCLEAR = "its turn numbers or times do not put the turns in one order"
CONFLICT = "its times and the file's order conflict"

_MOST_STEPS = 0.75
_FEWEST_STEPS = 4


class Trend(NamedTuple):
    """How a table runs, going by all of its dialogues."""

    direction: int
    """0 where it has none, as when it is shuffled."""
    sure: bool
    """It has enough rows to tell."""
    steady: bool
    """Most dialogues run one way from end to end, which they do not in a table sorted by another column."""


_SHUFFLED = Trend(0, sure=True, steady=False)


def trend_of(dialogues: Iterable[SortKeys]) -> Trend:
    steps = [min(map(_rises_and_falls, one.keys), key=min) for one in dialogues if one.keys]
    rises, falls = sum(up for up, _ in steps), sum(down for _, down in steps)
    most = _MOST_STEPS * (rises + falls)
    direction = FORWARD if rises >= most else BACKWARD if falls >= most else 0
    against = [{FORWARD: down, BACKWARD: up, 0: min(up, down)}[direction] for up, down in steps if up or down]
    return Trend(direction, rises + falls >= _FEWEST_STEPS, 2 * against.count(0) > len(against))


def direction_of(keys: Keys) -> int | None:
    """0 if all are equal, and None if they both rise and fall."""
    ordered = sorted(keys)
    if ordered[0] == ordered[-1]:
        return 0
    return FORWARD if keys == ordered else BACKWARD if keys == ordered[::-1] else None


def row_order(found: SortKeys, sides: Sequence[str], trend: Callable[[], Trend]) -> Sequence[int]:
    """The indices of a dialogue's rows, first turn first. `trend` is costly, so it is called only when needed."""
    ways, keys = set(map(direction_of, found.keys)), found.keys[0]
    if ways == {None}:
        return _order_by_keys(found, sides, trend)
    if (None in ways or len(set(keys)) < len(keys)) and trend() == _SHUFFLED:
        raise ValueError(UNCLEAR)  # it runs one way by chance
    ways.discard(None)
    if not (direction := ways.pop() if len(ways) == 1 else 0) and not (direction := trend().direction):
        raise ValueError(UNCLEAR)
    if found.timed and len(set(keys)) == 2 and trend() == Trend(-direction, sure=True, steady=True):
        raise ValueError(CONFLICT)
    places = range(len(keys))
    if direction == BACKWARD and _are_exchanges(keys, sides):
        return sorted(places, key=keys.__getitem__)
    return places[::direction]


def list_direction(found: SortKeys, sides: Sequence[str]) -> int:
    """Which way a list of messages runs, or 0 if its times do not say. Its times never rearrange it."""
    ways = set(map(direction_of, found.keys))
    if not ways or 0 in ways:
        return 0
    # The two sides' clocks often differ by a little.
    if FORWARD in ways or list(sides) == ["user", "system"]:
        return FORWARD
    if BACKWARD in ways:
        return BACKWARD
    own = {direction_of([key for key, by in zip(found.keys[0], sides, strict=True) if by == side]) for side in {*sides}}
    if len(own := own - {0}) > 1 or None in own:
        raise ValueError(CONFLICT)
    return next(filter(None, own), 0)


def _order_by_keys(found: SortKeys, sides: Sequence[str], trend: Callable[[], Trend]) -> Sequence[int]:
    """For keys that both rise and fall."""
    keys, places = found.keys[0], range(len(sides))
    order, *others = (sorted(places, key=one.__getitem__) for one in found.keys)
    if len(set(keys)) < len(keys) or any(other != order for other in others):
        raise ValueError(UNCLEAR)
    if found.timed and (table := trend()).sure and table.direction:
        filed = places[:: table.direction]
        changes, by_time = (sum(sides[a] != sides[b] for a, b in pairwise(one)) for one in (filed, order))
        # A file that keeps each side's rows together, or alternates less than its times do, is not in spoken order.
        is_resorted = changes == 1 or changes < by_time
        if table.steady:
            in_file, in_time = ([at for at in one if sides[at] == "user"] for one in (filed, order))
            trust_times = is_resorted and in_file == in_time
        else:
            trust_times = is_resorted or _rises_and_falls(keys[:: table.direction])[1] > 1
        if not trust_times:
            raise ValueError(CONFLICT)
    return order


def _rises_and_falls(keys: Keys) -> tuple[int, int]:
    return sum(map(lt, keys, keys[1:])), sum(map(gt, keys, keys[1:]))


def _are_exchanges(keys: Keys, sides: Sequence[str]) -> bool:
    """A question and its answer under one number or one second, in that order whichever way the file runs."""
    ties = [[side for _, side in tie] for _, tie in groupby(zip(keys, sides, strict=True), lambda pair: pair[0])]
    exact = any(isinstance(key, tuple) or key % 60 for key in keys)
    return exact and len(ties) > 1 and all(tie == ["user", "system"] for tie in ties)

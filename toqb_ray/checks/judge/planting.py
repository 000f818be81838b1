"""Faults made by code, on which each run measures its judge. They are easy ones, so the rate is a ceiling."""

import random
import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from toqb_ray.checks.verdict import Argument, Verdict
from toqb_ray.corpora.slots import span_in

FIRST_PLANTED = 6
"""How many are planted in the first items that have a query to rule on. The other items wait for their rulings."""

_MAX_PLANTED = 250
_WINDOW, _MISSED_IN_A_WINDOW = 12, 9
"""A judge that misses one fault in five fails a window by chance once in 16,000."""
# Model-written, for a domain that has no examples to lend their queries.
_OTHER_QUERIES = (
    "Please renew my beekeeping permit for the hives at Larkspindle Farm.",
    "I'd like to hire a piano tuner for the upright in Marrowgate Hall.",
    "Can you enrol my niece in the glassblowing course at Wrenfold Studio?",
)
_OTHER_NAMES = ("Brindlewick", "Tamberlane", "Zellwood")
_FIGURE = re.compile(r"(?<![\w:.])\d+(?!\d*(?:st|nd|rd|th))")
_LEAD = r"(?:,? (?:at|on|by|for|from|to|in|after|before|is|of|with))?(?: the)? ?"


def planted_positions() -> list[int]:
    """The later items that get a fault too: one in fifty, and then ever fewer."""
    positions: list[int] = []
    position = 10
    while FIRST_PLANTED + len(positions) < _MAX_PLANTED:
        positions.append(position)
        position += max(min(position, 50), position // 20)
    return positions


def planted(verdict: Verdict, said: str, others: Sequence[str], seed: str, count: int) -> list[str]:
    """Faulty forms of a query, each of another kind. `said` is all of its source's text."""
    rng, query = random.Random(seed), verdict.query
    values = [one for one in verdict.arguments if one.required and one.kind != "flag" and _pattern(one).search(query)]
    rng.shuffle(values)
    swappable = [] if any(fault.kind == "swapped" for fault in verdict.faults) else values  # a swap might mend it
    makers = (_changed(query, values, said.lower(), rng), _dropped(query, values), _swapped(query, swappable))
    made = [text for maker in makers if (text := next(maker, query)) != query]
    unrelated = [text for text in others if text != query] or _OTHER_QUERIES
    made += rng.sample(unrelated, 1)
    return [*rng.sample(made, len(made)), *_OTHER_QUERIES][:count]


def judge_fails(results: list[bool]) -> bool:
    """`results` say whether it caught each planted fault. It fails if it missed most, overall or recently."""
    lately = results[-_WINDOW:].count(False)
    return 2 * results.count(False) > len(results) or lately >= _MISSED_IN_A_WINDOW


def _changed(query: str, values: Sequence[Argument], said: str, rng: random.Random) -> Iterator[str]:
    for figure in (one for one in _FIGURE.finditer(query) if one[0].lstrip("0") in said):
        number, width = int(figure[0]), len(figure[0])
        for other in (f"{number + step:0{width}}" for step in rng.sample((-3, -2, 2, 3), 4) if number + step > 0):
            if not re.search(rf"(?<!\d){other.lstrip('0')}(?!\d)", said):
                yield query[: figure.start()] + other + query[figure.end() :]
    for value in (one for one in values if one.kind == "name"):
        yield _pattern(value).sub(rng.choice(_OTHER_NAMES), query)


def _dropped(query: str, values: Sequence[Argument]) -> Iterator[str]:
    """Drops only values that no other words could stand for."""
    for value in (one for one in values if one.kind in ("time", "date", "identifier", "items")):
        rest = re.sub(_LEAD + _pattern(value).pattern, "", query, flags=re.I)
        if value.kind != "items" or value.text.lower().split()[-1].rstrip("s") not in rest.lower():
            yield rest


def _swapped(query: str, values: Sequence[Argument]) -> Iterator[str]:
    """Only values that different words introduce: "cheap Thai food" means the same the other way round."""
    for pair in combinations(values, 2):
        one, other = pair
        if one.kind != other.kind or one.kind in ("items", "choice") or one.slot == other.slot:
            continue
        leads = (re.search(rf"(\w+):? (?:the |is )?{_pattern(value).pattern}", query, re.I) for value in pair)
        if len({lead[1].lower() for lead in leads if lead} - {"and"}) == 2 and not span_in(one.text, other.text):
            yield _exchanged(query, one, other)


def _exchanged(query: str, one: Argument, other: Argument) -> str:
    texts = {one.text.lower(): other.text, other.text.lower(): one.text}
    both = f"{_pattern(one).pattern}|{_pattern(other).pattern}"
    return re.sub(both, lambda found: texts.get(found[0].lower(), found[0]), query, flags=re.I)


def _pattern(value: Argument) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(value.text)}(?!\w)", re.I)

"""Drawing meanings from a schema.

The draws are one sequence, fixed by the schema and its seed, so a longer run begins with a shorter one. Intents take
turns, as do the shapes of an intent: its cases, each with some of the optional slots.
"""

import math
import random
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, count
from typing import TypeVar

from toqb_ray.checks.compiled import CompiledRules
from toqb_ray.checks.parsing.roles import OPPOSITE
from toqb_ray.checks.values.keys import keys_of
from toqb_ray.corpora.meanings import Meaning
from toqb_ray.tasks.meanings.domain import MeaningDomain

T = TypeVar("T")
Shape = Mapping[str, Sequence[str]]


def draws(domain: MeaningDomain) -> Iterator[Meaning]:
    """Ends when the schema has no more."""
    rules = CompiledRules(domain)
    return _round_robin(_of_intent(domain, name, rules) for name in domain.intents)


def _of_intent(domain: MeaningDomain, name: str, rules: CompiledRules) -> Iterator[Meaning]:
    intent, rng = domain.intents[name], random.Random(f"{domain.seed} {name}")
    shapes: list[Shape] = []
    for case in domain.choices(intent):
        optional = [slot for slot in intent.optional if case[slot]]
        subsets = (some for size in range(len(optional) + 1) for some in combinations(optional, size))
        shapes += [{slot: case[slot] for slot in (*intent.required, *some)} for some in subsets]
    rng.shuffle(shapes)
    seen = set()
    for attributes in _round_robin(_fillings(shape, rng.random(), rules) for shape in _covering_first(shapes)):
        if attributes not in seen:
            seen.add(attributes)
            yield Meaning(name, attributes)


def _covering_first(shapes: list[Shape]) -> list[Shape]:
    first, unseen = [], {slot for shape in shapes for slot in shape}
    while unseen:
        first.append(best := max(shapes, key=lambda shape: len(unseen.intersection(shape))))
        shapes.remove(best)
        unseen.difference_update(best)
    return first + shapes


def _fillings(shape: Shape, seed: float, rules: CompiledRules) -> Iterator[tuple[tuple[str, str], ...]]:
    """Each sensible combination of values, once. A stride coprime to their number visits all, and stores none."""
    rng = random.Random(seed)
    columns = {slot: rng.sample(values, len(values)) for slot, values in shape.items()}
    size = math.prod(map(len, columns.values()))
    stride = next(step for step in count(round(size * 0.618)) if math.gcd(step, size) == 1)
    for step in range(size):
        number, filling = step * stride % size, {}
        for slot, values in columns.items():
            number, place = divmod(number, len(values))
            filling[slot] = values[place]
        if _is_sensible(filling, rules):
            yield tuple(filling.items())


def _is_sensible(filling: Mapping[str, str], rules: CompiledRules) -> bool:
    """No two slots of a kind share a value, and nothing ends before it starts."""
    typed = [(type_, value) for slot, value in filling.items() if (type_ := rules.declared(slot))]
    for (one, ours), (other, theirs) in combinations(typed, 2):
        if one.kind == other.kind not in ("flag", "count") and ours == theirs:
            return False
        if one.kind == other.kind == "time" and one.role and other.role == OPPOSITE[one.role]:
            minutes = keys_of(ours, one, rules), keys_of(theirs, other, rules)
            if (minutes[0] < minutes[1]) != (one.role in ("leave", "start")):
                return False
    return True


def _round_robin(sources: Iterable[Iterator[T]]) -> Iterator[T]:
    waiting = deque(sources)
    while waiting:
        for one in (source := waiting.popleft()):
            yield one
            waiting.append(source)
            break

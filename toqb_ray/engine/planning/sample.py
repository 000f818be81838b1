"""A sample of the whole input, spread evenly over its intents. A larger one starts with the smaller."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from toqb_ray.corpora.dialogue import Dialogue, Record
from toqb_ray.ids import digest
from toqb_ray.tasks.personal_data import OriginalItem

_decode = msgspec.msgpack.Decoder(Record).decode

_Drawn = tuple[str, str, OriginalItem]
"""An item's random key, its intent, and the item."""


def draw(originals: Iterable[OriginalItem], size: int, seed: int) -> list[OriginalItem]:
    """`size` items for each task, each with its place in the draw as its position. The input's order plays no part."""
    drawn: dict[str, list[_Drawn]] = defaultdict(list)
    for original in originals:
        if isinstance(source := _decode(original.item.subject), Dialogue):
            own = drawn[original.task]
            own.append((digest(seed, original.item.digest, original.item.id), intent_of(source), original))
            if len(own) > 2 * size:  # a later item can only push these further back
                own[:] = _in_turn(own)[:size]
    return [
        original._replace(item=replace(original.item, position=position))
        for own in drawn.values()
        for position, (*_, original) in enumerate(_in_turn(own)[:size])
    ]


def intent_of(source: Dialogue) -> str:
    """As far as the input tells, with no model."""
    if source.is_meaning:
        return source.turns[0].text.partition("(")[0]
    calls = [call.name for turn in source.turns for call in turn.calls]
    intents = [intent.name for turn in source.turns for intent in turn.intents]
    return (calls or intents or [" ".join(sorted(source.services))])[-1]


def _in_turn(drawn: list[_Drawn]) -> list[_Drawn]:
    """The first of each intent, then the second of each, and so on."""
    taken: Counter[str] = Counter()
    ranked = []
    for one in sorted(drawn, key=lambda one: one[0]):
        ranked.append((taken[one[1]], one))
        taken[one[1]] += 1
    return [one for _, one in sorted(ranked, key=lambda pair: pair[0])]

"""A sample of the whole input, spread evenly over its intents. A larger one starts with the smaller."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from toqb_ray.corpora.dialogue import Dialogue, Record
from toqb_ray.ids import digest
from toqb_ray.tasks.personal_data import OriginalItem

_decode = msgspec.msgpack.Decoder(Record).decode

_Lot = tuple[str, str, OriginalItem]
"""A number that the seed gives an item, and its intent."""


def draw(originals: Iterable[OriginalItem], size: int, seed: int) -> list[OriginalItem]:
    """So many for each task, each with its place in the draw as its position. The input's order plays no part."""
    lots: dict[str, list[_Lot]] = defaultdict(list)
    for original in originals:
        if isinstance(source := _decode(original.item.subject), Dialogue):
            own = lots[original.task]
            own.append((digest(seed, original.item.digest, original.item.id), intent_of(source), original))
            if len(own) > 2 * size:  # a later item can only push these further back
                own[:] = _in_turn(own)[:size]
    return [
        original._replace(item=replace(original.item, position=position))
        for own in lots.values()
        for position, (*_, original) in enumerate(_in_turn(own)[:size])
    ]


def intent_of(source: Dialogue) -> str:
    """As far as the input tells, with no model."""
    if source.is_meaning:
        return source.turns[0].text.partition("(")[0]
    calls = [call.name for turn in source.turns for call in turn.calls]
    intents = [intent.name for turn in source.turns for intent in turn.intents]
    return (calls or intents or [" ".join(sorted(source.services))])[-1]


def _in_turn(lots: list[_Lot]) -> list[_Lot]:
    """The first of each intent, then the second of each, and so on."""
    taken: Counter[str] = Counter()
    ranked = []
    for lot in sorted(lots, key=lambda lot: lot[0]):
        ranked.append((taken[lot[1]], lot))
        taken[lot[1]] += 1
    return [lot for _, lot in sorted(ranked, key=lambda pair: pair[0])]

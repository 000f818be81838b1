"""MultiWOZ 2.0 and 2.1, read with the slot names of 2.2 so that one domain file serves both."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.corpora.dialogue import ActiveIntent, Dialogue, RecordOrigin, Slot, Turn
from toqb_ray.corpora.formats.multiwoz_repairs import repaired
from toqb_ray.corpora.io.content import Json
from toqb_ray.corpora.slots import span_in

State = dict[tuple[str, str], tuple[str, ...]]
"""The spellings of each value, by service and slot."""

_SERVICES = ("restaurant", "hotel", "attraction", "train", "taxi", "bus", "hospital", "police")
_UNSET = {"", "not mentioned", "none", "?"}
_INDIFFERENT = {"dont care", "don't care", "do n't care", "do not care"}
_ACT_SLOTS = {
    "addr": "address",
    "arrive": "arriveby",
    "car": "type",
    "depart": "departure",
    "dest": "destination",
    "fee": "entrancefee",
    "id": "trainid",
    "leave": "leaveat",
    "people": "bookpeople",
    "post": "postcode",
    "price": "pricerange",
    "stay": "bookstay",
    "ticket": "price",
}


class _MultiWozBelief(Struct, gc=False):
    book: dict[str, Any] = {}
    semi: dict[str, Any] = {}


class _MultiWozTurn(Struct, gc=False):
    text: str
    metadata: dict[str, _MultiWozBelief] = {}
    dialog_act: dict[str, list[tuple[str, str]]] | str = {}


class _MultiWozDialogue(Struct, gc=False):
    log: tuple[_MultiWozTurn, ...]
    goal: dict[str, Any] = {}


_decode = msgspec.json.Decoder(_MultiWozDialogue).decode


def recognise(record: dict[str, Any]) -> str | None:
    return "multiwoz21" if "log" in record and "goal" in record else None


def read(raw: Json, origin: RecordOrigin) -> Dialogue:
    record = _decode(raw)
    turns = []
    state: State = {}
    for at, entry in enumerate(record.log):
        text = entry.text.strip()
        if at % 2:
            turns.append(Turn("system", text, tuple(_offers(entry, text))))
        else:
            # The state that a user's turn leads to is kept with the system's answer.
            before, state = state, _state(record.log[at + 1]) if at + 1 < len(record.log) else state
            turns.append(Turn("user", text, tuple(changes(before, state, text))))
    services = tuple(service for service in _SERVICES if record.goal.get(service))
    services = services or tuple(dict.fromkeys(key[0] for key in state))
    return Dialogue(origin.id, repaired(list(map(with_intents, turns))), services, origin.split)


def with_intents(turn: Turn) -> Turn:
    """Adds the intents that 2.2 has: `book_…` where a booking slot is set, and otherwise `find_…`."""
    books = {slot.service for slot in turn.slots if slot.name.startswith(f"{slot.service}-book") and slot.values}
    services = dict.fromkeys(slot.service for slot in turn.slots if turn.speaker == "user" and slot.values)
    intents = (ActiveIntent(f"{'book' if one in books else 'find'}_{one}", one, one not in books) for one in services)
    return replace(turn, intents=tuple(intents))


def slot_name(service: str, slot: str) -> str:
    return f"{service}-{slot.lower().replace(' ', '')}"


def spellings(value: Any) -> tuple[str, ...]:
    if not isinstance(value, str) or value in _UNSET:
        return ()
    return ("dontcare",) if value in _INDIFFERENT else tuple(filter(None, map(str.strip, value.split("|"))))


def changes(before: State, now: State, text: str) -> Iterator[Slot]:
    for (service, name), values in now.items():
        if values != before.get((service, name)):
            yield Slot(name, values, service, next(filter(None, (span_in(text, value) for value in values)), None))
    for service, name in before:
        if (service, name) not in now:
            yield Slot(name, (), service)


def _state(entry: _MultiWozTurn) -> State:
    return {
        (service, slot_name(service, prefix + slot)): values
        for service, belief in entry.metadata.items()
        for prefix, slots in (("", belief.semi), ("book", belief.book))
        for slot, value in slots.items()
        if (values := spellings(value))
    }


def _offers(entry: _MultiWozTurn, text: str) -> Iterator[Slot]:
    for act, pairs in entry.dialog_act.items() if isinstance(entry.dialog_act, dict) else ():
        service = act.partition("-")[0].lower()
        for slot, value in pairs if service in _SERVICES else ():
            if spellings(value) and slot != "Choice" and (span := span_in(text, value)):
                yield Slot(slot_name(service, _ACT_SLOTS.get(slot.lower(), slot)), (value,), service, span)

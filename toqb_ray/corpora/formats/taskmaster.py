"""Taskmaster 1 to 3: spans of either speaker's words, annotated as `service.slot`."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.corpora.dialogue import Dialogue, Record, RecordOrigin, Slot, Turn, speaker_of
from toqb_ray.corpora.io.content import Json

_FIRST_EDITION = {
    "auto_repair": "auto-repair",
    "coffee_ordering": "coffee-ordering",
    "movie_ticket": "movie-tickets?|movie-finder",
    "pizza_ordering": "pizza-ordering",
    "restaurant_reservation": "restaurant-table",
    "uber_lyft": "uber-lyft",
}
# One task goes by several names: in annotations, in its workers' instructions and in ConvLab. The bare
# `restaurant` and `hotel` are MultiWOZ's, whose slots are different.
_SERVICES = _FIRST_EDITION | {
    "flight_search": r"flights?|flight\d?_\w+",
    "food_order": "food-ordering",
    "hotel_search": r"hotels?|hotel\d?_\w+",
    "movie_search": "movies?",
    "restaurant_search": "restaurant|restaurant-search|dinner",
}
_RETRACTED = re.compile(r"^.*\b(?:I mean|make that|scratch that|no,? wait)\b\W*", re.I)
"""A span that runs on through a self-correction."""
_PREPOSITION = re.compile(r"\b(from|at|to)\s+(?:the\s+)?$", re.I)
_ENDS = {"from": (".from", "origin"), "at": (".from",), "to": (".to", "destination")}


class _TaskmasterAnnotation(Struct, gc=False):
    name: str


class _TaskmasterSegment(Struct, gc=False):
    start_index: int
    end_index: int
    text: str
    annotations: tuple[_TaskmasterAnnotation, ...] = ()


class _TaskmasterUtterance(Struct, gc=False):
    speaker: str
    text: str
    segments: tuple[_TaskmasterSegment, ...] = ()


class _TaskmasterConversation(Struct, gc=False):
    conversation_id: str | int
    utterances: tuple[_TaskmasterUtterance, ...]
    instruction_id: str = ""
    vertical: str = ""


_decode = msgspec.json.Decoder(_TaskmasterConversation, strict=False).decode


def recognise(record: dict[str, Any]) -> str | None:
    match record:
        case {"conversation_id": _, "utterances": _, "vertical": _}:
            return "taskmaster3"
        case {"conversation_id": _, "utterances": _}:
            return (
                "taskmaster1"
                if _service_of_instruction(str(record.get("instruction_id"))) in _FIRST_EDITION
                else "taskmaster2"
            )
    return None


def read(raw: Json, origin: RecordOrigin) -> Dialogue:
    record = _decode(raw)
    # Taskmaster-3 has one task, and leaves it out of its slots' names.
    vertical = "_".join(record.vertical.lower().split())
    turns = tuple(Turn(speaker_of(u.speaker), u.text, tuple(_slots(u, vertical))) for u in record.utterances)
    return Dialogue(
        str(record.conversation_id), turns, (vertical,) if vertical else _services(record, turns), origin.split
    )


@lru_cache(256)
def service_named(name: str) -> str:
    return next((service for service, others in _SERVICES.items() if re.fullmatch(others, name)), name)


def share_service(records: list[Record]) -> list[Record]:
    """In a file about one service, a conversation that nobody annotated is about that service too."""
    services = {record.services for record in records if record.services}
    if len(services) != 1:
        return records
    (shared,) = services
    return [record if record.services else replace(record, services=shared) for record in records]


def _slots(utterance: _TaskmasterUtterance, vertical: str) -> Iterator[Slot]:
    """Several annotators marked each turn, so one value may have spans of different lengths, and different names."""
    named = [(segment, name) for segment in utterance.segments if (name := _slot_label(segment, utterance.text))]
    for segment, name in named:
        full = f"{vertical}.{name}" if vertical else name
        task, _, slot = full.partition(".")
        if slot and not any(name == theirs and _lies_within(segment, other) for other, theirs in named):
            text = _RETRACTED.sub("", segment.text) or segment.text
            start = segment.start_index + len(segment.text) - len(text)
            yield Slot(full, (text,), service_named(task), (start, segment.end_index))


def _slot_label(segment: _TaskmasterSegment, text: str) -> str:
    """The label that the word before it supports ("from"), or else the commonest. Empty for a rejected value."""
    if len(segment.annotations) == 1:
        name = segment.annotations[0].name.strip()
        return "" if name.endswith(".reject") else name.removesuffix(".accept")
    names = Counter(annotation.name.strip().removesuffix(".accept") for annotation in segment.annotations)
    standing = [name for name in names if not name.endswith(".reject") and f"{name}.reject" not in names]
    lead = _PREPOSITION.search(text[: segment.start_index])
    hints = _ENDS[lead[1].lower()] if lead else ()
    return max(standing, key=lambda name: (any(hint in name for hint in hints), names[name]), default="")


def _lies_within(segment: _TaskmasterSegment, other: _TaskmasterSegment) -> bool:
    longer = other.end_index - other.start_index > segment.end_index - segment.start_index
    return longer and other.start_index <= segment.start_index and segment.end_index <= other.end_index


def _services(record: _TaskmasterConversation, turns: tuple[Turn, ...]) -> tuple[str, ...]:
    """A conversation has one task: the one most annotated, or else the one its workers were set."""
    if annotated := Counter(slot.service for turn in turns for slot in turn.slots):
        return (annotated.most_common(1)[0][0],)
    return (_service_of_instruction(record.instruction_id),) if record.instruction_id else ()


def _service_of_instruction(instruction_id: str) -> str:
    return service_named(re.sub(r"-\d\w*$", "", instruction_id))

"""Taskmaster-2: spans of either speaker's words, annotated as `service.slot`."""

import re
from collections import Counter
from collections.abc import Iterator

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from toqb_ray.corpora.dialogue import Dialogue, Record, Slot, Turn, speaker_of

KEYS = frozenset({"conversation_id", "utterances"})


class _Annotation(Struct, gc=False):
    name: str


class _Segment(Struct, gc=False):
    start_index: int
    end_index: int
    text: str
    annotations: tuple[_Annotation, ...] = ()


class _Utterance(Struct, gc=False):
    speaker: str
    text: str
    segments: tuple[_Segment, ...] = ()


class _Conversation(Struct, gc=False):
    conversation_id: str | int
    utterances: tuple[_Utterance, ...]
    instruction_id: str = ""


_decode = msgspec.json.Decoder(_Conversation, strict=False).decode


def read(raw: Raw, split: str) -> Dialogue:
    record = _decode(raw)
    turns = tuple(Turn(speaker_of(u.speaker), u.text, tuple(_slots(u))) for u in record.utterances)
    return Dialogue(str(record.conversation_id), turns, _services(record, turns), split)


def share_service(records: list[Record]) -> list[Record]:
    """In a file about one service, a conversation that nobody annotated is about that service too."""
    services = {record.services for record in records if record.services}
    if len(services) != 1:
        return records
    (shared,) = services
    return [record if record.services else replace(record, services=shared) for record in records]


def _slots(utterance: _Utterance) -> Iterator[Slot]:
    for segment in utterance.segments:
        # Several annotators often gave one span the same name.
        for name in dict.fromkeys(annotation.name for annotation in segment.annotations):
            yield Slot(name, (segment.text,), name.partition(".")[0], (segment.start_index, segment.end_index))


def _services(record: _Conversation, turns: tuple[Turn, ...]) -> tuple[str, ...]:
    """A conversation has one task: the one most annotated, or else the one its workers were set."""
    if annotated := Counter(slot.service for turn in turns for slot in turn.slots):
        return (annotated.most_common(1)[0][0],)
    return (re.sub(r"-\d+$", "", record.instruction_id),) if record.instruction_id else ()

"""SGD, and MultiWOZ 2.2, which took its layout from SGD."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from toqb_ray.corpora.dialogue import ActiveIntent, Dialogue, RecordOrigin, Slot, Speaker, Turn, speaker_of
from toqb_ray.corpora.formats.multiwoz_repairs import repaired
from toqb_ray.corpora.io.content import Json


class _SgdSpan(Struct, gc=False):
    slot: str
    start: int | None = None
    exclusive_end: int | None = None
    copy_from: str = ""


class _SgdAction(Struct, gc=False):
    slot: str = ""
    values: tuple[str, ...] = ()


class _SgdState(Struct, gc=False):
    active_intent: str = "NONE"
    slot_values: dict[str, tuple[str, ...]] = {}


class _SgdServiceCall(Struct, gc=False):
    method: str = ""
    parameters: dict[str, Any] = {}


class _SgdFrame(Struct, gc=False):
    service: str
    slots: tuple[_SgdSpan, ...] = ()
    actions: tuple[_SgdAction, ...] = ()
    state: _SgdState | None = None
    service_call: _SgdServiceCall | None = None


class _SgdTurn(Struct, gc=False):
    speaker: str
    utterance: str
    frames: tuple[_SgdFrame, ...] = ()


class _SgdDialogue(Struct, gc=False):
    dialogue_id: str | int
    turns: tuple[_SgdTurn, ...]
    services: tuple[str, ...] = ()


_decode = msgspec.json.Decoder(_SgdDialogue).decode
_SEARCHES = ("find_", "Find", "Search", "Lookup", "GetCarsAvailable", "GetTimesForMovie", "GetEventDates")
_Parameters = dict[tuple[str, str], tuple[str, ...]]
_States = dict[str, dict[str, tuple[str, ...]]]


def recognise(record: dict[str, Any]) -> str | None:
    match record:
        case {"dialogue_id": name, "turns": _}:
            return "multiwoz22" if str(name).endswith(".json") else "sgd"
    return None


def read(raw: Json, origin: RecordOrigin) -> Dialogue:
    record = _decode(raw)
    states: _States = {}
    turns: list[Turn] = []
    intents: dict[str, str] = {}
    takes: _Parameters = {}
    for frame in (frame for turn in record.turns for frame in turn.frames):
        if call := frame.service_call:
            intent = frame.service, call.method
            takes[intent] = tuple(sorted({*takes.get(intent, ()), *call.parameters}))
    for turn in record.turns:
        speaker = speaker_of(turn.speaker)
        turns.append(
            Turn(speaker, turn.utterance, _slots(turn, speaker, states), (), tuple(_intents(turn, intents, takes)))
        )
    return Dialogue(str(record.dialogue_id), repaired(turns), record.services, origin.split)


def _intents(turn: _SgdTurn, active: dict[str, str], takes: _Parameters) -> Iterator[ActiveIntent]:
    for frame in turn.frames:
        if frame.state and (name := frame.state.active_intent) not in ("NONE", active.get(frame.service)):
            active[frame.service] = name
            yield ActiveIntent(name, frame.service, name.startswith(_SEARCHES), takes.get((frame.service, name)))


def _slots(turn: _SgdTurn, speaker: Speaker, states: _States) -> tuple[Slot, ...]:
    slots: list[Slot] = []
    for frame in turn.frames:
        if speaker == "user" and frame.state:
            before, now = states.get(frame.service, {}), frame.state.slot_values
            if now != before:
                slots += _changes(frame, before, now)
                states[frame.service] = now
        elif frame.slots or frame.actions:
            slots += _mentions(frame, turn.utterance)
    return tuple(slots)


def _changes(frame: _SgdFrame, before: dict[str, tuple[str, ...]], now: dict[str, tuple[str, ...]]) -> Iterator[Slot]:
    marks = {mark.slot: mark for mark in frame.slots}
    for name, values in now.items():
        if values != before.get(name):
            mark = marks.get(name)
            yield Slot(name, values, frame.service, _span(mark), mark.copy_from if mark else "")
    for name in before:
        if name not in now:
            yield Slot(name, (), frame.service)


def _mentions(frame: _SgdFrame, text: str) -> Iterator[Slot]:
    marked = set()
    for mark in frame.slots:
        if span := _span(mark):
            marked.add(mark.slot)
            yield Slot(mark.slot, (text[span[0] : span[1]],), frame.service, span)
    # Categorical slots have no spans, and only the actions tell of them.
    for action in frame.actions:
        if action.slot not in marked and action.slot != "intent":
            for value in action.values:
                yield Slot(action.slot, (value,), frame.service)


def _span(mark: _SgdSpan | None) -> tuple[int, int] | None:
    if mark is None or mark.start is None or mark.exclusive_end is None:
        return None
    return mark.start, mark.exclusive_end

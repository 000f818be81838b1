"""ConvLab-3's unified format. Corpora that have a reader of their own get that reader's names."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct, field

from toqb_ray.corpora.dialogue import Dialogue, RecordOrigin, Slot, Turn, speaker_of
from toqb_ray.corpora.formats.multiwoz21 import State, changes, slot_name, spellings, with_intents
from toqb_ray.corpora.formats.multiwoz_repairs import repaired
from toqb_ray.corpora.formats.taskmaster import service_named
from toqb_ray.corpora.io.content import Json

_NO_SERVICE = ("general", "booking", "")


class _ConvLabAct(Struct, gc=False):
    intent: str = ""
    domain: str = ""
    slot: str = ""
    value: Any = ""
    start: int | None = None
    end: int | None = None


class _ConvLabActs(Struct, gc=False):
    categorical: tuple[_ConvLabAct, ...] = ()
    spoken: tuple[_ConvLabAct, ...] = field(default=(), name="non-categorical")


class _ConvLabTurn(Struct, gc=False):
    speaker: str
    utterance: str
    dialogue_acts: _ConvLabActs | None = None
    state: dict[str, dict[str, Any]] | None = None


class _ConvLabDialogue(Struct, gc=False):
    dataset: str
    dialogue_id: str | int
    turns: tuple[_ConvLabTurn, ...]
    data_split: str = ""
    domains: tuple[str, ...] = ()


_decode = msgspec.json.Decoder(_ConvLabDialogue).decode


def recognise(record: dict[str, Any]) -> str | None:
    return "convlab3" if record.keys() >= {"dataset", "data_split", "dialogue_id", "turns"} else None


def read(raw: Json, origin: RecordOrigin) -> Dialogue:
    record = _decode(raw)
    dataset, turns = record.dataset, []
    state: State = {}
    for turn in record.turns:
        speaker = speaker_of(turn.speaker)
        # Taskmaster has no state of its own, and the one made up for it keeps only the last of several dishes.
        if speaker == "user" and turn.state and not _is_taskmaster(dataset):
            before, state = state, _state(dataset, turn.state)
            slots = changes(before, state, turn.utterance)
        else:
            slots = _mentions(dataset, turn.dialogue_acts or _ConvLabActs())
        turns.append(Turn(speaker, turn.utterance, tuple(slots)))
    services = dict.fromkeys(_names(dataset, domain, "")[0] for domain in record.domains if domain not in _NO_SERVICE)
    if dataset.startswith("multiwoz"):
        turns = list(repaired(list(map(with_intents, turns))))
    return Dialogue(str(record.dialogue_id), tuple(turns), tuple(services), record.data_split or origin.split)


def _is_taskmaster(dataset: str) -> bool:
    return dataset in ("tm1", "tm2", "tm3")


@lru_cache(4096)
def _names(dataset: str, domain: str, slot: str) -> tuple[str, str]:
    if dataset.startswith(("multiwoz", "camrest", "woz")):
        return domain, slot_name(domain, slot)
    if _is_taskmaster(dataset):
        service = "movie_tickets" if dataset == "tm3" else service_named(domain)
        return service, f"{'restaurant' if service == 'restaurant_search' else service}.{slot}"
    return domain, slot if dataset.startswith("sgd") else f"{domain}.{slot}"


def _state(dataset: str, state: dict[str, dict[str, Any]]) -> State:
    return {
        _names(dataset, domain, slot): values
        for domain, slots in state.items()
        for slot, value in slots.items()
        if value and (values := spellings(value))
    }


def _mentions(dataset: str, acts: _ConvLabActs) -> Iterator[Slot]:
    for act in (*acts.spoken, *acts.categorical):
        if act.slot and act.intent != "reject" and act.domain not in _NO_SERVICE and (values := spellings(act.value)):
            service, name = _names(dataset, act.domain, act.slot)
            yield Slot(name, values, service, None if act.start is None or act.end is None else (act.start, act.end))

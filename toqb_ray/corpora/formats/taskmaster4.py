"""Taskmaster-4, whose slots are in its API calls. The calls are replayed to find the order as it was settled."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import msgspec
from msgspec import Struct

from toqb_ray.corpora.dialogue import Dialogue, RecordOrigin, Slot, Turn, speaker_of
from toqb_ray.corpora.io.content import Json
from toqb_ray.corpora.slots import span_in

SERVICE = "coffee"

# Requests and responses were typed by hand, and many are not valid JSON.
_PAIR = re.compile(r'"(\w+)"\s*:\s*(?:"([^"]*)"|(\d+))')
_WORD = re.compile(r"[^\W_]+")
_WORDING = {"togo": "to go", "here": "for here", "caff": "caffeinated"}
_Pairs = list[tuple[str, str]]


class _CoffeeAnnotation(Struct, gc=False):
    name: str
    value: str = ""


class _CoffeeUtterance(Struct, gc=False):
    speaker: str
    text: str
    annotations: tuple[_CoffeeAnnotation, ...] = ()


class _CoffeeConversation(Struct, gc=False):
    conversation_id: str | int
    utterances: tuple[_CoffeeUtterance, ...]


class _CoffeeCall(Struct):
    turn: int
    name: str
    request: _Pairs = []
    response: _Pairs = []


class _OrderLine(Struct):
    """One drink of the order."""

    drink: str
    turn: int
    ids: set[str] = set()
    quantity: str = "1"
    options: dict[str, tuple[str, int]] = {}
    """By what it sets: the value, and the turn of the call."""


_decode = msgspec.json.Decoder(_CoffeeConversation).decode


def recognise(record: dict[str, Any]) -> str | None:
    return "taskmaster4" if "utterances" in record and str(record.get("vertical")).lower() == SERVICE else None


def read(raw: Json, origin: RecordOrigin) -> Dialogue:
    record = _decode(raw)
    turns = [Turn(speaker_of(utterance.speaker), utterance.text) for utterance in record.utterances]
    slots: list[list[Slot]] = [[] for _ in turns]
    for line in _settled_order(_calls(record)):
        count = "" if line.quantity in ("", "1") else f"{line.quantity} "
        requested = [
            ("item", count, line.drink, line.turn),
            *(("option", "", *option) for option in line.options.values()),
        ]
        for kind, prefix, value, called in requested:
            if value and (at := _asked_in(turns, value, called)) is not None:
                slots[at].append(Slot(f"{SERVICE}.{kind}", (prefix + value,), SERVICE, span_in(turns[at].text, value)))
    annotated = tuple(Turn(turn.speaker, turn.text, tuple(own)) for turn, own in zip(turns, slots, strict=True))
    return Dialogue(str(record.conversation_id), annotated, (SERVICE,), origin.split)


def _calls(record: _CoffeeConversation) -> list[_CoffeeCall]:
    calls = []
    for turn, utterance in enumerate(record.utterances):
        for note in utterance.annotations:
            if note.name == "api_call":
                calls.append(_CoffeeCall(turn, note.value.strip()))
            elif calls and note.name in ("request", "response"):
                pairs = [(key, (text or number).strip()) for key, text, number in _PAIR.findall(note.value)]
                setattr(calls[-1], note.name, pairs)
    return calls


def _settled_order(calls: Sequence[_CoffeeCall]) -> list[_OrderLine]:
    names = dict(pair for call in calls for pair in _names(call.response))
    lines: list[_OrderLine] = []
    whole = _OrderLine("", 0)  # for the options of the whole order
    for call in calls:
        request = dict(call.request)
        if call.name == "add_order_item":
            for pairs in _each_drink(call.request):
                drink = dict(pairs).get("menu_item_id", "")
                ids = {value for key, value in call.response if key == "order_item_id"}
                lines.append(_OrderLine(_name_of(drink, names), call.turn, ids | {drink}))
                _amend(lines[-1], pairs, call.turn, names)
        elif call.name == "update_order_item" and lines:
            line = next((line for line in lines if request.get("order_item_id") in line.ids), lines[-1])
            if (drink := request.get("menu_item_id", "")) and drink not in line.ids:
                line.drink, line.turn = _name_of(drink, names), call.turn
                line.ids.add(drink)
            _amend(line, call.request, call.turn, names)
        elif call.name == "update_order":
            _amend(whole, call.request, call.turn, names)
        elif call.name == "get_order_details":
            # There is no call to remove a drink: one that was replaced just stops being listed.
            listed = {value for key, value in call.response if key in ("order_item_id", "menu_item_id")}
            lines = [line for line in lines if line.turn == call.turn or not listed or line.ids & listed]
    return [*(line for line in lines if line.quantity != "0"), whole]


def _each_drink(request: _Pairs) -> list[_Pairs]:
    starts = [0, *[at for at, (key, _) in enumerate(request) if key == "menu_item_id"][1:]]
    return [request[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]


def _amend(line: _OrderLine, request: _Pairs, turn: int, names: dict[str, str]) -> None:
    kind = subject = ""
    for key, value in request:
        if key in ("attribute_id", "addon_id"):
            kind, subject = key, value
        elif key == "quantity" and kind != "addon_id":
            line.quantity = value
        elif key == "notes":
            line.options[value] = value, turn
        elif key == "option" and kind == "addon_id":
            manner = "" if value.upper() == "ADD" else value.lower()
            if manner == "no" and subject in line.options:
                del line.options[subject]
            else:
                line.options[subject] = f"{manner} {_name_of(subject, names)}".strip(), turn
        elif key == "option":
            line.options[subject.lower()] = _WORDING.get(value.lower(), " ".join(value.split())), turn


def _names(response: _Pairs) -> Iterator[tuple[str, str]]:
    """From the menu only. The order's own details often hold a template's placeholder."""
    for (key, value), (next_key, name) in pairwise(response):
        if key in ("menu_item_id", "addon_id") and next_key == "name":
            yield value, " ".join(name.strip(" -").split())


def _name_of(slug: str, names: dict[str, str]) -> str:
    """An id is a name and a number, or just the number."""
    spelled = " ".join(word for word in _WORD.findall(slug) if not word.isdecimal())
    return names.get(slug) or spelled or next((name for key, name in names.items() if key.endswith(f"-{slug}")), "")


def _asked_in(turns: Sequence[Turn], value: str, called: int) -> int | None:
    """The user's turn, up to the call, that has most of the value's words: the latest, if several do.

    None if nobody said any of them, as where a call was left over from a template.
    """
    stems, recent = _stems(value) - {"to", "for"}, range(max(0, called - 40), called + 1)
    shared = {at: len(stems & _stems(turns[at].text)) for at in recent}
    users = [at for at in reversed(recent) if turns[at].speaker == "user"]
    return max(users, key=shared.__getitem__) if users and any(shared.values()) else None


def _stems(text: str) -> set[str]:
    return {word.replace("decaf", "caff")[:3] for word in _WORD.findall(text.lower())}

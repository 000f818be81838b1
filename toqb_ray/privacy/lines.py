"""A dialogue as the lines that are searched: its turns, and its arguments and slots, each after its name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import msgspec

from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.corpora.formats.arguments import flattened
from toqb_ray.privacy.spelling import TOKEN
from toqb_ray.privacy.words import CUES, LETTER, listed

TAKEN = "\x00"
"""In place of each character that a finder has dealt with."""

_ANY_CUE = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in CUES.items())
_CUE = re.compile(rf"(?<![a-z])(?:{_ANY_CUE})(?![a-z])")
_NAME_PARTS = re.compile(rf"[A-Z]?[{LETTER.replace('A-Z', '')}]+|[A-Z]+(?![a-z])|\d+")
_ASKS = re.compile(r"\?|\b(?:please|pls|kindly|need|provide|confirm|give|tell|share|send|enter|have|get|what)\b")
_PEOPLE, _THINGS, _PARTS_OF_A_NAME = listed("people"), listed("things"), listed("parts_of_a_name")
_LONGEST_ASK = 3
"""Turns of the assistant for which a question stays open."""


class Cue(NamedTuple):
    kind: str
    start: int
    end: int


class Found(NamedTuple):
    kind: str
    line: int
    start: int
    text: str
    part: str = ""
    """Of a name, `given` or `family`. Of an address, `number`, `street` or `postcode`."""
    is_guessed: bool = False
    """Neither its form nor the words beside it say what it is."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass
class Line:
    number: int
    speaker: Literal["user", "system", "field"]
    text: str
    value_at: int = 0
    """Where a field's value starts."""
    names_a_thing: bool = False
    asked: list[str] = field(default_factory=list)
    """The kinds that the assistant last asked for, in order. The lines of a reply share the list."""
    answers: bool = False
    """Nothing came between that question and this reply."""

    def __post_init__(self) -> None:
        self.rest = self.text.replace("\u2019", "'")
        """What no finder has taken yet."""
        self.lower = self.rest.replace("İ", "i").lower()  # the one letter that grows in lower case
        self.cues = [Cue(match.lastgroup or "", *match.span()) for match in _CUE.finditer(self.lower)]

    def take(self, start: int, end: int) -> None:
        self.rest = self.rest[:start] + TAKEN * (end - start) + self.rest[end:]

    def found(self, kind: str, start: int, end: int, part: str = "") -> Found:
        """Whole tokens, since only those are replaced."""
        tokens = [
            one
            for one in TOKEN.finditer(self.text, max(0, start - 64), end + 64)
            if start < one.end() and one.start() < end
        ]
        start, end = tokens[0].start(), tokens[-1].end()
        self.take(start, end)
        return Found(kind, self.number, start, self.text[start:end], part)

    def is_about(self, kind: str) -> bool:
        return (self.answers and kind in self.asked) or any(cue.kind == kind for cue in self.cues)


def lines_of(dialogue: Dialogue) -> list[Line]:
    lines: list[Line] = []
    asked: list[str] = []
    since, was_system = 0, False
    for turn in dialogue.turns:
        lines.append(line := Line(len(lines), "system" if turn.speaker == "system" else "user", turn.text))
        if line.speaker == "user":
            line.asked, line.answers = asked, not since
        elif line.is_about("secret") or (line.cues and _ASKS.search(line.lower)):
            asked, since = [*(asked if was_system and not since else ()), *(cue.kind for cue in line.cues)], 0
        elif not was_system:
            since += 1
            asked = [] if since > _LONGEST_ASK else asked
        was_system = line.speaker == "system"
    for name, value in dict.fromkeys(_fields(dialogue)):
        lines.append(_field_line(len(lines), name, value, dialogue.is_meaning))
    for text in dialogue.references:
        lines.append(Line(len(lines), "user", text))
    for line in lines if dialogue.is_meaning else ():  # it is about a thing, unless an attribute is a person's
        line.names_a_thing |= line.speaker != "field"
    return lines


def _fields(dialogue: Dialogue) -> Iterator[tuple[str, str]]:
    for turn in dialogue.turns:
        tools = tuple(f"{call.name}." for call in turn.calls)
        for call in turn.calls:
            yield from flattened(msgspec.json.decode(call.arguments))
        # A tool's name says nothing of an argument: `book_hotel.name` is the guest's.
        yield from (
            (slot.name, value) for slot in turn.slots if not slot.name.startswith(tools) for value in slot.values
        )


def _field_line(number: int, name: str, value: str, of_a_meaning: bool) -> Line:
    words = [word.lower() for word in _NAME_PARTS.findall(name)] or ["value"]
    last = words[-1].removesuffix("s")
    of_a_person = not _PEOPLE.isdisjoint(word.removesuffix("s") for word in words[-2:])
    label = f"{' '.join(words)}{' name' * (last in _PEOPLE - {'account', 'billing', 'shipping'})}: "
    names_a_thing = not of_a_person and (of_a_meaning or not _THINGS.isdisjoint(words)) and "'s " not in value
    line = Line(number, "field", label + value, len(label), names_a_thing)
    line.take(0, len(label))
    if last == "name" and not of_a_person and _PARTS_OF_A_NAME.isdisjoint(words):  # only the model can tell whose
        line.cues = [cue for cue in line.cues if cue.kind != "name"]
    return line

"""A dialogue as the lines that are searched: its turns, and its arguments and slots, each after its name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import msgspec

from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.corpora.slots import flattened
from toqb_ray.privacy.text.fields import FieldHint, field_hint
from toqb_ray.privacy.text.spelling import TOKEN
from toqb_ray.privacy.text.words import CUE

MASK = "\x00"
"""In place of each character that a finder has dealt with."""

_ASKS = re.compile(r"\?|\b(?:please|pls|kindly|need|provide|confirm|give|tell|share|send|enter|have|get|what)\b")
_PIECE = re.compile(r"(?s).{1,1000}\Z|.{500,1000}(?:\n|[.!?,] )|.{1,1000}\s|.{1000}")
"""A long text is cut up, so that no finder's time grows faster than its length."""
_LONGEST_ASK = 3
"""Turns of the assistant for which a question stays open."""


class Cue(NamedTuple):
    kind: str
    start: int
    end: int


class PersonalSpan(NamedTuple):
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
    """Finders take turns on it. Each takes what it has dealt with out of `rest`, so that no later one sees that."""

    number: int
    speaker: Literal["user", "system", "field"]
    text: str
    named: FieldHint = field(default_factory=FieldHint)
    """For a field."""
    names_a_thing: bool = False
    asked: list[str] = field(default_factory=list)
    """The kinds that the assistant last asked for, and has yet to be told. The lines of a reply share the list."""
    answers: bool = False
    """Nothing came between that question and this reply."""
    identifies: bool = False
    """A personal number or the like has been found in it."""

    def __post_init__(self) -> None:
        self.rest = self.text.replace("\u2019", "'")
        self.lower = self.rest.replace("İ", "i").lower()  # the one letter that grows in lower case
        self.cues = [Cue(match.lastgroup or "", *match.span()) for match in CUE.finditer(self.lower)]
        self._kinds = {self.named.kind, *(cue.kind for cue in self.cues)}

    def take(self, start: int, end: int) -> None:
        self.rest = self.rest[:start] + MASK * (end - start) + self.rest[end:]

    def found(self, kind: str, start: int, end: int, part: str = "") -> PersonalSpan:
        """Whole tokens, since only those are replaced."""
        tokens = [one for one in TOKEN.finditer(self.text) if start < one.end() and one.start() < end]
        start, end = tokens[0].start(), tokens[-1].end()
        self.take(start, end)
        self.identifies |= kind not in ("other", "address")
        return PersonalSpan(kind, self.number, start, self.text[start:end], part)

    def is_about(self, kind: str) -> bool:
        return kind in self._kinds or (self.answers and kind in self.asked)


def lines_of(dialogue: Dialogue) -> list[Line]:
    lines: list[Line] = []
    asked: list[str] = []
    since, was_system = 0, False
    for turn in dialogue.turns:
        is_system = turn.speaker == "system"
        for text in _PIECE.findall(turn.text):
            lines.append(line := Line(len(lines), "system" if is_system else "user", text))
            if not is_system:
                line.asked, line.answers = asked, not since
            elif line.is_about("secret") or (line.cues and _ASKS.search(line.lower)):
                asked, since = [*(asked[-9:] if was_system and not since else ()), *(cue.kind for cue in line.cues)], 0
            elif not was_system:
                since += 1
                asked = [] if since > _LONGEST_ASK else asked
            was_system = is_system
    for text in (piece for reference in dialogue.references for piece in _PIECE.findall(reference)):
        lines.append(Line(len(lines), "user", text))
    for line in lines:  # a meaning is about a thing, unless an attribute is a person's
        line.names_a_thing = dialogue.is_meaning
    for name, value in dict.fromkeys(_fields(dialogue)):
        named = field_hint(name)
        names_a_thing = (named.is_of_a_thing or (dialogue.is_meaning and not named.kind)) and "'s " not in value
        for text in _PIECE.findall(value):
            lines.append(Line(len(lines), "field", text, named, names_a_thing))
    return lines


def _fields(dialogue: Dialogue) -> Iterator[tuple[str, str]]:
    for turn in dialogue.turns:
        for call in turn.calls:
            yield from flattened(arguments := msgspec.json.decode(call.arguments))
            yield from (("", key) for key in _keys(arguments) if not key.isidentifier())
        # A tool's name says nothing of an argument: `book_hotel.name` is the guest's.
        tools = tuple(f"{call.name}." for call in turn.calls)
        yield from ((slot.name, one) for slot in turn.slots if not slot.name.startswith(tools) for one in slot.values)


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _keys(inner)

"""A dialogue as the lines that are searched: its turns, its references, and the values of its arguments and slots."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import msgspec

from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.corpora.slots import flattened
from toqb_ray.privacy.text.fields import FieldHint, field_hint
from toqb_ray.privacy.text.spelling import TOKEN
from toqb_ray.privacy.text.typography import as_typed
from toqb_ray.privacy.text.words import CUE

MASK = "\x00"
"""Replaces each character that a detector has dealt with, so that offsets stay the same."""

_ASKS = re.compile(r"\?|\b(?:please|pls|kindly|need|provide|confirm|give|tell|share|send|enter|have|get|what)\b")
_PIECE = re.compile(r"(?s).{1,1000}\Z|.{500,1000}(?:\n|[.!?,] )|.{1,1000}\s|.{1000}")
"""A long text is cut up, so that no detector's time grows faster than its length."""
_TURNS_A_QUESTION_LASTS = 3


class Cue(NamedTuple):
    """Words that announce a kind of value, such as "account number". They are listed in `words.toml`."""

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
    """Detectors search `unmasked` in a fixed order, and mask what they deal with. `search.py` has the order."""

    number: int
    speaker: Literal["user", "system", "field"]
    text: str
    hint: FieldHint = field(default_factory=FieldHint)
    """For the value of an argument or a slot, what its name says."""
    names_a_thing: bool = False
    """Names and addresses in it are a venue's or a product's."""
    asked: list[str] = field(default_factory=list)
    """The kinds that the assistant last asked for, and has yet to be told. The lines of a reply share the list."""
    is_reply: bool = False
    """Nothing came between that question and this reply."""
    has_identifier: bool = False
    """A personal number or the like has been found in it."""

    def __post_init__(self) -> None:
        self.text = as_typed(self.text)
        self.unmasked = self.text.replace("\u2019", "'")
        self.lower = self.unmasked.replace("İ", "i").lower()  # the one letter that grows in lower case
        self.cues = [Cue(match.lastgroup or "", *match.span()) for match in CUE.finditer(self.lower)]
        self._kinds = {self.hint.kind, *(cue.kind for cue in self.cues)}

    def mask(self, start: int, end: int) -> None:
        self.unmasked = self.unmasked[:start] + MASK * (end - start) + self.unmasked[end:]

    def claim(self, kind: str, start: int, end: int, part: str = "") -> PersonalSpan:
        """Masks a value and returns its span, widened to whole tokens, since only those are replaced."""
        tokens = [one for one in TOKEN.finditer(self.text) if start < one.end() and one.start() < end]
        start, end = tokens[0].start(), tokens[-1].end()
        self.mask(start, end)
        self.has_identifier |= kind not in ("other", "address")
        return PersonalSpan(kind, self.number, start, self.text[start:end], part)

    def is_about(self, kind: str) -> bool:
        return kind in self._kinds or (self.is_reply and kind in self.asked)


def lines_of(dialogue: Dialogue) -> list[Line]:
    lines: list[Line] = []
    asked: list[str] = []
    since, was_system = 0, False  # `since` counts the assistant's turns after its last question
    for turn in dialogue.turns:
        is_system = turn.speaker == "system"
        for text in _PIECE.findall(turn.text):
            lines.append(line := Line(len(lines), "system" if is_system else "user", text))
            if not is_system:
                line.asked, line.is_reply = asked, not since
            elif line.is_about("secret") or (line.cues and _ASKS.search(line.lower)):
                still_open = asked[-9:] if was_system and not since else []  # a question in several messages
                asked, since = [*still_open, *(cue.kind for cue in line.cues)], 0
            elif not was_system:
                since += 1
                asked = [] if since > _TURNS_A_QUESTION_LASTS else asked
            was_system = is_system
    for text in (piece for reference in dialogue.references for piece in _PIECE.findall(reference)):
        lines.append(Line(len(lines), "user", text))
    for line in lines:  # a meaning is about a thing, unless an attribute is a person's
        line.names_a_thing = dialogue.is_meaning
    for name, value in dict.fromkeys(_fields(dialogue)):
        hint = field_hint(name)
        names_a_thing = (hint.is_of_a_thing or (dialogue.is_meaning and not hint.kind)) and "'s " not in value
        for text in _PIECE.findall(value):
            lines.append(Line(len(lines), "field", text, hint, names_a_thing))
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

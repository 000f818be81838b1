"""A meaning: a dialogue act with its attributes, or a set of triples. As a record it is a dialogue of one turn."""

import ast
import re
from contextlib import suppress
from typing import Any
from unicodedata import normalize

import msgspec
from msgspec import Struct

from toqb_ray.corpora.dialogue import Dialogue, Slot, Turn
from toqb_ray.ids import digest

_ACT = re.compile(r"([\w?.-]+)\s*\((.*)\)", re.S)
_ATTRIBUTE = re.compile(r"\s*(\w[\w .-]*)\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\s*(?:[,;]\s*|$)")
_BETWEEN_BRACKETS = re.compile(r"\)\s*[,;]?\s*\(")

Triple = tuple[str, str, str]
_Listed = list[str | list[str | int | float] | dict[str, str | int | float]]


class Meaning(Struct, frozen=True, gc=False):
    act: str = ""
    attributes: tuple[tuple[str, str], ...] = ()
    """Each one's name and value. One with no value is asked about."""
    triples: tuple[Triple, ...] = ()

    def __str__(self) -> str:
        """The form that is stored, and that `parse_meaning` reads back."""
        if self.triples:
            return "\n".join(f"({' | '.join(triple)})" for triple in self.triples)
        listed = ", ".join(f"{name}[{value}]" for name, value in self.attributes)
        return f"{self.act}({listed})" if self.act else listed

    @property
    def id(self) -> str:
        return f"{self.act or 'meaning'}-{digest(str(self))[:12]}"

    @property
    def details(self) -> list[tuple[str, str]]:
        """A triple is its relation and its object, after any subject that is no other's object."""
        objects = {object_ for _, _, object_ in self.triples}
        subjects = dict.fromkeys(("subject", subject) for subject, _, _ in self.triples if subject not in objects)
        return [*self.attributes, *subjects, *((relation, object_) for _, relation, object_ in self.triples)]

    @property
    def turns(self) -> tuple[Turn, ...]:
        return (Turn("meaning", str(self), tuple(Slot(name, (value,)) for name, value in self.details if value)),)

    def record(self) -> Dialogue:
        return Dialogue(self.id, self.turns)


def parse_meaning(text: str) -> Meaning:
    """Raises ValueError for a text that is none."""
    text = normalize("NFC", text).strip()
    act = _ACT.fullmatch(text)
    if (attributes := _attributes(act[2] if act else text)) or (act and not act[2].strip()):
        return Meaning(act[1] if act else "", attributes)
    triples = tuple(dict.fromkeys(tuple(map(_entity, parts)) for parts in _triples(text)))
    if triples and all(len(parts) == 3 and all(parts) and "|" not in "".join(parts) for parts in triples):
        return Meaning(triples=tuple((subject, relation, object_) for subject, relation, object_ in triples))
    raise ValueError("the meaning is neither `act(name[value], …)` nor triples such as `(subject | relation | object)`")


def _attributes(text: str) -> tuple[tuple[str, str], ...]:
    found, at = [], 0
    while match := _ATTRIBUTE.match(text, at):
        found.append((match[1].strip(), " ".join(match[2].split())))
        at = match.end()
    return tuple(dict.fromkeys(found)) if at == len(text) else ()


def _triples(text: str) -> list[list[Any]]:
    if not text.startswith("["):
        return [parts for line in text.splitlines() if line.strip() for parts in _triples_in(line.strip())]
    # A list in a CSV file is as often Python's as JSON.
    for decode in (msgspec.json.decode, ast.literal_eval):
        with suppress(msgspec.DecodeError, ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return list(map(_parts, msgspec.convert(decode(text), _Listed)))
    return []


def _triples_in(line: str) -> list[list[str]]:
    one, line = line.count("|") == 2, line.rstrip(",;")
    if not (line.startswith("(") and line.endswith(")")):
        return [triple.split("|") for triple in ([line] if one else line.split(";"))]
    triples = [line[1:-1]] if one else _BETWEEN_BRACKETS.split(line[1:-1])
    return [triple.split("|" if "|" in triple else ", " if ", " in triple else ",") for triple in triples]


def _parts(triple: str | list[Any] | dict[str, Any]) -> list[Any]:
    if isinstance(triple, dict):
        relation = next((triple[key] for key in ("relation", "predicate", "property") if key in triple), "")
        return [triple.get("subject", ""), relation, triple.get("object", "")]
    return triple.split("|") if isinstance(triple, str) else triple


def _entity(part: object) -> str:
    """Knowledge graphs write `Alder_Hall`, and put quotes around a literal."""
    return " ".join(normalize("NFC", str(part)).replace("_", " ").split()).strip('" ')

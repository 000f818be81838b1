"""A meaning as the separate things that a text must say."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.compiled import SlotType
from toqb_ray.checks.matching.values import Key, keys_of
from toqb_ray.checks.meanings.inventory import WORDS, Inventory
from toqb_ray.checks.meanings.rules import Attribute
from toqb_ray.checks.text.english import terms_of
from toqb_ray.checks.text.lexicon import Terms
from toqb_ray.corpora.meanings import Meaning
from toqb_ray.corpora.rows import column_name

_DAY = re.compile(r"(\d{4}-\d\d-\d\d)(?:T00:00:00Z?)?")


class Claim(Struct, frozen=True, gc=False):
    name: str
    value: str
    """One member of a list. Empty if the meaning asks about the attribute."""
    type: SlotType
    attribute: Attribute
    keys: list[Key]
    phrase: Terms
    """The value's own terms, for a choice."""
    relation: tuple[str, ...] = ()
    """The words of a triple's relation."""


def claims_of(meaning: Meaning, inventory: Inventory) -> Iterator[Claim]:
    relations = {relation for _, relation, _ in meaning.triples}
    for name, whole in meaning.details:
        attribute = inventory.attribute(name)
        members = [one.strip() for one in whole.split(",") if one.strip()] if attribute.listed else []
        for value in dict.fromkeys(members or [whole]):
            type_, keys = _typed(name, value, inventory)
            if type_.role:
                type_ = replace(type_, implies=type_.implies | terms_of(WORDS["roles"][type_.role]))
            phrase = inventory.profile.lexicon.terms(_in_words(value)) if type_.kind == "choice" else ()
            relation = tuple(column_name(name).split("_")) if name in relations else ()
            yield Claim(name, value, type_, attribute, keys, phrase, relation)


def _typed(name: str, value: str, inventory: Inventory) -> tuple[SlotType, list[Key]]:
    """A value that its kind would read only in part, as a date with a year, must be given as it stands."""
    profile = inventory.profile
    type_, reading = profile.type_of(name, value), profile.parse(value)
    if (
        not profile.declared(name)
        and type_.kind in ("name", "date", "identifier")
        and (inventory.attribute(name).values or reading.dates or type_.kind != "name")
    ):
        type_ = SlotType("choice")
    keys = keys_of(value, type_, profile)
    match type_.kind:
        case "name" | "time" if keys:
            return type_, keys
        case "flag" if keys or not value:
            return type_, keys
        case "date" if reading.dates and not reading.numbers:
            return type_, keys
        case "count" | "money" if len(reading.numbers) == 1 and profile.declared(name):
            return replace(type_, cues=frozenset({reading.numbers[0].unit} - {""})), keys
    return SlotType("choice", implies=type_.implies), []


def _in_words(value: str) -> str:
    if day := _DAY.fullmatch(value):
        with suppress(ValueError):
            return f"{(parsed := date.fromisoformat(day[1])):%B} {parsed.day} {parsed.year}"
    return value

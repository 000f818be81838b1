"""What a domain file says of its meanings, beside the rules that every domain has."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from toqb_ray.checks.rules import Phrase, Phrases, Rules
from toqb_ray.config import Section


def _has_a_place(frame: str) -> str:
    if frame.count("_") != 1:
        raise ValueError(f"{frame!r} needs one `_`, where the value goes.")
    return frame


Frames = tuple[Annotated[Phrase, AfterValidator(_has_a_place)], ...]


class Attribute(Section):
    values: Phrases = ()
    """Its known values. A text may have none but the meaning's, and a schema draws from them."""
    listed: bool = False
    """Its value is a list, with commas between the members."""
    frames: Frames = ()
    """Wordings, of which one must stand around the value: `under _`, `_ or less`."""
    barred: Frames = ()
    """Wordings that give the value another attribute's part: `developed by _`, for a title."""
    bare: bool = False
    """Its number is clear without its unit, as a thermostat's is."""
    topic: Phrases = ()
    """Words that name it, for a meaning that asks about it (`genres[]`) and for a triple's relation."""
    loose: bool = False
    """It has too many wordings to list. Unless a text has the value's own words, it is reported as unchecked."""
    opposites: dict[Phrase, Phrases] = {}
    """By value, words that contradict it."""


class Intent(Section):
    description: str = ""
    """What the model is told that it means."""
    mood: Literal["command", "question", "statement", "any"] = "any"
    asks: Phrases = ()
    """Its verbs, of which a text must have one. `...` stands for a few words: `turn ... on`."""
    about: Phrases = ()
    """What it acts on, where no slot says so. A text must have one of these too."""
    vocabulary: Phrases = ()
    """Other words that it may use, even if they are another intent's."""
    barred: Phrases = ()
    """Everyday words that would change it: `in ... minutes`, where the minutes are a length."""


class MeaningRules(Rules):
    voice: Literal["remark", "request"] = "remark"
    """A `request` is a user's to an assistant, and may use no word that its meaning does not account for."""
    attributes: dict[str, Attribute] = {}
    """By slot name."""

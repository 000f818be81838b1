"""What every corpus is read into."""

from datetime import date
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from toqb_ray.corpora.layout import unknown_speaker

Speaker = Literal["user", "system", "meaning"]
"""A meaning is what a query should say, given in place of a dialogue: its only turn, with its attributes as slots."""


class Slot(Struct, frozen=True, array_like=True, gc=False):
    """One annotation, as the corpus gives it. Whether the user meant it is the verifier's question."""

    name: str
    values: tuple[str, ...]
    """Spellings of one value. Empty where the corpus drops the slot from its state."""
    service: str = ""
    span: tuple[int, int] | None = None
    """Where the turn's text says it, if it does."""
    copied_from: str = ""
    """The slot that the user referred to ("from the hotel") instead of saying the value."""


class Sentence(Struct, frozen=True, array_like=True, gc=False):
    end: int
    """Where in the turn's text. It starts where the one before ends."""
    references: tuple[str, ...] = ()


class ActiveIntent(Struct, frozen=True, array_like=True, gc=False):
    name: str
    service: str = ""
    searches: bool = False
    """It only looks for something. Where the user goes on to book, the booking is the request."""
    takes: tuple[str, ...] | None = None
    """The slots that the system called it with, where the corpus says."""


class LoggedCall(Struct, frozen=True, array_like=True, gc=False):
    name: str
    arguments: str
    """As JSON."""


class Turn(Struct, frozen=True, array_like=True, gc=False):
    speaker: Speaker
    text: str
    slots: tuple[Slot, ...] = ()
    """What this turn mentions, sets or changes. A corpus's running state is read as its changes."""
    sentences: tuple[Sentence, ...] = ()
    """Where the corpus marks them."""
    intents: tuple[ActiveIntent, ...] = ()
    """The intents that become active in this turn."""
    calls: tuple[LoggedCall, ...] = ()
    """The calls that the assistant made after this turn, before the user spoke again."""


class Dialogue(Struct, frozen=True, array_like=True, gc=False, tag=True):
    id: str
    turns: tuple[Turn, ...]
    services: tuple[str, ...] = ()
    split: str = ""
    references: tuple[str, ...] = ()
    """Right answers, where the corpus has some."""
    today: date | None = None
    """The day it began, if it has timestamps."""
    tools: str = ""
    """The definitions that a log gives with it, as a JSON list."""
    place: str = ""
    """`file#number`, if it has no id of its own. Queries may name it by this too."""

    @property
    def is_meaning(self) -> bool:
        return bool(self.turns) and self.turns[0].speaker == "meaning"


class Malformed(Struct, frozen=True, array_like=True, gc=False, tag=True):
    """A record that is not a dialogue, kept so that the output can say why it was skipped."""

    id: str
    reason: str
    services: tuple[str, ...] = ()
    split: str = ""


Record = Dialogue | Malformed


class RecordOrigin(Struct, frozen=True, gc=False):
    """The id and split that follow from where a record lies, for formats whose records do not state them."""

    id: str
    split: str
    path: str


def bare(dialogue_id: str) -> str:
    """MultiWOZ's ids are file names, and are as often quoted without the ending."""
    return dialogue_id.replace(".json", "")


@lru_cache(16)
def speaker_of(label: str) -> Speaker:
    match label.strip().lower():
        case "user":
            return "user"
        case "system" | "assistant":
            return "system"
    raise ValueError(unknown_speaker(label))

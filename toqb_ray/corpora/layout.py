"""How a domain file describes a table or a log, where the usual names will not do."""

from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import product
from typing import Annotated, Literal, Self
from unicodedata import normalize

from pydantic import BeforeValidator, model_validator

from toqb_ray.config import Section

Side = Literal["user", "system", "ignore"]
_Names = Annotated[tuple[str, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]


def _by_name(**sides: str) -> dict[str, Side]:
    order: tuple[Side, ...] = ("user", "system", "ignore")
    return {name: side for side in order for name in sides[side].split(", ")}


_SIDES = _by_name(
    user="user, usr, customer, client, caller, human, guest, visitor, if, information follower, follower",
    system="system, sys, assistant, agent, bot, chatbot, ai, gpt, model, operator, support, wizard, "
    "ig, information giver, giver",
    ignore="tool, function, developer, observation",
)
_HELP_DESK_SIDES = _by_name(
    user="end-user, end user, enduser, requester, lead, contact",
    system="admin, teammate, team, staff, light agent, supervisor, custom bot",
    ignore="note, internal note, private note",
)
"""Outside help desks these words mean other things, so a domain's own patterns come first."""
_OTHER_ROLES = "robot narrator moderator critic ipython environment event speaker other unknown none"

_NOTE = ("note", "note and *", "internal", "private", "internal *", "private *", "whisper")
_NOTE_FIELDS = {
    "visibility type kind part_type event_type": _NOTE,
    "public visible_to_customer customer_visible": ("false", "f", "no", "n", "0", "0.0"),
    "private internal internal_message is_note": ("true", "t", "yes", "y", "1", "1.0"),
}
NOTE_MARKERS = {
    "_".join(filter(None, words)): values
    for names, values in _NOTE_FIELDS.items()
    for words in product(("", "comment", "message"), ("", "is"), names.split(), ("", "note", "comment"))
}
NOTE_MARKERS |= {name.replace("_", ""): values for name, values in NOTE_MARKERS.items()}
"""By column or field, the values that mark what staff wrote for each other."""


def speaker_name(label: str) -> str:
    return " ".join(normalize("NFKC", label).casefold().replace("_", " ").rstrip(":. ").split())


def unknown_speaker(label: str) -> str:
    """The reason for skipping, which is stored. A label may be a person's name, so only a word for a role is quoted."""
    name = speaker_name(label)
    is_role = name in _SIDES or name in _HELP_DESK_SIDES or name in _OTHER_ROLES.split()
    return f"unknown speaker {label!r:.40}" if is_role else "unknown speaker"


def matches(value: str, patterns: tuple[str, ...]) -> bool:
    """Only short values are cached, since a filter's column may hold whole messages."""
    return (_matches if len(value) < 200 else _matches.__wrapped__)(value, patterns)


@lru_cache(4096)
def _matches(value: str, patterns: tuple[str, ...]) -> bool:
    name = speaker_name(value)
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in map(speaker_name, patterns))


class Layout(Section):
    dialogue_id: str | None = None
    speaker: str | None = None
    text: str | None = None
    order: str | None = None
    time: str | None = None
    service: str | None = None
    slots: str | None = None
    split: str | None = None
    """The names of the columns that hold these. An empty name says that no column does."""
    messages: str | None = None
    """In JSON of another shape, the path to a record's list of messages: `payload.history`."""
    user: _Names = ()
    system: _Names = ()
    """What the speaker column calls each side. `*` matches anything."""
    ignore: _Names = ()
    """Speakers whose rows are not turns."""
    only: dict[str, _Names] = {}
    """By column, the values of the rows to read."""
    drop: dict[str, _Names] = {}
    """By column, the values of the rows to leave out."""

    @model_validator(mode="after")
    def _is_clear(self) -> Self:
        if both := set(map(speaker_name, self.user)) & set(map(speaker_name, self.system)):
            raise ValueError(f"{min(both)!r} is under both `user` and `system`. Keep one.")
        if "" in (self.speaker, self.text):
            raise ValueError("`speaker` and `text` must name columns.")
        return self

    def __hash__(self) -> int:
        return hash((self.dialogue_id, self.speaker, self.text, self.user, self.system))

    @property
    def names_speakers(self) -> bool:
        return bool(self.user or self.system or self.ignore)

    @property
    def filters(self) -> list[tuple[str, tuple[str, ...], bool]]:
        """`only` and `drop` as one list: the column, its values, and whether rows with those are kept."""
        return [
            (column, values, keeps)
            for keeps, by in ((True, self.only), (False, self.drop))
            for column, values in by.items()
        ]

    def side_of(self, label: str) -> Side | None:
        """A name that is listed counts first, then a usual name, then a pattern."""
        name = speaker_name(label)
        sides: dict[Side, tuple[str, ...]] = {"user": self.user, "ignore": self.ignore, "system": self.system}
        listed = {speaker_name(entry): side for side, entries in sides.items() for entry in entries}
        patterns = sorted(listed, key=len, reverse=True)
        return (
            listed.get(name)
            or _SIDES.get(name)
            or next((listed[pattern] for pattern in patterns if fnmatchcase(name, pattern)), None)
            or _HELP_DESK_SIDES.get(name)
        )

    def unmatched(self, speakers: Collection[str], values: dict[str, set[str]]) -> Iterator[str]:
        """The settings that match nothing in a file, given its speakers and the values of its filtered columns."""
        settings = [(side, getattr(self, side), speakers) for side in ("user", "system", "ignore")]
        settings += [
            (f"{'only' if keeps else 'drop'}.{name}", listed, values.get(name, ()))
            for name, listed, keeps in self.filters
        ]
        for key, entries, seen in settings:
            yield from (f"{key}={entry}" for entry in entries if not any(matches(one, (entry,)) for one in seen))


USUAL_LAYOUT = Layout()
HOW_TO_NAME_SPEAKERS = (
    "Say which is which in the domain file: `table: {user: […], system: […], ignore: […]}`, "
    "or for `toqb corpus` and `domain new`: --table user=… system=…"
)

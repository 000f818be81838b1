"""How a domain file describes a table with a row a turn, where the usual names will not do."""

from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self
from unicodedata import normalize

from pydantic import BeforeValidator, model_validator

from toqb_ray.config import Section

Side = Literal["user", "system", "ignore"]
_Names = Annotated[tuple[str, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]

_USUAL: dict[Side, str] = {
    "user": "user, usr, customer, client, caller, human, guest, visitor, if, information follower, follower",
    "system": "system, sys, assistant, agent, bot, chatbot, ai, gpt, model, operator, support, wizard, "
    "ig, information giver, giver",
    "ignore": "tool, function, developer, observation",
}
_SIDES = {name: side for side, names in _USUAL.items() for name in names.split(", ")}


def speaker_name(label: str) -> str:
    return " ".join(normalize("NFKC", label).casefold().replace("_", " ").rstrip(":. ").split())


class Layout(Section):
    dialogue_id: str | None = None
    speaker: str | None = None
    text: str | None = None
    order: str | None = None
    service: str | None = None
    slots: str | None = None
    split: str | None = None
    """The names of the columns that hold these. An empty name says that no column does."""
    user: _Names = ()
    system: _Names = ()
    """What the speaker column calls each side. `*` matches anything."""
    ignore: _Names = ()
    """Speakers whose rows are not turns."""

    @model_validator(mode="after")
    def _is_clear(self) -> Self:
        if both := set(map(speaker_name, self.user)) & set(map(speaker_name, self.system)):
            raise ValueError(f"{min(both)!r} is under both `user` and `system`. Keep one.")
        if "" in (self.speaker, self.text):
            raise ValueError("`speaker` and `text` must name columns.")
        return self

    @property
    def names_speakers(self) -> bool:
        return bool(self.user or self.system or self.ignore)

    def side_of(self, label: str) -> Side | None:
        """A name that is listed counts first, then a usual name, then a pattern."""
        if not self.names_speakers:
            return _SIDES.get(label) or _SIDES.get(speaker_name(label))
        name = speaker_name(label)
        sides: dict[Side, tuple[str, ...]] = {"user": self.user, "ignore": self.ignore, "system": self.system}
        listed = {speaker_name(entry): side for side, entries in sides.items() for entry in entries}
        patterns = sorted(listed, key=len, reverse=True)
        return (
            listed.get(name)
            or _SIDES.get(name)
            or next((listed[pattern] for pattern in patterns if fnmatchcase(name, pattern)), None)
        )


USUAL_LAYOUT = Layout()
HOW_TO_NAME_SPEAKERS = (
    "Say which is which in the domain file: `table: {user: […], system: […], ignore: […]}`, "
    "or for `toqb corpus` and `domain new`: --table user=… system=…"
)

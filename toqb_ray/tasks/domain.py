"""What every domain file may say: what to take, how to prompt for it, and the rules that check the answers."""

import re
from abc import abstractmethod
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, field_validator

from toqb_ray.checks.rules import Rules
from toqb_ray.config import Section
from toqb_ray.corpora.dialogue import Turn
from toqb_ray.corpora.layout import Layout
from toqb_ray.privacy.rules import PersonalDataRules
from toqb_ray.tasks.variants.names import is_reserved

Side = Literal["user", "system"]


class Selection(Section):
    services: tuple[str, ...] = ()
    """A dialogue is taken if it uses one of these (`*` matches anything). With none listed, every dialogue is."""
    others: Literal["allowed", "none", "required"] = "allowed"
    """Whether it may, must not or must use another service as well."""

    def takes(self, services: tuple[str, ...]) -> bool:
        if not self.services:
            return True
        listed = [any(fnmatchcase(service, pattern) for pattern in self.services) for service in services]
        return any(listed) and (self.others == "allowed" or all(listed) == (self.others == "none"))

    def __str__(self) -> str:
        others = {"allowed": "", "none": " and no other", "required": " and another"}[self.others]
        return f"dialogues with the service {' or '.join(self.services)}{others}" if self.services else "dialogues"


class PromptOptions(Section):
    shots: NonNegativeInt | None = None
    """How many of the domain's examples go before each item."""
    temperature: NonNegativeFloat | None = None


class Example(Section):
    query: str

    @property
    @abstractmethod
    def turns(self) -> tuple[Turn, ...]: ...

    @property
    @abstractmethod
    def details(self) -> list[tuple[str, str]]:
        """Each slot's name and value."""

    @property
    def intent(self) -> str:
        return ""


class DialogueExample(Example):
    dialogue: tuple[Annotated[dict[Side, str], Field(min_length=1, max_length=1)], ...] = Field(min_length=1)
    slots: dict[str, str | tuple[str, ...]] = {}

    @property
    def turns(self) -> tuple[Turn, ...]:
        return tuple(Turn(speaker, text) for turn in self.dialogue for speaker, text in turn.items())

    @property
    def details(self) -> list[tuple[str, str]]:
        listed = {name: (value,) if isinstance(value, str) else value for name, value in self.slots.items()}
        return [(name, value) for name, values in listed.items() for value in values]


class Domain(Rules):
    name: str
    task: str
    """What its queries are made from."""
    description: str = ""
    label: str | None = None
    """What the ToQB formats call this domain. Its name, if not given."""
    corpus: str | None = None
    """What `toqb fetch` calls its corpus. A run with no input uses the fetched copy."""
    table: Layout = Layout()
    personal_data: PersonalDataRules = PersonalDataRules()
    select: Selection = Selection()
    prompt: PromptOptions = PromptOptions()
    examples: tuple[Example, ...] = ()
    variants: dict[str, str] = {}
    """Styles that `--variants` can name, each with how its queries are to be worded."""

    @field_validator("variants")
    @classmethod
    def _are_styles(cls, styles: dict[str, str]) -> dict[str, str]:
        for name, description in styles.items():
            if not re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", name):
                raise ValueError(f"{name!r} cannot name a variant. Use up to 32 small letters, digits, _ and -.")
            if is_reserved(name):
                raise ValueError(f"{name!r} is built in. Give the style another name.")
            if not description.strip():
                raise ValueError(f"{name!r} needs a description of how its queries are worded.")
        return styles

    @field_validator("name")
    @classmethod
    def _can_name_a_folder(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
            raise ValueError(f"{name!r} cannot name a folder. Start with a letter; use letters, digits, _ and -.")
        return name

"""The part of a domain file that says what personal data is."""

import re
from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator

from toqb_ray.config import Section, as_list
from toqb_ray.privacy.text.words import folded, is_given_name, is_ordinary

Kind = Literal[
    "name", "email", "phone", "address", "username", "birth_date", "card", "bank", "government", "account", "secret"
]


def _is_a_pattern(pattern: str) -> str:
    try:
        if re.fullmatch(pattern, ""):
            raise ValueError(f"{pattern!r} matches empty text.")
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}.") from None
    return pattern


class PersonalDataRules(Section):
    keep: Annotated[tuple[Kind, ...], BeforeValidator(as_list)] = ()
    """Kinds that stay as they are, such as the account numbers that a test system needs."""
    patterns: dict[str, Annotated[str, AfterValidator(_is_a_pattern)]] = {}
    """More to replace: a regular expression for each kind of your own. If it has a group, only that is replaced."""
    not_personal: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    """Words and phrases that stay wherever they occur, such as a product that is named after a person."""

    def keeping_choices(self, choices: Collection[str]) -> Self:
        """A tool takes only its own choices, so a doctor who is one of them keeps that name."""
        names = sorted({choice for choice in choices if choice[:1].isupper() and not choice.isupper()})
        # The dialogue may say "Doctor Chen" for "Dr. Sarah Chen".
        doctors = [name.split()[-1] for name in names if re.match(r"(?:Dr|Doctor)\b", name)]
        names = [name for name in names if " " in name or is_given_name(key := folded(name)) or not is_ordinary(key)]
        names += [f"{title} {name}" for name in doctors for title in ("Dr", "Doctor")]
        return self.model_copy(update={"not_personal": (*self.not_personal, *names)})

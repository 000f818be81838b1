"""What the name of an argument or a slot says of its value."""

import re
from functools import lru_cache
from typing import NamedTuple

from toqb_ray.privacy.text.words import CUE, listed

_NAME_PARTS = re.compile(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+(?![a-z])|\d+")
_PEOPLE, _OWNERS, _THINGS, _MEASURES = listed("people"), listed("owners"), listed("things"), listed("measures")
_PARTS_OF_A_NAME, _OF_A_HOUSE = listed("parts_of_a_name"), listed("of_a_house")
_SAYS_NO_MORE = {"id", "number", "num", "no", "code", "line", "last", "digits", "four", "address"}


class FieldHint(NamedTuple):
    kind: str = ""
    """The kind of personal data, or `other`. Empty if the name does not say."""
    is_of_a_thing: bool = False
    """As in `hotel_name`."""
    is_a_measure: bool = False
    """As in `amount` or `time`."""
    last_word: str = ""


@lru_cache(4096)
def field_hint(name: str) -> FieldHint:
    words = [word.lower() for word in _NAME_PARTS.findall(name)] or ["value"]
    singular = [word.removesuffix("s") for word in words]
    last = next((word for word in reversed(words) if not word.isdigit()), "")
    if not {"birth", "dob", "birthday", "birthdate"}.isdisjoint(words) and last not in _THINGS | {"place", "country"}:
        return FieldHint("birth_date", last_word=last)
    if last in _MEASURES:
        return FieldHint(is_a_measure=True, last_word=last)
    of_a_person = not (_PEOPLE | _OWNERS).isdisjoint(singular[-2:])
    is_of_a_thing = not _THINGS.isdisjoint(words) and not of_a_person
    if singular[-1] in _PEOPLE or (singular[-1] == "name" and (of_a_person or not _PARTS_OF_A_NAME.isdisjoint(words))):
        return FieldHint("username" if words[-2:] == ["user", "name"] else "name", last_word=last)
    text = " ".join(words)
    ends = [
        cue
        for cue in CUE.finditer(text)
        if all(one in _SAYS_NO_MORE or one.isdigit() for one in text[cue.end() :].split())
    ]
    kind = ends[0].lastgroup or "" if ends else ""
    if not _OF_A_HOUSE.isdisjoint(words[-2:]) and last in _OF_A_HOUSE | _SAYS_NO_MORE:
        kind = "address"
    # Only the model can tell whose a bare `name` is.
    return FieldHint("" if kind == "name" and last != "surname" else kind, is_of_a_thing, False, last)

"""Chooses stand-ins. Each follows from its value and a secret, so it is the same on any machine and in any run."""

import re
from bisect import bisect
from collections.abc import Callable, Container, Sequence
from functools import cache
from hashlib import shake_256
from itertools import count

from toqb_ray.privacy.text.spelling import TOKEN, canonical, ordinal
from toqb_ray.privacy.text.words import common_names, is_ordinary, listed, phrases, world_names

_DIGITS, _LETTERS = "0123456789", "abcdefghjklmnpqrstuvwxyz"
_RESERVED_DOMAINS = ("example.com", "example.org", "example.net")
_NORTH_AMERICA = "1"
_RESERVED_PHONES = {
    _NORTH_AMERICA: {"": [f"{area}55501##" for area in (202, 206, 212, 303, 312, 404, 415, 503, 512, 617, 702, 713)]},
    "44": {"7": ["7700900###"], "": ["2079460###", "1632960###"]},
    "61": {"4": ["491570006", *(f"4915701{end}" for end in (10, 56, 57, 58, 59))], "": ["25550####", "35550####"]},
    "33": {"": ["63998####"]},
    "49": {"": ["3023125###"]},
}
"""What each country's regulator keeps for fiction, by calling code and by first digit. Others get North America's."""
_TEST_CARDS = {"3": "378282", "4": "400000", "5": "555555", "6": "601111"}
_STREET_ENDING = re.compile(f"(?<=...){phrases('street_endings')}$", re.IGNORECASE)
_SERIES = re.compile(r"[a-z]{1,4}(?=\d{4})|[a-z]{5,}(?=\d{6,}$)")
_BY_SEX = ("first_names_female", "first_names_male")
_MOST_TRIES = 200


class StandIns:
    """For one dialogue. No two are alike, and none is a word that the dialogue has."""

    def __init__(self, secret: bytes, present: Container[str]) -> None:
        self._secret, self._present = secret, present
        self._chosen: dict[tuple[str, str], str] = {}
        self._used: set[str] = set()
        self.names: dict[str, str] = {}
        """The stand-in of each part of a name so far."""

    def name(self, word: str, is_family: bool) -> str:
        role = "last_names" if is_family else _list_for(word)
        return self.names.setdefault(word, self._choose("name", word, lambda draws: _pick_name(role, draws)))

    def street(self, text: str) -> str:
        if number := re.match(r"\d+", text):
            return ordinal(int(self.code(number[0])))
        ending = match[0].lower() if (match := _STREET_ENDING.search(text)) else ""
        return self._choose("street", canonical(text), lambda draws: _pick_name("last_names", draws) + ending)

    def handle(self, text: str) -> str:
        """A username, or the part of an email before the @. A name in it gets that name's stand-in."""
        known = "|".join(sorted((name for name in self.names if len(name) > 2), key=len, reverse=True)) or "(?!)"

        def piece(part: str) -> str:
            if part in self.names:
                return self.names[part]
            return self.code(part) if part.isdigit() or len(part) < 3 else self.street(part)

        def token(match: re.Match[str]) -> str:
            parts = filter(
                None, re.split(f"({known})", canonical(match[0]) if match[0].isdigit() else match[0].lower())
            )
            return "".join(map(piece, parts))

        return TOKEN.sub(token, text)

    def email(self, text: str) -> str:
        local, domain = re.split(r" ?@|%40| [(\[]?at[)\]]? ", text.lower(), maxsplit=1)
        local = re.sub(r" (?:dot|underscore|dash) ", ".", local)
        start, value = self.handle(local), canonical(local + re.sub(r"\bdot\b", "", domain))
        return self._choose("email", value, lambda draws: f"{start}@{_pick(_RESERVED_DOMAINS, draws)}")

    def phone(self, country: str, national: str) -> tuple[str, str]:
        """A calling code, and the number within that country."""
        country = country if country in _RESERVED_PHONES else _NORTH_AMERICA
        ranges = _RESERVED_PHONES[country].get(national[0]) or _RESERVED_PHONES[country][""]
        is_local = country == _NORTH_AMERICA and len(national) < 9

        def drawn(draws: bytes) -> str:
            form = _pick(ranges, draws)[3 * is_local :]
            return "".join(
                _DIGITS[draw % 10] if one == "#" else one for one, draw in zip(form, draws[1:], strict=False)
            )

        return country, self._choose("phone", national, drawn)

    def card(self, digits: str) -> str:
        from stdnum import luhn

        if len(digits) < 12 or not digits.isdigit():
            return self.account(digits)
        issuer = _TEST_CARDS.get(digits[0], _TEST_CARDS["5"])
        body = issuer + self.code(digits)[len(issuer) : -1]
        return body + str(luhn.calc_check_digit(body))

    def bank(self, value: str) -> str:
        from stdnum import iban

        if not re.fullmatch(r"[a-z]{2}\d\d[a-z\d]{10,}", value):
            return self.code(value)
        draft = f"{value[:2]}00{self.code(value[4:])}"
        return value[:2] + str(iban.calc_check_digits(draft.upper())) + draft[4:]

    def account(self, value: str) -> str:
        """The letters in "POL-48213" are a series, which a tool may insist on."""
        series = match[0] if (match := _SERIES.match(value)) else ""
        return series + self.code(value[len(series) :])

    def code(self, value: str) -> str:
        """Other letters for its letters and other digits for its digits. As a number, it keeps its length."""

        def drawn(draws: bytes) -> str:
            first = ("0" if len(value) > 1 else _DIGITS[1:]) if value[0] == "0" else _DIGITS[1:]
            letters = _LETTERS[:6] if re.fullmatch(r"[\da-f]{16,}", value) else _LETTERS
            choices = (letters if not one.isdigit() else _DIGITS if at else first for at, one in enumerate(value))
            return "".join(among[draw % len(among)] for among, draw in zip(choices, draws, strict=False))

        return self._choose("code", value, drawn)

    def date_shift(self, identity: tuple[int, ...]) -> tuple[int, int]:
        """How far to move a date's day and month, and how far its year."""
        draws = self._draws("date", str(identity), 0)
        return 1 + draws[0] % 11, (-3, -2, -1, 1)[draws[1] % 4]

    def _choose(self, kind: str, value: str, drawn: Callable[[bytes], str]) -> str:
        if (kind, value) not in self._chosen:
            for attempt in count():
                key = canonical(choice := drawn(self._draws(kind, value, attempt)))
                is_free = key not in self._used and key not in self._present
                if key != value and (is_free or attempt > _MOST_TRIES):  # there are only nine single digits
                    break
            self._used.add(key)
            self._chosen[kind, value] = choice
        return self._chosen[kind, value]

    def _draws(self, kind: str, value: str, attempt: int) -> bytes:
        return shake_256(self._secret + f"\0{kind}\0{attempt}\0{value}".encode()).digest(len(value) + 16)


def _list_for(given_name: str) -> str:
    """Of the same sex, where that can be told, so that "he" and "my daughter" still fit."""
    for names in (common_names, world_names):
        if len(roles := [role for role in _BY_SEX if given_name in names(role)]) == 1:
            return roles[0]
    return "first_names"


def _pick(choices: Sequence[str], draws: bytes) -> str:
    return choices[draws[0] % len(choices)]


def _pick_name(role: str, draws: bytes) -> str:
    """Consistent hashing, so that a name which joins or leaves Faker's list changes few stand-ins."""
    ring = _ring(role)
    return ring[bisect(ring, (draws, "")) % len(ring)][1]


@cache
def _ring(role: str) -> list[tuple[bytes, str]]:
    """The names by hash, without those that the checks could take for a word or a place."""
    unfit = listed("streets") | listed("venues") | listed("places")
    names = (name for name in common_names(role) if name.isalpha() and len(name) > 3 and name not in unfit)
    return sorted((shake_256(name.encode()).digest(8), name) for name in names if not is_ordinary(name))

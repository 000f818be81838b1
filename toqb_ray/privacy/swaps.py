"""From the values that were found to each spelling's stand-in."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from toqb_ray.privacy.dates import dates_in
from toqb_ray.privacy.lines import Found, Line
from toqb_ray.privacy.spelling import TOKEN, plain, squashed
from toqb_ray.privacy.stand_ins import StandIns
from toqb_ray.privacy.words import STREETS, is_ordinary, listed

_BEFORE_AN_ENDING = frozenset({"ending", "in", "with", "digits", "four", "4", "is", "are", "xxxx", "x"})
_SHORT = 4
"""A value of fewer characters is also a count or a word, so it is replaced only where its neighbours say so."""
_TITLES = listed("titles")


class Swap(NamedTuple):
    value: str
    """Squashed. The spellings of one value share it."""
    original: str
    stand_in: str
    style: Literal["name", "word", "text", "code"]
    """A name or a word takes the case of what it replaces, and a code its case and spacing."""
    neighbours: frozenset[tuple[str, str]] | None = None
    """If given, it is replaced only between such tokens. `*` is any, and an empty one is the text's start or end."""

    def reversed(self, now: Mapping[str, str]) -> "Swap":
        """`now` has what its neighbours have become. A stand-in that is a word is never an ordinary one."""
        if self.style != "code":
            return Swap(self.value, self.stand_in, self.original, self.style)
        neighbours = self.neighbours and frozenset((left, now.get(right, right)) for left, right in self.neighbours)
        return Swap(self.value, self.stand_in, squashed(self.original), self.style, neighbours)


class DateSwap(NamedTuple):
    identity: tuple[int, ...]
    days: dict[int, int]
    """For its day and its month."""
    years: int

    @property
    def value(self) -> str:
        return str(self.identity)

    def reversed(self, _: Mapping[str, str]) -> "DateSwap":
        *days, year = self.identity
        identity = *sorted(self.days[day] for day in days), (year + self.years) % 100
        return DateSwap(identity, {new: old for old, new in self.days.items()}, -self.years)


def swaps_for(found: Sequence[Found], lines: Sequence[Line], stand_ins: StandIns) -> Iterator[Swap | DateSwap]:
    """Names come first, since usernames hold them, and then the longest, since others may be their endings."""
    families = {squashed(one.text) for one in found if one.part == "family"}
    endings: dict[str, str] = {}
    for one in sorted(found, key=lambda one: (one.kind != "name", one.part != "street" and -len(squashed(one.text)))):
        value, around = squashed(one.text), _neighbours(one, lines[one.line])
        if one.kind == "birth_date" and (date := next(dates_in(one.text), None)):
            days, years = stand_ins.date_shift(date.identity)
            yield DateSwap(date.identity, {day: _shifted(day, days) for day in date.identity[:2]}, years)
        elif one.kind == "name":
            guard = around | {(title, "*") for title in _TITLES} if is_ordinary(value) or len(value) < 3 else None
            yield Swap(value, one.text, stand_ins.name(value, value in families), "name", guard)
        elif one.part == "street":
            guard = around | {("*", kind) for kind in STREETS}
            is_plain = len(value) < _SHORT or is_ordinary(value) or value[0].isdigit()
            yield Swap(value, one.text, stand_ins.street(one.text), "word", guard if is_plain else None)
        elif one.kind in ("email", "username"):
            stand_in = stand_ins.email(one.text) if one.kind == "email" else stand_ins.handle(one.text)
            yield Swap(value, one.text, stand_in, "text", around if is_ordinary(value) else None)
        elif one.kind == "phone":
            yield from _phone(one, lines[one.line], stand_ins)
        else:
            make = {"card": stand_ins.card, "bank": stand_ins.bank, "account": stand_ins.account}
            stand_in = endings.get(value) or make.get(one.kind, stand_ins.code)(value)
            is_plain = len(value) < _SHORT or one.part == "number" or is_ordinary(value)
            yield Swap(value, one.text, stand_in, "code", around if is_plain else None)
            if one.kind in ("card", "bank", "government", "account") and len(value) > 2 * _SHORT:
                endings |= {value[-size:]: stand_in[-size:] for size in range(_SHORT, 2 * _SHORT)}
                yield _ending(value, stand_in)


def _ending(value: str, stand_in: str) -> Swap:
    return Swap(value, value[-_SHORT:], stand_in[-_SHORT:], "code", frozenset((one, "*") for one in _BEFORE_AN_ENDING))


def _phone(found: Found, line: Line, stand_ins: StandIns) -> Iterator[Swap]:
    """With its country's code and without."""
    digits = squashed(found.text)
    country, national = _country_of(digits, line.text[: found.start].rstrip(" (").endswith("+"))
    code, number = stand_ins.phone(country, national)
    trunk = "0" * (code != "1")
    spellings = {national: number, f"0{national}": trunk + number, country + national: code + number}
    spellings |= {f"{country}0{national}": code + trunk + number, f"00{country}{national}": f"00{code}{number}"}
    yield from (Swap(national, original, stand_in, "code") for original, stand_in in spellings.items())
    yield Swap(national, digits, spellings.get(digits, number), "code")
    yield _ending(national, number)


def _country_of(digits: str, is_international: bool) -> tuple[str, str]:
    import phonenumbers  # slow to import

    if is_international or digits.startswith("00"):
        with suppress(phonenumbers.NumberParseException):
            number = phonenumbers.parse(f"+{digits.removeprefix('00')}")
            return str(number.country_code), str(number.national_number)
    if digits.startswith("0"):  # a reserved range of the same length will do
        return "44" if len(digits) > 10 else "61", digits[1:]
    return "1", digits[1:] if len(digits) == 11 and digits[0] == "1" else digits


def _neighbours(found: Found, line: Line) -> frozenset[tuple[str, str]]:
    before = "".join(map(plain, TOKEN.findall(line.text[line.value_at : found.start])[-1:]))
    after = plain(token[0]) if (token := TOKEN.search(line.text, found.end)) else ""
    if found.part == "number" and after and not before.startswith(("apt", "apartment", "flat", "unit", "suite", "box")):
        return frozenset({("*", after)})
    return frozenset({(before, after)} | ({(before, "*")} if found.kind != "name" and before else set()))


def _shifted(number: int, by: int) -> int:
    """What may be a month stays one that may be, and any other day stays one that every month has."""
    return (number - 1 + by) % 12 + 1 if number <= 12 else (number - 13 + by) % 16 + 13

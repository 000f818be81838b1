"""For each value that was found, its spellings, their stand-ins, and where each may be replaced."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Literal, NamedTuple

from toqb_ray.privacy.detection.lines import Line, PersonalSpan
from toqb_ray.privacy.replacement.stand_ins import StandIns
from toqb_ray.privacy.text.dates import dates_in
from toqb_ray.privacy.text.spelling import TOKEN, canonical, plain
from toqb_ray.privacy.text.words import STREETS, is_ordinary, listed

_AS_AN_ENDING = frozenset((word, "*") for word in ("ending", "in", "with", "digits", "four", "4", "is", "are", "xxxx"))
_AFTER_A_TITLE = frozenset((title, "*") for title in listed("titles"))
_BEFORE_A_STREET = frozenset(("*", kind) for kind in STREETS)
_PLACES = listed("places")
_WITHOUT_AN_AREA_CODE = (7, 8)
_SHORT = 4
"""A value of fewer characters is also a count or a word, so it is replaced only where its neighbours say so."""


class Swap(NamedTuple):
    kind: str
    """Empty for a swap that applies in any context."""
    value: str
    """In canonical form. The spellings of one value share it."""
    original: str
    stand_in: str
    style: Literal["word", "text", "code"]
    """A word takes the case of what it replaces, and a code its case and spacing."""
    neighbours: frozenset[tuple[str, str]] | None = None
    """If given, it is replaced only between such tokens. `*` is any, and an empty one is the text's start or end."""

    def reversed(self, now: Mapping[str, str]) -> "Swap":
        """`now` maps tokens to their stand-ins. Only a code needs its context: no other stand-in occurs by chance."""
        if self.style != "code":
            return Swap("", self.value, self.stand_in, self.original, self.style)
        neighbours = self.neighbours and frozenset((left, now.get(right, right)) for left, right in self.neighbours)
        return self._replace(original=self.stand_in, stand_in=canonical(self.original), neighbours=neighbours)


class DateSwap(NamedTuple):
    identity: tuple[int, ...]
    days: dict[int, int]
    """The new number for its day, and for its month."""
    years: int

    @property
    def value(self) -> str:
        return str(self.identity)

    def reversed(self, _: Mapping[str, str]) -> "DateSwap":
        *days, year = self.identity
        identity = *sorted(self.days[day] for day in days), (year + self.years) % 100
        return DateSwap(identity, {new: old for old, new in self.days.items()}, -self.years)


def swaps_for(found: Sequence[PersonalSpan], lines: Sequence[Line], stand_ins: StandIns) -> Iterator[Swap | DateSwap]:
    """Names come first, since usernames hold them, and then the longest, since others may be their endings."""
    families = {canonical(one.text) for one in found if one.part == "family"}
    endings: dict[str, str] = {}
    for one in sorted(found, key=lambda one: (one.kind != "name", -len(canonical(one.text)))):
        value, around = canonical(one.text), _neighbours(one, lines[one.line])
        swap = partial(Swap, one.kind, value, one.text)
        if one.kind == "birth_date" and (date := next(dates_in(one.text), None)):
            days, years = stand_ins.date_shift(date.identity)
            yield DateSwap(date.identity, {day: _shifted(day, days) for day in date.identity[:2]}, years)
        elif one.kind == "name":
            is_plain = is_ordinary(value) or len(value) < 3 or value in _PLACES
            yield swap(stand_ins.name(value, value in families), "word", around | _AFTER_A_TITLE if is_plain else None)
        elif one.part == "street":
            yield swap(stand_ins.street(one.text), "word", around | _BEFORE_A_STREET)
        elif one.kind in ("email", "username"):
            stand_in = stand_ins.email(one.text) if one.kind == "email" else stand_ins.handle(one.text)
            yield swap(stand_in, "text", around if is_ordinary(value) else None)
        elif one.kind == "phone":
            yield from _phone(one, lines[one.line], stand_ins)
        else:
            make = {"card": stand_ins.card, "bank": stand_ins.bank, "account": stand_ins.account}
            stand_in = endings.get(value) or make.get(one.kind, stand_ins.code)(value)
            is_plain = len(value) < _SHORT or one.part == "number" or is_ordinary(value)
            yield swap(stand_in, "code", around if is_plain else None)
            if one.kind in ("card", "bank", "government", "account") and len(value) > 2 * _SHORT:
                endings |= {value[-size:]: stand_in[-size:] for size in range(_SHORT, 2 * _SHORT)}
                yield Swap(one.kind, value, value[-_SHORT:], stand_in[-_SHORT:], "code", _AS_AN_ENDING)


def _phone(found: PersonalSpan, line: Line, stand_ins: StandIns) -> Iterator[Swap]:
    """A swap for each way to write it: with and without the calling code or the area's, and by its last digits."""
    digits = canonical(found.text)
    country, national = _country_of(digits, line.text[: found.start].rstrip(" (").endswith("+"))
    code, number = stand_ins.phone(country, national)
    swap, trunk = partial(Swap, "phone", national), "0" * (code != "1")
    yield swap(national, number, "code")
    yield swap(f"0{national}", trunk + number, "code")
    for prefix, zero in (("", ""), ("", "0"), ("00", "")):
        if code == country:
            yield swap(prefix + country + zero + national, prefix + code + zero + number, "code")
        else:  # the original's spacing would suggest another country's code
            yield swap(
                prefix + country + zero + national, f"{prefix}{code} {number[:3]} {number[3:6]} {number[6:]}", "text"
            )
    yield swap(digits, number, "code")
    if not national.endswith("000"):  # or else its end is also a round amount
        yield from (swap(national[-size:], number[-size:], "code") for size in _WITHOUT_AN_AREA_CODE)
    yield swap(national[-_SHORT:], number[-_SHORT:], "code", _AS_AN_ENDING)


def _country_of(digits: str, is_international: bool) -> tuple[str, str]:
    import phonenumbers  # slow to import

    if is_international or digits.startswith("00"):
        with suppress(phonenumbers.NumberParseException):
            number = phonenumbers.parse(f"+{digits.removeprefix('00')}")
            return str(number.country_code), str(number.national_number)
    if digits.startswith("0"):  # a reserved range of the same length will do
        return "44" if len(digits) > 10 else "61", digits[1:]
    return "1", digits[1:] if len(digits) == 11 and digits[0] == "1" else digits


def _neighbours(found: PersonalSpan, line: Line) -> frozenset[tuple[str, str]]:
    before = "".join(map(plain, TOKEN.findall(line.text[: found.start])[-1:]))
    after = plain(token[0]) if (token := TOKEN.search(line.text, found.end)) else ""
    if found.part == "number" and after and not before.startswith(("apt", "apartment", "flat", "unit", "suite", "box")):
        return frozenset({("*", after), ("number", "*"), ("no", "*")})
    if line.speaker == "field" and not (before or after):  # its name will tell
        return frozenset()
    return frozenset({(before, after)} | ({(before, "*")} if found.kind != "name" and before else set()))


def _shifted(number: int, by: int) -> int:
    """What may be a month stays one that may be, and any other day stays one that every month has."""
    return (number - 1 + by) % 12 + 1 if number <= 12 else (number - 13 + by) % 16 + 13

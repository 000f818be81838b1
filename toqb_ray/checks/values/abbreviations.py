"""Two spellings of a value that differ only in spacing and usual abbreviations: 500 grams and 500g, Street and St."""

import re

from toqb_ray.checks.values.literals import LONG_NUMBER

_UNITS = """g gm gram, kg kilo kilogram, mg milligram, l litre liter, ml millilitre milliliter, oz ounce, km kilometre
kilometer, cm centimetre centimeter, mi mile, s sec second, min minute, h hr hour, d day, wk week, mo month, yr year,
w watt, v volt, mb megabyte, gb gig gigabyte, tb terabyte"""
_STREETS = """st street, rd road, ave avenue, blvd boulevard, dr drive, ln lane, ct court, pl place, hwy highway,
apt apartment, ste suite, n north, s south, e east, w west"""

_SAYS_NOTHING = re.compile(
    r"(?<=[a-z])\s+(?=[a-z\d])|(?<=\d)[\s/-]+(?=[a-z])"  # Form 10 K
    r"|(?<=\d)\s(?=\d[a-z]{2}$)"  # a postcode's halves
    r"|(?<=[a-z])[/-](?=\d|[a-z]\b)|(?<=\b[a-z])[.-]\s?(?=[a-z])"  # W-2, USB-C, T-shirt
    r"|\.(?!\w)"
)


def _shortest(table: str) -> dict[str, str]:
    return {word: group.split()[0] for group in table.split(",") for word in group.split()}


_UNIT_OF, _STREET_WORD_OF = _shortest(_UNITS), _shortest(_STREETS)
_UNIT = re.compile(rf"(?<=\d)[ -]?({'|'.join(_UNIT_OF)})s?\b")
_STREET_WORD = re.compile(rf"\b({'|'.join(_STREET_WORD_OF)})\b")


def abbreviated(value: str) -> str:
    """The same for both such spellings. The marks between digits stay, but for a phone number's."""
    if LONG_NUMBER.fullmatch(value):
        return re.sub(r"\D", "", value)
    text = _UNIT.sub(lambda unit: _UNIT_OF[unit[1]], value.casefold())
    if any(map(str.isdigit, text)):  # an address has a number
        text = _STREET_WORD.sub(lambda word: _STREET_WORD_OF[word[1]], text)
    return _SAYS_NOTHING.sub("", re.sub(r"(?<=[a-z])\.(?=\s)", "", text))

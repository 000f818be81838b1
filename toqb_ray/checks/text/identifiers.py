"""What an identifier looks like, and the ways in which one can be written."""

import re
from collections.abc import Iterator

EMAIL = r"[\w.+-]{1,64}(?:'[\w.+-]{1,64})?@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}"
_MIXED = r"[a-z]{1,8}-?\d{3}[a-z\d]{0,24}(?:-[a-z]{0,4}\d[a-z\d]{0,12}){0,4}"
_MIXED += r"|(?-i:(?=[A-Z]*\d[A-Z\d]*\d)[A-Z][A-Z\d]{5,24})"
# Seven digits or more, but not a date or a range such as 1000-1500.
_GROUPED = r"(?!\d{4}-\d\d-\d\d|\d{2,3}0-\d{2,3}0(?![\d-]))(?=(?:\D{0,2}\d){7})"
_GROUPED += r"(?:\+\d{1,3}[ -]?|\(\d{2,5}\) ?|0\d{1,5} |\d{3,6}-|\d{3,4} (?=\d{3,4}\b))\d{2,8}(?:[ -]\d{3,8}){0,4}"
_PLAIN = f"{EMAIL}|{_MIXED}|{_GROUPED}|#\\d{{3,24}}|0\\d{{4,24}}"
"""These can be nothing else. A bare run of digits may be an amount."""
_UNMISTAKABLE = re.compile(_PLAIN, re.I)
_WHOLE = re.compile(rf"{_PLAIN}|\d{{5,24}}", re.I)
_IN_TEXT = re.compile(
    rf"(?<![\w$£€.+-])(?:{_PLAIN}|\d{{5,24}}(?! ?(?:dollar|pound|euro|buck|mile|km|step|point))"
    r"|(?:(?<=order )|(?<=number )|(?<=account )|(?<=ticket )|(?<=invoice )|(?<= id ))\d{4})(?!\w|[.,:]\d)",
    re.I,
)
_MAY_HAVE_ONE = re.compile(r"[@\d](?:(?<=@)|\d\d|(?<=[A-Z]\d))")
"""Most turns have no identifier. A pattern that opens with one class of characters is the quickest to look for."""
_BEFORE_AMOUNT = re.compile(r"\b(?:paid|pay|costs?|charged|owe|transfer|budget|under|over|around) $", re.I)
_SEPARATORS = re.compile(r"[\W_]")
_SHORTEST_PHONE = 9


def is_identifier(text: str, unmistakably: bool = False) -> bool:
    return bool((_UNMISTAKABLE if unmistakably else _WHOLE).fullmatch(text.strip()))


def identifiers_in(text: str) -> Iterator[re.Match[str]]:
    for code in _IN_TEXT.finditer(text) if _MAY_HAVE_ONE.search(text) else ():
        if not (code[0].isdigit() and _BEFORE_AMOUNT.search(text, max(code.start() - 12, 0), code.start())):
            yield code


def compacted(code: str) -> str:
    """Without case, spaces, dashes or `#`. In an email every mark counts."""
    return code.strip().lower() if "@" in code else _SEPARATORS.sub("", code.lower())


def spellings_of(code: str) -> list[str]:
    """Compacted. A phone number has three: with its country code, with a 0 in that place, and with neither."""
    whole = compacted(code)
    if not whole.isdecimal() or not code.lstrip().startswith("+"):
        return [whole] if whole else []
    starts = (1,) if whole[0] in "17" else (2, 3)
    national = [whole[start:] for start in starts if len(whole) - start >= _SHORTEST_PHONE]
    return list(dict.fromkeys([whole, *national, *(f"0{digits}" for digits in national)]))

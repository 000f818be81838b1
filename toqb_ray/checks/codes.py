"""What an identifier looks like, and the ways in which one can be written."""

import re
from collections.abc import Iterator

_EMAIL = r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}"
_MIXED = r"[a-z]{1,8}-?\d{3}[a-z\d]{0,24}(?:-[a-z]{0,4}\d[a-z\d]{0,12}){0,4}"
_MIXED += r"|(?-i:(?=[A-Z]*\d[A-Z\d]*\d)[A-Z][A-Z\d]{5,24})"
# Seven digits or more, but not a date or a range such as 1000-1500.
_GROUPED = r"(?!\d{4}-\d\d-\d\d|\d{2,3}0-\d{2,3}0(?![\d-]))(?=(?:\D{0,2}\d){7})"
_GROUPED += r"(?:\+\d{1,3}[ -]?|\(\d{2,5}\) ?|0\d{1,5} |\d{3,6}-|\d{3,4} (?=\d{3,4}\b))\d{2,8}(?:[ -]\d{3,8}){0,4}"
_PLAIN = f"{_EMAIL}|{_MIXED}|{_GROUPED}|#\\d{{3,24}}|0\\d{{4,24}}"
"""These can be nothing else. A bare run of digits may be an amount."""
_UNMISTAKABLE = re.compile(_PLAIN, re.I)
_WHOLE = re.compile(rf"{_PLAIN}|\d{{5,24}}", re.I)
_IN_TEXT = re.compile(
    rf"(?<![\w$£€.+-])(?:{_PLAIN}|\d{{5,24}}(?! ?(?:dollar|pound|euro|buck|mile|km|step|point))"
    r"|(?:(?<=order )|(?<=number )|(?<=account )|(?<=ticket )|(?<=invoice )|(?<= id ))\d{4})(?!\w|[.,:]\d)",
    re.I,
)
_BEFORE_AMOUNT = re.compile(r"\b(?:paid|pay|costs?|charged|owe|transfer|budget|under|over|around) $", re.I)
_DRESSING = re.compile(r"[\s#()+.\u2010-\u2015-]")
_GAP = r"[\s#().\u2010-\u2015-]{0,2}"
_LONGEST = 80


def is_code(text: str, unmistakably: bool = False) -> bool:
    return bool((_UNMISTAKABLE if unmistakably else _WHOLE).fullmatch(text.strip()))


def codes_in(text: str) -> Iterator[re.Match[str]]:
    for code in _IN_TEXT.finditer(text):
        if not (code[0].isdigit() and _BEFORE_AMOUNT.search(text, max(code.start() - 12, 0), code.start())):
            yield code


def squeezed(code: str) -> str:
    """Without case, spaces, dashes or `#`. In an email every mark counts."""
    return code.strip().lower() if "@" in code else _DRESSING.sub("", code.lower())


def pattern_of(code: str) -> re.Pattern[str]:
    """Finds it however it is spaced, but not as a part of a longer one."""
    if "@" in code:
        return re.compile(rf"(?<![\w.+-]){re.escape(squeezed(code))}(?![\w-]|\.\w)", re.I)
    letters = squeezed(code)
    body = _GAP.join(map(re.escape, letters)) if len(letters) <= _LONGEST else re.escape(code)
    return re.compile(rf"(?<![\w$£€])(?<!\d-)[#+(]?{body}(?!\w|[.-]\d)", re.I)

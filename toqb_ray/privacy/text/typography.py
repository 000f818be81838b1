"""Undoes what phones, editors and web pages put between a value's parts, so that patterns need know only one form."""

import re

_INVISIBLE = [0xAD, *range(0x200B, 0x2010), *range(0x202A, 0x202F), *range(0x2060, 0x206A), 0xFEFF]
_DROPPED = dict.fromkeys(_INVISIBLE)
_KEYBOARD = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # the full-width forms
_KEYBOARD |= dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2212"), ord("-"))
_KEYBOARD |= dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000, *_INVISIBLE], ord(" "))
_WIDE_SPACE = re.compile(r"(?<![\d \t])[ \t]++|(?<=\d)[ \t]++(?!\d+\b)")
"""Any but between two numbers."""
_GAP = r"(?: *+[-\u2013] *+| ++)"
_GROUPS = re.compile(rf"[+(]?(?<!\d)\d++\)?(?:{_GAP}\(?\d{{2,}}\)?)+")
_SHAPES = re.compile(r"(?:1 )?3 3 4$|3 2 4$|2 2 2$|4 4 4|4 6 5$")
"""The sizes of the groups in a phone number, a government's, a sort code and a card."""
_LONGEST_PHONE = 15


def with_keyboard_signs(text: str) -> str:
    """Every character keeps its place."""
    return text if text.isascii() else text.translate(_KEYBOARD)


def as_typed(text: str) -> str:
    """Also with single spaces, and nothing invisible. Its canonical form is the same, so stand-ins fit the original."""
    return _GROUPS.sub(_joined, _WIDE_SPACE.sub(" ", with_keyboard_signs(text.translate(_DROPPED))))


def _joined(groups: re.Match[str]) -> str:
    """A dash or a wide gap may also stand between two numbers, as in a range or a table."""
    text = groups[0]
    sizes = [len(digits) for digits in re.findall(r"\d+", text)]
    if _SHAPES.match(" ".join(map(str, sizes))) or (text[0] in "+(0" and sum(sizes) <= _LONGEST_PHONE):
        return re.sub(_GAP, lambda gap: "-" if gap[0].strip() else " ", text)
    return text

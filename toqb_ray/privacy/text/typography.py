"""Undoes what phones, editors and web pages put between a value's parts, so that patterns need know only one form."""

import re

_INVISIBLE = [0xAD, *range(0x200B, 0x2010), *range(0x202A, 0x202F), *range(0x2060, 0x206A), 0xFEFF]
_DROPPED = dict.fromkeys(_INVISIBLE)
_KEYBOARD = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # the full-width forms
_KEYBOARD |= dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2212"), ord("-"))
_KEYBOARD |= dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000, *_INVISIBLE], ord(" "))
_DASH_IN_A_NUMBER = re.compile(r"(?<=[\d)])[\u2013\u2014](?=\d)")
_WIDE_SPACE = re.compile(r"[ \t]{2,}|\t")
_SPACED_GROUPS = re.compile(r"\d(?: [-\u2013] \d{2,6}){2,}")


def with_keyboard_signs(text: str) -> str:
    """Every character keeps its place."""
    return text if text.isascii() else _DASH_IN_A_NUMBER.sub("-", text.translate(_KEYBOARD))


def as_typed(text: str) -> str:
    """Also with single spaces, and nothing invisible. Its canonical form is the same, so stand-ins fit the original."""
    text = _WIDE_SPACE.sub(" ", with_keyboard_signs(text.translate(_DROPPED)))
    return _SPACED_GROUPS.sub(lambda groups: re.sub(" . ", "-", groups[0]), text)

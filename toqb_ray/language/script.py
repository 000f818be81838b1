"""Telling Japanese text from other text, with no dictionary."""

import re
from unicodedata import normalize

JAPANESE = "\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uff66-\uff9d"
"""Kana and kanji, as the inside of a character class."""

_LETTER = re.compile(f"[{JAPANESE}]")
_LATIN_WORD = re.compile("[A-Za-z]+")


def is_japanese(text: str) -> bool:
    """An English sentence may name a Japanese dish, and a Japanese one an English brand."""
    return not text.isascii() and len(_LETTER.findall(text)) > len(_LATIN_WORD.findall(text))


def normalised(text: str) -> str:
    return normalize("NFKC", text).strip()

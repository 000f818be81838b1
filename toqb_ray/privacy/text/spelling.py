"""A value's canonical form, whatever its spelling, and writing another value in the same style."""

import re
import unicodedata

from toqb_ray.privacy.text.words import LETTER, folded, listed_in_order

DIGIT_WORDS = {word: str(digit % 10) for digit, word in enumerate(listed_in_order("digits"))}
SPOKEN = "|".join([*DIGIT_WORDS, "double"])

TOKEN = re.compile(rf"[{LETTER}]+|\d+|[^\W_]")
"""A character of a script with no spaces is a token of its own."""
_PLACE = re.compile(rf"\b(?i:{SPOKEN})\b|[^\W_]")


def plain(token: str) -> str:
    if token.isdecimal() and not token.isascii():
        return "".join(str(unicodedata.digit(digit)) for digit in token)
    return DIGIT_WORDS.get(word := folded(token), word)


def plain_tokens(tokens: list[str]) -> list[str]:
    """In "double five", the first word is a five too."""
    keys = list(map(plain, tokens))
    for at in range(len(keys) - 1) if "double" in keys else ():
        if keys[at] == "double" and len(keys[at + 1]) == 1:
            keys[at] = keys[at + 1]
    return keys


def tokens_of(text: str) -> list[str]:
    return plain_tokens(TOKEN.findall(text))


def canonical(text: str) -> str:
    """With no case, accents, spaces or signs, and with digits for their words."""
    return "".join(tokens_of(text))


def cased_like(original: str, text: str) -> str:
    if text[0].isdigit():
        return text.upper() if original.isupper() else text
    if original.isupper() and len(original) > 1:
        return text.upper()
    return text.lower() if original == original.lower() else text.title() if text.islower() else text


def ordinal(number: int) -> str:
    return f"{number}{'th' if number % 100 // 10 == 1 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def formatted_like(characters: str, original: str) -> str:
    """The characters in the places of the original's, between its spaces and signs."""
    places = list(_PLACE.finditer(original))
    spelled = {digit: word for word, digit in reversed(DIGIT_WORDS.items())}
    has_capitals = original != original.lower()
    pieces, done = [], 0
    for place, character in zip(places, characters, strict=False):
        is_upper = place[0].isupper() or (has_capitals and not place[0].isalpha())
        written = spelled.get(character, character) if len(place[0]) > 1 else character
        pieces += [original[done : place.start()], written.upper() if is_upper else written]
        done = place.end()
    return "".join(pieces) + characters[len(places) :]

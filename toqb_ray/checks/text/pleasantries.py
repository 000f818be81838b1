"""Greetings, thanks and other words that ask for nothing."""

import re

from toqb_ray.checks.text.english import PUNCTUATION, spelled
from toqb_ray.checks.text.lexicon import words_in

PLEASANTRIES = spelled("pleasantries") | PUNCTUATION | {"\n"}
_SENTENCE_BREAK = re.compile(r"(?<=[.?!])\s+")
_GREETING = re.compile(
    r"(?:(?:hi|hello|hey|yes|yeah|yep|ok|okay|great|thanks|thank you|sure|oh|um)(?: there)?[,!]\s+)+", re.I
)


def is_pleasantry(text: str) -> bool:
    return PLEASANTRIES.issuperset(words_in(text))


def sentences(text: str) -> list[str]:
    return _SENTENCE_BREAK.split(text.strip())


def without_pleasantries(text: str) -> str:
    """A user's turn without its greetings, thanks, goodbyes and bare answers of yes or no."""
    kept = []
    for sentence in sentences(text):
        if not is_pleasantry(sentence):
            if greeting := _GREETING.match(sentence):
                rest = sentence[greeting.end() :]
                sentence = rest[:1].upper() + rest[1:]
            kept.append(sentence)
    return " ".join(kept)

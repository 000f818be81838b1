"""Greetings, thanks and other words that ask for nothing."""

import re

from toqb_ray.checks.text.english import PUNCTUATION, spelled
from toqb_ray.checks.text.lexicon import words_in
from toqb_ray.language.sentences import split_at_stops

PLEASANTRIES = spelled("pleasantries") | PUNCTUATION | {"\n"}
_GREETING = re.compile(
    r"(?:(?:hi|hello|hey|yes|yeah|yep|ok|okay|great|thanks|thank you|sure|oh|um)(?: there)?[,!]\s+)+", re.I
)


def is_pleasantry(text: str) -> bool:
    return PLEASANTRIES.issuperset(words_in(text))


def without_pleasantries(text: str) -> str:
    """A user's turn without its greetings, thanks, goodbyes and bare answers of yes or no."""
    kept = []
    for sentence in split_at_stops(text):
        if not is_pleasantry(sentence):
            if greeting := _GREETING.match(sentence):
                rest = sentence[greeting.end() :]
                sentence = rest[:1].upper() + rest[1:]
            kept.append(sentence)
    return " ".join(kept)

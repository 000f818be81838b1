"""A dialogue cut into its user's sentences, each with the turns that lead up to it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from msgspec.structs import replace

from toqb_ray.corpora.dialogue import ActiveIntent, Dialogue, Sentence, Slot, Turn
from toqb_ray.language.script import is_japanese, normalised
from toqb_ray.language.sentences import sentence_ends

_MOST_PIECES = 12
"""A turn of context keeps only its last lines or sentences, so that a monologue cannot fill every prompt."""


def cut(dialogue: Dialogue, context: int) -> Iterator[tuple[str, Dialogue]]:
    """Each sentence with its place, TURN-SENTENCE, counted from 0 as ASDC does."""
    before: list[Turn] = []
    active: dict[str, ActiveIntent] = {}
    for speaker, lines in groupby(enumerate(dialogue.turns), lambda pair: pair[1].speaker):
        pieces: list[str] = []
        for at, turn in lines:
            active |= {intent.service: intent for intent in turn.intents}
            if speaker != "user":
                pieces.append(normalised(turn.text))
                continue
            for number, (sentence, references) in enumerate(_sentences(turn, active)):
                if sentence.text:
                    turns = (*before[max(len(before) - context, 0) :], *_joined(turn, pieces), sentence)
                    yield f"{at}-{number}", replace(dialogue, turns=turns, references=references)
                    pieces.append(sentence.text)
        before += _joined(turn, pieces)


def _joined(turn: Turn, pieces: Sequence[str]) -> list[Turn]:
    text = " ".join(filter(None, pieces[-_MOST_PIECES:]))
    return [Turn(turn.speaker, text)] if text else []


def _sentences(turn: Turn, active: Mapping[str, ActiveIntent]) -> Iterator[tuple[Turn, tuple[str, ...]]]:
    """A corpus marks an intent only where it is taken up, so each sentence is given those of its slots' services."""
    sentences = turn.sentences or [Sentence(end) for end in sentence_ends(turn.text)]
    places = [_place(slot, turn.text) for slot in turn.slots]
    start = 0
    for sentence in sentences:
        slots = tuple(
            replace(slot, span=None)
            for slot, place in zip(turn.slots, places, strict=True)
            if len(sentences) == 1 or start <= place < sentence.end
        )
        intents = tuple(one for one in active.values() if any(slot.service == one.service for slot in slots))
        yield Turn("user", normalised(turn.text[start : sentence.end]), slots, intents=intents), sentence.references
        start = sentence.end


def _place(slot: Slot, text: str) -> int:
    """Where the turn says it, or -1 unless that is in exactly one place."""
    if slot.span:
        return slot.span[0]
    edge = "" if is_japanese(text) else r"\b"
    found = [match for value in slot.values[:1] for match in re.finditer(edge + re.escape(value) + edge, text, re.I)]
    return found[0].start() if len(found) == 1 else -1

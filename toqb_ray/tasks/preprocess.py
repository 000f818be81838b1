"""The paper's three ways to put a dialogue into a prompt."""

from collections.abc import Iterable
from typing import Literal

from toqb_ray.corpora.dialogue import Turn

Preprocess = Literal["user_and_system", "user", "user_unlabelled"]

_ENDS_A_SENTENCE = tuple(".!?…。！？")  # noqa: RUF001


def as_text(turns: Iterable[Turn], option: Preprocess) -> str:
    # One line a turn, so that a line break in a turn cannot pass for another speaker.
    said = [
        (turn.speaker, text)
        for turn in turns
        if (turn.speaker == "user" or option == "user_and_system") and (text := " ".join(turn.text.split()))
    ]
    if option == "user_unlabelled":
        return " ".join(text if text.rstrip("\"')”").endswith(_ENDS_A_SENTENCE) else f"{text}." for _, text in said)
    return "\n".join(f"{speaker.capitalize()}: {text}" for speaker, text in said)

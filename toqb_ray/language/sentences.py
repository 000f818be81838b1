"""Where sentences end."""

import re
from itertools import accumulate

from toqb_ray.language.script import JAPANESE, is_japanese

# The segmenter reads on over a line break, and over a Japanese stop that a digit or a Latin letter follows.
_BREAK = re.compile(rf"(?<=\n)(?=\S)|(?<=[{JAPANESE}][。\uff01\uff1f!?])(?=[^\W{JAPANESE}])")
_AFTER_A_STOP = re.compile(r"(?<=[.?!])\s+")


def split_at_stops(text: str) -> list[str]:
    """Cut at every stop that a space follows, even that of "Dr.".

    The rules use this to find a bare reply or a question. The segmenter takes the "No." of "No. that's all" for an
    abbreviation, reads on inside quotes, and is several times slower.
    """
    return _AFTER_A_STOP.split(text.strip())


def sentence_ends(text: str) -> list[int]:
    """Each sentence starts where the one before ends, and the last ends with the text."""
    from sentencex import segment

    language = "ja" if is_japanese(text) else "en"
    ends = accumulate(len(sentence) for piece in _BREAK.split(text) for sentence in segment(language, piece) or [piece])
    return [*list(ends)[:-1], len(text)]


def sentences_in(text: str) -> list[str]:
    """As a reader would cut them, in English or Japanese."""
    ends = sentence_ends(text)
    return [sentence for start, end in zip([0, *ends], ends, strict=False) if (sentence := text[start:end].strip())]

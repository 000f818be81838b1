"""Where sentences end."""

import re
from itertools import accumulate

from toqb_ray.language.script import JAPANESE, is_japanese

# The segmenter reads on over a line break, and over a Japanese stop that a digit or a Latin letter follows.
_BREAK = re.compile(rf"(?<=\n)(?=\S)|(?<=[{JAPANESE}][。\uff01\uff1f!?])(?=[^\W{JAPANESE}])")


def sentence_ends(text: str) -> list[int]:
    """Each sentence starts where the one before ends, and the last ends with the text."""
    from sentencex import segment

    language = "ja" if is_japanese(text) else "en"
    ends = accumulate(len(sentence) for piece in _BREAK.split(text) for sentence in segment(language, piece) or [piece])
    return [*list(ends)[:-1], len(text)]


def sentences_in(text: str) -> list[str]:
    ends = sentence_ends(text)
    return [sentence for start, end in zip([0, *ends], ends, strict=False) if (sentence := text[start:end].strip())]

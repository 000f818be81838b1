"""Japanese words, from Sudachi, which is the `japanese` extra."""

import re
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

from toqb_ray.errors import UsageError
from toqb_ray.language.script import normalised

# Sudachi refuses more than 48 KiB at once.
_PIECE = re.compile(r".{1,4000}", re.S)
_ONE_SCRIPT = re.compile("[\u3041-\u309f]+|[\u30a1-\u30fa\u30fc]+|[\u3005\u3400-\u9fff]+|[a-zA-Z]+|[0-9]+|\\S")


class Morpheme(NamedTuple):
    text: str
    lemma: str
    """One form for all of a word's spellings and inflections. A number's is in digits."""
    kind: str
    """Its part of speech, as UniDic names it: 名詞-固有名詞-地名."""


@cache
def is_installed() -> bool:
    return bool(find_spec("sudachipy") and find_spec("sudachidict_small"))


def require() -> None:
    if not is_installed():
        raise UsageError("The input is in Japanese, which needs a tokeniser: pip install 'toqb-ray[japanese]'")


def morphemes(text: str) -> list[Morpheme]:
    # A tokeniser costs microseconds, and cannot be shared between threads.
    tokenise = _dictionary().tokenizer(mode="A").tokenize
    return [
        Morpheme(one.surface(), one.normalized_form(), "-".join(one.part_of_speech()[:3]))
        for piece in _PIECE.findall(normalised(text))
        for one in tokenise(piece)
        if not one.surface().isspace()
    ]


def tokens(text: str) -> list[str]:
    """Words and marks. Without the extra, a run of one script stands for a word."""
    return [one.text for one in morphemes(text)] if is_installed() else _ONE_SCRIPT.findall(normalised(text))


@cache
def _dictionary() -> Any:
    require()
    from sudachipy import Dictionary

    return Dictionary(dict="small")

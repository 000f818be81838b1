"""Which words queries use, and how varied they are. Words become integers, so a million queries fit in memory."""

from collections import Counter
from functools import cache

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

from toqb_ray.analysis.text.spacing import spaced
from toqb_ray.language import japanese
from toqb_ray.language.script import is_japanese

SEGMENT = 50
"""Words in each of the segments that MSTTR averages over."""

_WORD = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*(?:['’:-][\p{L}\p{M}\p{N}]+)*"  # noqa: RUF001
_CHUNK = 50_000
_SHOWN = 20
_TAGGED_PAIRS = 5000
_BEFORE_A_VERB = "i we you it to would will can could should must please also i'd i'll i'm am not and"
_NO_NOUNS = """i me my we us our you your it its they them their he she him her that this there all some any a an
    one two three four five six seven eight nine ten up out in on no who what pm am hi"""
# What rewording a request changes. Numbers, negations and prepositions are not here: they change what is asked.
_PADDING = """a an the i i'd i'm we am would like need want please hi hello thank thanks you can could
    also book get me requesting request looking order 私 は が を です だ ます お ご ね ください"""

Ranking = list[tuple[str, int]]


class Grams(Struct, frozen=True):
    distinct: int
    seen_once: float
    """As a share of the distinct ones."""
    top: Ranking


class Vocabulary(Struct, frozen=True):
    tokens: int
    types: int
    ttr: float
    msttr: float | None
    top_words: Ranking
    top_verbs: Ranking
    top_nouns: Ranking
    bigrams: Grams
    trigrams: Grams


def words_of(query: pl.Expr) -> pl.Expr:
    return spaced(query).str.to_lowercase().str.extract_all(_WORD)


def gist(query: pl.Expr) -> pl.Expr:
    """Equal for near duplicates: the same words in the same order, but for case, punctuation and padding."""
    padding = "|".join(sorted(_PADDING.split(), key=len, reverse=True))
    plain = spaced(query).str.to_lowercase().str.replace_all(r"\b((like|need|want) to|for your help)\b", "")
    return plain.str.replace_all(rf"\b({padding})\b", "").str.replace_all(r"[^\p{L}\p{M}\p{N}]+", " ").str.strip_chars()


def survey(queries: pl.DataFrame) -> Vocabulary:
    names, stream = _numbered(queries)
    words = stream[stream > 0]
    counts = np.bincount(words, minlength=len(names))
    spelled = ((names[number], int(counts[number])) for number in np.argsort(-counts, kind="stable") if counts[number])
    top_words = [pair for pair in spelled if not pair[0][0].isdigit()][:_SHOWN]
    pairs, trigrams = _grams(stream, names, 2, _TAGGED_PAIRS), _grams(stream, names, 3, _SHOWN)
    verbs, nouns = _parts_of_speech(pairs.top)
    bigrams = Grams(pairs.distinct, pairs.seen_once, pairs.top[:_SHOWN])
    types = len(names) - 1
    ttr = round(types / max(len(words), 1), 4)
    return Vocabulary(len(words), types, ttr, _msttr(words), top_words, verbs, nouns, bigrams, trigrams)


def _numbered(queries: pl.DataFrame) -> tuple[list[str], NDArray[np.uint32]]:
    """Every word as its place in the list of names, with a 0 after each sentence."""
    numbers, pieces = {".": 0}, []
    ended = spaced(pl.col("query")).str.to_lowercase().str.replace_all("[!?]", ".") + "."
    for chunk in queries.iter_slices(_CHUNK):
        words = chunk.select(ended.str.extract_all(rf"{_WORD}|\.")).to_series().explode()
        distinct = words.unique(maintain_order=True)
        places = [numbers.setdefault(word, len(numbers)) for word in distinct]
        pieces.append(words.replace_strict(distinct, places, return_dtype=pl.UInt32).to_numpy())
    return list(numbers), np.concatenate(pieces)


def _msttr(words: NDArray[np.uint32]) -> float | None:
    segments = np.sort(words[: len(words) // SEGMENT * SEGMENT].reshape(-1, SEGMENT))
    if not len(segments):
        return None
    return round(float(np.count_nonzero(segments[:, 1:] != segments[:, :-1]) + len(segments)) / segments.size, 4)


def _grams(stream: NDArray[np.uint32], names: list[str], n: int, shown: int) -> Grams:
    size = max(len(stream) - n + 1, 0)
    codes, inside = np.zeros(size, np.uint64), np.ones(size, bool)
    for offset in range(n):
        codes *= np.uint64(len(names))
        codes += stream[offset : offset + size]
        inside &= stream[offset : offset + size] > 0
    codes = codes[inside]
    codes.sort()
    starts = np.flatnonzero(np.concatenate([[len(codes) > 0], codes[1:] != codes[:-1]]))
    counts = np.diff(starts, append=len(codes))

    def spelled(code: int) -> str:
        return " ".join(names[code // len(names) ** place % len(names)] for place in reversed(range(n)))

    top = [
        (spelled(int(codes[starts[at]])), int(counts[at]))
        for at in np.argsort(-counts, kind="stable")[:shown]
        if len(starts)
    ]
    return Grams(len(starts), round(int(np.count_nonzero(counts == 1)) / max(len(starts), 1), 4), top)


def _parts_of_speech(pairs: Ranking) -> tuple[Ranking, Ranking]:
    """A dictionary says what a word can be. Where that is verb or noun, the word before it decides."""
    verbs: Counter[str] = Counter()
    nouns: Counter[str] = Counter()
    leads, no_nouns = set(_BEFORE_A_VERB.split()), set(_NO_NOUNS.split())
    for pair, count in pairs:
        before, word = pair.split(" ")
        classes = _japanese_classes(before, word) if is_japanese(word) else _classes(word)
        if "AUX" in classes or ("VERB" in classes and (classes == {"VERB"} or before in leads)):
            verbs[word] += count
        elif "NOUN" in classes and word not in no_nouns:
            nouns[word] += count
    return verbs.most_common(_SHOWN), nouns.most_common(_SHOWN)


def _japanese_classes(before: str, word: str) -> set[str]:
    kind = japanese.morphemes(before + word)[-1].kind if japanese.is_installed() else ""
    return {name for name, start in (("VERB", "動詞"), ("NOUN", "名詞")) if kind.startswith(start)}


@cache
def _classes(word: str) -> set[str]:
    from lemminflect import getAllLemmas

    return set(getAllLemmas(word))

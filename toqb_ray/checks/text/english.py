"""The word lists of english.toml, and the reduction of a word to the term that is compared."""

import Stemmer  # type: ignore[import-not-found, unused-ignore]

from toqb_ray.checks.text.datafiles import read_data

_DATA = read_data("text/english.toml")
_stem = Stemmer.Stemmer("english", 0).stemWord

TURN = "\x1e"
"""The term between two turns that are read as one text."""
NAME = "<name>"
TIME = "<time>"
"""What stands in a parsed text where a name or a time was, so that its words are not read twice."""

_NUMBERS = {
    **{word: str(n) for n, word in enumerate(_DATA["numbers"]["cardinals"].split())},
    **{word: str(10 * n) for n, word in enumerate(_DATA["numbers"]["tens"].split(), 2)},
    **{word: f"{n}th" for n, word in enumerate(_DATA["numbers"]["ordinals"].split(), 1)},
}
_FIXED = {**_NUMBERS, **{word: word for word in _DATA["words"]["unstemmed"].split()}}
_CONTRACTIONS = ("'d", "'ll", "'m", "'re", "'ve")


def term_of(word: str) -> str:
    """A lower-case word's stem. Numbers become digits, every ordinal ends in `th`, and an email starts with `@`."""
    if "@" in word:
        return f"@{word}"
    if word[0].isdigit():
        return word[:-2] + "th" if word[-1].isalpha() else word.replace(",", "")
    if "'" in word:
        if word.endswith("n't"):
            return "not"
        word = word.rpartition("'")[0] if word.endswith(_CONTRACTIONS) else word
        word = word.replace("'", "")
    return _FIXED.get(word) or ("." if word == "\n" else _stem(word))


def terms_of(words: str) -> frozenset[str]:
    return frozenset(map(term_of, words.split()))


def listed(name: str, section: str = "words") -> frozenset[str]:
    return terms_of(_DATA[section][name])


def spelled(name: str) -> frozenset[str]:
    """A list as it is written, for comparing with words that have not been stemmed."""
    return frozenset(_DATA["words"][name].split())


ALIASES: dict[str, list[str]] = {
    **_DATA["aliases"],
    **{str(tens + n): [f"{tens} {n}"] for tens in range(20, 100, 10) for n in range(1, 10)},
    **{f"{tens + n}th": [f"{tens} {n}th"] for tens in (20, 30) for n in range(1, 10)},
}
MONTH_NAMES: list[str] = _DATA["dates"]["months"].split()
SENTENCE_ENDS = frozenset({".", "?", "!", ";", TURN})
PUNCTUATION = SENTENCE_ENDS | {",", ":"}
ARTICLES = listed("articles")
COMMON = listed("common") | listed("line_openers") | listed("negators") | PUNCTUATION | {NAME, TIME}

"""Which words are ordinary, and which are known as people's names."""

import pkgutil
import re
import tomllib
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib import import_module
from itertools import chain
from pathlib import Path
from string import ascii_lowercase

_DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_MARKS = re.compile("[\u0300-\u036f]")

LETTER = "A-Za-zÀ-ÖØ-öø-ɏ\u0300-\u036f\u0370-\u04ff\u1e00-\u1eff"
"""The letters of the scripts that put spaces between words, as the inside of a character class."""
_WORD = re.compile(f"[{LETTER}]{{2,}}")
_OF_ANOTHER_SCRIPT = re.compile(r"[^\W\d_A-Za-zÀ-ɏ\u1e00-\u1eff]")
_FEWEST_WORDS_TO_TELL, _LONGEST_WORD = 8, 20


def listed_in_order(name: str) -> list[str]:
    return list(_DATA["words"][name].split())


def listed(name: str) -> frozenset[str]:
    return frozenset(listed_in_order(name))


def phrases(name: str) -> str:
    return f"(?:{_DATA['phrases'][name].replace(chr(10), '')})"


_CUES = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _DATA["cues"].items()).replace("\n", "")
CUE = re.compile(rf"(?<![a-z])(?:{_CUES})(?![a-z])")
"""The name of the group that matches is the kind."""
BRANDS = tuple(name.strip() for name in _DATA["brands"]["names"].split(","))
FUNCTION_WORDS, STREETS = listed("function"), listed("streets")
_WORDS_AND_NAMES = listed("given")


def folded(text: str) -> str:
    """With no case or accents."""
    return text.lower() if text.isascii() else _MARKS.sub("", unicodedata.normalize("NFKD", text.casefold()))


@lru_cache(2**16)
def is_ordinary(word: str) -> bool:
    """Whether a folded word is in the English dictionary."""
    from lemminflect import getAllLemmas  # slow to load

    return len(word) < 2 or word in FUNCTION_WORDS or word in _WORDS_AND_NAMES or bool(getAllLemmas(word))


def is_english(texts: Iterable[str]) -> bool:
    text = " ".join(texts)
    if not text.isascii() and len(_OF_ANOTHER_SCRIPT.findall(text)) > len(text) / 5:
        return False
    words = [word for word in _WORD.findall(text) if word.islower()]
    return len(words) < _FEWEST_WORDS_TO_TELL or sum(map(is_ordinary, words)) > len(words) / 2


def not_english(count: int) -> str:
    return (
        f"Dialogues that do not read as English: {count:,}. Names and addresses are found in English only, so many "
        "of theirs will have been missed."
    )


@lru_cache(2**12)
def is_a_typo(word: str) -> bool:
    """One keystroke from an ordinary word."""
    if len(word) > _LONGEST_WORD:
        return False
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    swapped = (head + tail[1::-1] + tail[2:] for head, tail in cuts)
    changed = (head + key + tail[skip:] for head, tail in cuts for key in ["", *ascii_lowercase] for skip in (0, 1))
    return any(len(one) > 3 and is_ordinary(one) for one in chain(swapped, changed))


@cache
def common_names(role: str) -> frozenset[str]:
    """In the United States, folded. `role` is `first_names`, with `_female` or `_male`, or `last_names`."""
    from faker.providers.person.en_US import Provider  # slow to import

    return frozenset(map(folded, getattr(Provider, role)))


def is_given_name(word: str) -> bool:
    """In any country. An ordinary word counts only if it is a common name."""
    if is_ordinary(word):
        return word not in FUNCTION_WORDS and (word in _WORDS_AND_NAMES or word in common_names("first_names"))
    return word in world_names("first_names")


@cache
def world_names(role: str) -> frozenset[str]:
    """Of every country that Faker knows."""
    from faker.providers import person

    modules = (import_module(f"{person.__name__}.{one.name}") for one in pkgutil.iter_modules(person.__path__))
    lists = (getattr(module.Provider, role, ()) for module in modules)
    return frozenset(folded(name) for names in lists if not isinstance(names, property) for name in names)

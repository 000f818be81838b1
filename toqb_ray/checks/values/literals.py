"""The parts of a value that are no English, where every mark counts: a path, a version, a code's dots, a seat's letter.

Parsing a value as words and numbers would lose them, so they are compared as they are written.
"""

import re

_PATH = re.compile(r"(?:[a-z]+://|[~.]{0,2}/|[a-z]:\\)\S+", re.IGNORECASE)
_SAYS_NOTHING = re.compile(r'^"|^\./|[/."]$')
_SCHEME = re.compile(r"^[a-z]+://")
_VERSION_SLOT = re.compile(r"(?:(?<![a-z])|(?=[A-Z]))(?i:(?:version|release|firmware|build)_?(?:number)?)$")
_VERSION = re.compile(r"(?:v|version )?(\d+(?:\.\d+)*?)(?:\.0)*", re.IGNORECASE)
_LABEL = re.compile(r"(?:(?<=\d)[ABEabe]|(?<=\w )A(?! [A-Z]))(?![\w.'&/-])")
"""Other letters may be a unit, as in 72F or 2 L, and a title's A is an article."""
_PLACE_LABEL = re.compile(r"(?<=\d)[A-Za-z]\b")
_PLACE_SLOT = re.compile(r"(?:seat|flat|apartment|room|gate|suite|platform)_?(?:number)?$", re.IGNORECASE)
_BREAK = re.compile(r"(?<=\d)[./-](?=\d)")
LONG_NUMBER = re.compile(r"(?!\d{1,3}(?:\.\d{1,3}){3}$)(?:[ ()+./-]*\d){9,}")
"""A phone's or an account's, which people group as they like. It is no IP address."""


def same_literal(slot: str, gold: str, given: str) -> bool | None:
    """None unless the gold is a path, a URL or a version."""
    if _PATH.fullmatch(gold):
        ours, theirs = (_SAYS_NOTHING.sub("", re.sub(r"\\+", "/", text.casefold())) for text in (gold, given))
        return theirs in (ours, _SCHEME.sub("", ours))
    if _VERSION_SLOT.search(slot) and (wanted := _VERSION.fullmatch(gold)) and (got := _VERSION.fullmatch(given)):
        return wanted[1] == got[1]
    return None


def keeps_labels(slot: str, text: str, other: str) -> bool:
    """Whether the other text has the A of "seat 12A" or "vitamin A"."""
    letters = _LABEL.findall(text) + (_PLACE_LABEL.findall(text) if _PLACE_SLOT.search(slot) else [])
    return all(re.search(rf"(?<![a-z]){letter}(?![a-z])", other, re.IGNORECASE) for letter in letters)


def is_cut_alike(gold: str, given: str) -> bool:
    """For two codes of the same characters. Marks may be left out but not moved, and a decimal point must stay."""
    if LONG_NUMBER.fullmatch(gold) or LONG_NUMBER.fullmatch(given):
        return True
    fewer, more = sorted((_breaks(gold), _breaks(given)), key=len)
    return fewer.keys() <= more.keys() and (bool(fewer) or list(more.values()) != ["."])


def _breaks(code: str) -> dict[int, str]:
    """The marks between digits, by the number of digits before each."""
    return {sum(map(str.isdigit, code[: one.start()])): one[0] for one in _BREAK.finditer(code)}

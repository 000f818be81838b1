"""The parts of a value that are no English, where every mark counts: a path, a version, a code's dots, a seat's letter.

Parsing a value as words and numbers would lose them, so they are compared as they are written.
"""

import re

_PATH = re.compile(r"(?:[a-z]+://|[~.]{0,2}/|[a-z]:\\)\S+", re.IGNORECASE)
_SCHEME = re.compile(r"^[a-z]+://")
_VERSION_SLOT = re.compile(r"(?:version|release|firmware|build)[^.]*$", re.IGNORECASE)
_VERSION = re.compile(r"(?:v|version )?(\d+(?:\.\d+)*?)(?:\.0)*", re.IGNORECASE)
_LETTERED_NUMBER = re.compile(r"(?<![\w.])(\d+)([A-JL-Za-cef])\b")
"""Other letters are a unit or a scale, as in 5g and 20K."""
_LONE_LETTER = re.compile(r"(?<=\w )[A-HJ-Z](?![\w.'&/-])")
_BREAK = re.compile(r"(?<=\d)[ ./-]+(?=\d)")
_LONG_NUMBER = re.compile(r"(?!\d{1,3}(?:\.\d{1,3}){3}$)(?:[ ()+./-]*\d){9,}")
"""A phone's or an account's, which people group as they like. It is no IP address."""


def same_literal(slot: str, gold: str, given: str) -> bool | None:
    """None unless the gold is a path, a URL or a version."""
    if _PATH.fullmatch(gold):
        ours, theirs = (text.casefold().rstrip("/") for text in (gold, given))
        return theirs in (ours, _SCHEME.sub("", ours))
    if _VERSION_SLOT.search(slot) and (wanted := _VERSION.fullmatch(gold)) and (got := _VERSION.fullmatch(given)):
        return wanted[1] == got[1]
    return None


def keeps_letters(text: str, other: str) -> bool:
    """Whether the other text has the A of "seat 12A" or "vitamin A", which is no article."""
    glued = (rf"(?<!\d){number}\W?{letter}" for number, letter in _LETTERED_NUMBER.findall(text))
    alone = (rf"(?<![a-z]){letter}(?![a-z])" for letter in _LONE_LETTER.findall(text))
    return all(re.search(pattern, other, re.IGNORECASE) for pattern in (*glued, *alone))


def is_cut_alike(gold: str, given: str) -> bool:
    """For two codes of the same characters. A dash may be left out but not moved, and a dot or a slash must stay."""
    if _LONG_NUMBER.fullmatch(gold) or _LONG_NUMBER.fullmatch(given):
        return True
    ours, theirs = _breaks(gold), _breaks(given)
    unshared = [
        {mark for at, mark in one.items() if at not in other} for one, other in ((ours, theirs), (theirs, ours))
    ]
    return all(marks <= {"", "-"} for marks in unshared) and not all("-" in marks for marks in unshared)


def _breaks(code: str) -> dict[int, str]:
    """The marks between digits, by the number of digits before each. A space is an empty one."""
    return {sum(map(str.isdigit, code[: one.start()])): one[0].strip() for one in _BREAK.finditer(code)}

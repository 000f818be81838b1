"""Whether a remark says that a thing is there. Opinions are full of negators that deny nothing: "I don't like it"."""

from collections.abc import Set

from toqb_ray.checks.meanings.inventory import WORDS
from toqb_ray.checks.text.english import NAME, SENTENCE_ENDS, terms_of
from toqb_ray.checks.text.polarity import NEGATORS

DENIERS = NEGATORS | terms_of(WORDS["remark"]["negators"])

_LINKS = terms_of(WORDS["remark"]["links"])
_JOINS = terms_of(WORDS["remark"]["joins"])
_DOUBTS = DENIERS | terms_of(WORDS["remark"]["hedges"])
_CLAUSE_ENDS = SENTENCE_ENDS | terms_of("but though although however while")
_AUXILIARIES = terms_of("is are was were do does")
_REACH = 16


def denier_before(terms: list[str], at: int, listed: Set[str] = frozenset()) -> int | None:
    """The negator that leads straight to a position, past any of the `listed` things that it denies too."""
    joined = False
    for before in range(at - 1, max(at - _REACH, -1), -1):
        term = terms[before]
        if term in DENIERS:
            return None if joined or terms[before + 1] == "onli" else before
        if term in listed:
            joined = False
        elif term in _JOINS and listed:
            # "Not on Steam, and it runs on Linux" starts anew.
            if term != "or" and terms[before + 1] in _LINKS:
                break
            joined = True
        elif term not in _LINKS:
            break
    return None


def is_present(terms: list[str], at: int, listed: Set[str]) -> bool | None:
    """None where the words could be read either way."""
    if denier_before(terms, at, listed) is not None:
        return False
    start, end = at, at + 1
    while start and at - start < _REACH and terms[start - 1] not in _CLAUSE_ENDS:
        start -= 1
    while end < len(terms) and end - at < _REACH and terms[end] not in SENTENCE_ENDS:
        end += 1
    after = terms[at + 1 : end]
    doubt = next((i for i, term in enumerate(after) if term in _DOUBTS), None)
    if doubt is not None and (listed | {NAME}).isdisjoint(after[doubt:]):
        # "Linux and Mac are not supported."
        subject = after[doubt] in DENIERS and not _AUXILIARIES.isdisjoint(after[max(doubt - 1, 0) : doubt])
        straight = _LINKS.union(listed, _JOINS).issuperset(after[:doubt]) and "it" not in after[:doubt]
        return False if subject and straight and _LINKS.issuperset(after[doubt + 1 : doubt + 2]) else None
    return True if _DOUBTS.isdisjoint(terms[start:at]) else None

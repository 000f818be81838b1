"""Which words of a text are denied, and which are neither denied nor affirmed.

How far a negation reaches is a guess, so no fault that rests on it is certain.
"""

from toqb_ray.checks.text.english import COMMON, PUNCTUATION, SENTENCE_ENDS, TURN, listed, spelled, term_of

NEGATORS = listed("negators")
_REPORTING = spelled("reporting")
_ENDS = listed("clause_ends") | {TURN}
_INDIFFERENT = listed("indifferent")
_NEEDLESS = listed("needless")
_LIMITS = listed("limits")
_CONDITIONS = listed("conditions")
_QUESTION_OPENERS = listed("question_openers")
_THINGS = listed("things")
_UNNEEDED = term_of("unneeded")
_MAX_SCOPE, _MAX_REPORT_SCOPE = 14, 4


def read_polarity(terms: list[str], words: list[str]) -> tuple[set[int], set[int]]:
    """The positions that are negated, and those that could be read either way."""
    negated: set[int] = set()
    unsure: set[int] = set()
    if _UNNEEDED in terms:
        unsure.update(at - 1 - (terms[at - 1] == "is") for at, term in enumerate(terms) if term == _UNNEEDED)
    if NEGATORS.isdisjoint(terms):
        return negated, unsure
    for at in [i for i, term in enumerate(terms) if term in NEGATORS]:
        sure, end = _scope_ends(terms, at, _MAX_REPORT_SCOPE if words[at] in _REPORTING else _MAX_SCOPE)
        scope = terms[at + 1 : sure]
        if not _LIMITS.isdisjoint(scope):
            continue
        if scope and scope[-1] in _NEEDLESS and len(scope) <= 3 and terms[at] == "not":
            negated.update(_subject(terms, at))
        elif _INDIFFERENT.isdisjoint(scope[:4]) and _CONDITIONS.isdisjoint(terms[max(at - 4, 0) : at]):
            negated.update(range(at + 1, sure))
            unsure.update(range(sure, end))
        else:
            unsure.update(range(at + 1, end))
    return negated, unsure - negated


def _scope_ends(terms: list[str], at: int, most: int) -> tuple[int, int]:
    """Where a negator surely stops, and where it may: "no onions and cheese" is read both ways."""
    sure = None
    end = at + 1
    for term in terms[at + 1 : at + most]:
        if term in _ENDS or term in NEGATORS:
            break
        if term in (",", "and"):
            sure = sure or end
            following = terms[end + 1] if end + 1 < len(terms) else "."
            if following[0].isdigit() or (following in COMMON and following not in ("or", "and")):
                break
        end += 1
    return sure or end, end


def _subject(terms: list[str], at: int) -> range:
    start = at
    while start > max(at - 5, 0) and terms[start - 1] not in PUNCTUATION and terms[start - 1] not in _ENDS:
        start -= 1
    return range(start, at)


def is_asked_about(terms: list[str], at: int) -> bool:
    """Whether a word lies in a question of fact. "Does it have parking?" does not ask for parking."""
    for i in range(at - 1, max(at - _MAX_SCOPE, -1), -1):
        term = terms[i]
        if term in _QUESTION_OPENERS and terms[i + 1] in _THINGS:
            opens = i == 0 or terms[i - 1] in PUNCTUATION or terms[i - 1] in ("and", "also")
            return opens or term in ("whether", "if")
        if term in SENTENCE_ENDS or term in ("i", "we", "book", "pleas"):
            break
    return False

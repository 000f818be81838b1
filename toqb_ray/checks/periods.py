"""Which end of a stay, a hire or a round trip a date or a time belongs to, from the words around it."""

from toqb_ray.checks.english import PUNCTUATION, SENTENCE_ENDS, TIME, listed, terms_of
from toqb_ray.checks.reading import Reading
from toqb_ray.checks.rules import Role

_OPENING = listed("opening", "dates")
_CLOSING = listed("closing", "dates")
_CLAUSE_ENDS = PUNCTUATION | {"and"}
_FILLERS = terms_of("the my our :") | {TIME}
_LEGS: dict[str, Role] = {"return": "end", "inbound": "end", "outbound": "start", "onward": "start"}
_REACH = 12


def period_role(reading: Reading, start: int, end: int) -> Role | None:
    terms = reading.terms
    ahead = [term for term in terms[end : end + 3] if term not in _FILLERS]
    if ahead[:1] in (["for"], ["on"]) and ahead[-1] in _LEGS:
        return _LEGS[ahead[-1]]
    if ahead and terms[start - 1] in ("a", "an") and (ahead[0] in _OPENING or ahead[0] in _CLOSING):
        return "start" if ahead[0] in _OPENING else "end"
    if terms[start] == TIME:
        return _role_of_time(reading, start)
    earlier = max((date.end for date in reading.dates if date.end <= start), default=0)
    clause = _clause_before(terms, start, earlier)
    if clause[:1] in (["from"], ["between"]):
        return "start"
    # "The 3rd to the 5th", but not "change the check-in to the 5th".
    ranges = earlier and clause[:1] == ["to"] and (len(clause) == 1 or _OPENING.isdisjoint(clause))
    if ranges or not _CLOSING.isdisjoint(clause):
        return "end"
    return None if _OPENING.isdisjoint(clause) else "start"


def _role_of_time(reading: Reading, start: int) -> Role | None:
    """One leaves on both legs, so a time goes with the word for its leg, or else with the date before it."""
    earlier = max((time.end for time in reading.times if time.end <= start), default=0)
    for term in _clause_before(reading.terms, start, earlier):
        if term in _LEGS or term in _CLOSING:
            return _LEGS.get(term, "end")
    for date in reversed(reading.dates):
        if earlier <= date.start < start and SENTENCE_ENDS.isdisjoint(reading.terms[date.end : start]):
            return period_role(reading, date.start, date.end)
    return None


def _clause_before(terms: list[str], start: int, earlier: int) -> list[str]:
    """Nearest term first. Words before `earlier`, where the last date or time ends, are about that one."""
    clause: list[str] = []
    for at in range(start - 1, max(earlier, start - _REACH) - 1, -1):
        if terms[at] in _CLAUSE_ENDS and (terms[at] != ":" or clause):
            break
        if terms[at] not in _FILLERS and terms[at : at + 2] != ["return", "roundtrip"]:
            clause.append(terms[at])
    return clause

"""The dates in a text, and which end of a stay or a round trip a date or a time belongs to."""

from collections.abc import Set

from msgspec import Struct

from toqb_ray.verify.english import COMMON, PUNCTUATION, TIME, listed, terms_of
from toqb_ray.verify.lexicon import Terms

MONTHS = listed("months", "dates")
_NAMED_DAYS = listed("weekdays") | terms_of("today tonight")
_OPENING = listed("opening", "dates")
_CLOSING = listed("closing", "dates")
_RANKED = listed("ranked", "dates")
_CLAUSE_ENDS = PUNCTUATION | {"and"}
_REACH = 12


class Date(Struct, frozen=True, gc=False):
    start: int
    end: int
    key: Terms
    """The day, then its month, "this" or "next" if the text has one."""

    def states(self, key: Terms) -> bool:
        """Either may leave out the month or "this". "Next" is a detail, unless it only dresses a bare weekday."""
        if self.key[0] != key[0]:
            return False
        ours, theirs = self.key[1:], key[1:]
        if "next" in ours + theirs:
            return ours == theirs or (not theirs and key[0] in _NAMED_DAYS)
        return ours == theirs or not ours or not theirs


def mark_days(terms: list[str], units: Set[str]) -> None:
    """Makes the 3 of "March 3" an ordinal, so that it is not read as a count."""
    for at in [i for i, term in enumerate(terms) if term in MONTHS]:
        if _is_day_number(terms, at + 1) and units.isdisjoint(terms[at + 2 : at + 3]):
            terms[at + 1] += "th"
        elif terms[at] != "may" and at and _is_day_number(terms, at - 1) and not _is_ordinal(terms, at + 1):
            terms[at - 1] += "th"


def is_day(term: str) -> bool:
    return term in _NAMED_DAYS or (term[0].isdigit() and term.endswith("th"))


def read_dates(terms: list[str]) -> list[Date]:
    dates = []
    for at in [i for i, term in enumerate(terms) if term in _NAMED_DAYS or ("0" < term < ":" and term[-1] == "h")]:
        behind = [*terms[max(at - 3, 0) : at][::-1], ".", ".", "."]
        ahead = [*terms[at + 1 : at + 5], ".", ".", ".", "."]
        if date := (_named_day if terms[at] in _NAMED_DAYS else _numbered_day)(at, terms[at], behind, ahead):
            dates.append(date)
    return dates


def _named_day(at: int, day: str, behind: list[str], ahead: list[str]) -> Date:
    if day == "tomorrow" and behind[:2] == ["after", "day"]:
        return Date(at - 2, at + 1, (day, "next"))
    if day in ("today", "tonight", "tomorrow"):
        return Date(at, at + 1, ("tomorrow" if day == "tomorrow" else "today", "this"))
    skip = ahead[0] in ("of", ",")
    if ahead[skip] in ("this", "next") and ahead[skip + 1] == "week":
        return Date(at, at + skip + 3, (day, ahead[skip]))
    skip = behind[0] == "on"
    skip += behind[skip] == "week"
    if behind[skip] in ("this", "next"):
        return Date(at - skip - 1, at + 1, (day, behind[skip]))
    return Date(at, at + 1, (day,))


def _numbered_day(at: int, day: str, behind: list[str], ahead: list[str]) -> Date | None:
    if ahead[0] == "of" and ahead[1] in MONTHS:
        return Date(at, at + 3, (day, ahead[1]))
    skip = behind[0] == "the"
    if behind[skip] in MONTHS:
        return Date(at - skip - 1, at + 1, (day, behind[skip]))
    if ahead[0] in MONTHS:
        return Date(at, at + 2, (day, ahead[0]))
    if ahead[0] == "of" and "month" in ahead[1:3]:
        return Date(at, at + 4, (day, "next") if ahead[1] == "next" else (day,))
    ranks = ahead[0] not in COMMON or ahead[0] in _RANKED
    if behind[0] in ("the", "on", "to", "until", "till") and not (ranks and day in COMMON):
        return Date(at, at + 1, (day,))
    return None


def closes(terms: list[str], start: int, earlier: int) -> bool | None:
    """Whether the clause before a position speaks of the end, the beginning, or neither.

    `earlier` is where the last date or time before it ends: words further back are about that one.
    """
    clause = []
    for at in range(start - 1, max(earlier, start - _REACH, 0) - 1, -1):
        if terms[at] in _CLAUSE_ENDS and (terms[at] != ":" or clause):
            break
        if terms[at] not in ("the", ":", TIME) and terms[at : at + 2] != ["return", "roundtrip"]:
            clause.append(terms[at])
    if clause[:1] in (["from"], ["between"]):
        return False
    if clause[:1] == ["to"] or (clause and not _CLOSING.isdisjoint(clause)):
        return True
    return None if _OPENING.isdisjoint(clause) else False


def _is_day_number(terms: list[str], at: int) -> bool:
    return at < len(terms) and len(terms[at]) <= 2 and terms[at].isdecimal() and 0 < int(terms[at]) <= 31


def _is_ordinal(terms: list[str], at: int) -> bool:
    return at < len(terms) and terms[at][0].isdigit() and terms[at].endswith("th")

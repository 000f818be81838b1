"""Which end of a journey a place or a time belongs to, from the words around it."""

from typing import Literal

from toqb_ray.checks.english import ARTICLES, COMMON, NAME, SENTENCE_ENDS, TIME, listed, terms_of
from toqb_ray.checks.lexicon import Terms
from toqb_ray.checks.polarity import NEGATORS
from toqb_ray.checks.reading import Reading
from toqb_ray.checks.rules import Role

Bound = Literal["after", "by"]

OPPOSITE: dict[Role, Role] = {
    "from": "to",
    "to": "from",
    "leave": "arrive",
    "arrive": "leave",
    "start": "end",
    "end": "start",
}
_START = listed("start", "journeys")
_END = listed("end", "journeys")
_PRESENCE = listed("presence", "journeys")
_DISPATCH = listed("dispatch", "journeys")
_CARRYING = listed("carrying", "journeys")
_VEHICLES = listed("vehicles", "journeys")
_LINKS = terms_of("is be will would should as : location point site place address time of my the")
_DEADLINES = terms_of("by before")
_APPOINTMENTS = terms_of("reservation table appointment meeting")
_REACHING = terms_of("be get have has")
_TOWARDS = terms_of("to toward towards into")
_REACH = 22


def place_role(terms: list[str], start: int, end: int) -> Role | None:
    before = _leading_up_to(terms, start)
    while before and before[0] in ARTICLES:
        del before[0]
    word, *rest = before or [""]
    if word == "from":
        return "from"
    if word in _TOWARDS:
        dispatched = not _DISPATCH.isdisjoint(rest[:5]) and _CARRYING.isdisjoint(rest[:2])
        return None if dispatched and "from" not in rest[:5] else "to"
    if word == "for":
        return "to" if rest and rest[0] in ("leav", "head", "bound") else None
    if word in ("at", "in", "outsid"):
        # "I'm at the station by five" is no word on where the speaker is now.
        role = _role_at(rest)
        return None if rest[:1] == ["i"] and _DEADLINES.intersection(terms[end : end + 1]) else role
    for term in before[:5]:
        if term in _START or term in _END:
            return "from" if term in _START else "to"
        if term not in _LINKS:
            break
    role = _role_after(terms[end : end + 5])
    if role is None and word in ("and", "or", ",") and rest[:1] == [NAME]:
        # "From the mill and the gallery" makes both the start.
        lead = next((term for term in rest if term != NAME and term not in ARTICLES), "")
        return "from" if lead == "from" else "to" if lead == "to" and word != "," else None
    return role


def introduces_speaker(terms: list[str], start: int) -> bool:
    """A model that writes "I am Yew Mill" has taken a place for a person."""
    return terms[max(start - 2, 0) : start] in (["i", "am"], ["name", "is"])


def _role_at(before: list[str]) -> Role | None:
    before = [term for term in before[:10] if term not in (TIME, "at", "by", "after")]
    vehicle = not _VEHICLES.isdisjoint(before[:4])
    for term in before[:3]:
        if term in _START:
            return "from"
        if term in _END:
            return None if vehicle and term == "arriv" else "to"
    if before and before[0] in _PRESENCE:
        return "from"
    return "to" if before[:2] in (["be", "to"], ["be", "must"]) and not vehicle else None


def _role_after(after: list[str]) -> Role | None:
    """For a role given afterwards: "the mill is my destination"."""
    if after[:1] in (["is"], ["as"], ["will"]):
        if not _END.isdisjoint(after):
            return "to"
        if not _START.isdisjoint(after):
            return "from"
    return None


def time_role(terms: list[str], start: int, end: int) -> tuple[Role | None, bool]:
    """The role, and whether the words say so outright. "A taxi to the station at five" only implies it."""
    following = terms[end] if end < len(terms) else ""
    before = _leading_up_to(terms, start)
    while before and before[0] in ("the", "around", "about", "exact", "approxim", "least"):
        del before[0]
    word = before[0] if before else ""
    if word in ARTICLES or word in ("", ":", ",", "for"):
        if following in ("pickup", "leav"):
            return "leave", True
        if following in ("arriv", "dropoff"):
            return "arrive", True
        if following in _APPOINTMENTS:
            return None, False
    deadline = word in _DEADLINES
    towards = joined = False
    for i, term in enumerate(before):
        if term in _END and word != "after":
            return "arrive", True
        if term in _END and i <= 2:
            return (None, False) if not _VEHICLES.isdisjoint(before[i : i + 4]) else ("arrive", True)
        if term in _APPOINTMENTS and i <= 2:
            return None, False
        if term in _START:
            if not (towards and deadline):
                return "leave", True
            return ("arrive" if joined else None), False
        if term == TIME:
            break
        if term in ("and", ","):
            joined = joined or towards
        elif term in ("to", "at") and i > 1 and _leads_to_a_place(before, i):
            verbs = before[i + 1 : i + 3]
            if deadline and term == "at" and verbs[:1] in (["i"], ["am"], ["we"]) and set(before[1:i]) <= {NAME, "the"}:
                return "arrive", True
            if deadline and _REACHING.intersection(verbs) and _START.isdisjoint(before[i + 1 : i + 4]):
                return "arrive", _VEHICLES.isdisjoint(before[i + 1 : i + 4]) or "me" in verbs or "us" in verbs
            towards = towards or term == "to"
    if deadline:
        return ("arrive" if towards else None), False
    return ("leave" if word in ("at", "after", "past") else None), word == "after"


def _leads_to_a_place(before: list[str], at: int) -> bool:
    following = before[at - 1]
    return following == NAME or following in ARTICLES or (following not in COMMON and "get" in before[at + 1 : at + 2])


def time_bound(terms: list[str], start: int) -> Bound | None:
    """Whether a time is the earliest or the latest that will do, where the words are plain."""
    before = _leading_up_to(terms, start)
    if not before or not NEGATORS.isdisjoint(before[:9]):
        return None
    return "after" if before[0] == "after" else "by" if before[0] in _DEADLINES else None


def place_of_time(reading: Reading, start: int) -> Terms | None:
    """In "arrive at the hotel by five", the time is for that place."""
    for name in reading.names:
        if name.end == start - 1 and not {"at", "to"}.isdisjoint(reading.terms[max(name.start - 2, 0) : name.start]):
            return name.core
    return None


def _leading_up_to(terms: list[str], start: int) -> list[str]:
    """The terms of the sentence before a position, nearest first."""
    before = terms[max(start - _REACH, 0) : start]
    before.reverse()
    if not SENTENCE_ENDS.isdisjoint(before):
        for i, term in enumerate(before):
            if term in SENTENCE_ENDS:
                return before[:i]
    return before

"""The role that the words around a value give it: an end of a journey or a stay, or a bound."""

from typing import Literal

from toqb_ray.checks.parsing.parser import ParsedText
from toqb_ray.checks.parsing.spans import Span
from toqb_ray.checks.text.english import ARTICLES, COMMON, NAME, PUNCTUATION, SENTENCE_ENDS, TIME, listed, terms_of

Role = Literal["from", "to", "leave", "arrive", "start", "end"]
Bound = Literal["least", "most"]

_ENDS: list[tuple[Role, Role]] = [("from", "to"), ("leave", "arrive"), ("start", "end")]
OPPOSITE = dict(_ENDS) | {last: first for first, last in _ENDS}

_START, _END, _PRESENCE, _DISPATCH, _CARRYING, _VEHICLES = (
    listed(name, "journeys") for name in ("start", "end", "presence", "dispatch", "carrying", "vehicles")
)
_OPENING, _CLOSING = listed("opening", "dates"), listed("closing", "dates")
BOUND_WORDS: dict[Bound, frozenset[str]] = {"least": listed("least"), "most": listed("most")}
OPPOSITE_BOUND: dict[Bound, Bound] = {"least": "most", "most": "least"}
_LEGS: dict[str, Role] = {"return": "end", "inbound": "end", "outbound": "start", "onward": "start"}
_LINKS = terms_of("is be will would should as : location point site place address time of my the")
_DEADLINES = terms_of("by before")
_APPOINTMENTS = terms_of("reservation table appointment meeting")
_REACHING = terms_of("be get have has")
_TOWARDS = terms_of("to toward towards into")
_HEDGES = terms_of("the around about exactly approximately")
_BEFORE_FIGURE = _HEDGES | terms_of("than of dollar pound euro")
_FILLERS = terms_of("the my our :") | {TIME}
_NO_PLACE = COMMON - ARTICLES - {NAME}
_CLAUSE_ENDS = PUNCTUATION - {":"} | {"and"}
_REACH = 22


def role_at(text: ParsedText, span: Span, like: Role) -> tuple[Role | None, bool]:
    """`like` or its opposite, and whether that is explicit. "A taxi at five" only implies a time to leave."""
    if like in ("leave", "arrive"):
        return _time_role(text.terms, *span)
    role = _place_role(text.terms, *span) if like in ("from", "to") else _period_role(text, *span)
    return role, role is not None


def bound_at(text: ParsedText, start: int) -> Bound | None:
    """Whether a figure is the least or the most that will do, where the words are plain."""
    lead = _leading_up_to(text.terms, start)
    before = [term for term in lead[:4] if term not in _BEFORE_FIGURE]
    if not before or "not" in lead[:9] or not text.affirms(start) or (before[0] == "by" and text.terms[start] != TIME):
        return None
    return next((bound for bound, words in BOUND_WORDS.items() if before[0] in words), None)


def _place_role(terms: list[str], start: int, end: int) -> Role | None:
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
        return None if rest[:1] == ["i"] and _DEADLINES.intersection(terms[end : end + 1]) else _role_at_place(rest)
    for term in before[:5]:
        if term in _START or term in _END:
            return "from" if term in _START else "to"
        if term not in _LINKS:
            break
    if word == "and" and rest[:1] == [NAME]:  # "from the mill and the gallery" makes both the start
        lead = next((term for term in rest if term != NAME and term not in ARTICLES), "")
        return "from" if lead == "from" else "to" if lead == "to" else None
    after = terms[end : end + 5]
    if after[:1] in (["is"], ["as"], ["will"]):  # "the mill is my destination"
        return "to" if _END.intersection(after) else "from" if _START.intersection(after) else None
    return None


def _role_at_place(before: list[str]) -> Role | None:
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


def _time_role(terms: list[str], start: int, end: int) -> tuple[Role | None, bool]:
    following = terms[end] if end < len(terms) else ""
    before = _leading_up_to(terms, start)
    while before and (before[0] in _HEDGES or before[0] == "least"):
        del before[0]
    word = before[0] if before else ""
    if word in ARTICLES or word in ("", ":", ",", "for"):
        if following in ("pickup", "leav", "arriv", "dropoff"):
            return "leave" if following in _START else "arrive", True
        if following in _APPOINTMENTS:
            return None, False
    deadline = word in _DEADLINES
    towards = joined = False
    for i, term in enumerate(before):
        if term in _END and (word != "after" or i <= 2):
            # A vehicle that arrives after five may be coming to fetch its passenger.
            fetches = word == "after" and not _VEHICLES.isdisjoint(before[i : i + 4])
            return None if fetches else "arrive", not fetches
        if term in _APPOINTMENTS and i <= 2:
            return None, False
        if term in _START:
            return (("arrive" if joined else None), False) if towards and deadline else ("leave", True)
        if term == TIME:
            break
        if term in ("and", ","):
            joined = joined or towards
        elif term in ("to", "at") and i > 1 and (before[i - 1] not in _NO_PLACE):
            verbs = before[i + 1 : i + 3]
            if term == "at" and verbs[:1] in ((["i"], ["am"], ["we"]) if deadline else (["be"],)):
                return "arrive", False
            if deadline and _REACHING.intersection(verbs) and _START.isdisjoint(before[i + 1 : i + 4]):
                return "arrive", _VEHICLES.isdisjoint(before[i + 1 : i + 4]) or "me" in verbs or "us" in verbs
            towards = towards or term == "to"
    if deadline:
        return ("arrive" if towards else None), False
    return ("leave" if word in ("at", "after", "past") else None), word == "after"


def _period_role(text: ParsedText, start: int, end: int) -> Role | None:
    terms = text.terms
    ahead = [term for term in terms[end : end + 3] if term not in _FILLERS]
    if ahead[:1] in (["for"], ["on"]) and ahead[-1] in _LEGS:
        return _LEGS[ahead[-1]]
    if ahead and terms[start - 1] in ("a", "an") and (ahead[0] in _OPENING or ahead[0] in _CLOSING):
        return "start" if ahead[0] in _OPENING else "end"
    # Words before the last date or time are about that one.
    earlier = max(
        (one.end for one in (text.times if terms[start] == TIME else text.dates) if one.end <= start), default=0
    )
    clause = []
    for term in _leading_up_to(terms, start)[: min(start - earlier, 12)]:
        if term in _CLAUSE_ENDS:
            break
        clause += [term] * (term not in _FILLERS)
    if "roundtrip" in clause:
        del clause[clause.index("roundtrip") :]
    if terms[start] == TIME:
        # One leaves on both legs, so a time goes with the word for its leg, or else with the date before it.
        if leg := next((term for term in clause if term in _LEGS or term in _CLOSING), None):
            return _LEGS.get(leg, "end")
        dates = [date for date in text.dates if earlier <= date.start < start]
        same_sentence = dates and SENTENCE_ENDS.isdisjoint(terms[dates[-1].end : start])
        return _period_role(text, dates[-1].start, dates[-1].end) if same_sentence else None
    if clause[:1] in (["from"], ["between"]):
        return "start"
    # "The 3rd to the 5th", but not "change the check-in to the 5th".
    if (earlier and clause[:1] == ["to"] and _OPENING.isdisjoint(clause)) or not _CLOSING.isdisjoint(clause):
        return "end"
    return None if _OPENING.isdisjoint(clause) else "start"


def _leading_up_to(terms: list[str], start: int) -> list[str]:
    """The terms of the sentence before a position, nearest first."""
    before = terms[max(start - _REACH, 0) : start][::-1]
    for at, term in enumerate(before):
        if term in SENTENCE_ENDS:
            return before[:at]
    return before

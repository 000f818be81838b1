"""From a corpus's annotations to what the user settled on.

Annotations are evidence, not truth. A value is required only if the user's own words hold it, and where the
words and the annotation disagree on a role or a yes, the words win.
"""

from collections.abc import Iterator
from itertools import pairwise

from toqb_ray.checks.english import NAME, TIME, listed, spelled, terms_of
from toqb_ray.checks.evidence import Entry, Evidence, History
from toqb_ray.checks.lexicon import words_in
from toqb_ray.checks.periods import period_role
from toqb_ray.checks.polarity import is_asked_about, is_at_issue
from toqb_ray.checks.roles import OPPOSITE, place_of_time, place_role, time_bound, time_role
from toqb_ray.checks.rules import Role
from toqb_ray.checks.trusted import trusted_wishes
from toqb_ray.checks.values import Span, Value, find, value_of
from toqb_ray.checks.wishes import Wish

_CORRECTIONS = listed("corrections")
_WITHDRAWALS = _CORRECTIONS | terms_of("not any")
_SETBACKS = spelled("setbacks")
_BOOKED_TIME = {("book", "time"), ("reserv", "time")}
_LIKENESS = terms_of("same similar near nearby close")
_LATE = terms_of("afternoon evening tonight")


def settled_wishes(evidence: Evidence) -> list[Wish]:
    if evidence.profile.rules.trust_annotations:
        return [*_with_spoken_roles(trusted_wishes(evidence), evidence), *_corrections(evidence)]
    histories = [
        history
        for history in evidence.histories
        if not _moved_across(history, evidence) and not _is_misfiled(history, evidence)
    ]
    wishes = _with_spoken_roles([_settle(history, evidence) for history in histories], evidence)
    wishes += _corrections(evidence)
    named = [wish for wish in wishes if wish.type.kind == "name"]
    for place in named:
        for venue in named:
            if place.role and not venue.role and any(map(place.values[0].overlaps, venue.values + venue.outdated)):
                place.source = venue.service
                place.unclear = place.unclear or _is_contradicted(place, place.role, evidence)
    return wishes


def _mentions(wish: Wish, evidence: Evidence) -> list[Span]:
    return find(wish.values[0].keys, wish.type, evidence.said)


def _is_contradicted(place: Wish, role: Role, evidence: Evidence) -> bool:
    """The user only ever speaks of going *to* the restaurant, and the annotation has it as the start."""
    terms, services = evidence.said.terms, evidence.profile.services
    spans = _mentions(place, evidence)
    spans += [(at, at + 1) for at, term in enumerate(terms) if services.get(term) == place.source]
    roles = {place_role(terms, *span) for span in spans if terms[span[0] - 1] != "to" or terms[span[0]] == NAME}
    return OPPOSITE[role] in roles and role not in roles


def _corrections(evidence: Evidence) -> Iterator[Wish]:
    for name, spellings in evidence.corrections.items():
        if spellings and (type_ := evidence.profile.type_of(name, spellings[0])).kind not in ("items", "result"):
            value = value_of(spellings, type_, evidence.profile)
            yield Wish(name, evidence.services.get(name, ""), type_, [value], required=True, role=type_.role)


def _moved_across(history: History, evidence: Evidence) -> bool:
    """The value went to the other end of its journey: "actually, I must be there by three"."""
    last, role = history.entries[-1], history.type.role
    if not role or last.dropped is None:
        return False
    return OPPOSITE[role] in _roles(role, last.mentions[-1:], evidence) and any(
        other.type.role == OPPOSITE[role] and other.entries[-1].value.overlaps(last.value)
        for other in evidence.histories
    )


def _settle(history: History, evidence: Evidence) -> Wish:
    type_, said = history.type, evidence.said
    final = history.entries[-1]
    # What the system put in the user's mouth does not replace what the user said.
    if not final.mentions and not final.copied and type_.kind != "name":
        final = next((entry for entry in reversed(history.entries) if entry.own), final)
    wish = Wish(history.name, history.service, type_, [_as_said(final, history, evidence)], role=type_.role)
    if type_.kind == "flag":
        _settle_flag(wish, final, evidence)
        return wish
    for entry in reversed(history.entries):
        if not entry.value.overlaps(final.value):
            replaced = entry.own and final.own and _changed_mind(entry, final, history, evidence)
            (wish.outdated if replaced else wish.values).append(_as_said(entry, history, evidence))
    asked = [at for at, _ in final.own if said.affirms(at)]
    if not asked and not type_.role and type_.kind != "time":
        turn_at = evidence.speech.turn_at
        asked = [at for at, _ in final.own if turn_at(at) == final.turn and is_at_issue(said.terms, said.words, at)]
        wish.at_issue = bool(asked)
    if type_.kind in ("choice", "count"):
        asked = [at for at in asked if not is_asked_about(said.terms, at)]
    if asked and not type_.optional and not _withdrawn(final, history, evidence):
        offered = (type_.kind == "name" or type_.guessed) and evidence.system_offered(final.value, asked[0])
        # Whoever asks for "a hotel" has not thereby chosen the type `hotel`.
        wish.required = not offered and (history.service,) not in final.value.keys
    wish.referred = not final.own and not type_.optional and _refers(final, history, evidence)
    wish.exclusive = wish.required and type_.kind == "choice" and _is_exclusive(final, history, evidence)
    if type_.role:
        wish.role = _spoken_role(type_.role, final, evidence)
    if type_.kind == "time":
        _settle_time(wish, final, evidence)
    return wish


def _settle_flag(wish: Wish, final: Entry, evidence: Evidence) -> None:
    """Corpora annotate "it needn't have parking" as yes, no and dontcare alike."""
    said = evidence.said
    stated = [at for at, _ in final.own if not is_asked_about(said.terms, at)]
    wanted = final.value.keys == [True]
    if stated and stated[-1] in said.negated:
        wish.values = [Value("no", [False])] if wanted else wish.values
    elif stated and said.affirms(stated[-1]) and wanted:
        wish.required = not wish.type.optional
    else:
        wish.unclear = True


def _settle_time(wish: Wish, final: Entry, evidence: Evidence) -> None:
    said, spans = evidence.said, final.own
    wish.twelve_hour = any(len(time.minutes) > 1 for time in said.times if (time.start, time.end) in spans)
    if wish.role in ("start", "end") or not spans:
        return
    bounds = {time_bound(said.terms, start) for start, _ in spans}
    wish.bound = bounds.pop() if len(bounds) == 1 else None
    if not wish.role:
        return
    wish.unclear = all(time_role(said.terms, *span)[0] != wish.role for span in spans)
    # A taxi that is to "arrive at" the place of departure gives the time to leave.
    starts = [history.entries[-1].value for history in evidence.histories if history.type.role == "from"]
    if all(any(place_of_time(said, at) in value.keys for value in starts) for at, _ in spans):
        wish.role, wish.unclear = "leave", True


def _as_said(entry: Entry, history: History, evidence: Evidence) -> Value:
    """Where a corpus lists different values as spellings of one, the user's is the one."""
    if history.type.kind == "time":
        return _time_as_said(entry, evidence)
    if history.type.kind == "name" and entry.mentions and len(entry.spellings) > 1:
        spoken = evidence.turns[evidence.speech.turn_at(entry.mentions[0][0])].text.lower()
        text = max(entry.spellings, key=lambda spelling: (spelling.lower() in spoken, len(spelling)))
        return Value(text, entry.value.keys)
    return entry.value


def _time_as_said(entry: Entry, evidence: Evidence) -> Value:
    times = evidence.said.times
    heard = [time.minutes for time in times if (time.start, time.end) in entry.mentions]
    keys = [key for key in entry.value.keys if any(key in minutes for minutes in heard)] or entry.value.keys
    # Annotators write "by 5:15" as 05:15 even when the dialogue is about a table at 17:15.
    if heard and all(len(minutes) > 1 and minutes[0] < minutes[1] for minutes in heard):
        later = heard[-1][1]
        if any(time.minutes == (later,) for time in times) or not _LATE.isdisjoint(evidence.said.terms):
            keys = [later]
    if len(keys) > 1 or not isinstance(keys[0], int):
        return Value(entry.value.text, keys)
    clock = f"{keys[0] // 60:02}:{keys[0] % 60:02}"
    past_midnight = f"24{clock[2:]}"
    return Value(past_midnight if past_midnight in entry.spellings else clock, keys)


def _changed_mind(old: Entry, new: Entry, history: History, evidence: Evidence) -> bool:
    """If not, the new value is a fallback or an alternative, and the old one will still do."""
    type_, turn_at = history.type, evidence.speech.turn_at
    corrects = not _CORRECTIONS.isdisjoint(evidence.speech.terms_of(new.turn))
    if (type_.optional and type_.kind == "choice") or ((type_.optional or type_.guessed) and not corrects):
        return False
    if old.turn >= new.turn or turn_at(old.mentions[-1][0]) > new.turn:
        return False
    if type_.role:
        same_end = _spoken_role(type_.role, old, evidence) == _spoken_role(type_.role, new, evidence)
        if corrects or not same_end:
            return corrects
    elif turn_at(new.mentions[0][0]) <= old.turn or any(
        key[0] in evidence.profile.services for key in old.value.phrases
    ):
        return False
    replies = (turn.text for turn in evidence.turns[old.turn : new.turn] if turn.speaker == "system")
    return not any(word in _SETBACKS or word.endswith("n't") for text in replies for word in words_in(text))


def _withdrawn(entry: Entry, history: History, evidence: Evidence) -> bool:
    """Corpora lose slots by accident, so a dropped one counts only if that turn takes back or replaces it."""
    if entry.dropped is None:
        return False
    start, end = evidence.speech.span_of(entry.dropped)
    terms = evidence.said.terms[start:end]
    replaced = history.type.role is not None and (TIME if history.type.kind == "time" else NAME) in terms
    return replaced or not _WITHDRAWALS.isdisjoint(terms)


def _is_misfiled(history: History, evidence: Evidence) -> bool:
    """A train's slot, filled in a dialogue in which the user only ever speaks of a taxi."""
    services = evidence.profile.services
    if not history.type.role or history.service not in evidence.profile.rules.services:
        return False
    named = set(map(services.get, evidence.speech.terms))
    journeys = {other.service for other in evidence.histories if other.type.role}
    return history.service not in named and not journeys.isdisjoint(named)


def _is_exclusive(entry: Entry, history: History, evidence: Evidence) -> bool:
    if entry.own != entry.mentions or not _LIKENESS.isdisjoint(evidence.said.terms):
        return False
    # The system may have said it of what it offered for another service, and the user have taken that.
    words = [word[:4] for word in entry.value.text.lower().split()]
    elsewhere = (turn for turn in evidence.turns if all(slot.service != history.service for slot in turn.slots))
    return not any(turn.speaker == "system" and all(word in turn.text.lower() for word in words) for turn in elsewhere)


def _refers(entry: Entry, history: History, evidence: Evidence) -> bool:
    speech = evidence.speech
    terms = speech.terms_of(entry.turn)
    if history.type.kind != "time":
        return "same" in terms and history.type.kind != "name"
    later = speech.terms[speech.span_of(entry.turn)[0] :]
    points = "ontim" in later or "reserv" in terms or "time" in terms or not _BOOKED_TIME.isdisjoint(pairwise(later))
    return points and bool(entry.mentions and history.type.role)


def _roles(annotated: Role, spans: list[Span], evidence: Evidence) -> set[Role | None]:
    """The roles that the user's words give outright."""
    terms = evidence.said.terms
    if annotated in ("from", "to"):
        return {place_role(terms, *span) for span in spans}
    if annotated in ("start", "end"):
        return {period_role(evidence.said, *span) for span in spans}
    return {role for role, outright in (time_role(terms, *span) for span in spans) if outright}


def _spoken_role(annotated: Role, entry: Entry, evidence: Evidence) -> Role:
    spans = [span for span in entry.own if evidence.speech.turn_at(span[0]) >= entry.turn]
    roles = _roles(annotated, spans, evidence)
    return OPPOSITE[annotated] if OPPOSITE[annotated] in roles and annotated not in roles else annotated


def _with_spoken_roles(wishes: list[Wish], evidence: Evidence) -> list[Wish]:
    """Moves a value annotated at the wrong end of a journey to the slot that the user meant."""
    steady = {wish.name: wish for wish in wishes if wish.role == wish.type.role}
    kept = []
    for wish in wishes:
        annotated = wish.type.role
        if annotated and wish.role and wish.role != annotated:
            name = evidence.profile.counterpart(wish.name, annotated)
            rival = steady.get(name)
            if rival is None:
                wish.name = name
            elif rival.values[0].overlaps(wish.values[0]):
                continue
            elif rival.type.kind != "time" and rival.role not in _roles(
                annotated, _mentions(rival, evidence), evidence
            ):
                rival.name, rival.role, wish.name = wish.name, annotated, name
                steady[rival.name] = rival
            else:
                wish.role, wish.unclear = annotated, True
        kept.append(wish)
    return kept

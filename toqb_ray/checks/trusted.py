"""What the user settled on, in a corpus whose annotations are complete and right.

No wish is inferred from the turns. They show who brought a value up.
"""

from collections.abc import Iterator
from itertools import product

from toqb_ray.checks.english import listed, spelled
from toqb_ray.checks.evidence import Entry, Evidence, History
from toqb_ray.checks.lexicon import words_in
from toqb_ray.checks.periods import period_role
from toqb_ray.checks.roles import OPPOSITE
from toqb_ray.checks.values import keys_of
from toqb_ray.checks.wishes import Wish

_CORRECTIONS = listed("corrections")
_FAILURES = spelled("failures")


def trusted_wishes(evidence: Evidence) -> list[Wish]:
    wishes: list[Wish] = []
    for history in evidence.histories:
        wishes += _each_request(history, evidence) if history.type.several else [_last_word(history, evidence)]
    return wishes


def _last_word(history: History, evidence: Evidence) -> Wish:
    final = history.entries[-1]
    wish = _wish(final, history, evidence)
    later = final
    unmet = history.type.kind != "flag"
    for entry in reversed(history.entries[:-1]):
        asked = _is_asked_for(entry, history, evidence)
        unmet = unmet and asked and (not _is_asked_for(later, history, evidence) or _failed(entry, later, evidence))
        if not entry.value.overlaps(final.value) and not _is_part(entry, final, history):
            (wish.values if unmet else wish.outdated).append(entry.value)
        wish.required = wish.required or (unmet and not history.type.optional and not _is_waived(history, evidence))
        later = entry
    return wish


def _is_part(old: Entry, new: Entry, history: History) -> bool:
    """Whoever says "indie rock" has said "rock" too."""
    keys = product(old.value.phrases, new.value.phrases)
    return history.type.kind == "choice" and any(set(part) < set(whole) for part, whole in keys)


def _each_request(history: History, evidence: Evidence) -> list[Wish]:
    """A value that the system answered is a request of its own. Only one is the end of a journey or a transfer."""
    entries = history.entries
    others = [other.entries[-1].turn for other in evidence.histories if other is not history]
    in_role = next((entry for entry in reversed(entries) if entry.turn <= max(others, default=0)), entries[0])
    wishes: list[Wish] = []
    for entry, later in reversed(list(zip(entries, [*entries[1:], None], strict=True))):
        wish = next((wish for wish in wishes if wish.values[0].overlaps(entry.value)), None)
        stands = later is None or _answered(entry, later, evidence) or bool(history.type.role and entry is in_role)
        if wish is None and later and not stands and _corrects(later, evidence):
            wishes[0].outdated.append(entry.value)
            continue
        if wish is None:
            wishes.append(wish := _wish(entry, history, evidence))
            wish.required, wish.role, wish.barred = False, None, history.type.role if others else None
        wish.required = wish.required or (stands and _is_required(entry, history, evidence))
        if entry is in_role:
            wish.role, wish.barred = history.type.role if others else None, None
    return wishes[::-1]


def _wish(entry: Entry, history: History, evidence: Evidence) -> Wish:
    wish = Wish(history.name, history.service, history.type, [entry.value], role=history.type.role)
    wish.required = _is_required(entry, history, evidence) and not _is_waived(history, evidence)
    if wish.role in ("start", "end"):
        # Writers who were given two dates sometimes put each in the other's place.
        said = (span for span in entry.mentions if evidence.speech.turn_at(span[0]) == entry.turn)
        if {period_role(evidence.said, *span) for span in said} == {OPPOSITE[wish.role]}:
            wish.role = OPPOSITE[wish.role]
    wish.twelve_hour = any(
        len(time.minutes) > 1 for time in evidence.said.times if (time.start, time.end) in entry.mentions
    )
    return wish


def _is_required(entry: Entry, history: History, evidence: Evidence) -> bool:
    return not history.type.optional and _is_asked_for(entry, history, evidence)


def _is_asked_for(entry: Entry, history: History, evidence: Evidence) -> bool:
    """The user said it in the turn that set it. If not, it is the system's offer or default, which the user took."""
    said = [at for at, _ in entry.mentions if evidence.speech.turn_at(at) == entry.turn]
    if history.type.kind == "count":
        # A count has too many wordings to find them all ("I am on my own"), and "one" is often no count.
        counted = any(number.start in said and (number.unit or number.value != "1") for number in evidence.said.numbers)
        return counted or not any(key in entry.value.keys for key in _offers(entry.turn, history, evidence))
    if entry.value.keys == [False]:
        return not evidence.said.negated.isdisjoint(said)
    return bool(said)


def _offers(before: int, history: History, evidence: Evidence) -> Iterator[object]:
    for turn in evidence.turns[:before]:
        for slot in turn.slots:
            if turn.speaker == "system" and slot.name == history.name and slot.values:
                yield from keys_of(slot.values[0], history.type, evidence.profile)


def _is_waived(history: History, evidence: Evidence) -> bool:
    """The slot ended as `dontcare`. One that is only dropped has done its work, as when a task is finished."""
    turn = history.entries[-1].dropped
    return turn is not None and any(slot.name == history.name and slot.values for slot in evidence.turns[turn].slots)


def _failed(old: Entry, new: Entry, evidence: Evidence) -> bool:
    reply = evidence.turns[max(new.turn - 1, old.turn)]
    return reply.speaker == "system" and not _FAILURES.isdisjoint(words_in(reply.text))


def _answered(old: Entry, new: Entry, evidence: Evidence) -> bool:
    declared = evidence.profile.declared
    slots = (slot for turn in evidence.turns[old.turn : new.turn] for slot in turn.slots)
    return any((type_ := declared(slot.name)) and type_.kind == "result" for slot in slots)


def _corrects(entry: Entry, evidence: Evidence) -> bool:
    terms = evidence.speech.terms_of(entry.turn)
    return terms[:1] in (["no"], ["nope"]) or not _CORRECTIONS.isdisjoint(terms)

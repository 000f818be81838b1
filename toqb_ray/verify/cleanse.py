"""From a corpus's annotations to what the user settled on.

Annotations are evidence, not truth. A value is required only if the user's own words hold it, and where the
words and the annotation disagree on a role or a yes, the words win.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct
from rapidfuzz import fuzz, process

from toqb_ray.corpora.dialogue import Dialogue, Slot, Turn
from toqb_ray.verify.english import listed, terms_of
from toqb_ray.verify.names import Names
from toqb_ray.verify.polarity import is_asked_about
from toqb_ray.verify.profile import Profile, SlotType
from toqb_ray.verify.reading import Reading
from toqb_ray.verify.roles import OPPOSITE, place_role, time_role
from toqb_ray.verify.rules import Role
from toqb_ray.verify.turns import Speech
from toqb_ray.verify.values import INDIFFERENT, Span, Value, find, value_of

_CORRECTIONS = listed("corrections")
_BOOKED_TIME = {("book", "time"), ("reserv", "time")}
_LATE = terms_of("afternoon evening tonight")
_SETBACK = re.compile(
    r"n't|\b(?:no|not|none|nothing|sorry|unfortunately|unable|unavailable|unsuccessful|afraid|cannot|apolog\w+"
    r"|failed|full|booked up|instead|another|different|only|zero)\b",
    re.I,
)


class Wish(Struct, gc=False):
    """One slot, as the user left it."""

    name: str
    """Empty if the turns show it and the annotations do not."""
    service: str
    type: SlotType
    values: list[Value]
    """The final value, then any that the system could not meet. Each of them will do."""
    outdated: list[Value] = []
    required: bool = False
    referred: bool = False
    """The user pointed at it ("the same day"), so the query must give it or point at it too."""
    role: Role | None = None
    loose: bool = False
    """The user's words left the role, or the half of the day, as open as a query may."""
    vague: bool = False
    """The user's words did not say outright which end of the journey a time is for."""
    source: str = ""
    """The service whose name this value is, so that "the hotel" can stand for it."""


class _Entry(Struct, gc=False):
    """A value that a slot held for a while."""

    turn: int
    value: Value
    spellings: list[str]
    copied: bool
    dropped: int = -1
    spans: list[Span] = []


def corrected(dialogue: Dialogue, profile: Profile) -> tuple[Turn, ...]:
    """The turns without the annotations that the domain file replaces."""
    replaced = profile.rules.corrections.get(dialogue.id)
    if not replaced:
        return dialogue.turns
    return tuple(
        Turn(turn.speaker, turn.text, tuple(slot for slot in turn.slots if slot.name not in replaced))
        for turn in dialogue.turns
    )


def _closest(term: str, terms: Sequence[str], least: int) -> int | None:
    match = process.extractOne(term, terms, scorer=fuzz.ratio, score_cutoff=least)
    return match[2] if match else None


class Cleanser:
    def __init__(self, dialogue: Dialogue, profile: Profile) -> None:
        self._profile = profile
        self.turns = corrected(dialogue, profile)
        self.speech = Speech(self.turns, "user", profile)
        self.names = Names(profile.generic)
        self._histories: dict[tuple[str, str], tuple[SlotType, list[_Entry]]] = {}
        for index in self.speech.turns:
            for slot in self.turns[index].slots:
                self._record(index, slot)
        self.wishes = list(self._corrections(dialogue))
        for type_, entries in self._histories.values():
            if type_.kind == "name":
                for entry in entries:
                    self._learn_spellings(entry)
        self.said = Reading(self.speech.terms.copy(), self.speech.words, profile.units, self.names)
        for type_, entries in self._histories.values():
            for entry in entries:
                entry.spans = find(entry.value.keys, type_, self.said)
        self._forget_moved()
        settled = [self._settle(*key, *history) for key, history in self._histories.items() if history[1]]
        self.wishes += self._with_spoken_roles(settled)
        self._link_names()

    def _record(self, turn: int, slot: Slot) -> None:
        spellings = [value for value in slot.values if value.strip().lower() not in INDIFFERENT]
        known = self._histories.get((slot.service, slot.name))
        if not spellings:
            if known and known[1]:
                known[1][-1].dropped = turn
            return
        type_ = known[0] if known else self._profile.type_of(slot.name, spellings[0])
        if type_.kind in ("items", "result"):
            return
        entries = self._histories.setdefault((slot.service, slot.name), (type_, []))[1]
        if entries and set(spellings) <= set(entries[-1].spellings):
            entries[-1].dropped = -1
            return
        value = value_of(spellings, type_, self._profile)
        if entries and not set(value.keys).isdisjoint(entries[-1].value.keys):
            last = entries[-1]
            last.spellings, last.dropped = list(dict.fromkeys(last.spellings + spellings)), -1
            last.value = value_of(last.spellings, type_, self._profile)
        elif value.keys:
            entries.append(_Entry(turn, value, spellings, bool(slot.copied_from)))

    def _forget_moved(self) -> None:
        """Drops a value that went to the other end of its journey: "actually, I must be there by three"."""
        for (service, name), (type_, entries) in self._histories.items():
            if type_.role and entries and entries[-1].dropped >= 0:
                _, others = self._histories.get((service, self._profile.counterpart(name, type_.role)), (type_, []))
                if others and others[-1].dropped < 0 and others[-1].spans == entries[-1].spans:
                    entries.pop()

    def _corrections(self, dialogue: Dialogue) -> Iterator[Wish]:
        for name, values in self._profile.rules.corrections.get(dialogue.id, {}).items():
            type_ = self._profile.type_of(name, values[0] if values else "")
            if values and type_.kind not in ("items", "result"):
                if type_.kind == "name":
                    for spelling in values:
                        self.names.add(self._profile.lexicon.terms(spelling))
                services = (slot.service for turn in dialogue.turns for slot in turn.slots if slot.name == name)
                value = value_of(values, type_, self._profile)
                yield Wish(name, next(services, ""), type_, [value], required=True, role=type_.role)

    def _learn_spellings(self, entry: _Entry) -> None:
        """Adds the name as the user typed it, with its slips or only in part."""
        spoken = self.speech.terms_of(entry.turn)
        cores = [self.names.add(self._profile.lexicon.terms(spelling)) for spelling in entry.spellings]
        if entry.copied or any(set(core).issubset(self.speech.terms) for core in cores):
            return
        core = max(cores, key=len)
        places = [at for term in core if (at := _closest(term, spoken, 75)) is not None]
        if len(places) * 2 >= len(core) and 0 <= places[-1] - places[0] <= len(core) + 1:
            typed = tuple(spoken[places[0] : places[-1] + 1])
            if not self._profile.common.issuperset(typed):
                entry.value.keys.append(self.names.add(typed))

    def _settle(self, service: str, name: str, type_: SlotType, entries: list[_Entry]) -> Wish:
        spoken = [entry for entry in entries if self._own_mentions(entry, name)]
        final = entries[-1]
        # A place or time that the system put in the user's mouth does not replace the user's own.
        if spoken and not final.spans and not final.copied and type_.kind != "name":
            final = spoken[-1]
        wish = Wish(name, service, type_, [self._as_said(final, type_)], role=type_.role)
        for entry in reversed(entries):
            if entry is not final and set(entry.value.keys).isdisjoint(final.value.keys):
                replaced = entry in spoken and final in spoken and self._changed_mind(entry, final, type_)
                (wish.outdated if replaced else wish.values).append(self._as_said(entry, type_))
        spans = self._own_mentions(final, name)
        if type_.kind == "flag":
            return self._settle_flag(wish, spans)
        asked = [at for at, _ in spans if self.said.affirms(at) and not self._is_question(at, type_)]
        wish.required = bool(asked) and not type_.optional and not self._withdrawn(final, type_)
        if type_.kind == "name" and wish.required and self._was_offered(final, asked[0]):
            wish.required = False
        if type_.kind == "choice" and (service,) in final.value.keys:
            wish.required = False
        if not spans and not type_.optional and type_.kind != "name":
            wish.referred = self._refers(final, type_)
        if type_.kind == "time":
            wish.loose = any(len(time.minutes) > 1 for time in self.said.times if (time.start, time.end) in spans)
        if type_.role:
            wish.role = self._spoken_role(type_.role, spans, final.turn)
            if type_.kind == "time":
                readings = [time_role(self.said.terms, *span) for span in spans]
                wish.vague = bool(spans) and all(role != wish.role for role, _ in readings)
        return wish

    def _own_mentions(self, entry: _Entry, name: str) -> list[Span]:
        """The user's mentions of a value, but for those in turns that gave it to another service's slot."""
        turns = [self.speech.turn_at(start) for start, _ in entry.spans]
        if entry.turn in turns or not turns:
            return entry.spans
        taken = {
            other.turn
            for (_, other_name), (_, entries) in self._histories.items()
            for other in entries
            if other_name != name and other.spans and other.spans[0] in entry.spans
        }
        near = range(entry.turn - 4, len(self.turns))
        return [span for span, turn in zip(entry.spans, turns, strict=True) if turn not in taken and turn in near]

    def _as_said(self, entry: _Entry, type_: SlotType) -> Value:
        """Where a corpus lists different values as spellings of one, the user's is the one."""
        if type_.kind == "time":
            return self._time_as_said(entry, type_)
        if type_.kind == "name" and entry.spans and len(entry.spellings) > 1:
            spoken = self.turns[self.speech.turn_at(entry.spans[0][0])].text.lower()
            text = max(entry.spellings, key=lambda spelling: (spelling.lower() in spoken, len(spelling)))
            return Value(text, entry.value.keys)
        return entry.value

    def _time_as_said(self, entry: _Entry, type_: SlotType) -> Value:
        keys = entry.value.keys
        heard = [time.minutes for time in self.said.times if (time.start, time.end) in entry.spans]
        if len(keys) > 1:
            keys = [key for key in keys if any(key in minutes for minutes in heard)] or keys
        # Annotators write "by 5:15" as 05:15 even when the dialogue is about a table at 17:15.
        open_ = {minutes[1] for minutes in heard if len(minutes) > 1 and minutes[0] in keys}
        if open_ and all(len(minutes) > 1 for minutes in heard):
            exact = {time.minutes[0] for time in self.said.times if len(time.minutes) == 1}
            if open_ <= exact or not _LATE.isdisjoint(self.speech.terms):
                keys = [*sorted(open_)]
        if len(keys) > 1 or not isinstance(keys[0], int):
            return Value(entry.value.text, keys)
        clock = f"{keys[0] // 60:02}:{keys[0] % 60:02}"
        return Value(next((text for text in entry.spellings if text == f"24{clock[2:]}"), clock), keys)

    def _changed_mind(self, old: _Entry, new: _Entry, type_: SlotType) -> bool:
        if type_.optional and type_.kind == "choice":
            return False
        if type_.optional and _CORRECTIONS.isdisjoint(self.speech.terms_of(new.turn)):
            return False
        if old.turn >= new.turn or any(self.speech.turn_at(at) > new.turn for at, _ in old.spans):
            return False
        if any(self.speech.turn_at(at) <= old.turn for at, _ in new.spans) and not type_.role:
            return False
        if type_.kind == "choice" and any(key[0] in self._profile.services for key in old.value.keys):  # type: ignore[index]
            return False
        if type_.role:
            roles = {self._spoken_role(type_.role, entry.spans, entry.turn) for entry in (old, new)}
            if not _CORRECTIONS.isdisjoint(self.speech.terms_of(new.turn)):
                return True
            if len(roles) > 1:
                return False
        between = self.turns[old.turn : new.turn]
        return not any(turn.speaker == "system" and _SETBACK.search(turn.text) for turn in between)

    def _is_question(self, at: int, type_: SlotType) -> bool:
        return type_.kind in ("choice", "flag", "count") and is_asked_about(self.said.terms, at)

    def _withdrawn(self, entry: _Entry, type_: SlotType) -> bool:
        """Corpora lose slots by accident, so a dropped one counts only if that turn takes something back."""
        if entry.dropped < 0:
            return False
        terms = self.speech.terms_of(entry.dropped)
        return bool(type_.role) or not _CORRECTIONS.isdisjoint(terms) or "not" in terms or "ani" in terms

    def _was_offered(self, entry: _Entry, first_mention: int) -> bool:
        cores = [key for key in entry.value.keys if isinstance(key, tuple)]
        for turn in self.turns[: self.speech.turn_at(first_mention)]:
            if turn.speaker == "system" and any(core[0][:3] in turn.text.lower() for core in cores):
                terms = self._profile.lexicon.terms(turn.text)
                if any(all(_closest(term, terms, 80) is not None for term in core) for core in cores):
                    return True
        return False

    def _refers(self, entry: _Entry, type_: SlotType) -> bool:
        terms = self.speech.terms_of(entry.turn)
        if type_.kind != "time":
            return "same" in terms
        later = self.speech.terms[self.speech.span_of(entry.turn)[0] :]
        points = (
            "ontim" in later or "reserv" in terms or "time" in terms or not _BOOKED_TIME.isdisjoint(pairwise(later))
        )
        return points and bool(entry.spans and type_.role)

    def _settle_flag(self, wish: Wish, spans: list[Span]) -> Wish:
        """ "It needn't have parking" is annotated as yes, no and dontcare alike."""
        stated = [at for at, _ in spans if not is_asked_about(self.said.terms, at)]
        wanted = wish.values[0].keys == [True]
        if stated and stated[-1] in self.said.negated:
            wish.values = [Value("no", [False])] if wanted else wish.values[:1]
        elif stated and self.said.affirms(stated[-1]) and wanted:
            wish.values, wish.required = wish.values[:1], not wish.type.optional
        else:
            wish.loose = True
        wish.outdated = []
        return wish

    def _spoken_role(self, annotated: Role, spans: list[Span], turn: int) -> Role:
        roles = set()
        for span in spans:
            if self.speech.turn_at(span[0]) >= turn:
                if annotated in ("from", "to"):
                    roles.add(place_role(self.said.terms, *span))
                else:
                    role, outright = time_role(self.said.terms, *span)
                    roles.add(role if outright else None)
        return OPPOSITE[annotated] if OPPOSITE[annotated] in roles and annotated not in roles else annotated

    def _with_spoken_roles(self, wishes: list[Wish]) -> list[Wish]:
        """Moves a value annotated at the wrong end of a journey to the slot that the user meant."""
        kept = [wish for wish in wishes if wish.role == wish.type.role]
        for wish in wishes:
            if wish.type.role and wish.role != wish.type.role:
                name = self._profile.counterpart(wish.name, wish.type.role)
                rival = next((other for other in kept if other.name == name), None)
                if rival is None:
                    wish.name = name
                elif set(rival.values[0].keys).isdisjoint(wish.values[0].keys):
                    wish.role, wish.loose = wish.type.role, True
                else:
                    continue
                kept.append(wish)
        return sorted(kept, key=wishes.index)

    def _link_names(self) -> None:
        named = [wish for wish in self.wishes if wish.type.kind == "name"]
        for wish in named:
            for other in named:
                keys = {key for value in other.values + other.outdated for key in value.keys}
                if wish.role and not other.role and not keys.isdisjoint(wish.values[0].keys):
                    wish.source = other.service

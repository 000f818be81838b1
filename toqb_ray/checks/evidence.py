"""What a dialogue shows: the user's words, and the values that each slot held in turn."""

from collections.abc import Sequence
from itertools import permutations

from msgspec import Struct
from msgspec.structs import replace
from rapidfuzz import fuzz, process

from toqb_ray.checks.names import Names, clash
from toqb_ray.checks.profile import Profile, SlotType
from toqb_ray.checks.reading import Reading
from toqb_ray.checks.turns import Speech
from toqb_ray.checks.values import INDIFFERENT, Span, Value, find, value_of
from toqb_ray.corpora.dialogue import Dialogue, Slot, Turn

_STATE_LAG = 4
"""How many turns after the user says a value an annotator may get round to noting it."""
_MOST_VALUES = 12


class Entry(Struct, gc=False):
    """A value that a slot held for a while."""

    turn: int
    value: Value
    spellings: list[str]
    copied: bool
    dropped: int | None = None
    """The turn in which the slot lost it and got no other."""
    mentions: list[Span] = []
    """Where the user says the value."""
    own: list[Span] = []
    """Those mentions that are about this slot, and not another with the same value."""


class History(Struct, gc=False):
    name: str
    service: str
    type: SlotType
    entries: list[Entry] = []


class Evidence:
    def __init__(self, dialogue: Dialogue, profile: Profile) -> None:
        self.profile = profile
        self.corrections = profile.rules.corrections.get(dialogue.id, {})
        self.services = {slot.name: slot.service for turn in dialogue.turns for slot in turn.slots}
        self.turns = _without(dialogue.turns, self.corrections) if self.corrections else dialogue.turns
        self.speech = Speech(self.turns, "user", profile)
        self.names = Names(profile.generic)
        self.has_identifiers = bool(self.corrections) and any(
            profile.identifies(name, texts[0]) for name, texts in self.corrections.items() if texts
        )
        histories: dict[tuple[str, str], History] = {}
        for index in self.speech.turns:
            for slot in self.turns[index].slots:
                self._record(histories, index, slot)
        self.histories = [history for history in histories.values() if history.entries]
        self._learn_names()
        self.said = Reading(self.speech.terms.copy(), self.speech.words, profile.units, self.names)
        self.names.settle()
        self._find_mentions()

    def system_offered(self, value: Value, before: int) -> bool:
        """Whether the system named it before this position in the user's words."""
        starts = [word[:4] for word in value.text.lower().split() if word != "the"]
        for turn in self.turns[: self.speech.turn_at(before)]:
            if turn.speaker == "system" and any(map(turn.text.lower().__contains__, starts)):
                # An everyday word is no misspelt name: "will" does not offer the Willow.
                terms = self.profile.lexicon.terms(turn.text)
                rare = [term for term in terms if term not in self.profile.common]
                if any(
                    all(term in terms or _closest(term, rare, 80) is not None for term in core)
                    for core in value.phrases
                ):
                    # The system says the name of its own town without offering it.
                    return not any(map(self.profile.vocabulary.issuperset, value.phrases))
        return False

    def _record(self, histories: dict[tuple[str, str], History], turn: int, slot: Slot) -> None:
        spellings = [value for value in slot.values if value.strip().lower() not in INDIFFERENT]
        history = histories.get((slot.service, slot.name))
        last = history.entries[-1] if history and history.entries else None
        if last and set(spellings) <= set(last.spellings):
            last.dropped = None if spellings else turn
            return
        if not spellings:
            return
        if self.profile.identifies(slot.name, spellings[0]):
            self.has_identifiers = True
            return
        type_ = history.type if history else self.profile.type_of(slot.name, spellings[0])
        if type_.kind in ("items", "result"):
            return
        if type_.kind == "name" and ", " in "".join(spellings):
            # "Leeds, England" is still itself as "Leeds".
            spellings += [spelling.partition(", ")[0] for spelling in spellings if ", " in spelling]
        value = value_of(spellings, type_, self.profile)
        if last and last.value.overlaps(value):
            last.spellings, last.dropped = list(dict.fromkeys(last.spellings + spellings)), None
            last.value = value_of(last.spellings, type_, self.profile)
        elif value.keys and (not type_.only_if_said or self._says(turn, slot)):
            entries = histories.setdefault((slot.service, slot.name), History(slot.name, slot.service, type_)).entries
            entries.append(Entry(turn, value, spellings, bool(slot.copied_from)))
            del entries[:-_MOST_VALUES]

    def _says(self, turn: int, slot: Slot) -> bool:
        text = self.turns[turn].text.lower()
        return slot.span is not None or any(value.lower() in text for value in slot.values)

    def _learn_names(self) -> None:
        terms, generic = self.profile.lexicon.terms, self.profile.generic
        for name, spellings in self.corrections.items():
            if spellings and self.profile.type_of(name, spellings[0]).kind == "name":
                for spelling in spellings:
                    self.names.add(terms(spelling))
        spoken = set(self.speech.terms)
        entries = [entry for history in self.histories if history.type.kind == "name" for entry in history.entries]
        clashing = {
            one.value.text
            for one, other in permutations(entries[:_MOST_VALUES], 2)
            if one.value.overlaps(other.value) and clash(terms(one.value.text), terms(other.value.text), generic)
        }
        for entry in entries:
            in_full = entry.value.text in clashing
            cores = [self.names.add(terms(spelling), in_full) for spelling in entry.spellings]
            if in_full:
                entry.value.keys = [*filter(None, cores)]
            if not entry.copied and not any(map(spoken.issuperset, entry.value.phrases)):
                self._learn_as_typed(entry)

    def _learn_as_typed(self, entry: Entry) -> None:
        """Adds the name as the user gave it, with slips or only in part."""
        terms = self.speech.terms_of(entry.turn)
        core = max(entry.value.phrases, key=len)
        places = [at for term in core if (at := _closest(term, terms, 75)) is not None]
        if len(places) * 2 >= len(core) and 0 <= places[-1] - places[0] <= len(core) + 1:
            typed = tuple(terms[places[0] : places[-1] + 1])
            if not self.profile.common.issuperset(typed) and (key := self.names.add(typed)):
                entry.value.keys.append(key)

    def _prefer_spoken_count(self, entry: Entry, type_: SlotType) -> None:
        """Where the turn says "2 nights" and the annotation 3, it is 2."""
        start, end = self.speech.span_of(entry.turn)
        within = [number for number in self.said.numbers if start <= number.start < end]
        counted = [
            number.value
            for number in within
            if number.unit in type_.cues and self.said.terms[number.end : number.end + 1] == [number.unit]
        ]
        if len(counted) == 1 and all(number.value not in entry.value.keys for number in within):
            entry.value = Value(counted[0], [counted[0]])

    def _counts_something_else(self, entry: Entry) -> bool:
        """No list of cues has every product, so "3 towels" in the turn that sets a count to 3 is that count."""
        start, end = self.speech.span_of(entry.turn)
        numbers = (n for n in self.said.numbers if start <= n.start < end and n.value != "1")
        return any(not number.unit and number.value in entry.value.keys for number in numbers)

    def _find_mentions(self) -> None:
        claims: dict[Span, list[tuple[History, int]]] = {}
        for history in self.histories:
            for entry in history.entries:
                if history.type.kind == "count" and not self.profile.rules.trust_annotations:
                    self._prefer_spoken_count(entry, history.type)
                entry.mentions = find(entry.value.keys, history.type, self.said)
                if not entry.mentions and history.type.kind == "count" and self._counts_something_else(entry):
                    history.type = replace(history.type, cues=frozenset())
                    entry.mentions = find(entry.value.keys, history.type, self.said)
                for span in entry.mentions:
                    claims.setdefault(span, []).append((history, entry.turn))
        for history in self.histories:
            for entry in history.entries:
                turns = [self.speech.turn_at(start) for start, _ in entry.mentions]
                earliest = 0 if entry.turn in turns else entry.turn - _STATE_LAG
                entry.own = [
                    span
                    for span, turn in zip(entry.mentions, turns, strict=True)
                    if turn == entry.turn
                    or (turn >= earliest and all(at != turn or other is history for other, at in claims[span]))
                ]


def _without(turns: Sequence[Turn], names: dict[str, tuple[str, ...]]) -> tuple[Turn, ...]:
    return tuple(
        Turn(turn.speaker, turn.text, tuple(slot for slot in turn.slots if slot.name not in names)) for turn in turns
    )


def _closest(term: str, terms: Sequence[str], least: int) -> int | None:
    match = process.extractOne(term, terms, scorer=fuzz.ratio, score_cutoff=least)
    return match[2] if match else None

"""Order ids, account numbers, phones and emails: compared letter by letter, and never read as words or amounts."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.codes import codes_in, pattern_of, squeezed
from toqb_ray.checks.english import spelled
from toqb_ray.checks.lexicon import words_in
from toqb_ray.checks.profile import Profile
from toqb_ray.checks.repairs import corrects
from toqb_ray.checks.values import INDIFFERENT
from toqb_ray.checks.verdict import Fault, StatedSlot
from toqb_ray.corpora.dialogue import Dialogue

_FAILURES = spelled("failures") | {"invalid"}
_DISOWNED = re.compile(r"\b(?:not|instead of|rather than)\W{1,3}$", re.I)
_MOST = 12


class Identifier(Struct, gc=False):
    slot: str
    """Empty if no annotation marks it."""
    text: str
    required: bool
    turn: int
    outdated: bool = False


class Identifiers:
    def __init__(self, dialogue: Dialogue, profile: Profile, unmarked_until: int) -> None:
        """Those that no annotation marks are looked for in the first `unmarked_until` turns."""
        self._turns = dialogue.turns
        self._profile = profile
        self._all: list[Identifier] = []
        corrected = profile.rules.corrections.get(dialogue.id, {})
        for index, turn in enumerate(self._turns):
            if turn.speaker == "user" and len(self._all) < _MOST:
                for slot in turn.slots:
                    if slot.values and slot.name not in corrected:
                        self._add_marked(slot.name, slot.values[0], index)
                if index < unmarked_until:
                    self._add_unmarked(index)
        for name, texts in corrected.items():
            self._all += [Identifier(name, text, True, 0) for text in texts[:1] if profile.identifies(name, text)]
        self._all.sort(key=lambda one: -len(squeezed(one.text)))
        self._patterns = [pattern_of(one.text) for one in self._all]
        # A postcode that is also part of the address has to stay in it.
        others = [
            value
            for turn in self._turns
            for slot in turn.slots
            for value in slot.values
            if turn.speaker == "user" and not profile.identifies(slot.name, value)
        ]
        self._hidden = [pattern for pattern in self._patterns if not any(map(pattern.search, others))]
        self.slots = tuple(_slot(one) for one in self._all if one.slot and not one.outdated)

    def __bool__(self) -> bool:
        return bool(self._all)

    def masked(self, text: str) -> str:
        """With a common word for each, so that the other checks see no number or name there."""
        for pattern in self._hidden:
            text = pattern.sub(lambda match: " email " if "@" in match[0] else " reference ", text)
        return text

    def masked_in(self, dialogue: Dialogue) -> Dialogue:
        turns = (replace(t, text=self.masked(t.text)) if t.speaker == "user" else t for t in dialogue.turns)
        return replace(dialogue, turns=tuple(turns))

    def check(self, query: str) -> tuple[list[Fault], list[StatedSlot]]:
        faults, stated = [], []
        for one, pattern in zip(self._all, self._patterns, strict=True):
            given = pattern.search(query)
            if one.outdated:
                if given and not _DISOWNED.search(query[: given.start()]):
                    faults.append(Fault("wrong_value", f'The user took back "{one.text}", which the query gives.'))
            elif given:
                stated += [_slot(one)] if one.slot else []
            elif one.required:
                other = next((code[0] for code in codes_in(self.masked(query)) if _alike(code[0], one.text)), "")
                problem = f'gives "{other}"' if other else "leaves it out"
                detail = f'{one.slot or "The identifier"} should be "{one.text}", but the query {problem}.'
                faults.append(Fault("wrong_value" if other else "missing", detail))
        return faults, stated

    def _add_marked(self, slot: str, text: str, turn: int) -> None:
        if text.strip().lower() in INDIFFERENT or not squeezed(text) or not self._profile.identifies(slot, text):
            return
        type_, pattern = self._profile.declared(slot), pattern_of(text)
        said = any(other.speaker == "user" and pattern.search(other.text) for other in self._turns)
        if not said and type_ and type_.only_if_said:
            return
        same = next((one for one in self._all if squeezed(one.text) == squeezed(text) and one.slot in ("", slot)), None)
        if same and not pattern.search(self._turns[turn].text):
            same.slot = slot
            return
        self._all = [one for one in self._all if one is not same]
        for old in self._all:
            if old.slot == slot and old.turn < turn and not (type_ and type_.several):
                # Without a sign either way, it may be a second order or a better number for the first.
                old.outdated = old.outdated or self._replaces(old, self._turns[turn].text, turn)
                old.required = old.required and "also" in words_in(self._turns[turn].text)
        self._all.append(Identifier(slot, text, said and not (type_ and type_.optional), turn))

    def _add_unmarked(self, turn: int) -> None:
        text, done = self._turns[turn].text, 0
        for code in codes_in(text):
            lead, done = text[done : code.start()], code.end()
            disowned = bool(_DISOWNED.search(lead))
            if known := [one for one in self._all if squeezed(code[0]) in squeezed(one.text)]:
                known[0].outdated = disowned
            elif len(self._all) < _MOST and not any(map(pattern_of(code[0]).search, self._replies(0, turn))):
                old = next((one for one in reversed(self._all) if _alike(one.text, code[0])), None)
                if old and not disowned and self._replaces(old, lead, turn):
                    old.outdated = True
                self._all.append(Identifier("", code[0], True, turn, disowned))

    def _replaces(self, old: Identifier, lead: str, turn: int) -> bool:
        failed = any(not _FAILURES.isdisjoint(words_in(reply)) for reply in self._replies(old.turn, turn))
        return corrects(words_in(lead), prompted=failed and turn - old.turn <= 2)

    def _replies(self, start: int, end: int) -> Iterator[str]:
        return (turn.text for turn in self._turns[start:end] if turn.speaker == "system")


def _slot(one: Identifier) -> StatedSlot:
    return StatedSlot(one.slot, one.text, one.required)


def _alike(one: str, other: str) -> bool:
    """Whether one could be a slip for the other."""
    if "@" in one + other:
        return "@" in one and "@" in other
    one, other = squeezed(one), squeezed(other)
    return abs(len(one) - len(other)) <= 1 and one.isdigit() == other.isdigit()

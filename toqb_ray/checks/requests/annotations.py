"""The request of an annotated dialogue: a call for each intent that the user took up, with the slots set under it."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.requests.builder import build_request
from toqb_ray.checks.requests.conversation import ParsedConversation
from toqb_ray.checks.requests.evidence import RawValue
from toqb_ray.checks.requests.request import UserRequest
from toqb_ray.checks.values.keys import DONT_CARE, keys_of_all
from toqb_ray.corpora.dialogue import ActiveIntent, Slot

_STATE_LAG = 4
"""How many turns after the user says a value an annotator may get round to noting it."""
_MAX_VALUES = 12

_ValueKey = str | tuple[str, int]
"""A slot's name, and for an item of an order its position too."""


class _CallDraft(Struct):
    """A call, as far as the dialogue has come."""

    intent: ActiveIntent
    raw_values: dict[_ValueKey, RawValue] = {}
    search: ActiveIntent | None = None
    """The search that led up to it."""

    def calls(self, conversation: ParsedConversation) -> list["_CallDraft"]:
        """The search is a call of its own only where the user gave it something that the booking does not take."""
        if not self.search:
            return [self]
        takes, searched = self.intent.takes, self.search.takes or ()
        untaken = [raw for raw in self.raw_values.values() if takes is not None and raw.slot not in takes]
        if all(raw.slot not in searched or _was_offered(raw, conversation) for raw in untaken):
            return [self]
        of_search: dict[_ValueKey, RawValue] = {name: raw for name, raw in self.raw_values.items() if name in searched}
        rest = {name: raw for name, raw in self.raw_values.items() if raw not in untaken or name not in searched}
        return [_CallDraft(self.search, of_search), _CallDraft(self.intent, rest)]


def _was_offered(raw: RawValue, conversation: ParsedConversation) -> bool:
    offers = (slot for turn in conversation.turns[: raw.turn] if turn.speaker == "system" for slot in turn.slots)
    return any(slot.name == raw.slot and slot.values[:1] == (raw.spellings[0],) for slot in offers)


def from_annotations(conversation: ParsedConversation, name: str) -> UserRequest | None:
    """`name` is for a call that the corpus gives no intent or service. None if nothing of the user's is annotated."""
    tracker = _CallTracker(conversation)
    corrections = conversation.rules.source.corrections.get(conversation.id, {})
    for at, turn in enumerate(conversation.turns):
        for intent in turn.intents:
            tracker.add_intent(intent)
        for slot in turn.slots:
            if slot.name not in corrections:
                tracker.add_slot(at, slot)
    services = {slot.name: slot.service for turn in conversation.turns for slot in turn.slots}
    for slot_name, values in corrections.items():
        tracker.correct(Slot(slot_name, values, services.get(slot_name, "")))
    settled = list(tracker.settled())
    if not settled:
        return None
    alone = len({draft.intent.service for draft in settled}) == 1
    names = [draft.intent.name or (name if alone else draft.intent.service or name) for draft in settled]
    raw_values = [replace(raw, call=call) for call, draft in enumerate(settled) for raw in draft.raw_values.values()]
    return build_request(conversation, "annotations", names, raw_values)


class _CallTracker:
    """Follows the annotations turn by turn, with one open call for each service."""

    def __init__(self, conversation: ParsedConversation) -> None:
        self._conversation, self._rules = conversation, conversation.rules
        self._all: list[_CallDraft] = []
        self._open: dict[str, _CallDraft] = {}

    def add_intent(self, intent: ActiveIntent) -> None:
        """A search and the booking that it leads to are one request, whichever comes first."""
        draft = self._open.get(intent.service)
        if draft and (draft.intent.searches or not draft.intent.name):
            draft.search, draft.intent = draft.intent if draft.intent.searches else None, intent
        elif not draft or not (intent.searches or intent.name == draft.intent.name):
            self._begin(intent)

    def add_slot(self, at: int, slot: Slot) -> None:
        spellings = [value for value in slot.values if value.strip().lower() not in DONT_CARE]
        by_user = self._conversation.turns[at].speaker == "user"
        old = self._open[slot.service].raw_values.get(slot.name) if slot.service in self._open else None
        if not spellings:
            # Corpora lose slots by accident, so only `dontcare` waives a value.
            if old and slot.values and by_user:
                old.waived = True
            return
        type_ = self._rules.type_of(slot.name, spellings[0])
        lag = 0 if self._rules.source.trust_annotations else _STATE_LAG
        raw = RawValue(None, (slot.name,), slot.name, type_, spellings, at, at - lag, service=slot.service)
        if type_.kind == "items":
            if by_user or self._is_read_back(at):
                self._add_item(raw)
        elif by_user and type_.kind != "result" and (not type_.only_if_said or self._says(at, slot)):
            self._set(raw, old)

    def correct(self, slot: Slot) -> None:
        last = self._conversation.last_user_turn
        for value in slot.values:
            type_ = self._rules.type_of(slot.name, value)
            raw = RawValue(
                None, (slot.name,), slot.name, type_, [value], last, 0, service=slot.service, from_correction=True
            )
            if type_.kind == "items":
                self._add_item(raw)
            elif type_.kind != "result":
                self._draft(slot.service).raw_values[slot.name] = replace(raw, spellings=list(slot.values))

    def settled(self) -> Iterator[_CallDraft]:
        seen = []
        for draft in (call for whole in self._all for call in whole.calls(self._conversation)):
            content = draft.intent.name, [(name, raw.spellings) for name, raw in draft.raw_values.items()]
            spoken = any(self._conversation.turns[one.turn].speaker == "user" for one in draft.raw_values.values())
            if content not in seen and (draft.intent.name or spoken):
                seen.append(content)
                yield draft

    def _set(self, raw: RawValue, old: RawValue | None) -> None:
        draft = self._draft(raw.service)
        if old and self._is_the_same(old, raw):
            old.spellings, old.waived = list(dict.fromkeys(old.spellings + raw.spellings)), False
            return
        # A value that the call only inherited from an earlier one was never asked for in it.
        if old and not any(old in other.raw_values.values() for other in self._all if other is not draft):
            if self._is_another_request(old, raw):
                draft = self._begin(draft.intent)
            else:
                raw.earlier = [*old.earlier[-_MAX_VALUES:], old]
        draft.raw_values[raw.slot] = raw

    def _add_item(self, raw: RawValue) -> None:
        raw_values = self._draft(raw.service).raw_values
        raw_values[raw.slot, len(raw_values)] = replace(raw, path=(raw.slot, len(raw_values)))

    def _draft(self, service: str) -> _CallDraft:
        return self._open.get(service) or self._begin(ActiveIntent("", service))

    def _begin(self, intent: ActiveIntent) -> _CallDraft:
        """A corpus's state runs on, so a call starts with those of the service's slots that it takes."""
        held = {
            name: one
            for draft in self._all
            if draft.intent.service == intent.service
            for name, one in draft.raw_values.items()
        }
        if intent.takes is not None or intent not in (draft.intent for draft in self._all):
            held = {name: one for name, one in held.items() if name in (intent.takes or ())}
        self._open[intent.service] = draft = _CallDraft(intent, held)
        self._all.append(draft)
        return draft

    def _is_the_same(self, old: RawValue, new: RawValue) -> bool:
        if not set(old.spellings).isdisjoint(new.spellings):
            return True
        today = self._conversation.today
        ours, theirs = (keys_of_all(tuple(one.spellings), one.type, self._rules, today) for one in (old, new))
        return not set(ours).isdisjoint(theirs)

    def _is_another_request(self, old: RawValue, new: RawValue) -> bool:
        if not new.type.several:
            return new.type.kind == "identifier" and self._conversation.change(old.turn, new.turn) == "added"
        between = (slot for turn in self._conversation.turns[old.turn : new.turn] for slot in turn.slots)
        answered = any(self._rules.is_result(slot.name) for slot in between)
        return answered or self._conversation.change(old.turn, new.turn) != "corrected"

    def _is_read_back(self, at: int) -> bool:
        """Transcripts of speech lose turns and mishear words, so a read-back is often the better record of an order."""
        return self._conversation.uptake(at) != "refused"

    def _says(self, at: int, slot: Slot) -> bool:
        text = self._conversation.turns[at].text.lower()
        return slot.span is not None or any(value.lower() in text for value in slot.values)

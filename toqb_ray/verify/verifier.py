"""A domain's verifier, and the checklist that it makes of each dialogue."""

from collections.abc import Iterator, Sequence

from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.verify.cleanse import Cleanser
from toqb_ray.verify.grounding import Grounds
from toqb_ray.verify.inference import inferred_wishes
from toqb_ray.verify.lexicon import words_in
from toqb_ray.verify.orders import Order
from toqb_ray.verify.profile import Profile
from toqb_ray.verify.reading import Reading
from toqb_ray.verify.rules import Rules
from toqb_ray.verify.scopes import Scopes
from toqb_ray.verify.slots import SlotCheck
from toqb_ray.verify.spelling import Speller
from toqb_ray.verify.values import INDIFFERENT, keys_of
from toqb_ray.verify.verdict import Fault, StatedSlot, Verdict
from toqb_ray.verify.voice import Transcript, stops_short, voice_faults
from toqb_ray.verify.wording import is_pleasantry, unwrapped


class Verifier:
    def __init__(self, rules: Rules, examples: Sequence[str] = ()) -> None:
        """`examples` are the queries shown in prompts, whose details must not turn up in an answer."""
        self._profile = Profile(rules)
        self._examples = self._profile.read("\n".join(examples))

    def prepare(self, dialogue: Dialogue) -> "Checklist":
        return Checklist(dialogue, self._profile, self._examples)

    def same_value(self, slot: str, one: str, other: str) -> bool:
        """Whether two texts give the same value for a slot, as "3 pm" and "15:00" do."""
        plain = [text.strip().lower() for text in (one, other)]
        if plain[0] == plain[1] or INDIFFERENT.issuperset(plain):
            return True
        type_ = self._profile.type_of(slot, one)
        ours, theirs = (keys_of(text, type_, self._profile) for text in (one, other))
        return not set(ours).isdisjoint(theirs)


class Checklist:
    """What a faithful query for one dialogue must, may and must not say."""

    def __init__(self, dialogue: Dialogue, profile: Profile, examples: Reading) -> None:
        self._profile = profile
        cleansed = Cleanser(dialogue, profile)
        self._order = None
        if any(rule.kind == "items" for rule in profile.rules.slots.values()):
            self._order = Order(cleansed, profile.rules.corrections.get(dialogue.id, {}), profile)
        items = self._order.items if self._order else []
        accepted = self._order.accepted if self._order else []
        annotated = bool(cleansed.wishes or items)
        self._wishes = cleansed.wishes + inferred_wishes(cleansed, profile, annotated)
        self._names = cleansed.names
        self._grounds = Grounds(cleansed, self._wishes, accepted, examples, profile)
        texts = [cleansed.speech.terms, *(reading.terms for reading in accepted)]
        doubtful = self._order.doubtful if self._order else []
        self._speller = Speller(texts, self._grounds.terms, profile.common, self._names.terms, doubtful)
        self._transcript = Transcript(dialogue.turns)
        services = list(dict.fromkeys(w.service for w in self._wishes if w.service in profile.rules.services))
        self._services = services if len(services) > 1 else []
        self._owners = {
            key: wish.service
            for wish in self._wishes
            if wish.type.kind == "name" and not wish.role
            for value in wish.values
            for key in value.keys
            if isinstance(key, tuple)
        }
        self._cues = profile.services | {
            key[0]: wish.service
            for wish in self._wishes
            if wish.type.marks_service
            for value in wish.values
            for key in value.keys
            if isinstance(key, tuple)
        }
        spoken = [turn.text for turn in dialogue.turns if turn.speaker == "user"]
        self.nothing_to_ask = ""
        if not annotated and all(map(is_pleasantry, spoken)):
            self.nothing_to_ask = "the user only exchanges pleasantries" if spoken else "the user never speaks"
        self.verified_by: tuple[str, ...] = ("slots", "turns") if annotated else ("turns",)
        self.slots: tuple[StatedSlot, ...] = (
            *(StatedSlot(wish.name, wish.values[0].text, wish.required) for wish in self._wishes if wish.name),
            *(StatedSlot(item.slot, item.text, bool(item.needed)) for item in items),
        )
        self._optional = sum(not slot.required for slot in self.slots)

    def check(self, text: str, cut_off: bool = False) -> Verdict:
        query = unwrapped(text)
        words = words_in(query)
        faults = []
        if cut_off or stops_short(query, words):
            faults.append(Fault("cut_off", "The query stops before its end."))
        if is_pleasantry(query):
            faults.append(Fault("not_a_request", "The query asks for nothing." if query else "The query is empty."))
        faults += voice_faults(query, words)
        faults += self._transcript.faults(query)
        terms, words = self._speller.respell(*self._profile.lexicon.split(query))
        reading = Reading(terms, words, self._profile.units, self._names)
        scopes = Scopes(reading, self._cues, self._owners) if self._services else None
        counted = {n.start for n in reading.numbers if not n.unit and len(n.value) < 3} if self._order else set()
        strays = self._grounds.strays(reading, counted)
        checked = SlotCheck(self._wishes, reading, scopes, strays, self._profile)
        faults += checked.faults
        stated = checked.stated
        if scopes:
            faults += self._absent_services(scopes)
        if self._order:
            order_faults, items = self._order.check(reading, strays)
            faults += order_faults
            stated += items
        faults += [stray.fault for stray in strays]
        carried = sum(not slot.required for slot in stated)
        coverage = carried / self._optional if self._optional else 1.0
        return Verdict(query, tuple(dict.fromkeys(faults)), tuple(stated), coverage)

    def _absent_services(self, scopes: Scopes) -> Iterator[Fault]:
        """A journey may be all references, none of them required, and must still be asked for."""
        for service in self._services:
            if service not in scopes.mentioned:
                wishes = [wish for wish in self._wishes if wish.service == service and wish.role]
                if len(wishes) > 1 and sum(wish.required for wish in wishes) < 2:
                    yield Fault("missing", f"The user asked for a {service}, but the query does not.")

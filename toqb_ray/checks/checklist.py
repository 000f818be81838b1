"""What a faithful query for one dialogue must, may and must not say."""

from collections.abc import Iterator, Sequence

from toqb_ray.checks.cleanse import settled_wishes
from toqb_ray.checks.evidence import Evidence
from toqb_ray.checks.grounding import Grounds
from toqb_ray.checks.identifiers import Identifiers
from toqb_ray.checks.implied import reworded
from toqb_ray.checks.inference import details_of, opening_of, overlooked_wishes, unwanted_flags, wishes_from_turns
from toqb_ray.checks.lexicon import words_in
from toqb_ray.checks.orders import Order
from toqb_ray.checks.polarity import may_be_a_question
from toqb_ray.checks.profile import Profile
from toqb_ray.checks.reading import Reading
from toqb_ray.checks.scopes import Services
from toqb_ray.checks.slots import SlotCheck
from toqb_ray.checks.spelling import Speller
from toqb_ray.checks.stance import Stance
from toqb_ray.checks.verdict import Fault, StatedSlot, Verdict
from toqb_ray.checks.voice import Transcript, stops_short, voice_faults
from toqb_ray.checks.wording import is_pleasantry, unwrapped
from toqb_ray.corpora.dialogue import Dialogue

_MOST_FAULTS = 20


class Checklist:
    nothing_to_ask: str
    """Why the dialogue holds no request, or nothing if it holds one."""
    slots: tuple[StatedSlot, ...]
    """The cleansed slots, required and optional."""
    verified_by: tuple[str, ...]

    def __init__(self, dialogue: Dialogue, profile: Profile, examples: Reading) -> None:
        self._profile = profile
        self._transcript = Transcript(dialogue.turns)
        evidence = Evidence(dialogue, profile)
        self._identifiers = identifiers = _identifiers_in(dialogue, evidence)
        if identifiers:
            dialogue = identifiers.masked_in(dialogue)
            evidence = Evidence(dialogue, profile)
        self._order = order = Order(evidence) if profile.has_items else None
        items = [item for item in order.items if item.slot] if order else []
        read_backs = order.read_backs.readings if order else []
        wishes = settled_wishes(evidence)
        annotated = bool(wishes or items)
        self._unwanted: set[str] = set()
        request = evidence
        if not annotated:
            if profile.rules.request == "opening":
                request = Evidence(opening_of(dialogue, profile), profile)
            wishes += wishes_from_turns(request)
        elif profile.rules.trust_annotations:
            self._unwanted = unwanted_flags(evidence, wishes)
        else:
            wishes += overlooked_wishes(evidence, wishes)
        self._wishes = wishes
        self._details = {} if annotated else details_of(request, wishes)
        self._names = request.names
        self._grounds = Grounds(evidence, wishes, read_backs, examples)
        self._speller = Speller(
            [evidence.speech.terms, *(reading.terms for reading in read_backs)],
            known=self._grounds.terms,
            common=profile.common,
            exact=evidence.names.terms,
            doubtful=order.doubtful if order else [],
        )
        self._services = Services(wishes, evidence.said, profile)
        # An order's lines, a journey's slots and trusted annotations already say what is wanted and what is not.
        covered = order or (annotated and (profile.has_journeys or profile.rules.trust_annotations))
        self._stance = None if covered else Stance(request.said, wishes, self._grounds.questions, profile)
        self.nothing_to_ask = "" if annotated else _why_nothing_is_asked(dialogue)
        self.slots = (
            *(StatedSlot(wish.name, wish.values[0].text, wish.required) for wish in wishes if wish.name),
            *(StatedSlot(item.slot, item.text, bool(item.needed)) for item in items),
            *(identifiers.slots if identifiers else ()),
        )
        checked = (annotated or evidence.has_identifiers) and any(slot.required for slot in self.slots)
        self.verified_by = ("slots", "turns") if checked else ("turns",)
        self._optional = sum(not slot.required for slot in self.slots)

    def check(self, text: str, cut_off: bool = False) -> Verdict:
        """`cut_off` says that the endpoint stopped the text at its length limit."""
        query = unwrapped(text)
        words = words_in(query)
        faults = [*voice_faults(query, words), *self._transcript.faults(query)]
        if cut_off or stops_short(query, words):
            faults.insert(0, Fault("cut_off", "The query stops before its end."))
        if self._identifiers:
            words = words_in(self._identifiers.masked(query))
        terms, words = self._speller.respell(*self._profile.lexicon.read_words(words))
        reading = Reading(terms, words, self._profile.units, self._names)
        scopes = self._services.scopes_in(reading)
        strays = self._grounds.strays(reading)
        checked = SlotCheck(self._wishes, reading, scopes, strays, self._profile)
        faults += checked.faults
        stated = checked.stated
        if self._identifiers:
            wrong, right = self._identifiers.check(query)
            faults += wrong
            stated += right
        if self._stance:
            faults += self._stance.faults(reading)
        if scopes:
            faults += self._services.faults(scopes)
        if self._order:
            faults += self._order.faults(reading, strays)
            stated += self._order.stated(reading)
        faults += [stray.fault for stray in strays]
        if self._unwanted:
            faults += self._unwanted_wishes(reading)
        if self._details:
            given = {*self._profile.lexicon.terms(query), *terms}
            faults += self._too_few_details(given | reworded(given))
            coverage = len(given & self._details.keys()) / len(self._details)
        else:
            coverage = sum(not slot.required for slot in stated) / self._optional if self._optional else 1.0
        return Verdict(query, tuple(dict.fromkeys(faults))[:_MOST_FAULTS], tuple(stated), coverage)

    def beware_of(self, examples: Sequence[str]) -> None:
        """The queries shown in this dialogue's prompt, where each dialogue has its own."""
        self._grounds.examples = self._profile.read("\n".join(examples))

    def _unwanted_wishes(self, query: Reading) -> Iterator[Fault]:
        for at, term in enumerate(query.terms):
            if term in self._unwanted and query.affirms(at) and not may_be_a_question(query.terms, at):
                yield Fault("invented", f'The user spoke of "{query.words[at]}", but did not ask for it.')

    def _too_few_details(self, given: set[str]) -> Iterator[Fault]:
        """With no annotations to tell a detail from small talk, a query must have half of the uncommon words."""
        absent = [word for term, word in self._details.items() if term not in given]
        if len(absent) * 2 > len(self._details):
            yield Fault("missing", f"The query leaves out most of what the user said: {', '.join(absent[:8])}.")


def _identifiers_in(dialogue: Dialogue, evidence: Evidence) -> Identifiers | None:
    profile = evidence.profile
    if evidence.histories and not evidence.has_identifiers:
        return None
    request = opening_of(dialogue, profile) if profile.rules.request == "opening" else dialogue
    annotated = any(turn.slots for turn in dialogue.turns if turn.speaker == "user")
    return Identifiers(dialogue, profile, 0 if annotated else len(request.turns)) or None


def _why_nothing_is_asked(dialogue: Dialogue) -> str:
    spoken = [turn.text for turn in dialogue.turns if turn.speaker == "user"]
    if not all(map(is_pleasantry, spoken)):
        return ""
    return "the user only exchanges pleasantries" if spoken else "the user never speaks"

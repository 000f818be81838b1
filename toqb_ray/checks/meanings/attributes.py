"""Does a text state a claim: its value, in its role, and neither denied nor contradicted?"""

from typing import Literal

from toqb_ray.checks.matching.values import find
from toqb_ray.checks.meanings.claims import Claim
from toqb_ray.checks.meanings.denial import DENIERS, denier_before, is_present
from toqb_ray.checks.meanings.inventory import GLUE, Inventory
from toqb_ray.checks.meanings.rules import Frames
from toqb_ray.checks.meanings.text import Text
from toqb_ray.checks.text.english import ARTICLES, NAME, TIME, terms_of
from toqb_ray.checks.text.parsed import Span
from toqb_ray.checks.text.roles import OPPOSITE, role_at
from toqb_ray.checks.verdict import Fault, FaultKind

Finding = Literal["stated", "unchecked"] | Fault

_CURRENCIES = terms_of("dollar pound euro")
_AROUND_A_VALUE = ARTICLES | _CURRENCIES | terms_of("about around")
_DAYPARTS = {
    term: half for half, words in enumerate(("morning", "afternoon evening night")) for term in terms_of(words)
}
_NOON = 12 * 60
_SHARED_LETTERS = 5
"""Enough to take "directed" for "director"."""


def finding(claim: Claim, text: Text, inventory: Inventory) -> Finding:
    if not claim.value:
        return _topic(claim, text, inventory)
    if claim.type.kind == "flag":
        return _flag(claim, text, inventory)
    spans = _mentions(claim, text)
    text.used.update(at for start, end in spans if not claim.phrase for at in range(start, end))
    if claim.attribute.loose:
        return _loose(claim, spans, text, inventory)
    if not spans:
        return _absence(claim, text, inventory)
    if (
        claim.phrase
        and not inventory.of_requests
        and all(denier_before(text.terms, start) is not None for start, _ in spans)
    ):
        return _fault("negation", claim, "the text denies it")
    if claim.type.role and any(
        role_at(text.reading, span, claim.type.role)[0] == OPPOSITE[claim.type.role] for span in spans
    ):
        return _fault("swapped", claim, "the text gives it as the other end")
    if claim.attribute.barred and any(_is_framed(claim.attribute.barred, text, span, inventory) for span in spans):
        return _fault("swapped", claim, "the text gives it another attribute's part")
    if claim.attribute.frames and not any(_is_framed(claim.attribute.frames, text, span, inventory) for span in spans):
        wording = claim.attribute.frames[0].replace("_", claim.value)
        return _fault("swapped", claim, f'the text does not give it that part, as "{wording}" would')
    return "unchecked" if claim.relation and not _names_relation(claim, text, inventory) else "stated"


def _mentions(claim: Claim, text: Text) -> list[Span]:
    """Stricter than for a dialogue, whose user may have been vague: "7" is not 7 pm, nor "next Friday" Friday."""
    reading = text.reading
    match claim.type.kind:
        case "choice":
            return [(places[0], places[-1] + 1) for places in text.found.get(claim.phrase, ())]
        case "time":
            halves = {key // _NOON for key in claim.keys if isinstance(key, int)}
            text.used.update(at for at, term in enumerate(text.terms) if _DAYPARTS.get(term) in halves)
            return [(time.start, time.end) for time in reading.times if set(time.minutes) <= set(claim.keys)]
        case "date":
            days = [{*key} - {"this"} for key in claim.keys if isinstance(key, tuple)]
            return [(date.start, date.end) for date in reading.dates if {*date.key} - {"this"} in days]
        case "count" | "money":
            units = claim.type.cues | {""} if claim.attribute.bare else claim.type.cues
            numbers = [
                one
                for one in reading.numbers
                if one.value in claim.keys and (not units or (one.unit or _sign(text, one.start)) in units)
            ]
            return [(one.start, one.end + (text.terms[one.end : one.end + 1] == [one.unit])) for one in numbers[:1]]
    return find(claim.keys, claim.type, reading)


def _sign(text: Text, at: int) -> str:
    return text.terms[at - 1] if at and text.terms[at - 1] in _CURRENCIES else ""


def _is_framed(frames: Frames, text: Text, span: Span, inventory: Inventory) -> bool:
    """Uses the words of the frames that fit."""
    terms = text.terms
    before = [at for at in range(max(span[0] - 8, 0), span[0]) if terms[at] not in _AROUND_A_VALUE]
    after = [at for at in range(span[1], min(span[1] + 8, len(terms))) if terms[at] not in _AROUND_A_VALUE]
    fits = []
    for frame in frames:
        lead, tail = ([t for t in inventory.phrase(part) if t not in _AROUND_A_VALUE] for part in frame.split("_"))
        places = before[max(len(before) - len(lead), 0) :] + after[: len(tail)]
        if [terms[at] for at in places] == lead + tail:
            fits.append(places)
    text.used.update(*fits)
    return bool(fits)


def _absence(claim: Claim, text: Text, inventory: Inventory) -> Fault:
    rivals = [
        places for phrase, each in text.found.items() if inventory.values.get(phrase) == claim.name for places in each
    ]
    if rival := next((places for places in rivals if text.used.isdisjoint(places)), None):
        text.used.update(rival)
        return _fault("wrong_value", claim, f'the text gives "{text.quote(rival)}"')
    return _fault("missing", claim, "the text leaves it out")


def _flag(claim: Claim, text: Text, inventory: Inventory) -> Finding:
    if not claim.type.cues:
        return "unchecked"
    places = [at for at, term in enumerate(text.terms) if term in claim.type.cues]
    listed = inventory.flags.keys() | {NAME}
    truths = {is_present(text.terms, at, listed) for at in places}
    text.used.update(places)
    if claim.keys == [False]:
        text.used.update(denier for at in places if (denier := denier_before(text.terms, at, listed)) is not None)
    if not places:
        return _fault("missing", claim, "the text leaves it out")
    if claim.keys[0] in truths:
        return "stated"
    if None in truths and not inventory.of_requests:
        return "unchecked"
    return _fault("negation", claim, f'the text says the opposite of "{text.quote(places[:1])}"')


def _loose(claim: Claim, spans: list[Span], text: Text, inventory: Inventory) -> Finding:
    def affirmed(at: int) -> bool:
        return text.reading.affirms(at) and DENIERS.isdisjoint(text.terms[max(at - 6, 0) : at])

    opposites = inventory.phrases(claim.attribute.opposites.get(claim.value, ()))
    against = [at for at in text.places(opposites) if affirmed(at)]
    if any(affirmed(start) for start, _ in spans):
        return "unchecked" if against else "stated"
    return _fault("wrong_value", claim, f'the text says "{text.quote(against[:1])}"') if against else "unchecked"


def _topic(claim: Claim, text: Text, inventory: Inventory) -> Finding:
    """A question about an attribute may offer any of its values."""
    values = [phrase for phrase, name in inventory.values.items() if name == claim.name]
    places = text.places([*values, *inventory.phrases(claim.attribute.topic)])
    places += [at for at, term in enumerate(text.terms) if term in claim.type.cues]
    text.used.update(places)
    if places or not (claim.attribute.topic or claim.type.cues):
        return "stated" if places else "unchecked"
    return Fault("missing", f"The text should ask about {claim.name}.")


def _names_relation(claim: Claim, text: Text, inventory: Inventory) -> bool:
    wanted = {term[:_SHARED_LETTERS] for term in inventory.phrase(" ".join(claim.relation)) if term not in GLUE}
    said = {term[:_SHARED_LETTERS] for term in text.terms if term not in (NAME, TIME)}
    return bool(wanted and wanted <= said) or bool(text.places(inventory.phrases(claim.attribute.topic)))


def _fault(kind: FaultKind, claim: Claim, problem: str) -> Fault:
    verb = "include" if claim.attribute.listed else "be"
    return Fault(kind, f'{claim.name} should {verb} "{claim.value}", but {problem}.')

"""One value of a meaning against a text. It is stated, unchecked, or has a fault."""

from collections.abc import Iterator, Set
from typing import Literal

from toqb_ray.checks.compiled import SlotType
from toqb_ray.checks.meanings.compiled import CompiledMeaningRules
from toqb_ray.checks.meanings.phrases import framing, phrase_positions
from toqb_ray.checks.meanings.values import YEAR, MeaningValue
from toqb_ray.checks.parsing.names import NameMatcher
from toqb_ray.checks.parsing.parser import ParsedText
from toqb_ray.checks.parsing.polarity import NEGATORS
from toqb_ray.checks.parsing.roles import OPPOSITE, role_at
from toqb_ray.checks.parsing.spans import Span
from toqb_ray.checks.text.lexicon import Terms
from toqb_ray.checks.values.keys import find
from toqb_ray.checks.verdict import Fault, FaultKind

ValueOutcome = Literal["stated", "unchecked"] | Fault

_IN_ANY_ORDER = SlotType("choice")
_DENIAL_REACH = 3


def mentions(value: MeaningValue, parsed: ParsedText, names: NameMatcher, rules: CompiledMeaningRules) -> list[Span]:
    """Stricter than for a dialogue, whose user may have been vague: "7" is not 7 pm, nor "next Friday" Friday."""
    if not value.argument.text:  # a question about an attribute may offer any of its values
        known = known_values(value.argument.slot, names, rules)
        topics = rules.phrases(value.attribute.topic) | {(cue,) for cue in value.type.cues}
        return find(known, SlotType("name"), parsed) + [(at, at + 1) for at in phrase_positions(topics, parsed.terms)]
    keys = [names.cores[value.terms]] if value.type.kind == "name" else value.keys
    spans = find(keys, value.type, parsed)
    match value.type.kind:
        case "name" if not spans and value.argument.kind == "choice" and keys != [()]:
            return find(keys, _IN_ANY_ORDER, parsed)
        case "time":
            return [one.span for one in parsed.times if set(one.minutes) <= set(keys)]
        case "date":
            meant = [{*key} - {"this"} for key in keys if isinstance(key, tuple)]
            days = [one.span for one in parsed.dates if {*one.key} - {"this"} in meant]
            years = [term for term in value.terms if YEAR.fullmatch(term)]
            given = [(at, at + 1) for year in years for at, term in enumerate(parsed.plain) if term == year]
            return days + given if days and len(given) >= len(years) else []
        case "count" | "money":
            with_unit = value.attribute.bare or not value.type.cues.isdisjoint(parsed.terms) or not value.type.cues
            return spans[:1] if with_unit else []
    return spans


def known_values(slot: str, names: NameMatcher, rules: CompiledMeaningRules) -> set[Terms]:
    """The keys of all the values that the domain lists for the slot."""
    return {names.cores[terms] for terms, slots in rules.values.items() if slot in slots}


def outcome(value: MeaningValue, spans: list[Span], parsed: ParsedText, rules: CompiledMeaningRules) -> ValueOutcome:
    attribute, type_ = value.attribute, value.type
    if not value.argument.text:
        if spans or not (attribute.topic or type_.cues):
            return "stated" if spans else "unchecked"
        return Fault("missing", f"The text does not ask about {value.argument.slot}.")
    if attribute.loose:
        return _of_loose(value, spans, parsed, rules)
    if not spans:
        no_cues = type_.kind == "flag" and not type_.cues
        return "unchecked" if no_cues else fault("missing", value, "the text leaves it out")
    if type_.kind == "flag":
        return _of_flag(value, spans, parsed, rules)
    # An opinion's negation reaches values that it does not deny: "I am not impressed by shooters".
    near = all(NEGATORS.intersection(parsed.terms[max(start - _DENIAL_REACH, 0) : start]) for start, _ in spans)
    denied = near and value.argument.kind == "choice" and all(start in parsed.negated for start, _ in spans)
    if denied and not rules.of_requests:  # in a request, a negator that no frame accounts for is an addition
        return fault("negation", value, "the text denies it")
    if type_.role and OPPOSITE[type_.role] in dict(roles := {role_at(parsed, span, type_.role) for span in spans}):
        return fault("swapped", value, "the text gives it as the other end", roles == {(OPPOSITE[type_.role], True)})
    if framing(attribute.barred, spans, parsed.terms, rules.lexicon):
        return fault("swapped", value, "the text gives it another attribute's part")
    if attribute.frames and not framing(attribute.frames, spans, parsed.terms, rules.lexicon):
        meant = attribute.frames[0].replace("_", value.argument.text)
        return fault("swapped", value, f'the text does not mean "{meant}"')
    return "stated"


def rivals(value: MeaningValue, parsed: ParsedText, listed: Set[Terms]) -> Iterator[tuple[Span, bool]]:
    """What a text has of a value's kind, and whether that cannot be the value in other words."""
    match value.type.kind:
        case "time":
            yield from ((one.span, set(one.minutes).isdisjoint(value.keys)) for one in parsed.times)
        case "date":
            for date in parsed.dates:
                days = {date.key[0], *(key[0] for key in value.keys if isinstance(key, tuple))}
                yield date.span, len(days) > 1 and days.isdisjoint(("today", "tonight"))
        case "count" | "money":
            for one in parsed.numbers:
                alike = one.unit in (value.type.cues or {""}) and parsed.words[one.start] != "one"
                yield one.span, alike and one.value not in value.keys
        case "name" if value.argument.text.isdecimal():
            alike_in_length = (one for one in parsed.numbers if len(one.value) == len(value.argument.text))
            yield from ((one.span, parsed.words[one.start].isdecimal()) for one in alike_in_length)
        case "name":
            for name in (one for one in parsed.names if one.core in listed):
                yield name.span, set(name.core).isdisjoint(value.terms) and parsed.affirms(name.start)


def _of_flag(value: MeaningValue, spans: list[Span], parsed: ParsedText, rules: CompiledMeaningRules) -> ValueOutcome:
    truths = {None if at in parsed.unsure else at not in parsed.negated for at, _ in spans}
    if value.keys[0] in truths:
        return "stated"
    if None in truths and not rules.of_requests:
        return "unchecked"
    return fault("negation", value, "the text says the opposite")


def _of_loose(value: MeaningValue, spans: list[Span], parsed: ParsedText, rules: CompiledMeaningRules) -> ValueOutcome:
    opposites = rules.phrases(value.attribute.opposites.get(value.argument.text, ()))
    against = [at for at in phrase_positions(opposites, parsed.terms) if parsed.affirms(at)]
    if any(parsed.affirms(start) for start, _ in spans):
        return "unchecked" if against else "stated"
    return fault("wrong_value", value, f'the text says "{parsed.words[against[0]]}"') if against else "unchecked"


def fault(kind: FaultKind, value: MeaningValue, problem: str, certain: bool = False) -> Fault:
    verb = "include" if len(value.argument.path) > 1 else "be"
    return Fault(kind, f'{value.argument.slot} should {verb} "{value.argument.text}", but {problem}.', certain)

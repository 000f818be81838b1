"""Looks for each required value in a query. It is supported, contradicted (a certain fault) or unknown (a doubt)."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from toqb_ray.checks.compiled import CompiledRules
from toqb_ray.checks.dialogues.scopes import ServiceScopes
from toqb_ray.checks.parsing.parser import ParsedText
from toqb_ray.checks.parsing.polarity import is_asked_about
from toqb_ray.checks.parsing.roles import OPPOSITE, OPPOSITE_BOUND, Role, bound_at, role_at
from toqb_ray.checks.parsing.spans import Span
from toqb_ray.checks.requests.request import KeyedValue, Requirement
from toqb_ray.checks.text.english import NAME, PUNCTUATION, listed
from toqb_ray.checks.values.keys import find
from toqb_ray.checks.verdict import Fault, FaultKind

_REFERENCES = {kind: listed(kind, "references") for kind in ("choice", "count", "date", "time")}
_WHOLE_PARTY = frozenset({"of us", "just me", "both of us"})
_NOON = 12 * 60
_ROLES: dict[Role, str] = {
    "from": "the origin",
    "to": "the destination",
    "leave": "the time to leave",
    "arrive": "the time to arrive",
    "start": "the start",
    "end": "the end",
}


class Finding(Struct, frozen=True, gc=False):
    stated: KeyedValue | None = None
    fault: Fault | None = None


class RequirementMatcher:
    """One query against all that one request requires."""

    def __init__(
        self, requirements: Sequence[Requirement], query: ParsedText, scopes: ServiceScopes | None, rules: CompiledRules
    ):
        self._requirements, self._query, self._scopes, self._rules = requirements, query, scopes, rules

    def finding(self, requirement: Requirement) -> Finding:
        if requirement.kind == "flag":
            return self._of_flag(requirement)
        found = [
            (value, spans) for value in requirement.values if (spans := find(value.keys, requirement.type, self._query))
        ]
        here = [(value, own) for value, spans in found if (own := self._in_scope(requirement, spans))]
        for old in requirement.withdrawn:
            spans = self._in_scope(requirement, find(old.keys, requirement.type, self._query))
            within = requirement.kind == "choice" and here  # "rock", in "indie rock"
            affirmed = any(self._query.affirms(at) for at, _ in spans)
            if affirmed and not within and not any(self._rivals(requirement, old)):
                problem = f'the query gives "{old.argument.text}", which the user took back'
                return Finding(None, fault("wrong_value", requirement, problem, requirement.corrected and not found))
        if here:
            return Finding(here[0][0], self._misplacement(requirement, *here[0]))
        if requirement.role and (swap := self._swapped_reference(requirement, requirement.role)):
            return Finding(None, swap)
        if found:
            return self._of_another_service(requirement, found[0][0])
        absent = requirement.required or (requirement.referred and not self._refers_back(requirement))
        return missing(requirement, self._is_the_only_identifier(requirement)) if absent else Finding()

    def _is_the_only_identifier(self, requirement: Requirement) -> bool:
        """Whether no other has its shape, and so could have replaced it. An identifier has no other wording."""

        def shape(one: Requirement) -> tuple[bool, bool] | None:
            text = one.argument.text
            return ("@" in text, text[-6:].isdecimal()) if one.kind == "identifier" and len(text) > 6 else None

        return bool(shape(requirement)) and [shape(one) for one in self._requirements].count(shape(requirement)) == 1

    def _misplacement(self, requirement: Requirement, value: KeyedValue, spans: list[Span]) -> Fault | None:
        """The query has the value, but the words around it may still change its meaning."""
        query = self._query
        if query.negated and self._is_denied(requirement, spans):
            return fault("negation", requirement, "the query denies it")
        if requirement.kind == "time" and not requirement.twelve_hour and self._loses_half_of_day(value):
            return fault("wrong_value", requirement, f'the query gives "{query.quote(*spans[0])}"')
        if requirement.role and (swap := self._wrong_role(requirement, requirement.role, value, spans)):
            return swap
        if requirement.bound and {bound_at(query, at) for at, _ in spans} == {OPPOSITE_BOUND[requirement.bound]}:
            problem = f"the user made it the {requirement.bound} that will do, and the query does the opposite"
            return fault("wrong_value", requirement, problem, requirement.kind != "time" or not requirement.role)
        return self._wrong_label(requirement, spans[0][0]) if requirement.label else None

    def _is_denied(self, requirement: Requirement, spans: list[Span]) -> bool:
        is_a_limit = requirement.bound and requirement.kind != "time"  # "no more than 50"
        may_be_denied = requirement.denied or requirement.type.optional or is_a_limit
        return not may_be_denied and all(at in self._query.negated for at, _ in spans)

    def _wrong_role(self, requirement: Requirement, right: Role, value: KeyedValue, spans: list[Span]) -> Fault | None:
        first, wrong = spans[0][0], OPPOSITE[right]
        if requirement.kind == "name" and self._query.terms[max(first - 2, 0) : first] == ["i", "am"]:
            return fault("swapped", requirement, "the query takes it for the user's name")
        roles = {role_at(self._query, span, right) for span in spans}
        if wrong not in dict(roles) or wrong in requirement.spoken_roles:
            return None
        shared = {rival.role for rival in self._rivals(requirement, value)}
        # Where the user's own words leave the role open, or another slot has the value, only explicit words count.
        strict = right in requirement.spoken_roles and not shared
        explicit = (wrong, True) in roles
        only_wrong = (explicit or strict) and right not in dict(roles)
        if wrong not in shared and (only_wrong or (explicit and not self._scopes)):
            certain = strict and roles == {(wrong, True)}
            return fault("swapped", requirement, f"the query gives it as {_ROLES[wrong]}", certain)
        return None

    def _wrong_label(self, requirement: Requirement, at: int) -> Fault | None:
        """As when an order's id is given as the account's. That is certain if the two are exchanged."""
        for other in self._requirements:
            if other.label and self._is_labelled_as(at, other, requirement):
                theirs = find(other.values[0].keys, other.type, self._query)
                exchanged = bool(theirs) and self._is_labelled_as(theirs[0][0], requirement, other)
                label = " ".join(sorted(other.label))
                return fault("swapped", requirement, f"the query gives it as {label}", exchanged)
        return None

    def _is_labelled_as(self, at: int, other: Requirement, requirement: Requirement) -> bool:
        before = set()
        for term in reversed(self._query.terms[max(at - 4, 0) : at]):
            if term in (NAME, "and") or term in PUNCTUATION - {":"}:
                break
            before.add(term)
        return bool(before & other.label - requirement.label) and not before & requirement.label - other.label

    def _loses_half_of_day(self, value: KeyedValue) -> bool:
        """In digits, "5:45" is not 17:45, unless the query speaks of the afternoon. "Quarter to six" is."""
        return not any(
            time.minutes[0] in value.keys
            or (time.minutes[-1] in value.keys and ":" not in self._query.words[time.start])
            or (len(time.minutes) == 1 and time.minutes[0] >= _NOON)
            for time in self._query.times
        )

    def _of_flag(self, requirement: Requirement) -> Finding:
        query, value = self._query, requirement.values[0]
        found = [at for at, _ in find([], requirement.type, query)]
        truths = {
            at not in query.negated for at in found if at not in query.unsure and not is_asked_about(query.terms, at)
        }
        if truths.intersection(value.keys):
            return Finding(value)
        if truths and (requirement.required or value.keys == [False]):
            return Finding(None, fault("negation", requirement, "the query says the opposite"))
        absent = requirement.required and not any(is_asked_about(query.terms, at) for at in found)
        return Finding(None, fault("missing", requirement, "the query does not ask for it") if absent else None)

    def _of_another_service(self, requirement: Requirement, value: KeyedValue) -> Finding:
        """The value stands in another service's clause. Clauses are a guess, so it counts if only this slot fits."""
        if requirement.kind == "name":
            return Finding(value if requirement.role in self._reference_roles(requirement) else None)
        if any(self._rivals(requirement, value)):
            if self._refers_back(requirement):
                return Finding(value)
            return missing(requirement) if requirement.required or requirement.referred else Finding()
        tail = value.argument.slot.removeprefix(requirement.service)
        other_slots = (
            one.argument.slot.removeprefix(one.service) for one in self._requirements if one is not requirement
        )
        if tail in other_slots or (requirement.kind in ("choice", "time") and not requirement.type.marks_service):
            problem = "the query gives it to another service"
            return Finding(None, fault("swapped", requirement, problem) if requirement.required else None)
        return Finding(value)

    def _in_scope(self, requirement: Requirement, spans: list[Span]) -> list[Span]:
        scopes, service = self._scopes, requirement.service
        if not scopes or service not in scopes.services or (requirement.kind == "name" and not requirement.role):
            return spans
        # A time to leave is about the journey wherever it stands, and "the three of us" holds for every service.
        journey = requirement.role if requirement.kind == "time" else None
        return [
            span
            for span in spans
            if service in (scopes.at(span[0]) or (service,))
            or (journey and role_at(self._query, span, journey)[1])
            or (requirement.kind == "count" and not _WHOLE_PARTY.isdisjoint(self._query.words[span[0] : span[1] + 1]))
        ]

    def _rivals(self, requirement: Requirement, value: KeyedValue) -> Iterator[Requirement]:
        """The other slots that this value would satisfy."""
        for other in self._requirements:
            alike = other.kind == requirement.kind and other.type.cues == requirement.type.cues
            if alike and other is not requirement and other.call is not None and any(map(value.overlaps, other.values)):
                yield other

    def _refers_back(self, requirement: Requirement) -> bool:
        """Whether the query has words such as "the same day" in the value's place."""
        terms = self._query.terms
        references = _REFERENCES.get(requirement.kind, _REFERENCES["choice"])
        parts = self._scopes.parts(requirement.service) if self._scopes else [(0, len(terms))]
        return any(not references.isdisjoint(terms[start:end]) for start, end in parts)

    def _reference_roles(self, requirement: Requirement) -> set[Role | None]:
        """The roles in which the query has "the hotel", for a place that is the hotel."""
        venues = {one.service for one in self._rivals(requirement, requirement.values[0]) if not one.role}
        terms, cues = self._query.terms, self._rules.services
        spans = [(at, at + 1) for at, term in enumerate(terms) if cues.get(term) in venues and terms[at - 1] != "to"]
        return {role_at(self._query, span, "from")[0] for span in self._in_scope(requirement, spans)} - {None}

    def _swapped_reference(self, requirement: Requirement, role: Role) -> Fault | None:
        if requirement.kind == "name" and self._scopes and self._reference_roles(requirement) == {OPPOSITE[role]}:
            return fault("swapped", requirement, f"the query gives that place as {_ROLES[OPPOSITE[role]]}")
        return None


def missing(requirement: Requirement, certain: bool = False) -> Finding:
    return Finding(None, fault("missing", requirement, "the query leaves it out", certain))


def fault(kind: FaultKind, requirement: Requirement, problem: str, certain: bool = False) -> Fault:
    slot, role = requirement.argument.slot, _ROLES[requirement.role] if requirement.role else ""
    noun = "number" if requirement.kind == "count" else requirement.kind
    subject = f"{role} ({slot})" if role and slot else role or slot or f"the {noun}"
    subject = subject[0].upper() + subject[1:] if subject.startswith("the ") else subject
    return Fault(kind, f'{subject} should be "{requirement.argument.text}", but {problem}.', certain)

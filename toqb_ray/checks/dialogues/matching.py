"""One requirement against a query. It is supported, contradicted (a certain fault), or unknown (a doubt)."""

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
        self, every: Sequence[Requirement], query: ParsedText, scopes: ServiceScopes | None, rules: CompiledRules
    ):
        self._every, self._query, self._scopes, self._rules = every, query, scopes, rules

    def finding(self, wanted: Requirement) -> Finding:
        if wanted.type.kind == "flag":
            return self._of_flag(wanted)
        found = [(value, spans) for value in wanted.values if (spans := find(value.keys, wanted.type, self._query))]
        here = [(value, own) for value, spans in found if (own := self._in_scope(wanted, spans))]
        for old in wanted.withdrawn:
            spans = self._in_scope(wanted, find(old.keys, wanted.type, self._query))
            within = wanted.type.kind == "choice" and here  # "rock", in "indie rock"
            if any(self._query.affirms(at) for at, _ in spans) and not within and not any(self._rivals(wanted, old)):
                problem = f'the query gives "{old.argument.text}", which the user took back'
                return Finding(None, fault("wrong_value", wanted, problem, wanted.corrected and not found))
        if here:
            return Finding(here[0][0], self._misplacement(wanted, *here[0]))
        if wanted.role and (swap := self._swapped_reference(wanted, wanted.role)):
            return Finding(None, swap)
        if found:
            return self._of_another_service(wanted, found[0][0])
        absent = wanted.required or (wanted.referred and not self._points_back(wanted))
        return missing(wanted, self._is_the_only_key(wanted)) if absent else Finding()

    def _is_the_only_key(self, wanted: Requirement) -> bool:
        """An identifier has no other wording. With no other of its look, it cannot be one that the user replaced."""

        def look(one: Requirement) -> tuple[bool, bool] | None:
            text = one.argument.text
            return ("@" in text, text[-6:].isdecimal()) if one.type.kind == "identifier" and len(text) > 6 else None

        return bool(look(wanted)) and [look(one) for one in self._every].count(look(wanted)) == 1

    def _misplacement(self, wanted: Requirement, value: KeyedValue, spans: list[Span]) -> Fault | None:
        """The query has the value, but the words around it may still change its meaning."""
        query = self._query
        if query.negated and self._is_denied(wanted, spans):
            return fault("negation", wanted, "the query denies it")
        if wanted.type.kind == "time" and not wanted.twelve_hour and self._loses_half_of_day(value):
            return fault("wrong_value", wanted, f'the query gives "{query.quote(*spans[0])}"')
        if wanted.role and (swap := self._wrong_role(wanted, wanted.role, value, spans)):
            return swap
        if wanted.bound and {bound_at(query, at) for at, _ in spans} == {OPPOSITE_BOUND[wanted.bound]}:
            problem = f"the user made it the {wanted.bound} that will do, and the query does the opposite"
            return fault("wrong_value", wanted, problem, wanted.type.kind != "time" or not wanted.role)
        return self._wrong_label(wanted, spans[0][0]) if wanted.label else None

    def _is_denied(self, wanted: Requirement, spans: list[Span]) -> bool:
        is_a_limit = wanted.bound and wanted.type.kind != "time"  # "no more than 50"
        may_be_denied = wanted.denied or wanted.type.optional or is_a_limit
        return not may_be_denied and all(at in self._query.negated for at, _ in spans)

    def _wrong_role(self, wanted: Requirement, right: Role, value: KeyedValue, spans: list[Span]) -> Fault | None:
        first, wrong = spans[0][0], OPPOSITE[right]
        if wanted.type.kind == "name" and self._query.terms[max(first - 2, 0) : first] == ["i", "am"]:
            return fault("swapped", wanted, "the query takes it for the user's name")
        roles = {role_at(self._query, span, right) for span in spans}
        if wrong not in dict(roles) or wrong in wanted.spoken_roles:
            return None
        shared = {rival.role for rival in self._rivals(wanted, value)}
        # Where the user's own words leave the role open, or another slot has the value, only explicit words count.
        strict = right in wanted.spoken_roles and not shared
        explicit = (wrong, True) in roles
        only_wrong = (explicit or strict) and right not in dict(roles)
        if wrong not in shared and (only_wrong or (explicit and not self._scopes)):
            certain = strict and roles == {(wrong, True)}
            return fault("swapped", wanted, f"the query gives it as {_ROLES[wrong]}", certain)
        return None

    def _wrong_label(self, wanted: Requirement, at: int) -> Fault | None:
        """As when an order's id is given as the account's. That is certain if the two are exchanged."""
        for other in self._every:
            if other.label and self._is_labelled_as(at, other, wanted):
                theirs = find(other.values[0].keys, other.type, self._query)
                exchanged = bool(theirs) and self._is_labelled_as(theirs[0][0], wanted, other)
                return fault("swapped", wanted, f"the query gives it as {' '.join(sorted(other.label))}", exchanged)
        return None

    def _is_labelled_as(self, at: int, other: Requirement, wanted: Requirement) -> bool:
        before = set()
        for term in reversed(self._query.terms[max(at - 4, 0) : at]):
            if term in (NAME, "and") or term in PUNCTUATION - {":"}:
                break
            before.add(term)
        return bool(before & other.label - wanted.label) and not before & wanted.label - other.label

    def _loses_half_of_day(self, value: KeyedValue) -> bool:
        """In digits, "5:45" is not 17:45, unless the query speaks of the afternoon. "Quarter to six" is."""
        return not any(
            time.minutes[0] in value.keys
            or (time.minutes[-1] in value.keys and ":" not in self._query.words[time.start])
            or (len(time.minutes) == 1 and time.minutes[0] >= _NOON)
            for time in self._query.times
        )

    def _of_flag(self, wanted: Requirement) -> Finding:
        query, value = self._query, wanted.values[0]
        found = [at for at, _ in find([], wanted.type, query)]
        truths = {
            at not in query.negated for at in found if at not in query.unsure and not is_asked_about(query.terms, at)
        }
        if truths.intersection(value.keys):
            return Finding(value)
        if truths and (wanted.required or value.keys == [False]):
            return Finding(None, fault("negation", wanted, "the query says the opposite"))
        absent = wanted.required and not any(is_asked_about(query.terms, at) for at in found)
        return Finding(None, fault("missing", wanted, "the query does not ask for it") if absent else None)

    def _of_another_service(self, wanted: Requirement, value: KeyedValue) -> Finding:
        """Clauses are divided by rule of thumb, so a value that no other service could take is this one's."""
        if wanted.type.kind == "name":
            return Finding(value if wanted.role in self._reference_roles(wanted) else None)
        if any(self._rivals(wanted, value)):
            if self._points_back(wanted):
                return Finding(value)
            return missing(wanted) if wanted.required or wanted.referred else Finding()
        tail = value.argument.slot.removeprefix(wanted.service)
        twins = (one.argument.slot.removeprefix(one.service) for one in self._every if one is not wanted)
        if tail in twins or (wanted.type.kind in ("choice", "time") and not wanted.type.marks_service):
            problem = "the query gives it to another service"
            return Finding(None, fault("swapped", wanted, problem) if wanted.required else None)
        return Finding(value)

    def _in_scope(self, wanted: Requirement, spans: list[Span]) -> list[Span]:
        scopes = self._scopes
        if not scopes or wanted.service not in scopes.services or (wanted.type.kind == "name" and not wanted.role):
            return spans
        # A time to leave is about the journey wherever it stands, and "the three of us" holds for every service.
        journey = wanted.role if wanted.type.kind == "time" else None
        return [
            span
            for span in spans
            if wanted.service in (scopes.at(span[0]) or (wanted.service,))
            or (journey and role_at(self._query, span, journey)[1])
            or (wanted.type.kind == "count" and not _WHOLE_PARTY.isdisjoint(self._query.words[span[0] : span[1] + 1]))
        ]

    def _rivals(self, wanted: Requirement, value: KeyedValue) -> Iterator[Requirement]:
        """The other slots that this value would satisfy."""
        for other in self._every:
            alike = other.type.kind == wanted.type.kind and other.type.cues == wanted.type.cues
            if alike and other is not wanted and other.call is not None and any(map(value.overlaps, other.values)):
                yield other

    def _points_back(self, wanted: Requirement) -> bool:
        terms = self._query.terms
        references = _REFERENCES.get(wanted.type.kind, _REFERENCES["choice"])
        parts = self._scopes.parts(wanted.service) if self._scopes else [(0, len(terms))]
        return any(not references.isdisjoint(terms[start:end]) for start, end in parts)

    def _reference_roles(self, wanted: Requirement) -> set[Role | None]:
        """The roles in which the query has "the hotel", for a place that is the hotel."""
        venues = {one.service for one in self._rivals(wanted, wanted.values[0]) if not one.role}
        terms, cues = self._query.terms, self._rules.services
        spans = [(at, at + 1) for at, term in enumerate(terms) if cues.get(term) in venues and terms[at - 1] != "to"]
        return {role_at(self._query, span, "from")[0] for span in self._in_scope(wanted, spans)} - {None}

    def _swapped_reference(self, wanted: Requirement, role: Role) -> Fault | None:
        if wanted.type.kind == "name" and self._scopes and self._reference_roles(wanted) == {OPPOSITE[role]}:
            return fault("swapped", wanted, f"the query gives that place as {_ROLES[OPPOSITE[role]]}")
        return None


def missing(wanted: Requirement, certain: bool = False) -> Finding:
    return Finding(None, fault("missing", wanted, "the query leaves it out", certain))


def fault(kind: FaultKind, wanted: Requirement, problem: str, certain: bool = False) -> Fault:
    slot, role = wanted.argument.slot, _ROLES[wanted.role] if wanted.role else ""
    noun = "number" if wanted.type.kind == "count" else wanted.type.kind
    subject = f"{role} ({slot})" if role and slot else role or slot or f"the {noun}"
    subject = subject[0].upper() + subject[1:] if subject.startswith("the ") else subject
    return Fault(kind, f'{subject} should be "{wanted.argument.text}", but {problem}.', certain)

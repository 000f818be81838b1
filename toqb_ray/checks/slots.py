"""Does a query state each slot's value, in its role and for its service?"""

from collections.abc import Iterator, Sequence

from toqb_ray.checks.english import listed
from toqb_ray.checks.grounding import Stray
from toqb_ray.checks.periods import period_role
from toqb_ray.checks.polarity import is_asked_about
from toqb_ray.checks.profile import Profile
from toqb_ray.checks.reading import Reading
from toqb_ray.checks.roles import (
    OPPOSITE,
    introduces_speaker,
    place_of_time,
    place_role,
    time_bound,
    time_role,
)
from toqb_ray.checks.rules import Role
from toqb_ray.checks.scopes import Scopes
from toqb_ray.checks.values import Span, Value, find, find_single
from toqb_ray.checks.verdict import Fault, FaultKind, StatedSlot
from toqb_ray.checks.wishes import Wish

_REFERENCES = {kind: listed(kind, "references") for kind in ("choice", "count", "date", "time")}
_NOON = 12 * 60
_WHOLE_PARTY = frozenset({"of us", "group", "party"})
_ROLES: dict[Role, str] = {
    "from": "the origin",
    "to": "the destination",
    "leave": "the time to leave",
    "arrive": "the time to arrive",
    "start": "the start",
    "end": "the end",
}


class SlotCheck:
    """One query against one dialogue's wishes. Takes from `strays` those that stand in for a right value."""

    def __init__(
        self, wishes: Sequence[Wish], query: Reading, scopes: Scopes | None, strays: list[Stray], profile: Profile
    ) -> None:
        self._wishes = wishes
        self._query = query
        self._scopes = scopes
        self._strays = strays
        self._profile = profile
        self.faults: list[Fault] = []
        self.stated: list[StatedSlot] = []
        for wish in wishes:
            value = self._check_flag(wish) if wish.type.kind == "flag" else self._check(wish)
            if value and wish.name:
                self.stated.append(StatedSlot(wish.name, value.text, wish.required))

    def _check(self, wish: Wish) -> Value | None:
        """The value that the query rightly states, if any."""
        for old in wish.outdated:
            spans = self._in_scope(wish, find(old.keys, wish.type, self._query))
            if any(self._query.affirms(at) for at, _ in spans) and not self._wanted_elsewhere(wish, old):
                self._fault("wrong_value", wish, f'the user changed it from "{old.text}", which the query gives')
                return None
        if wish.source and wish.role and not wish.unclear and self._reference_is_swapped(wish, wish.role):
            return None
        elsewhere = denied = None
        for value in wish.values:
            everywhere = self._mentions(wish, value)
            spans = self._in_scope(wish, everywhere)
            kept = [span for span in spans if span[0] not in self._query.negated or wish.at_issue]
            if kept:
                return value if self._is_rightly_put(wish, value, kept) else None
            if spans:
                denied = value
            elif everywhere:
                elsewhere = value
        if denied and wish.required:
            self._fault("negation", wish, "the query denies it")
        elif elsewhere and self._carries_over(wish, elsewhere):
            points = wish.role in self._reference_roles(wish) if wish.type.kind == "name" else self._points_back(wish)
            return elsewhere if points else None
        elif elsewhere and wish.required and not self._wanted_elsewhere(wish, elsewhere):
            self._fault("swapped", wish, "the query gives it to another service")
        elif wish.required or (wish.referred and not self._points_back(wish)):
            self._report_absence(wish)
        return None

    def _mentions(self, wish: Wish, value: Value) -> list[Span]:
        spans = find(value.keys, wish.type, self._query)
        if not spans and "1" in value.keys:
            spans = find_single(wish.type, self._query)
        if not wish.role or not spans:
            return spans
        # Where both ends of a journey have this value, each has its own mentions.
        if self._wanted_as(OPPOSITE[wish.role], wish, value):
            theirs = [span for span in self._in_scope(wish, spans) if self._role(wish, span) == OPPOSITE[wish.role]]
            spans = list(set(spans).difference(theirs))
        return sorted(span for span in spans if not introduces_speaker(self._query.terms, span[0]))

    def _is_rightly_put(self, wish: Wish, value: Value, spans: list[Span]) -> bool:
        if wish.type.kind == "time" and not wish.twelve_hour and self._loses_half_of_day(value):
            self._fault("wrong_value", wish, f'the query gives "{self._query.quote(*spans[0])}"')
            return False
        if wish.barred and any(self._role(wish, span) == wish.barred for span in spans):
            return self._swap(wish, wish.barred)
        if not wish.role:
            return not self._spills_over(wish, value) and (not wish.bound or self._keeps_its_bound(wish, spans))
        wrong = OPPOSITE[wish.role]
        roles = [self._role(wish, span) for span in spans]
        if wrong not in roles:
            return self._keeps_its_bound(wish, spans)
        if wish.role in roles and self._scopes:
            return wish.type.kind == "name" or self._wanted_elsewhere(wish, value) or self._swap(wish, wrong)
        return self._swap(wish, wrong)

    def _spills_over(self, wish: Wish, value: Value) -> bool:
        """The hotel's price range, given also to a restaurant for which the user chose another or none."""
        query, scopes = self._query, self._scopes
        if not scopes or wish.type.kind not in ("choice", "date") or wish.type.marks_service:
            return False
        for at, _ in find(value.keys, wish.type, query):
            service = self._venue_at(at)
            if service in ("", wish.service) or not query.affirms(at):
                continue
            twin = next((other for other in self._twins(wish) if other.service == service), None)
            if twin and not any(map(value.overlaps, twin.values + twin.outdated)):
                self._fault("wrong_value", twin, f'the query gives "{value.text}"')
            elif not twin and wish.exclusive:
                self.faults.append(Fault("invented", f'The user did not say "{value.text}" of the {service}.'))
            else:
                continue
            return True
        return False

    def _venue_at(self, position: int) -> str:
        """The one service that a position is about, unless that is a journey, which mentions the others."""
        services = self._scopes.at(position) if self._scopes else ()
        journeys = {wish.service for wish in self._wishes if wish.role}
        return min(services) if len(services) == 1 and journeys.isdisjoint(services) else ""

    def _keeps_its_bound(self, wish: Wish, spans: list[Span]) -> bool:
        bounds = {time_bound(self._query.terms, start) for start, _ in spans} if wish.bound else set()
        if len(bounds) == 1 and (bound := bounds.pop()) not in (None, wish.bound):
            self._fault("wrong_value", wish, f'the user said "{wish.bound}" that time and the query says "{bound}"')
            return False
        return True

    def _swap(self, wish: Wish, wrong: Role) -> bool:
        self._fault("swapped", wish, f"the query gives it as {_ROLES[wrong]}")
        return False

    def _role(self, wish: Wish, span: Span) -> Role | None:
        if wish.type.kind == "name":
            return None if wish.unclear else place_role(self._query.terms, *span)
        if wish.type.role in ("start", "end"):
            return None if wish.unclear else period_role(self._query, *span)
        role, outright = time_role(self._query.terms, *span)
        place = place_of_time(self._query, span[0]) if role == "arrive" else None
        if place and any(other.role == "from" and place in other.values[0].keys for other in self._wishes):
            return "leave"
        if outright:
            return role
        shared = self._scopes and len(self._scopes.at(span[0])) > 1 and self._wanted_elsewhere(wish, wish.values[0])
        return None if wish.unclear or shared else role

    def _loses_half_of_day(self, value: Value) -> bool:
        """In digits, "5:45" is not 17:45, unless the query speaks of the afternoon. "Quarter to six" is."""
        query = self._query
        return not any(
            time.minutes[0] in value.keys
            or (time.minutes[-1] in value.keys and ":" not in query.words[time.start])
            or (len(time.minutes) == 1 and time.minutes[0] >= _NOON)
            for time in query.times
        )

    def _reference_roles(self, wish: Wish) -> set[Role]:
        """The roles in which the query has "the hotel", for a place that is the hotel."""
        terms, cues = self._query.terms, self._profile.services
        spans = [(i, i + 1) for i, term in enumerate(terms) if cues.get(term) == wish.source and terms[i - 1] != "to"]
        return {role for span in self._in_scope(wish, spans) if (role := place_role(terms, *span))}

    def _reference_is_swapped(self, wish: Wish, role: Role) -> bool:
        if self._reference_roles(wish) != {OPPOSITE[role]}:
            return False
        if any(other.source == wish.source and other.role == OPPOSITE[role] for other in self._wishes):
            return False
        self._fault("swapped", wish, f"the query gives the {wish.source} as {_ROLES[OPPOSITE[role]]}")
        return True

    def _check_flag(self, wish: Wish) -> Value | None:
        query, value = self._query, wish.values[0]
        found = [at for at, _ in find([], wish.type, query)]
        stated = [at for at in found if at not in query.unsure and not is_asked_about(query.terms, at)]
        truths = [at not in query.negated for at in stated]
        if value.keys[0] in truths:
            return value
        about = f'"{query.words[found[0]]}"' if found else ""
        if truths and not wish.unclear:
            self._fault("negation", wish, f"the query {'asks for' if truths[0] else 'turns down'} {about}")
        elif wish.required and not any(is_asked_about(query.terms, at) for at in found):
            self._fault("negation" if found else "missing", wish, "the query does not ask for it")
        return None

    def _in_scope(self, wish: Wish, spans: list[Span]) -> list[Span]:
        scopes = self._scopes
        if not scopes or not spans or wish.service not in self._profile.rules.services:
            return spans
        if wish.type.kind == "name" and not wish.role:
            return spans
        return [
            span
            for span in spans
            if wish.service in (scopes.at(span[0]) or (wish.service,)) or self._needs_no_scope(wish, span)
        ]

    def _needs_no_scope(self, wish: Wish, span: Span) -> bool:
        """A time to leave is about the only journey, and "the three of us" holds for every service."""
        if wish.type.kind in ("count", "date") and span[0] < 2:
            return True
        if wish.type.kind == "count":
            words = self._query.words[max(span[0] - 2, 0) : span[1] + 1]
            return self._query.terms[span[0]] in ("solo", "duo") or not _WHOLE_PARTY.isdisjoint(words)
        if wish.type.kind == "time" and wish.role:
            alone = all(other.service == wish.service for other in self._wishes if other.role and other.name)
            return alone and time_role(self._query.terms, *span)[1]
        return False

    def _rivals(self, wish: Wish, value: Value) -> Iterator[Wish]:
        """The other slots that this value would satisfy."""
        for other in self._wishes:
            alike = other.type.kind == wish.type.kind and other.type.cues == wish.type.cues
            if alike and other is not wish and any(key in v.keys for v in other.values for key in value.keys):
                yield other

    def _wanted_elsewhere(self, wish: Wish, value: Value) -> bool:
        return any(self._rivals(wish, value))

    def _wanted_as(self, role: Role, wish: Wish, value: Value) -> bool:
        return any(other.role == role for other in self._rivals(wish, value))

    def _carries_over(self, wish: Wish, value: Value) -> bool:
        """Whether a value that the query gives for another service can be taken for this one's too."""
        if wish.type.kind == "name":
            return True
        if not self._wanted_elsewhere(wish, value):
            # Clauses are divided by rule of thumb, so a value that no other service can take is this one's.
            if wish.type.kind == "choice" and not wish.type.marks_service:
                return not all(self._venue_at(at) for at, _ in find(value.keys, wish.type, self._query))
            return wish.type.kind != "time" and not self._twins(wish)
        return self._points_back(wish) and (wish.type.kind != "time" or bool(wish.role))

    def _twins(self, wish: Wish) -> list[Wish]:
        """The same slot in other services."""
        tail = wish.name.removeprefix(wish.service)
        return [w for w in self._wishes if w is not wish and w.name and w.name.removeprefix(w.service) == tail]

    def _points_back(self, wish: Wish) -> bool:
        terms = self._query.terms
        references = _REFERENCES.get(wish.type.kind, _REFERENCES["choice"])
        parts = self._scopes.parts(wish.service) if self._scopes else [(0, len(terms))]
        return any(not references.isdisjoint(terms[start:end]) for start, end in parts)

    def _report_absence(self, wish: Wish) -> None:
        for stray in self._strays:
            if self._stands_in(stray, wish):
                self._strays.remove(stray)
                self._fault("wrong_value", wish, f'the query gives "{stray.text}"')
                if stray.origin != "nobody":
                    self.faults.append(stray.fault)
                return
        self._fault("missing", wish, "the query leaves it out")

    def _stands_in(self, stray: Stray, wish: Wish) -> bool:
        if not self._in_scope(wish, [(stray.start, stray.end)]):
            return False
        match wish.type.kind:
            case "time":
                return stray.kind == "time"
            case "count" | "money":
                return stray.kind == "number" and (stray.unit in wish.type.cues or not wish.type.cues)
        if wish.role and stray.kind == "word":
            start = stray.start
            while start and self._query.terms[start - 1] not in self._profile.common:
                start -= 1
            return place_role(self._query.terms, start, stray.end) != OPPOSITE[wish.role]
        return stray.kind == "word"

    def _fault(self, kind: FaultKind, wish: Wish, problem: str) -> None:
        role = _ROLES[wish.role] if wish.role else ""
        slot = f"{role} ({wish.name})" if role and wish.name else role or wish.name or f"the {wish.type.kind}"
        subject = slot[0].upper() + slot[1:] if slot.startswith("the ") else slot
        self.faults.append(Fault(kind, f'{subject} should be "{wish.values[0].text}", but {problem}.'))

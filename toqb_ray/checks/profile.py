"""A domain's rules in the form that the checks use, worked out once."""

from collections.abc import Iterable

from msgspec import Struct

from toqb_ray.checks.codes import is_code
from toqb_ray.checks.english import COMMON
from toqb_ray.checks.figures import UNITS
from toqb_ray.checks.lexicon import Lexicon
from toqb_ray.checks.reading import Reading
from toqb_ray.checks.roles import OPPOSITE
from toqb_ray.checks.rules import Kind, Role, Rules


class SlotType(Struct, frozen=True, gc=False):
    kind: Kind
    role: Role | None = None
    cues: frozenset[str] = frozenset()
    optional: bool = False
    marks_service: bool = False
    several: bool = False
    only_if_said: bool = False
    implies: frozenset[str] = frozenset()
    guessed: bool = False
    """No rule declares it, so its values may be names, or the several items of a list."""


class Profile:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        cues = [cue for rule in rules.slots.values() for cue in rule.cues]
        service_cues = [cue for words in rules.services.values() for cue in words]
        # A cue of several words is read as one term.
        joined = {"".join(cue.split()): [cue] for cue in cues + service_cues if " " in cue}
        self.lexicon = Lexicon({**joined, **rules.aliases})
        self.services = {
            term: service for service, words in rules.services.items() for term in sorted(self._terms(words))
        }
        self.generic = self._terms(rules.generic)
        self.results = self._terms(rules.results)
        self.headings = self._terms(rules.services)
        """A service's own name, which is a detail where the user did not use that service."""
        flags = self._terms(cue for rule in rules.slots.values() if rule.kind == "flag" for cue in rule.cues)
        self.vocabulary = self._terms(rules.vocabulary)
        self.common = COMMON | self.vocabulary | (self.services.keys() - self.headings - flags)
        self.units = UNITS | self._terms(
            cue for rule in rules.slots.values() if rule.kind == "count" for cue in rule.cues
        )
        self.has_items = any(rule.kind == "items" for rule in rules.slots.values())
        self.has_journeys = any(rule.role in ("leave", "arrive") for rule in rules.slots.values())
        self._types: dict[str, SlotType | None] = {}
        declared = ((name, self.declared(name)) for name in rules.slots)
        self.flags = {name: type_ for name, type_ in declared if type_ and type_.kind == "flag"}

    def tells(self, term: str) -> bool:
        """Whether a term can be a detail."""
        return term not in self.common and not term[0].isdigit() and len(term) > 1

    def lists_items(self, slot: str) -> bool:
        type_ = self.declared(slot)
        return type_ is not None and type_.kind == "items"

    def identifies(self, slot: str, value: str) -> bool:
        """An email or a phone number is an identifier even in a slot that is declared a choice or a count."""
        type_ = self.declared(slot)
        if type_ is None:
            return is_code(value)
        loose = type_.kind in ("name", "choice", "count") and not type_.role
        return type_.kind == "identifier" or (loose and is_code(value, unmistakably=True))

    def declared(self, slot: str) -> SlotType | None:
        if slot not in self._types:
            self._types[slot] = None
            if rule := self.rules.rule_for(slot):
                self._types[slot] = SlotType(
                    rule.kind,
                    rule.role,
                    self._terms(rule.cues),
                    rule.optional,
                    rule.marks_service,
                    rule.several,
                    rule.only_if_said,
                    self._terms(rule.implies),
                )
        return self._types[slot]

    def type_of(self, slot: str, value: str) -> SlotType:
        """As declared, or else as the value looks."""
        if declared := self.declared(slot):
            return declared
        if value.lower() in ("yes", "no", "true", "false"):
            return SlotType("flag", optional=True)
        reading = self.read(value)
        if reading.times:
            return SlotType("time")
        if reading.numbers and len(reading.terms) == 1:
            return SlotType("count")
        return SlotType("choice", guessed=True)

    def counterpart(self, slot: str, role: Role) -> str:
        """The slot for the other end of the same journey: the one whose name is most alike."""
        kind = own.kind if (own := self.declared(slot)) else None
        others = [name for name, rule in self.rules.slots.items() if (rule.role, rule.kind) == (OPPOSITE[role], kind)]
        return max(others, key=lambda name: _shared_start(name, slot), default="")

    def read(self, text: str) -> Reading:
        return Reading(*self.lexicon.split(text), self.units)

    def _terms(self, phrases: Iterable[str]) -> frozenset[str]:
        return frozenset(term for phrase in phrases for term in self.lexicon.terms(phrase))


def _shared_start(one: str, other: str) -> int:
    return next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), len(one))

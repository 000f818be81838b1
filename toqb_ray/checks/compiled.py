"""A domain's rules with their phrases reduced to terms, and the caches that all its items share."""

from collections.abc import Iterable
from os.path import commonprefix

from msgspec import Struct

from toqb_ray.checks.parsing.dates import ISO_DAY
from toqb_ray.checks.parsing.names import NameMatcher
from toqb_ray.checks.parsing.numbers import UNITS
from toqb_ray.checks.parsing.parser import ParsedText, parse
from toqb_ray.checks.parsing.roles import OPPOSITE, Role
from toqb_ray.checks.rules import Rules, SlotKind
from toqb_ray.checks.text.english import COMMON
from toqb_ray.checks.text.identifiers import is_identifier
from toqb_ray.checks.text.lexicon import VALUE_CACHE_SIZE, Lexicon, Memo


class SlotType(Struct, frozen=True, gc=False):
    kind: SlotKind
    role: Role | None = None
    cues: frozenset[str] = frozenset()
    optional: bool = False
    marks_service: bool = False
    several: bool = False
    only_if_said: bool = False
    implies: frozenset[str] = frozenset()


class CompiledRules:
    def __init__(self, source: Rules) -> None:
        self.source = source
        self.tools = {tool.name: tool for tool in source.tools}
        cues = [cue for rule in source.slots.values() for cue in rule.cues]
        service_cues = [cue for words in source.services.values() for cue in words]
        # A cue of several words is read as one term.
        joined = {"".join(cue.split()): [cue] for cue in cues + service_cues if " " in cue}
        self.lexicon = Lexicon({**joined, **source.aliases})
        self.services = {term: name for name, words in source.services.items() for term in sorted(self.terms(words))}
        self.generic, self.results = self.terms(source.generic), self.terms(source.results)
        self.vocabulary = self.terms(source.vocabulary)
        self.headings = self.terms(source.services)
        """A service's own name, which is a detail where the user did not use that service."""
        self._values = Memo(self.parse, VALUE_CACHE_SIZE)
        self._types = Memo(self._compile_slot, VALUE_CACHE_SIZE)
        types = [type_ for name in source.slots if (type_ := self.declared(name))]
        self.flag_cues = {cue for type_ in types if type_.kind == "flag" for cue in type_.cues}
        self.common = COMMON | self.vocabulary | (self.services.keys() - self.headings - self.flag_cues)
        self.units = UNITS.union(*(type_.cues for type_ in types if type_.kind == "count"))
        self.has_items = any(type_.kind == "items" for type_ in types)

    def is_content_word(self, term: str) -> bool:
        """Whether a term can carry a detail: it is no common word, number or single letter."""
        return term not in self.common and not term[0].isdigit() and len(term) > 1

    def declared(self, slot: str) -> SlotType | None:
        return self._types[slot]

    def is_result(self, slot: str) -> bool:
        """Whether the slot holds the system's answer."""
        return (type_ := self.declared(slot)) is not None and type_.kind == "result"

    def type_of(self, slot: str, value: str) -> SlotType:
        """As declared, or else inferred. An email or a phone is an identifier even in a choice or a count."""
        if declared := self.declared(slot):
            loose = declared.kind in ("name", "choice", "count") and not declared.role
            return SlotType("identifier") if loose and is_identifier(value, unmistakably=True) else declared
        return self.inferred_type(value)

    def inferred_type(self, value: str) -> SlotType:
        if value.lower() in ("yes", "no", "true", "false"):
            return SlotType("flag", optional=True)
        if is_identifier(value):
            return SlotType("identifier")
        text = self.parse_value(value)
        content = [term for term in text.terms if self.is_content_word(term) and term not in self.units]
        if text.times and (not content or ISO_DAY.match(value)):
            return SlotType("time")
        if ISO_DAY.match(value) or any(date.end - date.start + 1 >= len(text.terms) for date in text.dates):
            return SlotType("date")
        if len(text.numbers) == 1 and not content:
            return SlotType("count")
        return SlotType("name" if value[:1].isupper() and len(text.terms) <= 8 else "choice")

    def counterpart(self, slot: str, type_: SlotType, role: Role) -> str:
        """The slot for the other end of the same journey: the one whose name is most alike."""
        slots = self.source.slots.items()
        others = [name for name, rule in slots if (rule.role, rule.kind) == (OPPOSITE[role], type_.kind)]
        return max(others, key=lambda name: len(commonprefix([name, slot])), default="")  # noqa: RUF071

    def parse_value(self, text: str) -> ParsedText:
        """Cached, as short values recur across items."""
        return self._values[text]

    def parse(self, text: str, names: NameMatcher | None = None) -> ParsedText:
        return parse(*self.lexicon.split(text), self.units, names)

    def terms(self, phrases: Iterable[str]) -> frozenset[str]:
        return frozenset(term for phrase in phrases for term in self.lexicon.terms(phrase))

    def _compile_slot(self, slot: str) -> SlotType | None:
        if rule := self.source.rule_for(slot):
            fields = rule.model_dump(exclude={"cues", "implies"})
            return SlotType(cues=self.terms(rule.cues), implies=self.terms(rule.implies), **fields)
        return None

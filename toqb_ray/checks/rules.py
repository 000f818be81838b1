"""The part of a domain file that drives the checks."""

from datetime import date
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from toqb_ray.checks.parsing.numbers import UNITS
from toqb_ray.checks.parsing.parser import parse
from toqb_ray.checks.parsing.roles import Role
from toqb_ray.checks.text.lexicon import Lexicon, words_in
from toqb_ray.checks.tools import Tool
from toqb_ray.config import Section, as_list
from toqb_ray.errors import nearest

SlotKind = Literal["name", "identifier", "choice", "time", "date", "count", "money", "flag", "items", "result"]

_KINDS_OF_ROLE: dict[Role, tuple[SlotKind, ...]] = {
    "from": ("name",),
    "to": ("name",),
    "leave": ("time",),
    "arrive": ("time",),
    "start": ("date", "time"),
    "end": ("date", "time"),
}


def _has_a_word(phrase: str) -> str:
    if not words_in(phrase):
        raise ValueError(f"{phrase!r} holds no word.")
    return phrase


Phrase = Annotated[str, AfterValidator(_has_a_word)]
Phrases = Annotated[tuple[Phrase, ...], BeforeValidator(as_list)]


class SlotRule(Section):
    kind: SlotKind
    role: Role | None = None
    cues: Phrases = ()
    """What a count counts (`nights`), or what a flag is about (`wifi`)."""
    optional: bool = False
    """A query may leave it out even when the user said it. It still may not get it wrong."""
    implies: Phrases = ()
    """Words that a query may use once the slot has a value, as "round trip" with a date of return."""
    several: bool = False
    """A later value is another request, not a change of mind: the weather here, and then there."""
    only_if_said: bool = False
    """A value that only the system said is its answer, not an offer that the user took."""
    marks_service: bool = False
    """Its value shows which service is meant, as "a gastropub" does without the word "restaurant"."""

    @model_validator(mode="before")
    @classmethod
    def _kind_alone(cls, rule: Any) -> Any:
        return {"kind": rule} if isinstance(rule, str) else rule

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.role and self.kind not in _KINDS_OF_ROLE[self.role]:
            raise ValueError(f"the role {self.role!r} needs `kind: {_KINDS_OF_ROLE[self.role][0]}`.")
        if self.kind == "flag" and not self.cues:
            raise ValueError("a flag needs `cues`: the words that it is about, such as [wifi, internet].")
        if self.cues and self.kind not in ("count", "flag"):
            raise ValueError("only a count or a flag has `cues`. Other words for a value go in `aliases`.")
        return self


class Rules(Section):
    tools: tuple[Tool, ...] = ()
    """What gold calls are made to, in OpenAI's, Anthropic's or MCP's form."""
    today: date | None = None
    """The date of dialogues that have no timestamps."""
    slots: dict[str, SlotRule] = {}
    """By slot name, or `tool.argument`, in which `*` matches anything. Others get a kind from their values."""
    services: dict[str, Phrases] = {}
    """The words that show which service a part of a query is about."""
    aliases: dict[Phrase, Phrases] = {}
    """A word or phrase, and the others that mean the same."""
    generic: Phrases = ()
    """Words that a name or an item can do without: "the Alder (Hotel)", "naan (bread)"."""
    vocabulary: Phrases = ()
    """Words that add no detail in this domain, so that a query may use them though the user did not."""
    results: Phrases = ()
    """Words that can only come from the system's answer, even if the user repeats them."""
    trust_annotations: bool = False
    """The annotations are complete and right, as where the dialogues were written from them."""
    request: Literal["throughout", "opening"] = "throughout"
    """Where a dialogue with no annotations holds the request. After an `opening`, the user follows instructions."""
    corrections: dict[str, dict[str, Phrases]] = {}
    """By dialogue id and slot name, the values that replace the annotation. No value removes the slot."""

    @model_validator(mode="after")
    def _aliases_are_unambiguous(self) -> Self:
        meanings: dict[str, str] = {}
        for meaning, variants in self.aliases.items():
            for variant in variants:
                if (other := meanings.setdefault(variant.lower(), meaning)) != meaning:
                    raise ValueError(f"aliases: {variant!r} is given for both {other!r} and {meaning!r}.")
        return self

    @model_validator(mode="after")
    def _tools_have_their_own_names(self) -> Self:
        names = [tool.name for tool in self.tools]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"tools: {twice!r} is defined twice.")
        return self

    @model_validator(mode="after")
    def _corrections_fit_their_slots(self) -> Self:
        if not self.slots or not self.corrections:
            return self
        lexicon = Lexicon(self.aliases)
        for dialogue, slots in self.corrections.items():
            for name, values in slots.items():
                rule = self.rule_for(name)
                if rule is None:
                    raise ValueError(f"corrections.{dialogue}: {name!r} is not in `slots`. {nearest(name, self.slots)}")
                for value in values:
                    parsed = parse(*lexicon.split(f"at {value}"), UNITS)
                    figures = parsed.times or parsed.numbers
                    if not {"time": parsed.times, "count": figures, "money": figures}.get(rule.kind, True):
                        raise ValueError(f"corrections.{dialogue}.{name}: {value!r} is not a {rule.kind} value.")
        return self

    def rule_for(self, slot: str) -> SlotRule | None:
        matching = (rule for pattern, rule in self.slots.items() if fnmatchcase(slot, pattern))
        return self.slots.get(slot) or next(matching, None)

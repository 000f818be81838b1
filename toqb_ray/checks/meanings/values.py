"""A meaning as the separate things that a text must say, each with its argument in the gold."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.compiled import SlotType
from toqb_ray.checks.meanings.compiled import CompiledMeaningRules
from toqb_ray.checks.meanings.rules import Attribute
from toqb_ray.checks.parsing.dates import iso_day
from toqb_ray.checks.parsing.parser import ParsedText
from toqb_ray.checks.text.lexicon import Terms
from toqb_ray.checks.values.keys import Key, keys_of, typed
from toqb_ray.checks.verdict import Argument, Evidence
from toqb_ray.corpora.meanings import Meaning

YEAR = re.compile(r"\d{4}")


class MeaningValue(Struct, frozen=True, gc=False):
    argument: Argument
    """One member of a list. Its text is empty if the meaning asks about the attribute."""
    attribute: Attribute
    type: SlotType
    """What it is sought as. A name is sought by its `terms`, and the rest by their `keys`."""
    keys: list[Key]
    terms: Terms


def values_of(meaning: Meaning, rules: CompiledMeaningRules) -> Iterator[MeaningValue]:
    members = dict(_members(meaning, rules))
    sizes, seen = Counter(name for name, _ in members), Counter[str]()
    for (name, text), evidence in members.items():
        said = text.removesuffix("Z").removesuffix("T00:00:00") if iso_day(text) else text
        attribute, parsed = rules.attribute(name), rules.parse(said)
        type_ = SlotType("date") if _is_a_date(parsed) and not rules.declared(name) else rules.type_of(name, text)
        keys = keys_of(text, type_, rules)
        value = typed(text, type_, keys)
        sought = _sought_as(parsed, type_, keys)
        # With no slot to say what it counts, a number would lose its unit, its sign or its leading zeros.
        if type_.kind in ("count", "money") and not (rules.declared(name) and sought.kind != "name"):
            value, sought = value if str(value) == text.replace(",", "") else text, SlotType("name")
        path = (name, seen[name]) if attribute.listed or sizes[name] > 1 else (name,)
        seen[name] += 1
        argument = Argument(path, value, name, text, type_.kind, True, evidence)
        yield MeaningValue(argument, attribute, sought, keys, tuple(parsed.plain))


def _members(meaning: Meaning, rules: CompiledMeaningRules) -> Iterator[tuple[tuple[str, str], Evidence]]:
    source = str(meaning)
    for name, whole in meaning.details:
        delimiters = [(f"{name}[", "]"), (f"| {name} | ", ")"), ("(", " |")]
        at = next(
            source.index(lead + whole + end) + len(lead) for lead, end in delimiters if lead + whole + end in source
        )
        for part in whole.split(",") if rules.attribute(name).listed else [whole]:
            if (text := part.strip()) or not whole:
                start = at + part.index(text)
                yield (name, text), Evidence(0, start, start + len(text))
            at += len(part) + 1


def _is_a_date(parsed: ParsedText) -> bool:
    """Whether the text is one date, and nothing else but its year."""
    rest = [parsed.terms[: date.start] + parsed.terms[date.end :] for date in parsed.dates]
    return len(rest) == 1 and all(term == "," or YEAR.fullmatch(term) for term in rest[0])


def _sought_as(parsed: ParsedText, type_: SlotType, keys: list[Key]) -> SlotType:
    """A value that its kind would read only in part must be given as it stands, as a name is."""
    match type_.kind:
        case "flag" | "time" if keys or not parsed.terms:
            return type_
        case "date" if _is_a_date(parsed):
            return type_
        case "count" | "money" if len(parsed.numbers) == 1:
            return replace(type_, cues=frozenset({parsed.numbers[0].unit} - {""}))
    return replace(type_, kind="name")

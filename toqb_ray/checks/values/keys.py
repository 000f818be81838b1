"""Reduces a value to keys that are the same in any wording, and finds those keys in a parsed text."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date
from functools import lru_cache

from toqb_ray.checks.compiled import CompiledRules, SlotType
from toqb_ray.checks.parsing.dates import day_meant, is_day, iso_day, wordings_of
from toqb_ray.checks.parsing.names import NameMention, core_of
from toqb_ray.checks.parsing.numbers import PEOPLE, NumberMention, described_unit
from toqb_ray.checks.parsing.parser import ParsedText
from toqb_ray.checks.parsing.polarity import NEGATORS
from toqb_ray.checks.parsing.spans import Span
from toqb_ray.checks.text.english import ARTICLES, COMMON, PUNCTUATION, term_of
from toqb_ray.checks.text.identifiers import spellings_of
from toqb_ray.checks.text.lexicon import VALUE_CACHE_SIZE, Terms
from toqb_ray.checks.verdict import Scalar

Key = int | str | bool | Terms
"""Minutes for a time, digits for a number, a truth for a flag, and terms for the rest. Any key states the value."""

DONT_CARE = frozenset({"dontcare", "dont care", "don't care", "do n't care", "none", "not mentioned", "any", ""})
_ON_24_HOURS = re.compile(r"\d\d:\d\d")
_ISO_TIME = re.compile(
    r"(?:\d{4}-\d\d-\d\d[T ]|(?=\d\d:\d\d[:Z+]))(\d\d:\d\d)(?::\d\d(?:\.\d+)?)? ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)?"
)
_TRUTHS = {"yes": True, "true": True, "free": True, "1": True, "no": False, "false": False, "0": False}
_HEADCOUNTS = {"1": "solo", "2": "duo"}
_ACCOMPANIED = term_of("accompanied")
_SIGNIFICANT = ("without", "next")
"""Common words that still change a value."""
FILLERS = ARTICLES | PUNCTUATION | {"of", "and", "on", "in", "for", "some"}


def keys_of(text: str, type_: SlotType, rules: CompiledRules, today: date | None = None) -> list[Key]:
    """Empty if the text is no value of this kind."""
    match type_.kind:
        case "time":
            times = rules.parse_value(f"at {(clock := clock_of(text))}").times
            return list(times[0].minutes[: 1 if _ON_24_HOURS.fullmatch(clock) else None]) if times else []
        case "count" | "money":
            return list(amounts_in(rules.parse_value(text))[:1])
        case "flag":
            truth = _TRUTHS.get(text.strip().lower())
            return [] if truth is None else [truth]
        case "identifier":
            return [(code,) for code in spellings_of(text)]
        case "name":
            return [core] if (core := core_of(rules.lexicon.terms(text), rules.generic)) else []
        case "date" if dates := rules.parse_value(f"on {text}").dates:
            day = iso_day(text) or (today and day_meant(dates[0].key, today))
            return [*wordings_of(day, today)] if day else [dates[0].key]
    terms = rules.parse_value(text.replace("_", " ")).plain
    if type_.kind == "items":
        terms = ["without" if term in NEGATORS else term for term in terms if term != "1"]
    content = [term for term in terms if term not in COMMON or term in _SIGNIFICANT]
    content = content or [term for term in terms if term not in FILLERS]
    return [tuple(sorted(set(content)))] if content else []


@lru_cache(VALUE_CACHE_SIZE)
def keys_of_all(
    spellings: tuple[str, ...], type_: SlotType, rules: CompiledRules, today: date | None
) -> tuple[Key, ...]:
    """The keys of all the spellings of one value."""
    each = [keys_of(spelling, type_, rules, today) for spelling in spellings]
    if type_.kind == "time":  # "8:30" beside "08:30" is the morning
        exact = {keys[0] for keys in each if len(keys) == 1}
        each = [[key for key in keys if key in exact] or keys for keys in each]
    return tuple(dict.fromkeys(key for keys in each for key in keys))


def typed(text: str, type_: SlotType, keys: list[Key]) -> Scalar:
    """The value as gold has it: a boolean, a time on the 24-hour clock, a number, or else the text."""
    match type_.kind, keys:
        case "flag", [bool(truth)]:
            return truth
        case "time", [int(minutes)]:
            return f"{minutes // 60:02}:{minutes % 60:02}"
        case "count" | "money", [str(digits), *_]:
            with suppress(ValueError):
                return int(digits) if digits.isdecimal() else float(digits)
    return text


def find(keys: Collection[Key], type_: SlotType, text: ParsedText) -> list[Span]:
    """Where a text mentions the value, in whatever role and whether or not it denies it."""
    match type_.kind:
        case "name" | "identifier":
            return find_name(keys, text.names)
        case "time":
            return [one.span for one in text.times if one.minutes[0] in keys or one.minutes[-1] in keys]
        case "count" | "money":
            return _find_number(keys, type_, text)
        case "flag":
            return sorted((at, at + 1) for cue in type_.cues for at in text.positions(cue))
    search = _find_date if type_.kind == "date" else _find_terms
    return [span for key in keys if isinstance(key, tuple) for span in search(key, text)]


def find_name(keys: Collection[Key], names: list[NameMention]) -> list[Span]:
    return [name.span for name in names if name.core in keys]


def unit_of(term: str) -> str:
    """Tickets and seats are as many as the people."""
    return PEOPLE if term in ("ticket", "seat") else term


def clock_of(text: str) -> str:
    """The 15:00 of 2027-01-02T15:00:00+01:00. Any other text stays as it is."""
    return stamp[1] if (stamp := _ISO_TIME.fullmatch(text)) else text


def implied_headcounts(text: ParsedText) -> set[str]:
    """One person for "just me", two for "me and my wife", four for "myself and three friends"."""
    counts = {number for number, term in _HEADCOUNTS.items() if term in text.terms}
    for at in text.positions(_ACCOMPANIED):
        others = next((term for term in text.terms[at + 1 : at + 3] if len(term) == 1 and term.isdecimal()), "1")
        counts.add(str(int(others) + 1))
    return counts


def amounts_in(value: ParsedText) -> list[str]:
    return sorted(implied_headcounts(value)) or [number.value for number in value.numbers]


def _find_number(keys: Collection[Key], type_: SlotType, text: ParsedText) -> list[Span]:
    spans = [one.span for one in text.numbers if one.value in keys and _may_count(one, type_, text)]
    if PEOPLE in type_.cues or not type_.cues:
        spans += [(at, at + 1) for count, term in _HEADCOUNTS.items() if count in keys for at in text.positions(term)]
    if not spans and "1" in keys:  # "a ticket", "a hotel room"
        articles = (at for at, term in enumerate(text.terms) if term in ("a", "an"))
        return [(at, at + 1) for at in articles if described_unit(text.terms[at + 1 : at + 6]) in type_.cues]
    return spans


def _may_count(number: NumberMention, type_: SlotType, text: ParsedText) -> bool:
    """No list of cues has every product, so a number with no known unit may count anything. "One" is a pronoun."""
    if number.unit:
        return not type_.cues or unit_of(number.unit) in map(unit_of, type_.cues)
    return number.value != "1" or not type_.cues or text.terms[number.end : number.end + 1] in ([], ["."])


def _find_date(key: Terms, text: ParsedText) -> list[Span]:
    return [one.span for one in text.dates if one.states(key)] if is_day(key[0]) else _find_terms(key, text)


def _find_terms(key: Terms, text: ParsedText) -> list[Span]:
    """The terms may come in any order, as long as they stand together."""
    terms, reach = text.terms, len(key) + 1
    starts = text.positions(key[0])
    return [(at, at + 1) for at in starts if set(terms[max(at - reach, 0) : at + reach + 1]).issuperset(key)]

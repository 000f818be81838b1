"""A slot's value as something that can be compared, and found in a text, whatever its wording."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from toqb_ray.checks.dates import is_day
from toqb_ray.checks.english import ARTICLES, COMMON, PUNCTUATION, term_of
from toqb_ray.checks.figures import PEOPLE, Number, described_unit
from toqb_ray.checks.lexicon import Terms
from toqb_ray.checks.names import core_of
from toqb_ray.checks.polarity import NEGATORS
from toqb_ray.checks.profile import Profile, SlotType
from toqb_ray.checks.reading import Reading

Span = tuple[int, int]
Key = int | str | bool | Terms
"""Minutes for a time, digits for a number, a truth for a flag, and terms for the rest."""

INDIFFERENT = frozenset({"dontcare", "dont care", "don't care", "do n't care", "none", "not mentioned", "any", ""})
_TRUTHS = {"yes": True, "true": True, "free": True, "no": False, "false": False}
_HEADCOUNTS = {"1": "solo", "2": "duo"}
_ACCOMPANIED = term_of("accompanied")
_TELLING = ("without", "next")
"""Common words that still change a value."""
_FILLERS = ARTICLES | PUNCTUATION | {"of", "and", "on", "in", "for", "some", "food"}


class Value(Struct, gc=False):
    text: str
    keys: list[Key]
    """One for each spelling. Any of them states the value."""

    @property
    def phrases(self) -> list[Terms]:
        return [key for key in self.keys if isinstance(key, tuple)]

    def overlaps(self, other: "Value") -> bool:
        return any(key in other.keys for key in self.keys)


def keys_of(text: str, slot: SlotType, profile: Profile) -> list[Key]:
    """Empty if the text is no value of this kind."""
    match slot.kind:
        case "time":
            times = profile.read(f"at {text}").times
            return list(times[0].minutes) if times else []
        case "count" | "money":
            reading = profile.read(text)
            counts = sorted(implied_headcounts(reading)) or [number.value for number in reading.numbers]
            return list(counts[:1])
        case "flag":
            truth = _TRUTHS.get(text.strip().lower())
            return [] if truth is None else [truth]
        case "name":
            core = core_of(profile.lexicon.terms(text), profile.generic)
            return [core] if core else []
        case "date" if dates := profile.read(f"on {text}").dates:
            return [dates[0].key]
    terms = profile.lexicon.terms(text)
    if slot.kind == "items":
        terms = tuple("without" if term in NEGATORS else term for term in terms if term != "1")
    telling = [term for term in terms if term not in COMMON or term in _TELLING] or [
        t for t in terms if t not in _FILLERS
    ]
    return [tuple(sorted(set(telling)))] if telling else []


def value_of(spellings: Sequence[str], slot: SlotType, profile: Profile) -> Value:
    each = [keys_of(spelling, slot, profile) for spelling in spellings]
    if slot.kind == "time":
        # "8:30" beside "08:30" is the morning.
        exact = {keys[0] for keys in each if len(keys) == 1}
        each = [[key for key in keys if key in exact] or keys for keys in each]
    return Value(spellings[0], list(dict.fromkeys(key for keys in each for key in keys)))


def find(keys: Iterable[Key], slot: SlotType, reading: Reading) -> list[Span]:
    """Where a text mentions the value, in whatever role and whether or not it denies it."""
    match slot.kind:
        case "name":
            return [(name.start, name.end) for name in reading.names if name.core in keys]
        case "time":
            return [
                (time.start, time.end) for time in reading.times if time.minutes[0] in keys or time.minutes[-1] in keys
            ]
        case "count" | "money":
            return _find_number(keys, slot, reading)
        case "flag":
            return sorted((at, at + 1) for cue in slot.cues for at in reading.positions(cue))
    search = _find_date if slot.kind == "date" else _find_terms
    return [span for key in keys if isinstance(key, tuple) for span in search(key, reading)]


def _find_number(keys: Iterable[Key], slot: SlotType, reading: Reading) -> list[Span]:
    spans = [
        (number.start, number.end)
        for number in reading.numbers
        if number.value in keys and (not slot.cues or number.unit in slot.cues or _is_bare(number, reading))
    ]
    if PEOPLE in slot.cues:
        implied = [term for number, term in _HEADCOUNTS.items() if number in keys]
        spans += [(at, at + 1) for term in implied for at in reading.positions(term)]
    return spans


def implied_headcounts(reading: Reading) -> set[str]:
    """One person for "just me", two for "me and my wife", four for "myself and three friends"."""
    counts = {number for number, term in _HEADCOUNTS.items() if term in reading.terms}
    for at in reading.positions(_ACCOMPANIED):
        others = next((term for term in reading.terms[at + 1 : at + 3] if len(term) == 1 and term.isdecimal()), "1")
        counts.add(str(int(others) + 1))
    return counts


def find_single(slot: SlotType, reading: Reading) -> list[Span]:
    """Where "a ticket" or "a hotel room" says that there is one."""
    terms = reading.terms
    articles = (at for at, term in enumerate(terms) if term in ("a", "an"))
    return [(at, at + 1) for at in articles if described_unit(terms[at + 1 : at + 6]) in slot.cues]


def _is_bare(number: Number, reading: Reading) -> bool:
    """Nothing says what it counts. "One" alone is more often a pronoun."""
    following = reading.terms[number.end : number.end + 1]
    return not number.unit and COMMON.issuperset(following) and (number.value != "1" or following in ([], ["."]))


def _find_date(key: Terms, reading: Reading) -> list[Span]:
    if not is_day(key[0]):
        return _find_terms(key, reading)
    return [(date.start, date.end) for date in reading.dates if date.states(key)]


def _find_terms(key: Terms, reading: Reading) -> list[Span]:
    """The terms may come in any order, as long as they stand together."""
    terms, reach = reading.terms, len(key) + 1
    starts = reading.positions(key[0])
    return [(at, at + 1) for at in starts if set(terms[max(at - reach, 0) : at + reach + 1]).issuperset(key)]

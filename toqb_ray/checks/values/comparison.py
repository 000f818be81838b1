"""Whether an assistant's value is the gold one.

It starts from the keys that find a value in a query. Those ignore a "not", a unit and a second value, which other
checks catch in a query. Here nothing else would, so each of them counts.
"""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from itertools import product, starmap

from toqb_ray.checks.compiled import CompiledRules, SlotType
from toqb_ray.checks.parsing.dates import ISO_DAY
from toqb_ray.checks.parsing.names import NameMatcher
from toqb_ray.checks.parsing.numbers import PEOPLE, SCALES
from toqb_ray.checks.parsing.parser import ParsedText
from toqb_ray.checks.parsing.polarity import NEGATORS
from toqb_ray.checks.parsing.roles import BOUND_WORDS
from toqb_ray.checks.text.english import PUNCTUATION, term_of
from toqb_ray.checks.text.identifiers import spellings_of
from toqb_ray.checks.values.abbreviations import abbreviated
from toqb_ray.checks.values.days import Day, calendar_days, day_of, days_in
from toqb_ray.checks.values.keys import (
    DONT_CARE,
    FILLERS,
    Key,
    amounts_in,
    clock_of,
    find,
    keys_of,
    unit_of,
)
from toqb_ray.checks.values.literals import is_cut_alike, keeps_labels, same_literal
from toqb_ray.checks.values.qualifiers import (
    PERCENT,
    bounds_around,
    bounds_in,
    scales_in,
    signs_in,
    with_bounds_in_words,
)

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.[0-9]+)?(?:e[-+][0-9]{1,3})?")
_BARE_FRACTION = re.compile(r"^(?=\.\d)")
_NEGATIVE = re.compile(r"[$£€]?(?:[-\u2212]|minus )[$£€]?\.?\d", re.IGNORECASE)
_EXCEPTING = re.compile(r"\b(?:any\w*(?: \w+)? but|other than|apart from|besides)\b", re.IGNORECASE)
_REGION_CODE = re.compile("[A-Z]{2,3}")
_PLACE_SLOT = re.compile(
    r"(?:city|town|location|destination|origin|where|place|area|airport|station)[^.]*$", re.IGNORECASE
)
_SIGNIFICANT = frozenset({"1", "on", "off"})
_UNIT_LETTER = re.compile(r"(?<=\d) ?([dghlmstvw])\b")
_NEVER_ONE_LETTER = frozenset({"mg", "mcg", "ml", "mm", "lb", "lbs"})
_CURRENCY_SIGN = "Sc"


def same_value(
    rules: CompiledRules, slot: str, gold: str, given: str, today: date | None = None, query: str = ""
) -> bool:
    """As "3 pm" and "15:00" are. The query, if there is one, says what the gold leaves open, such as its currency."""
    gold, given = (_BARE_FRACTION.sub("0", text.strip()) for text in (gold, given))
    plain = gold.lower(), given.lower()
    if plain[0] == plain[1] or DONT_CARE.issuperset(plain):
        return True
    type_ = rules.type_of(slot, gold)
    if type_.kind in ("name", "choice") and not rules.declared(slot) and calendar_days(gold):
        type_ = SlotType("date")
    return _ValueComparison(rules, slot, type_, gold, given, today or rules.source.today, query).holds()


def is_stated(rules: CompiledRules, slot: str, value: str, today: date | None, query: str) -> bool:
    """Whether the query gives the value, and does not deny it."""
    type_, spelling = rules.type_of(slot, value), rules.lexicon.terms(value)
    codes = spellings_of(value) if type_.kind == "identifier" else ()
    names = NameMatcher([spelling] * (type_.kind == "name"), rules.generic, codes)
    text = rules.parse(query, names)
    keys = keys_of(value, type_, rules, today or rules.source.today)
    starts = [start for start, _ in find(keys, type_, text)] if keys else []
    if type_.kind == "flag" and keys == [False]:
        return not text.negated.isdisjoint(starts)
    if type_.kind == "choice" and spelling:  # the keys of a long text lie too far apart to be found
        starts += (at for at in range(len(text.plain)) if tuple(text.plain[at : at + len(spelling)]) == spelling)
    return any(map(text.affirms, starts))


@dataclass
class _ValueComparison:
    rules: CompiledRules
    slot: str
    type: SlotType
    gold: str
    given: str
    today: date | None
    query: str

    def holds(self) -> bool:
        kind, texts = self.type.kind, (self.gold, self.given)
        if kind != "date" and (same := same_literal(self.slot, *texts)) is not None:
            return same
        if kind not in ("time", "date", "flag") and all(map(_NUMBER.fullmatch, texts)):
            return len({Decimal(text.replace(",", "")) for text in texts}) == 1
        if kind in ("identifier", "flag"):
            return not set(self._keys(self.gold)).isdisjoint(self._keys(self.given)) and is_cut_alike(*texts)
        if kind not in ("time", "date") and not (
            keeps_labels(self.slot, *texts) and keeps_labels(self.slot, *texts[::-1])
        ):
            return False
        if self._polarity(self.gold) != self._polarity(self.given) or self._bounds_are_opposed():
            return False
        ours, theirs = (_timestamp(text.upper()) for text in texts)
        if ours and theirs and ours.tzinfo and theirs.tzinfo and ours.utcoffset() != theirs.utcoffset():
            return ours == theirs
        if kind in ("time", "date", "count", "money") and (self._adds_a_bound() or self._ranges_differ()):
            return False
        if kind in ("name", "choice") and signs_in(self.gold) != signs_in(self.given):
            return False
        if kind not in ("time", "date") and abbreviated(self.gold) == abbreviated(self.given):
            return True
        by_kind = {"name": self._names, "time": self._times, "date": self._days}
        by_kind |= {"count": self._amounts, "money": self._amounts}
        same = by_kind[kind]() if kind in by_kind else None
        return self._words() if same is None else same

    def _names(self) -> bool:
        """As in a query, "Paris" will do for "Paris, France". An answer may add a code, or what the query has."""
        short, _, region = self.given.partition(", ")
        may_add = _REGION_CODE.fullmatch(region) or self.given.casefold() in self.query.casefold()
        pairs = [(self.gold, self.given), *[(self.gold, short)] * bool(may_add)]
        first, _, rest = self.gold.partition(", ")
        if rest and self._may_drop(rest):
            pairs.append((first, self.given))
        return any(starmap(self._same_name, dict.fromkeys(pairs)))

    def _may_drop(self, rest: str) -> bool:
        """What follows a name's comma, if it is a region or the query lacks it. Not a street, nor a first name."""
        terms = set(self.rules.lexicon.terms(rest)) - FILLERS
        if _REGION_CODE.fullmatch(rest) or (self.query and terms.isdisjoint(self._said.plain)):
            return True
        return bool(self.type.role or _PLACE_SLOT.search(self.slot)) and not re.search(r"\d", self.gold)

    def _same_name(self, *texts: str) -> bool:
        spellings = [self.rules.lexicon.terms(text.replace("_", " ")) for text in texts]
        cores = set(NameMatcher(spellings, self.rules.generic).cores.values())
        if len(cores) != 1 or not spellings[0]:
            return False
        return all(self._same_ending(term, *map(self._parsed, texts)) for term in cores.pop())

    def _same_ending(self, term: str, ours: ParsedText, theirs: ParsedText) -> bool:
        """William and Williams have one stem. The query's form will do where it lacks the gold's."""
        wanted, got = _forms_of(term, ours), _forms_of(term, theirs)
        if not (wanted and got) or wanted & got:
            return True
        said = _forms_of(term, self._said)
        return bool(got & said) and not wanted & said

    def _times(self) -> bool | None:
        """None, here and below, if the gold is not one value of its kind, as "the morning" is no time."""
        ours, theirs = (self.rules.parse_value(f"at {clock_of(text)}") for text in (self.gold, self.given))
        if len(ours.times) != 1:
            return None
        if (instant := _timestamp(self.gold)) and instant == _timestamp(self.given):
            return True
        if len(theirs.times) != 1 or ("or" in theirs.plain and "or" not in ours.plain):
            return False
        wanted, got = self._keys(self.gold), self._keys(self.given)
        # Where the half of the day is open, the literal reading counts, unless the query allows the other.
        heard = {one for time in self._said.times for one in time.minutes if one in wanted} if wanted[1:] else set()
        if wanted != got and got[0] not in (heard or wanted[:1]):
            return False
        if not self._readings(self.gold) or (self.query and not self._said.dates):
            return True
        return bool(self._same_day()) if self._readings(self.given) else not self.query

    def _days(self) -> bool | None:
        ours, theirs = (self.rules.parse_value(clock_of(text)).times for text in (self.gold, self.given))
        if ours and theirs and ours[0].minutes != (0,) and set(ours[0].minutes).isdisjoint(theirs[0].minutes):
            return False
        return self._same_day()

    def _same_day(self) -> bool | None:
        ours, theirs = self._readings(self.gold), self._readings(self.given)
        if not ours:
            return None
        if len(ours) == len(theirs) == 2:  # 3/6 is not 6/3, whichever way both are read
            ours, theirs = ours[:1], theirs[:1]
        if not self.today:
            return any(one.allows(other) for one in (*ours, *self._as_said(ours[0])) for other in theirs)
        return any(
            one.dates(self.today) & other.dates(self.today)
            for one in ours
            for other in theirs
            if not (one.which == "this" and other.which.startswith("next"))
            if not (other.which == "this" and one.which.startswith("next"))
        )

    def _as_said(self, gold: Day) -> list[Day]:
        """With no today, nobody can know more of the gold's day than the query says."""
        said = [day for one in self._said.dates if (day := day_of(one, self._said)).allows(gold)]
        return sorted(said, key=lambda day: (day.day is None, day.year is None))[:1] if gold.year else []

    def _amounts(self) -> bool | None:
        ours, theirs = self._parsed(self.gold), self._parsed(self.given)
        if not (amounts := amounts_in(ours)):
            return None
        if amounts != amounts_in(theirs) or self._adds_a_scale(ours, theirs):
            return False
        wanted, got = self._units(self.gold), self._units(self.given)
        cues = set(map(unit_of, self.type.cues))
        if not got or any(starmap(_same_unit, product(wanted, got))) or (got & cues and (not wanted or wanted & cues)):
            return True
        said = {number.unit for number in self._said.numbers if number.value == amounts[0] and number.unit}
        if wanted or (cues and any(number.unit and number.unit not in said for number in theirs.numbers)):
            return False
        return not said or PEOPLE in got or not got.isdisjoint(self._units(self.query))

    def _words(self) -> bool:
        """Keys leave out common words, but one such word is not another: "late delivery", "early delivery"."""
        type_ = self.type if self.type.kind == "items" else SlotType("choice")
        ours, theirs = (keys_of(text, type_, self.rules) for text in (self.gold, self.given))
        if not ours or ours != theirs or type_.kind == "items":
            return bool(ours) and ours == theirs
        first, second = self._terms(self.gold), self._terms(self.given)
        one, other = ({*terms} - FILLERS - NEGATORS for terms in (first, second))
        if not (one <= other or other <= one) or _SIGNIFICANT & ({*first} ^ {*second}):
            return False
        shared = {*first} & {*second}
        shorter, longer = sorted(([term for term in terms if term in shared] for terms in (first, second)), key=len)
        return _is_subsequence(shorter, longer)

    def _terms(self, text: str) -> list[str]:
        terms = [term for term in self._parsed(text).plain if term not in PUNCTUATION]
        return terms[terms[:2] == ["on", "the"] :]  # "on the terrace" switches nothing on

    def _adds_a_bound(self) -> bool:
        ours, theirs = (bounds_in(self._parsed(with_bounds_in_words(text)).terms) for text in (self.gold, self.given))
        if theirs <= ours:
            return False
        said = self.rules.parse(with_bounds_in_words(self.query))
        return not theirs <= ours | bounds_around(said, find(self._keys(self.gold), self.type, said))

    def _adds_a_scale(self, ours: ParsedText, theirs: ParsedText) -> bool:
        added = scales_in(theirs) - scales_in(ours)
        if PERCENT in self.type.cues or PERCENT in self.slot.lower():
            added = {one for one in added if one[1] != PERCENT}
        return bool(added) and not added <= scales_in(self._said)

    def _ranges_differ(self) -> bool:
        """A parser of dates takes 2027-03-06/2027-03-09 for its first day."""
        ours, theirs = (list(dict.fromkeys(ISO_DAY.findall(text))) for text in (self.gold, self.given))
        return bool(ours[1:] or theirs[1:]) and ours != theirs

    def _polarity(self, text: str) -> tuple[int, bool]:
        """How many negations it has, and whether it is below zero."""
        is_negative = bool(_NEGATIVE.match(text))
        terms = self._parsed(text).plain[int(is_negative and text[0].isalpha()) :]  # this "minus" denies nothing
        return sum(term in NEGATORS for term in terms) + len(_EXCEPTING.findall(text)), is_negative

    def _bounds_are_opposed(self) -> bool:
        ours, theirs = (
            {bound for bound, words in BOUND_WORDS.items() if not words.isdisjoint(self._parsed(text).plain)}
            for text in (self.gold, self.given)
        )
        return bool(ours and theirs) and ours != theirs

    def _units(self, text: str) -> set[str]:
        """What a text says beside its figures."""
        rules = self.rules
        signs = {
            sign for sign in text if unicodedata.category(sign) == _CURRENCY_SIGN and not rules.lexicon.terms(sign)
        }
        terms = (term for term in self._parsed(text).plain if term in rules.units or rules.is_content_word(term))
        return signs | {*_UNIT_LETTER.findall(text.lower())} | (set(map(unit_of, terms)) - SCALES.keys())

    def _readings(self, text: str) -> tuple[Day, ...]:
        return days_in(text, self.rules.parse_value(f"on {text}"))

    def _keys(self, text: str) -> list[Key]:
        return keys_of(text, self.type, self.rules, self.today)

    def _parsed(self, text: str) -> ParsedText:
        return self.rules.parse_value(text.replace("_", " "))

    @cached_property
    def _said(self) -> ParsedText:
        return self.rules.parse(self.query)


def _forms_of(term: str, text: ParsedText) -> set[str]:
    """The words that have this stem, with a possessive read both ways. An alias or a number has none."""
    words = [word for word, own in zip(text.words, text.plain, strict=True) if own == term == term_of(word)]
    return {form for word in words if term.isalpha() for form in (word.replace("'", ""), word.removesuffix("'s"))}


def _same_unit(*units: str) -> bool:
    """A letter stands for a unit that it begins, as g for gram."""
    short, long = sorted(units, key=len)
    return short == long or (short == long[0] and long not in _NEVER_ONE_LETTER)


def _is_subsequence(some: Sequence[str], every: Sequence[str]) -> bool:
    """In the same order."""
    rest = iter(every)
    return all(term in rest for term in some)


def _timestamp(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return None

"""Whether a given value is the gold one, by the keys that the verifier finds a value by.

Keys pass over a "not", a unit and a second value, which other checks see to in a query. Here each of them counts.
"""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from itertools import starmap

from toqb_ray.checks.compiled import CompiledRules, SlotType
from toqb_ray.checks.matching.values import FILLERS, INDIFFERENT, Key, clock_of, implied_headcounts, keys_of, unit_of
from toqb_ray.checks.text.days import Day, calendar_days, day_of, days_in
from toqb_ray.checks.text.english import listed
from toqb_ray.checks.text.figures import PEOPLE, SCALES
from toqb_ray.checks.text.names import Names
from toqb_ray.checks.text.parsed import ParsedText
from toqb_ray.checks.text.polarity import NEGATORS

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.[0-9]+)?(?:e[-+][0-9]{1,3})?")
_NEGATIVE = re.compile(r"[$£€]?(?:[-\u2212]|minus )[$£€]?\.?\d", re.IGNORECASE)
_EXCEPTING = re.compile(r"\b(?:any\w*(?: \w+)? but|other than|apart from|besides)\b", re.IGNORECASE)
_LEAST, _MOST = listed("least"), listed("most")
_REGION_CODE = re.compile("[A-Z]{2,3}")
_CURRENCY_SIGN = "Sc"


def same_value(
    rules: CompiledRules, slot: str, gold: str, given: str, today: date | None = None, query: str = ""
) -> bool:
    """As "3 pm" and "15:00" are. The query, if there is one, says what the gold leaves open, such as its currency."""
    gold, given = gold.strip(), given.strip()
    plain = gold.lower(), given.lower()
    if plain[0] == plain[1] or INDIFFERENT.issuperset(plain):
        return True
    type_ = rules.type_of(slot, gold)
    if type_.kind in ("name", "choice") and not rules.declared(slot) and calendar_days(gold):
        type_ = SlotType("date")
    return _Comparison(rules, type_, gold, given, today or rules.source.today, query).holds()


@dataclass
class _Comparison:
    rules: CompiledRules
    type: SlotType
    gold: str
    given: str
    today: date | None
    query: str

    def holds(self) -> bool:
        kind, texts = self.type.kind, (self.gold, self.given)
        if kind not in ("time", "date", "flag") and all(map(_NUMBER.fullmatch, texts)):
            return len({Decimal(text.replace(",", "")) for text in texts}) == 1
        if kind in ("identifier", "flag"):
            return not set(self._keys(self.gold)).isdisjoint(self._keys(self.given))
        if self._sense(self.gold) != self._sense(self.given) or self._bounds_are_opposed():
            return False
        by_kind = {"name": self._names, "time": self._times, "date": self._days}
        by_kind |= {"count": self._amounts, "money": self._amounts}
        same = by_kind[kind]() if kind in by_kind else None
        return self._words() if same is None else same

    def _names(self) -> bool:
        """As in a query, "Paris" will do for "Paris, France". An answer may add a code, or what the query has."""
        short, _, region = self.given.partition(", ")
        may_add = _REGION_CODE.fullmatch(region) or self.given.casefold() in self.query.casefold()
        pairs = [(self.gold, self.given), (self.gold.partition(", ")[0], self.given)]
        return any(starmap(self._same_name, dict.fromkeys([*pairs, *[(self.gold, short)] * bool(may_add)])))

    def _same_name(self, *texts: str) -> bool:
        spellings = [self.rules.lexicon.terms(text.replace("_", " ")) for text in texts]
        return len(set(Names(spellings, self.rules.generic).cores.values())) == 1 and bool(spellings[0])

    def _times(self) -> bool | None:
        """None, here and below, if the gold is not one value of its kind, as "the morning" is no time."""
        ours, theirs = (self.rules.parse_value(f"at {clock_of(text)}") for text in (self.gold, self.given))
        if len(ours.times) != 1:
            return None
        if _same_instant(self.gold, self.given):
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
        figures = [sorted(implied_headcounts(one)) or [n.value for n in one.numbers] for one in (ours, theirs)]
        if not figures[0]:
            return None
        if figures[0] != figures[1]:
            return False
        wanted, got = self._units(self.gold), self._units(self.given)
        cues = set(map(unit_of, self.type.cues))
        if not got or not got.isdisjoint(wanted) or (got & cues and (not wanted or wanted & cues)):
            return True
        if wanted or (cues and any(number.unit for number in theirs.numbers)):
            return False
        has_a_unit = any(number.unit for number in self._said.numbers if number.value == figures[0][0])
        return not has_a_unit or PEOPLE in got or not got.isdisjoint(self._units(self.query))

    def _words(self) -> bool:
        """Keys leave out common words, but one such word is not another: "late delivery", "early delivery"."""
        type_ = self.type if self.type.kind == "items" else SlotType("choice")
        ours, theirs = (keys_of(text, type_, self.rules) for text in (self.gold, self.given))
        one, other = (set(self._parsed(text).plain) - FILLERS - NEGATORS - {"1"} for text in (self.gold, self.given))
        return bool(ours) and ours == theirs and (type_.kind == "items" or one <= other or other <= one)

    def _sense(self, text: str) -> tuple[int, bool]:
        """How many denials it has, and whether it is below zero."""
        is_negative = bool(_NEGATIVE.match(text))
        terms = self._parsed(text).plain[int(is_negative and text[0].isalpha()) :]  # this "minus" denies nothing
        return sum(term in NEGATORS for term in terms) + len(_EXCEPTING.findall(text)), is_negative

    def _bounds_are_opposed(self) -> bool:
        one, other = (
            (not _LEAST.isdisjoint(terms), not _MOST.isdisjoint(terms))
            for terms in (self._parsed(self.gold).plain, self._parsed(self.given).plain)
        )
        return any(one) and any(other) and one != other

    def _units(self, text: str) -> set[str]:
        """What a text says beside its figures."""
        rules = self.rules
        signs = {
            sign for sign in text if unicodedata.category(sign) == _CURRENCY_SIGN and not rules.lexicon.terms(sign)
        }
        terms = self._parsed(text).plain
        return signs | {unit_of(term) for term in terms if term in rules.units or rules.tells(term)} - SCALES.keys()

    def _readings(self, text: str) -> tuple[Day, ...]:
        return days_in(text, self.rules.parse_value(f"on {text}"))

    def _keys(self, text: str) -> list[Key]:
        return keys_of(text, self.type, self.rules, self.today)

    def _parsed(self, text: str) -> ParsedText:
        return self.rules.parse_value(text.replace("_", " "))

    @cached_property
    def _said(self) -> ParsedText:
        return self.rules.parse(self.query)


def _same_instant(one: str, other: str) -> bool:
    with suppress(ValueError):
        return datetime.fromisoformat(one) == datetime.fromisoformat(other)
    return False

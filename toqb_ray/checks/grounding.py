"""Does every detail of a query come from the user, or from an offer that the user took?"""

from collections.abc import Iterator, Sequence, Set
from functools import cached_property
from typing import Literal

from msgspec import Struct

from toqb_ray.checks.dates import MONTHS
from toqb_ray.checks.english import ARTICLES, SENTENCE_ENDS, listed, spelled, terms_of
from toqb_ray.checks.evidence import Evidence
from toqb_ray.checks.figures import PEOPLE, Number
from toqb_ray.checks.implied import is_implied
from toqb_ray.checks.questions import Questions
from toqb_ray.checks.reading import Reading
from toqb_ray.checks.turns import Speech
from toqb_ray.checks.values import implied_headcounts
from toqb_ray.checks.verdict import Fault
from toqb_ray.checks.wishes import Wish

_BEFORE_VERB = listed("before_verb")
_BEFORE_INFINITIVE = listed("before_infinitive")
_BEFORE_NOUN = ARTICLES - {"that"}
_OBJECTS = terms_of("the me us my our")
_ABSTRACT = tuple(sorted(spelled("abstract_endings")))
_RANKS = terms_of("first second third fourth fifth")
"""Common words, which are a detail only as a date."""
_MOST_STRAYS = 8


class Stray(Struct, frozen=True, gc=False):
    """A detail with no source in what the user asked for."""

    kind: Literal["word", "time", "number"]
    start: int
    end: int
    text: str
    origin: Literal["system", "example", "nobody"]
    unit: str = ""

    @property
    def fault(self) -> Fault:
        match self.origin:
            case "system":
                return Fault("leaked", f'"{self.text}" comes from the assistant; the user did not ask for it.')
            case "example":
                return Fault("leaked", f'"{self.text}" comes from an example, not from this dialogue.')
        return Fault("invented", f'The user did not say "{self.text}".')


class Grounds:
    def __init__(
        self, evidence: Evidence, wishes: Sequence[Wish], accepted: Sequence[Reading], examples: Reading
    ) -> None:
        profile = evidence.profile
        self._evidence = evidence
        self._profile = profile
        self.examples = examples
        self.questions = Questions(evidence.turns, profile)
        self._terms = set(evidence.speech.terms)
        if not MONTHS.isdisjoint(self._terms):
            self._terms.update(date.key[0] for date in evidence.said.dates)
        if repeated := self._terms & profile.results:
            self._terms -= repeated & self._system_terms
        self._terms |= evidence.names.terms
        self._minutes: set[object] = set()
        self._numbers = {(number.value, number.unit) for number in evidence.said.numbers}
        for reading in accepted:
            self._terms.update(reading.terms)
            self._numbers.update((number.value, number.unit) for number in reading.numbers)
        for wish in wishes:
            self._allow(wish)
        for time in evidence.said.times:
            if self._minutes.isdisjoint(time.minutes):
                self._minutes.update(time.minutes)
        self._numbers.update((count, PEOPLE) for count in implied_headcounts(evidence.said))
        used = {profile.services[term] for term in self._terms & profile.services.keys()}
        used.update(wish.service for wish in wishes)
        self._terms.update(
            term for term, service in profile.services.items() if service in used and term in profile.headings
        )
        if not profile.rules.trust_annotations:
            self._offer_names(wishes)
        self._numbers -= self._results()
        self._values = {value for value, _ in self._numbers}

    @property
    def terms(self) -> Set[str]:
        return self._terms

    def strays(self, query: Reading) -> list[Stray]:
        strays: list[Stray] = []
        for time in query.times:
            if len(strays) >= _MOST_STRAYS:
                break
            if self._minutes.isdisjoint(time.minutes):
                sources = [any(time.minutes[0] == t.minutes[0] for t in text.times) for text in self._others]
                if sources[0] and any(time.minutes[0] in offer.minutes for offer in self.questions.accepted.times):
                    continue
                strays.append(Stray("time", time.start, time.end, query.quote(time.start, time.end), _origin(sources)))
        for number in query.numbers:
            if not self._has(number):
                sources = [
                    any((n.value, n.unit) == (number.value, number.unit) for n in text.numbers) for text in self._others
                ]
                if sources[0] and self._is_accepted(number):
                    continue
                end = number.end + (query.terms[number.end : number.end + 1] == [number.unit])
                text = query.quote(number.start, end)
                strays.append(Stray("number", number.start, end, text, _origin(sources), number.unit))
            if len(strays) >= _MOST_STRAYS:
                break
        unknown = set(query.terms) - self._terms
        if not _RANKS.isdisjoint(unknown):
            days = (date for date in query.dates if date.key[0] in _RANKS and date.key[0] in unknown)
            strays += [Stray("word", day.start, day.end, query.quote(day.start, day.end), "nobody") for day in days]
        if unknown := unknown - self._profile.common:
            strays += self._words(query, unknown)
        return strays[:_MOST_STRAYS]

    def _allow(self, wish: Wish) -> None:
        keys = [key for value in wish.values + wish.outdated for key in value.keys]
        if wish.type.kind == "time":
            self._minutes.update(keys)
        elif wish.type.kind in ("count", "money"):
            self._numbers.update((str(key), unit) for key in keys for unit in wish.type.cues or [""])
        else:
            self._terms.update(term for key in keys if isinstance(key, tuple) for term in key)
        self._terms.update(wish.type.cues, wish.type.implies)

    def _is_accepted(self, number: Number) -> bool:
        amount, offers = (number.value, number.unit), self.questions.accepted.numbers
        return any(amount == (offer.value, offer.unit) for offer in offers) and amount not in self._results()

    def _has(self, number: Number) -> bool:
        if not number.unit:
            # How many of an item is for the tally to judge, which knows that two and one make three.
            tallied = self._profile.has_items and len(number.value) < 3
            return tallied or number.value == "1" or number.value in self._values
        if (number.value, number.unit) in self._numbers:
            return True
        rivals = any(unit == number.unit for _, unit in self._numbers)
        return not rivals and (number.value, "") in self._numbers and (number.value != "1" or number.unit == PEOPLE)

    def _words(self, query: Reading, unknown: set[str]) -> Iterator[Stray]:
        terms = query.terms
        figures = {at for number in query.numbers for at in range(number.start, number.end + 1)}
        runs: list[list[int]] = []
        for at, term in enumerate(terms):
            if term not in unknown or (at in figures and (term[0].isdigit() or term in self._profile.units)):
                continue
            if term in ("hundr", "thousand") or self._is_wording(query, at) or self._is_lent(term):
                continue
            if runs and runs[-1][1] == at:
                runs[-1][1] += 1
            elif len(runs) < _MOST_STRAYS:
                runs.append([at, at + 1])
        for start, end in runs:
            sources = [not set(terms[start:end]).isdisjoint(text.terms) for text in self._others]
            yield Stray("word", start, end, query.quote(start, end).removesuffix(" ."), _origin(sources))

    def _is_lent(self, term: str) -> bool:
        """It is in a question that the user took up, or only rewords what the user said."""
        if term in self._others[0].terms and term in self.questions.terms:
            return True
        if self._profile.has_items or term in self._profile.results:
            return False
        return is_implied(term, self._evidence.speech.words)

    def _is_wording(self, query: Reading, at: int) -> bool:
        term, word = query.terms[at], query.words[at]
        if term == "asap":
            return not query.affirms(at)
        if term in self._profile.results or term in self.examples.terms:
            return False
        # Turning down what the assistant offered adds nothing.
        if not query.affirms(at) and term in self._system_terms:
            return True
        if len(word) > 8 and word.endswith(_ABSTRACT):
            return True
        second, first = ["", "", *query.terms[max(at - 2, 0) : at]][-2:]
        if first in ("am", "be") or (at and query.words[at - 1] in ("i'm", "we're")):
            return word.endswith("ing")
        if first in _BEFORE_VERB or (first == "to" and second in _BEFORE_INFINITIVE):
            return True
        if word.endswith("ed") and query.terms[at + 1 : at + 2] in (["in"], ["with"]):
            return True
        takes_object = first not in _BEFORE_NOUN and not _OBJECTS.isdisjoint(query.terms[at + 1 : at + 2])
        return takes_object and (word.endswith(("ing", "ed")) or first in SENTENCE_ENDS or first in ("", "that"))

    def _offer_names(self, wishes: Sequence[Wish]) -> None:
        """An annotator may not have noted that the user took a name, so the last one offered is allowed."""
        settled = {wish.name for wish in wishes}
        offers = {
            slot.name: slot.values
            for turn in self._evidence.turns
            if turn.speaker == "system"
            for slot in turn.slots
            if slot.name not in settled and (type_ := self._profile.declared(slot.name)) and type_.kind == "name"
        }
        for values in offers.values():
            self._terms.update(self._profile.lexicon.terms(" ".join(values)))

    def _results(self) -> set[tuple[str, str]]:
        return {
            (number.value, number.unit)
            for turn in self._evidence.turns
            for slot in turn.slots
            if (type_ := self._profile.declared(slot.name)) and type_.kind == "result"
            for number in self._profile.read(" ".join(slot.values)).numbers
            if number.unit
        }

    @cached_property
    def _others(self) -> tuple[Reading, Reading]:
        speech = Speech(self._evidence.turns, "system", self._profile)
        return Reading(speech.terms, speech.words, self._profile.units), self.examples

    @cached_property
    def _system_terms(self) -> set[str]:
        return set(self._others[0].terms)


def _origin(sources: list[bool]) -> Literal["system", "example", "nobody"]:
    return "system" if sources[0] else "example" if sources[1] else "nobody"

"""Does every detail of a query come from the user, or from an offer that the user took?

A figure, a code or a name that is nowhere in the dialogue is a certain fault, and so is a result that only the system
gave. Any other new word is a doubt: rules cannot tell a detail from a rewording.
"""

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct
from rapidfuzz import fuzz, process

from toqb_ray.checks.parsing.dates import MONTHS, DateMention, iso_day
from toqb_ray.checks.parsing.numbers import CURRENCIES, PEOPLE, NumberMention, TimeMention
from toqb_ray.checks.parsing.parser import ParsedText
from toqb_ray.checks.requests.conversation import ParsedConversation
from toqb_ray.checks.requests.request import UserRequest
from toqb_ray.checks.text.english import terms_of
from toqb_ray.checks.text.identifiers import compacted, is_identifier
from toqb_ray.checks.values.keys import implied_headcounts, unit_of
from toqb_ray.checks.verdict import Fault

_UNDOING = terms_of("cancel remove")
_OF_RESULTS = CURRENCIES | terms_of("percent minute")
"""The system's figures in these units are prices, forecasts and waiting times."""
_MIXED = re.compile(r"(?=.*\d)[a-z][a-z\d_]{4,}|.+@.+")
_RESEMBLES = 70
_MAX_SPANS, _MAX_FIGURES = 8, 50


class UnsupportedSpan(Struct, frozen=True, gc=False):
    kinds: tuple[str, ...]
    """The kinds of value that it could be a wrong version of."""
    text: str
    fault: Fault


class Grounding:
    """The terms, times and numbers that a query may use."""

    def __init__(self, conversation: ParsedConversation, request: UserRequest, examples: frozenset[str]) -> None:
        """`examples` are the terms of the queries that the prompt shows."""
        self._conversation, self._examples = conversation, examples
        self._rules, self._said = rules, said = conversation.rules, request.said
        self.terms = {*conversation.user.vocabulary, *said.terms}
        self._undoes = any(said.affirms(at) for term in _UNDOING & self.terms for at in said.positions(term))
        if repeated := self.terms & rules.results:
            self.terms -= repeated & conversation.system.vocabulary
        self.terms |= _UNDOING if self._undoes else set()
        self._minutes: set[object] = {minutes for time in said.times for minutes in time.minutes}
        self._numbers = {(one.value, unit_of(one.unit)) for one in said.numbers}
        self._numbers.update((count, PEOPLE) for count in implied_headcounts(said))
        self._numbers -= {pair for pair in self._numbers if pair[1] in _OF_RESULTS and self._is_result(pair[0])}
        used = {rules.services[term] for term in self.terms & rules.services.keys()}
        for requirement in request.requirements:
            used.add(requirement.service)
            type_ = requirement.type
            if type_.kind == "date" and (day := iso_day(requirement.argument.text)):
                self._numbers.add((str(day.year), ""))
            for value in requirement.values + requirement.withdrawn:
                for key in value.keys if request.source == "calls" or not value.argument.inferred else ():
                    self.terms.update(type_.cues, type_.implies, key if isinstance(key, tuple) else ())
                    if isinstance(key, str):
                        self._numbers.update((key, unit_of(unit)) for unit in type_.cues or [""])
                    elif type_.kind == "time":
                        self._minutes.add(key)
        self.terms.update(term for term in rules.headings if rules.services.get(term) in used)

    def unsupported(self, query: ParsedText, text: str) -> list[UnsupportedSpan]:
        spans = [self._time(query, one) for one in query.times[:_MAX_FIGURES] if self._minutes.isdisjoint(one.minutes)]
        spans += [self._number(query, one) for one in query.numbers[:_MAX_FIGURES] if not self._has(one)]
        spans += [self._date(query, one) for one in query.dates[:_MAX_FIGURES] if one.key[0] not in self.terms]
        spans += [self._words(query, text, *run) for run in self._new_words(query)]
        return [span for span in spans if span][:_MAX_SPANS]

    def reversals(self, query: ParsedText) -> Iterator[Fault]:
        """A thing that the user only ever turned down, and the query asks for, or the other way round."""
        if self._undoes and all(term not in _UNDOING or at in query.negated for at, term in enumerate(query.terms)):
            yield Fault("wrong_action", "The user asks to cancel or remove something, and the query does not.")
        if not (denied := {text.terms[at] for text in (query, self._said) for at in text.negated}):
            return
        for term in dict.fromkeys(term for term in query.terms if term in denied and self._rules.is_content_word(term)):
            ours, theirs = _polarities(query, term), _polarities(self._said, term)
            if theirs and ours.isdisjoint(theirs) and (False in ours or term not in self._conversation.accepted.terms):
                word, how = query.words[query.terms.index(term)], "turns down" if False in ours else "asks for"
                yield Fault("negation", f'The query {how} "{word}", and the user does the opposite.')

    def _time(self, query: ParsedText, time: TimeMention) -> UnsupportedSpan | None:
        def is_in(text: ParsedText) -> bool:
            return any(not set(time.minutes).isdisjoint(one.minutes) for one in text.times)

        system = self._conversation.system_said
        if (leaked := is_in(system)) and is_in(self._conversation.accepted):
            return None
        # A bare "3" may have answered "What time?", and "in an hour" is a time too.
        hours = {str(hour) for minutes in time.minutes for hour in (minutes // 60, (minutes // 60 - 1) % 12 + 1)}
        hours |= {f"{hour}{time.minutes[0] % 60:02}" for hour in hours}
        bare = {one.value for text in (self._said, system) for one in text.numbers if one.unit in ("", "hour", PEOPLE)}
        derived = not bare.isdisjoint(hours) or not self.terms.isdisjoint(("hour", "minut"))
        plain = time.end - time.start > 1 or ":" in query.words[time.start]
        return self._span(("time",), query.quote(time.start, time.end), leaked, plain and not (leaked or derived))

    def _has(self, number: NumberMention) -> bool:
        """Whether the user gave the number, with this unit or one that does not conflict."""
        value, unit = number.value, unit_of(number.unit)
        if not unit:  # how many of an item is for the order to say, which knows that two and one make three
            counts_items = self._rules.has_items and len(value) < 3
            return counts_items or value == "1" or any(value == known for known, _ in self._numbers)
        bare = (value, "") in self._numbers and (value != "1" or unit == PEOPLE)
        return (value, unit) in self._numbers or (bare and (unit in CURRENCIES or not self._counts(unit)))

    def _counts(self, unit: str) -> bool:
        return any(unit == known for _, known in self._numbers)

    def _number(self, query: ParsedText, number: NumberMention) -> UnsupportedSpan | None:
        def is_in(text: ParsedText) -> bool:
            return any(one.value == number.value and unit_of(one.unit) in (unit, "") for one in text.numbers)

        system, unit, digits = self._conversation.system_said, unit_of(number.unit), compacted(number.value)
        leaked, result = is_in(system), self._is_result(number.value)
        if leaked and not result and is_in(self._conversation.accepted):
            return None
        text = query.quote(number.start, number.end + (query.terms[number.end : number.end + 1] == [number.unit]))
        if number.value in self._said.plain:
            sure = False
        elif leaked:
            sure = result or unit in _OF_RESULTS or "." in number.value or is_identifier(number.value)
        elif len(digits) < 3:  # it may be a sum, or the head count of "me and the kids"
            counted = unit and unit != PEOPLE and self._counts(unit) and not self._rules.has_items
            sure = bool(counted or unit in CURRENCIES) and number.value not in system.plain
        else:  # a year may be the dialogue's own
            sure = digits not in self._compacted_turns and not (len(digits) == 4 and digits.startswith("20"))
        return self._span(("count", "money", "identifier"), text, leaked, sure)

    def _date(self, query: ParsedText, day: DateMention) -> UnsupportedSpan | None:
        name, system = day.key[0], self._conversation.system_said
        if (leaked := name in system.terms) and name in self._conversation.accepted.terms:
            return None
        # From "tomorrow" a model may work out a weekday, and from a weekday a day of the month.
        styles = {_style(one) for one in self._said.dates if one.key[0] != "today"}
        anywhere = name.removesuffix("th") in self._compacted_turns
        sure = (
            styles == {_style(day)} != {"relative"}
            and not anywhere
            and (name[0].isalpha() or bool(MONTHS & {*day.key}))
        )
        return self._span(("date",), query.quote(day.start, day.end), leaked, sure and not leaked)

    def _new_words(self, query: ParsedText) -> list[list[int]]:
        """The start and end of each run of words that the user neither said nor accepted."""
        if not (unknown := set(query.terms) - self.terms - self._rules.common):
            return []
        unknown -= (set(self._conversation.accepted.terms) - self._rules.results) | CURRENCIES
        figures = {at for one in query.numbers for at in range(one.start, one.end + bool(one.unit))}
        figures.update(at for one in query.dates if one.key[0] not in self.terms for at in range(one.start, one.end))
        runs: list[list[int]] = []
        for at, term in enumerate(query.terms):
            if term not in unknown or at in figures:
                continue
            # Turning down what the assistant offered adds nothing.
            if not query.affirms(at) and term in self._conversation.system.vocabulary:
                continue
            if runs and runs[-1][1] == at:
                runs[-1][1] += 1
            else:
                runs.append([at, at + 1])
        return runs[:_MAX_SPANS]

    def _words(self, query: ParsedText, written: str, start: int, end: int) -> UnsupportedSpan:
        terms, words, text = set(query.terms[start:end]), query.words[start:end], query.quote(start, end)
        leaked = not terms.isdisjoint(self._conversation.system.vocabulary)
        if codes := list(filter(_MIXED.fullmatch, words)):
            said = " ".join(compacted(turn.text) for turn in self._conversation.turns if turn.speaker == "user")
            return self._span(("identifier",), text, leaked, any(compacted(code) not in said for code in codes))
        if terms & _UNDOING:
            return UnsupportedSpan((), text, Fault("wrong_action", f'The user did not ask for "{text}".'))
        if terms & self._examples and not leaked:
            return UnsupportedSpan(
                (), text, Fault("leaked", f'"{text}" comes from an example, not from this dialogue.')
            )
        sure = not leaked and any(self._is_a_new_name(word, written) for word in words[:1])
        return self._span(("name", "choice", "items"), text, leaked, sure)

    def _is_a_new_name(self, word: str, written: str) -> bool:
        """Not a region after its town, a corrected typo, or what "SF" stands for."""
        if self._rules.has_items or not re.search(rf"\b[a-z]+ {re.escape(word.capitalize())}\b", written):
            return False
        known = [*self._said.words, *self._conversation.system.words]
        initials = re.findall(
            r"\b([A-Z])[A-Z.]{1,3}\b|\b([b-df-hj-np-tv-z])[b-df-hj-np-tv-z]{1,2}\b",
            " ".join(turn.text for turn in self._conversation.turns),
        )
        abbreviated = word[0] in "".join(map("".join, initials)).lower() or any(
            len(one) > 2 and word.startswith(one) and self._rules.is_content_word(one) for one in known
        )
        return not abbreviated and process.extractOne(word, known, scorer=fuzz.ratio, score_cutoff=_RESEMBLES) is None

    def _span(self, kinds: tuple[str, ...], text: str, leaked: bool, sure: bool) -> UnsupportedSpan:
        certain = sure and self._conversation.in_english
        if leaked:
            detail = f'"{text}" comes from the assistant; the user did not ask for it.'
            return UnsupportedSpan(kinds, text, Fault("leaked", detail, certain))
        return UnsupportedSpan(kinds, text, Fault("invented", f'The user did not say "{text}".', certain))

    def _is_result(self, number: str) -> bool:
        results = (slot for turn in self._conversation.turns for slot in turn.slots if self._rules.is_result(slot.name))
        return any(number in self._rules.lexicon.terms(" ".join(slot.values)) for slot in results)

    @cached_property
    def _compacted_turns(self) -> str:
        return " ".join(compacted(turn.text.replace("@", " ")) for turn in self._conversation.turns)


def _polarities(text: ParsedText, term: str) -> set[bool]:
    return {sense for at in text.positions(term) for sense in (at not in text.negated, text.affirms(at))}


def _style(day: DateMention) -> str:
    return "numbered" if day.key[0][0].isdigit() else "relative" if day.key[0] in ("today", "tomorrow") else "weekday"

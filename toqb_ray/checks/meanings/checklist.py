"""A text against one meaning: its faults, and its gold."""

import re
from collections.abc import Iterable, Iterator, Set

from msgspec.structs import replace

from toqb_ray.checks.form import form_faults, loops
from toqb_ray.checks.meanings.acts import act_faults
from toqb_ray.checks.meanings.additions import FUNCTION_WORDS, addition_faults, specifics
from toqb_ray.checks.meanings.compiled import WORDS, CompiledMeaningRules
from toqb_ray.checks.meanings.matching import ValueOutcome, fault, known_values, mentions, outcome, rivals
from toqb_ray.checks.meanings.phrases import framing, phrase_positions
from toqb_ray.checks.meanings.rules import Intent
from toqb_ray.checks.meanings.values import MeaningValue, values_of
from toqb_ray.checks.parsing.names import NameMatcher
from toqb_ray.checks.parsing.parser import ParsedText
from toqb_ray.checks.parsing.polarity import NEGATORS
from toqb_ray.checks.parsing.spans import Span
from toqb_ray.checks.replies import unwrapped
from toqb_ray.checks.text.english import COMMON, terms_of
from toqb_ray.checks.text.lexicon import words_in
from toqb_ray.checks.verdict import Call, Fault, Verdict, certain_first
from toqb_ray.corpora.io.rows import column_name
from toqb_ray.corpora.meanings import Meaning

_NO_ACT = "describe"
_NOTATION = re.compile(r"\w\[|\[[A-Z]+\]|[=|{}]|[a-z]_[a-z]")
_DEGREES = re.compile(r"°(?: ?F\b)?")
_SHARED_LETTERS = 5
"""Enough to take "directed" for "director"."""
_UNDECLARED = Intent()


class MeaningChecklist:
    def __init__(self, meaning: Meaning, rules: CompiledMeaningRules, examples: Iterable[tuple[str, str]] = ()) -> None:
        """`examples` are the attributes of those shown in the prompt, whose values must not turn up in a text."""
        self._meaning, self._rules = meaning, rules
        self._intent = intent = rules.intents.get(meaning.act, _UNDECLARED)
        self._values = values = list(values_of(meaning, rules))
        self.arguments = tuple(one.argument for one in values if one.argument.text)
        shown = (one for one in values_of(Meaning(attributes=tuple(examples)), rules) if not one.attribute.loose)
        borrowed = [one.terms for one in shown if one.type.kind == "name" and not COMMON.issuperset(one.terms)]
        self._borrowed = {term for terms in borrowed if terms not in rules.values for term in terms} - COMMON
        # All are sought at once and the longest wins, so that "adventure" is not found in "action-adventure".
        own = [one.terms for one in values if one.type.kind == "name"]
        self._names = NameMatcher([*own, *rules.values, *borrowed], rules.generic)
        self._free = rules.free | rules.phrases(intent.asks + intent.about + intent.vocabulary)
        self._allowed = {term for one in values for term in _terms_allowed(one) if not term[0].isdigit()}

    def check(self, candidate: str, cut_off: bool = False) -> Verdict:
        query, rules = unwrapped(candidate), self._rules
        plain = _DEGREES.sub(" degrees ", query).replace("s's", "s")
        parsed = rules.parse(plain, self._names)
        found = [(one, mentions(one, parsed, self._names, rules)) for one in self._values]
        grounded = self._grounded(found, parsed)
        new = self._new(set(specifics(query, parsed, grounded, rules)) - grounded, parsed)
        outcomes = [(one, self._outcome(one, spans, parsed, new)) for one, spans in found]
        added = list(addition_faults(new, parsed, self._borrowed))
        of_values = [result for _, result in outcomes if isinstance(result, Fault)] + added
        faults = [*self._form_faults(query, cut_off), *of_values]
        faults += act_faults(self._meaning.act, self._intent, query, parsed, rules)
        gold = [replace(one.argument, inferred=result != "stated") for one, result in outcomes if one.argument.text]
        accuracy = self._accuracy(outcomes)
        unasked = "?" in query and (self._intent.mood == "statement" or not self._meaning.act)
        return Verdict(
            query,
            certain_first(faults),
            (Call(self._meaning.act or _NO_ACT, tuple(gold)),),
            coverage=accuracy / (1 + unasked),
            verified_by=("slots",) * (not of_values and any(result == "stated" for _, result in outcomes)),
            unchecked=tuple(one.argument.slot for one, result in outcomes if result == "unchecked" and not one.terms),
            measures={
                "semantic_accuracy": accuracy,
                "added_specifics": float(sum(one.kind != "negation" for one in added)),
                "repetition": float(any(one.kind == "repeated" for one in faults)),
                "unasked_question": float(unasked),
            },
        )

    def _grounded(self, found: list[tuple[MeaningValue, list[Span]]], parsed: ParsedText) -> set[int]:
        """The positions of the meaning's values, of the words that frame them, and of its intent's wording."""
        positions = set(phrase_positions(self._free, parsed.plain))
        for value, spans in found:
            positions.update(at for start, end in spans for at in range(start, end))
            positions.update(framing(value.attribute.frames, spans, parsed.terms, self._rules.lexicon))
            for start, _ in spans if value.keys == [False] else ():
                positions.update([at for at in range(start) if parsed.terms[at] in NEGATORS][-1:])
        return positions

    def _new(self, positions: set[int], parsed: ParsedText) -> set[int]:
        """Drops repeats of a value's words, as in a shortened name, unless they are part of another listed value."""
        again = {at for at in positions if parsed.plain[at] in self._allowed}
        for name in (one for one in parsed.names if not self._allowed.issuperset(one.core)):
            again -= {*range(name.start, name.end)}
        return positions - again

    def _outcome(self, value: MeaningValue, spans: list[Span], parsed: ParsedText, new: Set[int]) -> ValueOutcome:
        slot, rules = value.argument.slot, self._rules
        result = outcome(value, spans, parsed, rules)
        if isinstance(result, Fault) and not spans and value.terms:
            for span, certain in rivals(value, parsed, known_values(slot, self._names, rules)):
                if span[0] in new:
                    return fault("wrong_value", value, f'the text gives "{parsed.quote(*span)}"', certain)
        if result == "stated" and any(slot == relation for _, relation, _ in self._meaning.triples):
            wanted = {term[:_SHARED_LETTERS] for term in terms_of(column_name(slot).replace("_", " ")) - FUNCTION_WORDS}
            named = wanted and wanted <= {term[:_SHARED_LETTERS] for term in parsed.terms}
            if not named and not phrase_positions(rules.phrases(value.attribute.topic), parsed.terms):
                return "unchecked"
        return result

    def _form_faults(self, query: str, cut_off: bool) -> Iterator[Fault]:
        words, given = words_in(query), " ".join(one.text for one in self.arguments)
        yield from form_faults(query, words, cut_off, "request" if self._rules.of_requests else "any", given.lower())
        if loops(query, words):
            yield Fault("repeated", "The text repeats itself.", certain=True)
        if mark := next((mark for mark in _NOTATION.findall(query) if mark not in given), None):
            yield Fault("not_a_request", f'The text has the notation of a meaning ("{mark}").', certain=True)

    def _accuracy(self, outcomes: list[tuple[MeaningValue, ValueOutcome]]) -> float:
        """A list is realised when all its members are, and a triple when its subject is named too."""
        lacking = [one for one, result in outcomes if result != "stated"]
        absent = {one.argument.text for one, result in outcomes if isinstance(result, Fault)}

        def realised(name: str, text: str) -> bool:
            own = (one for one in lacking if one.argument.slot == name)
            return not any(one.attribute.listed or one.argument.text == text for one in own)

        given = [realised(name, value) for name, value in self._meaning.attributes]
        given += [realised(relation, end) and subject not in absent for subject, relation, end in self._meaning.triples]
        return sum(given) / len(given) if given else 1.0


def _terms_allowed(value: MeaningValue) -> set[str]:
    own = value.terms if value.type.kind == "name" else ()
    return {*own, *value.type.cues, *value.type.implies, *terms_of(WORDS["roles"].get(value.type.role, ""))}

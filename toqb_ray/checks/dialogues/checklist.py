"""Checks a query against one dialogue's request, and gives its faults and its gold.

`form` asks whether it is a request at all, `matching` and `items` whether it has every value that it must, and
`grounding` whether it has anything more. All read the same parse of the query, and none changes it.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from msgspec.structs import replace

from toqb_ray.checks.dialogues.grounding import Grounding, UnsupportedSpan
from toqb_ray.checks.dialogues.items import ItemMatcher
from toqb_ray.checks.dialogues.matching import Finding, RequirementMatcher, fault
from toqb_ray.checks.dialogues.scopes import ServiceScopes
from toqb_ray.checks.form import Transcript, form_faults
from toqb_ray.checks.parsing.parser import ParsedText, parse
from toqb_ray.checks.replies import unwrapped
from toqb_ray.checks.requests.conversation import ParsedConversation
from toqb_ray.checks.requests.request import Requirement, UserRequest
from toqb_ray.checks.requests.turns import asking_turns
from toqb_ray.checks.text.legibility import is_dictated, is_foreign
from toqb_ray.checks.text.lexicon import Terms, words_in
from toqb_ray.checks.text.spelling import Speller
from toqb_ray.checks.verdict import Argument, Call, Fault, Verdict, certain_first, doubted

_REWORDED = ("choice", "flag", "items")
"""A query may state these in words that the rules do not know, so they stay in the gold unless the judge objects."""
_FIGURES = ("time", "date", "count", "money", "identifier")
_IN_ANY_LANGUAGE = re.compile(r"[0-9]{1,2}:[0-9]{2}|[0-9]{6,}")
"""Smaller figures may be parts of a date or an amount, which each language writes in its own way."""

Findings = list[tuple[Requirement, Finding]]
Found = TypeVar("Found", Finding, UnsupportedSpan)


class DialogueChecklist:
    def __init__(self, conversation: ParsedConversation, request: UserRequest, examples: frozenset[str] = frozenset()):
        """`examples` are the terms of the queries that the prompt shows, which must not turn up in an answer."""
        self.request, self._rules = request, conversation.rules
        self._conversation, self._examples = conversation, examples
        self._transcript = Transcript(conversation.turns)
        self._grounding = Grounding(conversation, request, examples)
        items = [one for one in request.requirements if one.kind == "items"]
        self._order = ItemMatcher(items, conversation, request.said) if items else None
        self._others = [one for one in request.requirements if one.kind != "items"]
        exact = {term for spelling in request.names.cores for term in spelling}
        self._speller = Speller([conversation.user.terms], self._grounding.terms, self._rules.common, exact)
        services = dict.fromkeys(one.service for one in self._others)
        self._services = [service for service in services if service in self._rules.source.services]

    def with_request(self, request: UserRequest) -> "DialogueChecklist":
        return DialogueChecklist(self._conversation, request, self._examples)

    def check(self, text: str, cut_off: bool = False) -> Verdict:
        """`cut_off` says that the endpoint stopped the text at its length limit."""
        query, rules = unwrapped(text), self._rules
        words = words_in(query)
        faults = list(form_faults(query, words, cut_off, said=self._transcript.said))
        faults += self._transcript.faults(query, words)
        parsed = parse(*self._speller.respell(*rules.lexicon.read_words(words)), rules.units, self.request.names)
        scopes = self._scopes(parsed)
        matcher = RequirementMatcher(self._others, parsed, scopes, rules)
        findings = [(one, matcher.finding(one)) for one in self._others]
        findings += self._order.findings(parsed) if self._order else ()
        unsupported = self._grounding.unsupported(parsed, query)
        foreign = is_foreign(words, self._grounding.terms)
        if foreign and not cut_off:
            faults = doubted(faults)
        if foreign or is_dictated(words):
            findings, unsupported = _abstaining(findings, unsupported, foreign)
        of_values = [*_value_faults(findings, unsupported), *(self._order.faults(parsed) if self._order else ())]
        of_turns = [span.fault for span in unsupported]
        of_turns += (*self._grounding.reversals(parsed), *self._absences(parsed, scopes))
        named = any(one.required for one in self.request.arguments)
        optional = [found.stated is not None for one, found in findings if not one.required and one.call is not None]
        calls, unchecked = self._gold(findings)
        return Verdict(
            query,
            certain_first(faults + of_values + of_turns),
            None if self.request.source == "turns" else calls,
            sum(optional) / len(optional) if optional else 1.0,
            ("slots",) * (named and not of_values) + ("turns",) * (not of_turns and (named or not of_values)),
            unchecked,
            requested=self._requested,
        )

    @cached_property
    def _requested(self) -> tuple[Call, ...] | None:
        if (request := self.request).source not in ("calls", "model"):
            return None
        return tuple(
            Call(name, tuple(one.argument for one in request.requirements if one.call == at))
            for at, name in enumerate(request.calls)
        )

    def _scopes(self, query: ParsedText) -> ServiceScopes | None:
        if len(self._services) < 2:
            return None
        cues: dict[str, str] = dict(self._rules.services)
        owners: dict[Terms, str] = {}
        for requirement in (one for one in self._others if one.service in self._services):
            phrases = [key for value in requirement.values for key in value.keys if isinstance(key, tuple)]
            if requirement.type.marks_service:
                cues.update((phrase[0], requirement.service) for phrase in phrases)
            elif requirement.kind == "name" and not requirement.role:
                owners.update((phrase, requirement.service) for phrase in phrases)
        return ServiceScopes(query, cues, owners)

    def _absences(self, query: ParsedText, scopes: ServiceScopes | None) -> Iterator[Fault]:
        """Requests that the query leaves out altogether. One with no values to state would otherwise go unseen."""
        said, rules = self.request.said, self._rules
        if scopes:
            asked = {rules.services.get(term) for term in said.terms}
            for service in (one for one in self._services if one in asked and one not in scopes.mentioned):
                yield Fault("missing", f"The user asked for a {service}, but the query does not.")
        elif self.request.source == "turns":
            turns = map(self._conversation.user.terms_of, asking_turns(self._conversation))
            details = {term for terms in turns for term in terms if rules.is_content_word(term)}
            if details and details.isdisjoint(query.plain) and not (query.names or query.times):
                yield Fault("missing", "The query is not about what the user asked for.")

    def _gold(self, findings: Findings) -> tuple[tuple[Call, ...], tuple[str, ...]]:
        """The calls that the query states, and the slots of which the rules cannot tell whether it does."""
        arguments: list[list[Argument]] = [[] for _ in self.request.calls]
        unchecked, unmet = list(self.request.unchecked), set()
        has_own_calls = self.request.source != "annotations"
        for requirement, found in findings:
            if requirement.call is None:
                continue
            argument = replace((found.stated or requirement.values[0]).argument, required=requirement.required)
            if found.stated:
                inferred = argument.inferred and self.request.source == "model"
                arguments[requirement.call].append(replace(argument, inferred=inferred))
            elif requirement.required or (has_own_calls and (argument.inferred or requirement.kind == "choice")):
                if requirement.kind in _REWORDED or (requirement.kind == "name" and not requirement.required):
                    arguments[requirement.call].append(replace(argument, inferred=True))
                else:  # it is gold only if the judge puts it there
                    unchecked.append(argument.slot)
                    unmet |= {requirement.call} if requirement.required else set()
        calls = list(map(Call, self.request.calls, map(_without_item_headings, arguments)))
        asked = [call for at, call in enumerate(calls) if call.arguments or at not in unmet or not has_own_calls]
        return tuple(dict.fromkeys(asked or calls)), tuple(dict.fromkeys(unchecked))


def _abstaining(
    findings: Findings, unsupported: list[UnsupportedSpan], foreign: bool
) -> tuple[Findings, list[UnsupportedSpan]]:
    """Turns certain faults into doubts where the rules cannot read the query. Plain digits stay certain."""

    def unsure(one: Found) -> Found:
        return replace(one, fault=replace(one.fault, certain=False)) if one.fault else one

    return (
        [(one, unsure(found) if foreign or one.kind in _FIGURES else found) for one, found in findings],
        [span if _IN_ANY_LANGUAGE.fullmatch(span.text) else unsure(span) for span in unsupported],
    )


def _value_faults(findings: Findings, unsupported: list[UnsupportedSpan]) -> Iterator[Fault]:
    """A missing value and an unsupported one of its kind are one wrong value. Removes those from `unsupported`."""
    for requirement, found in findings:
        missing = found.fault and found.fault.kind == "missing"
        if missing and (span := next((one for one in unsupported if requirement.kind in one.kinds), None)):
            if span.fault.kind == "invented":
                unsupported.remove(span)
            yield fault("wrong_value", requirement, f'the query gives "{span.text}"', span.fault.certain)
        elif found.fault:
            yield found.fault


def _without_item_headings(arguments: Sequence[Argument]) -> tuple[Argument, ...]:
    """A kind of food that only announces a dish ("pizza", then "a cheese pizza") is no value of its own."""
    if not (items := [one.text.lower() for one in arguments if one.kind == "items"]):
        return tuple(arguments)
    return tuple(one for one in arguments if one.kind == "items" or not any(one.text.lower() in item for item in items))

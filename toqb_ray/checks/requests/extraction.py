"""The request of a bare log, as a model reads it. Code checks each quote against its turn, and each value against its
type and its quote."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.parsing.dates import MONTHS, iso_day
from toqb_ray.checks.parsing.names import NameMatcher
from toqb_ray.checks.replies import json_objects, strict_object
from toqb_ray.checks.requests.builder import build_request
from toqb_ray.checks.requests.calls import raw_argument, validated
from toqb_ray.checks.requests.conversation import ParsedConversation
from toqb_ray.checks.requests.evidence import RawValue
from toqb_ray.checks.requests.request import KeyedValue, Requirement, UserRequest
from toqb_ray.checks.text.identifiers import compacted, is_identifier
from toqb_ray.checks.tools import Tool
from toqb_ray.checks.values.keys import find
from toqb_ray.checks.verdict import ArgumentPath, Evidence, Fault, Scalar, leaves

_MAX_CALLS, _MAX_ARGUMENTS = 20, 100


_VALUE = {"anyOf": [{"type": "string"}, {"type": "number"}, {"type": "boolean"}]}
_ARGUMENT = strict_object(name={"type": "string"}, turn={"type": "integer"}, quote={"type": "string"}, value=_VALUE)
_CALL = strict_object(name={"type": "string"}, arguments={"type": "array", "items": _ARGUMENT})
CALLS_SCHEMA = {"type": "array", "items": _CALL}


class _ExtractedArgument(Struct):
    name: str
    value: Any = None
    turn: int | None = None
    quote: str | int | float | None = None


class _ExtractedCall(Struct):
    name: str
    arguments: list[_ExtractedArgument] = []


class Extraction(Struct):
    calls: list[_ExtractedCall] | None = None
    query: str | None = None
    asks_for_nothing: bool = False

    @property
    def is_empty(self) -> bool:
        return not self.calls and (self.asks_for_nothing or self.query == "")


def read_extraction(text: str) -> Extraction | None:
    for found in json_objects(text):
        with suppress(msgspec.ValidationError):
            if found.keys() & {"calls", "query"}:
                return msgspec.convert(found, Extraction, strict=False)
    return None


def from_extraction(
    conversation: ParsedConversation, extraction: Extraction, tools: Mapping[str, Tool]
) -> tuple[UserRequest, list[Fault]]:
    """The request has only the calls and arguments that have no fault."""
    names: list[str] = []
    raw_values: list[RawValue] = []
    problems: list[str] = []
    for call in (extraction.calls or [])[:_MAX_CALLS]:
        tool = tools.get(call.name)
        if not call.name.strip() or (tools and not tool):
            problems.append(f"There is no tool {call.name!r}.")
            continue
        valid, mistakes = validated(list(_quoted(conversation, call, tool, problems)), tool)
        problems += (f"{mistake}." for mistake in mistakes)
        raw_values += (replace(one, call=len(names)) for one in valid)
        names.append(call.name)
    request = build_request(conversation, "model", names, raw_values)
    kept = [one for one in request.requirements if _fits_its_quote(one, conversation, request.names, problems)]
    return replace(request, requirements=kept), [Fault("wrong_gold", problem, True) for problem in problems]


def _quoted(
    conversation: ParsedConversation, call: _ExtractedCall, tool: Tool | None, problems: list[str]
) -> Iterator[RawValue]:
    taken: set[ArgumentPath] = set()
    for argument in call.arguments[:_MAX_ARGUMENTS]:
        steps = (step for step in re.split(r"[.\[\]]", argument.name) if step)
        path: ArgumentPath = tuple(int(step) if step.isdecimal() and at else step for at, step in enumerate(steps))
        values: list[tuple[ArgumentPath, Scalar]] = list(leaves(argument.value, path)) if path else []
        quote = _find_quote(conversation, str(argument.quote or ""), (argument.turn or 0) - 1)
        if values and quote is None:
            problems.append(f"The quote for {argument.name} is in no turn: {str(argument.quote)[:80]!r}.")
            continue
        for place, value in values:
            raw = raw_argument(conversation, call.name, tool, place, value, conversation.last_user_turn)
            while raw.path in taken and isinstance(raw.path[-1], int):  # a list's members, given one by one
                raw.path = (*raw.path[:-1], raw.path[-1] + 1)
            if raw.path in taken:
                problems.append(f"{call.name} has {argument.name} twice. Make two calls, or keep the final value.")
            elif quote:
                taken.add(raw.path)
                yield replace(raw, quote=quote)


def _find_quote(conversation: ParsedConversation, quote: str, cited: int) -> Evidence | None:
    """In the turn that is cited or, as models miscount, in the nearest. Case, spacing and punctuation may differ."""
    if not (words := re.findall(r"\w+", quote)):
        return None
    pattern = re.compile(r"(?<![a-z\d])" + r"\W*".join(map(re.escape, words[:60])) + r"(?!\d)", re.I)
    for at in sorted(range(len(conversation.turns)), key=lambda at: abs(at - cited)):
        if found := pattern.search(conversation.turns[at].text):
            return Evidence(at, *found.span())
    return None


def _fits_its_quote(
    requirement: Requirement, conversation: ParsedConversation, names: NameMatcher, problems: list[str]
) -> bool:
    """A value that its quote does not give is an inference, for the judge, unless the quote plainly gives another."""
    value, rules, kind = requirement.values[0], conversation.rules, requirement.kind
    if requirement.call is None or not value.argument.evidence:
        return True
    quote = conversation.quote(value.argument.evidence)
    parsed = rules.parse(f"{'at' if kind == 'time' else 'on'} {quote}", names)
    if find(value.keys, requirement.type, parsed):
        return True
    dates = [one.key for one in parsed.dates] if kind == "date" else []
    rival = {
        "time": parsed.times and rules.type_of("", quote).kind == "time",
        "date": dates and iso_day(value.argument.text) and all(len(key) > 1 and key[1] in MONTHS for key in dates),
        "identifier": is_identifier(quote) and compacted(quote) not in compacted(value.argument.text),
    }
    if rival.get(kind):
        problems.append(f"{value.argument.slot} is {value.argument.text!r}, but its quote is {quote!r}.")
        return False
    # Which day "next Friday" is may be a guess, but a query must still give it.
    requirement.required |= bool(dates) and conversation.turns[value.argument.evidence.turn].speaker == "user"
    requirement.values[0] = KeyedValue(
        [*value.keys, *dates], replace(value.argument, inferred=True, required=requirement.required)
    )
    return True

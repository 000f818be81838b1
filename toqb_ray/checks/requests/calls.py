"""The request of a log with tool calls, each argument tied to the turn that gives its value."""

import re
from collections.abc import Iterator, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from toqb_ray.checks.compiled import CompiledRules, SlotType
from toqb_ray.checks.requests.builder import build_request
from toqb_ray.checks.requests.conversation import ParsedConversation
from toqb_ray.checks.requests.evidence import RawValue
from toqb_ray.checks.requests.request import UserRequest
from toqb_ray.checks.text.identifiers import is_identifier
from toqb_ray.checks.tools import Tool
from toqb_ray.checks.verdict import Argument, ArgumentPath, Call, CallAsJson, Evidence, Scalar, leaves, nested

_NAMES_AN_ID = re.compile(r"(?:^|_|[a-z](?=I))(?:id|uuid|guid|token|cursor|key)s?$", re.I)
_LONGEST_PHRASE = 6
_MAX_ARGUMENTS = 200


def from_logged_calls(conversation: ParsedConversation, tools: Mapping[str, Tool]) -> UserRequest | None:
    """With tools, only what is valid for them counts, and a log with no such call gives None."""
    calls: list[tuple[str, list[RawValue]]] = []
    invalid: list[str] = []
    for at, turn in enumerate(conversation.turns):
        for call in (call for call in turn.calls if call.name in tools or not tools):
            tool = tools.get(call.name)
            raw_values = list(raw_values_of(conversation, (call.name, msgspec.json.decode(call.arguments)), tool, at))
            valid, _ = validated(raw_values, tool)
            invalid += (one.slot for one in raw_values if one not in valid)
            _merge_call(calls, call.name, valid, conversation, at)
    return _request(conversation, calls, invalid) if calls else None


def validated(raw_values: Sequence[RawValue], tool: Tool | None) -> tuple[list[RawValue], list[str]]:
    """One call's arguments that its tool accepts, and what is wrong with the others."""
    arguments = nested((one.path, one.value) for one in raw_values if one.value is not None)
    mistakes = dict(tool.mistakes(arguments)) if tool else {}
    return [one for one in raw_values if not any(one.path[: len(at)] == at for at in mistakes)], list(mistakes.values())


def invalid_calls(conversation: ParsedConversation, tools: Mapping[str, Tool]) -> Iterator[str]:
    """What is wrong with each logged call or argument that is left out of the gold."""
    for call in (call for turn in conversation.turns for call in turn.calls if tools):
        if tool := tools.get(call.name):
            raw_values = list(raw_values_of(conversation, (call.name, msgspec.json.decode(call.arguments)), tool, 0))
            yield from validated(raw_values, tool)[1]
        else:
            yield f"there is no tool {call.name!r}"


def from_calls(
    conversation: ParsedConversation, calls: Sequence[CallAsJson], tools: Mapping[str, Tool], prefixed: bool
) -> UserRequest:
    """The request of calls that belong to no one turn. Unless `prefixed`, a slot's name lacks its call's."""
    last = conversation.last_user_turn
    raw_values = [list(raw_values_of(conversation, call, tools.get(call[0]), last, prefixed)) for call in calls]
    return _request(conversation, [(name, own) for (name, _), own in zip(calls, raw_values, strict=True)])


def as_given(conversation: ParsedConversation, call: CallAsJson, tool: Tool | None, prefixed: bool) -> Call:
    """The call with its values typed and named, but not checked against the turns."""
    arguments = (
        Argument(one.path, one.value, one.slot, one.spellings[0], one.type.kind, not one.type.optional)
        for one in raw_values_of(conversation, call, tool, 0, prefixed)
        if one.value is not None
    )
    return Call(call[0], tuple(arguments))


def raw_values_of(
    conversation: ParsedConversation, call: CallAsJson, tool: Tool | None, turn: int, prefixed: bool = True
) -> Iterator[RawValue]:
    for path, value in list(leaves(call[1]))[:_MAX_ARGUMENTS]:
        yield raw_argument(conversation, call[0] * prefixed, tool, path, value, turn)


def raw_argument(
    conversation: ParsedConversation, call: str, tool: Tool | None, path: ArgumentPath, value: Scalar, turn: int
) -> RawValue:
    if tool:
        path = tool.place(path)
        value = tool.typed(path, value)
    slot = ".".join(step for step in (call, *path) if step and isinstance(step, str))
    text = str(int(value) if isinstance(value, float) and value % 1 == 0 else value).strip()
    type_ = _type_of(slot, value, text, conversation.rules)
    return RawValue(None, path, slot, type_, [text], turn, 0, value)


def _type_of(slot: str, value: Scalar, text: str, rules: CompiledRules) -> SlotType:
    """Where the domain gives no kind, the argument's name and JSON type correct what its text looks like."""
    type_ = rules.type_of(slot, text)
    # A call has already taken an order apart, so its items are plain values.
    if type_.kind != "items" and rules.declared(slot):
        return type_
    type_, named_as_id = replace(rules.inferred_type(text), optional=type_.optional), _NAMES_AN_ID.search(slot)
    if type_.kind == "identifier" and not isinstance(value, str) and not named_as_id:
        return SlotType("count")
    if type_.kind in ("count", "name", "choice") and named_as_id and " " not in text:
        return SlotType("identifier")
    is_prose = text.count(" ") >= _LONGEST_PHRASE and "address" not in slot.lower().rpartition(".")[2]
    if type_.kind in ("name", "choice") and is_prose:
        return SlotType("choice", optional=True)  # a query may put a message or a reason in its own words
    return type_


def _merge_call(
    calls: list[tuple[str, list[RawValue]]],
    name: str,
    raw_values: list[RawValue],
    conversation: ParsedConversation,
    turn: int,
) -> None:
    """A second call to a tool is another request, or else the same one after a change."""
    earlier = next((own for tool, own in reversed(calls) if tool == name), None)
    held = {raw.path: raw for raw in earlier or ()}
    changed = [(held[one.path], one) for one in raw_values if one.path in held and held[one.path].value != one.value]
    left_out = [one for one in held.values() if one.path[0] not in {raw.path[0] for raw in raw_values}]
    change = conversation.change(left_out[0].turn, turn) if left_out else None
    adds = not changed and change in ("added", "replaced")
    adds |= any(_is_another_request(old, new, conversation) for old, new in changed)
    if earlier is not None and not adds:
        for old, new in changed:
            new.earlier = [*old.earlier, old]
        calls.remove((name, earlier))
        if changed and change != "fallback":  # a correction may give only what changes
            raw_values = [*left_out, *raw_values]
    calls.append((name, raw_values))


def _is_another_request(old: RawValue, new: RawValue, conversation: ParsedConversation) -> bool:
    change = conversation.change(old.turn, new.turn)
    return change == "added" or (change == "replaced" and (new.type.kind == "identifier" or new.type.several))


def _request(
    conversation: ParsedConversation, calls: Sequence[tuple[str, list[RawValue]]], invalid: Sequence[str] = ()
) -> UserRequest:
    """An id that the user never gave is the system's own, which counts neither way."""
    names = [name for name, _ in calls]
    raw_values = [replace(raw, call=at) for at, (_, own) in enumerate(calls) for raw in own]
    request = build_request(conversation, "calls", names, raw_values)
    internal = [
        one
        for one in request.requirements
        if one.type.kind == "identifier" or is_identifier(one.argument.text, unmistakably=True)
        if not one.required and not _is_accepted(one.argument.evidence, conversation)
    ]
    kept = [one for one in request.requirements if one not in internal]
    unchecked = dict.fromkeys(one.argument.slot for one in internal if one.call is not None)
    return replace(request, requirements=kept, unchecked=(*unchecked, *dict.fromkeys(invalid)))


def _is_accepted(evidence: Evidence | None, conversation: ParsedConversation) -> bool:
    if evidence is None:
        return False
    return conversation.turns[evidence.turn].speaker == "user" or conversation.uptake(evidence.turn) == "accepted"

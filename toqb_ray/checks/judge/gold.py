"""Gold that a judge has corrected. It is checked as a log's calls are, since the judge too can be wrong."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from toqb_ray.checks.requests.calls import from_calls
from toqb_ray.checks.requests.conversation import ParsedConversation
from toqb_ray.checks.text.identifiers import compacted, spellings_of
from toqb_ray.checks.tools import Tool
from toqb_ray.checks.verdict import Argument, Call, CallAsJson, Fault, Verdict
from toqb_ray.corpora.slots import span_in


def corrected(
    verdict: Verdict,
    calls: Sequence[CallAsJson],
    conversation: ParsedConversation,
    tools: Mapping[str, Tool],
    annotated: Sequence[str] | None,
) -> Verdict:
    """`annotated` are the names of the calls, where a corpus gives them. Then its slots are the only arguments."""
    rules = conversation.rules
    if annotated is not None:
        slots = {slot.name for turn in conversation.turns for slot in turn.slots}
        calls = [(name, {key: own[key] for key in own if key in slots or rules.declared(key)}) for name, own in calls]
    request = from_calls(conversation, calls, tools, prefixed=annotated is None)
    known = {(one.slot, one.value): one for one in verdict.arguments}
    gold = []
    for at, name in enumerate(request.calls):
        own = [one.argument for one in request.requirements if one.call == at]
        gold.append(Call(name, tuple(replace(known.get((one.slot, one.value), one), path=one.path) for one in own)))
    arguments = [one for call in gold for one in call.arguments]
    new = [one for one in arguments if (one.slot, one.value) not in known]
    problems = [
        *(f"the user did not give that {slot}" for slot in request.unchecked),
        *(f"there is no tool {name!r}" for name in request.calls if name not in (annotated or tools or [name])),
        *(
            mistake
            for call in gold
            if call.name in tools
            for _, mistake in tools[call.name].mistakes(call.as_json()["arguments"])
        ),
        *(f"the query does not give {one.text!r}" for one in new if _is_unfounded(one, verdict)),
    ]
    faults = tuple(Fault("wrong_gold", f"The judge's own calls are wrong: {problem}.") for problem in problems)
    unchecked = tuple(slot for slot in verdict.unchecked if slot not in {one.slot for one in arguments})
    return replace(verdict, calls=tuple(gold), faults=faults, unchecked=unchecked)


def _is_unfounded(argument: Argument, verdict: Verdict) -> bool:
    """An identifier has no other wording, and what nobody said cannot replace a value that the rules found."""
    query = verdict.query
    if argument.kind == "identifier":
        codes = spellings_of(argument.text)
        return not any(code in compacted(query.replace("@", " ")) or code in query.lower() for code in codes)
    replaces = any(one.slot == argument.slot and not one.inferred for one in verdict.arguments)
    exact = replaces and argument.kind in ("time", "count", "money", "name")
    return exact and not (argument.evidence or span_in(query, argument.text))

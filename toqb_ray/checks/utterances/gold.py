"""A sentence's annotations as calls, built as a dialogue's are."""

from msgspec.structs import replace

from toqb_ray.checks.compiled import CompiledRules
from toqb_ray.checks.requests.annotations import from_annotations
from toqb_ray.checks.requests.conversation import ParsedConversation
from toqb_ray.checks.requests.request import UserRequest
from toqb_ray.checks.values.keys import find
from toqb_ray.checks.verdict import Argument, Call, Evidence
from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.language.script import is_japanese


def sentence_request(source: Dialogue, rules: CompiledRules, domain: str) -> UserRequest | None:
    """None where the sentence has no annotation."""
    if not (slots := source.turns[-1].slots):
        return None
    # A domain's `corrections` go by id, and are of whole dialogues.
    request = from_annotations(ParsedConversation(replace(source, id=""), rules), slots[0].service or domain)
    return request if request and request.arguments else None


def gold(request: UserRequest, source: Dialogue, query: str, rules: CompiledRules) -> tuple[Call, ...]:
    """What a description states. What the sentence may say in other words is there too, as inferred."""
    parsed, sentence = rules.parse(query, request.names), source.turns[-1].text
    arguments: list[list[Argument]] = [[] for _ in request.calls]
    for requirement in request.requirements:
        value = requirement.values[0]
        argument, spans = value.argument, find(value.keys, requirement.type, parsed)
        stated = any(argument.kind != "flag" or (at not in parsed.negated) in value.keys for at, _ in spans)
        if is_japanese(sentence) and (start := sentence.find(argument.text)) >= 0:  # the matcher needs spaces
            evidence = Evidence(len(source.turns) - 1, start, start + len(argument.text))
            argument, stated = replace(argument, evidence=evidence, required=True), argument.text in query
        reworded = argument.inferred and argument.kind in ("choice", "flag")
        if requirement.call is not None and (stated or argument.required or reworded):
            arguments[requirement.call].append(replace(argument, inferred=not stated))
    return tuple(Call(name, tuple(own)) for name, own in zip(request.calls, arguments, strict=True))

"""Builds a request from any source's values, and adds the identifiers and figures that the source overlooked."""

from collections.abc import Sequence

from msgspec.structs import replace

from toqb_ray.checks.parsing.roles import OPPOSITE
from toqb_ray.checks.requests.conversation import ParsedConversation
from toqb_ray.checks.requests.evidence import EvidenceFinder, RawValue
from toqb_ray.checks.requests.request import KeyedValue, Requirement, Source, UserRequest
from toqb_ray.checks.requests.turns import figures_in, label_of, named_in
from toqb_ray.checks.values.keys import Key


def build_request(
    conversation: ParsedConversation,
    source: Source,
    calls: Sequence[str] = (),
    raw_values: Sequence[RawValue] = (),
    unchecked: Sequence[str] = (),
) -> UserRequest:
    trusted = source == "annotations" and conversation.rules.source.trust_annotations
    raw_values = [*raw_values, *([] if trusted else named_in(conversation, raw_values, with_places=source == "turns"))]
    finder = EvidenceFinder(conversation, raw_values, trusted or source == "model")
    requirements = []
    for raw in raw_values:
        requirements.append(requirement := finder.requirement(raw))
        if raw.type.kind == "identifier":
            requirement.label = label_of(raw, conversation)
    if source == "annotations":
        requirements = _with_spoken_roles(requirements, conversation)
    for raw in figures_in(conversation, finder.said, requirements, source):
        requirements.append(requirement := finder.requirement(raw))
        if raw.type.kind in ("time", "date"):  # one that the system offered in its place, and the user took
            offers = conversation.accepted
            keys: list[list[Key]] = [[*one.minutes] for one in offers.times]
            keys += ([one.key] for one in offers.dates)
            requirement.values += [KeyedValue(own, requirement.argument) for own in keys]
    return UserRequest(source, tuple(calls), requirements, finder.names, finder.said, tuple(unchecked))


def _with_spoken_roles(requirements: list[Requirement], conversation: ParsedConversation) -> list[Requirement]:
    """Moves a value that is annotated at the wrong end of a journey to the slot that the user meant."""
    steady = {(one.call, one.argument.slot): one for one in requirements if one.role == one.type.role}
    kept = []
    for requirement in requirements:
        if (annotated := requirement.type.role) and requirement.role != annotated:
            slot = requirement.argument.slot
            other = conversation.rules.counterpart(slot, requirement.type, annotated)
            rival = steady.get((requirement.call, other))
            if rival and rival.values[0].overlaps(requirement.values[0]):
                continue
            if not other or (rival and (rival.type.kind == "time" or OPPOSITE[annotated] in rival.spoken_roles)):
                requirement.role = None
            else:
                _rename(requirement, other)
                if rival:
                    rival.role = annotated
                    _rename(rival, slot)
        kept.append(requirement)
    return kept


def _rename(requirement: Requirement, slot: str) -> None:
    requirement.values = [
        KeyedValue(one.keys, replace(one.argument, path=(slot,), slot=slot)) for one in requirement.values
    ]

"""From a source's values to a request, with the figures of the user's that the source overlooked."""

from collections.abc import Sequence

from msgspec.structs import replace

from toqb_ray.checks.parsing.roles import OPPOSITE
from toqb_ray.checks.requests.conversation import ParsedConversation
from toqb_ray.checks.requests.evidence import EvidenceFinder, SourceValue
from toqb_ray.checks.requests.request import KeyedValue, Requirement, Source, UserRequest
from toqb_ray.checks.requests.turns import figures_in, label_of, named_in
from toqb_ray.checks.values.keys import Key


def build_request(
    conversation: ParsedConversation,
    source: Source,
    calls: Sequence[str] = (),
    givens: Sequence[SourceValue] = (),
    unchecked: Sequence[str] = (),
) -> UserRequest:
    trusted = source == "annotations" and conversation.rules.source.trust_annotations
    givens = [*givens, *([] if trusted else named_in(conversation, givens, with_places=source == "turns"))]
    finder = EvidenceFinder(conversation, givens, trusted or source == "model")
    requirements = []
    for given in givens:
        requirements.append(wanted := finder.requirement(given))
        if given.type.kind == "identifier":
            wanted.label = label_of(given, conversation)
    if source == "annotations":
        requirements = _with_spoken_roles(requirements, conversation)
    for given in figures_in(conversation, finder.said, requirements, source):
        requirements.append(wanted := finder.requirement(given))
        if given.type.kind in ("time", "date"):  # one that the system offered in its place, and the user took
            offers = conversation.accepted
            keys: list[list[Key]] = [[*one.minutes] for one in offers.times]
            keys += ([one.key] for one in offers.dates)
            wanted.values += [KeyedValue(own, wanted.argument) for own in keys]
    return UserRequest(source, tuple(calls), requirements, finder.names, finder.said, tuple(unchecked))


def _with_spoken_roles(requirements: list[Requirement], conversation: ParsedConversation) -> list[Requirement]:
    """Moves a value that is annotated at the wrong end of a journey to the slot that the user meant."""
    steady = {(one.call, one.argument.slot): one for one in requirements if one.role == one.type.role}
    kept = []
    for wanted in requirements:
        if (annotated := wanted.type.role) and wanted.role != annotated:
            slot = wanted.argument.slot
            other = conversation.rules.counterpart(slot, wanted.type, annotated)
            rival = steady.get((wanted.call, other))
            if rival and rival.values[0].overlaps(wanted.values[0]):
                continue
            if not other or (rival and (rival.type.kind == "time" or OPPOSITE[annotated] in rival.spoken_roles)):
                wanted.role = None
            else:
                _rename(wanted, other)
                if rival:
                    rival.role = annotated
                    _rename(rival, slot)
        kept.append(wanted)
    return kept


def _rename(wanted: Requirement, slot: str) -> None:
    wanted.values = [KeyedValue(one.keys, replace(one.argument, path=(slot,), slot=slot)) for one in wanted.values]

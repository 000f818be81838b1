"""Items and examples with stand-ins for their personal data."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from toqb_ray.corpora.dialogue import Dialogue, Record
from toqb_ray.corpora.files import InputFile
from toqb_ray.corpora.public.fetch import is_pinned
from toqb_ray.privacy.pseudonymiser import NOTHING, PersonalData, Pseudonymiser, in_groups, without_personal_id
from toqb_ray.privacy.rules import PersonalDataRules
from toqb_ray.privacy.text.spelling import canonical
from toqb_ray.retrieval.shots import Shot
from toqb_ray.tasks.domain_task import text_digest
from toqb_ray.tasks.task import Item, Task

PersonalDataMode = Literal["replace", "keep"]

MOST_SAMPLED = 1000
"""Dialogues that a command reads where a sample will do, since finding names takes a while."""

_decode = msgspec.msgpack.Decoder(Dialogue).decode


class OriginalItem(NamedTuple):
    """An item as the input has it. It may go to a Ray task, but never to the output."""

    task: str
    item: Item
    record: Record | None
    """The record that it was cut from, unless that is from a public corpus."""


def pseudonymiser_for(
    mode: PersonalDataMode | None, output: str | None = None, files: Sequence[InputFile] | None = None
) -> Pseudonymiser | None:
    """None if personal data is kept, or if `files` are given and all are public corpora."""
    if mode == "keep" or (files is not None and all(map(is_pinned, files))):
        return None
    return Pseudonymiser.of(output)


def with_stand_ins(
    originals: Iterable[OriginalItem], tasks: Mapping[str, Task], pseudonymiser: Pseudonymiser
) -> Iterator[tuple[str, Item, PersonalData]]:
    """An item keeps the id and the digest of its original, so its row does not depend on the stand-ins."""
    by_record = (list(some) for _, some in groupby(originals, lambda one: (one.task, id(one.record or one))))
    for group in in_groups(
        by_record, lambda some: text_digest(some[0].record) if some[0].record else some[0].item.digest
    ):
        searched = [
            (first.record, tasks[first.task].personal_data) for first, *_ in group if isinstance(first.record, Dialogue)
        ]
        found = iter(pseudonymiser.find(searched))
        for some in group:
            personal = next(found) if isinstance(some[0].record, Dialogue) else NOTHING
            yield from ((one.task, _item(one, personal), personal) for one in some)


def dialogues_with_stand_ins(
    dialogues: Iterable[Dialogue], rules: PersonalDataRules, pseudonymiser: Pseudonymiser
) -> Iterator[tuple[Dialogue, PersonalData]]:
    for group in in_groups(map(without_personal_id, dialogues), text_digest):
        for dialogue, personal in zip(group, pseudonymiser.find([(one, rules) for one in group]), strict=True):
            yield personal.replacements.in_dialogue(dialogue), personal


def sample_with_stand_ins(
    dialogues: Sequence[Dialogue], rules: PersonalDataRules, pseudonymiser: Pseudonymiser | None
) -> list[tuple[Dialogue, PersonalData]]:
    """An evenly spaced sample, or every dialogue if nothing is to be replaced."""
    if pseudonymiser is None:
        return [(one, NOTHING) for one in dialogues]
    size = min(MOST_SAMPLED, len(dialogues))
    sample = (dialogues[at * len(dialogues) // size] for at in range(size))
    return list(dialogues_with_stand_ins(sample, rules, pseudonymiser))


def shots_with_stand_ins(
    shots: Iterable[Shot], rules: PersonalDataRules, pseudonymiser: Pseudonymiser
) -> Iterator[Shot]:
    shots = list(shots)
    sources = (Dialogue(shot.dialogue_id, shot.turns, references=(shot.answer,)) for shot in shots)
    for shot, (source, personal) in zip(shots, dialogues_with_stand_ins(sources, rules, pseudonymiser), strict=True):
        details = tuple((name, personal.replacements.in_text(value)) for name, value in shot.details)
        yield replace(shot, turns=source.turns, details=details, answer=source.references[0])


def _item(original: OriginalItem, personal: PersonalData) -> Item:
    item = replace(original.item, replaced=(), in_english=personal.in_english)
    if not personal.values or not isinstance(record := original.record, Dialogue):
        return item
    source, values = _decode(item.subject), personal.values
    if source.turns != record.turns:  # a part of it has only some of them
        text = canonical(" ".join(turn.text for turn in source.turns))
        values = tuple(one for one in values if canonical(one.text) in text)
    subject = msgspec.msgpack.encode(personal.replacements.in_dialogue(source))
    return replace(item, subject=subject, replaced=tuple(sorted(one.kind for one in values)))

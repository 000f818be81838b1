"""The formats that have a record a dialogue, and the reading of a run of such records."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.corpora.dialogue import Dialogue, Malformed, Origin, Record
from toqb_ray.corpora.formats import asdc, chat, coffee, convlab, multiwoz21, schema_guided, taskmaster
from toqb_ray.corpora.io import content
from toqb_ray.corpora.io.content import Json
from toqb_ray.corpora.layout import Layout
from toqb_ray.ids import anonymous_id


class Format(Struct, frozen=True):
    name: str
    read: Callable[[Json, Origin], Dialogue]


class _Outline(Struct):
    """What can still be said of a record that does not read as a dialogue."""

    dialogue_id: str | int | None = None
    conversation_id: str | int | None = None
    id: str | int | None = None
    services: tuple[str, ...] = ()


def format_of(record: Any) -> Format | None:
    fields = {"messages": record} if isinstance(record, list) else record
    if isinstance(fields, dict):
        # The more particular formats come first.
        for reader in (asdc, convlab, chat, schema_guided, coffee, taskmaster, multiwoz21):
            if name := reader.recognise(fields):
                return Format(name, reader.read)
    return None


def for_layouts(format_: Format, layouts: Sequence[Layout]) -> dict[Layout | None, Format]:
    """Only chat logs have speakers that a domain may name. None stands for every layout."""
    if format_.read is chat.read and any(layout.names_speakers for layout in layouts):
        return {layout: Format(format_.name, partial(chat.read, layout=layout)) for layout in layouts}
    return {None: format_}


def read_records(format_: Format, entries: Iterable[tuple[int | str, Json]], path: str, split: str) -> list[Record]:
    """An entry is a record with its number in the file, or its key."""
    records = list(_read(format_, entries, path, split))
    return taskmaster.share_service(records) if format_.read is taskmaster.read else records


def _read(format_: Format, entries: Iterable[tuple[int | str, Json]], path: str, split: str) -> Iterator[Record]:
    file_name = PurePosixPath(path).name
    for place, raw in entries:
        origin = Origin(place if isinstance(place, str) else f"{file_name}#{place}", split, path)
        try:
            if len(raw) > content.MAX_RECORD_BYTES:
                raise ValueError(f"over the limit of {content.MAX_RECORD_BYTES >> 20} MiB a record")
            dialogue = format_.read(raw, origin)
            if isinstance(place, int) and dialogue.id == origin.id:
                dialogue = replace(dialogue, id=anonymous_id([turn.text for turn in dialogue.turns]), place=origin.id)
            yield dialogue
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            try:
                outline = msgspec.json.decode(raw, type=_Outline)
            except (msgspec.DecodeError, ValueError, RecursionError):
                outline = _Outline()
            name = outline.dialogue_id or outline.conversation_id or outline.id or origin.id
            cause = "nested too deeply" if isinstance(error, RecursionError) else error
            yield Malformed(
                str(name), f"malformed record: {cause} (record {place} of {file_name})", outline.services, split
            )

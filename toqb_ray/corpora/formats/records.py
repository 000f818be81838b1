"""The annotated corpora, which have a record a dialogue, and what goes for any run of records."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.corpora.dialogue import Dialogue, Malformed, Record, RecordOrigin
from toqb_ray.corpora.formats import asdc, coffee, convlab, multiwoz21, schema_guided, taskmaster
from toqb_ray.corpora.io import content
from toqb_ray.corpora.io.content import Json
from toqb_ray.corpora.parts import name_and_split
from toqb_ray.errors import UsageError
from toqb_ray.ids import anonymous_id

Entry = tuple[int | str, Json]
"""A record with its number in the file, or its key."""
RECORD_ERRORS = (msgspec.DecodeError, ValueError, RecursionError)

MOST_BROKEN = 10_000


class CorpusFormat(Struct, frozen=True):
    name: str
    read: Callable[[Json, RecordOrigin], Dialogue]


class _RecordHeader(Struct):
    """What can still be said of a record that does not read as a dialogue."""

    dialogue_id: str | int | None = None
    conversation_id: str | int | None = None
    id: str | int | None = None
    services: tuple[str, ...] = ()


def format_of(record: Any, *, is_log: bool) -> CorpusFormat | None:
    """A record that would pass for a log is one, unless a corpus has left its mark on it."""
    if isinstance(record, dict):
        for reader in (asdc, convlab, *(() if is_log else (schema_guided, coffee, taskmaster, multiwoz21))):
            if name := reader.recognise(record):
                return CorpusFormat(name, reader.read)
    return None


def in_blocks(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    return content.blocks(entries, lambda entry: len(entry[1]))


def read_records(format_: CorpusFormat, entries: Iterable[Entry], path: str) -> list[Record]:
    records = unless_all_broken(_read(format_, entries, path))
    return taskmaster.share_service(records) if format_.read is taskmaster.read else records


def check_record(raw: Json) -> None:
    if len(raw) > content.MAX_RECORD_BYTES:
        raise ValueError(f"over the limit of {content.MAX_RECORD_BYTES >> 20} MiB a record")


def malformed(error: Exception, raw: Json, place: int | str, file_name: str, split: str) -> Malformed:
    try:
        outline = msgspec.json.decode(raw, type=_RecordHeader)
    except RECORD_ERRORS:
        outline = _RecordHeader()
    name = outline.dialogue_id or outline.conversation_id or outline.id or _origin_id(place, file_name)
    cause = "nested too deeply" if isinstance(error, RecursionError) else error
    return Malformed(str(name), f"malformed record: {cause} (record {place} of {file_name})", outline.services, split)


def unless_all_broken(records: Iterable[Record]) -> list[Record]:
    kept, in_a_row = [], 0
    for record in records:
        kept.append(record)
        if isinstance(record, Malformed):
            check_broken(record, in_a_row := in_a_row + 1)
        else:
            in_a_row = 0
    return kept


def check_broken(last: Malformed, in_a_row: int) -> None:
    """Each skipped record gets a row in the output, which is no use by the million."""
    if in_a_row >= MOST_BROKEN:
        raise UsageError(f"Some {MOST_BROKEN:,} records in a row cannot be read. The last is a {last.reason}.")


def _origin_id(place: int | str, file_name: str) -> str:
    return place if isinstance(place, str) else f"{file_name}#{place}"


def _read(format_: CorpusFormat, entries: Iterable[Entry], path: str) -> Iterator[Record]:
    file_name, split = name_and_split(path)
    for place, raw in entries:
        origin = RecordOrigin(_origin_id(place, file_name), split, path)
        try:
            check_record(raw)
            dialogue = format_.read(raw, origin)
            if isinstance(place, int) and dialogue.id == origin.id:
                dialogue = replace(dialogue, id=anonymous_id([turn.text for turn in dialogue.turns]), place=origin.id)
            yield dialogue
        except RECORD_ERRORS as error:
            yield malformed(error, raw, place, file_name, split)

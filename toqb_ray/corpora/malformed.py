"""A record that cannot be read is skipped with its reason, unless there is little else in the file."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from toqb_ray.corpora.dialogue import Malformed, Record
from toqb_ray.corpora.io import content
from toqb_ray.corpora.io.content import Json
from toqb_ray.corpora.parts import FileLabel
from toqb_ray.errors import UsageError

RECORD_ERRORS = (msgspec.DecodeError, ValueError, RecursionError)
MOST_BROKEN = 10_000


class _RecordHeader(Struct):
    """The fields that may still name a record that does not read as a dialogue."""

    dialogue_id: str | int | None = None
    conversation_id: str | int | None = None
    id: str | int | None = None
    services: tuple[str, ...] = ()


def skip_reason(cause: object, where: str) -> str:
    return f"malformed record: {cause} ({where})"


def too_large() -> ValueError:
    return ValueError(f"over the limit of {content.MAX_RECORD_BYTES >> 20} MiB a record")


def check_record(raw: Json) -> None:
    if len(raw) > content.MAX_RECORD_BYTES:
        raise too_large()


def id_by_place(place: int | str, file: FileLabel) -> str:
    return place if isinstance(place, str) else f"{file.name}#{place}"


def malformed(error: Exception, raw: Json, place: int | str, file: FileLabel) -> Malformed:
    try:
        header = msgspec.json.decode(raw, type=_RecordHeader)
    except RECORD_ERRORS:
        header = _RecordHeader()
    name = header.dialogue_id or header.conversation_id or header.id or id_by_place(place, file)
    cause = "nested too deeply" if isinstance(error, RecursionError) else error
    return Malformed(str(name), skip_reason(cause, f"record {place} of {file.name}"), header.services, file.split)


def unless_all_broken(records: Iterable[Record]) -> list[Record]:
    kept, in_a_row = [], 0
    for record in records:
        kept.append(record)
        in_a_row = count_broken(record, in_a_row)
    return kept


def count_broken(record: Record | None, in_a_row: int, weight: int = 1) -> int:
    """The new count of broken records in a row. Each gets a row in the output, which is no use by the million."""
    if not isinstance(record, Malformed):
        return 0
    if in_a_row + weight >= MOST_BROKEN:
        raise UsageError(f"Some {MOST_BROKEN:,} records in a row cannot be read. The last is a {record.reason}.")
    return in_a_row + weight

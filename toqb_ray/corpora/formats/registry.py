"""Which annotated corpus a record is from, and reading a file's records with that corpus's reader."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.corpora.dialogue import Dialogue, Record, RecordOrigin
from toqb_ray.corpora.formats import asdc, convlab, multiwoz21, schema_guided, taskmaster, taskmaster4
from toqb_ray.corpora.io.content import Json
from toqb_ray.corpora.malformed import RECORD_ERRORS, check_record, id_by_place, malformed, unless_all_broken
from toqb_ray.corpora.parts import Entry, label_of
from toqb_ray.ids import anonymous_id

_UNMISTAKABLE = (asdc, convlab)
_ALL = (*_UNMISTAKABLE, schema_guided, taskmaster4, taskmaster, multiwoz21)


class CorpusFormat(Struct, frozen=True):
    name: str
    read: Callable[[Json, RecordOrigin], Dialogue]


def format_of(record: Any, *, is_log: bool) -> CorpusFormat | None:
    """Most corpora are known by keys that a log may have too, so a record that reads as a log is one."""
    if isinstance(record, dict):
        for reader in _UNMISTAKABLE if is_log else _ALL:
            if name := reader.recognise(record):
                return CorpusFormat(name, reader.read)
    return None


def read_records(format_: CorpusFormat, path: str, entries: Iterable[Entry]) -> list[Record]:
    file = label_of(path)

    def read(place: int | str, raw: Json) -> Record:
        origin = RecordOrigin(id_by_place(place, file), file.split, path)
        try:
            check_record(raw)
            dialogue = format_.read(raw, origin)
        except RECORD_ERRORS as error:
            return malformed(error, raw, place, file)
        if isinstance(place, int) and dialogue.id == origin.id:  # a number in the file would change with an edit
            return replace(dialogue, id=anonymous_id([turn.text for turn in dialogue.turns]), place=origin.id)
        return dialogue

    records = unless_all_broken(read(*entry) for entry in entries)
    return taskmaster.share_service(records) if format_.read is taskmaster.read else records

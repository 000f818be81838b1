"""Finds a file's format from its content, and cuts the file into parts for that format's reader.

1. The first bytes give the container: a plugin's, JSON, zip or workbook, Parquet, or delimited text.
2. The first records give the format: an annotated corpus (`formats/`), or else a log (`logs/`), or else a table
   (`tables/`). Rows of Parquet and CSV are offered as JSON objects, so a log reads alike in any container.

A run has a layout for each domain. A corpus is read once for them all, and a log or a table once for each.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain
from typing import Any
from zipfile import BadZipFile, ZipFile

import msgspec
from msgspec import Raw

from toqb_ray.corpora.formats.registry import CorpusFormat, format_of, read_records
from toqb_ray.corpora.io import groups, workbook
from toqb_ray.corpora.io.content import FileNotRead, Json, NotACorpus, Stream, blocks, check_size, opened, parse_json
from toqb_ray.corpora.io.json_files import LINE_SUFFIXES, JsonFile, decoded
from toqb_ray.corpora.io.parquet import Parquet, open_parquet
from toqb_ray.corpora.io.rows import (
    NoSuchColumns,
    NumberedCells,
    cell_text,
    column_name,
    delimited,
    kind_of,
    numbered_rows,
    parquet_cells,
)
from toqb_ray.corpora.layout import Layout
from toqb_ray.corpora.logs import otlp
from toqb_ray.corpora.logs.dialogues import LogReader
from toqb_ray.corpora.logs.log_file import log_parts
from toqb_ray.corpora.logs.shapes import LogShape
from toqb_ray.corpora.parts import Entry, FilePart, entry_parts
from toqb_ray.corpora.plugins import read_by_plugin
from toqb_ray.corpora.tables.columns import columns_to_fetch, holds_turns, needed_columns
from toqb_ray.corpora.tables.diagnosis import UnmappedTable
from toqb_ray.corpora.tables.meaning_table import MEANING_COLUMNS, holds_meanings, meaning_parts
from toqb_ray.corpora.tables.turn_table import TurnTable
from toqb_ray.errors import UsageError

_SAMPLE_RECORDS = 1000
_MOST_HEADINGS = 1000

_Entries = Callable[[], Iterable[Entry]]
"""Each call goes through a file's records from the start."""
_ReadWithLayout = Callable[[Layout], Iterator[FilePart]]


def split_file(path: str, size: int, layouts: Sequence[Layout], held: bytes | None = None) -> Iterator[FilePart]:
    with opened(path, size, held) as stream:
        if by_plugin := read_by_plugin(path, stream):
            name, records = by_plugin
            yield FilePart(name, partial(list, records), size)
            return
        match kind_of(path, stream):
            case "json":
                yield from _json_parts(path, stream, size, layouts)
            case "zip":
                yield from _archive_parts(path, stream, layouts)
            case "parquet":
                with open_parquet(path, stream) as table:
                    yield from _parquet_parts(path, table, layouts)
            case "delimited":
                yield from _for_each_layout(partial(_delimited_parts, path, stream), layouts)


class _JsonRecords:
    """A file's records as JSON, and the format that a sample of them shows."""

    def __init__(self, path: str, entries: _Entries, *, in_memory: bool = False) -> None:
        self._path, self._entries, self._in_memory = path, entries, in_memory
        self._formats: dict[Layout, CorpusFormat | LogShape | None] = {}
        self._sample = self._take_sample()
        if self._sample and otlp.is_export(self._sample[0]):
            self._entries = lambda: otlp.spans(entries())
            self._sample = self._take_sample()

    @cached_property
    def headings(self) -> list[str]:
        rows = (record for record in map(decoded, self._sample) if isinstance(record, dict))
        return list(dict.fromkeys(column_name(key) for row in rows for key in row))[:_MOST_HEADINGS]

    def format_for(self, layout: Layout) -> CorpusFormat | LogShape | None:
        if layout not in self._formats:
            self._formats[layout] = self._detect(layout)
        return self._formats[layout]

    def are_readable(self, layout: Layout) -> bool:
        return bool(self.format_for(layout)) or holds_turns(self.headings, layout) or holds_meanings(self.headings)

    def parts(self, layouts: Sequence[Layout], as_table: _ReadWithLayout) -> Iterator[FilePart]:
        for format_ in map(self.format_for, layouts):
            if isinstance(format_, CorpusFormat):
                # A file in memory stays together, since a Taskmaster conversation may take its service from the rest.
                read = partial(read_records, format_, self._path)
                return entry_parts(format_.name, read, self._entries(), any_size=self._in_memory)
        return _for_each_layout(lambda layout: self.as_log(layout) or as_table(layout), layouts)

    def as_log(self, layout: Layout) -> Iterator[FilePart] | None:
        if isinstance(shape := self.format_for(layout), LogShape):
            return log_parts(self._path, shape, layout, self._sample, self._entries)
        return None

    def _take_sample(self) -> list[Json]:
        return next(blocks((raw for _, raw in self._entries()), len, _SAMPLE_RECORDS), [])

    def _detect(self, layout: Layout) -> CorpusFormat | LogShape | None:
        reader = LogReader(layout)
        for record in map(decoded, self._sample):
            shape = reader.shape_of(record)
            if shape and shape.record == "call" and holds_turns(self.headings, layout):
                shape = None  # a table of turns may have a column named `input`
            if found := format_of(record, is_log=shape is not None) or shape:
                return found
        return None


def _json_parts(path: str, stream: Stream, packed: int, layouts: Sequence[Layout]) -> Iterator[FilePart]:
    file = JsonFile(path, stream)
    if file.has_lines:
        records = _JsonRecords(path, lambda: _renumbered(file.lines()))
        return records.parts(layouts, lambda layout: _json_table_parts(path, "Line", records, file.lines(), layout))
    document = file.document(packed)

    def table_of(records: _JsonRecords, entries: _Entries) -> _ReadWithLayout:
        return lambda layout: _json_table_parts(path, "Row", records, _renumbered(entries()), layout)

    tables = []
    for entries in _possible_records(path, document):
        records = _JsonRecords(path, entries, in_memory=True)
        tables.append(table_of(records, entries))
        if any(map(records.are_readable, layouts)):
            return records.parts(layouts, tables[-1])
    if isinstance(document, list):
        return _for_each_layout(tables[0], layouts)  # its error says which columns the list's members lack
    raise _no_dialogues(path)


def _renumbered(entries: Iterable[Entry]) -> Iterator[tuple[int, Json]]:
    return enumerate((raw for _, raw in entries), 1)


def _possible_records(path: str, document: list[Raw] | bytes) -> Iterator[_Entries]:
    """Each way in which one JSON value may hold records, the likeliest first."""
    if isinstance(document, list):
        yield partial(enumerate, document, 1)
        yield partial(iter, [(1, msgspec.json.encode(document))])  # one dialogue's messages
        return
    yield partial(iter, [(1, document)])
    if document[: 2**12].lstrip().startswith(b"{"):
        members = parse_json(path, document, dict[str, Raw])
        brackets = {key: bytes(memoryview(raw)[:1]) for key, raw in members.items()}
        yield partial(iter, [(key, raw) for key, raw in members.items() if brackets[key] in b"[{"])  # by their ids
        lists = (parse_json(path, raw, list[Raw]) for key, raw in members.items() if brackets[key] == b"[")
        yield partial(enumerate, list(chain.from_iterable(lists)), 1)  # in a wrapper


def _json_table_parts(
    path: str, unit: str, records: _JsonRecords, numbered: Iterable[tuple[int, Json]], layout: Layout
) -> Iterator[FilePart]:
    rows, headings = numbered_rows(path, unit, numbered), records.headings
    if not headings:
        if unit == "Line":
            next(rows, None)  # raises if the first line is broken, which nothing has checked yet
        raise _no_dialogues(path)

    def cells(row: dict[str, Any]) -> list[str]:
        named = {column_name(key): cell for key, cell in row.items()}
        return [cell_text(named.get(heading)) for heading in headings]

    return _table_parts(path, unit, headings, ((number, cells(row)) for number, row in rows), layout)


def _archive_parts(path: str, stream: Stream, layouts: Sequence[Layout]) -> Iterator[FilePart]:
    """Sheets and members that hold no dialogues are passed over, as long as one does."""
    errors, found = [], False
    try:
        with ZipFile(stream) as archive:
            is_workbook = workbook.is_workbook(archive)
            for parts in _sheets(path, archive, stream, layouts) if is_workbook else _members(path, archive, layouts):
                try:
                    yield from parts
                    found = True
                except NotACorpus as error:
                    errors.append(error)
    except (BadZipFile, NotImplementedError, RuntimeError) as error:
        raise UsageError(f"{path} cannot be unpacked as zip: {error}. Download it again, or unpack it.") from None
    if not found:  # the widest table is the likeliest to be the one that was meant
        raise max(errors, key=lambda error: len(error.headings), default=_no_dialogues(path))


def _sheets(path: str, archive: ZipFile, stream: Stream, layouts: Sequence[Layout]) -> Iterator[Iterator[FilePart]]:
    for name, sheet in workbook.sheets(path, archive, stream):
        yield _for_each_layout(partial(_delimited_parts, f"{path}/{name}", sheet), layouts)


def _members(path: str, archive: ZipFile, layouts: Sequence[Layout]) -> Iterator[Iterator[FilePart]]:
    def parts(name: str, unpacked: Stream, packed: int) -> Iterator[FilePart]:
        if kind_of(name, unpacked) == "json":
            yield from _json_parts(name, unpacked, packed, layouts)
        else:
            yield from _for_each_layout(partial(_delimited_parts, name, unpacked), layouts)

    members = sorted((one for one in archive.infolist() if _may_be_data(one.filename)), key=lambda one: one.filename)
    check_size(f"{path}, unpacked,", sum(member.file_size for member in members))
    for member in members:
        with archive.open(member) as unpacked:
            yield parts(f"{path}/{member.filename}", unpacked, member.compress_size)


def _may_be_data(member: str) -> bool:
    return member.lower().endswith((".json", ".csv", ".tsv", *LINE_SUFFIXES)) and "/." not in f"/{member}"


def _parquet_parts(path: str, table: Parquet, layouts: Sequence[Layout]) -> Iterator[FilePart]:
    def entries() -> Iterator[Entry]:
        batches = table.batches(groups.DIALOGUES_A_PART)
        rows = (row for batch in batches for row in batch.iter_rows(named=True, buffer_size=32))
        return enumerate(map(msgspec.json.encode, rows), 1)

    def as_table(layout: Layout) -> Iterator[FilePart]:
        headings = columns_to_fetch(table.headings, layout)
        return _table_parts(path, "Row", headings, enumerate(parquet_cells(table, headings), 1), layout)

    return _JsonRecords(path, entries).parts(layouts, as_table)


def _delimited_parts(path: str, stream: Stream, layout: Layout) -> Iterator[FilePart]:
    headings: Sequence[str] = ()
    for needed in (needed_columns(layout), MEANING_COLUMNS):
        try:
            return _table_parts(path, "Line", *delimited(path, stream, needed), layout)
        except NoSuchColumns as error:
            headings = error.headings
    if not any(map(column_name, headings)):
        raise _no_dialogues(path, " As a table, it has no row of headings.")
    read_table = partial(delimited, path, stream, [(column_name(heading),) for heading in headings])

    def entries() -> Iterator[Entry]:
        names, rows = read_table()
        records = ({name: cell for name, cell in zip(names, cells, strict=True) if cell} for _, cells in rows)
        return enumerate(map(msgspec.json.encode, records), 1)

    # A tracer's export has a row a call, with JSON in its cells. Any other table goes on only for its error, which
    # names the columns that it lacks, and guesses them from its rows if those can be parsed.
    rows: NumberedCells = ()
    with suppress(UsageError):
        if log := _JsonRecords(path, entries).as_log(layout):
            return log
        _, rows = read_table()
    return _table_parts(path, "Line", headings, rows, layout)


def _table_parts(
    path: str, unit: str, headings: Sequence[str], rows: NumberedCells, layout: Layout
) -> Iterator[FilePart]:
    """`unit` is what messages call a row: `Line` or `Row`."""
    if holds_meanings(headings) and not holds_turns(headings, layout):
        return meaning_parts(path, unit, headings, rows, layout)
    return TurnTable(path, unit, headings, rows, layout).parts()


def _no_dialogues(
    path: str, why: str = " For JSON of another shape, give its paths under `table` in the domain file."
) -> NotACorpus:
    return NotACorpus(f"{path} holds no dialogues in a known format.{why}")


def _for_each_layout(read: _ReadWithLayout, layouts: Sequence[Layout]) -> Iterator[FilePart]:
    """A file that only some of a run's domains can read is meant for those, and the others get a notice."""
    errors: dict[Layout, FileNotRead] = {}
    for layout in layouts:
        try:
            yield from read(layout)
        except FileNotRead as error:
            errors[layout] = error
    if len(errors) == len(layouts):
        raise max(errors.values(), key=lambda error: isinstance(error, UnmappedTable))
    yield from (FilePart(layout=layout, notice=error.notice) for layout, error in errors.items())

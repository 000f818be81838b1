"""A file cut into parts, by what kind of file it is and what its first records turn out to be."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile, ZipFile

import msgspec
from msgspec import Raw

from toqb_ray.corpora.formats.records import CorpusFormat, Entry, format_of, in_blocks, read_records
from toqb_ray.corpora.io import groups, workbook
from toqb_ray.corpora.io.content import FileNotRead, Json, NotACorpus, Stream, blocks, check_size, opened, parse_json
from toqb_ray.corpora.io.json_files import LINE_SUFFIXES, JsonFile, decoded
from toqb_ray.corpora.io.parquet import Parquet, open_parquet
from toqb_ray.corpora.io.rows import NoSuchColumns, column_name, delimited, kind_of, numbered_rows
from toqb_ray.corpora.layout import Layout
from toqb_ray.corpora.logs import otlp
from toqb_ray.corpora.logs.log_parts import LogReader, log_parts
from toqb_ray.corpora.logs.shapes import LogShape
from toqb_ray.corpora.parts import FilePart, name_and_split
from toqb_ray.corpora.plugins import read_by_plugin
from toqb_ray.corpora.tables import meaning_table
from toqb_ray.corpora.tables.columns import UnmappedTable, columns_to_fetch, holds_turns, needed_columns
from toqb_ray.corpora.tables.meaning_table import holds_meanings
from toqb_ray.corpora.tables.turn_table import Rows, TurnTable, cell_text
from toqb_ray.errors import UsageError

if TYPE_CHECKING:
    import polars as pl

_RECORDS_TO_TELL_BY = 1000
_MOST_HEADINGS = 1000


def split_file(path: str, size: int, layouts: Sequence[Layout], held: bytes | None = None) -> Iterator[FilePart]:
    with opened(path, size, held) as stream:
        if by_plugin := read_by_plugin(path, stream):
            yield FilePart(by_plugin[0], partial(list, by_plugin[1]), size)
            return
        match kind_of(path, stream):
            case "json":
                yield from _json(path, stream, size, layouts)
            case "zip":
                yield from _archive(path, stream, layouts)
            case "parquet":
                with open_parquet(path, stream) as table:
                    yield from _parquet(path, table, layouts)
            case _:
                yield from _by_layout(partial(_delimited, path, stream), layouts)


class _Records:
    """A file's records, which can be gone through more than once."""

    def __init__(self, path: str, entries: Callable[[], Iterable[Entry]], *, whole: bool = False) -> None:
        self._path, self._entries, self._whole = path, entries, whole
        self._formats: dict[Layout, CorpusFormat | LogShape | None] = {}
        self._sample = self._first()
        if any(map(otlp.is_export, self._sample[:1])):
            self._entries = lambda: otlp.spans(entries())
            self._sample = self._first()

    def _first(self) -> list[Json]:
        return next(blocks((raw for _, raw in self._entries()), len, _RECORDS_TO_TELL_BY), [])

    @cached_property
    def headings(self) -> list[str]:
        rows = (record for record in map(decoded, self._sample) if isinstance(record, dict))
        return list(dict.fromkeys(column_name(key) for row in rows for key in row))[:_MOST_HEADINGS]

    def format_for(self, layout: Layout) -> CorpusFormat | LogShape | None:
        if layout not in self._formats:
            self._formats[layout] = self._format_for(layout)
        return self._formats[layout]

    def _format_for(self, layout: Layout) -> CorpusFormat | LogShape | None:
        reader, tabular = LogReader(layout), None
        for record in map(decoded, self._sample):
            shape = reader.shape_of(record)
            if shape and shape.record == "call":  # a table of turns may have a column named `input`
                tabular = holds_turns(self.headings, layout) if tabular is None else tabular
                shape = None if tabular else shape
            if found := format_of(record, is_log=shape is not None) or shape:
                return found
        return None

    def parts(self, layouts: Sequence[Layout], otherwise: Callable[[Layout], Iterator[FilePart]]) -> Iterator[FilePart]:
        """A corpus is read once, whatever the layouts."""
        found = {layout: self.format_for(layout) for layout in layouts}

        def read(layout: Layout) -> Iterator[FilePart]:
            shape = found[layout]
            return (
                log_parts(self._path, shape, layout, self._sample, self._entries)
                if isinstance(shape, LogShape)
                else otherwise(layout)
            )

        if format_ := next((one for one in found.values() if isinstance(one, CorpusFormat)), None):
            # A conversation of Taskmaster's may take its service from the others in its file.
            for block in blocks(self._entries(), lambda _: 0) if self._whole else in_blocks(self._entries()):
                yield FilePart(
                    format_.name, partial(read_records, format_, block, self._path), sum(len(raw) for _, raw in block)
                )
        else:
            yield from _by_layout(read, layouts)


def _json(path: str, stream: Stream, packed: int, layouts: Sequence[Layout]) -> Iterator[FilePart]:
    file = JsonFile(path, stream)
    if file.has_lines:
        records = _Records(path, lambda: enumerate((line for _, line in file.lines()), 1))
        yield from records.parts(layouts, partial(_objects, path, "Line", records, file.lines))
        return
    document, table = file.document(packed), None
    for entries in _ways_to_hold_records(path, document):
        records = _Records(path, entries, whole=True)
        as_table = partial(_objects, path, "Row", records, partial(_numbered, entries))
        table = table or as_table
        if any(
            records.format_for(layout) or holds_turns(records.headings, layout) for layout in layouts
        ) or holds_meanings(records.headings):
            yield from records.parts(layouts, as_table)
            return
    if not (table and isinstance(document, list)):
        raise _no_dialogues(path)
    yield from _by_layout(table, layouts)  # which says what it lacks


def _numbered(entries: Callable[[], Iterable[Entry]]) -> Iterator[tuple[int, Json]]:
    return enumerate((raw for _, raw in entries()), 1)


def _ways_to_hold_records(path: str, document: list[Raw] | bytes) -> Iterator[Callable[[], Iterable[Entry]]]:
    """A list holds records, or one's messages. An object is one record, records by their ids, or a wrapper."""
    if isinstance(document, list):
        yield partial(enumerate, document, 1)
        yield partial(iter, [(1, msgspec.json.encode(document))])
        return
    yield partial(iter, [(1, document)])
    if document[: 2**12].lstrip().startswith(b"{"):
        members = parse_json(path, document, dict[str, Raw])
        brackets = {key: bytes(memoryview(raw)[:1]) for key, raw in members.items()}
        yield partial(iter, [(key, raw) for key, raw in members.items() if brackets[key] in b"[{"])
        lists = (parse_json(path, raw, list[Raw]) for key, raw in members.items() if brackets[key] == b"[")
        yield partial(enumerate, list(chain.from_iterable(lists)), 1)


def _objects(
    path: str, unit: str, records: _Records, raws: Callable[[], Iterable[tuple[int, Json]]], layout: Layout
) -> Iterator[FilePart]:
    rows, headings = numbered_rows(path, unit, raws()), records.headings
    if not headings:
        if unit == "Line":
            next(rows, None)  # says what is wrong, if the file is broken
        raise _no_dialogues(path)

    def cells(row: dict[str, Any]) -> list[str]:
        named = {column_name(key): cell for key, cell in row.items()}
        return [cell_text(named.get(heading)) for heading in headings]

    return _table(path, unit, headings, ((number, cells(row)) for number, row in rows), layout)


def _archive(path: str, stream: Stream, layouts: Sequence[Layout]) -> Iterator[FilePart]:
    try:
        with ZipFile(stream) as archive:
            members = (
                _sheets(path, archive, stream, layouts)
                if workbook.is_workbook(archive)
                else _members(path, archive, layouts)
            )
            refusals, found = [], False
            for parts in members:
                try:
                    yield from parts
                    found = True
                except NotACorpus as refusal:
                    refusals.append(refusal)
    except (BadZipFile, NotImplementedError, RuntimeError) as error:
        raise UsageError(f"{path} cannot be unpacked as zip: {error}. Download it again, or unpack it.") from None
    if not found:  # the longest has most to say about what to set
        raise max(refusals, key=lambda refusal: len(str(refusal)), default=_no_dialogues(path))


def _sheets(path: str, archive: ZipFile, stream: Stream, layouts: Sequence[Layout]) -> Iterator[Iterator[FilePart]]:
    for name, sheet in workbook.sheets(path, archive, stream):
        yield _by_layout(partial(_delimited, f"{path}/{name}", sheet), layouts)


def _members(path: str, archive: ZipFile, layouts: Sequence[Layout]) -> Iterator[Iterator[FilePart]]:
    members = sorted((m for m in archive.infolist() if _may_be_data(m.filename)), key=lambda m: m.filename)
    check_size(f"{path}, unpacked,", sum(member.file_size for member in members))
    for member in members:
        inner = f"{path}/{member.filename}"
        with archive.open(member) as unpacked:
            if kind_of(inner, unpacked) == "json":
                yield _json(inner, unpacked, member.compress_size, layouts)
            else:
                yield _by_layout(partial(_delimited, inner, unpacked), layouts)


def _may_be_data(member: str) -> bool:
    return member.lower().endswith((".json", ".csv", ".tsv", *LINE_SUFFIXES)) and "/." not in f"/{member}"


def _parquet(path: str, table: Parquet, layouts: Sequence[Layout]) -> Iterator[FilePart]:
    def entries() -> Iterator[Entry]:
        rows = (
            row
            for batch in table.batches(groups.DIALOGUES_A_PART)
            for row in batch.iter_rows(named=True, buffer_size=32)
        )
        return enumerate(map(msgspec.json.encode, rows), 1)

    def read(layout: Layout) -> Iterator[FilePart]:
        used = columns_to_fetch(table.headings, layout)
        rows = (row for batch in table.batches(2**15, used) for row in _cells(batch))
        return _table(path, "Row", used, enumerate(rows, 1), layout)

    yield from _Records(path, entries).parts(layouts, read)


def _cells(batch: "pl.DataFrame") -> Iterator[list[str]]:
    for some in batch.iter_slices(256):
        columns = (map(cell_text, column.to_list()) for column in some.iter_columns())
        yield from map(list, zip(*columns, strict=True))


def _delimited(path: str, stream: Stream, layout: Layout) -> Iterator[FilePart]:
    found: Sequence[str] = ()
    for needed in (needed_columns(layout), meaning_table.NEEDED):
        try:
            return _table(path, "Line", *delimited(path, stream, needed), layout)
        except NoSuchColumns as error:
            found = error.found
    if not any(map(column_name, found)):
        raise _no_dialogues(path, " As a table, it has no row of headings.")
    header = partial(delimited, path, stream, [(column_name(heading),) for heading in found])

    def entries() -> Iterator[Entry]:
        names, rows = header()
        records = ({name: cell for name, cell in zip(names, cells, strict=True) if cell} for _, cells in rows)
        return enumerate(map(msgspec.json.encode, records), 1)

    # A tracer's export has a row a call, with JSON in its cells. Anything else need not even be a sound table.
    with suppress(UsageError):
        records = _Records(path, entries)
        if isinstance(records.format_for(layout), LogShape):
            return records.parts([layout], lambda _: iter(()))
        return _table(path, "Line", found, header()[1], layout)
    return _table(path, "Line", found, (), layout)


def _table(path: str, unit: str, headings: Sequence[str], rows: Rows, layout: Layout) -> Iterator[FilePart]:
    if holds_meanings(headings) and not holds_turns(headings, layout):
        for data in meaning_table.parts(path, headings, rows):
            yield FilePart(
                "meanings", partial(meaning_table.meanings, data, unit, *name_and_split(path)), len(data), layout
            )
    else:
        yield from TurnTable(path, unit, headings, rows, layout).parts()


def _no_dialogues(
    path: str, why: str = " For JSON of another shape, give its paths under `table` in the domain file."
) -> NotACorpus:
    return NotACorpus(f"{path} holds no dialogues in a known format.{why}")


def _by_layout(read: Callable[[Layout], Iterator[FilePart]], layouts: Sequence[Layout]) -> Iterator[FilePart]:
    """A table that only some of a run's domains can read is meant for those."""
    refusals: dict[Layout, FileNotRead] = {}
    for layout in layouts:
        try:
            yield from read(layout)
        except FileNotRead as refusal:
            refusals[layout] = refusal
    if len(refusals) == len(layouts):
        raise max(refusals.values(), key=lambda refusal: isinstance(refusal, UnmappedTable))
    for layout, refusal_ in refusals.items():
        yield FilePart(layout=layout, notice=refusal_.notice)

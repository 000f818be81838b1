"""A file cut into parts that hold whole dialogues, and that any process can read with no access to the file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, count, islice
from pathlib import PurePosixPath
from typing import Any
from zipfile import BadZipFile, ZipFile

import msgspec
from msgspec import Raw, Struct

from toqb_ray.corpora.dialogue import Record
from toqb_ray.corpora.formats.records import Format, for_layouts, format_of, read_records
from toqb_ray.corpora.io.content import Json, NotACorpus, Stream, check_size, opened, parse_json
from toqb_ray.corpora.io.json_files import LINE_SUFFIXES, JsonFile, decoded, opening
from toqb_ray.corpora.io.parquet import Parquet, open_parquet
from toqb_ray.corpora.io.rows import NoSuchColumns, Row, column_name, delimited, json_rows, kind_of, numbered_rows
from toqb_ray.corpora.layout import Layout
from toqb_ray.corpora.plugins import read_by_plugin
from toqb_ray.corpora.tables import meaning_table, turn_rows, turn_table
from toqb_ray.corpora.tables.meaning_table import holds_meanings
from toqb_ray.corpora.tables.turn_table import TurnTable, Unmapped, cell_text, holds_turns, needed_columns, no_turns
from toqb_ray.errors import UsageError

_SPLITS = {"train", "dev", "val", "valid", "validation", "test"}
_RECORDS_TO_TELL_BY = 1000
_Entries = Sequence[tuple[int | str, Json]]


class Part(Struct, frozen=True):
    format: str = ""
    read: Callable[[], Iterable[Record]] = tuple
    """It can be pickled, unless it is of a JSON file that is read whole."""
    size: int = 0
    layout: Layout | None = None
    """The layout that it was read with, if that matters."""
    notice: str = ""


def split_file(path: str, size: int, layouts: Sequence[Layout]) -> Iterator[Part]:
    with opened(path, size) as stream:
        if by_plugin := read_by_plugin(path, stream):
            yield Part(by_plugin[0], partial(list, by_plugin[1]), size)
            return
        match kind_of(path, stream):
            case "json":
                yield from _json(path, stream, layouts)
            case "zip":
                yield from _archive(path, stream, layouts)
            case "parquet":
                with open_parquet(path, stream) as table:
                    yield from _parquet(path, table, layouts)
            case _:
                yield from _by_layout(partial(_delimited, path, stream), layouts)


def _place(path: str) -> tuple[str, str]:
    """The file's name, and the split that it or its folder is named for."""
    file = PurePosixPath(path)
    names = (file.name.partition(".")[0].lower(), file.parent.name.lower())
    return file.name, next((name for name in names if name in _SPLITS), "")


def _records(path: str, layouts: Sequence[Layout], format_: Format, entries: _Entries) -> Iterator[Part]:
    size = sum(len(raw) for _, raw in entries)
    for layout, fitted in for_layouts(format_, layouts).items():
        yield Part(format_.name, partial(read_records, fitted, entries, path, _place(path)[1]), size, layout)


def _format_among(records: Iterable[Any]) -> Format | None:
    return next(filter(None, map(format_of, islice(records, _RECORDS_TO_TELL_BY))), None)


def _json(path: str, stream: Stream, layouts: Sequence[Layout]) -> Iterator[Part]:
    file = JsonFile(path, stream)
    if file.has_lines:
        yield from _json_lines(path, stream, file, layouts)
        return
    document = file.document()
    choices = [list(enumerate(document, 1))] if isinstance(document, list) else _ways_to_hold_records(path, document)
    for entries in choices:
        if format_ := _format_among(decoded(raw) for _, raw in entries):
            yield from _records(path, layouts, format_, entries)
            return
        raws = [raw for _, raw in entries]
        headings = _headings(map(decoded, raws))
        tabular = holds_meanings(headings) or any(holds_turns(headings, layout) for layout in layouts)
        if tabular or (headings and isinstance(document, list)):
            yield from _by_layout(
                partial(_objects, path, "Row", headings, partial(numbered_rows, path, "Row", raws)), layouts
            )
            return
    raise NotACorpus(f"{path} holds no dialogues in a known format.")


def _ways_to_hold_records(path: str, document: bytes) -> Iterator[_Entries]:
    """An object may be one record, a wrapper around a list of them, or records by their ids."""
    yield [(1, document)]
    if opening(document) == b"{":
        members = parse_json(path, document, dict[str, Raw])
        brackets = {key: bytes(memoryview(raw)[:1]) for key, raw in members.items()}
        yield [(key, raw) for key, raw in members.items() if brackets[key] in b"[{"]
        lists = (parse_json(path, raw, list[Raw]) for key, raw in members.items() if brackets[key] == b"[")
        yield list(enumerate(chain.from_iterable(lists), 1))


def _json_lines(path: str, stream: Stream, file: JsonFile, layouts: Sequence[Layout]) -> Iterator[Part]:
    blocks, numbers = file.blocks(), count(1)
    first = next(blocks, [])
    if format_ := _format_among(map(decoded, filter(bytes.strip, first))):
        for block in chain([first], blocks):
            yield from _records(path, layouts, format_, [(next(numbers), line) for line in block if line.strip()])
        return
    headings = _headings(map(decoded, filter(bytes.strip, first)))
    if not headings:
        list(islice(numbered_rows(path, "Line", first), 1))  # says what is wrong, if the file is broken
        raise NotACorpus(f"{path} holds no dialogues in a known format.")

    def rows() -> Iterator[tuple[int, Row]]:
        stream.seek(0)
        return json_rows(path, JsonFile(path, stream))

    yield from _by_layout(partial(_objects, path, "Line", headings, rows), layouts)


def _archive(path: str, stream: Stream, layouts: Sequence[Layout]) -> Iterator[Part]:
    found = False
    try:
        with ZipFile(stream) as archive:
            if "xl/workbook.xml" in archive.namelist():
                raise NotACorpus(f"{path} is an Excel workbook. Save the sheet as CSV UTF-8.")
            members = sorted((m for m in archive.infolist() if _may_be_data(m.filename)), key=lambda m: m.filename)
            check_size(f"{path}, unpacked,", sum(member.file_size for member in members))
            for member in members:
                inner = f"{path}/{member.filename}"
                with archive.open(member) as unpacked, suppress(NotACorpus):
                    if kind_of(inner, unpacked) == "json":
                        yield from _json(inner, unpacked, layouts)
                    else:
                        yield from _by_layout(partial(_delimited, inner, unpacked), layouts)
                    found = True
    except (BadZipFile, NotImplementedError, RuntimeError) as error:
        raise UsageError(f"{path} cannot be unpacked as zip: {error}. Download it again, or unpack it.") from None
    if not found:
        raise NotACorpus(f"{path} holds no dialogues in a known format.")


def _may_be_data(member: str) -> bool:
    return member.lower().endswith((".json", ".csv", ".tsv", *LINE_SUFFIXES)) and "/." not in f"/{member}"


def _parquet(path: str, table: Parquet, layouts: Sequence[Layout]) -> Iterator[Part]:
    if format_ := _format_among(table.first_rows()):
        numbers = count(1)
        for batch in table.batches(turn_table.DIALOGUES_A_PART):
            yield from _records(
                path,
                layouts,
                format_,
                [(next(numbers), msgspec.json.encode(row)) for row in batch.iter_rows(named=True)],
            )
        return

    def read(layout: Layout) -> Iterator[Part]:
        used = table.headings
        if not _of_meanings(used, layout):
            used = [used[at] for at in sorted(set(TurnTable(path, used, layout).columns) - {-1})]
        rows = (list(map(cell_text, row)) for batch in table.batches(2**15, used) for row in batch.iter_rows())
        return _table(path, "Row", used, enumerate(rows, 1), layout)

    yield from _by_layout(read, layouts)


def _headings(records: Iterable[Any]) -> list[str]:
    rows = (record for record in islice(records, _RECORDS_TO_TELL_BY) if isinstance(record, dict))
    return list(dict.fromkeys(column_name(key) for row in rows for key in row))


def _objects(
    path: str, unit: str, headings: list[str], rows: Callable[[], Iterable[tuple[int, Row]]], layout: Layout
) -> Iterator[Part]:
    def cells(row: Row) -> list[str]:
        named = {column_name(key): cell for key, cell in row.items()}
        return [cell_text(named.get(heading)) for heading in headings]

    return _table(path, unit, headings, ((number, cells(row)) for number, row in rows()), layout)


def _delimited(path: str, stream: Stream, layout: Layout) -> Iterator[Part]:
    stream.seek(0)
    try:
        headings, rows = delimited(path, stream, needed_columns(layout))
    except NoSuchColumns as error:
        stream.seek(0)
        try:
            headings, rows = delimited(path, stream, meaning_table.NEEDED)
        except NoSuchColumns:
            raise no_turns(path, error.found, layout) from None
    return _table(path, "Line", headings, rows, layout)


def _of_meanings(headings: Sequence[str], layout: Layout) -> bool:
    return holds_meanings(headings) and not holds_turns(headings, layout)


def _table(
    path: str, unit: str, headings: Sequence[str], rows: Iterable[tuple[int, list[str]]], layout: Layout
) -> Iterator[Part]:
    if _of_meanings(headings, layout):
        for data in meaning_table.parts(path, headings, rows):
            yield Part("meanings", partial(meaning_table.meanings, data, unit, *_place(path)), len(data), layout)
        return
    table = TurnTable(path, headings, layout)
    for data in table.parts(unit, rows):
        yield Part("table", partial(turn_rows.dialogues, data, table.sides, *_place(path)), len(data), layout)


def _by_layout(read: Callable[[Layout], Iterator[Part]], layouts: Sequence[Layout]) -> Iterator[Part]:
    """A table that only some of a run's domains can read is meant for those."""
    refusals: dict[Layout, UsageError] = {}
    for layout in layouts:
        try:
            yield from read(layout)
        except (Unmapped, NotACorpus) as refusal:
            refusals[layout] = refusal
    if len(refusals) == len(layouts):
        raise max(refusals.values(), key=lambda refusal: isinstance(refusal, Unmapped))
    for layout, refusal_ in refusals.items():
        yield Part(layout=layout, notice=str(refusal_))

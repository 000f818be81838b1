"""Tables as people save them: CSV, TSV, JSON Lines, a JSON list or Parquet."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from operator import eq
from typing import Any, Literal

from msgspec import json

from toqb_ray.corpora.io import parquet
from toqb_ray.corpora.io.content import (
    MAX_RECORD_BYTES,
    Json,
    NotACorpus,
    Stream,
    check_empties,
    head_of,
    opened,
    parse_json,
    peek,
    suffix_of,
    text_lines,
)
from toqb_ray.corpora.io.json_files import LINE_SUFFIXES, JsonFile
from toqb_ray.errors import UsageError

Row = dict[str, Any]
NumberedCells = Iterable[tuple[int, list[str]]]
"""Each row's number in the file, and its cells."""
Columns = Sequence[Collection[str]]
"""Each entry holds the names that one needed column may have."""

_DELIMITERS = ",;\t|"
_LINES_ABOVE_A_HEADER = 30
_LONGEST_HEADER = 2**16
_HEADING = re.compile(r"(?![\d+])(?:[^\s@?!]{1,40}(?:\s+|$)){1,5}")


class NoSuchColumns(NotACorpus):
    """A table that lacks a needed column."""


@lru_cache(1024)
def column_name(heading: str) -> str:
    """`Dialogue ID`, `dialogueId` and `dialogue-id` are all `dialogue_id`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", heading)).strip("_").lower()


def kind_of(path: str, stream: Stream) -> Literal["parquet", "zip", "json", "delimited"]:
    head, suffix = peek(stream, 512), suffix_of(path)
    if head.startswith(parquet.MAGIC) or suffix == ".parquet":
        return "parquet"
    if head.startswith(b"PK\x03\x04") or suffix in (".zip", ".xlsx"):
        return "zip"
    if suffix in (".json", *LINE_SUFFIXES) or (
        head_of(stream, 512).startswith(("[", "{")) and suffix not in (".csv", ".tsv")
    ):
        return "json"
    return "delimited"


def read_rows(path: str, needed: Columns) -> list[Row]:
    """Cells of a delimited file stay text, so an id such as 007 is not changed."""
    with opened(path) as stream:
        match kind_of(path, stream):
            case "delimited":
                names, lines = delimited(path, stream, needed)
                return [{name: cell for name, cell in zip(names, cells, strict=True) if name} for _, cells in lines]
            case "parquet":
                with parquet.open_parquet(path, stream) as table:
                    rows = [row for batch in table.batches(2**16) for row in batch.to_dicts()]
            case "json":
                if (file := JsonFile(path, stream)).has_lines:
                    numbered = numbered_rows(path, "Line", file.lines())
                else:
                    whole = file.document()
                    numbered = numbered_rows(path, "Row", enumerate(whole if isinstance(whole, list) else [whole], 1))
                rows = [row for _, row in numbered]
            case _:
                raise UsageError(f"{path} is a workbook or an archive. Save the table as CSV.")
    names = list(dict.fromkeys(key for row in rows for key in row))
    if not has_columns(names, needed):
        raise _no_such_columns(path, needed, names)
    return [{column_name(heading): cell for heading, cell in row.items()} for row in rows]


def numbered_rows(path: str, unit: str, records: Iterable[tuple[int, Json]]) -> Iterator[tuple[int, Row]]:
    for number, record in records:
        if len(record) > MAX_RECORD_BYTES:
            raise UsageError(f"{unit} {number} of {path} is over the limit of {MAX_RECORD_BYTES >> 20} MiB.")
        yield number, parse_json(f"{unit} {number} of {path}", record, Row)


def parquet_cells(table: parquet.Parquet, headings: Sequence[str]) -> Iterator[list[str]]:
    for batch in table.batches(2**15, headings):
        for some in batch.iter_slices(256):  # as Python objects, cells take far more memory
            columns = (map(cell_text, column.to_list()) for column in some.iter_columns())
            yield from map(list, zip(*columns, strict=True))


def cell_text(cell: Any) -> str:
    """A cell of JSON or Parquet, as a CSV file would hold it."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, int):
        return str(cell)
    if cell is None or cell != cell:
        return ""
    # pandas makes floats of a column of ids with a gap in it. Past 2**53 those have lost digits.
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell)) if abs(cell) < 2**53 else f"{cell:.16e}"
    return json.encode(cell).decode() if isinstance(cell, dict | list) else str(cell)


def delimited(path: str, stream: Stream, needed: Columns) -> tuple[list[str], NumberedCells]:
    """The columns' names, and each row's line number and cells."""
    csv.field_size_limit(MAX_RECORD_BYTES)
    stream.seek(0)
    lines = text_lines(path, stream)
    head = list(islice(lines, _LINES_ABOVE_A_HEADER + 1))
    # The header is the first row with the needed names, which finds the delimiter and passes over any title.
    candidates = list(_possible_headers([line[:_LONGEST_HEADER] for line in head]))
    for above, delimiter, headings in candidates:
        if has_columns(headings, needed):
            names = list(map(column_name, headings))
            if twice := next((name for name, count in Counter(names).items() if name and count > 1), None):
                raise UsageError(f"{path} has two columns named {twice}. Rename or remove one.")
            return names, _rows_below(path, chain(head[above:], lines), above, delimiter, names)
    raise _no_such_columns(path, needed, _likely_header([cells for *_, cells in candidates]))


def has_columns(headings: Iterable[str], needed: Columns) -> bool:
    names = set(map(column_name, headings))
    return not any(map(names.isdisjoint, needed))


def _no_such_columns(path: str, needed: Columns, headings: Sequence[str]) -> NoSuchColumns:
    wanted = " and ".join(next(iter(choices)) for choices in needed)
    return NoSuchColumns(f"{path} needs the columns {wanted}, but has {listed(headings, ',')}.", headings=headings)


def listed(headings: Iterable[str], separator: str = ", ") -> str:
    """For a message. A cell that does not look like a heading is hidden, since a customer may have written it."""
    return separator.join(one if _HEADING.fullmatch(one) else "…" for one in headings if one)[:300] or "none"


def _possible_headers(head: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    for delimiter in _DELIMITERS:
        reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            for cells in reader:
                yield reader.line_num, delimiter, cells


def _likely_header(rows: list[list[str]]) -> list[str]:
    """Empty where the file seems to have none: a heading is not a number, nor found again in its column."""
    best = max(rows, key=lambda cells: sum(bool(_HEADING.fullmatch(cell)) for cell in cells), default=[])
    others = [cells for cells in rows if len(cells) == len(best) and cells != best]
    recurs = any(cell and cell == heading for cells in others for cell, heading in zip(cells, best, strict=True))
    return [] if recurs or any(cell[:1].isdigit() for cell in best[:1]) else best


def _rows_below(path: str, lines: Iterable[str], above: int, delimiter: str, names: list[str]) -> NumberedCells:
    width, last, first_word, empties = len(names), above, names[0].partition("_")[0], 0
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)

    def unparsed(why: str) -> UsageError:
        return UsageError(f"Line {last + 1} of {path} cannot be parsed: {why}.")

    try:
        for row in reader:
            cells = list(map(str.strip, row))
            if len(cells) != width:
                if any(cells[width:]):
                    raise unparsed(
                        f"it has more cells than the header. Put quotes around text that holds {delimiter!r}"
                    )
                cells = (cells + [""] * width)[:width] if any(cells) else []
            # Files that were joined end to end repeat the header.
            if any(cells) and not (first_word in cells[0].lower() and all(map(eq, map(column_name, cells), names))):
                yield last + 1, cells
            else:
                check_empties(path, empties := empties + 1, last)
            last = above + reader.line_num
    except csv.Error as error:
        raise unparsed(f"{error}. Put quotes around the whole cell, and double those inside it") from None

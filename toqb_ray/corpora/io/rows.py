"""Tables as people save them: CSV, TSV, JSON Lines, a JSON list or Parquet."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from operator import eq
from typing import Any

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
Columns = Sequence[Collection[str]]
"""Each entry holds the names that one needed column may have."""

_DELIMITERS = ",;\t|"
_LINES_ABOVE_A_HEADER = 30
_LONGEST_HEADER = 2**16
_HEADING = re.compile(r"(?![\d+])(?:[^\s@?!]{1,40}(?:\s+|$)){1,5}")


class NoSuchColumns(NotACorpus):
    def __init__(self, message: str, found: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.found = found


@lru_cache(1024)
def column_name(heading: str) -> str:
    """`Dialogue ID`, `dialogueId` and `dialogue-id` are all `dialogue_id`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", heading)).strip("_").lower()


def kind_of(path: str, stream: Stream) -> str:
    """`parquet`, `zip`, `json` or `delimited`."""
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
                rows = [row for _, row in json_rows(path, JsonFile(path, stream))]
            case _:
                raise UsageError(f"{path} is a workbook or an archive. Save the table as CSV.")
    names = list(dict.fromkeys(key for row in rows for key in row))
    if not has_columns(list(map(column_name, names)), needed):
        raise no_such_columns(path, needed, names)
    return [{column_name(heading): cell for heading, cell in row.items()} for row in rows]


def json_rows(path: str, file: JsonFile) -> Iterator[tuple[int, Row]]:
    if file.has_lines:
        return numbered_rows(path, "Line", file.lines())
    document = file.document()
    return numbered_rows(path, "Row", enumerate(document if isinstance(document, list) else [document], 1))


def numbered_rows(path: str, unit: str, records: Iterable[tuple[int, Json]]) -> Iterator[tuple[int, Row]]:
    for number, record in records:
        if len(record) > MAX_RECORD_BYTES:
            raise UsageError(f"{unit} {number} of {path} is over the limit of {MAX_RECORD_BYTES >> 20} MiB.")
        yield number, parse_json(f"{unit} {number} of {path}", record, Row)


def delimited(path: str, stream: Stream, needed: Columns) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The columns' names, and each row's line number and cells."""
    csv.field_size_limit(MAX_RECORD_BYTES)
    stream.seek(0)
    lines = text_lines(path, stream)
    head = list(islice(lines, _LINES_ABOVE_A_HEADER + 1))
    # The header is the first row with the needed names, which finds the delimiter and passes over any title.
    candidates = list(_possible_headers([line[:_LONGEST_HEADER] for line in head]))
    for above, delimiter, headings in candidates:
        if has_columns(names := list(map(column_name, headings)), needed):
            if twice := next((name for name, count in Counter(names).items() if name and count > 1), None):
                raise UsageError(f"{path} has two columns named {twice}. Rename or remove one.")
            return names, _rows_below(path, chain(head[above:], lines), above, delimiter, names)
    raise no_such_columns(path, needed, _likely_header([cells for *_, cells in candidates]))


def has_columns(names: Collection[str], needed: Columns) -> bool:
    return all(any(name in names for name in choices) for choices in needed)


def no_such_columns(path: str, needed: Columns, found: Sequence[str]) -> NoSuchColumns:
    wanted = " and ".join(next(iter(choices)) for choices in needed)
    return NoSuchColumns(f"{path} needs the columns {wanted}, but has {listed(found, ',')}.", found)


def listed(headings: Iterable[str], separator: str = ", ") -> str:
    """For a message. What stands where a heading should may be something that a customer wrote."""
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


def _rows_below(
    path: str, lines: Iterable[str], above: int, delimiter: str, names: list[str]
) -> Iterator[tuple[int, list[str]]]:
    width, last, first_word, empties = len(names), above, names[0].partition("_")[0], 0
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            if len(cells) != width:
                if any(cells[width:]):
                    raise csv.Error(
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
        remedy = "" if "header" in str(error) else ". Put quotes around the whole cell, and double those inside it"
        raise UsageError(f"Line {last + 1} of {path} cannot be parsed: {error}{remedy}.") from None

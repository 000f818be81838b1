"""Tables as people save them: CSV, TSV, JSON Lines, a JSON list or Parquet."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from io import StringIO
from itertools import islice
from typing import Any

from toqb_ray.corpora.content import MAX_FILE_BYTES, as_text, parse_json, read_content, suffix_of
from toqb_ray.errors import UsageError

Row = dict[str, Any]
Columns = Sequence[Collection[str]]
"""Each entry holds the names that one needed column may have."""

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_A_HEADER = 30


class NoSuchColumns(UsageError):
    pass


def column_name(heading: str) -> str:
    """`Dialogue ID`, `dialogueId` and `dialogue-id` are all `dialogue_id`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", heading)).strip("_").lower()


def read_rows(path: str, needed: Columns) -> list[Row]:
    """Cells of a delimited file stay text, so an id such as 007 is not changed."""
    data, suffix = read_content(path), suffix_of(path)
    if suffix == ".parquet":
        rows = _parquet(path, data)
    elif suffix in (".json", ".jsonl", ".ndjson"):
        rows = _json(path, as_text(path, data))
    else:
        return list(_delimited(path, as_text(path, data), needed))
    names = {heading: column_name(heading) for heading in dict.fromkeys(key for row in rows for key in row)}
    if not _has(names.values(), needed):
        raise _no_such_columns(path, needed, list(names))
    return [{names[heading]: cell for heading, cell in row.items()} for row in rows]


def _parquet(path: str, data: bytes) -> list[Row]:
    import polars as pl  # slow to import

    try:
        return pl.read_parquet(data).to_dicts()
    except pl.exceptions.PolarsError as error:
        raise UsageError(f"{path} cannot be parsed: {error}") from None


def _json(path: str, text: str) -> list[Row]:
    if text.lstrip().startswith("["):
        return list(parse_json(path, text, list[Row]))
    lines = enumerate(text.split("\n"), 1)
    return [parse_json(f"Line {number} of {path}", line, Row) for number, line in lines if line.strip()]


def _delimited(path: str, text: str, needed: Columns) -> Iterator[Row]:
    csv.field_size_limit(MAX_FILE_BYTES)
    # The header is the first row with the needed names, which finds the delimiter and passes over any title.
    for delimiter in _DELIMITERS:
        head = islice(
            csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True), _ROWS_ABOVE_A_HEADER
        )
        above = next((number for number, row in enumerate(head) if _has(list(map(column_name, row)), needed)), None)
        if above is not None:
            break
    else:
        raise _no_such_columns(path, needed, text.strip().splitlines()[:1])
    reader = csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        names = list(map(column_name, next(islice(reader, above, None))))
        if twice := next((name for name in names if name and names.count(name) > 1), None):
            raise UsageError(f"{path} has two columns named {twice}. Rename or remove one.")
        for cells in reader:
            if any(cell.strip() for cell in cells[len(names) :]):
                raise csv.Error(f"it has more cells than the header. Put quotes around text that holds {delimiter!r}")
            if any(cell.strip() for cell in cells) and not _is_header(cells, names):
                yield {name: cell.strip() for name, cell in zip(names, cells, strict=False) if name}
    except csv.Error as error:
        raise UsageError(f"Line {reader.line_num} of {path} cannot be parsed: {error}.") from None


def _is_header(cells: list[str], names: list[str]) -> bool:
    """Files that were joined end to end repeat it."""
    return all(column_name(cell) == name for cell, name in zip(cells, names, strict=False))


def _has(names: Collection[str], needed: Columns) -> bool:
    return all(any(name in names for name in choices) for choices in needed)


def _no_such_columns(path: str, needed: Columns, found: list[str]) -> NoSuchColumns:
    wanted = " and ".join(next(iter(choices)) for choices in needed)
    return NoSuchColumns(f"{path} needs the columns {wanted}, but has {', '.join(found)[:200] or 'none'}.")

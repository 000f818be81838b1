"""An Excel workbook's sheets as CSV, so that they are read as their saved copies would be."""

import re
from collections.abc import Iterator
from io import BytesIO
from zipfile import ZipFile

from toqb_ray.corpora.io.content import BLOCK_BYTES, Stream, most_unpacked
from toqb_ray.errors import UsageError

MOST_CELLS = 5_000_000
MOST_BYTES = 256 * 2**20

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\b[^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>/]*>')
_NO_DAY = r"^1899-12-3[01] "
"""The day that a cell is given if it holds only a time."""


def is_workbook(archive: ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def sheets(path: str, archive: ZipFile, stream: Stream) -> Iterator[tuple[str, Stream]]:
    """The visible ones, each with its name."""
    import fastexcel  # these two are slow to import, and large
    import polars as pl

    _check_size(path, archive)
    stream.seek(0)
    try:
        book = fastexcel.read_excel(stream.read())
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible == "visible" and sheet.width:
                cells = sheet.to_polars().select(pl.all().str.replace(_NO_DAY, ""))
                if sum(cells.select(pl.all().str.len_bytes().cast(pl.Int64).sum()).row(0)) > MOST_BYTES:
                    raise _too_large(path)
                cells.write_csv(saved := BytesIO(), include_header=False)
                saved.seek(0)
                yield name, saved
    except fastexcel.FastExcelError as error:
        cause = str(error).partition("\n")[0]
        raise UsageError(f"{path} cannot be read as a workbook: {cause}. Save the sheet as CSV UTF-8.") from None


def _check_size(path: str, archive: ZipFile) -> None:
    """A sheet is held as a full grid, so two cells in its far corners would fill the memory."""
    members = [member for member in archive.infolist() if member.filename.endswith(".xml")]
    packed = sum(member.compress_size for member in members)
    if sum(member.file_size for member in members) > min(MOST_BYTES, most_unpacked(packed)):
        raise _too_large(path)
    for member in (member for member in members if member.filename.startswith("xl/worksheets/")):
        width, height, rest = 0, 0, b""
        with archive.open(member) as sheet:
            while block := sheet.read(BLOCK_BYTES):
                if cells := _FILLED_CELL.findall(rest + block):
                    columns, rows = map(set, zip(*cells, strict=True))
                    width, height = max(width, *map(_column_number, columns)), max(height, *map(int, rows))
                rest = block[-200:]
        if width * height > MOST_CELLS:
            raise _too_large(path)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _too_large(path: str) -> UsageError:
    return UsageError(
        f"{path} is over the limit for a workbook: {MOST_CELLS:,} cells a sheet, empty ones among them, and "
        f"{MOST_BYTES >> 20} MiB unpacked. Save the sheet as CSV UTF-8."
    )

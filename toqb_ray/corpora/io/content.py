"""A file's bytes, text and JSON, with stated limits and errors that name the cause."""

import gzip
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import SEEK_CUR, SEEK_END, BufferedReader, BytesIO, RawIOBase
from itertools import chain, count, repeat
from pathlib import PurePosixPath
from typing import IO, Any, TypeVar, cast

import msgspec
from msgspec import Raw

from toqb_ray.errors import StoreError, UsageError
from toqb_ray.store.objects.locations import open_store, read_bytes

MAX_FILE_BYTES = 2**30
"""For a file that has to be held whole. One that is read line by line has no limit."""
MAX_RECORD_BYTES = 4 * 2**20
BLOCK_BYTES = 8 * 2**20
MOST_EMPTIES = 1_200_000
"""A spreadsheet may save every one of its 1,048,576 rows."""

_RECORDS_A_BLOCK = 50_000
ALWAYS_UNPACKED, _MOST_TIMES_LARGER = 64 * 2**20, 200

Stream = IO[bytes]
Json = Raw | bytes
T = TypeVar("T")


class FileNotRead(UsageError):
    """A file that is not read, where the rest of the input may still be."""

    def __init__(self, message: str, notice: str = "", headings: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.notice = notice or message
        """The message without any of the file's cells, so that it can be logged or stored."""
        self.headings = headings
        """The file's columns, if it is a table."""


class NotACorpus(FileNotRead):
    """A sound file that holds no dialogues, such as an ontology lying beside them."""


def suffix_of(path: str) -> str:
    return PurePosixPath(path.lower().removesuffix(".gz")).suffix


def check_size(path: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UsageError(
            f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB for a file that is read whole. "
            "Split it, or save it as JSON Lines."
        )


def check_empties(path: str, empties: int, total: int) -> None:
    if empties > MOST_EMPTIES and empties > 0.9 * total:
        raise UsageError(f"{path} has over {MOST_EMPTIES:,} empty rows or records, and little else. Leave those out.")


def most_unpacked(packed: int) -> int:
    """The most bytes that a compressed file may unpack to, if it is held whole."""
    return max(ALWAYS_UNPACKED, _MOST_TIMES_LARGER * packed)


def blocks(items: Iterable[T], size_of: Callable[[T], int], most: int = _RECORDS_A_BLOCK) -> Iterator[list[T]]:
    """Lists of up to `most` items. A list also ends once its items' sizes reach BLOCK_BYTES."""
    block: list[T] = []
    size = 0
    for item in items:
        block.append(item)
        size += size_of(item)
        if size >= BLOCK_BYTES or len(block) == most:
            yield block
            block, size = [], 0
    if block:
        yield block


@contextmanager
def opened(path: str, size: int = 0, held: bytes | None = None) -> Iterator[Stream]:
    """The file, unpacked if it is gzipped. One that is known to be large is fetched a block at a time."""
    if held is not None:
        yield BytesIO(held)
        return
    stream: Stream = (
        BufferedReader(_RangeReader(path, size), BLOCK_BYTES) if size > BLOCK_BYTES else BytesIO(read_bytes(path))
    )
    try:
        yield cast(Stream, gzip.GzipFile(fileobj=stream)) if peek(stream, 2) == b"\x1f\x8b" else stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UsageError(f"{path} cannot be unpacked as gzip: {error}. Download it again.") from None


def peek(stream: Stream, size: int) -> bytes:
    stream.seek(0)
    head = stream.read(size)
    stream.seek(0)
    return head


def head_of(stream: Stream, size: int) -> str:
    """The start of the text, for detecting its kind."""
    return decoded_text("", peek(stream, size), errors="replace").lstrip()


def read_rest(path: str, stream: Stream, packed: int | None = None, head: bytes = b"") -> bytes:
    data = BytesIO()
    for block in chain([head], iter(lambda: stream.read(BLOCK_BYTES), b"")):
        data.write(block)
        check_size(path, data.tell())
        if packed is not None and data.tell() > most_unpacked(packed):
            raise UsageError(
                f"{path} is over the limit of {_MOST_TIMES_LARGER} times its packed size. Unpack it first."
            )
    return data.getvalue()


def decoded_text(path: str, data: bytes, first_line: int = 1, errors: str = "strict") -> str:
    """All input becomes text here. A byte-order mark may open any line, as where files were joined."""
    try:
        return data.decode("utf-8", errors).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + first_line
        raise UsageError(f"{path} is not UTF-8 (line {line}). Save it as UTF-8.") from None


def utf8(path: str, data: bytes, first_line: int = 1) -> bytes:
    """Checked, and with no byte-order mark, but still bytes for the JSON parser."""
    return data if data.isascii() else decoded_text(path, data, first_line).encode()


def text_lines(path: str, stream: Stream) -> Iterator[str]:
    return chain.from_iterable(_line_blocks(path, stream))


def _line_blocks(path: str, stream: Stream) -> Iterator[Iterator[str]]:
    number, rest = 1, b""
    while (block := stream.read(2**18)) or rest:
        lines = (rest + block).splitlines(keepends=True)
        if len(lines[0]) > MAX_RECORD_BYTES:  # any other lies within the block
            raise UsageError(f"Line {number} of {path} is over the limit of {MAX_RECORD_BYTES >> 20} MiB.")
        rest = lines.pop() if block else b""
        yield map(decoded_text, repeat(path), lines, count(number))
        number += len(lines)


def parse_json(where: str, text: str | Json, shape: Any = Any) -> Any:
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{where} cannot be parsed: {error}. Mend it or leave it out.") from None


class _RangeReader(RawIOBase):
    """A file in a folder or a bucket, read by ranges."""

    def __init__(self, path: str, size: int) -> None:
        folder, _, self._name = path.rpartition("/")
        self._store, self._path, self._size, self._at = open_store(folder or "/"), path, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = max(0, offset + {SEEK_CUR: self._at, SEEK_END: self._size}.get(whence, 0))
        return self._at

    def readinto(self, buffer: Any) -> int:
        end = min(self._at + len(buffer), self._size)
        if end <= self._at:
            return 0
        data = self._store.get(self._name, (self._at, end))
        if not data:
            raise StoreError(f"{self._path} is gone, or shorter than it was. Run again once it is complete.")
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)

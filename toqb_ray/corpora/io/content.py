"""A file's bytes, text and JSON, with stated limits and errors that name the cause."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import SEEK_CUR, SEEK_END, BufferedReader, BytesIO, RawIOBase, TextIOWrapper
from pathlib import PurePosixPath
from typing import IO, Any, cast

import msgspec
from msgspec import Raw

from toqb_ray.errors import StoreError, UsageError
from toqb_ray.store.locations import open_store, read_bytes

MAX_FILE_BYTES = 2**30
"""For a file that has to be held whole. One that is read line by line has no limit."""
MAX_RECORD_BYTES = 4 * 2**20
BLOCK_BYTES = 8 * 2**20

Stream = IO[bytes]
Json = Raw | bytes


class NotACorpus(UsageError):
    """A sound file that holds no dialogues, such as an ontology lying beside them."""


def suffix_of(path: str) -> str:
    return PurePosixPath(path.lower().removesuffix(".gz")).suffix


def check_size(path: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UsageError(
            f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB for a file that is read whole. "
            "Split it, or save it as JSON Lines."
        )


@contextmanager
def opened(path: str, size: int = 0) -> Iterator[Stream]:
    """The file, unpacked if it is gzipped. One that is known to be large is fetched a block at a time."""
    stream: Stream = (
        BufferedReader(_Ranges(path, size), BLOCK_BYTES) if size > BLOCK_BYTES else BytesIO(read_bytes(path))
    )
    try:
        yield cast(Stream, gzip.GzipFile(fileobj=stream)) if peek(stream, 2) == b"\x1f\x8b" else stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UsageError(f"{path} cannot be unpacked as gzip: {error}. Download it again.") from None


def peek(stream: Stream, size: int) -> bytes:
    head = stream.read(size)
    stream.seek(0)
    return head


def read_rest(path: str, stream: Stream) -> bytes:
    data = stream.read(MAX_FILE_BYTES + 1)
    check_size(path, len(data))
    return data


def decoded_text(path: str, data: bytes, first_line: int = 1) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + first_line
        raise UsageError(f"{path} is not UTF-8 (line {line}). Save it as UTF-8.") from None


def text_lines(path: str, stream: Stream) -> Iterator[str]:
    # Bytes that are not UTF-8 get through the decoder, so that the error can name their line.
    text = TextIOWrapper(stream, "utf-8", errors="surrogateescape", newline="")
    try:
        for number, line in enumerate(iter(partial(text.readline, MAX_RECORD_BYTES + 1), ""), 1):
            if len(line) > MAX_RECORD_BYTES:
                raise UsageError(f"Line {number} of {path} is over the limit of {MAX_RECORD_BYTES >> 20} MiB.")
            yield line if line.isascii() else decoded_text(path, line.encode(errors="surrogateescape"), number)
    finally:
        if not text.closed:
            text.detach()


def parse_json(where: str, text: str | Json, shape: Any = Any) -> Any:
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{where} cannot be parsed: {error}. Mend it or leave it out.") from None


class _Ranges(RawIOBase):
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

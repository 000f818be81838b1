"""A JSON file cut into its records, whether it is a list, an object or JSON Lines."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from io import BytesIO
from itertools import chain
from typing import Any

import msgspec
from msgspec import Raw

from toqb_ray.corpora.io import content
from toqb_ray.corpora.io.content import Json, Stream, check_size, decoded_text, parse_json, read_rest, suffix_of

LINE_SUFFIXES = (".jsonl", ".ndjson")

_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*([\[{])")


def opening(head: bytes) -> bytes:
    """The bracket that the text opens with, if any."""
    return match[1] if (match := _OPENING.match(head)) else b""


def decoded(record: Json) -> Any:
    """None if it is broken, or past a limit."""
    try:
        return msgspec.json.decode(record) if len(record) <= content.MAX_RECORD_BYTES else None
    except (msgspec.DecodeError, RecursionError):
        return None


class JsonFile:
    def __init__(self, path: str, stream: Stream) -> None:
        self._path, self._stream = path, stream
        self._head = stream.read(2**12)
        first, _, rest = self._head.removeprefix(BOM_UTF8).lstrip().partition(b"\n")
        if first.strip() in (b"[", b"{"):
            self.has_lines = False
        elif suffix_of(path) in LINE_SUFFIXES and opening(first) != b"[":
            self.has_lines = True
        else:
            # The name does not settle it: pandas and Spark both write JSON Lines as .json.
            self._head += stream.read(content.MAX_RECORD_BYTES)
            first, _, rest = self._head.removeprefix(BOM_UTF8).lstrip().partition(b"\n")
            self.has_lines = bool(rest.strip()) and decoded(first) is not None

    def document(self) -> list[Raw] | bytes:
        """A list's members, or else the one value."""
        data = (self._head + read_rest(self._path, self._stream)).removeprefix(BOM_UTF8)
        check_size(self._path, len(data))
        if not data.isascii():
            decoded_text(self._path, data)
        if opening(data) == b"[":
            return list(parse_json(self._path, data, list[Raw]))
        parse_json(self._path, data, Raw)
        return data

    def blocks(self) -> Iterator[list[bytes]]:
        """The lines, empty ones too, so that they can be counted. One past the limit is cut just after it."""
        block: list[bytes] = []
        size = 0
        for number, line in enumerate(self._lines(), 1):
            if not line.isascii() and len(line) <= content.MAX_RECORD_BYTES:
                line = decoded_text(self._path, line, number).encode()
            block.append(line)
            size += len(line)
            if size >= content.BLOCK_BYTES:
                yield block
                block, size = [], 0
        if block:
            yield block

    def _lines(self) -> Iterator[bytes]:
        limit = content.MAX_RECORD_BYTES + 1
        head = BytesIO(self._head + self._stream.readline(limit))
        for line in chain(head, iter(lambda: self._stream.readline(limit), b"")):
            rest, skipped = line, 0
            while len(rest) >= limit and not rest.endswith(b"\n"):
                rest = self._stream.readline(limit)
                skipped += len(rest)
                check_size(f"A line of {self._path}", skipped)
            yield line

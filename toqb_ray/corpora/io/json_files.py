"""A JSON file cut into its records, whether it is a list, an object or JSON Lines."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw

from toqb_ray.corpora.io import content
from toqb_ray.corpora.io.content import (
    Json,
    Stream,
    check_empties,
    check_size,
    head_of,
    parse_json,
    read_rest,
    suffix_of,
    utf8,
)
from toqb_ray.errors import UsageError

LINE_SUFFIXES = (".jsonl", ".ndjson")

_MANY_VALUES, _FEWEST_BYTES_A_VALUE = 2_000_000, 8


def decoded(record: Json | str) -> Any:
    """None if it is broken, or past a limit."""
    try:
        return msgspec.json.decode(record) if len(record) <= content.MAX_RECORD_BYTES else None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


class JsonFile:
    def __init__(self, path: str, stream: Stream) -> None:
        self._path, self._stream = path, stream
        self._head = b""
        first = head_of(stream, 2**12).partition("\n")[0].strip()
        if first in ("[", "{"):
            self.has_lines = False
        elif suffix_of(path) in LINE_SUFFIXES and not first.startswith("["):
            self.has_lines = True
        else:
            # The name does not settle it: pandas and Spark both write JSON Lines as .json.
            self._head = stream.read(content.MAX_RECORD_BYTES + 2**12)
            line, _, rest = self._head.lstrip().partition(b"\n")
            self.has_lines = bool(rest.strip()) and decoded(utf8(path, line)) is not None

    def document(self, packed: int | None = None) -> list[Raw] | bytes:
        """A list's members, or else the one value. `packed` is the file's size where it is stored."""
        data = utf8(self._path, read_rest(self._path, self._stream, packed, self._head))
        # Each member of a list takes some sixty bytes of memory, however little it holds.
        if len(data) > 2 * _MANY_VALUES and data.count(b",") > max(_MANY_VALUES, len(data) // _FEWEST_BYTES_A_VALUE):
            raise UsageError(f"{self._path} holds millions of values with next to nothing in them. Leave those out.")
        if data[: 2**12].lstrip().startswith(b"["):
            return list(parse_json(self._path, data, list[Raw]))
        parse_json(self._path, data, Raw)
        return data

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """The lines that are not blank, with their numbers. An oversized one is cut to a byte over the limit."""
        limit, blank, stream = content.MAX_RECORD_BYTES + 1, 0, self._stream
        stream.seek(0)
        for number, line in enumerate(iter(lambda: stream.readline(limit), b""), 1):
            rest, skipped = line, 0
            while len(rest) >= limit and not rest.endswith(b"\n"):
                rest = stream.readline(limit)
                skipped += len(rest)
                check_size(f"A line of {self._path}", skipped)
            if len(line) < limit:
                line = utf8(self._path, line, number)
            if line and not line.isspace():
                yield number, line
            else:
                check_empties(self._path, blank := blank + 1, number)

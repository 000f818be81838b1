"""A group-by for files of any size: the rows of each dialogue, wherever in the file they lie.

- Groups are numbered, and come out, in the order of their first rows, each with its rows in file order.
- Consecutive groups share a bucket. Rows wait by bucket, in a temporary file once there are many, so memory grows only
  with the number of groups.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from itertools import chain
from tempfile import TemporaryFile
from typing import IO, TypeVar

from msgspec import Raw, Struct, msgpack

from toqb_ray.corpora.io import memory
from toqb_ray.errors import StoreError, UsageError
from toqb_ray.ids import digest

DIALOGUES_A_PART = 2048
BYTES_IN_MEMORY = 8 * 2**20
ROW_BYTES = 32
"""What a row counts for beside its text, so that a limit on bytes is one on rows too."""
_LONGEST_KEY = 200
LARGEST_PART = 16 * 2**20
MOST_BYTES_DROPPED = 32 * 2**20


class GroupedRow(Struct, array_like=True, gc=False):
    group: int
    """Set by `grouped`."""


R = TypeVar("R", bound=GroupedRow)


class RowGroups(Struct, frozen=True):
    """Whole groups, still encoded, so that they are cheap to send to another process."""

    data: bytes
    """A MessagePack list of chunks, each a list of rows."""
    oversized: frozenset[int]
    """The groups that have lost rows to the limit."""
    numbers: range

    def decode(self, row_type: type[R]) -> list[list[R]]:
        groups: dict[int, list[R]] = defaultdict(list)
        chunks: list[list[R]] = msgpack.decode(self.data, type=list[list[row_type]])  # type: ignore[valid-type]
        for row in chain.from_iterable(chunks):
            groups[row.group].append(row)
        return list(groups.values())


class _SpillFile:
    def __init__(self, file: IO[bytes]) -> None:
        self.waiting: dict[int, list[GroupedRow]] = defaultdict(list)
        """By bucket, the rows that are still in memory."""
        self._file = file
        self._written: dict[int, list[tuple[int, int]]] = defaultdict(list)
        """By bucket, the offset and size of each chunk in the file."""

    def flush(self) -> None:
        for bucket, rows in self.waiting.items():
            self._written[bucket].append((self._file.tell(), self._file.write(msgpack.encode(rows))))
        self.waiting.clear()

    def chunks(self, groups: range) -> Iterator[bytes]:
        """Those of every bucket that holds one of the groups."""
        for bucket in range(groups[0] // DIALOGUES_A_PART, groups[-1] // DIALOGUES_A_PART + 1):
            for offset, size in self._written[bucket]:
                self._file.seek(offset)
                yield self._file.read(size)
            yield msgpack.encode(self.waiting[bucket])


def grouped(
    path: str,
    rows: Iterable[tuple[str, int, GroupedRow]],
    most: int,
    *,
    cut: bool = False,
    survey: Callable[[RowGroups], None] | None = None,
) -> Iterator[RowGroups]:
    """Each row comes with its key and its size. One with no key is a group alone.

    A group takes rows up to `most` bytes, and drops the rest. With `cut`, the rest start another group.
    `survey` is shown every part before the first comes out.
    """
    try:
        with BytesIO() if path == memory.PATH else TemporaryFile() as file:
            spill = _SpillFile(file)
            sizes = _fill(spill, path, rows, most, cut)
            if survey:
                for part in _read_back(spill, sizes, most):
                    survey(part)
            yield from _read_back(spill, sizes, most)
    except OSError as error:
        if error.errno is None:  # a bad gzip file
            raise
        raise StoreError(f"Cannot group the rows of {path}: {error.strerror}. Set TMPDIR.") from None


def _fill(spill: _SpillFile, path: str, rows: Iterable[tuple[str, int, GroupedRow]], most: int, cut: bool) -> list[int]:
    """Returns each group's size."""
    numbers: dict[str, int] = {}
    sizes, in_memory = list[int](), 0
    for key, size, row in rows:
        size += ROW_BYTES
        if len(key) > _LONGEST_KEY:
            key = digest(key)
        if (number := numbers.get(key)) is None or (cut and sizes[number] + size > most):
            number = len(sizes)
            sizes.append(0)
            if key:
                numbers[key] = number
        before = sizes[number]
        sizes[number] = before + size
        if before <= most:
            row.group = number
            spill.waiting[number // DIALOGUES_A_PART].append(row)
            if (in_memory := in_memory + size) > BYTES_IN_MEMORY:
                spill.flush()
                in_memory = 0
        elif before > most + MOST_BYTES_DROPPED:
            raise UsageError(
                f"One dialogue of {path} is far over the limit of {most >> 20} MiB, so its id can hardly be a "
                "dialogue's. Name the column or field that is, as `table.dialogue_id`."
            )
    return sizes


def _read_back(spill: _SpillFile, sizes: list[int], most: int) -> Iterator[RowGroups]:
    for groups in _parts(sizes, most):
        chunks = spill.chunks(groups)
        if groups.start % DIALOGUES_A_PART or (groups.stop % DIALOGUES_A_PART and groups.stop < len(sizes)):
            chunks = (_only(groups, chunk) for chunk in chunks)  # it shares a bucket with another part
        oversized = frozenset(number for number in groups if sizes[number] > most)
        yield RowGroups(msgpack.encode(list(map(Raw, chunks))), oversized, groups)


def _parts(sizes: list[int], most: int) -> Iterator[range]:
    """The last few groups join those before them, since a table's direction is told from a part's dialogues."""
    start = total = 0
    for number, size in enumerate(sizes, 1):
        total += min(size, most)
        full = number % DIALOGUES_A_PART == 0 and len(sizes) - number > DIALOGUES_A_PART // 2
        if full or total > LARGEST_PART or number == len(sizes):
            yield range(start, number)
            start, total = number, 0


def _only(groups: range, chunk: bytes) -> bytes:
    heads, rows = msgpack.decode(chunk, type=list[GroupedRow]), msgpack.decode(chunk, type=list[Raw])
    return msgpack.encode([row for head, row in zip(heads, rows, strict=True) if head.group in groups])

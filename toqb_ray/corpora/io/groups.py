"""Rows brought together by dialogue, wherever in a file they lie. A long file waits on disk, not in memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from io import BytesIO
from tempfile import TemporaryFile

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
    """Set here. Groups are numbered in the order of their first rows."""


class RowGroups(Struct, frozen=True):
    runs: bytes
    """Lists of rows, in MessagePack. They hold whole groups, each in the file's order."""
    oversized: frozenset[int]
    """The groups that have lost rows to the limit."""


def grouped(
    path: str, rows: Iterable[tuple[str, int, GroupedRow]], most: int, *, cut: bool = False
) -> Iterator[RowGroups]:
    """Each row comes with its key and its size. One with no key is a group alone.

    A group takes rows up to `most` bytes. With `cut`, the next row then starts another.
    """
    numbers: dict[str, int] = {}
    sizes, waiting = list[int](), 0
    held: dict[int, list[GroupedRow]] = defaultdict(list)
    places: dict[int, list[tuple[int, int]]] = defaultdict(list)
    try:
        with BytesIO() if path == memory.PATH else TemporaryFile() as spill:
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
                    held[number // DIALOGUES_A_PART].append(row)
                    if (waiting := waiting + size) > BYTES_IN_MEMORY:
                        for bucket, some in held.items():
                            places[bucket].append((spill.tell(), spill.write(msgpack.encode(some))))
                        held.clear()
                        waiting = 0
                elif before > most + MOST_BYTES_DROPPED:
                    raise UsageError(
                        f"One dialogue of {path} is far over the limit of {most >> 20} MiB, so its id can hardly be a "
                        "dialogue's. Name the column or field that is, as `table.dialogue_id`."
                    )

            def runs(bucket: int) -> Iterator[bytes]:
                yield from ((spill.seek(start), spill.read(size))[1] for start, size in places[bucket])
                yield msgpack.encode(held[bucket])

            for groups in _parts(sizes, most):
                first, last = groups[0] // DIALOGUES_A_PART, groups[-1] // DIALOGUES_A_PART
                found = (run for bucket in range(first, last + 1) for run in runs(bucket))
                if groups.start % DIALOGUES_A_PART or (groups.stop % DIALOGUES_A_PART and groups.stop < len(sizes)):
                    found = (_only(groups, run) for run in found)
                oversized = frozenset(number for number in groups if sizes[number] > most)
                yield RowGroups(msgpack.encode(list(map(Raw, found))), oversized)
    except OSError as error:
        if error.errno is None:
            raise
        raise StoreError(f"Cannot group the rows of {path}: {error.strerror}. Set TMPDIR.") from None


def _parts(sizes: list[int], most: int) -> Iterator[range]:
    """The last few groups join those before them, since a table's direction is told from a part's dialogues."""
    start = total = 0
    for number, size in enumerate(sizes, 1):
        total += min(size, most)
        full = number % DIALOGUES_A_PART == 0 and len(sizes) - number > DIALOGUES_A_PART // 2
        if full or total > LARGEST_PART or number == len(sizes):
            yield range(start, number)
            start, total = number, 0


def _only(groups: range, run: bytes) -> bytes:
    heads, rows = msgpack.decode(run, type=list[GroupedRow]), msgpack.decode(run, type=list[Raw])
    return msgpack.encode([row for head, row in zip(heads, rows, strict=True) if head.group in groups])

"""Sharing out the reading of an input, between the driver and Ray's tasks."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from toqb_ray.corpora.files import InputFile
from toqb_ray.engine.planning.reading import LARGE_PRIVATE_BYTES, ItemReader, Piece, Pieces, ReadStats
from toqb_ray.engine.planning.sample import draw
from toqb_ray.engine.planning.staging import write_batch
from toqb_ray.errors import StoreError, UsageError
from toqb_ray.store.objects.protocol import Store
from toqb_ray.tasks.personal_data import OriginalItem

BYTES_READ_HERE = 64 * 2**20
"""The driver reads that much sooner than Ray would start, so most mistakes are reported without that wait."""
PRIVATE_BYTES_READ_HERE, _PRIVATE_ITEMS_READ_HERE = 2 * 2**20, 1000
"""The same, where personal data has to be found."""

_SMALLEST_BUNDLE, _LARGEST_BUNDLE = 8 * 2**20, 256 * 2**20
_PRIVATE_BUNDLES = 512
"""The number of tasks to aim for where personal data has to be found, which is slow even on a small input."""
_MOST_IN_PARTS = 32 * 2**20
"""The driver holds parts until their task ends."""


class StagedInput(NamedTuple):
    stats: ReadStats
    batches: list[tuple[str, Counter[str]]]
    """Each file's name, with the number of each task's items that come before it."""
    used_ray: bool


class Mapper(Protocol):
    def __call__(
        self,
        function: Callable[[Any, Any], Any],
        shared: Any,
        arguments: Iterable[Any],
        on_error: Callable[[Any, UsageError], Any] | None = None,
    ) -> Iterator[Any]:
        """The result of `function(shared, argument)` for each argument, in order."""


def bundle_bytes(taken: int) -> int:
    """What the next task reads. Bundles grow as the input goes on, since every partition reads from every batch."""
    return min(max(taken // 16, _SMALLEST_BUNDLE), _LARGEST_BUNDLE)


def stage(reader: ItemReader, files: Sequence[InputFile], store: Store, on_ray: Mapper) -> StagedInput:
    pieces, stats = Pieces(files, reader), ReadStats()
    private = sum(file.weight for file in files if reader.is_private(file))
    is_quick = private <= PRIVATE_BYTES_READ_HERE or (reader.limit or math.inf) <= _PRIVATE_ITEMS_READ_HERE
    may_be_enough = is_quick and (reader.limit or sum(file.weight for file in files) <= BYTES_READ_HERE)
    first = pieces.take(BYTES_READ_HERE if may_be_enough else 0, at_least_one=False)
    batches = [(write_batch(store, reader.items(first, stats)), Counter[str]())]
    if not (pieces and reader.tasks_with_room(stats)):
        return StagedInput(stats, batches, False)

    def bundles() -> Iterator[list[Piece]]:
        while pieces:
            room = bundle_bytes(pieces.taken)
            if private:
                room = min(room, max(private // _PRIVATE_BUNDLES, LARGE_PRIVATE_BYTES))
            yield list(pieces.take(room, at_least_one=True, room_for_parts=_MOST_IN_PARTS))

    def try_here(bundle: list[Piece], error: UsageError) -> tuple[str, ReadStats]:
        if not isinstance(error, StoreError):
            raise error
        return _stage_bundle((reader, store), bundle)  # it may be a path that only the driver's node can see

    for name, found in on_ray(_stage_bundle, (reader, store), bundles(), try_here):
        batches.append((name, stats.counts.copy()))
        stats.add(found)
        if not reader.tasks_with_room(stats):
            break
    return StagedInput(stats, batches, True)


def _stage_bundle(shared: tuple[ItemReader, Store], bundle: list[Piece]) -> tuple[str, ReadStats]:
    (reader, store), stats = shared, ReadStats()
    return write_batch(store, reader.items(bundle, stats, with_own=False)), stats


def stage_drawn(
    reader: ItemReader, files: Sequence[InputFile], size: int, seed: int, store: Store, on_ray: Mapper
) -> StagedInput:
    """The driver reads all of the input. Only the items that it draws are searched for personal data."""
    stats = ReadStats()
    drawn = draw(reader.all_originals(files, stats), size, seed)
    stats.counts = Counter(one.task for one in drawn)
    step = _PRIVATE_ITEMS_READ_HERE
    if by_tasks := sum(one.record is not None for one in drawn) > step:
        staged = list(
            on_ray(_stage_originals, (reader, store), (drawn[at : at + step] for at in range(0, len(drawn), step)))
        )
    else:
        staged = [_stage_originals((reader, store), drawn)]
    for _, found in staged:
        stats.add(found)
    return StagedInput(stats, [(name, Counter()) for name, _ in staged], by_tasks)


def _stage_originals(shared: tuple[ItemReader, Store], originals: list[OriginalItem]) -> tuple[str, ReadStats]:
    (reader, store), stats = shared, ReadStats()
    return write_batch(store, reader.entries(originals, stats)), stats

"""Items on their way from the task that read them to the worker of their partition. They wait in the output.

A batch is one task's items in the order of their buckets, behind a table of where each bucket starts. So it is written
before the number of partitions is known, and a partition reads its own part by range.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate, pairwise
from struct import pack, unpack

from msgspec import Struct, msgpack

from toqb_ray.errors import DamagedFile
from toqb_ray.ids import new_id
from toqb_ray.store.layout import STAGING
from toqb_ray.store.objects.protocol import Store
from toqb_ray.store.partitions import BUCKETS, Partition, bucket_of
from toqb_ray.store.tables.changes import Changes
from toqb_ray.tasks.rounds.bundles import Bundle
from toqb_ray.tasks.task import Item

TaskItem = tuple[str, Item]
"""A task's name, and one of its items."""

_OFFSET_BYTES = 8


class PartitionPlan(Struct, frozen=True):
    entries: list[TaskItem]
    """The items that have no row yet, or one that is out of date."""
    changes: dict[str, Changes] = {}


_encode, _decode_entries = msgpack.Encoder().encode, msgpack.Decoder(list[TaskItem]).decode


def write_batch(store: Store, entries: Iterable[TaskItem]) -> str:
    buckets: dict[int, list[TaskItem]] = defaultdict(list)
    for entry in entries:
        buckets[bucket_of(entry[1].dialogue_id, entry[1].digest)].append(entry)
    blocks = [_encode(buckets.pop(bucket)) if bucket in buckets else b"" for bucket in range(BUCKETS)]
    starts = accumulate(map(len, blocks), initial=(BUCKETS + 1) * _OFFSET_BYTES)
    return _put(store, b"".join([pack(f"<{BUCKETS + 1}Q", *starts), *blocks]))


def read_batch(store: Store, name: str, partition: Partition) -> list[TaskItem]:
    buckets = partition.buckets
    table = _get(store, name, (buckets.start * _OFFSET_BYTES, (buckets.stop + 1) * _OFFSET_BYTES))
    first, *_, last = starts = unpack(f"<{len(buckets) + 1}Q", table)
    data = memoryview(_get(store, name, (first, last)) if first < last else b"")
    blocks = (data[start - first : end - first] for start, end in pairwise(starts) if start < end)
    return [entry for block in blocks for entry in _decode_entries(block)]


def write_plan(store: Store, plan: PartitionPlan) -> str:
    return _put(store, _encode(plan))


def read_plan(store: Store, name: str) -> PartitionPlan:
    return msgpack.decode(_get(store, name), type=PartitionPlan)


def write_outbox(store: Store, bundles: list[Bundle]) -> str:
    return _put(store, _encode(bundles))


def read_outbox(store: Store, name: str) -> list[Bundle]:
    return msgpack.decode(_get(store, name), type=list[Bundle])


def _put(store: Store, data: bytes) -> str:
    store.put(name := f"{STAGING}/{new_id()}.msgpack", data)
    return name


def _get(store: Store, name: str, span: tuple[int, int] | None = None) -> bytes:
    if (data := store.get(name, span)) is None:
        raise DamagedFile(
            f"{store.root}/{name} was deleted during the run, or not every node sees the same {store.root}. "
            "On a cluster, use s3://… or a shared mount."
        )
    return data

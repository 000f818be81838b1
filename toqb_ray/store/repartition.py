"""Giving an output more partitions. The same step migrates format 1, which is one partition with fewer columns.

It only writes new parts and then commits, so a kill at any point leaves the output as it was, or wholly repartitioned.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.ids import digest
from toqb_ray.store.layout import TABLES
from toqb_ray.store.manifest import FORMAT_VERSION, Manifest, Shard
from toqb_ray.store.objects.protocol import Store
from toqb_ray.store.partitions import Partition, bucket_of, depth_for, index_of
from toqb_ray.store.writer import Writer

_PARTITIONS_A_TASK = 32
"""A task holds all of its partitions in memory."""


class ShardSplit(Struct, frozen=True):
    domain: str
    shard: Shard
    depth: int
    indexes: range


Shards = list[tuple[int, dict[str, Shard | None]]]
Mapper = Callable[[Callable[[Store, ShardSplit], Shards], Store, list[ShardSplit]], Iterable[Shards]]


def recipe(definition: Mapping[str, Any], settings: Mapping[str, Any]) -> str:
    """What a domain selects and how it asks. Two that agree in it would publish the same queries."""
    own = [definition.get(key) or None for key in ("task", "select", "prompt", "examples", "tools")]
    return digest(own, [settings.get(key) for key in ("model", "temperature", "parameters", "examples", "retrieval")])


def _here(split: Callable[[Store, ShardSplit], Shards], store: Store, splits: list[ShardSplit]) -> Iterator[Shards]:
    return (split(store, one) for one in splits)


def repartition(writer: Writer, items: int = 0, domains: int = 0, mapper: Mapper = _here) -> None:
    """Bring the output to this format, with room for a run of `items` items. Most often there is nothing to do."""
    old = writer.manifest
    depth = depth_for(max(items, old.rows), max(domains, len(old.domains)))
    if old.format_version == FORMAT_VERSION:
        if not old.domains:
            writer.manifest = replace(old, depth=depth)
            return
        if depth <= old.depth + 1:  # partitions of up to twice the ideal size are not worth a rewrite
            return
    splits = [
        ShardSplit(name, shard, depth, indexes[start : start + _PARTITIONS_A_TASK])
        for name, domain in old.domains.items()
        for index, shard in domain.shards.items()
        for indexes in [Partition(old.depth, index).overlapping(depth)]
        for start in range(0, len(indexes), _PARTITIONS_A_TASK)
    ]
    shards = [shard for some in mapper(_split, writer.store, splits) for shard in some]
    writer.commit(_emptied(old, depth).with_shards(shards))


def _emptied(manifest: Manifest, depth: int) -> Manifest:
    domains = {
        name: replace(one, shards={}, files=[], recipe=one.recipe or recipe(one.definition, manifest.settings))
        for name, one in manifest.domains.items()
    }
    return replace(manifest, format_version=FORMAT_VERSION, depth=depth, domains=domains)


def _split(store: Store, split: ShardSplit) -> Shards:
    import polars as pl  # slow to import

    from toqb_ray.store.tables.parquet import read_frames
    from toqb_ray.store.tables.shards import only, write_shard

    files = split.shard.files
    ids: dict[str, int] = {}
    # A row whose item was deleted by hand still has its dialogue's id.
    for table in TABLES:
        for frame in read_frames(store, files, table, ["id", "dialogue_id", *["digest"] * (table == "items")]):
            ids |= {id: index_of(bucket_of(name, "".join(rest)), split.depth) for id, name, *rest in frame.iter_rows()}
    groups: dict[int, list[str]] = {index: [] for index in split.indexes}
    for id, index in ids.items():
        groups.get(index, []).append(id)
    ours = pl.col("id").is_in([id for group in groups.values() for id in group])
    tables = {table: pl.concat(part.filter(ours) for part in read_frames(store, files, table)) for table in TABLES}
    tables["items"] = tables["items"].with_columns(
        pl.col("input_id").fill_null(pl.col("id").str.replace("~[0-9a-f]{8}$", "")),
        pl.col("fingerprint") if split.shard.whole else pl.lit(None, pl.String).alias("fingerprint"),
    )
    return [
        (index, {split.domain: write_shard(store, split.domain, index, only(tables, group))})
        for index, group in groups.items()
    ]

"""Erasing dialogues from an output.

The rows go last, in one commit with the tombstones that keep them out. So after a kill the same command finds them
again, and finishes the work.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl
from msgspec.structs import replace

from toqb_ray.errors import UsageError
from toqb_ray.ids import content_mark, id_mark, place_mark
from toqb_ray.store import journal
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.decisions import read_decision
from toqb_ray.store.fetching import fetch
from toqb_ray.store.locations import open_store
from toqb_ray.store.manifest import COMPARISONS, EVALUATION_PAGE, EVALUATIONS, NAME, REPORT, Tombstone
from toqb_ray.store.objects import Store
from toqb_ray.store.partitions import Partition, bucket_of, index_of
from toqb_ray.store.regroup import regroup
from toqb_ray.store.reviews import apply_reviews
from toqb_ray.store.shares import read_share, without, write_share
from toqb_ray.store.writer import Writer

_COLUMNS = ["id", "dialogue_id", "digest", "file", "input_id"]

Row = dict[str, Any]


@dataclass
class Forgotten:
    rows: list[tuple[str, str]] = field(default_factory=list)
    """Each one's domain and id."""
    namesakes: list[str] = field(default_factory=list)
    """The ids of other dialogues that had a given id in their own files, and stay."""
    answers: int = 0
    decisions: int = 0
    has_format_1_answers: bool = False
    changed: list[Dataset] = field(default_factory=list)
    """The output, and those within it, which need their reports written again."""


def forget(store: Store, ids: Sequence[str]) -> Forgotten:
    result = Forgotten()
    with Writer(store) as writer:
        regroup(writer)
        items = _items(writer)
        known = {*items["id"], *items["dialogue_id"]}
        gone = {mark for one in writer.manifest.forgotten for mark in (one.id, one.dialogue_id)}
        if unknown := [name for name in ids if name not in known and id_mark(name) not in gone]:
            raise UsageError(f"{store.root} has no dialogue {unknown[0]!r}, so nothing was erased. See `toqb show`.")
        doomed = _named(items, ids)
        result.rows = doomed.select("domain", "id").rows()
        others = items.filter(pl.col("dialogue_id").is_in(ids)).join(doomed, "id", "anti")
        result.namesakes = others["id"].unique(maintain_order=True).to_list()
        for root in _inner_outputs(store):
            with Writer(open_store(root)) as inner:
                regroup(inner)
                _erase(inner, _copies(_items(inner), doomed), result)
        _erase(writer, doomed, result)
    return result


def _items(writer: Writer) -> pl.DataFrame:
    dataset = Dataset(writer.store, writer.manifest)
    frames = [dataset.table(name, "items", _COLUMNS).with_columns(domain=pl.lit(name)) for name in dataset.domains()]
    return pl.concat([pl.DataFrame(schema=dict.fromkeys([*_COLUMNS, "domain"], pl.String)), *frames])


def _named(items: pl.DataFrame, ids: Sequence[str]) -> pl.DataFrame:
    """With the same dialogue's rows in other domains, and those of its sentences. A suffix marks another dialogue."""
    of_dialogue = pl.col("dialogue_id").is_in(ids) & (
        (pl.col("id") == pl.col("input_id")) | ~pl.col("id").str.contains("~[0-9a-f]{8}$")
    )
    named = items.filter(pl.col("id").is_in(ids) | of_dialogue)
    return items.join(named, ["dialogue_id", "digest"], "semi", maintain_order="left")


def _copies(items: pl.DataFrame, doomed: pl.DataFrame) -> pl.DataFrame:
    """A comparison has the dialogue itself, and a scoring has its query or its turns, under the row's id."""
    starts = [pl.col("id").str.starts_with(name + sign) for name in set(doomed["id"]) for sign in " @"]
    asked = items.filter(pl.any_horizontal(pl.lit(False), *starts))
    return pl.concat([items.join(doomed, ["dialogue_id", "digest"], "semi"), asked]).unique()


def _inner_outputs(store: Store) -> list[str]:
    names = (name for folder in (COMPARISONS, EVALUATIONS) for name in store.sizes(folder))
    return [f"{store.root}/{name.removesuffix(f'/{NAME}')}" for name in names if name.endswith(f"/{NAME}")]


def _erase(writer: Writer, doomed: pl.DataFrame, result: Forgotten) -> None:
    store, depth = writer.store, writer.manifest.depth
    apply_reviews(writer)
    by_partition: dict[int, list[Row]] = defaultdict(list)
    for row in doomed.to_dicts():
        by_partition[index_of(bucket_of(row["dialogue_id"], row["digest"]), depth)].append(row)
    contents, manifest, rewritten = journal.list_contents(store), writer.manifest, []
    candidates: dict[tuple[str, str], set[str]] = defaultdict(set)
    for index, rows in by_partition.items():
        marks = {mark for row in rows for mark in (id_mark(row["id"]), content_mark(row["dialogue_id"], row["digest"]))}
        for folder in contents.around(Partition(depth, index)).folders:
            result.answers += _erase_marked(store, journal.read_folder(store, folder), marks)
        for name in {row["domain"] for row in rows}:
            ids = [row["id"] for row in rows if row["domain"] == name]
            tables = read_share(store, manifest.domains[name].shares[index])
            for id, query in tables["candidates"].filter(pl.col("id").is_in(ids)).select("id", "query").rows():
                candidates[name, id].add(query)
            rewritten.append((index, {name: write_share(store, name, index, without(tables, ids))}))
    result.has_format_1_answers |= bool(contents.unfiled)
    result.answers += _erase_unfiled(store, contents.unfiled, list(candidates.values()))

    for name in set(doomed["domain"]):
        ids = doomed.filter(domain=name)["id"].to_list()
        files = manifest.review_files(store, name)
        store.delete(gone := [file for file in files if read_decision(store, file).id in ids])
        manifest = manifest.with_domain(name, reviews=manifest.domains[name].reviews - len(gone))
        result.decisions += len(gone)
    if rewritten:
        store.delete([REPORT, EVALUATION_PAGE])
        forgotten = tuple(dict.fromkeys([*manifest.forgotten, *_tombstones(doomed)]))
        writer.commit(replace(manifest.with_shares(rewritten), forgotten=forgotten))
    writer.sweep()
    result.changed.append(Dataset(store, writer.manifest))


def _erase_marked(store: Store, segments: dict[str, bytes], marks: Collection[str]) -> int:
    """A line that is cut off can no longer say whose it is, so it goes too."""

    def doomed(line: bytes) -> bool:
        answer = journal.parse(line)
        return answer is None or any(mark in marks for mark in answer.about)

    return journal.erase(store, segments.items(), doomed)


def _erase_unfiled(store: Store, names: Sequence[str], queries: list[set[str]]) -> int:
    """An answer of format 1 names no item. Each item's are those under the key that has most of its candidates."""
    if not (names and queries):
        return 0
    found: list[dict[str, set[str]]] = [defaultdict(set) for _ in queries]
    for answer in filter(None, map(journal.parse, journal.lines_of(data for _, data in fetch(store, names, 2)))):
        for own, by_key in zip(queries, found, strict=True):
            if held := {query for query in own if query and any(query in one.text for one in answer.choices)}:
                by_key[answer.key] |= held
    sizes = [Counter({key: len(held) for key, held in by_key.items()}) for by_key in found if by_key]
    keys = {key for one in sizes for key, size in one.items() if size == max(one.values())}
    return journal.erase(store, fetch(store, names, 2), lambda line: getattr(journal.parse(line), "key", None) in keys)


def _tombstones(rows: pl.DataFrame) -> Iterator[Tombstone]:
    for row in rows.to_dicts():
        content, place = content_mark(row["dialogue_id"], row["digest"]), place_mark(row["file"], row["input_id"])
        yield Tombstone(id_mark(row["id"]), content, place, id_mark(row["dialogue_id"]))

"""Erasing dialogues from an output.

The rows go last, in one commit with the tombstones that keep them out. So after a kill the same command finds them
again, and finishes the work.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import polars as pl
from msgspec.structs import replace

from toqb_ray.errors import UsageError
from toqb_ray.ids import VARIANT_MARK, content_mark, file_mark, id_mark
from toqb_ray.store import journal
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.forget.dialogue_rows import ItemRow, called, item_rows, like, named
from toqb_ray.store.layout import COMPARISON_PAGE, COMPARISONS, EVALUATION_PAGE, EVALUATIONS, MANIFEST, REPORT
from toqb_ray.store.manifest import Tombstone
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.objects.protocol import Store, fetch
from toqb_ray.store.partitions import Partition, bucket_of, index_of
from toqb_ray.store.repartition import repartition
from toqb_ray.store.reviews.decisions import read_each
from toqb_ray.store.reviews.overlay import apply_reviews
from toqb_ray.store.scorings import dialogue_digest, erase_rows
from toqb_ray.store.tables.shards import read_shard, without, write_shard
from toqb_ray.store.writer import Writer


@dataclass
class Forgotten:
    rows: list[ItemRow] = field(default_factory=list)
    namesakes: list[ItemRow] = field(default_factory=list)
    """Those of other dialogues with the same id, which stay."""
    earlier: list[str] = field(default_factory=list)
    """The ids that had been forgotten already."""
    answers: int = 0
    decisions: int = 0
    has_format_1_answers: bool = False
    changed: list[Dataset] = field(default_factory=list)
    """The output, and those within it, which need their reports written again."""


def forget(store: Store, ids: Sequence[str]) -> Forgotten:
    with Writer(store) as writer:
        repartition(writer)
        writer.sweep()
        dataset = Dataset(store, writer.manifest)
        rows = item_rows(dataset, like(item_rows(dataset, called(ids))))
        retired = {mark for one in writer.manifest.forgotten for mark in (one.id, one.dialogue_id)}
        # The same command again must not go on to the next dialogue with that id.
        found = {name: [] if id_mark(name) in retired else named(name, rows) for name in ids}
        doomed = list(dict.fromkeys(row for some in found.values() for row in some))
        unpublished = _unpublished(
            writer, [name for name in ids if not (found[name] or id_mark(name) in retired)], rows
        )
        result = Forgotten(
            doomed, [row for row in rows if row not in doomed], [name for name in ids if id_mark(name) in retired]
        )
        for root in _inner_outputs(store):
            with Writer(open_store(root)) as inner:
                repartition(inner)
                if doomed:  # its prompts may show one as an example, with no row there
                    inner.store.delete([COMPARISON_PAGE])
                _erase(inner, _copies(Dataset(inner.store, inner.manifest), doomed), result)
                if root.startswith(f"{store.root}/{EVALUATIONS}/"):
                    result.answers += _erase_assistants_answers(inner.store, doomed)
        _erase_scored_rows(store, doomed, result.namesakes)
        if unpublished:
            writer.commit(replace(writer.manifest, forgotten=(*writer.manifest.forgotten, *unpublished)))
        if contents := {one.content for one in writer.manifest.forgotten if not one.dialogue_id}:
            folders = journal.list_contents(store).folders
            result.answers += _erase_answers(store, folders, lambda _, content: content in contents)
        _erase(writer, doomed, result)
    return result


def _unpublished(writer: Writer, ids: Sequence[str], rows: Sequence[ItemRow]) -> list[Tombstone]:
    """A run that was stopped leaves answers with no rows. Raises UsageError for an id that has neither."""
    names = {id_mark(name): name for name in ids}
    folders = journal.list_contents(writer.store).folders if names else ()
    marks = {one.about for one in journal.answers_in(writer.store, folders) if one.about and one.about[0] in names}
    tombstones = [Tombstone(id, content, "", "") for id, content in marks - {(id_mark(r.id), r.content) for r in rows}]
    if unknown := [name for mark, name in names.items() if all(one.id != mark for one in tombstones)]:
        raise UsageError(
            f"{writer.store.root} has no dialogue {unknown[0]!r}, so nothing was erased. "
            "The `items` table has each one's id, file and text."
        )
    return tombstones


def _copies(inner: Dataset, doomed: Sequence[ItemRow]) -> list[ItemRow]:
    """A comparison has the dialogue, perhaps from before an edit. A scoring has its query or turns, under its id."""
    contents = {row.content for row in doomed}

    def is_copy(one: ItemRow) -> bool:
        alike = (row for row in doomed if (row.dialogue_id, row.split) == (one.dialogue_id, one.split))
        return one.content in contents or any(
            row.file == one.file or (None in (row.file, one.file) and row.id == one.id) for row in alike
        )

    starts = [pl.col("id").str.starts_with(row.id + sign) for row in doomed for sign in " @"]
    # A variant that has since been dropped has no row to name it. Its id is not a namesake's, which adds a digest.
    of_a_variant = ~pl.col("id").str.contains(f"{VARIANT_MARK}[0-9a-f]{{8}}[ @~]")
    starts += [pl.col("id").str.starts_with(row.id + VARIANT_MARK) & of_a_variant for row in doomed]
    asked = item_rows(inner, pl.any_horizontal(*starts)) if starts else []
    return list(dict.fromkeys([*filter(is_copy, item_rows(inner, like(doomed))), *asked]))


def _erase_assistants_answers(store: Store, doomed: Sequence[ItemRow]) -> int:
    marks = {id_mark(row.id) for row in doomed}
    marks |= {content_mark(row.dialogue_id, dialogue_digest(row.dialogue_id, row.split)) for row in doomed}
    return _erase_answers(store, journal.list_contents(store).folders, lambda *about: not marks.isdisjoint(about))


def _erase_scored_rows(store: Store, doomed: Sequence[ItemRow], namesakes: Sequence[ItemRow]) -> None:
    """A scoring may have a row that the output no longer has, such as a variant's."""
    ids, dialogues = {row.id for row in doomed}, {(row.dialogue_id, row.split) for row in doomed}
    staying = {(row.domain, row.id) for row in namesakes}
    erase_rows(
        store,
        lambda domain, row: (
            (row["id"] in ids or (row["dialogue_id"], row["split"]) in dialogues) and (domain, row["id"]) not in staying
        ),
    )


def _inner_outputs(store: Store) -> list[str]:
    names = (name for folder in (COMPARISONS, EVALUATIONS) for name in store.sizes(folder))
    return [f"{store.root}/{name.removesuffix(f'/{MANIFEST}')}" for name in names if name.endswith(f"/{MANIFEST}")]


def _erase(writer: Writer, doomed: Sequence[ItemRow], result: Forgotten) -> None:
    apply_reviews(writer)
    store, manifest = writer.store, writer.manifest
    dataset, contents = Dataset(store, manifest), journal.list_contents(store)
    ids, texts = {id_mark(row.id) for row in doomed}, {row.content for row in doomed}
    # An id also marks the answers from before an edit, and those of its namesake in another domain.
    kept = {row.content for row in item_rows(dataset, pl.col("id").is_in([row.id for row in doomed]))} - texts
    by_shard: dict[tuple[str, int], list[str]] = defaultdict(list)
    for row in doomed:
        by_shard[row.domain, index_of(bucket_of(row.dialogue_id, row.digest), manifest.depth)].append(row.id)
    folders = {one for _, index in by_shard for one in contents.around(Partition(manifest.depth, index)).folders}
    result.answers += _erase_answers(store, folders, lambda id, text: text in texts or (id in ids and text not in kept))
    if contents.unfiled:
        result.has_format_1_answers = True
        result.answers += _erase_unfiled(store, contents.unfiled, _own_queries(dataset, doomed))

    rewritten = []
    for (name, index), some in by_shard.items():
        tables = without(read_shard(store, manifest.domains[name].shards[index]), some)
        rewritten.append((index, {name: write_shard(store, name, index, tables)}))
    for name in {row.domain for row in doomed}:
        own, files = [row for row in doomed if row.domain == name], manifest.review_files(store, name)
        decisions = zip(files, read_each(store, files), strict=True)
        gone = [file for file, one in decisions if any(one.is_about(row.id, row.digest) for row in own)]
        store.delete(gone)
        manifest = manifest.with_domain(name, reviews=manifest.domains[name].reviews - len(gone))
        result.decisions += len(gone)
    if rewritten:
        store.delete([REPORT, EVALUATION_PAGE, COMPARISON_PAGE])
        forgotten = tuple(dict.fromkeys([*manifest.forgotten, *map(_tombstone, doomed)]))
        writer.commit(replace(manifest.with_shards(rewritten), forgotten=forgotten))
    writer.sweep()
    result.changed.append(Dataset(store, writer.manifest))


def _erase_answers(store: Store, folders: Collection[Partition], is_about: Callable[[str, str], bool]) -> int:
    """A line that is cut off can no longer say whose it is, so it goes too."""

    def doomed(line: bytes) -> bool:
        answer = journal.parse(line)
        return answer is None or (bool(answer.about) and is_about(*answer.about))

    return sum(journal.erase(store, journal.read_folder(store, folder).items(), doomed) for folder in folders)


def _own_queries(dataset: Dataset, doomed: Sequence[ItemRow]) -> set[str]:
    """Their candidates, but for any that a row which stays has too: those tell nothing of one dialogue."""
    own: set[str] = set()
    shared: set[str] = set()
    for name in dataset.domains():
        own |= {one["query"] for one in dataset.rows(name, "candidates", [r.id for r in doomed if r.domain == name])}
    for name in dataset.domains():
        stays = ~pl.col("id").is_in([row.id for row in doomed if row.domain == name])
        for part in dataset.parts(name, "candidates", ["id", "query"]):
            shared.update(part.filter(stays, pl.col("query").is_in(list(own)))["query"])
    return own - shared - {""}


def _erase_unfiled(store: Store, names: Sequence[str], queries: Collection[str]) -> int:
    """An answer of format 1 names no item. Each query's are those under the keys that come closest to its text."""
    spare: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for answer in filter(None, map(journal.parse, journal.lines_of(data for _, data in fetch(store, names, 2)))):
        for text in (choice.text for choice in answer.choices):
            for query in (query for query in queries if query in text):
                spare[query][len(text) - len(query)].add(answer.key)
    keys = {key for by_length in spare.values() for key in by_length[min(by_length)]}
    return journal.erase(store, fetch(store, names, 2), lambda line: getattr(journal.parse(line), "key", None) in keys)


def _tombstone(row: ItemRow) -> Tombstone:
    """A row of format 1 has no file, and its id alone could be any later file's."""
    file = "" if row.file is None else file_mark(row.file, row.dialogue_id)
    return Tombstone(id_mark(row.id), row.content, file, id_mark(row.dialogue_id))

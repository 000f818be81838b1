"""Erasing dialogues from an output, and from the comparisons and scorings within it.

After a kill at any point, the same command finishes the work:

- The output's own rows go last, in one commit with the tombstones that keep them out. Until then they are found again.
- A dialogue that has no row there, only answers or a comparison's rows, gets its tombstone first. Whatever has the
  content of such a tombstone is erased by every `forget`.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

import polars as pl
from msgspec.structs import replace

from toqb_ray.errors import UsageError
from toqb_ray.ids import VARIANT_MARK, file_mark, id_mark
from toqb_ray.store import journal
from toqb_ray.store.commits import require_manifest
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.forget.answers import erase_answers, erase_format_1_answers, erase_marked_answers
from toqb_ray.store.forget.dialogue_rows import ItemIndex, ItemRow, rows_of_dialogue
from toqb_ray.store.layout import COMPARISON_PAGE, COMPARISONS, EVALUATION_PAGE, EVALUATIONS, MANIFEST, REPORT, STAGING
from toqb_ray.store.manifest import Tombstone
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.objects.protocol import Store
from toqb_ray.store.partitions import Partition, bucket_of, index_of
from toqb_ray.store.repartition import repartition
from toqb_ray.store.reviews.decisions import read_each
from toqb_ray.store.reviews.overlay import apply_reviews
from toqb_ray.store.scorings import erase_rows
from toqb_ray.store.tables.shards import read_shard, without, write_shard
from toqb_ray.store.writer import Writer

_OF_AN_OUTPUT = re.compile(rf"(.+)/(?:{MANIFEST}|{STAGING}/\w+\.msgpack)")
"""One that was killed early has staged dialogues, and no manifest yet."""


@dataclass
class Forgotten:
    rows: list[ItemRow] = field(default_factory=list)
    namesakes: list[ItemRow] = field(default_factory=list)
    """The rows of other dialogues with the same id or text, which stay."""
    earlier: list[str] = field(default_factory=list)
    """The ids that had been forgotten already."""
    answers: int = 0
    decisions: int = 0
    has_format_1_answers: bool = False
    changed: list[Dataset] = field(default_factory=list)
    """The outputs within, and last the output itself. Their reports have to be written again."""


class _LockedOutput:
    def __init__(self, writer: Writer) -> None:
        repartition(writer)
        writer.sweep()
        self.writer, self.store = writer, writer.store
        self.items = ItemIndex(Dataset(writer.store, writer.manifest))


def forget(store: Store, ids: Sequence[str]) -> Forgotten:
    if not _outputs_in(store, COMPARISONS):  # a place that has only been compared in has no manifest
        require_manifest(store)
    with ExitStack() as stack:
        output = _LockedOutput(stack.enter_context(Writer(store, "forget")))
        comparisons = [_LockedOutput(stack.enter_context(Writer(one))) for one in _outputs_in(store, COMPARISONS)]
        retired = {mark for one in output.writer.manifest.forgotten for mark in (one.id, one.dialogue_id)}
        # The same command again must not go on to the next dialogue with that id.
        result = Forgotten(earlier=[name for name in ids if id_mark(name) in retired])
        own = output.items.candidates_for(ids)
        compared = [row for one in comparisons for row in one.items.candidates_for(ids)]
        found = {
            name: rows_of_dialogue(name, own) or rows_of_dialogue(name, compared)
            for name in ids
            if name not in result.earlier
        }
        chosen = [row for rows in found.values() for row in rows]
        contents = {row.content for row in chosen}
        rows = [row for row in output.items.related_to(chosen) if row.content in contents]
        only_compared = _one_of_each(chosen, but=rows)
        result.rows, result.namesakes = rows + only_compared, [row for row in own if row not in rows]

        unpublished = _unpublished([output, *comparisons], [name for name in found if not found[name]], own)
        rowless = _mark_rowless(output.writer, only_compared, unpublished)
        for comparison in comparisons:
            copies = _copies(comparison.items, result.rows, rowless)
            result.answers += erase_marked_answers(comparison.store, contents | rowless)
            if result.rows or copies:  # its pages may show one that has no row there, as in a prompt's examples
                comparison.store.delete([COMPARISON_PAGE, REPORT])
            _erase(comparison, copies, result)
            compared = [row for row in compared if row not in copies]
        _erase_from_scorings(store, rows, result)
        result.answers += erase_marked_answers(store, rowless)
        _erase(output, rows, result)
        result.namesakes += _one_of_each(compared, but=result.namesakes)
    return result


def _outputs_in(store: Store, folder: str) -> list[Store]:
    roots = {found[1] for found in map(_OF_AN_OUTPUT.fullmatch, store.sizes(folder)) if found}
    return [open_store(f"{store.root}/{root}") for root in sorted(roots)]


def _one_of_each(rows: Sequence[ItemRow], but: Sequence[ItemRow]) -> list[ItemRow]:
    """A comparison has a row for each entrant."""
    known = {row.content for row in but}
    return list({row.content: row for row in rows if row.content not in known}.values())


def _unpublished(outputs: Sequence[_LockedOutput], ids: Sequence[str], rows: Sequence[ItemRow]) -> set[tuple[str, ...]]:
    """The marks on answers that a stopped run left with no rows. Raises UsageError for an id that has none either."""
    if not (names := {id_mark(name): name for name in ids}):
        return set()
    answers = (
        answer for one in outputs for answer in journal.answers_in(one.store, journal.list_contents(one.store).folders)
    )
    marks = {one.about for one in answers if one.about and one.about[0] in names}
    marks -= {(id_mark(row.id), row.content) for row in rows}
    if unknown := [name for mark, name in names.items() if all(id != mark for id, _ in marks)]:
        raise UsageError(
            f"{outputs[0].store.root} has no dialogue {unknown[0]!r}, so nothing was erased. "
            "The `items` table has each one's id, file and text. An id that looks like personal data is not kept."
        )
    return marks


def _mark_rowless(writer: Writer, only_compared: Sequence[ItemRow], unpublished: set[tuple[str, ...]]) -> set[str]:
    """Commits tombstones for the dialogues that have no row here. Returns the content marks of all such so far."""
    marks = unpublished | {(id_mark(row.id), row.content) for row in only_compared}
    if new := [*(Tombstone(id, content, "", "") for id, content in marks), *map(_tombstone, only_compared)]:
        writer.commit(replace(writer.manifest, forgotten=(*writer.manifest.forgotten, *new)))
    return {one.content for one in writer.manifest.forgotten if not one.dialogue_id}


def _copies(items: ItemIndex, rows: Sequence[ItemRow], rowless: set[str]) -> list[ItemRow]:
    """The dialogues' rows in an output within, which may have them as they were before an edit."""
    contents = rowless | {row.content for row in rows}

    def is_copy(one: ItemRow) -> bool:
        alike = (row for row in rows if (row.dialogue_id, row.split) == (one.dialogue_id, one.split))
        return one.content in contents or any(
            row.file == one.file or (None in (row.file, one.file) and row.id == one.id) for row in alike
        )

    return list(filter(is_copy, items.where(pl.lit(True)) if rowless else items.related_to(rows)))


def _erase_from_scorings(store: Store, rows: Sequence[ItemRow], result: Forgotten) -> None:
    """A scoring asks a row's query or turns under an id that starts with the row's, and may have a dropped variant."""
    asked = [pl.col("id").str.starts_with(row.id + sign) for row in rows for sign in " @"]
    is_variant = ~pl.col("id").str.contains(f"{VARIANT_MARK}[0-9a-f]{{8}}[ @~]")  # a namesake's id adds a digest
    asked += [pl.col("id").str.starts_with(row.id + VARIANT_MARK) & is_variant for row in rows]
    # A function's or a URL's answers have no rows, nor have those of a scoring that was killed.
    marks = {id_mark(row.id) for row in rows}
    for inner in _outputs_in(store, EVALUATIONS):
        with Writer(inner) as writer:
            scoring = _LockedOutput(writer)
            copies = _copies(scoring.items, rows, set()) + scoring.items.where(pl.any_horizontal(False, *asked))
            _erase(scoring, list(dict.fromkeys(copies)), result)
            result.answers += erase_marked_answers(inner, marks)

    ids, dialogues = {row.id for row in rows}, {(row.dialogue_id, row.split) for row in rows}
    staying = {(row.domain, row.id) for row in result.namesakes}
    erase_rows(
        store,
        lambda domain, row: (
            (row["id"] in ids or (row["dialogue_id"], row["split"]) in dialogues) and (domain, row["id"]) not in staying
        ),
    )


def _erase(output: _LockedOutput, rows: Sequence[ItemRow], result: Forgotten) -> None:
    """The rows' answers, their review decisions, the pages that show them, and last the rows."""
    writer, store = output.writer, output.store
    apply_reviews(writer)
    manifest, listing = writer.manifest, journal.list_contents(store)
    by_shard: dict[tuple[str, int], list[str]] = defaultdict(list)
    for row in rows:
        by_shard[row.domain, index_of(bucket_of(row.dialogue_id, row.digest), manifest.depth)].append(row.id)

    ids, texts = {id_mark(row.id) for row in rows}, {row.content for row in rows}
    # An id also marks the answers from before an edit, and those of its namesake in another domain.
    kept = {row.content for row in output.items.where(pl.col("id").is_in([row.id for row in rows]))} - texts
    folders = {one for _, index in by_shard for one in listing.around(Partition(manifest.depth, index)).folders}
    result.answers += erase_answers(store, folders, lambda id, text: text in texts or (id in ids and text not in kept))
    if listing.unfiled:
        result.has_format_1_answers = True
        result.answers += erase_format_1_answers(Dataset(store, manifest), listing.unfiled, rows)

    for name in {row.domain for row in rows}:
        own, files = [row for row in rows if row.domain == name], manifest.review_files(store, name)
        decisions = zip(files, read_each(store, files), strict=True)
        gone = [file for file, one in decisions if any(one.is_about(row.id, row.digest) for row in own)]
        store.delete(gone)
        manifest = manifest.with_domain(name, reviews=manifest.domains[name].reviews - len(gone))
        result.decisions += len(gone)

    rewritten = []
    for (name, index), some in by_shard.items():
        tables = without(read_shard(store, manifest.domains[name].shards[index]), some)
        rewritten.append((index, {name: write_shard(store, name, index, tables)}))
    if rewritten:
        store.delete([REPORT, EVALUATION_PAGE, COMPARISON_PAGE])
        forgotten = tuple(dict.fromkeys([*manifest.forgotten, *map(_tombstone, rows)]))
        writer.commit(replace(manifest.with_shards(rewritten), forgotten=forgotten))
    writer.sweep()
    result.changed.append(Dataset(store, writer.manifest))


def _tombstone(row: ItemRow) -> Tombstone:
    """A row of format 1 has no file, and its id alone could be any later file's."""
    file = "" if row.file is None else file_mark(row.file, row.dialogue_id)
    return Tombstone(id_mark(row.id), row.content, file, id_mark(row.dialogue_id))

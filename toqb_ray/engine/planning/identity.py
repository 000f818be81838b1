"""Which row each item of the input is, in one domain of one partition.

- An id, once given, never moves: no row changes its id, and no other dialogue takes it.
- An item with a row's dialogue id and text is that row, wherever it now lies. With no id, its text alone decides.
- An item with other text, under the id and in the file where a row was last seen, is an edit of that row.
  A file that has gone from the input is taken to be wherever its rows' texts now are.
- Any other item is new, and gets a suffix if its id is taken.
- A variant's row is no item of the input. It goes with its plain row.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from toqb_ray.engine.job import JobTask
from toqb_ray.ids import PLAIN, content_mark, file_mark, id_mark, is_anonymous, is_place, variant_id
from toqb_ray.store.manifest import Tombstone
from toqb_ray.store.tables.changes import Changes, InputLocation
from toqb_ray.tasks.domain_task import suffixed
from toqb_ray.tasks.task import Item


class KnownItem(NamedTuple):
    """The columns of an `items` row that planning needs."""

    id: str
    dialogue_id: str
    digest: str
    status: str
    position: int
    file: str | None
    """None in a row of format 1, which any file may have given."""
    input_id: str
    """Empty once another dialogue has that place."""
    fingerprint: str | None
    variant: str | None = None


@dataclass
class Identities:
    items: list[tuple[Item, KnownItem | None]] = field(default_factory=list)
    """Each item under its permanent id, with its row if the row has the same text."""
    changes: Changes = field(default_factory=Changes)
    events: Counter[str] = field(default_factory=Counter)
    """Counts of `copies`, `id_collisions`, `edits`, `adopted`, `forgotten` or `successors` of the forgotten."""
    examples: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """Ids to show the user: under `forgotten` and `successors`, and under their file for edits."""
    moves: set[tuple[str, str]] = field(default_factory=set)
    """Files' old paths and their new ones."""
    known: Counter[str] = field(default_factory=Counter)
    edited: Counter[str] = field(default_factory=Counter)
    edited_in_format_1: Counter[str] = field(default_factory=Counter)
    """By file, the ids that the output knows there, those of them that have other text, and those with no file."""
    variants: dict[str, KnownItem] = field(default_factory=dict)
    """The variants' rows, by id."""

    def left_to_do(self, item: Item, row: KnownItem | None, task: JobTask, retry_failed: bool) -> Item | None:
        """The item, with the wordings that need no work marked as settled. None if they all are."""
        if row is None:
            return item
        fingerprint, rows = task.fingerprint(item), dict[str, KnownItem | None]({PLAIN: row})
        if row.status == "verified":
            rows |= {one.name: self.variants.get(variant_id(row.id, one.name)) for one in task.variants}
        settled = tuple(
            name
            for name, one in rows.items()
            if one and one.fingerprint == fingerprint and not (retry_failed and one.status == "failed")
        )
        return None if len(settled) == len(rows) else replace(item, settled=settled if PLAIN in settled else ())


def identify(
    items: Sequence[Item],
    rows: Sequence[KnownItem],
    former_rows: Mapping[str, Sequence[KnownItem]],
    tombstones: Collection[Tombstone],
    edits_replace: bool,
    files_read: Collection[str],
    answered: Collection[tuple[str, ...]] = (),
) -> Identities:
    """`former_rows` are those under names that the domain may have had. `files_read` were read to their ends.

    Where rows have been deleted, the marks on `answered` items tell which ids those had.
    """
    result, taken = Identities(), {row.id for row in rows}
    result.variants = {row.id: row for some in (*former_rows.values(), rows) for row in some if row.variant}
    distinct = list({(item.id, item.digest): item for item in reversed(items)}.values())[::-1]
    result.events["copies"] = len(items) - len(distinct)
    inherited = {row.id: (name, row) for name, some in former_rows.items() for row in some if row.id not in taken}
    known = [row for row in (*rows, *(row for _, row in inherited.values())) if not row.variant]
    same = _same_text(distinct, known)
    claimed = {row.id for row in same.values()}
    taken |= inherited.keys()
    unclaimed: dict[str, list[KnownItem]] = defaultdict(list)
    row: KnownItem | None
    for row in (row for row in known if row.id not in claimed):
        if not is_anonymous(row.dialogue_id):
            unclaimed[row.input_id].append(row)
        elif (
            is_place(row.dialogue_id) and row.status == "skipped" and row.file in files_read and row.id not in inherited
        ):
            result.changes.dropped.append(row.id)  # a malformed record, since mended or moved
            taken.discard(row.id)
    result.moves = {
        (row.file, distinct[at].file)
        for at, row in same.items()
        if row.file and files_read and row.file not in files_read
    }
    retired_ids, retired = {one.id for one in tombstones}, defaultdict(set)
    for one in after_moves(tombstones, result.moves):
        retired[one.dialogue_id].add(one.file)
    remembered = _remembered(distinct, answered, taken)
    taken |= {*remembered.values()}

    def is_in_the_file_of(row: KnownItem, item: Item) -> bool:
        return row.file in (item.file, None) or (row.file, item.file) in result.moves

    def adopt(row: KnownItem) -> None:
        if row.id in inherited:
            result.changes.adopted.setdefault(inherited[row.id][0], []).append(row.id)
            result.events["adopted"] += 1

    for at, item in enumerate(distinct):
        if row := same.get(at):
            result.known[item.file] += 1
            result.items.append((replace(item, id=row.id, dialogue_id=row.dialogue_id), row))
            adopt(row)
            if (row.position, row.file, row.input_id) != (item.position, item.file, item.id):
                result.changes.labels.append(InputLocation(row.id, item.position, item.file, item.id))
            continue
        if row := next((row for row in unclaimed.get(item.id, ()) if is_in_the_file_of(row, item)), None):
            unclaimed[item.id].remove(row)
            adopt(row)
            if row.status != "skipped":  # or else nothing would be lost
                result.known[item.file] += 1
                result.edited[item.file] += 1
                result.edited_in_format_1[item.file] += row.file is None
                result.examples[item.file].append(item.id)
            if edits_replace:
                result.events["edits"] += 1
                result.items.append((replace(item, id=row.id), None))
                continue
            result.changes.labels.append(InputLocation(row.id, row.position, row.file, ""))
        elif retired and (files := retired.get(id_mark(item.dialogue_id))):
            kind = "forgotten" if edits_replace and file_mark(item.file, item.dialogue_id) in files else "successors"
            result.events[kind] += 1
            result.examples[kind].append(f"{item.id} in {item.file}")
            if kind == "forgotten":
                continue
        name = remembered.get(at, item.id)
        while at not in remembered and (name in taken or (retired_ids and id_mark(name) in retired_ids)):
            name = suffixed(name, item.digest)
        taken.add(name)
        result.events["id_collisions"] += name != item.id
        result.items.append((replace(item, id=name), None))
    return result


def after_moves(tombstones: Collection[Tombstone], moves: Collection[tuple[str, str]]) -> tuple[Tombstone, ...]:
    """With one more for each whose file has moved."""
    marks = [(file_mark(old), file_mark(new)) for old, new in moves] if tombstones else []
    moved = (replace(one, file=new) for one in tombstones for old, new in marks if one.file == old)
    return tuple(dict.fromkeys([*tombstones, *moved]))


def _same_text(items: Sequence[Item], rows: Sequence[KnownItem]) -> dict[int, KnownItem]:
    """By each item's place in the list. A row goes first to an item that has not moved to another split."""
    alike: dict[tuple[str, str], list[KnownItem]] = defaultdict(list)
    for row in rows:
        alike[_content(row)].append(row)
    same = {}
    for may_have_moved in (False, True) if rows else ():
        for at, item in enumerate(items):
            candidates = alike.get(_content(item), []) if at not in same else []
            if row_ := next((row for row in candidates if may_have_moved or row.input_id == item.id), None):
                candidates.remove(row_)
                same[at] = row_
    return same


def _content(one: Item | KnownItem) -> tuple[str, str]:
    return "" if is_anonymous(one.dialogue_id) else one.dialogue_id, one.digest


def _remembered(items: Sequence[Item], answered: Collection[tuple[str, ...]], taken: set[str]) -> dict[int, str]:
    """By each item's place in the list, the id under which it was answered, if that is free."""
    places: dict[str, int] = {}
    for at, item in enumerate(items if answered else ()):
        names = (name for name in (suffixed(item.id, item.digest), item.id) if name not in taken and name not in places)
        content = content_mark(item.dialogue_id, item.digest)
        if name := next((name for name in names if (id_mark(name), content) in answered), None):
            places[name] = at
    return {at: name for name, at in places.items()}

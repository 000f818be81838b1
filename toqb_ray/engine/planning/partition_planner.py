"""One partition's plan: its staged items are matched with its rows, and those that need work are listed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from msgspec.structs import replace

from toqb_ray.engine.job import JobTask
from toqb_ray.engine.planning.identity import KnownItem, identify
from toqb_ray.engine.planning.staging import PartitionPlan, TaskItem, read_batch, write_plan
from toqb_ray.store.journal import JournalListing, answers_in
from toqb_ray.store.manifest import Shard, Tombstone
from toqb_ray.store.objects.protocol import Store
from toqb_ray.store.partitions import Partition
from toqb_ray.tasks.task import Item

_EXAMPLES = 3


@dataclass
class PlanCounts:
    """What planning found, summed over partitions. By domain, but for the fields that come from `Identities`."""

    events: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    settled: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """The statuses of the items whose rows are up to date."""
    adopted_from: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    pending: Counter[str] = field(default_factory=Counter)
    pending_bytes: int = 0
    """Of the pending items' dialogues, in all domains."""
    known: Counter[str] = field(default_factory=Counter)
    edited: Counter[str] = field(default_factory=Counter)
    edited_in_format_1: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[str]] = field(default_factory=dict)
    moves: set[tuple[str, str]] = field(default_factory=set)
    additions: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """For a target, the positions of the items that may add a query to their domain."""
    with_rows: Counter[str] = field(default_factory=Counter)
    """The items that have a row already."""
    inherited: Counter[str] = field(default_factory=Counter)
    """The queries that come from a former name of the domain."""

    def note(self, examples: dict[str, list[str]], moves: set[tuple[str, str]]) -> None:
        for kind, some in examples.items():
            self.examples[kind] = list(dict.fromkeys([*self.examples.get(kind, ()), *some]))[:_EXAMPLES]
        self.moves |= moves

    def add(self, other: "PlanCounts") -> None:
        for name in ("events", "settled", "adopted_from"):
            for domain, counts in getattr(other, name).items():
                getattr(self, name)[domain].update(counts)
        for name in ("pending", "known", "edited", "edited_in_format_1", "with_rows", "inherited"):
            getattr(self, name).update(getattr(other, name))
        self.pending_bytes += other.pending_bytes
        for domain, positions in other.additions.items():
            self.additions[domain] += positions
        self.note(other.examples, other.moves)


@dataclass(frozen=True)
class TargetRoom:
    """Which of the items that could add a query one pass of `--target` takes up. Each field is by domain."""

    missing: Mapping[str, int]
    """How many it may take."""
    tried: Mapping[str, Collection[int]]
    """The positions of the items that earlier passes took."""
    cutoffs: Mapping[str, int] = field(default_factory=dict)
    """The first position that there is no room for. Only a plan of all partitions can tell it."""

    def admits(self, domain: str, position: int) -> bool:
        return position < self.cutoffs.get(domain, position + 1) and position not in self.tried.get(domain, ())

    def cutoffs_for(self, counts: PlanCounts) -> dict[str, int]:
        """Empty if there is room for all of the plan's additions."""
        room = {name: max(0, count - counts.inherited[name]) for name, count in self.missing.items()}
        return {name: sorted(some)[room[name]] for name, some in counts.additions.items() if len(some) > room[name]}


@dataclass(frozen=True)
class PartitionPlanner:
    store: Store
    tasks: dict[str, JobTask]
    batches: list[tuple[str, Counter[str]]]
    """Each with the number of each task's items that come before it."""
    limit: int | None
    files_read: frozenset[str]
    former_names: dict[str, list[str]]
    tombstones: tuple[Tombstone, ...]
    edits_replace: bool
    retry_failed: bool
    target: TargetRoom | None

    def plan(self, where: tuple[Partition, dict[str, Shard], JournalListing]) -> tuple[PlanCounts, str | None]:
        """Returns the counts, and the name of the plan's file unless there is nothing to do."""
        (partition, shards, journal), counts, entries, changes = where, PlanCounts(), [], {}
        by_task = self._items(partition)
        may_lack_rows = {name for name in by_task if not (name in shards and shards[name].whole)}
        answered = {one.about for one in answers_in(self.store, journal.folders)} if may_lack_rows else set()
        for name, items in by_task.items():
            former = {old: self._rows(shards.get(old)) for old in self.former_names[name]}
            rows = self._rows(shards.get(name))
            found = identify(
                items,
                rows,
                former,
                self.tombstones,
                self.edits_replace,
                self.files_read,
                answered if name in may_lack_rows else (),
            )
            adopted = {id for ids in found.changes.adopted.values() for id in ids}
            # By id, since an edited item comes with no row.
            statuses = {row.id: row.status for some in (*former.values(), rows) for row in some}
            for item, row in found.items:
                left = found.left_to_do(item, row, self.tasks[name], self.retry_failed)
                counts.with_rows[name] += item.id in statuses
                if statuses.get(item.id) == "verified":
                    counts.inherited[name] += item.id in adopted
                elif left and self.target:
                    if not self.target.admits(name, item.position):
                        continue
                    counts.additions[name].append(item.position)
                if left:
                    counts.pending[name] += 1
                    counts.pending_bytes += len(left.subject)
                    entries.append((name, left))
                elif row:
                    counts.settled[name][row.status] += 1
            if found.changes:
                changes[name] = found.changes
            counts.events[name] = found.events
            counts.adopted_from[name].update(found.changes.adopted.keys())
            counts.known.update(found.known)
            counts.edited.update(found.edited)
            counts.edited_in_format_1.update(found.edited_in_format_1)
            counts.note(found.examples, found.moves)
        entries.sort(key=lambda entry: entry[1].position)
        return counts, write_plan(self.store, PartitionPlan(entries, changes)) if entries or changes else None

    def _items(self, partition: Partition) -> dict[str, list[Item]]:
        def read(batch: tuple[str, Counter[str]]) -> list[TaskItem]:
            return read_batch(self.store, batch[0], partition)

        items: dict[str, list[Item]] = defaultdict(list)
        with ThreadPoolExecutor(16) as pool:
            for (_, before), entries in zip(self.batches, pool.map(read, self.batches), strict=True):
                for name, item in entries:
                    if (position := before[name] + item.position) < (self.limit or position + 1):
                        items[name].append(replace(item, position=position))
        return {name: sorted(items[name], key=lambda item: item.position) for name in self.tasks if name in items}

    def _rows(self, shard: Shard | None) -> list[KnownItem]:
        if shard is None:
            return []
        from toqb_ray.store.tables.parquet import read_frames  # polars is slow to import

        frames = read_frames(self.store, shard.files, "items", list(KnownItem._fields))
        rows = [KnownItem(*row) for frame in frames for row in frame.iter_rows()]
        return rows if shard.whole else [row._replace(fingerprint=None) for row in rows]

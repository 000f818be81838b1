"""A run's plan: stage the input, then plan each partition. A large input or output takes Ray tasks for both."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from dataclasses import replace as copied
from functools import partial
from typing import Any

from msgspec.structs import replace

from toqb_ray.corpora.files import InputFile
from toqb_ray.engine.job import Assignment, Job
from toqb_ray.engine.planning.identity import after_moves
from toqb_ray.engine.planning.parallel_reading import Mapper, StagedInput, stage, stage_drawn
from toqb_ray.engine.planning.partition_planner import PartitionPlanner, PlanCounts, TargetRoom
from toqb_ray.engine.planning.reading import ItemReader, ReadStats
from toqb_ray.errors import UsageError
from toqb_ray.privacy.text.words import not_english
from toqb_ray.settings import Settings
from toqb_ray.store.journal import JournalListing
from toqb_ray.store.manifest import Manifest, Tombstone
from toqb_ray.store.objects.locations import absolute
from toqb_ray.store.partitions import Partition
from toqb_ray.store.repartition import recipe, repartition
from toqb_ray.store.writer import Writer
from toqb_ray.tasks.dialogues.template import PAPER_TEMPLATE
from toqb_ray.tasks.domain_task import DomainTask
from toqb_ray.tasks.personal_data import pseudonymiser_for

ROWS_READ_HERE = 50_000
"""The driver reads that many rows sooner than Ray would start."""

_MOST_EDITED = 0.1
"""The share of a file's known ids that may have other text before the user is asked what that means."""

_NOTICES = {
    "copies": "exact copies of earlier items are left out.",
    "forgotten": "items were forgotten, and are left out.",
    "edits": "earlier rows give way to edited copies of their dialogues.",
    "id_collisions": "items have the id of another dialogue, and get a suffix. A dialogue's turns must be in one file.",
    "successors": "items have the id of a forgotten dialogue, with other text, and count as new.",
}


@dataclass
class Plan:
    assignments: list[Assignment]
    counts: PlanCounts
    notices: list[str]
    former_names: dict[str, list[str]] = field(default_factory=dict)
    """By domain, the names whose reviews it takes over."""
    read: Counter[str] = field(default_factory=Counter)
    """By domain, the items that were read."""
    unseen: Counter[str] = field(default_factory=Counter)
    """By domain, the rows whose items were not read."""


class RunPlanner:
    """Plans each pass of a run. A pass that has the last one's limit uses the items that are staged already."""

    def __init__(
        self,
        settings: Settings,
        job: Job,
        files: Sequence[InputFile],
        writer: Writer,
        forgotten: tuple[Tombstone, ...],
        on_ray: Mapper,
    ) -> None:
        self._settings, self._job, self._files, self._writer = settings, job, files, writer
        self._forgotten, self._on_ray = forgotten, on_ray
        self._staged: StagedInput | None = None
        self._staged_limit: int | None = None

    @property
    def staged_files(self) -> list[str]:
        return [name for name, _ in self._staged.batches] if self._staged else []

    def plan(self, journal: JournalListing, retry_failed: bool, limit: int | None, target: TargetRoom | None) -> Plan:
        """`limit` is how many of each task's items are read: the first, or a sample."""
        settings, job, writer = self._settings, self._job, self._writer
        tombstones = (*writer.manifest.forgotten, *self._forgotten)
        if self._staged is None or limit != self._staged_limit:
            self._staged, self._staged_limit = self._stage(limit, tombstones), limit
        stats, batches, used_ray = self._staged

        mapper = self._on_ray if used_ray or writer.manifest.rows > ROWS_READ_HERE else _in_threads
        read = Counter({name: min(count, limit or count) for name, count in stats.counts.items()})
        repartition(writer, read.total(), len(job.tasks), mapper)
        manifest = writer.manifest
        planner = PartitionPlanner(
            writer.store,
            job.tasks,
            batches,
            limit,
            frozenset(() if limit else (file.path for file in self._files)),
            _former_names(settings, job, manifest),
            tombstones,
            settings.same_id != "add",
            retry_failed,
            target,
        )
        counts, assignments = _plan_partitions(planner, manifest, journal, mapper)
        if target and (cutoffs := target.cutoffs_for(counts)):
            planner = copied(planner, target=copied(target, cutoffs=cutoffs))
            counts, assignments = _plan_partitions(planner, manifest, journal, mapper)
        rows = Counter[str]()
        for name, others in planner.former_names.items():
            rows[name] = sum(manifest.domains[one].plain.total for one in (name, *others) if one in manifest.domains)
        unseen = rows - counts.with_rows
        if settings.same_id is None:
            _check_edits(counts, not unseen and _repeats_format_1(settings, job, manifest))
        writer.manifest = replace(manifest, forgotten=after_moves(manifest.forgotten, counts.moves))
        former = {name: manifest.all_names(counts.adopted_from[name]) for name in job.tasks}
        return Plan(assignments, counts, [*stats.notices, *_notices(job, stats, counts)], former, read, unseen)

    def _stage(self, limit: int | None, tombstones: tuple[Tombstone, ...]) -> StagedInput:
        settings, files, store = self._settings, self._files, self._writer.store
        tasks, forgotten = [one.task for one in self._job.tasks.values()], frozenset(one.content for one in tombstones)
        draws = settings.draws and bool(files)  # a schema's items are drawn as they are made
        pseudonymiser = pseudonymiser_for(settings.personal_data, self._job.output)
        reader = ItemReader(tasks, pseudonymiser, None if draws else limit, forgotten)
        if draws and limit:
            return stage_drawn(reader, files, limit, settings.seed or 0, store, self._on_ray)
        staged = stage(reader, files, store, self._on_ray)
        reader.check_none_is_empty(staged.stats)
        return staged


def _plan_partitions(
    planner: PartitionPlanner, manifest: Manifest, journal: JournalListing, mapper: Mapper
) -> tuple[PlanCounts, list[Assignment]]:
    partitions = (Partition(manifest.depth, index) for index in range(2**manifest.depth))
    places = [(one, manifest.shards_in(one.index), journal.around(one)) for one in partitions]
    total, assignments = PlanCounts(), []
    for (partition, shards, answers), (counts, plan) in zip(
        places, mapper(PartitionPlanner.plan, planner, places), strict=True
    ):
        total.add(counts)
        if plan:
            assignments.append(Assignment(partition, plan, counts.pending.total(), shards, answers))
    return total, assignments


def _in_threads(
    function: Callable[[Any, Any], Any],
    shared: Any,
    arguments: Iterable[Any],
    on_error: Callable[[Any, UsageError], Any] | None = None,
) -> Iterator[Any]:
    with ThreadPoolExecutor(4) as pool:
        yield from pool.map(partial(function, shared), arguments)


def _former_names(settings: Settings, job: Job, manifest: Manifest) -> dict[str, list[str]]:
    """By domain, the output's domains that it is a renaming of: they have its recipe, and are not in this run."""
    absent = {name: one.recipe for name, one in manifest.domains.items() if name not in job.tasks}
    names = {}
    for name, one in job.tasks.items():
        definitions = one.task.definition, _in_format_1(one.task.definition)
        own = {recipe(definition, settings.model_dump(mode="json")) for definition in definitions}
        is_entrant = isinstance(one.task, DomainTask) and one.task.entrant
        names[name] = [old for old, its in absent.items() if its in own and not is_entrant]
        absent = {old: its for old, its in absent.items() if its not in own}
    return names


def _in_format_1(definition: dict[str, Any]) -> dict[str, Any]:
    """It stored the paper's prompt where a domain named none."""
    defaults = {"preprocess": "user_unlabelled", "template": PAPER_TEMPLATE}
    prompt = {key: defaults.get(key) if value is None else value for key, value in definition.get("prompt", {}).items()}
    return definition | {"prompt": prompt}


def _repeats_format_1(settings: Settings, job: Job, manifest: Manifest) -> bool:
    """Whether the last run was of format 1, and this one reads all that it did."""
    inputs = settings.model_dump(mode="json")["input"], manifest.settings.get("input", ())
    now, before = ({absolute(path).rstrip("/") for path in paths} for paths in inputs)
    return before <= now and all(one.awaits_judge for name, one in manifest.domains.items() if name in job.tasks)


def _check_edits(counts: PlanCounts, repeats_format_1: bool) -> None:
    """A row of format 1 does not say which file it is from. It may be from one that this run does not read."""

    def is_in_doubt(file: str) -> bool:
        may_be_anothers = counts.edited_in_format_1[file] > 0 and not repeats_format_1
        return may_be_anothers or counts.edited[file] > _MOST_EDITED * counts.known[file]

    if files := [file for file in counts.edited if file and is_in_doubt(file)]:
        lines = [
            f"In {file}, {counts.edited[file]:,} of {counts.known[file]:,} known ids now have other text"
            f", such as {', '.join(counts.examples[file])}."
            for file in files
        ]
        advice = (
            "If those are edits, give --same-id replace, and they replace their rows. If they are other dialogues, as "
            "where a file is saved over with the next month's, give --same-id add, and both stay."
        )
        raise UsageError("\n".join([*lines[:5], advice]))


def _notices(job: Job, stats: ReadStats, counts: PlanCounts) -> Iterator[str]:
    for name in job.tasks:
        events = counts.events[name] + Counter(copies=stats.copies[name], forgotten=stats.forgotten[name])
        for kind in (kind for kind in _NOTICES if events[kind]):
            examples = f" For example: {', '.join(counts.examples[kind])}." if kind in counts.examples else ""
            yield f"{name}: {events[kind]:,} {_NOTICES[kind]}{examples}"
        if count := stats.not_english[name]:
            yield f"{name}: {not_english(count)}"
        if events["adopted"]:
            former = ", ".join(counts.adopted_from[name])
            yield f"{name}: it is {former} under a new name, and takes over {events['adopted']:,} of its rows."

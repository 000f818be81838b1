"""A run's plan: stage the input, then survey each partition. A large input or output takes Ray tasks for both."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from dataclasses import replace as copied
from functools import partial
from typing import Any

from msgspec.structs import replace

from toqb_ray.corpora.files import InputFile
from toqb_ray.engine.job import Assignment, Job
from toqb_ray.engine.planning.identity import after_moves
from toqb_ray.engine.planning.parallel_reading import Mapper, stage, stage_drawn
from toqb_ray.engine.planning.partition_planner import PartitionPlanner, PlanCounts
from toqb_ray.engine.planning.reading import ItemReader, ReadStats
from toqb_ray.errors import UsageError
from toqb_ray.privacy.text.words import not_english
from toqb_ray.settings import Settings
from toqb_ray.store.journal import JournalListing
from toqb_ray.store.manifest import Manifest, Tombstone
from toqb_ray.store.partitions import Partition
from toqb_ray.store.repartition import recipe, repartition
from toqb_ray.store.writer import Writer
from toqb_ray.tasks.dialogues.template import PAPER_TEMPLATE
from toqb_ray.tasks.domain_task import DomainTask
from toqb_ray.tasks.personal_data import pseudonymiser_for

ROWS_READ_HERE = 50_000
"""That takes less than Ray does to start."""

_MOST_EDITED = 0.1

_NOTICES = {
    "copies": "exact copies of earlier items are left out.",
    "forgotten": "items were forgotten, and are left out.",
    "edits": "earlier rows give way to edited copies of their dialogues.",
    "id_collisions": "items have the id of another dialogue, and get a suffix. A dialogue's turns must be in one file.",
    "successors": "items have the id of a forgotten dialogue, with other text, and count as new.",
}


@dataclass(frozen=True)
class ReadLimits:
    limit: int | None
    """How many of each task's items are read: the first, or those that are drawn."""
    room: Mapping[str, int] | None = None
    """By task, how many of them may be taken up that could add a query."""
    tried: Mapping[str, Collection[int]] = field(default_factory=dict)
    """By task, the positions of those that are not to be taken up again."""


@dataclass
class Plan:
    assignments: list[Assignment]
    survey: PlanCounts
    notices: list[str]
    former_names: dict[str, list[str]] = field(default_factory=dict)
    """By domain, the names whose reviews it takes over."""
    read: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)
    """By domain, the items that were read, and the rows whose items were not."""


def make_plan(
    settings: Settings,
    job: Job,
    files: Sequence[InputFile],
    intake: ReadLimits,
    writer: Writer,
    journal: JournalListing,
    tombstones: tuple[Tombstone, ...],
    on_ray: Mapper,
) -> Plan:
    store, limit = writer.store, intake.limit
    tasks, forgotten = [one.task for one in job.tasks.values()], frozenset(one.content for one in tombstones)
    draws = settings.draws and bool(files)  # a schema's items are drawn as they are made
    reader = ItemReader(
        tasks, pseudonymiser_for(settings.personal_data, job.output), None if draws else limit, forgotten
    )
    if draws and limit:
        stats, batches, by_tasks = stage_drawn(reader, files, limit, settings.seed or 0, store, on_ray)
    else:
        stats, batches, by_tasks = stage(reader, files, store, on_ray)
        reader.check_none_is_empty(stats)

    mapper = on_ray if by_tasks or writer.manifest.rows > ROWS_READ_HERE else _in_threads
    read = Counter({name: min(count, limit or count) for name, count in stats.counts.items()})
    repartition(writer, read.total(), len(job.tasks), mapper)
    manifest = writer.manifest
    planner = PartitionPlanner(
        store,
        job.tasks,
        batches,
        limit,
        frozenset(() if limit else (file.path for file in files)),
        _former_names(settings, job, manifest),
        tombstones,
        settings.same_id != "add",
        settings.retry_failed,
        None if intake.room is None else {},
        intake.tried,
    )
    total, assignments = _survey(planner, manifest, journal, mapper)
    if ends := total.first_beyond(intake.room or {}):
        total, assignments = _survey(copied(planner, additions_end=ends), manifest, journal, mapper)
    if settings.same_id is None:
        _check_edits(total)
    writer.manifest = replace(manifest, forgotten=after_moves(manifest.forgotten, total.moves))
    former = {name: manifest.all_names(total.adopted_from[name]) for name in job.tasks}
    rows = Counter[str]()
    for name, others in planner.former_names.items():
        rows[name] = sum(manifest.domains[one].plain.total for one in (name, *others) if one in manifest.domains)
    return Plan(
        assignments, total, [*stats.notices, *_notices(job, stats, total)], former, read, rows - total.with_rows
    )


def _survey(
    planner: PartitionPlanner, manifest: Manifest, journal: JournalListing, mapper: Mapper
) -> tuple[PlanCounts, list[Assignment]]:
    partitions = (Partition(manifest.depth, index) for index in range(2**manifest.depth))
    places = [(one, manifest.shards_in(one.index), journal.around(one)) for one in partitions]
    total, assignments = PlanCounts(), []
    for (partition, shards, answers), (survey, plan) in zip(
        places, mapper(PartitionPlanner.survey, planner, places), strict=True
    ):
        total.add(survey)
        if plan:
            assignments.append(Assignment(partition, plan, survey.pending.total(), shards, answers))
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
    """For each domain, those of the output that it would duplicate. One that is in the run too is meant to stay."""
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


def _check_edits(survey: PlanCounts) -> None:
    if files := [file for file, count in survey.edited.items() if file and count > _MOST_EDITED * survey.known[file]]:
        lines = [
            f"In {file}, {survey.edited[file]:,} of {survey.known[file]:,} known ids now have other text"
            f", such as {', '.join(survey.examples[file])}."
            for file in files
        ]
        advice = (
            "If those are edits, give --same-id replace, and they replace their rows. If they are other dialogues, as "
            "where a file is saved over with the next month's, give --same-id add, and both stay."
        )
        raise UsageError("\n".join([*lines[:5], advice]))


def _notices(job: Job, stats: ReadStats, survey: PlanCounts) -> Iterator[str]:
    for name in job.tasks:
        events = survey.events[name] + Counter(copies=stats.copies[name], forgotten=stats.forgotten[name])
        for kind in (kind for kind in _NOTICES if events[kind]):
            examples = f" For example: {', '.join(survey.examples[kind])}." if kind in survey.examples else ""
            yield f"{name}: {events[kind]:,} {_NOTICES[kind]}{examples}"
        if count := stats.not_english[name]:
            yield f"{name}: {not_english(count)}"
        if events["adopted"]:
            former = ", ".join(survey.adopted_from[name])
            yield f"{name}: it is {former} under a new name, and takes over {events['adopted']:,} of its rows."

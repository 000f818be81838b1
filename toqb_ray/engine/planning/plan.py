"""A run's plan: stage the input, then survey each partition. A large input or output takes Ray tasks for both."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from msgspec.structs import replace

from toqb_ray.corpora.files import InputFile
from toqb_ray.engine.job import Assignment, Job
from toqb_ray.engine.planning.identity import after_moves
from toqb_ray.engine.planning.reading import LARGE_PRIVATE_BYTES, Findings, Piece, Pieces, Reader
from toqb_ray.engine.planning.staging import write_batch
from toqb_ray.engine.planning.survey import Survey, Surveyor
from toqb_ray.engine.preflight import run_pseudonymiser
from toqb_ray.errors import StoreError, UsageError
from toqb_ray.privacy.words import not_english
from toqb_ray.settings import Settings
from toqb_ray.store.journal import Contents
from toqb_ray.store.manifest import Manifest, Tombstone
from toqb_ray.store.objects import Store
from toqb_ray.store.partitions import Partition
from toqb_ray.store.regroup import recipe, regroup
from toqb_ray.store.writer import Writer
from toqb_ray.tasks.dialogues.template import PAPER_TEMPLATE

BYTES_READ_HERE = 64 * 2**20
ROWS_READ_HERE = 50_000
"""Each takes less than Ray does to start. So most mistakes are reported without that wait."""
PRIVATE_BYTES_READ_HERE, _PRIVATE_ITEMS_READ_HERE = 2 * 2**20, 1000
"""The same, where personal data has to be found."""

_SMALLEST_BUNDLE, _LARGEST_BUNDLE = 8 * 2**20, 256 * 2**20
"""What one task reads. Bundles grow as the input goes on, since every partition reads from every batch."""
_PRIVATE_BUNDLES = 512
"""Finding personal data is slow enough to be shared among so many tasks, however small the input."""
_MOST_IN_PARTS = 32 * 2**20
"""The driver holds parts until their task ends."""
_MOST_EDITED = 0.1

_NOTICES = {
    "copies": "exact copies of earlier items are left out.",
    "forgotten": "items were forgotten, and are left out.",
    "edits": "earlier rows give way to edited copies of their dialogues.",
    "namesakes": "items have the id of another dialogue, and get a suffix. A dialogue's turns must be in one file.",
    "successors": "items have the id of a forgotten dialogue, with other text, and count as new.",
}


class Mapper(Protocol):
    def __call__(
        self,
        function: Callable[[Any, Any], Any],
        shared: Any,
        arguments: Iterable[Any],
        on_error: Callable[[Any, UsageError], Any] | None = None,
    ) -> Iterator[Any]:
        """The result of `function(shared, argument)` for each argument, in order."""


@dataclass
class Plan:
    assignments: list[Assignment]
    survey: Survey
    notices: list[str]
    former_names: dict[str, list[str]] = field(default_factory=dict)
    """By domain, the names whose reviews it takes over."""


def make_plan(
    settings: Settings,
    job: Job,
    files: Sequence[InputFile],
    writer: Writer,
    journal: Contents,
    tombstones: tuple[Tombstone, ...],
    on_ray: Mapper,
) -> Plan:
    store = writer.store
    tasks, forgotten = [one.task for one in job.tasks.values()], frozenset(one.content for one in tombstones)
    reader = Reader(tasks, run_pseudonymiser(settings, job.output), settings.limit, forgotten)
    findings, batches, by_tasks = _stage(reader, files, store, on_ray)
    reader.check_none_is_empty(findings)

    mapper = on_ray if by_tasks or writer.manifest.rows > ROWS_READ_HERE else _in_threads
    items = sum(min(count, settings.limit or count) for count in findings.counts.values())
    regroup(writer, items, len(job.tasks), mapper)
    manifest = writer.manifest
    surveyor = Surveyor(
        store,
        job.tasks,
        batches,
        settings.limit,
        frozenset(() if settings.limit else (file.path for file in files)),
        _former_names(settings, job, manifest),
        tombstones,
        settings.same_id != "add",
        settings.retry_failed,
    )
    partitions = (Partition(manifest.depth, index) for index in range(2**manifest.depth))
    places = [(one, manifest.shares_in(one.index), journal.around(one)) for one in partitions]
    total, assignments = Survey(), []
    for (partition, shares, answers), (survey, plan) in zip(
        places, mapper(Surveyor.survey, surveyor, places), strict=True
    ):
        total.add(survey)
        if plan:
            assignments.append(Assignment(partition, plan, survey.pending.total(), shares, answers))
    if settings.same_id is None:
        _check_edits(total)
    writer.manifest = replace(manifest, forgotten=after_moves(manifest.forgotten, total.moves))
    former = {name: manifest.all_names(total.adopted_from[name]) for name in job.tasks}
    return Plan(assignments, total, [*findings.notices, *_notices(job, findings, total)], former)


def _stage(
    reader: Reader, files: Sequence[InputFile], store: Store, on_ray: Mapper
) -> tuple[Findings, list[tuple[str, Counter[str]]], bool]:
    """The batches, each with the counts of the items before it, and whether Ray's tasks wrote any."""
    pieces, findings = Pieces(files, reader), Findings()
    private = sum(file.weight for file in files if reader.is_private(file))
    is_quick = private <= PRIVATE_BYTES_READ_HERE or (reader.limit or math.inf) <= _PRIVATE_ITEMS_READ_HERE
    may_be_enough = is_quick and (reader.limit or sum(file.weight for file in files) <= BYTES_READ_HERE)
    first = pieces.take(BYTES_READ_HERE if may_be_enough else 0, at_least_one=False)
    batches = [(write_batch(store, reader.items(first, findings)), Counter[str]())]
    if not (pieces and reader.hungry(findings)):
        return findings, batches, False

    def bundles() -> Iterator[list[Piece]]:
        while pieces:
            room = min(max(pieces.taken // 16, _SMALLEST_BUNDLE), _LARGEST_BUNDLE)
            if private:
                room = min(room, max(private // _PRIVATE_BUNDLES, LARGE_PRIVATE_BYTES))
            yield list(pieces.take(room, at_least_one=True, room_for_parts=_MOST_IN_PARTS))

    def try_here(bundle: list[Piece], error: UsageError) -> tuple[str, Findings]:
        if not isinstance(error, StoreError):
            raise error
        return _stage_bundle((reader, store), bundle)  # it may be a path that only the driver's node can see

    for name, found in on_ray(_stage_bundle, (reader, store), bundles(), try_here):
        batches.append((name, findings.counts.copy()))
        findings.add(found)
        if not reader.hungry(findings):
            break
    return findings, batches, True


def _stage_bundle(shared: tuple[Reader, Store], bundle: list[Piece]) -> tuple[str, Findings]:
    (reader, store), findings = shared, Findings()
    return write_batch(store, reader.items(bundle, findings, with_own=False)), findings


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
        names[name] = [old for old, its in absent.items() if its in own]
        absent = {old: its for old, its in absent.items() if its not in own}
    return names


def _in_format_1(definition: dict[str, Any]) -> dict[str, Any]:
    """It stored the paper's prompt where a domain named none."""
    defaults = {"preprocess": "user_unlabelled", "template": PAPER_TEMPLATE}
    prompt = {key: defaults.get(key) if value is None else value for key, value in definition.get("prompt", {}).items()}
    return definition | {"prompt": prompt}


def _check_edits(survey: Survey) -> None:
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


def _notices(job: Job, findings: Findings, survey: Survey) -> Iterator[str]:
    for name in job.tasks:
        events = survey.events[name] + Counter(copies=findings.copies[name], forgotten=findings.forgotten[name])
        for kind in (kind for kind in _NOTICES if events[kind]):
            examples = f" For example: {', '.join(survey.examples[kind])}." if kind in survey.examples else ""
            yield f"{name}: {events[kind]:,} {_NOTICES[kind]}{examples}"
        if count := findings.not_english[name]:
            yield f"{name}: {not_english(count)}"
        if events["adopted"]:
            former = ", ".join(survey.adopted_from[name])
            yield f"{name}: it is {former} under a new name, and takes over {events['adopted']:,} of its rows."

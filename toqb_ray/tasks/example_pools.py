"""Reading a pool of examples from what `--examples` names."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby
from operator import itemgetter

from toqb_ray.checks.verdict import required, slots_of
from toqb_ray.config import validate
from toqb_ray.corpora.dialogue import Dialogue, bare
from toqb_ray.corpora.files import InputFile, find_files, parts_of
from toqb_ray.corpora.io.content import head_of, opened
from toqb_ray.corpora.io.rows import NoSuchColumns, Row, kind_of, read_rows
from toqb_ray.corpora.public.fetch import is_pinned
from toqb_ray.errors import UsageError
from toqb_ray.ids import PLAIN
from toqb_ray.privacy.pseudonymiser import Pseudonymiser
from toqb_ray.retrieval.settings import Retrieval
from toqb_ray.retrieval.shots import Shot
from toqb_ray.store.layout import MANIFEST
from toqb_ray.store.objects.locations import expand
from toqb_ray.tasks.domain import Domain
from toqb_ray.tasks.domain_files import built_in_domains, is_yaml, load_domain
from toqb_ray.tasks.domain_task import AnyTask, item_id
from toqb_ray.tasks.kinds import task_for
from toqb_ray.tasks.personal_data import shots_with_stand_ins
from toqb_ray.tasks.row_index import RowKey
from toqb_ray.tasks.rows import stored_source
from toqb_ray.tasks.task import Skip
from toqb_ray.tasks.verify.sources import DIALOGUE_COLUMNS

_HELD_OUT = "test"
_QUERY = re.compile(r'(^|[,;\t|"]) ?query ?([,;\t|"]|\r?$)', re.IGNORECASE | re.MULTILINE)
"""`query` as a heading or a key. A file that lacks it is a corpus, and need not be parsed as a table to find that."""


def with_pool(
    task: AnyTask,
    paths: Sequence[str],
    design: Retrieval | None,
    corpus: Callable[[], Sequence[str]],
    pseudonymiser: Pseudonymiser | None,
) -> AnyTask:
    """With no paths, a chosen design picks among the domain's own examples."""
    if not paths and not design:
        return task
    from toqb_ray.retrieval.pool import Pool  # numpy is slow to import

    design = design or Retrieval()
    shots = [shot for shot in read_pool(task, paths, pseudonymiser, corpus) if shot.answer] if paths else task.own_shots
    if not shots and design.method != "none":
        raise UsageError(
            f"{', '.join(paths) or 'The domain file'} has no example for {task.name}. One needs a source, and a query "
            f"or reference that passes the checks, outside the {_HELD_OUT} split. See --examples."
        )
    return replace(task, pool=Pool(shots, design, task.name))


def read_pool(
    task: AnyTask,
    paths: Sequence[str],
    pseudonymiser: Pseudonymiser | None,
    corpus: Callable[[], Sequence[str]] = tuple,
) -> Iterator[Shot]:
    """A source with no faithful query gives a shot with no answer. `corpus` is read if queries come with no corpus."""
    corpora, queries = [], []

    def private(shots: Iterable[Shot]) -> Iterable[Shot]:
        return shots_with_stand_ins(shots, task.personal_data, pseudonymiser) if pseudonymiser else shots

    for path in paths:
        if path in built_in_domains() or is_yaml(path):
            yield from _of_domain(task, load_domain(path), path)
        elif expand(f"{path.rstrip('/')}/{MANIFEST}"):
            for has_originals, shots in groupby(_of_output(task, path), itemgetter(0)):
                yield from (private if has_originals else iter)(shot for _, shot in shots)
        else:
            for file in find_files([path]):
                if not (rows := _rows_with_queries(file)):
                    corpora.append(file)
                elif rows[0].keys() & DIALOGUE_COLUMNS:
                    queries += rows
                elif rows[0].keys() & {"dialogue", "meaning"}:
                    domain = validate(type(task.domain), task.definition | {"examples": rows}, file.path)
                    yield from private(_of_domain(task, domain, file.path))
                else:
                    raise UsageError(f"{file.path} has queries, but not their sources. Add a `dialogue_id` column.")
    if corpora or queries:
        files = corpora or find_files(corpus())
        found = (
            shot for shot in _of_corpus(task, files, queries) if shot.answer or any(turn.slots for turn in shot.turns)
        )
        yield from found if all(map(is_pinned, files)) else private(found)


def _of_domain(task: AnyTask, domain: Domain, path: str) -> Sequence[Shot]:
    if domain.task != task.domain.task:
        raise UsageError(f"{path} has examples from {domain.task}, and {task.name} needs some from {task.domain.task}.")
    return task_for(domain).own_shots


def _of_output(task: AnyTask, path: str) -> Iterator[tuple[bool, Shot]]:
    """For each query of an output: whether it may hold personal data, and the example."""
    from toqb_ray.store.dataset import Dataset  # polars is slow to import
    from toqb_ray.store.reviews.overlay import up_to_date

    dataset = up_to_date(Dataset.at(path))
    for name, summary in dataset.manifest.domains.items():
        if summary.definition.get("task") == task.domain.task:
            for row in dataset.queries_with_sources(name):
                if row["split"].lower() != _HELD_OUT and not row["variant"]:
                    details = tuple((slot["name"], slot["value"]) for slot in row["slots"] if slot["required"])
                    domains = (name, *sorted({mark["service"] for mark in row["annotations"]} - {""}))
                    turns, intent = stored_source(row).turns, row["intent"] or ""
                    shot = Shot(turns, details, row["query"], row["dialogue_id"], domains, intent)
                    yield row["replaced"] is None, shot


def _rows_with_queries(file: InputFile) -> list[Row]:
    with opened(file.path, file.size) as stream:
        may_have_some = kind_of(file.path, stream) == "parquet" or _QUERY.search(head_of(stream, 2**16))
    try:
        return read_rows(file.path, [("query",)]) if may_have_some else []
    except NoSuchColumns:
        return []


def _of_corpus(task: AnyTask, files: Sequence[InputFile], queries: Iterable[Row]) -> Iterator[Shot]:
    given: dict[str, list[str]] = defaultdict(list)
    for row in queries:
        if (key := RowKey.of(row, DIALOGUE_COLUMNS)).variant in ("", PLAIN):
            for name in {bare(key.name), bare(key.item)}:
                given[name].append(str(row.get("query") or ""))
    parts = (task.selected(list(part.read())) for file in files for part in parts_of(file, [task.layout]))
    for _, item, source in chain.from_iterable(parts):
        if isinstance(source, Dialogue) and source.split.lower() != _HELD_OUT:
            # A query for a whole dialogue is none for a sentence of it.
            names = [item, source.id, source.place] if item == item_id(source) else [item]
            named = next(filter(None, (given.get(bare(name)) for name in names if name)), None)
            texts = [*source.references, *(named or ())]
            domains = (task.name, *source.services)
            shot = Shot(source.turns, (), "", source.id, domains)
            # An example that the checks reject would teach the model to be rejected.
            if texts and not isinstance(prepared := task.prepare(source), Skip):
                verdicts = (prepared.check(text, False) for text in texts)
                if best := next((verdict for verdict in verdicts if verdict.ok), None):
                    details = required(slots_of(prepared.arguments))
                    shot = Shot(source.turns, details, best.query, source.id, domains, best.intent)
            yield shot

"""Queries that came from anywhere, each with its source, and what the rules say of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from msgspec import Struct

from toqb_ray.checks.verdict import Fault, Verdict
from toqb_ray.corpora.dialogue import Dialogue, Malformed, Record, bare
from toqb_ray.corpora.files import read_parts
from toqb_ray.corpora.io.rows import Row
from toqb_ray.errors import UsageError
from toqb_ray.tasks.domain import Domain
from toqb_ray.tasks.domain_files import fetched_input
from toqb_ray.tasks.domain_task import DomainTask, item_id, item_of, suffixed
from toqb_ray.tasks.task import Skip

COLUMNS = [("dialogue_id", "conversation_id", "id"), ("query",)]

_PREPARED_KEPT = 1024


class Ruling(Struct, frozen=True, omit_defaults=True):
    dialogue_id: str
    query: str | None
    ok: bool
    faults: tuple[Fault, ...]
    id: str = ""
    """The item's, where a dialogue has several."""
    calls: list[dict[str, Any]] | None = None
    """The gold of a query that passes, where there is any."""
    unchecked: tuple[str, ...] = ()
    measures: dict[str, float] = {}


class QueryRow(Struct, frozen=True):
    row: Row
    source: Dialogue | Verdict
    """A verdict, for a row whose source cannot be told."""

    @property
    def query(self) -> str:
        return str(self.row.get("query"))


def read_cases(
    task: DomainTask[Domain], paths: Sequence[str], rows: Sequence[Row] | None, note: Callable[[str], None]
) -> Iterator[QueryRow]:
    """Of the rows, or with none, of the input's own reference texts."""
    parts: Iterable[Sequence[Record]]
    if paths or task.own_records(0) is None:
        parts = _read(task, paths or fetched_input([task.domain]), note)
    else:
        parts = [list(task.own_records_named(set(map(named_dialogue, rows or ()))))]
    if rows is not None:
        yield from cases_of(task, chain.from_iterable(parts), rows)
    elif first := next(references := _references(task, parts), None):
        yield from chain([first], references)
    else:
        raise UsageError(f"The input has no reference texts for {task.name}. Give --queries.")


def checked(task: DomainTask[Domain], cases: Iterable[QueryRow]) -> Iterator[tuple[QueryRow, Verdict]]:
    """By the rules alone."""
    prepare = lru_cache(_PREPARED_KEPT)(task.prepare)
    for case in cases:
        if isinstance(case.source, Verdict):
            yield case, case.source
        elif isinstance(prepared := prepare(case.source), Skip):
            yield case, Verdict("", (Fault("invented", f"The source has {prepared.reason}.", certain=True),))
        else:
            yield case, prepared.check(case.query, False).without_inferred()


def ruling_of(case: QueryRow, verdict: Verdict) -> Ruling:
    name, item = named_dialogue(case.row), str(case.row.get("id") or "")
    item = item if bare(name) in bare(item) and item != name else ""
    calls = [call.as_json() for call in verdict.calls] if verdict.ok and verdict.calls is not None else None
    return Ruling(
        name, case.row.get("query"), verdict.ok, verdict.faults, item, calls, verdict.unchecked, verdict.measures
    )


def _read(task: DomainTask[Domain], paths: Sequence[str], note: Callable[[str], None]) -> Iterator[list[Record]]:
    for part in read_parts(paths, task.layout):
        if part.notice:
            note(part.notice)
        yield list(part.read())


def named_dialogue(row: Row) -> str:
    return next((str(row[column]).strip() for column in COLUMNS[0] if row.get(column) is not None), "")


def cases_of(task: DomainTask[Domain], records: Iterable[Record], rows: Sequence[Row]) -> Iterator[QueryRow]:
    """One for each row, in order."""
    names = [(bare(str(row.get("id") or "").strip()), bare(named_dialogue(row))) for row in rows]
    wanted = {name for pair in names for name in pair if name}
    by_item: dict[str, list[Record]] = defaultdict(list)
    by_dialogue: dict[str, list[Record]] = defaultdict(list)
    with_suffixes = any("~" in name for name in wanted)
    for record in records:
        own_ids = {record.id, record.place or record.id} if isinstance(record, Dialogue) else {record.id}
        for item, source in [(item_id(record), record)] if isinstance(record, Malformed) else task.sources(record):
            ids = {bare(item.replace(record.id, one)) for one in own_ids}
            if with_suffixes:
                ids.add(bare(suffixed(item, item_of(item, source).digest)))
            for name in wanted & {*ids, *(one.removeprefix(f"{source.split}/") for one in ids)}:
                by_item[name].append(source)
            for name in wanted.intersection(map(bare, own_ids)):
                by_dialogue[name].append(source)

    @lru_cache(_PREPARED_KEPT)
    def source_for(name: str, item: str, split: str) -> Dialogue | Verdict:
        # An `id` beside a `dialogue_id` may be the file's own numbering, so it only narrows that dialogue's items.
        named = by_dialogue[bare(name)] or by_item[bare(name)]
        narrowed = [one for one in by_item[item] if one in named] if len(named) > 1 else []
        return _only(task, name, [one for one in narrowed or named if not split or one.split in (split, "")])

    for row, (item, dialogue) in zip(rows, names, strict=True):
        if isinstance(row.get("query"), str):
            several = len(by_dialogue[dialogue] or by_item[dialogue]) > 1
            yield QueryRow(row, source_for(named_dialogue(row), item if several else "", str(row.get("split") or "")))
        else:
            yield QueryRow(row, _unjudged("The row has no query."))


def _references(task: DomainTask[Domain], parts: Iterable[Sequence[Record]]) -> Iterator[QueryRow]:
    for item, source in (pair for records in parts for pair in task.selected(records)):
        if isinstance(source, Malformed):
            yield QueryRow({"dialogue_id": source.id, "query": None}, _unjudged(f"It is a {source.reason}."))
        else:
            named = {"dialogue_id": source.id} | ({"id": item} if item != item_id(source) else {})
            yield from (QueryRow(named | {"query": text}, source) for text in source.references)


def _only(task: DomainTask[Domain], name: str, records: list[Record]) -> Dialogue | Verdict:
    records = [record for record in records if task.domain.select.takes(record.services)] or records
    sources = {tuple(turn.text for turn in one.turns): one for one in reversed(records) if isinstance(one, Dialogue)}
    if len(sources) == 1:
        return sources.popitem()[1]
    if sources:
        return _unjudged(f"{len(sources)} items have the id {name}. Add a `split` or `id` column, or narrow --input.")
    return _unjudged(
        f"The dialogue {name} is a malformed record." if records else f"The input has no dialogue {name!r}."
    )


def _unjudged(reason: str) -> Verdict:
    return Verdict("", (Fault("unjudged", reason),))

"""Judging queries that came from anywhere against their sources."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

from msgspec import Struct

from toqb_ray.checks.verdict import Fault, Verdict
from toqb_ray.corpora.dialogue import Dialogue, Malformed, Record, bare
from toqb_ray.corpora.files import read_parts
from toqb_ray.corpora.rows import Row
from toqb_ray.errors import UsageError
from toqb_ray.tasks.domain import Domain
from toqb_ray.tasks.domain_files import fetched_input
from toqb_ray.tasks.domain_task import DomainTask, item_id
from toqb_ray.tasks.task import Brief, Skip

COLUMNS = [("dialogue_id", "conversation_id", "id"), ("query",)]

_BRIEFS_KEPT = 1024


class Ruling(Struct, frozen=True, omit_defaults=True):
    dialogue_id: str
    query: str | None
    ok: bool
    faults: tuple[Fault, ...]
    id: str = ""
    """The item's, where a dialogue has several."""
    unchecked: tuple[str, ...] = ()
    measures: dict[str, float] = {}


def rulings(
    task: DomainTask[Domain], paths: Sequence[str], rows: Sequence[Row] | None, note: Callable[[str], None]
) -> Iterator[Ruling]:
    """On the rows, or with none, on the input's own reference texts."""
    parts: Iterable[Sequence[Record]]
    if paths or task.own_records(0) is None:
        parts = _read(task, paths or fetched_input([task.domain]), note)
    else:
        parts = [list(task.own_records_named(set(map(named_dialogue, rows or ()))))]
    if rows is None:
        judged = audit_references(task, parts)
    else:
        judged = zip(rows, audit(task, chain.from_iterable(parts), rows), strict=True)
    row = None
    for row, verdict in judged:
        name, item = named_dialogue(row), str(row.get("id") or "")
        query, item = row.get("query"), item if bare(name) in bare(item) and item != name else ""
        yield Ruling(name, query, verdict.ok, verdict.faults, item, verdict.unchecked, verdict.measures)
    if rows is None and row is None:
        raise UsageError(f"The input has no reference texts for {task.name}. Give --queries.")


def _read(task: DomainTask[Domain], paths: Sequence[str], note: Callable[[str], None]) -> Iterator[list[Record]]:
    for part in read_parts(paths, task.layout):
        if part.notice:
            note(part.notice)
        yield list(part.read())


def named_dialogue(row: Row) -> str:
    return next((str(row[column]).strip() for column in COLUMNS[0] if row.get(column) is not None), "")


def audit(task: DomainTask[Domain], records: Iterable[Record], rows: Sequence[Row]) -> Iterator[Verdict]:
    """A verdict for each row, in order. A row whose source cannot be told has the fault `unjudged`."""
    names = [(bare(str(row.get("id") or "").strip()), bare(named_dialogue(row))) for row in rows]
    wanted = {name for pair in names for name in pair if name}
    by_item: dict[str, list[Record]] = defaultdict(list)
    by_dialogue: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        for item, source in [(item_id(record), record)] if isinstance(record, Malformed) else task.sources(record):
            for name in wanted & {bare(item), bare(item).removeprefix(f"{source.split}/")}:
                by_item[name].append(source)
            if bare(source.id) in wanted:
                by_dialogue[bare(source.id)].append(source)

    @lru_cache(_BRIEFS_KEPT)
    def brief_for(name: str, item: str, split: str) -> Brief | Verdict:
        # An `id` beside a `dialogue_id` may be the file's own numbering, so it only narrows that dialogue's items.
        named = by_dialogue[bare(name)] or by_item[bare(name)]
        narrowed = [one for one in by_item[item] if one in named] if len(named) > 1 else []
        return _brief(task, name, [one for one in narrowed or named if not split or one.split in (split, "")])

    for row, (item, dialogue) in zip(rows, names, strict=True):
        if isinstance(query := row.get("query"), str):
            several = len(by_dialogue[dialogue] or by_item[dialogue]) > 1
            brief = brief_for(named_dialogue(row), item if several else "", str(row.get("split") or ""))
            yield brief if isinstance(brief, Verdict) else brief.check(query, False)
        else:
            yield _unjudged("The row has no query.")


def audit_references(task: DomainTask[Domain], parts: Iterable[Sequence[Record]]) -> Iterator[tuple[Row, Verdict]]:
    """Each of the input's own reference texts as a row, with its verdict."""
    for item, source in (pair for records in parts for pair in task.selected(records)):
        if isinstance(source, Malformed):
            yield {"dialogue_id": source.id, "query": None}, _unjudged(f"It is a {source.reason}.")
        elif source.references:
            brief = _prepared(task, source)
            for text in source.references:
                row = {"dialogue_id": source.id, "query": text} | ({"id": item} if item != item_id(source) else {})
                yield row, brief if isinstance(brief, Verdict) else brief.check(text, False)


def _brief(task: DomainTask[Domain], name: str, records: list[Record]) -> Brief | Verdict:
    records = [record for record in records if task.domain.select.takes(record.services)] or records
    sources = {tuple(turn.text for turn in one.turns): one for one in reversed(records) if isinstance(one, Dialogue)}
    if len(sources) == 1:
        return _prepared(task, *sources.values())
    if sources:
        return _unjudged(f"{len(sources)} items have the id {name}. Add a `split` or `id` column, or narrow --input.")
    return _unjudged(
        f"The dialogue {name} is a malformed record." if records else f"The input has no dialogue {name!r}."
    )


def _prepared(task: DomainTask[Domain], source: Dialogue) -> Brief | Verdict:
    brief = task.prepare(source)
    return Verdict("", (Fault("invented", f"The source has {brief.reason}."),)) if isinstance(brief, Skip) else brief


def _unjudged(reason: str) -> Verdict:
    return Verdict("", (Fault("unjudged", reason),))

"""Queries that came from anywhere, each with its source, and what the rules say of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.verdict import Fault, Verdict
from toqb_ray.corpora.dialogue import Dialogue, Malformed, Record, bare
from toqb_ray.corpora.files import read_parts
from toqb_ray.corpora.io.rows import Row
from toqb_ray.errors import UsageError
from toqb_ray.ids import digest, plain_id
from toqb_ray.privacy.pseudonymiser import Pseudonymiser, in_groups, without_personal_id
from toqb_ray.privacy.replacement.replacements import Replacements, edited
from toqb_ray.privacy.rules import PersonalDataRules
from toqb_ray.tasks.domain import Domain
from toqb_ray.tasks.domain_task import DomainTask, item_id, item_of, suffixed
from toqb_ray.tasks.task import Skip

COLUMNS = [("dialogue_id", "conversation_id", "id"), ("query",)]

_PREPARED_KEPT, _REPLACEMENTS_KEPT = 1024, 20_000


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
    record: Dialogue | None = None
    """What the source was cut from."""
    replaced: str | None = None
    """The query, once it has the stand-ins of its source."""
    undoing: Replacements | None = None
    """Of those stand-ins that took the place of the query's own words."""
    may_need_a_key: bool = False
    """Its user gave personal data, and it has neither that nor these stand-ins."""

    @property
    def query(self) -> str:
        return str(self.row.get("query")) if self.replaced is None else self.replaced


def read_cases(
    task: DomainTask[Domain], paths: Sequence[str], rows: Sequence[Row] | None, note: Callable[[str], None]
) -> Iterator[QueryRow]:
    """Of the rows, or with none, of the input's own reference texts. With no paths, the domain makes its own."""
    named = set(map(named_dialogue, rows or ()))
    parts = _read(task, paths, note) if paths else iter([list(task.own_records_named(named))])
    if rows is not None:
        yield from cases_of(task, chain.from_iterable(parts), rows)
    elif first := next(references := _references(task, parts), None):
        yield from chain([first], references)
    else:
        raise UsageError(f"The input has no reference texts for {task.name}. Give --queries.")


def cases_with_stand_ins(
    cases: Iterable[QueryRow], rules: PersonalDataRules, pseudonymiser: Pseudonymiser, are_sent: bool
) -> Iterator[QueryRow]:
    """A query may have its source's originals, or the stand-ins that a run with the same key gave them."""
    known: dict[Dialogue, Replacements] = {}
    for group in in_groups(cases, lambda case: digest(named_dialogue(case.row))):
        known = known if len(known) < _REPLACEMENTS_KEPT else {}
        new = list(dict.fromkeys(case.record for case in group if case.record and case.record not in known))
        found = pseudonymiser.find([(record, rules) for record in new])
        known.update(zip(new, (one.replacements for one in found), strict=True))
        for case in group:
            if case.record and isinstance(case.source, Dialogue):
                replacements = known[case.record]
                source, edits = replacements.in_dialogue(case.source), replacements.edits(case.query)
                query = edited(case.query, edits)
                has_some = any(
                    new != old
                    for new, old in zip(source.turns, case.source.turns, strict=True)
                    if old.speaker != "system"
                )
                lacks_them = has_some and not edits and not replacements.undoing().edits(query)
                query = pseudonymiser.in_query(query, source, replacements, rules) if are_sent else query
                undoing = replacements.undoing({edit.value for edit in edits}) if edits else None
                case = QueryRow(case.row, source, None, query, undoing, lacks_them)
            yield case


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


def in_its_own_words(case: QueryRow, ruling: Ruling) -> Ruling:
    """Where a query has original values, so have its gold and its faults."""
    if not (undoing := case.undoing):
        return ruling
    faults = tuple(replace(fault, detail=undoing.in_text(fault.detail)) for fault in ruling.faults)
    calls = ruling.calls and [call | {"arguments": undoing.in_json(call["arguments"])} for call in ruling.calls]
    return replace(ruling, faults=faults, calls=calls)


def _read(task: DomainTask[Domain], paths: Sequence[str], note: Callable[[str], None]) -> Iterator[list[Record]]:
    for part in read_parts(paths, task.layout):
        if part.notice:
            note(part.notice)
        yield list(part.read())


def named_dialogue(row: Row) -> str:
    return next((str(row[column]).strip() for column in COLUMNS[0] if row.get(column) is not None), "")


def cases_of(task: DomainTask[Domain], records: Iterable[Record], rows: Sequence[Row]) -> Iterator[QueryRow]:
    """One for each row, in order."""
    items = (plain_id(str(row.get("id") or "").strip(), row.get("variant")) for row in rows)
    names = [(bare(item), bare(named_dialogue(row))) for item, row in zip(items, rows, strict=True)]
    wanted = {name for pair in names for name in pair if name}
    by_item: dict[str, list[Record]] = defaultdict(list)
    by_dialogue: dict[str, list[Record]] = defaultdict(list)
    record_of: dict[int, Record] = {}
    with_suffixes = any("~" in name for name in wanted)
    for record in records:
        own_ids = {record.id, record.place or record.id} if isinstance(record, Dialogue) else {record.id}
        own_ids.add(without_personal_id(record).id)
        for item, source in [(item_id(record), record)] if isinstance(record, Malformed) else task.sources(record):
            ids = {bare(item.replace(record.id, one)) for one in own_ids}
            if with_suffixes:
                ids.add(bare(suffixed(item, item_of(item, source).digest)))
            for name in wanted & {*ids, *(one.removeprefix(f"{source.split}/") for one in ids)}:
                by_item[name].append(source)
                record_of[id(source)] = record
            for name in wanted.intersection(map(bare, own_ids)):
                by_dialogue[name].append(source)
                record_of[id(source)] = record

    @lru_cache(_PREPARED_KEPT)
    def source_for(name: str, item: str, split: str) -> Dialogue | Verdict:
        # An `id` beside a `dialogue_id` may be the file's own numbering, so it only narrows that dialogue's items.
        named = by_dialogue[bare(name)] or by_item[bare(name)]
        narrowed = [one for one in by_item[item] if one in named] if len(named) > 1 else []
        return _only(task, name, [one for one in narrowed or named if not split or one.split in (split, "")])

    for row, (item, dialogue) in zip(rows, names, strict=True):
        if isinstance(row.get("query"), str):
            several = len(by_dialogue[dialogue] or by_item[dialogue]) > 1
            source_ = source_for(named_dialogue(row), item if several else "", str(row.get("split") or ""))
            yield QueryRow(row, source_, whole if isinstance(whole := record_of.get(id(source_)), Dialogue) else None)
        else:
            yield QueryRow(row, _unjudged("The row has no query."))


def _references(task: DomainTask[Domain], parts: Iterable[Sequence[Record]]) -> Iterator[QueryRow]:
    for record, item, source in (one for records in parts for one in task.selected(records)):
        if isinstance(source, Malformed):
            yield QueryRow({"dialogue_id": source.id, "query": None}, _unjudged(f"It is a {source.reason}."))
        elif isinstance(record, Dialogue):
            named = {"dialogue_id": source.id} | ({"id": item} if item != item_id(source) else {})
            yield from (QueryRow(named | {"query": text}, source, record) for text in source.references)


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

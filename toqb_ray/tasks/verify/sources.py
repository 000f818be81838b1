"""Pairing each query that is to be verified with its source in the input."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.verdict import Fault
from toqb_ray.corpora.dialogue import Dialogue, Malformed, Record, bare
from toqb_ray.corpora.files import read_parts
from toqb_ray.corpora.io.rows import Row
from toqb_ray.errors import UsageError
from toqb_ray.ids import plain_id
from toqb_ray.privacy.pseudonymiser import without_personal_id
from toqb_ray.tasks.domain_task import AnyTask, item_id, item_of, suffixed
from toqb_ray.tasks.row_index import RowIndex, RowKey

DIALOGUE_COLUMNS = ("dialogue_id", "conversation_id")
COLUMNS = [(*DIALOGUE_COLUMNS, "id"), ("query",)]
"""A file of queries needs one column of each group."""

_Match = tuple[Record, Record]
"""A source, and the record that it was cut from."""


class SourcedQuery(Struct, frozen=True):
    key: RowKey
    query: str | None
    source: Dialogue | Fault
    """Or why the row cannot be judged."""
    record: Dialogue | None = None
    """The whole dialogue that the source was cut from, in which personal data is looked for."""
    from_a_run: bool = False


def read_queries(
    task: AnyTask, paths: Sequence[str], rows: Sequence[Row] | None, note: Callable[[str], None]
) -> list[SourcedQuery]:
    """One for each row, in order. With no rows, one for each of the input's reference texts.

    With no paths, the domain generates the sources.
    """
    keys = [RowKey.of(row, DIALOGUE_COLUMNS) for row in rows or ()]
    # A variant has the source of its plain query.
    plain = [replace(key, item=plain_id(key.item, key.variant), variant="") for key in keys]
    parts = _read(task, paths, note) if paths else [list(task.own_records_named({key.name for key in plain}))]
    if rows is None:
        if references := list(_references(task, parts)):
            return references
        raise UsageError(f"The input has no reference texts for {task.name}. Give --queries.")

    index = _index(task, chain.from_iterable(parts), {bare(name) for key in plain for name in (key.item, key.dialogue)})

    @lru_cache(1024)  # a corpus of meanings may repeat one id hundreds of times
    def source_of(key: RowKey) -> tuple[Dialogue | Fault, Dialogue | None]:
        return _only_source(task, key.name, index.find(key))

    return [
        SourcedQuery(key, row["query"], *source_of(its_plain), from_a_run="verified_by" in row)
        if isinstance(row.get("query"), str)
        else SourcedQuery(key, row.get("query"), Fault("unjudged", "The row has no query."))
        for row, key, its_plain in zip(rows, keys, plain, strict=True)
    ]


def _read(task: AnyTask, paths: Sequence[str], note: Callable[[str], None]) -> Iterator[list[Record]]:
    for part in read_parts(paths, task.layout):
        if part.notice:
            note(part.notice)
        yield list(part.read())


def _index(task: AnyTask, records: Iterable[Record], wanted: set[str]) -> RowIndex[_Match]:
    """Each source under every id that the input or a run's output may give it. Only the wanted ones are held."""
    index, wanted = RowIndex[_Match](), wanted - {""}
    with_suffixes = any("~" in name for name in wanted)
    for record in records:
        own_ids = {record.id, record.place or record.id} if isinstance(record, Dialogue) else {record.id}
        own_ids.add(without_personal_id(record).id)
        for item, source in [(item_id(record), record)] if isinstance(record, Malformed) else task.sources(record):
            ids = {bare(item.replace(record.id, one)) for one in own_ids}
            if with_suffixes:
                ids.add(bare(suffixed(item, item_of(item, source).digest)))
            ids |= {one.removeprefix(f"{source.split}/") for one in ids}
            index.add((source, record), wanted & ids, wanted.intersection(map(bare, own_ids)), source.split)
    return index


def _only_source(task: AnyTask, name: str, matches: list[_Match]) -> tuple[Dialogue | Fault, Dialogue | None]:
    """Sources that the domain selects are preferred, and copies of one text count as one."""
    matches = [match for match in matches if task.domain.select.takes(match[0].services)] or matches
    by_text = {
        tuple(turn.text for turn in source.turns): (source, record)
        for source, record in reversed(matches)
        if isinstance(source, Dialogue) and isinstance(record, Dialogue)
    }
    if len(by_text) == 1:
        return by_text.popitem()[1]
    if by_text:
        why = f"{len(by_text)} items have the id {name}. Add a `split` or `id` column, or narrow --input."
    else:
        why = f"The dialogue {name} is a malformed record." if matches else f"The input has no dialogue {name!r}."
    return Fault("unjudged", why), None


def _references(task: AnyTask, parts: Iterable[Sequence[Record]]) -> Iterator[SourcedQuery]:
    for record, item, source in chain.from_iterable(map(task.selected, parts)):
        if isinstance(source, Malformed):
            yield SourcedQuery(RowKey(dialogue=source.id), None, Fault("unjudged", f"It is a {source.reason}."))
        elif isinstance(record, Dialogue):
            key = RowKey("" if item == item_id(source) else item, source.id)
            yield from (SourcedQuery(key, text, source, record) for text in source.references)

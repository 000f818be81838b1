"""A log cut into parts that hold whole sessions. A session's records may lie anywhere in the file."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import msgspec
from msgspec import Raw

from toqb_ray.corpora.dialogue import Malformed, Record
from toqb_ray.corpora.io import content
from toqb_ray.corpora.io.content import Json
from toqb_ray.corpora.io.groups import GroupedRow, RowGroups, grouped
from toqb_ray.corpora.io.json_files import decoded
from toqb_ray.corpora.io.json_paths import Paths, first_text
from toqb_ray.corpora.layout import Layout
from toqb_ray.corpora.logs.continuations import ContinuationIndex, Revision
from toqb_ray.corpora.logs.dialogues import LogReader
from toqb_ray.corpora.logs.messages import record_fields
from toqb_ray.corpora.logs.shapes import LogShape
from toqb_ray.corpora.malformed import RECORD_ERRORS, count_broken, skip_reason, unless_all_broken
from toqb_ray.corpora.parts import Entry, FileLabel, FilePart, entry_parts, label_of

MOST_SESSION_BYTES = 32 * 2**20
_SPOT_CHECK_EVERY = 101
_RECORDS_TO_TELL_CALLS = 100

_TEXT_MEMBER = re.compile(r'"([\w.]{1,40})"\s{0,9}:\s{0,9}"([^"\\]{1,200})"')
_members = msgspec.json.Decoder(dict[str, Raw]).decode


class _SessionRow(GroupedRow, gc=False):
    place: int | str
    raw: bytes
    session: str
    names_session: bool


def log_parts(
    path: str, shape: LogShape, layout: Layout, sample: Sequence[Json], entries: Callable[[], Iterable[Entry]]
) -> Iterator[FilePart]:
    file, reader = label_of(path), LogReader(layout, shape)
    if (layout.names_speakers or layout.filters) and (unmatched := reader.unmatched(map(decoded, sample))):
        yield FilePart(notice=f"Nothing in the first {len(sample):,} records of {path} matches {', '.join(unmatched)}.")
    has_sessions = any(map(_text_reader(shape.sessions), sample))
    if shape.record == "call" and not (has_sessions or shape.previous):
        yield FilePart(
            notice=f"The calls in {path} name no session, so only a trace or a repeated history joins them. "
            "Give the path to one as `table.dialogue_id`."
        )
    of_calls = shape.record == "call" or _mostly_calls(reader, sample[:_RECORDS_TO_TELL_CALLS])
    if not (has_sessions or of_calls):
        yield from entry_parts(shape.name, partial(_read_each, shape, layout, file), entries(), layout)
        return
    rows, index = _by_session(shape, lambda: _spot_checked(entries(), reader, file)), ContinuationIndex()
    survey = partial(_index_unnamed, index, reader, file) if of_calls else None
    # Whole dialogues that share an id lose nothing when their group is cut.
    for sessions in grouped(path, rows, MOST_SESSION_BYTES, cut=shape.record == "dialogue", survey=survey):
        if sessions.numbers.start == 0 and (count := index.count_continued()):
            yield FilePart(
                notice=f"Records or traces in {path} that name no session, and were taken for parts of others "
                f"that continue them: {count:,}."
            )
        read = partial(_read_sessions, shape, layout, file, sessions, index.revisions(sessions.numbers))
        yield FilePart(shape.name, read, len(sessions.data), layout)


def _mostly_calls(reader: LogReader, sample: Sequence[Json]) -> bool:
    return 2 * sum(reader.is_call(decoded(raw)) for raw in sample) >= len(sample)


def _index_unnamed(index: ContinuationIndex, reader: LogReader, file: FileLabel, sessions: RowGroups) -> None:
    for rows in sessions.decode(_SessionRow):
        if not any(row.names_session for row in rows):
            index.add(rows[0].group, reader.threads([(row.place, row.raw) for row in rows], file))


def _text_reader(choices: Paths) -> Callable[[Json], str]:
    """A function that gives a record's text at the first of these paths, and parses only the members that they need."""
    heads = {"metadata", *choices, *(path.partition(".")[0] for path in choices)}

    def read(raw: Json) -> str:
        try:
            fields = {key: decoded(value) for key, value in _members(raw).items() if key.lower() in heads}
            return first_text(record_fields(fields), choices) if fields else ""
        except RECORD_ERRORS:  # a line that is cut short or mistyped may still name its session
            named = _TEXT_MEMBER.findall(bytes(raw)[: content.MAX_RECORD_BYTES].decode(errors="replace"))
            return first_text({key.lower(): value for key, value in named}, choices)

    return read


def _spot_checked(entries: Iterable[Entry], reader: LogReader, file: FileLabel) -> Iterator[Entry]:
    """Reads a record now and then, so that a file of broken ones is refused before all of it has been grouped."""
    in_a_row = 0
    for number, entry in enumerate(entries):
        if number % _SPOT_CHECK_EVERY == 0:
            in_a_row = count_broken(next(reader.session([entry], "", file), None), in_a_row, _SPOT_CHECK_EVERY)
        yield entry


def _by_session(shape: LogShape, entries: Callable[[], Iterable[Entry]]) -> Iterator[tuple[str, int, _SessionRow]]:
    """A call that names no session goes with its chain of responses, or else with its trace."""
    session_of, id_of = _text_reader(shape.sessions), _text_reader(shape.ids)
    roots = {}
    if shape.previous:
        previous_of = _text_reader(shape.previous)
        roots = _chain_roots({id_of(raw): previous for _, raw in entries() if (previous := previous_of(raw))})
    for place, raw in entries():
        session = named = session_of(raw)
        if not session and shape.record == "call":
            session = roots.get(own := id_of(raw), own)
        yield session, len(raw), _SessionRow(0, place, bytes(raw), session, bool(named))


def _chain_roots(parents: dict[str, str]) -> dict[str, str]:
    """Points each response that continues another at the first of its chain, in place. A cycle ends where it closes."""
    for name in parents:
        seen = {name}
        while (name := parents[name]) in parents and name not in seen:
            seen.add(name)
        parents.update(dict.fromkeys(seen, name))
    parents.pop("", None)
    return parents


def _read_each(shape: LogShape, layout: Layout, file: FileLabel, entries: Sequence[Entry]) -> list[Record]:
    reader = LogReader(layout, shape)
    return unless_all_broken(record for entry in entries for record in reader.session([entry], "", file))


def _read_sessions(
    shape: LogShape, layout: Layout, file: FileLabel, sessions: RowGroups, revisions: dict[int, list[Revision]]
) -> list[Record]:
    reader = LogReader(layout, shape)

    def read(rows: list[_SessionRow]) -> Iterable[Record]:
        head = rows[0]
        if head.group in sessions.oversized and len(head.raw) <= content.MAX_RECORD_BYTES:
            reason = skip_reason(f"over the limit of {MOST_SESSION_BYTES >> 20} MiB a session", f"in {file.name}")
            return [Malformed(head.session, reason, (), file.split)]
        return reader.session([(row.place, row.raw) for row in rows], head.session, file, revisions.get(head.group, ()))

    return unless_all_broken(record for rows in sessions.decode(_SessionRow) for record in read(rows))

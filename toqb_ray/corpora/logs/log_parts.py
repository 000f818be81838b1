"""A log cut into parts, and a part read as dialogues. A session's records may lie anywhere in the file."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from toqb_ray.corpora.dialogue import Dialogue, Malformed, Record, Turn
from toqb_ray.corpora.formats.records import (
    RECORD_ERRORS,
    Entry,
    check_broken,
    check_record,
    in_blocks,
    malformed,
    unless_all_broken,
)
from toqb_ray.corpora.io import content
from toqb_ray.corpora.io.content import Json
from toqb_ray.corpora.io.groups import GroupedRow, RowGroups, grouped
from toqb_ray.corpora.io.json_files import decoded
from toqb_ray.corpora.io.json_paths import Fields, Paths, first
from toqb_ray.corpora.layout import Layout
from toqb_ray.corpora.logs.blocks import definitions
from toqb_ray.corpora.logs.messages import MessageReader, Step, record_fields
from toqb_ray.corpora.logs.sessions import MessageThread, between_restarts, conversations
from toqb_ray.corpora.logs.shapes import LogShape, shapes_for
from toqb_ray.corpora.order.times import day_of
from toqb_ray.corpora.parts import FilePart, name_and_split
from toqb_ray.corpora.slots import CallAnnotator
from toqb_ray.ids import anonymous_id

MOST_SESSION_BYTES = 32 * 2**20
_PROBED_ONE_IN = 101

_TEXT_MEMBER = re.compile(r'"([\w.]{1,40})"\s{0,9}:\s{0,9}"([^"\\]{1,200})"')
_members = msgspec.json.Decoder(dict[str, Raw]).decode


class _Keyed(GroupedRow, gc=False):
    place: int | str
    raw: bytes
    session: str


class LogReader:
    """It tries the shape that the file was known by first, so a file may mix shapes."""

    def __init__(self, layout: Layout, shape: LogShape | None = None) -> None:
        shapes = shapes_for(layout)
        self._readers = [MessageReader(one, layout) for one in ([shape, *shapes] if shape else shapes)]

    def shape_of(self, record: Any) -> LogShape | None:
        if not isinstance(record, dict | list):
            return None
        fields = record_fields(record)
        if not (reader := next((one for one in self._readers if one.recognises(fields)), None)):
            return None
        is_sharegpt = reader.shape.name == "openai" and any(
            "from" in (one or {}) for one in reader.messages(fields) or ()
        )
        return replace(reader.shape, name="sharegpt") if is_sharegpt else reader.shape

    def session(self, entries: Iterable[Entry], name: str, file: tuple[str, str]) -> Iterator[Record]:
        """`file` is the file's name and its split."""
        by_split: dict[str, list[MessageThread]] = defaultdict(list)
        shape, skipped = self._readers[0].shape, []
        for place, raw in entries:
            try:
                check_record(raw)
                record = record_fields(msgspec.json.decode(raw))
                reader = self._readers[0]
                if first(record, reader.shape.messages) is None:
                    reader = next((one for one in self._readers if one.recognises(record)), reader)
                if reader.is_wanted(record):
                    shape = reader.shape
                    thread = MessageThread(reader.steps(record), place, record, _text(record, shape.started))
                    if shape.record == "call":
                        thread.id, thread.previous = _own_id(record, shape), _text(record, shape.previous)
                    by_split[str(record.get("split") or file[1])].append(thread)
            except RECORD_ERRORS as error:
                skipped.append(malformed(error, raw, place, *file))
        found = [(split, one) for split, threads in by_split.items() for one in conversations(threads, shape)]
        if skipped and name and found and (shape.record != "dialogue" or len(found) == 1):
            # What is left might end on a value that the user took back in the broken record.
            yield replace(skipped[0], id=name)
            return
        yield from skipped
        for split, thread in found:
            yield from _dialogues(thread, shape, name, split, file[0])

    def unmatched(self, records: Sequence[Any]) -> list[str]:
        reader = self._readers[0]
        found = [record_fields(one) for one in records if isinstance(one, dict | list)]
        messages = [message for record in found for message in reader.messages(record) or () if message]
        values = {
            name: {
                str(value) for fields in chain(found, messages) if (value := first(fields, [name.lower()])) is not None
            }
            for name, *_ in reader.layout.filters
        }
        return list(reader.layout.unmatched(set(map(reader.label, messages)), values))


def log_parts(
    path: str, shape: LogShape, layout: Layout, sample: Sequence[Json], entries: Callable[[], Iterable[Entry]]
) -> Iterator[FilePart]:
    file = name_and_split(path)
    if (layout.names_speakers or layout.filters) and (
        idle := LogReader(layout, shape).unmatched(list(map(decoded, sample)))
    ):
        yield FilePart(notice=f"Nothing in the first {len(sample):,} records of {path} matches {', '.join(idle)}.")
    session_of = _Picker(shape.sessions)
    has_sessions = any(map(session_of, sample))
    if shape.record == "call" and not (has_sessions or shape.previous):
        yield FilePart(
            notice=f"The calls in {path} name no session, so each trace is a dialogue. "
            "Give the path to one as `table.dialogue_id`."
        )
    if not (has_sessions or shape.record == "call"):
        for block in in_blocks(entries()):
            size = sum(len(raw) for _, raw in block)
            yield FilePart(shape.name, partial(_read_each, shape, layout, block, file), size, layout)
        return
    rows = _keyed(shape, lambda: _probed(entries(), LogReader(layout, shape), file), session_of)
    for batch in grouped(path, rows, MOST_SESSION_BYTES, cut=shape.record == "dialogue"):
        yield FilePart(shape.name, partial(_read_sessions, shape, layout, batch, file), len(batch.runs), layout)


class _Picker:
    """The text at some paths of a record, which is parsed no further than they need."""

    def __init__(self, choices: Paths) -> None:
        self._choices = choices
        self._heads = {"metadata", *choices, *(path.partition(".")[0] for path in choices)}

    def __call__(self, raw: Json) -> str:
        try:
            members = _members(raw).items()
            fields = {key: decoded(value) for key, value in members if key.lower() in self._heads}
            return _text(record_fields(fields), self._choices) if fields else ""
        except RECORD_ERRORS:  # a line that is cut short or mistyped may still say whose it is
            named = _TEXT_MEMBER.findall(bytes(raw)[: content.MAX_RECORD_BYTES].decode(errors="replace"))
            return _text({key.lower(): value for key, value in named}, self._choices)


def _probed(entries: Iterable[Entry], reader: LogReader, file: tuple[str, str]) -> Iterator[Entry]:
    """Some are read at once, so that a file of broken records is refused before all of it has been grouped."""
    in_a_row = 0
    for number, entry in enumerate(entries):
        if number % _PROBED_ONE_IN == 0:
            found = next(reader.session([entry], "", file), None)
            in_a_row = in_a_row + _PROBED_ONE_IN if isinstance(found, Malformed) else 0
            if isinstance(found, Malformed):
                check_broken(found, in_a_row)
        yield entry


def _keyed(
    shape: LogShape, entries: Callable[[], Iterable[Entry]], session_of: _Picker
) -> Iterator[tuple[str, int, _Keyed]]:
    id_of = _Picker(shape.ids)
    roots = _roots(entries(), id_of, _Picker(shape.previous)) if shape.previous else {}
    for place, raw in entries():
        session = session_of(raw)
        if not session and shape.record == "call":
            session = roots.get(own := id_of(raw), own)
        yield session, len(raw), _Keyed(0, place, bytes(raw), session)


def _roots(entries: Iterable[Entry], id_of: _Picker, previous_of: _Picker) -> dict[str, str]:
    """For each response that continues another, the first of its chain."""
    roots = {id_of(raw): previous for _, raw in entries if (previous := previous_of(raw))}
    for name in roots:
        chain_ = {name: None}
        while (name := roots[name]) in roots and name not in chain_:
            chain_[name] = None
        roots.update(dict.fromkeys(chain_, name))
    roots.pop("", None)
    return roots


def _read_each(shape: LogShape, layout: Layout, entries: Sequence[Entry], file: tuple[str, str]) -> list[Record]:
    reader = LogReader(layout, shape)
    return unless_all_broken(record for entry in entries for record in reader.session([entry], "", file))


def _read_sessions(shape: LogShape, layout: Layout, batch: RowGroups, file: tuple[str, str]) -> list[Record]:
    reader = LogReader(layout, shape)
    sessions: dict[int, list[_Keyed]] = defaultdict(list)
    for row in chain.from_iterable(msgspec.msgpack.decode(batch.runs, type=list[list[_Keyed]])):
        sessions[row.group].append(row)

    def read(number: int) -> Iterable[Record]:
        rows = sessions[number]
        if number in batch.oversized and len(rows[0].raw) <= content.MAX_RECORD_BYTES:
            reason = f"malformed record: over the limit of {MOST_SESSION_BYTES >> 20} MiB a session (in {file[0]})"
            return [Malformed(rows[0].session, reason, (), file[1])]
        return reader.session([(row.place, row.raw) for row in rows], rows[0].session, file)

    return unless_all_broken(chain.from_iterable(map(read, sorted(sessions))))


def _dialogues(thread: MessageThread, shape: LogShape, session: str, split: str, file_name: str) -> Iterator[Record]:
    record, place = thread.record, thread.place
    if shape.record == "call":
        name = session or _text(record, shape.sessions + shape.ids)
    else:
        name = session if thread.joined else _text(record, shape.ids)
    name = name or (place if isinstance(place, str) else "")
    stretches = between_restarts(thread.steps) if shape.roles else [thread.steps]
    for number, steps in enumerate(stretches or [[]], 1):
        try:
            if not (turns := _turns(steps)):
                raise ValueError("its messages give no turns")
        except RECORD_ERRORS as error:
            skipped = malformed(error, b"", place, file_name, split)
            yield replace(skipped, id=name or skipped.id, services=_services(record))
            continue
        stamp = next((step.time for step in steps[:3] if step.time), thread.started)
        yield Dialogue(
            (name if number == 1 else f"{name}.{number}") if name else anonymous_id([turn.text for turn in turns]),
            turns,
            _services(record),
            split,
            today=day_of([stamp]) if stamp else None,
            tools=definitions(first(record, shape.tools)),
            place="" if name else f"{file_name}#{place}",
        )


def _turns(steps: Sequence[Step]) -> tuple[Turn, ...]:
    turns = [Turn("user" if step.side == "user" else "system", step.text) for step in steps]
    if not any(map(attrgetter("calls"), steps)):
        return tuple(turns)
    annotator = CallAnnotator()
    for step, turn in zip(steps, turns, strict=True):
        if step.side:
            annotator.add(turn)
        for call in step.calls:
            annotator.call(*call)
    return annotator.turns


def _own_id(record: Fields, shape: LogShape) -> str:
    """A response's, which the next one names, or else its trace's."""
    return _text(record, ("id", "response.id") if shape.previous else ("context.trace_id", "trace_id", "traceid"))


def _text(record: Fields, choices: Paths) -> str:
    return "" if (value := first(record, choices)) is None else str(value)


def _services(record: Fields) -> tuple[str, ...]:
    stated = first(record, ("services", "service", "domain"))
    return tuple(name for name in (stated if isinstance(stated, list) else [stated]) if name and isinstance(name, str))

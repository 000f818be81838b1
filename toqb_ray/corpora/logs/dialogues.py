"""From a session's records to its dialogues: `messages.py` reads each record, and `sessions.py` joins them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
from msgspec.structs import replace

from toqb_ray.corpora.dialogue import Dialogue, Malformed, Record, Turn
from toqb_ray.corpora.io.content import Json
from toqb_ray.corpora.io.json_paths import Fields, first, first_text
from toqb_ray.corpora.layout import Layout
from toqb_ray.corpora.logs.blocks import tool_definitions
from toqb_ray.corpora.logs.call_slots import CallAnnotator
from toqb_ray.corpora.logs.continuations import Revision, revised
from toqb_ray.corpora.logs.messages import MessageReader, Step, record_fields
from toqb_ray.corpora.logs.sessions import MessageThread, between_restarts, conversations
from toqb_ray.corpora.logs.shapes import LogShape, shapes_for
from toqb_ray.corpora.malformed import RECORD_ERRORS, check_record, malformed
from toqb_ray.corpora.order.times import day_of
from toqb_ray.corpora.parts import Entry, FileLabel
from toqb_ray.ids import anonymous_id

_REQUESTS = ("request.messages", "request.contents", "body.messages")
_RESPONSE_ID = ("id", "response.id")
_TRACE_ID = ("context.trace_id", "trace_id", "traceid")


class LogReader:
    """Tries the file's own shape on each record, and then the others, so a file may mix shapes."""

    def __init__(self, layout: Layout, shape: LogShape | None = None) -> None:
        shapes = shapes_for(layout)
        self._readers = [MessageReader(one, layout) for one in ([shape, *shapes] if shape else shapes)]

    def shape_of(self, record: Any) -> LogShape | None:
        if not isinstance(record, dict | list):
            return None
        fields = record_fields(record)
        if not (reader := self._recognising(fields)):
            return None
        if reader.shape.name == "openai" and any("from" in (one or {}) for one in reader.messages(fields) or ()):
            return replace(reader.shape, name="sharegpt")
        return reader.shape

    def is_call(self, record: Any) -> bool:
        """Whether a list of messages was logged as a request to a model, and so may not be the whole chat."""
        reader = self._readers[0]
        if not (reader.shape.reply and isinstance(record, dict)):
            return False
        fields = record_fields(record)
        if first(fields, (*reader.shape.reply, *_REQUESTS)) is not None:
            return True
        try:
            sent = reader.messages(fields) if "model" in fields else None
        except RecursionError:
            return False
        return bool(sent and reader.label(sent[-1] or {}) in ("user", "tool"))

    def session(
        self, entries: Iterable[Entry], name: str, file: FileLabel, revisions: Sequence[Revision] = ()
    ) -> Iterator[Record]:
        """`name` is the session's id, or empty for a record that stands alone. `revisions` go with its `threads`."""
        found, shape, skipped = self._join(entries, file)
        if skipped and name and found and (shape.record != "dialogue" or len(found) == 1):
            # What is left might end on a value that the user took back in the broken record.
            yield replace(skipped[0], id=name)
            return
        yield from skipped
        for at, (split, thread) in enumerate(found):
            if (calls := revisions[at] if revisions else []) is not None:
                yield from _dialogues(revised(thread, calls), shape, name, FileLabel(file.name, split))

    def threads(self, entries: Iterable[Entry], file: FileLabel) -> list[MessageThread]:
        return [thread for _, thread in self._join(entries, file)[0]]

    def unmatched(self, records: Iterable[Any]) -> list[str]:
        """The layout's speakers and filters that fit nothing in these records."""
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

    def _join(
        self, entries: Iterable[Entry], file: FileLabel
    ) -> tuple[list[tuple[str, MessageThread]], LogShape, list[Malformed]]:
        """The conversations with their splits, their shape, and the records that could not be read."""
        by_split: dict[str, list[MessageThread]] = defaultdict(list)
        shape, skipped = self._readers[0].shape, []
        for place, raw in entries:
            try:
                reader, record = self._parse(raw)
                if reader.is_wanted(record):
                    shape = reader.shape
                    thread = _thread(reader, record, place)
                    by_split[str(record.get("split") or file.split)].append(thread)
            except RECORD_ERRORS as error:
                skipped.append(malformed(error, raw, place, file))
        found = [(split, one) for split, threads in by_split.items() for one in conversations(threads, shape)]
        return found, shape, skipped

    def _parse(self, raw: Json) -> tuple[MessageReader, Fields]:
        check_record(raw)
        reader, record = self._readers[0], record_fields(msgspec.json.decode(raw))
        if first(record, reader.shape.messages) is None:
            reader = self._recognising(record) or reader
        return reader, record

    def _recognising(self, record: Fields) -> MessageReader | None:
        return next((reader for reader in self._readers if reader.recognises(record)), None)


def _thread(reader: MessageReader, record: Fields, place: int | str) -> MessageThread:
    shape = reader.shape
    thread = MessageThread(reader.steps(record), place, record, first_text(record, shape.started))
    if shape.record == "call":
        thread.id = first_text(record, _RESPONSE_ID if shape.previous else _TRACE_ID)
        thread.previous = first_text(record, shape.previous)
    return thread


def _dialogues(thread: MessageThread, shape: LogShape, session: str, file: FileLabel) -> Iterator[Record]:
    """One, or several where the conversation was restarted."""
    record, place = thread.record, thread.place
    if shape.record == "call":
        name = session or first_text(record, shape.sessions + shape.ids)
    else:
        name = session if thread.joined else first_text(record, shape.ids)
    name = name or (place if isinstance(place, str) else "")
    stretches = between_restarts(thread.steps) if shape.roles else [thread.steps]
    for number, steps in enumerate(stretches or [[]], 1):
        try:
            if not (turns := _turns(steps)):
                raise ValueError("its messages give no turns")
        except RECORD_ERRORS as error:
            skipped = malformed(error, b"", place, file)
            yield replace(skipped, id=name or skipped.id, services=_services(record))
            continue
        started = next((step.time for step in steps[:3] if step.time), thread.started)
        yield Dialogue(
            (name if number == 1 else f"{name}.{number}") if name else anonymous_id([turn.text for turn in turns]),
            turns,
            _services(record),
            file.split,
            today=day_of([started]) if started else None,
            tools=tool_definitions(first(record, shape.tools)),
            place="" if name else f"{file.name}#{place}",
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


def _services(record: Fields) -> tuple[str, ...]:
    stated = first(record, ("services", "service", "domain"))
    return tuple(name for name in (stated if isinstance(stated, list) else [stated]) if name and isinstance(name, str))

"""One record of a log as its messages and calls, whatever its shape."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from toqb_ray.corpora.io.json_paths import Fields, first, lowered, unpacked
from toqb_ray.corpora.io.markup import without_html, without_model_tags, without_outer_html
from toqb_ray.corpora.layout import HOW_TO_NAME_SPEAKERS, NOTE_MARKERS, Layout, Side, matches, unknown_speaker
from toqb_ray.corpora.logs.blocks import CALL_ROLES, Call, calls_of, text_of
from toqb_ray.corpora.logs.shapes import DIALOGUE_IDS, LogShape
from toqb_ray.corpora.order.arrange import BACKWARD, FORWARD, list_direction
from toqb_ray.corpora.order.times import sort_keys

RESTART = "restart"

_LANGCHAIN = re.compile(r"(human|ai|system|tool|function)(?:message(?:chunk)?)?")
_COMMANDS = ("/restart", "/session_start")


class Step(Struct, gc=False):
    """One message that counts: a turn, some calls, or both."""

    side: str
    """`user` or `system` for a turn, RESTART where another conversation begins, and empty for calls alone."""
    text: str
    calls: tuple[Call, ...] = ()
    """The calls that were made after its text."""
    time: str = ""


def record_fields(record: Any) -> Fields:
    """With lowered keys, and with the members of its `metadata` beside its own."""
    if isinstance(record, list):
        return {"messages": record}
    if not isinstance(record, dict):
        raise ValueError("expected an object or a list")
    fields = lowered(record)
    return lowered(about) | fields if isinstance(about := unpacked(fields.get("metadata")), dict) else fields


class MessageReader:
    def __init__(self, shape: LogShape, layout: Layout) -> None:
        self.shape, self.layout = shape, layout
        self._sides: dict[str, Side | None] = dict.fromkeys(("", RESTART, *CALL_ROLES), "ignore")
        self._filters = [(name.lower(), values, keeps) for name, values, keeps in layout.filters]
        self._notes = NOTE_MARKERS.keys() - {name for name, *_ in self._filters}

    def recognises(self, record: Fields) -> bool:
        shape = self.shape
        if (shape.required and first(record, shape.required) is None) or not self._has_conversation(record):
            return False
        try:
            messages = [one for one in self.messages(record) or () if one is not None]
        except RecursionError:
            return False
        if len({str(first(message, DIALOGUE_IDS) or "") for message in messages} - {""}) > 1:
            return False  # the rows of a table
        unnamed = shape.roles.get("") == "user"
        return any(
            (self.label(one) or (unnamed and "parts" in one)) and first(one, shape.text) is not None for one in messages
        )

    def is_wanted(self, record: Fields) -> bool:
        return self._has_conversation(record) and (not self._filters or self._passes(record))

    def messages(self, record: Fields) -> list[Fields | None] | None:
        """None if the record has no list. In the list, None stands for a message that is not an object."""
        shape = self.shape
        listed = unpacked(first(record, shape.messages))
        if shape.record == "call" and isinstance(listed, str | dict):
            listed = [{"role": "user", "content": listed} if isinstance(listed, str) else listed]
        if not isinstance(listed, list):
            return None
        if len(listed) == 1 and isinstance(listed[0], list):  # LangChain's batch of one
            listed = listed[0]
        found = list(map(_message, listed))
        if shape.opening and (opening := first(record, shape.opening)):
            found.insert(0, _message(opening))
        return self._with_reply(found, reply) if (reply := unpacked(first(record, shape.reply))) else found

    def label(self, message: Fields) -> str:
        if (label := message.get(self.shape.speaker[0]) or first(message, self.shape.speaker)) is not None:
            return str(label).strip().lower()
        return kind[1] if (kind := _LANGCHAIN.fullmatch(str(message.get("type")).lower())) else ""

    def steps(self, record: Fields) -> list[Step]:
        """In the order in which they were said."""
        if (messages := self.messages(record)) is None:
            raise ValueError("it has no list of messages")
        kept = list(self._kept(messages, record))
        roles = self._roles([message for _, message in kept], record)
        sides = {role: self._side(role) for role in set(roles)}
        if sides.get("system") == "system" and not _system_is_a_speaker(roles, sides):
            sides["system"] = "ignore"
        steps = []
        for (number, message), role in zip(kept, roles, strict=True):
            try:
                if step := self._step(message, role, sides[role]):
                    steps.append(step)
            except ValueError as error:
                raise ValueError(f"message {number}: {error}") from None
        paged = self.shape.newest_first or (bool(kept) and kept[0][1].get("object") == "thread.message")
        return steps if self.layout.order == "" else steps[:: _direction(steps, paged)]

    def _has_conversation(self, record: Fields) -> bool:
        """A trace has records for tools, retrievers and the inner steps of chains too."""
        shape = self.shape
        if shape.record != "call":
            return True
        kind, sent = str(first(record, shape.kind) or "").lower(), unpacked(first(record, shape.messages))
        if shape.kinds and kind not in shape.kinds:
            return False
        if sent is None and first(record, shape.started) is not None:
            return False
        return not (kind == "chain" and not isinstance(sent, list) and "parent_run_id" in record)

    def _with_reply(self, sent: list[Fields | None], reply: Any) -> list[Fields | None]:
        found = [_message(one) or {} for one in (reply if isinstance(reply, list) else [reply])]
        if not any(self.label(one) or one.get("type") in ("function_call", "reasoning") for one in found):
            return [*sent, {"role": "assistant", "content": reply} | ({} if isinstance(reply, list) else found[0])]
        # A graph's output is its whole state. That repeats its input, and has the turns before it too.
        asked = first(sent[-1] or {}, self.shape.text) if sent else None
        users = [at for at, one in enumerate(found, 1) if self._is_users(one)]
        repeats = [at for at in users if first(found[at - 1], self.shape.text) == asked]
        if repeats and users.index(repeats[-1]) >= sum(map(self._is_users, filter(None, sent))):
            return list(found)
        return [*sent, *found[max(repeats, default=0) :]]

    def _is_users(self, message: Fields) -> bool:
        return self._side(self.label(message)) == "user"

    def _kept(self, messages: Iterable[Fields | None], record: Fields) -> Iterator[tuple[int, Fields]]:
        """With their numbers, and without internal notes, automatic messages, copies and what the filters drop."""
        seen = set()
        for number, message in enumerate(messages, 1):
            if message is None:
                raise ValueError(f"message {number}: expected an object")
            if len(message) > 2:  # it has more than a speaker and a text
                if any(matches(str(message[name]), NOTE_MARKERS[name]) for name in self._notes.intersection(message)):
                    continue
                if any(matches(str(first(message, [path])), values) for path, values in self.shape.automatic.items()):
                    continue
                if "id" in message and (time := first(message, self.shape.time)):
                    if (copy := (str(message["id"]), str(time), str(first(message, self.shape.text)))) in seen:
                        continue
                    seen.add(copy)
            if not self._filters or self._passes(message, record):
                yield number, message

    def _passes(self, fields: Fields, record: Fields | None = None) -> bool:
        """A filter is about the record if that has its field, and otherwise about the messages that have it."""
        return all(
            (value := first(fields, [name])) is None
            or first(record or {}, [name]) is not None
            or matches(str(value), values) == keeps
            for name, values, keeps in self._filters
        )

    def _roles(self, messages: list[Fields], record: Fields) -> list[str]:
        shape, labels = self.shape, list(map(self.label, messages))
        if shape.requester:
            user = str(first(record, shape.requester)).lower()
            return ["user" if one == user else one if self._side(one) else "agent" for one in labels]
        if "participants" in record and isinstance(people := record["participants"], list):
            found = [lowered(one) for one in people if isinstance(one, dict)]
            by_id = {
                str(one.get("participantid")).lower(): str(one["participantrole"]).lower()
                for one in found
                if "participantrole" in one
            }
            labels = [by_id.get(label, label) for label in labels]
        return [shape.roles.get(one, shape.roles.get("*", one)) for one in labels] if shape.roles else labels

    def _side(self, role: str) -> Side | None:
        if role not in self._sides:
            self._sides[role] = self.layout.side_of(role)
        return self._sides[role]

    def _step(self, message: Fields, role: str, side: Side | None) -> Step | None:
        shape = self.shape
        content = message.get(shape.text[0]) or first(message, shape.text)
        if side is None or (not role and message.get("type") in (None, "message")):
            raise ValueError(f"{unknown_speaker(role)}. {HOW_TO_NAME_SPEAKERS}")
        if side == "user" and content is None and not (shape.roles or shape.html):
            raise ValueError("it is the user's, and has no content")
        text = "" if side == "ignore" else (content if isinstance(content, str) else text_of(content)).strip()
        if "<" in text or "&" in text:
            text = without_html(text) if shape.html else without_outer_html(without_model_tags(text, side))
        if role == RESTART or (text in _COMMANDS and RESTART in shape.roles):
            return Step(RESTART, "")
        if text and len(message) == 2 and isinstance(content, str):
            return Step(side, text)
        calls = tuple(calls_of(role, message, content))
        time = first(message, shape.time) if self.layout.time != "" else None
        return Step(side if text else "", text, calls, str(time or "")) if text or calls else None


def _message(one: Any) -> Fields | None:
    """LangChain wraps a message's fields, and a generation or a choice wraps the message."""
    if not isinstance(one, dict):
        return (
            {"role": one[0], "content": one[1]}
            if isinstance(one, list) and len(one) == 2 and isinstance(one[0], str)
            else None
        )
    if len(one) == 2 and one.get("role") and one.get("content"):  # as most are
        return one
    fields = lowered(one)
    if "role" in fields:
        return fields
    if (
        "lc" in fields
        and isinstance(inner := fields.get("kwargs"), dict)
        and isinstance(kind := fields.get("id"), list)
    ):
        return _message({"type": kind[-1] if kind else None} | inner)
    if "type" in fields and isinstance(inner := fields.get("data"), dict) and "content" in inner:
        return _message({"type": fields["type"]} | inner)
    if (
        isinstance(inner := fields.get("message"), dict)
        and inner.keys() & {"role", "lc", "type"}
        and not fields.keys() & {"from", "speaker", "sender"}
    ):
        return _message({key: value for key, value in fields.items() if key not in ("message", "text", "type")} | inner)
    return fields


def _system_is_a_speaker(roles: list[str], sides: dict[str, Side | None]) -> bool:
    """The role `system` is the prompt, unless it is the only voice that answers the user."""
    asked = next((at for at, role in enumerate(roles) if sides[role] == "user"), len(roles))
    return list(sides.values()).count("system") == 1 and "system" in roles[asked:]


def _direction(steps: list[Step], newest_first: bool) -> int:
    timed = [step for step in steps if step.time and step.text]
    if len(timed) > 1 and (told := list_direction(sort_keys([one.time for one in timed]), [one.side for one in timed])):
        return told
    # Messages that were added in one second come newest first too, unless the other order was asked for.
    return BACKWARD if newest_first and steps and (steps[0].side, steps[-1].side) != ("user", "system") else FORWARD

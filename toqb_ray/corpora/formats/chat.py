"""Chat logs: OpenAI's `messages`, ShareGPT's `conversations`, and lists of turns like them."""

from collections.abc import Iterator
from typing import Any

import msgspec

from toqb_ray.corpora.dialogue import Dialogue, Origin, Turn
from toqb_ray.corpora.formats.arguments import Annotator
from toqb_ray.corpora.io.content import Json
from toqb_ray.corpora.layout import HOW_TO_NAME_SPEAKERS, USUAL_LAYOUT, Layout, Side
from toqb_ray.corpora.tables.turn_order import day_of

_LISTS = ("messages", "conversations", "conversation", "turns", "dialogue", "dialog")
_DIALOGUE_IDS = ("dialogue_id", "conversation_id", "session_id", "chat_id", "thread_id")
_CALLERS = ("function_call", "tool_call")
_SPEAKERS = ("role", "from", "speaker", "sender")
_TEXTS = ("content", "value", "text", "message")
_TIMES = ("timestamp", "created_at", "sent_at", "created", "datetime", "time", "date")
_Fields = dict[str, Any]


def recognise(record: _Fields) -> str | None:
    listed = _first(_lowered(record), _LISTS)
    messages = [_lowered(one) for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []
    if len({str(_first(message, _DIALOGUE_IDS) or "") for message in messages} - {""}) > 1:
        return None  # the rows of a table
    spoken = (one for one in messages if _first(one, _SPEAKERS) is not None and _first(one, _TEXTS) is not None)
    return next(("sharegpt" if "from" in message else "openai" for message in spoken), None)


def read(raw: Json, origin: Origin, layout: Layout = USUAL_LAYOUT) -> Dialogue:
    record = msgspec.json.decode(raw)
    record = _lowered({"messages": record} if isinstance(record, list) else record)
    listed = _first(record, _LISTS)
    if not isinstance(listed, list):
        raise ValueError("it has no list of messages")
    messages = list(map(_lowered, listed))
    about = (_lowered(record["metadata"]) if isinstance(record.get("metadata"), dict) else {}) | record
    name, split = _first(about, (*_DIALOGUE_IDS, "id")), about.get("split") or origin.split
    stamps = (_first(fields, _TIMES) for fields in (*messages[:3], about))
    today = day_of([str(stamp) for stamp in stamps if stamp][:1])
    name, turns = origin.id if name in (None, "") else str(name), _turns(messages, layout)
    return Dialogue(name, turns, _services(about), str(split), today=today, tools=_tools(record))


def _tools(record: _Fields) -> str:
    tools = _first(record, ("tools", "functions"))
    return tools if isinstance(tools, str) else msgspec.json.encode(tools).decode() if tools else ""


def _turns(messages: list[_Fields], layout: Layout) -> tuple[Turn, ...]:
    roles = [str(_first(message, _SPEAKERS) or "").strip().lower() for message in messages]
    sides: dict[str, Side | None] = {
        role: layout.side_of(role) if role and role not in _CALLERS else "ignore" for role in set(roles)
    }
    if sides.get("system") == "system" and not _system_answers(roles, sides):
        sides["system"] = "ignore"
    annotator = Annotator()
    for role, message in zip(roles, messages, strict=True):
        side, content = sides[role], _first(message, _TEXTS)
        if side is None or (not role and message.get("type") in (None, "message")):
            raise ValueError(f"unknown speaker {role!r:.40}. {HOW_TO_NAME_SPEAKERS}")
        if side == "user" and content is None:
            raise ValueError("a message of the user's has no content")
        if side != "ignore" and (text := _text(content).strip()):
            annotator.add(Turn(side, text))
        for call in _calls(role, message, content):
            annotator.call(str(call.get("name") or "call"), _decoded(_first(call, ("arguments", "input", "args"))))
    return annotator.turns


def _lowered(fields: Any) -> _Fields:
    if not isinstance(fields, dict):
        raise ValueError(f"expected an object, got {fields!r:.40}")
    return {key.lower(): value for key, value in fields.items() if value is not None}


def _first(fields: _Fields, keys: tuple[str, ...]) -> Any:
    for key in keys:
        if key in fields:
            return fields[key]
    return None


def _system_answers(roles: list[str], sides: dict[str, Side | None]) -> bool:
    """The role `system` is the prompt, unless it is the only voice that answers the user."""
    asked = next((at for at, role in enumerate(roles) if sides[role] == "user"), len(roles))
    return list(sides.values()).count("system") == 1 and "system" in roles[asked:]


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, dict):
        return _text(content.get("text"))
    return "" if content is None else str(content)


def _calls(role: str, message: _Fields, content: Any) -> Iterator[_Fields]:
    found: list[Any] = [message] if message.get("type") == "function_call" else []
    if role in _CALLERS:
        found.append(_decoded(content))
    elif isinstance(content, list):
        found += [part for part in content if isinstance(part, dict) and part.get("type") == "tool_use"]
    found += [_decoded(message[key]) for key in ("tool_calls", "function_call") if message.get(key)]
    for entry in found:
        for call in map(_lowered, entry if isinstance(entry, list) else [entry]):
            yield _lowered(call.get("function", call))


def _decoded(value: Any) -> Any:
    try:
        return msgspec.json.decode(value) if isinstance(value, str) and value.strip() else value
    except msgspec.DecodeError:
        raise ValueError(f"a tool call is not JSON: {value!r:.60}") from None


def _services(about: _Fields) -> tuple[str, ...]:
    stated = _first(about, ("services", "service", "domain"))
    return tuple(name for name in (stated if isinstance(stated, list) else [stated]) if name and isinstance(name, str))

"""Chat logs: OpenAI's `messages`, ShareGPT's `conversations`, and lists of turns like them."""

from collections.abc import Iterator
from typing import Any

import msgspec

from toqb_ray.corpora.arguments import Annotator
from toqb_ray.corpora.content import Json
from toqb_ray.corpora.dialogue import Dialogue, Origin, Turn
from toqb_ray.corpora.layout import usual_side

_LISTS = ("messages", "conversations", "conversation", "turns", "dialogue", "dialog")
_IDS = ("dialogue_id", "conversation_id", "id", "session_id", "chat_id", "thread_id")
_SPEAKERS = ("role", "from", "speaker", "sender")
_TEXTS = ("content", "value", "text", "message")
_Fields = dict[str, Any]


def recognise(record: _Fields) -> str | None:
    messages = _first(_lowered(record), _LISTS)
    for message in messages if isinstance(messages, list) else ():
        keys = _lowered(message).keys() if isinstance(message, dict) else set()
        if keys & _SPEAKERS and keys & _TEXTS:
            return "sharegpt" if "from" in keys else "openai"
    return None


def read(raw: Json, origin: Origin) -> Dialogue:
    record = msgspec.json.decode(raw)
    record = _lowered({"messages": record} if isinstance(record, list) else record)
    listed = _first(record, _LISTS)
    if not isinstance(listed, list):
        raise ValueError("it has no list of messages")
    messages = list(map(_lowered, listed))
    roles = [str(_first(message, _SPEAKERS) or "").strip().lower() for message in messages]
    # "system" is the prompt, unless it is the only voice that answers.
    system_speaks = _system_answers(roles)
    annotator = Annotator()
    for role, message in zip(roles, messages, strict=True):
        side = usual_side(role)
        calls = list(_calls(role, message))
        if side is None and not calls and message.get("type") in (None, "message"):
            raise ValueError(f"unknown speaker {role!r:.40}")
        speaks = side in ("user", "system") and (role != "system" or system_speaks)
        if speaks and (text := _text(_first(message, _TEXTS)).strip()):
            annotator.add(Turn("user" if side == "user" else "system", text))
        for call in calls:
            annotator.call(str(call.get("name") or "call"), _decoded(_first(call, ("arguments", "input", "args"))))
    about = (_lowered(record["metadata"]) if isinstance(record.get("metadata"), dict) else {}) | record
    name = _first(about, _IDS)
    split = about.get("split") or origin.split
    return Dialogue(origin.id if name in (None, "") else str(name), annotator.turns, _services(about), str(split))


def _lowered(fields: Any) -> _Fields:
    if not isinstance(fields, dict):
        raise ValueError(f"expected an object, got {fields!r:.40}")
    return {key.lower(): value for key, value in fields.items() if value is not None}


def _first(fields: _Fields, keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if key in fields), None)


def _system_answers(roles: list[str]) -> bool:
    sides = list(map(usual_side, roles))
    if "user" not in sides or any(
        side == "system" and role != "system" for role, side in zip(roles, sides, strict=True)
    ):
        return False
    return "system" in roles[sides.index("user") :]


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, dict):
        return _text(content.get("text"))
    return "" if content is None else str(content)


def _calls(role: str, message: _Fields) -> Iterator[_Fields]:
    content = _first(message, _TEXTS)
    found: list[Any] = [message] if message.get("type") == "function_call" else []
    if role in ("function_call", "tool_call"):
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

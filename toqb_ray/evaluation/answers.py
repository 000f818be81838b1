"""An assistant's answer: its calls as any vendor writes them, or else slots and an intent."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from toqb_ray.checks.replies import unwrapped
from toqb_ray.checks.values.keys import DONT_CARE
from toqb_ray.llm.http.replies import CALLS_OPENING

_NO_VALUE = DONT_CARE | {"null", "n/a", "unknown", "not specified"}
_HOLDERS = (
    "tool_calls",
    "toolCalls",
    "calls",
    "function_call",
    "functionCall",
    "message",
    "output",
    "parts",
    "content",
)
"""Where a message or a reply has its calls."""
_ARGUMENTS = ("arguments", "args", "input", "parameters")
_CALL_TYPES = (None, "function", "function_call", "tool_call", "tool_use")
_ENDINGS = ("finish_reason", "finishReason", "stop_reason", "status")
_CUT_OFF = ("length", "max_tokens", "incomplete")
_DATA = re.compile(r"""\{|\[\s*(?:[\[\]{"']|[\w.]+\(|[\d,][\d\s,]*\]?$|$)""")
"""How data starts, whole or broken. "[Bot] Sorry" and a Markdown link are words."""
_MOST_VALUES, _DEEPEST = 1000, 20


class ToolCall(Struct, frozen=True):
    name: str
    arguments: dict[str, Any] = {}


class Prediction(Struct, frozen=True, omit_defaults=True):
    slots: tuple[tuple[str, str], ...] = ()
    intent: str = ""
    calls: tuple[ToolCall, ...] | None = None
    """Given in place of slots and an intent. Empty if the assistant called nothing."""

    @property
    def names(self) -> list[str]:
        """The names of the tools that are called."""
        if self.calls is None:
            return [] if is_no_value(self.intent) else [self.intent]
        return [call.name for call in self.calls]


class MissingAnswer(Struct, frozen=True):
    """The assistant failed, or a file has no row. An answer that cannot be read is None instead."""

    reason: str


Answers = dict[str, dict[str, Prediction | MissingAnswer | None]]
"""By domain, then by a question's key."""


def read_calls(answer: Any) -> tuple[ToolCall, ...]:
    """Calls, a message or a completion: as data, as an SDK's object or as JSON text. Raises ValueError.

    None and a reply in words are no call.
    """
    try:
        if isinstance(answer, str) and _DATA.match(text := answer if answer[:1] in "[{" else unwrapped(answer)):
            answer = _decoded(text)
        calls = tuple(_calls_in(msgspec.json.decode(msgspec.json.encode(answer, enc_hook=_as_data))))
        if sum(_size(call.arguments) for call in calls) > _MOST_VALUES:
            raise ValueError(f"it has over {_MOST_VALUES:,} values")
    except (TypeError, RecursionError, OverflowError, msgspec.MsgspecError) as error:
        raise ValueError(str(error)) from None
    return calls


def from_calls(answer: Any) -> Prediction | None:
    try:
        return Prediction(calls=read_calls(answer))
    except ValueError:
        return None


def from_reply(text: str) -> Prediction | None:
    """A model's stored reply. Text that only looks like a call is none: the user's program would not run it."""
    return from_calls(text if text.startswith(CALLS_OPENING) else None)


def from_text(text: str) -> Prediction | None:
    """Slots, in a tool call or in the first JSON object outside the model's reasoning. Under `slots`, or not."""
    if text.startswith(CALLS_OPENING):
        called = from_calls(text)
        text = json.dumps(called.calls[0].arguments) if called and called.calls else ""
    text = unwrapped(text)
    if (start := text.find("{")) >= 0:
        with suppress(ValueError, RecursionError):
            found, _ = json.JSONDecoder().raw_decode(text, start)
            intent = found.pop("intent", None)
            return from_values(found.get("slots", found), intent)
    return None


def from_values(slots: Any, intent: Any = None) -> Prediction | None:
    """`slots` maps names to values or to lists of them, is a list as in `queries`, or is either of those as JSON."""
    if isinstance(slots, str):
        with suppress(ValueError, RecursionError):
            slots = _decoded(slots)
    if isinstance(slots, dict):
        pairs = list(slots.items())
    elif isinstance(slots, list) and all(isinstance(one, dict) and {"name", "value"} <= one.keys() for one in slots):
        pairs = [(one["name"], one["value"]) for one in slots]
    else:
        return None
    texts = ((text_of(name), text_of(one)) for name, value in pairs for one in _listed(value))
    return Prediction(tuple(dict.fromkeys(pair for pair in texts if pair[1])), text_of(intent))


def as_json(slots: Iterable[tuple[str, str]], intent: str, nested: bool = True) -> str:
    plain = as_arguments(slots)
    return json.dumps(
        ({"intent": intent} if intent else {}) | ({"slots": plain} if nested else plain), ensure_ascii=False
    )


def as_arguments(slots: Iterable[tuple[str, str]]) -> dict[str, Any]:
    values: dict[str, list[str]] = {}
    for name, value in slots:
        values.setdefault(name, []).append(value)
    return {name: several if len(several) > 1 else several[0] for name, several in values.items()}


@lru_cache(4096)
def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def spelled_as(name: str, known: Collection[str]) -> str:
    """The known name that differs only in case and punctuation, if there is one."""
    return name if name in known else next((one for one in known if plain_name(one) == plain_name(name)), name)


def is_no_value(text: str) -> bool:
    return text.lower() in _NO_VALUE


def is_cut_off(reply: Mapping[str, Any]) -> bool:
    """Whether it stopped at its token limit. If it has no call, it may have been about to make one."""
    return any(isinstance(why := reply.get(key), str) and why.lower() in _CUT_OFF for key in _ENDINGS)


def text_of(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip().encode(errors="ignore").decode()


def _calls_in(value: Any) -> Iterator[ToolCall]:
    if isinstance(value, list):
        if not all(isinstance(one, dict) for one in value):
            raise ValueError("a call is an object with `name` and `arguments`")
        yield from (call for one in value for call in _calls_in(one))
    elif isinstance(value, dict):
        if not (calls := list(_calls_in_object(value))) and is_cut_off(value):
            raise ValueError("it was cut off before any call")
        yield from calls
    elif not isinstance(value, str | None):
        raise ValueError(f"{value!r:.40} is no list of calls")


def _calls_in_object(value: dict[str, Any]) -> Iterable[ToolCall]:
    for key in ("choices", "candidates"):
        if isinstance(value.get(key), list) and value[key]:
            return _calls_in(value[key][0])
    call = value["function"] if isinstance(value.get("function"), dict) else value
    name = call.get("name") or call.get("function")
    holders = [key for key in _HOLDERS if key in value]
    has_arguments = not call.keys().isdisjoint(_ARGUMENTS)  # a trace's call may have an `output` too
    if isinstance(name, str) and value.get("type") in _CALL_TYPES and (has_arguments or not holders):
        arguments: Any = next((call[key] for key in _ARGUMENTS if call.get(key)), {})
        arguments = _decoded(arguments) if isinstance(arguments, str) else arguments
        if not isinstance(arguments, dict | None):
            raise ValueError(f"the arguments of {name:.80} are not an object")
        return [ToolCall(name, arguments or {})]
    is_other_content = "text" in value or "role" in value or value.get("type") not in _CALL_TYPES
    if value.get("error") or value.get("type") == "error" or not (holders or is_other_content):
        raise ValueError(f"an object with {', '.join(value) or 'no keys':.80} is no call, message or completion")
    return next(filter(None, (list(_held(key, value[key])) for key in holders)), ())


def _held(key: str, value: Any) -> Iterable[ToolCall]:
    """Under a key that is only for calls, text can only be their JSON."""
    return _calls_in(_decoded(value) if isinstance(value, str) and "call" in key.lower() else value)


def _size(value: Any, depth: int = 0) -> int:
    if depth > _DEEPEST:
        raise ValueError(f"its values lie over {_DEEPEST} deep")
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(_size(one, depth + 1) for one in inner)


def _as_data(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    raise TypeError(f"a {type(value).__name__} is no JSON value")


def _decoded(text: str) -> Any:
    return msgspec.json.decode(" ".join(text.split()))  # a spreadsheet's cell may hold spaces that JSON forbids


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]

"""An assistant's answer, from a model's text or from a row of a file."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from msgspec import Struct

from toqb_ray.checks.matching.values import INDIFFERENT
from toqb_ray.checks.text.wording import unwrapped

_NO_VALUE = INDIFFERENT | {"null", "n/a", "unknown", "not specified"}


class Prediction(Struct, frozen=True, gc=False):
    slots: tuple[tuple[str, str], ...]
    intent: str = ""


def from_text(text: str) -> Prediction | None:
    """The first JSON object outside the model's reasoning. Its slots may be nested under `slots`, or not."""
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
            slots = json.loads(" ".join(slots.split()))  # a spreadsheet's cell may hold spaces that JSON forbids
    if isinstance(slots, dict):
        pairs = list(slots.items())
    elif isinstance(slots, list) and all(isinstance(one, dict) and {"name", "value"} <= one.keys() for one in slots):
        pairs = [(one["name"], one["value"]) for one in slots]
    else:
        return None
    texts = ((str(name).strip(), _text(one)) for name, value in pairs for one in _listed(value))
    return Prediction(tuple(dict.fromkeys(pair for pair in texts if pair[1].lower() not in _NO_VALUE)), _text(intent))


def as_json(slots: Iterable[tuple[str, str]], intent: str, nested: bool = True) -> str:
    values: dict[str, list[str]] = {}
    for name, value in slots:
        values.setdefault(name, []).append(value)
    plain = {name: several if len(several) > 1 else several[0] for name, several in values.items()}
    return json.dumps(
        ({"intent": intent} if intent else {}) | ({"slots": plain} if nested else plain), ensure_ascii=False
    )


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip().encode(errors="ignore").decode()

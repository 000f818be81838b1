"""Values in JSON by their paths: `response.choices.0.message`. Letter case does not count, and null is absence."""

from collections.abc import Iterable
from typing import Any

from toqb_ray.corpora.io.json_files import decoded

Fields = dict[str, Any]
Paths = tuple[str, ...]


def paths(names: str) -> Paths:
    """Each of the space-separated names in two forms: `tool_use`, and `tooluse` for a lowered `toolUse`."""
    return tuple(dict.fromkeys(form for name in names.split() for form in (name, name.replace("_", ""))))


def lowered(fields: Fields) -> Fields:
    return {key.lower(): value for key, value in fields.items() if value is not None}


def first(fields: Fields, choices: Iterable[str]) -> Any:
    """The value at the first path that has one. `fields` are lowered."""
    for path in choices:
        if path in fields:
            return fields[path]
        if "." in path:
            head, _, rest = path.partition(".")
            if head in fields and (value := _below(fields[head], rest)) is not None:
                return value
    return None


def first_text(fields: Fields, choices: Iterable[str]) -> str:
    return "" if (value := first(fields, choices)) is None else str(value)


def unpacked(value: Any) -> Any:
    """Parses a string that holds a JSON list or object, as tracers and tables store them."""
    if isinstance(value, str) and value.startswith(("[", "{")) and (inner := decoded(value)) is not None:
        return inner
    return value


def _below(value: Any, path: str) -> Any:
    value = unpacked(value)
    if isinstance(value, list) and (index := path.partition(".")[0]).isdecimal():
        return first(lowered({index: value[int(index)]}), [path]) if int(index) < len(value) else None
    return first(lowered(value), [path]) if isinstance(value, dict) else None

"""The tools that an assistant is offered."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from toqb_ray.checks.tools import Tool, logged_tools
from toqb_ray.evaluation.answers import ToolCall
from toqb_ray.tasks.domain import Domain

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}


def tools_to_offer(domain: Domain, logged: Iterable[str], gold: Iterable[ToolCall]) -> list[dict[str, Any]]:
    """In OpenAI's form: the domain's own, or else the logs', with whatever more the gold calls need."""
    if domain.tools:
        return [_offered(tool) for tool in domain.tools]
    tools = {name: _offered(tool) for listed in logged for name, tool in logged_tools(listed).items()}
    called: dict[str, list[Any]] = defaultdict(list)
    for call in gold:
        called[call.name].append(call.arguments)
    for name, arguments in called.items():
        # A corpus's intent may have characters that a tool's name may not. Scoring passes over punctuation.
        tool = tools.setdefault(name, _offered(Tool(name=re.sub(r"[^\w-]", "_", name))))
        if "properties" in (schema := tool["function"]["parameters"]):
            schema["properties"] = schema["properties"] | {
                key: own for key, own in _schema_of(arguments)["properties"].items() if key not in schema["properties"]
            }
    return [tools[name] for name in sorted(tools)]


def _offered(tool: Tool) -> dict[str, Any]:
    own = tool.model_dump(exclude_defaults=True)
    schema = own.get("parameters", {})
    if not schema.keys() & {"$ref", "anyOf", "oneOf", "allOf"}:
        schema = {"type": "object", "properties": {}} | schema
    return {"type": "function", "function": own | {"parameters": schema}}


def _schema_of(values: Sequence[Any]) -> dict[str, Any]:
    """It lists no values, which would give the answers away."""
    if any(isinstance(one, list) for one in values):
        members = [member for one in values for member in (one if isinstance(one, list) else [one])]
        return {"type": "array", "items": _schema_of(members)}
    if objects := [one for one in values if isinstance(one, dict)]:
        keys = sorted({key for one in objects for key in one})
        properties = {key: _schema_of([one[key] for one in objects if key in one]) for key in keys}
        return {"type": "object", "properties": properties}
    types = {_JSON_TYPES[type(one)] for one in values if one is not None}
    return {"type": types.pop() if len(types) == 1 else "number" if types == {"integer", "number"} else "string"}

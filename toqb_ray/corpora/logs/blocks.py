"""What a message holds, in any vendor's blocks: its text, and its calls."""

from collections.abc import Iterator
from typing import Any

import msgspec

from toqb_ray.corpora.io.json_paths import Fields, first, lowered, paths

Call = tuple[str, Any]
"""A tool's name and its arguments."""

CALL_ROLES = ("function_call", "tool_call")
"""ShareGPT's speakers whose text is a call."""
_CALL_TYPES = ("tool_use", "tool_call", "tool-call", "function_call", "mcp_call")
_CALL_KEYS = paths("tool_use function_call")
_CALL_LISTS = (*paths("tool_calls function_call"), "additional_kwargs.tool_calls", "additional_kwargs.function_call")
_HIDDEN_BLOCKS = ("thinking", "reasoning", "summary", "tool", "function")
"""Prefixes of the block types that are not part of the conversation."""


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if not isinstance(content, dict):
        return "" if content is None else str(content)
    if content.get("thought") or str(content.get("type")).startswith(_HIDDEN_BLOCKS):
        return ""
    if isinstance(text := content.get("text", content.get("refusal")), dict) and "value" in text:
        return text_of(text["value"])
    own = content.get("content") if content.get("type") == "text" else content.get("parts", content.get("guardContent"))
    return text_of(own if text is None else text)


def calls_of(role: str, message: Fields, content: Any) -> list[Call]:
    """LangChain gives a call both as the model's block and in a list of its own, so the first source counts."""
    sources = [_decoded(content)] if role in CALL_ROLES else []
    sources += [_decoded(found) for path in _CALL_LISTS if (found := first(message, [path]))]
    sources += [message] if message.get("type") in _CALL_TYPES else []
    sources += [list(_call_blocks(content))] if isinstance(content, list) else []
    entries: Any = next(filter(None, sources), [])
    return [_call(entry) for entry in (entries if isinstance(entries, list) else [entries])]


def tool_definitions(tools: Any) -> str:
    """As a JSON list with an entry a tool, which is not how Gemini and Bedrock have them."""
    if isinstance(tools, list):
        tools = [tool for entry in tools for tool in _tools_in(entry)]
    return tools if isinstance(tools, str) else msgspec.json.encode(tools).decode() if tools else ""


def _tools_in(entry: Any) -> list[Any]:
    fields = lowered(entry) if isinstance(entry, dict) else {}
    if isinstance(spec := fields.get("toolspec"), dict):
        schema = first(fields, ["toolspec.inputschema.json"])
        return [{"name": spec.get("name"), "description": spec.get("description", ""), "parameters": schema}]
    declared = first(fields, paths("function_declarations"))
    return declared if isinstance(declared, list) else [entry]


def _call_blocks(content: list[Any]) -> Iterator[Any]:
    for block in (lowered(block) for block in content if isinstance(block, dict)):
        if call := block if block.get("type") in _CALL_TYPES else first(block, _CALL_KEYS):
            yield call


def _call(entry: Any) -> Call:
    if not isinstance(call := lowered(entry).get("function", entry) if isinstance(entry, dict) else None, dict):
        raise ValueError("a tool call is not an object")
    call = lowered(call)
    return str(first(call, ("name", "toolname")) or "call"), _decoded(first(call, ("arguments", "input", "args")))


def _decoded(value: Any) -> Any:
    try:
        return msgspec.json.decode(value) if isinstance(value, str) and value.strip() else value
    except msgspec.DecodeError:
        raise ValueError("a tool call is not JSON") from None

"""A model's replies: the schema that asks for JSON, and the text or JSON inside what comes back."""

import json
import re
from collections.abc import Iterator
from typing import Any

_REASONING = r"(?:think|thinking|reasoning|thought)>"
_REASONING_OPENS = re.compile(f"<{_REASONING}", re.I)
_REASONING_ENDS = re.compile(f"</{_REASONING}", re.I)
_PREAMBLE = re.compile(
    r"""(?:(?:sure|certainly|of\ course|okay|ok|absolutely)[,.!]\s{1,4})?[*#\ ]{0,6}
    (?:(?:here(?:'s|\u2019s|\ is|\ are)|below\ is)\b[^:\n.]{0,100}
        \b(?:request|query|summary|sentence|version|message|utterance|command)\b[^:\n.]{0,60}
      |(?:(?:the|one-shot|final|user|user's|summarized|action|single)\ ){0,3}(?:request|query|summary|answer|output)
    )\*{0,2}:\*{0,2}\s*""",
    re.I | re.X,
)
_FENCE = re.compile(r"```(?:\w*\n)?(.*)```", re.S)
_QUOTES = {'"': '"', "'": "'", "\u201c": "\u201d", "\u2018": "\u2019", "«": "»", "`": "`", "*": "*"}
_MAX_LAYERS, _MAX_OBJECTS = 6, 50
_decode_json = json.JSONDecoder(strict=False, parse_constant=str).raw_decode


def unwrapped(text: str) -> str:
    """The query inside reasoning tags, a preamble, a code fence or quotes."""
    text = _without_reasoning(text)
    if not text.isascii():
        text = text.encode(errors="ignore").decode()
    text = text.strip()
    for _ in range(_MAX_LAYERS):
        inner = _without_a_layer(text).strip()
        if inner == text:
            break
        text = inner
    return text


def _without_reasoning(text: str) -> str:
    """Reasoning that never closes takes the rest of the text with it."""
    return _REASONING_OPENS.split(_REASONING_ENDS.split(text)[-1], maxsplit=1)[0] if "<" in text else text


def _without_a_layer(text: str) -> str:
    if ":" in text and (preamble := _PREAMBLE.match(text)):
        return text[preamble.end() :]
    if closing := _QUOTES.get(text[:1]):
        if fence := _FENCE.fullmatch(text):
            return fence[1]
        body = text[1:].removesuffix(".")
        if body.endswith(closing) and (closing != '"' or body.count('"') == 1 or body[:-1].count(' "')):
            return body[:-1]
    return text


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """Those in a model's reply, outside its reasoning and outside each other."""
    text, end = _without_reasoning(text), 0
    for _ in range(_MAX_OBJECTS):
        if (start := text.find("{", end)) < 0:
            return
        try:
            found, end = _decode_json(text, start)
        except (ValueError, RecursionError):
            end = start + 1
        else:
            yield found


def strict_object(**properties: Any) -> dict[str, Any]:
    """The part of JSON Schema that every endpoint with structured output takes."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

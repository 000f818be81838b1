"""A tool's JSON Schema for readers that know only part of the standard."""

from contextlib import suppress
from typing import Any

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

Schema = dict[str, Any]

_READ_HERE = {"$ref", "$defs", "definitions", "allOf", "oneOf", "const"}


def spelled_out(root: Schema) -> Schema:
    """With references and `allOf` written in place, `oneOf` as `anyOf`, and `const` as `enum`."""
    resolver = Registry[Any]().resolver_with_root(DRAFT202012.create_resource(root))

    def spell(schema: Any, followed: tuple[str, ...]) -> Schema:
        if not isinstance(schema, dict):
            return {}
        parts = [spell(part, followed) for part in schema.get("allOf", ())]
        if (reference := schema.get("$ref")) and reference not in followed:  # one that holds itself has to end
            with suppress(Unresolvable):
                parts.append(spell(resolver.lookup(reference).contents, (*followed, reference)))
        own = {key: value for key, value in schema.items() if key not in _READ_HERE}
        if "const" in schema:
            own["enum"] = [schema["const"]]
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            own["anyOf"] = [spell(choice, followed) for choice in choices]
        if "properties" in own:
            own["properties"] = {name: spell(inner, followed) for name, inner in own["properties"].items()}
        for key in own.keys() & {"items", "additionalProperties"}:
            if key == "items" or isinstance(own[key], dict):
                own[key] = spell(own[key], followed)
        return _joined([*parts, own])

    return spell(root, ())


def _joined(parts: list[Schema]) -> Schema:
    whole = {key: value for part in parts for key, value in part.items()}
    if "properties" in whole:
        whole["properties"] = {name: inner for part in parts for name, inner in part.get("properties", {}).items()}
    if "required" in whole:
        whole["required"] = list(dict.fromkeys(name for part in parts for name in part.get("required", ())))
    return whole

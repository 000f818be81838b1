"""The tools that gold calls are made to, as OpenAI, Anthropic and MCP define them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

import msgspec
from pydantic import Field, JsonValue, ValidationError, field_validator, model_validator

from toqb_ray.checks.verdict import ArgumentPath, Scalar
from toqb_ray.config import Section

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool}
_ANSWERS = {"yes": True, "no": False}
_DEEPEST = 12


class Tool(Section):
    name: str = Field(min_length=1)
    description: str = ""
    parameters: dict[str, JsonValue] = {}
    """A JSON Schema of its arguments."""

    @model_validator(mode="before")
    @classmethod
    def _in_any_vendors_form(cls, tool: Any) -> Any:
        if not isinstance(tool, dict):
            return tool
        tool = tool["function"] if isinstance(tool.get("function"), dict) else tool
        own = {key: tool[key] for key in ("name", "description") if tool.get(key) is not None}
        if not any(key in tool for key in _SCHEMA_KEYS):
            # With no schema, another key is more likely a typo for `parameters` than a vendor's own.
            return {key: value for key, value in tool.items() if key not in ("type", "description")} | own
        return own | {"parameters": next((tool[key] for key in _SCHEMA_KEYS if tool.get(key)), {})}

    @field_validator("parameters")
    @classmethod
    def _is_a_schema(cls, schema: dict[str, JsonValue]) -> dict[str, JsonValue]:
        import jsonschema  # slow to import, and most domains have no tools

        # Not `check_schema`, which refuses a pattern that only JavaScript can read.
        validator = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
        if error := next(validator(validator.META_SCHEMA).iter_errors(schema), None):
            raise ValueError(f"not a JSON Schema at {error.json_path}: {error.message:.200}")
        if lost := [ref for ref in _references(schema) if not ref.startswith("#") or _target(schema, ref) is None]:
            raise ValueError(f"a `$ref` may point only into the tool's own schema, and {lost[0]!r:.80} does not.")
        if schema and "properties" not in schema and not schema.keys() & {"type", "$ref", "anyOf", "oneOf", "allOf"}:
            raise ValueError("list the arguments under `properties`, as in JSON Schema.")
        return schema

    @cached_property
    def definition(self) -> str:
        """For a prompt."""
        return msgspec.json.encode(self.model_dump(exclude_defaults=True)).decode()

    @property
    def choices(self) -> list[str]:
        """The texts that its enums list."""
        return [one for options in _under(self.parameters, "enum") for one in _listed(options) if isinstance(one, str)]

    def typed(self, path: ArgumentPath, value: Scalar) -> Scalar:
        """As the schema has it, where the value is only written another way: "3" for 3, "Economy" for "economy"."""
        schemas = self._schemas_at(path)
        for option in (option for schema in schemas for option in schema.get("enum", ())):
            if _plain(option) == _plain(value):
                return option  # type: ignore[no-any-return]
        wanted = [_TYPES[name] for schema in schemas for name in _listed(schema.get("type")) if name in _TYPES]
        if type(value) in wanted or (type(value) is int and float in wanted):
            return value
        for type_ in wanted:
            with suppress(msgspec.ValidationError):
                loose = _ANSWERS.get(str(value).lower(), value) if type_ is bool else value
                return str(value) if type_ is str else msgspec.convert(loose, type_, strict=False)
        return value

    def place(self, path: ArgumentPath) -> ArgumentPath:
        """The path, or that of the first member if the tool takes a list there."""
        is_list = any("array" in _listed(schema.get("type")) for schema in self._schemas_at(path))
        return (*path, 0) if is_list else path

    def default(self, names: Sequence[str]) -> Any:
        """The default of the argument at the end of these keys, which skip any lists. None if it has none."""
        return next((one["default"] for one in self._schemas_at(self._path(names)) if "default" in one), None)

    def options(self, names: Sequence[str]) -> set[str]:
        schemas = self._schemas_at(self.place(self._path(names)))
        return {str(option) for schema in schemas for option in schema.get("enum", ())}

    def requires(self, names: Sequence[str]) -> bool:
        return any(names[-1] in _listed(one.get("required")) for one in self._schemas_at(self._path(names)[:-1]))

    def mistakes(self, arguments: Mapping[str, Any]) -> Iterator[tuple[ArgumentPath, str]]:
        """What the schema refuses. A missing argument is no mistake: users leave them out, and so does their gold."""
        import jsonschema
        from referencing.exceptions import Unresolvable

        known = [name for schema in self._schemas_at(()) for name in schema.get("properties", ())]
        if "properties" in self.parameters and not self.parameters.get("additionalProperties"):
            yield from (((name,), f"{self.name} has no argument {name!r}") for name in arguments if name not in known)
        validator = jsonschema.validators.validator_for(self.parameters, jsonschema.Draft202012Validator)
        with suppress(Unresolvable, RecursionError, re.error):  # JavaScript has patterns that Python lacks
            for error in validator(self.parameters).iter_errors(arguments):
                cause = jsonschema.exceptions.best_match([error])
                if cause.validator not in ("required", "dependentRequired", "minItems") and cause.absolute_path:
                    path = tuple(cause.absolute_path)
                    yield path, f"{self.name}.{'.'.join(map(str, path))}: {cause.message:.160}"

    def _path(self, names: Sequence[str]) -> ArgumentPath:
        return (*self.place(self._path(names[:-1])), names[-1]) if names[1:] else tuple(names)

    def _schemas_at(self, path: ArgumentPath) -> list[dict[str, Any]]:
        schemas = list(self._alternatives(self.parameters))
        for step in path:
            below = (
                one.get("items") if isinstance(step, int) else one.get("properties", {}).get(step) for one in schemas
            )
            schemas = [schema for inner in below for schema in self._alternatives(inner)]
        return schemas

    def _alternatives(self, schema: Any, depth: int = 0) -> Iterator[dict[str, Any]]:
        if isinstance(schema, dict) and depth < _DEEPEST:
            yield schema
            target = _target(self.parameters, str(schema["$ref"])) if "$ref" in schema else None
            for inner in (target, *(one for key in ("anyOf", "oneOf", "allOf") for one in schema.get(key, ()))):
                yield from self._alternatives(inner, depth + 1)


@lru_cache(64)
def logged_tools(definitions: str) -> dict[str, Tool]:
    """The readable tools among a log's definitions. It may also list a vendor's built-in ones, which have no name."""
    tools = {}
    with suppress(msgspec.DecodeError):
        for definition in msgspec.json.decode(definitions or "[]", type=list[Any]):
            with suppress(ValidationError):
                tool = Tool.model_validate(definition)
                tools[tool.name] = tool
    return tools


def _references(schema: Any) -> Iterator[str]:
    return (one for one in _under(schema, "$ref", "$dynamicRef") if isinstance(one, str))


def _under(schema: Any, *keys: str) -> Iterator[Any]:
    """The values of those keys, at any depth."""
    for key, value in _members(schema).items():
        if key in keys:
            yield value
        yield from _under(value, *keys)


def _target(schema: Any, reference: str) -> Any:
    for step in reference.split("/")[1:]:
        schema = _members(schema).get(step)
    return schema


def _members(node: Any) -> dict[str, Any]:
    """An object's by key, or a list's by position, as a JSON Pointer names them."""
    pairs = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    return {str(key): member for key, member in pairs}


def _listed(names: Any) -> list[str]:
    return names if isinstance(names, list) else [names]


def _plain(value: Any) -> str:
    return str(value).casefold().replace("_", " ")

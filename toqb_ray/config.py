"""Strict reading of the YAML files that people write, with every mistake reported at once."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from toqb_ray.errors import UsageError, nearest


class Section(BaseModel):
    """A part of a domain or run file. A key that it does not know is a mistake."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        serialize_by_alias=True,
    )


def as_list(values: Any) -> Any:
    """For a key that takes a list, where one text may stand alone and a blank means none."""
    return [values] if values and isinstance(values, str) else values or []


_MOST_MISTAKES = 30

S = TypeVar("S", bound=Section)


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


class _TextLoader(_Loader):
    """YAML reads `no` as false, `15:00` as 900 and `007` as 7. Here the schema decides the types."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in _Loader.yaml_implicit_resolvers.items()
    }


class _JsonLoader(_TextLoader):
    """For a JSON Schema, which has no schema of ours to decide: only what JSON would read as typed is."""


_JsonLoader.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile(r"^(?:true|false)$"), "tf")
_JsonLoader.add_implicit_resolver("tag:yaml.org,2002:int", re.compile(r"^-?(?:0|[1-9]\d*)$"), "-0123456789")
_JsonLoader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"^-?\d+\.\d+(?:[eE][-+]\d+)?$"), "-0123456789")


def _load(path: Path, loader: type[_Loader]) -> Any:
    try:
        with path.open("rb") as file:
            return yaml.load(file, loader)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"{path} is not valid YAML: {error}") from None


def read_as_json(path: Path) -> Any:
    """A YAML file, with the types that its scalars would have in JSON."""
    return _load(path, _JsonLoader)


def read_yaml(path: Path, *, scalars_as_text: bool = False) -> dict[str, Any]:
    content = _load(path, _TextLoader if scalars_as_text else _Loader)
    if not isinstance(content, dict):
        raise UsageError(f"{path} must hold `key: value` lines at its top level.")
    return content


def read_extended(
    path: Path,
    read: Callable[[Path], dict[str, Any]],
    locate: Callable[[str, Path], Path],
    join: Callable[[dict[str, Any], dict[str, Any]], dict[str, Any]],
    children: tuple[Path, ...] = (),
) -> dict[str, Any]:
    """A file's content, joined to that of the files which its `extends` names. Those are located from its folder."""
    if path.resolve() in children:
        raise UsageError(f"{path} extends itself, by way of {children[-1]}.")
    own = read(path)
    parents = own.pop("extends", None) or []
    inherited: dict[str, Any] = {}
    for parent in parents if isinstance(parents, list) else [parents]:
        found = locate(str(parent), path.parent)
        inherited = join(inherited, read_extended(found, read, locate, join, (*children, path.resolve())))
    return join(inherited, own)


def merged(inherited: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Maps are joined key by key. Any other value, a list too, replaces the inherited one, and null removes it."""
    result = dict(inherited)
    for key, value in own.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict) and isinstance(result.get(key), dict):
            result[key] = merged(result[key], value)
        else:
            result[key] = value
    return result


def validate(section: type[S], content: Mapping[str, Any], source: str) -> S:
    try:
        return section.model_validate(content)
    except ValidationError as error:
        own = (details for details in error.errors() if details["type"] != "default_factory_not_called")
        mistakes = dict.fromkeys(_describe(section, details) for details in own)
        more = [f"and {len(mistakes) - _MOST_MISTAKES:,} more."] * (len(mistakes) > _MOST_MISTAKES)
        raise UsageError("\n  ".join([f"{source}:", *list(mistakes)[:_MOST_MISTAKES], *more])) from None


def _describe(section: type[Section], details: ErrorDetails) -> str:
    where = ".".join(str(part) for part in details["loc"] if part != "endpoint")  # that is a union's tag, and no key
    match details["type"]:
        case "extra_forbidden":
            *parents, key = details["loc"]
            return f"{where}: unknown key. {nearest(str(key), _keys_at(section, parents))}"
        case "missing":
            return f"{where}: required, but not given."
        case "value_error":
            message = details["msg"].removeprefix("Value error, ")
            return f"{where}: {message}" if where else message
    return f"{where}: {details['msg']}, not {details['input']!r:.60}."


def _keys_at(section: type[Section], location: list[int | str]) -> list[str]:
    for part in location:
        if field := section.model_fields.get(str(part)):
            section = next(_sections_in(field.annotation), section)
    return [field.alias or name for name, field in section.model_fields.items()]


def _sections_in(annotation: Any) -> Iterator[type[Section]]:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections_in(argument)

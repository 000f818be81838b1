"""OpenTelemetry's own JSON, in which a record is an export with many spans."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from toqb_ray.corpora.io.content import Json
from toqb_ray.corpora.parts import Entry

_OPENING = re.compile(rb'\s*\{\s*"resourceSpans"')


class _OtlpAttribute(Struct):
    key: str
    value: dict[str, Any] = {}


class _OtlpSpan(Struct, rename="camel"):
    trace_id: str = ""
    name: str = ""
    start_time_unix_nano: str | int = ""
    attributes: list[_OtlpAttribute] = []


class _OtlpScope(Struct):
    spans: list[_OtlpSpan] = []


class _OtlpResource(Struct, rename="camel"):
    scope_spans: list[_OtlpScope] = []


class _OtlpExport(Struct, rename="camel"):
    resource_spans: list[_OtlpResource] = []


def is_export(raw: Json) -> bool:
    return bool(_OPENING.match(memoryview(raw)))


def spans(exports: Iterable[Entry]) -> Iterator[Entry]:
    """Each as a record of its own, with its attributes by name. A broken export is left for the reader to name."""
    for place, raw in exports:
        try:
            found = [
                msgspec.json.encode(
                    msgspec.to_builtins(span) | {"attributes": {one.key: _plain(one.value) for one in span.attributes}}
                )
                for resource in msgspec.json.decode(raw, type=_OtlpExport).resource_spans
                for scope in resource.scope_spans
                for span in scope.spans
            ]
        except (msgspec.DecodeError, RecursionError):
            yield place, raw
        else:
            yield from ((place, span) for span in found)


def _plain(value: Any) -> Any:
    match value:
        case {"arrayValue": {"values": list(values)}}:
            return list(map(_plain, values))
        case {"kvlistValue": {"values": list(pairs)}}:
            return {pair.key: _plain(pair.value) for pair in msgspec.convert(pairs, list[_OtlpAttribute])}
        case {"intValue": str(digits)} if digits.removeprefix("-").isdecimal() and len(digits) <= 20:
            return int(digits)
    return next(iter(value.values()), None) if isinstance(value, dict) else None

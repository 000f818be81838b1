"""Dialogues that a Python program gives in place of a file."""

from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from typing import Any

import msgspec

from toqb_ray.errors import UsageError

PATH = "memory:/input.jsonl"


class InMemory(str):
    """A path that carries its dialogues. It is stored and printed as just PATH, so only the reader sees them."""

    lines: bytes


def as_paths(given: Any) -> list[Any]:
    """What `input=` gives: paths, and one more that stands for all the dialogues or rows among them."""
    if hasattr(given, "iter_rows"):  # a polars frame
        given = given.iter_rows(named=True)
    elif isinstance(given, str | bytes | PathLike | Mapping) or not isinstance(given, Iterable):
        given = [given]
    paths, lines = [], []
    for number, one in enumerate(given, 1):
        if isinstance(one, Mapping | list | tuple) or hasattr(one, "model_dump"):
            try:
                lines.append(_encode({"messages": one} if isinstance(one, list | tuple) else one))
            except (TypeError, ValueError, RecursionError):
                raise UsageError(f"Item {number} of the input cannot be written as JSON. Give plain values.") from None
        else:
            paths.append(fspath(one) if isinstance(one, PathLike) else one)
    if lines:
        paths.append(held := InMemory(PATH))
        held.lines = b"\n".join(lines)
    return paths


def _plain(value: Any) -> Any:
    """The message objects of OpenAI's, Anthropic's, Google's and LangChain's libraries are pydantic models."""
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else dict(value)


_encode = msgspec.json.Encoder(enc_hook=_plain).encode

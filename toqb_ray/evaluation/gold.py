"""A row's gold: all that scoring an answer to it takes, beside its domain."""

from collections.abc import Iterable, Mapping
from datetime import date
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from toqb_ray.checks.tools import logged_tools
from toqb_ray.checks.verdict import ArgumentPath, StatedSlot, leaves
from toqb_ray.evaluation.answers import ToolCall, as_arguments


class Gold(Struct, frozen=True, omit_defaults=True):
    slots: tuple[StatedSlot, ...] = ()
    calls: tuple[ToolCall, ...] | None = None
    """None where there are only slots: in format 1, and part way through a dialogue."""
    intent: str = ""
    unchecked: tuple[str, ...] = ()
    query: str = ""
    today: date | None = None
    prefixed: bool = False
    """A slot's name starts with its call's."""
    tools: str = ""
    """The log's own definitions of the tools that are called, as JSON."""

    @property
    def names(self) -> list[str]:
        """The names of the tools that are called."""
        return [call.name for call in self.calls] if self.calls is not None else [self.intent] * bool(self.intent)

    def slot_name(self, call: str, path: ArgumentPath) -> str:
        return dotted((call, *path) if self.prefixed else path)

    def as_calls(self, label: str) -> list[ToolCall]:
        """`label` names the call of slots that have none."""
        if self.calls is not None:
            return list(self.calls)
        return [ToolCall(self.intent or label, as_arguments((slot.name, slot.value) for slot in self.slots))]


def gold_of(row: Mapping[str, Any], today: date | None) -> Gold | None:
    """The gold in a row of `queries` that is joined with its source."""
    if row["calls"] is None and not (row["slots"] or row["intent"]):
        return None
    slots = tuple(StatedSlot(**slot) for slot in row["slots"])
    calls = None if row["calls"] is None else _decode_calls(row["calls"])
    stated, own = {slot.name for slot in slots}, list(_slots_of(calls or ()))
    prefixed = own[0] in stated if own else bool(row["logged_calls"] or not row["annotations"])
    logged = (ToolCall(one["name"], msgspec.json.decode(one["arguments"])) for one in row["logged_calls"] or ())
    # What the real call had and the query does not give, no assistant can know.
    unknowable = (name for name in _slots_of(logged) if name not in stated and calls)
    unchecked = tuple(dict.fromkeys([*row["unchecked"], *unknowable]))
    tools = _definitions(row["tools"], tuple(call.name for call in calls)) if row["tools"] and calls else ""
    return Gold(slots, calls, row["intent"] or "", unchecked, row["query"], today, prefixed, tools)


_decode_calls = msgspec.json.Decoder(tuple[ToolCall, ...]).decode


def _slots_of(calls: Iterable[ToolCall]) -> Iterable[str]:
    return (dotted((call.name, *path)) for call in calls for path, _ in leaves(call.arguments))


def dotted(path: ArgumentPath) -> str:
    """A slot's name, which leaves out places in lists."""
    return ".".join(step for step in path if isinstance(step, str))


@lru_cache(1024)
def _definitions(logged: str, names: tuple[str, ...]) -> str:
    return f"[{','.join(tool.definition for name, tool in logged_tools(logged).items() if name in names)}]"

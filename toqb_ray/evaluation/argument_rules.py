"""Which values a row's gold takes for right, and which count neither way."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace

from toqb_ray.checks.compiled import CompiledRules
from toqb_ray.checks.tools import Tool, logged_tools
from toqb_ray.checks.values.comparison import is_stated, same_value
from toqb_ray.checks.verdict import ArgumentPath, StatedSlot
from toqb_ray.evaluation.answers import is_no_value, text_of
from toqb_ray.evaluation.gold import Gold

_OFF = ("false", "0", "no")


@dataclass
class ArgumentRules:
    gold: Gold
    rules: CompiledRules

    @cached_property
    def tools(self) -> dict[str, Tool]:
        return self.rules.tools or logged_tools(self.gold.tools)

    @cached_property
    def argument_names(self) -> list[str]:
        """The argument names, at any depth, that the tools and the domain know beside the gold's."""
        tools = (self.tools[name] for name in self.gold.names if name in self.tools)
        slots = (*self.gold.unchecked, *self.rules.source.slots)
        return [
            *(name for tool in tools for name in _argument_names(tool.definition)),
            *(slot.rpartition(".")[2] for slot in slots),
        ]

    def with_demanded_as_required(self) -> "ArgumentRules":
        """An optional value is required after all if the tool requires it and the query states it."""
        slots = tuple(
            replace(one, required=True)
            if not one.required and self.is_demanded(one.name) and self.is_stated(one)
            else one
            for one in self.gold.slots
        )
        return ArgumentRules(replace(self.gold, slots=slots), self.rules)

    def is_stated(self, slot: StatedSlot) -> bool:
        """Whether the query states the value."""
        if self.is_no_value(slot.name, slot.value):
            return False
        return is_stated(self.rules, slot.name, slot.value, self.gold.today, self.gold.query)

    def is_no_value(self, slot: str, text: str) -> bool:
        """An enum's option is a value, even if it is called `none`."""
        if not text or not is_no_value(text):
            return not text
        options = (one for tool, names in self._tools_with(slot) for one in tool.options(names) if one in tool.choices)
        return text.lower() not in map(str.lower, options)

    def same(self, slot: str, gold: str, given: str) -> bool:
        """Two options of an enum are two values, however alike they read."""
        if is_no_value(gold) and not self.is_no_value(slot, gold):
            return gold.lower() == given.lower()
        return gold == given or (
            same_value(self.rules, slot, gold, given, self.gold.today, self.gold.query)
            and not any({gold, given} <= tool.options(names) for tool, names in self._tools_with(slot))
        )

    def may_be_left_out(self, slot: str, gold: str) -> bool:
        if self.is_no_value(slot, gold):
            return True
        if defaults := self._defaults(slot):
            return any(self.same(slot, gold, text_of(one)) for one in defaults)
        return gold.lower() in _OFF and self._is_boolean(slot) and not self.is_demanded(slot)

    def is_default(self, slot: str, given: str) -> bool:
        """A flag whose schema gives no default is off."""
        if defaults := [one for own in self._defaults(slot) for one in (own if isinstance(own, list) else [own])]:
            return any(self.same(slot, text_of(one), given) for one in defaults)
        if given.lower() not in _OFF:
            return False
        has_a_schema = any(_argument_names(tool.definition) for tool, _ in self._tools_with(slot))
        may_be_a_flag = not has_a_schema or ((rule := self.rules.declared(slot)) is not None and rule.kind == "flag")
        return self._is_boolean(slot) or (may_be_a_flag and given.lower() == "false")

    def is_optional(self, slot: str) -> bool:
        rule = self.rules.declared(slot)
        return bool(rule and rule.optional)

    def is_demanded(self, slot: str) -> bool:
        """Whether the tool's schema requires it. If the query does not give it, a valid call has to make it up."""
        return any(tool.requires(names) for tool, names in self._tools_with(slot))

    def _is_boolean(self, slot: str) -> bool:
        return any(tool.typed(_path(tool, names), "true") is True for tool, names in self._tools_with(slot))

    def _defaults(self, slot: str) -> list[Any]:
        return [one for tool, names in self._tools_with(slot) if (one := tool.default(names)) is not None]

    def _tools_with(self, slot: str) -> Iterator[tuple[Tool, list[str]]]:
        for name in self.gold.names:
            if name in self.tools and (slot.startswith(f"{name}.") or not self.gold.prefixed):
                yield self.tools[name], slot.removeprefix(f"{name}.").split(".")


def _path(tool: Tool, names: list[str]) -> ArgumentPath:
    return tool.place((*_path(tool, names[:-1]), names[-1])) if names else ()


@lru_cache(1024)
def _argument_names(definition: str) -> tuple[str, ...]:
    return tuple(_properties_in(msgspec.json.decode(definition)))


def _properties_in(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict) and isinstance(own := schema.get("properties"), dict):
        yield from own
    for inner in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from _properties_in(inner)

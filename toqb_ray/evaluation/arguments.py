"""Which values a row's gold takes for right, and which count neither way."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from toqb_ray.checks.compiled import CompiledRules
from toqb_ray.checks.matching.comparison import same_value
from toqb_ray.checks.tools import Tool, logged_tools
from toqb_ray.evaluation.answers import is_no_value, text_of
from toqb_ray.evaluation.gold import Gold


@dataclass
class ArgumentRules:
    gold: Gold
    rules: CompiledRules

    @cached_property
    def tools(self) -> dict[str, Tool]:
        return self.rules.tools or logged_tools(self.gold.tools)

    def same(self, slot: str, gold: str, given: str) -> bool:
        """Two options of an enum are two values, however alike they read."""
        return gold == given or (
            same_value(self.rules, slot, gold, given, self.gold.today, self.gold.query)
            and not any({gold, given} <= tool.options(names) for tool, names in self._places(slot))
        )

    def may_be_left_out(self, slot: str, gold: str) -> bool:
        return is_no_value(gold) or any(self.same(slot, gold, text_of(one)) for one in self._defaults(slot))

    def says_nothing(self, slot: str, given: str) -> bool:
        """It is at its default. A flag that has none is off."""
        defaults = [one for own in self._defaults(slot) for one in (own if isinstance(own, list) else [own])]
        return any(self.same(slot, text_of(one), given) for one in defaults) if defaults else given.lower() == "false"

    def is_optional(self, slot: str) -> bool:
        rule = self.rules.declared(slot)
        return bool(rule and rule.optional)

    def is_demanded(self, slot: str) -> bool:
        """By its tool. If the query does not give it, a valid call has to make it up."""
        return any(tool.requires(names) for tool, names in self._places(slot))

    def _defaults(self, slot: str) -> list[Any]:
        return [one for tool, names in self._places(slot) if (one := tool.default(names)) is not None]

    def _places(self, slot: str) -> Iterator[tuple[Tool, list[str]]]:
        for name in self.gold.names:
            if name in self.tools and (slot.startswith(f"{name}.") or not self.gold.prefixed):
                yield self.tools[name], slot.removeprefix(f"{name}.").split(".")

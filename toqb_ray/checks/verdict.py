"""What the verifier says of a candidate."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

FaultKind = Literal[
    "missing",
    "wrong_value",
    "swapped",
    "negation",
    "invented",
    "leaked",
    "not_a_request",
    "wrong_act",
    "repeated",
    "dangling",
    "cut_off",
    "unjudged",
]


class Fault(Struct, frozen=True, gc=False):
    kind: FaultKind
    detail: str
    """What is wrong, in words that a person or a retry prompt can act on."""


class StatedSlot(Struct, frozen=True, gc=False):
    name: str
    value: str
    required: bool


def required(slots: Iterable[StatedSlot]) -> tuple[tuple[str, str], ...]:
    return tuple((slot.name, slot.value) for slot in slots if slot.required)


class Verdict(Struct, frozen=True, gc=False):
    query: str
    """The candidate without harmless wrapping: the text that gets published."""
    faults: tuple[Fault, ...] = ()
    slots: tuple[StatedSlot, ...] = ()
    """The dialogue's slots that the query states."""
    coverage: float = 1.0
    """The share of the dialogue's optional detail that the query carries."""
    intent: str = ""
    """The source's, if it gives one."""
    unchecked: tuple[str, ...] = ()
    """The source's slots of which the rules cannot tell whether the query states them."""
    measures: dict[str, float] = {}
    """The task's own scores for the query. Reports give their means."""

    @property
    def ok(self) -> bool:
        return not self.faults

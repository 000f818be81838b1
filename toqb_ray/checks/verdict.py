"""What the checks say of a candidate: its faults, and its gold."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

FaultKind = Literal[
    "missing",
    "wrong_value",
    "swapped",
    "negation",
    "wrong_action",
    "invented",
    "leaked",
    "not_a_request",
    "not_one_shot",
    "wrong_gold",
    "wrong_variant",
    "wrong_act",
    "repeated",
    "dangling",
    "cut_off",
    "unjudged",
]
Scalar = str | int | float | bool
ArgumentPath = tuple[str | int, ...]
"""Where a value lies among a call's arguments: its name, then any keys and places in lists below that."""
CallAsJson = tuple[str, dict[str, Any]]
"""A call's name, and its arguments as JSON."""


_MAX_FAULTS = 20


class Fault(Struct, frozen=True, gc=False):
    kind: FaultKind
    detail: str
    """What is wrong, in words that a person or a retry prompt can act on."""
    certain: bool = False
    """The rules alone settle it. Any other fault of theirs is a doubt, which a judge can overrule."""


class Evidence(Struct, frozen=True, gc=False):
    turn: int
    start: int
    end: int


class Argument(Struct, frozen=True, gc=False):
    path: ArgumentPath
    value: Scalar
    """In the tool's own type."""
    slot: str
    text: str
    """The same name and value as `slots` has them."""
    kind: str
    required: bool
    """A query must state it."""
    evidence: Evidence | None = None
    inferred: bool = False
    """No rule can tell whether a query states it."""


class Call(Struct, frozen=True, gc=False):
    name: str
    arguments: tuple[Argument, ...] = ()

    def as_json(self) -> dict[str, Any]:
        return {"name": self.name, "arguments": nested((one.path, one.value) for one in self.arguments)}


class StatedSlot(Struct, frozen=True, gc=False):
    name: str
    value: str
    required: bool


class Verdict(Struct, frozen=True, gc=False):
    query: str
    """The candidate without harmless wrapping: the text that gets published."""
    faults: tuple[Fault, ...] = ()
    calls: tuple[Call, ...] | None = None
    """The gold, if the query is faithful. Empty where no tool serves it, and None where the source gives none."""
    coverage: float = 1.0
    """The share of the source's optional detail that the query carries."""
    verified_by: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    """Slots that count neither way: no user could have said them, or nothing tells whether the query does."""
    measures: dict[str, float] = {}
    """The task's own scores for the query. Reports give their means."""
    approval: str | None = None
    """The judge's reason for passing it."""
    overruled: tuple[Fault, ...] = ()
    """The rules' doubts, which the judge did not share."""
    requested: tuple[Call, ...] | None = None
    """The logged or extracted calls with every value, stated or not. A reviewer who mends the query needs them."""

    @property
    def ok(self) -> bool:
        return not self.faults

    @property
    def refuted(self) -> bool:
        return any(fault.certain for fault in self.faults)

    @property
    def arguments(self) -> list[Argument]:
        return [argument for call in self.calls or () for argument in call.arguments]

    @property
    def slots(self) -> tuple[StatedSlot, ...]:
        return slots_of(self.arguments)

    @property
    def intent(self) -> str:
        return self.calls[-1].name if self.calls else ""

    def without_inferred(self) -> "Verdict":
        """The gold as far as the rules vouch for it."""
        if not (inferred := [one.slot for one in self.arguments if one.inferred]):
            return self
        calls = (Call(call.name, tuple(one for one in call.arguments if not one.inferred)) for call in self.calls or ())
        return replace(self, calls=tuple(calls), unchecked=tuple(dict.fromkeys([*self.unchecked, *inferred])))


def doubted(faults: Iterable[Fault]) -> list[Fault]:
    """The same faults with none certain, so that the judge decides."""
    return [replace(fault, certain=False) for fault in faults]


def certain_first(faults: Iterable[Fault]) -> tuple[Fault, ...]:
    """A verdict's faults: each once, and no more than anyone would read."""
    return tuple(sorted(dict.fromkeys(faults), key=lambda fault: not fault.certain))[:_MAX_FAULTS]


def slots_of(arguments: Iterable[Argument]) -> tuple[StatedSlot, ...]:
    """A value that several calls share is given once."""
    needed: dict[tuple[str, str], bool] = {}
    for one in arguments:
        needed[one.slot, one.text] = one.required or needed.get((one.slot, one.text), False)
    return tuple(StatedSlot(*pair, is_required) for pair, is_required in needed.items())


def required(slots: Iterable[StatedSlot]) -> tuple[tuple[str, str], ...]:
    return tuple((slot.name, slot.value) for slot in slots if slot.required)


def nested(leaves: Iterable[tuple[ArgumentPath, Scalar]]) -> Any:
    """The JSON object with these values. A list closes its gaps."""
    branches: dict[str | int, list[tuple[ArgumentPath, Scalar]]] = {}
    for path, value in leaves:
        if not path:
            return value
        branches.setdefault(path[0], []).append((path[1:], value))
    if branches and all(isinstance(key, int) for key in branches):
        return [nested(branches[key]) for key in sorted(branches)]
    return {str(key): nested(below) for key, below in branches.items()}


def leaves(value: Any, path: ArgumentPath = ()) -> Iterator[tuple[ArgumentPath, Scalar]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, key))
    elif value not in (None, "") and path:
        yield path, value

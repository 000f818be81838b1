"""A request: the calls that the user settled on, and what a query must, may and must not say of each value."""

from typing import Literal

from msgspec import Struct

from toqb_ray.checks.compiled import SlotType
from toqb_ray.checks.parsing.names import NameMatcher
from toqb_ray.checks.parsing.parser import ParsedText
from toqb_ray.checks.parsing.roles import Bound, Role
from toqb_ray.checks.rules import SlotKind
from toqb_ray.checks.values.keys import Key
from toqb_ray.checks.verdict import Argument

Source = Literal["annotations", "calls", "model", "turns"]


class KeyedValue(Struct, frozen=True, gc=False):
    """One value of a slot, with the keys that find it in a text."""

    keys: list[Key]
    argument: Argument
    """What the gold has, where a query gives this value."""

    def overlaps(self, other: "KeyedValue") -> bool:
        return any(key in other.keys for key in self.keys)


class Requirement(Struct, gc=False):
    call: int | None
    """Which of the request's calls it belongs to. None for a figure that only the turns show."""
    type: SlotType
    values: list[KeyedValue]
    """The final value, then any other that will do, such as a request that the system could not meet."""
    withdrawn: list[KeyedValue] = []
    corrected: bool = False
    """The user took the `withdrawn` values back explicitly."""
    service: str = ""
    required: bool = False
    referred: bool = False
    """The user pointed at it ("the same day"), so a query must give it or point at it too."""
    denied: bool = False
    """The user's own words have it under a negation ("I never got the toaster"), so a query's may."""
    role: Role | None = None
    spoken_roles: frozenset[Role | None] = frozenset()
    """The roles that the user's own words give it, over all its mentions."""
    bound: Bound | None = None
    twelve_hour: bool = False
    """The user gave the time without the half of the day, so a query may."""
    label: frozenset[str] = frozenset()
    """The terms that say what an identifier is of: "order", "account"."""

    @property
    def kind(self) -> SlotKind:
        return self.type.kind

    @property
    def argument(self) -> Argument:
        """The final value's."""
        return self.values[0].argument


class UserRequest(Struct, frozen=True, gc=False):
    source: Source
    calls: tuple[str, ...]
    requirements: list[Requirement]
    names: NameMatcher
    said: ParsedText
    """The user's turns, parsed with those names."""
    unchecked: tuple[str, ...] = ()
    """Arguments that no user could have said."""

    @property
    def arguments(self) -> list[Argument]:
        return [one.argument for one in self.requirements if one.call is not None]

"""What a faithful query must, may and must not say of one slot."""

from msgspec import Struct

from toqb_ray.checks.profile import SlotType
from toqb_ray.checks.roles import Bound
from toqb_ray.checks.rules import Role
from toqb_ray.checks.values import Value


class Wish(Struct, gc=False):
    name: str
    """Empty if the turns show the wish and the annotations do not."""
    service: str
    type: SlotType
    values: list[Value]
    """The final value, then any that the system could not meet. Each of them will do."""
    outdated: list[Value] = []
    """The values that the user took back."""
    required: bool = False
    referred: bool = False
    """The user pointed at it ("the same day"), so the query must give it or point at it too."""
    exclusive: bool = False
    """The user gave the value to this service alone, and likened no other to it."""
    role: Role | None = None
    """As the user's words have it, which may not be as the annotation does."""
    barred: Role | None = None
    """A role that another value of this slot has, and this one has not."""
    bound: Bound | None = None
    unclear: bool = False
    """The user's words leave the role open, or a flag's answer, so a query's may."""
    at_issue: bool = False
    """The user asks to cancel it, or says that it fails, so a query that does the same does not deny it."""
    twelve_hour: bool = False
    """The user gave the time without the half of the day, so a query may."""
    source: str = ""
    """The service whose name this value is, so that "the hotel" can stand for it."""

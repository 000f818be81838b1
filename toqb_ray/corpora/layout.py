"""How a domain file describes a table with a row a turn, where the usual names will not do."""

from toqb_ray.config import Section


class Layout(Section):
    dialogue_id: str | None = None
    speaker: str | None = None
    text: str | None = None
    order: str | None = None
    """The names of the columns that hold these."""
    user: tuple[str, ...] = ()
    system: tuple[str, ...] = ()
    """What the speaker column calls each side."""

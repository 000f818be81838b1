"""An example, as prompts show it and pools hold it."""

from collections.abc import Sequence

from msgspec import Struct

from toqb_ray.corpora.dialogue import Turn

Details = Sequence[tuple[str, str]]
"""Each slot's name and value."""


class Shot(Struct, frozen=True, array_like=True, gc=False):
    turns: tuple[Turn, ...]
    details: tuple[tuple[str, str], ...]
    answer: str
    dialogue_id: str = ""
    domains: tuple[str, ...] = ()
    """The domain that it was made for, and its source's services."""
    intent: str = ""

"""A few-shot example, and the choice among a domain's own few. `pool.py` chooses among many."""

from collections.abc import Iterable, Sequence, Set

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

    @property
    def slot_names(self) -> set[str]:
        return {name for name, _ in self.details}


def nearest_shots(
    labelled: Iterable[tuple[Set[str], Shot]], labels: Set[str], count: int | None, decisive: str | None = None
) -> list[Shot]:
    """The shots whose labels differ least from the item's. The nearest is last, where a model heeds it most.

    To differ in the `decisive` label is worse than in all the others. Of equals, the earlier is the nearer.
    """
    differences = [(own ^ labels, shot) for own, shot in labelled]
    differences.sort(key=lambda pair: (decisive in pair[0], len(pair[0])))
    return [shot for _, shot in reversed(differences[:count])]

"""Whether the words that lead up to a value take an earlier one back."""

from itertools import pairwise

from toqb_ray.checks.english import spelled

_REPAIRS = spelled("repairs")
_ADDITIONS = spelled("additions")
_PHRASES = {("make", "that"), ("make", "it"), ("no", ","), ("i", "mean")}


def corrects(words: list[str], prompted: bool = False) -> bool:
    """`prompted` says that the assistant has just turned the earlier one down. "Sorry, also" only adds."""
    signalled = prompted or not _REPAIRS.isdisjoint(words) or not _PHRASES.isdisjoint(pairwise(words))
    return signalled and _ADDITIONS.isdisjoint(words)

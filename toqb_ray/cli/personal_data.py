"""Showing what was replaced. The originals are masked, since a terminal's text is often kept in a log."""

import re
from collections import Counter
from collections.abc import Sequence

from toqb_ray.analysis.trust import replaced_counts
from toqb_ray.cli.terminal import show
from toqb_ray.privacy.pseudonymiser import PersonalData
from toqb_ray.privacy.text.words import not_english

_MOST_SHOWN = 12


def show_replaced(found: Sequence[PersonalData], with_counts: bool = False) -> None:
    """With the counts, only a few of each kind are listed."""
    values = [(value, one.replacements) for one in found for value in one.values]
    counts = Counter(value.kind for value, _ in values)
    if with_counts:
        holding = f"in {sum(bool(one.values) for one in found):,} of {len(found):,} dialogues"
        show(f"Personal data replaced {holding}: {replaced_counts(counts)}. Detection can miss some.", "bold")
    elif values:
        show("Personal data replaced:", "bold")
    shown: Counter[str] = Counter()
    for value, replacements in values:
        shown[value.kind] += 1
        if not with_counts or shown[value.kind] <= max(1, _MOST_SHOWN // len(counts)):
            show(f"  {value.kind:<11}{_masked(value.text)} → {' '.join(value.replaced_by(replacements).split())}")
    if count := sum(not one.in_english for one in found):
        show(not_english(count), "yellow")


def _masked(text: str) -> str:
    return re.sub(r"\d|(?<=\w)\w|\w(?!\w\w)", "•", " ".join(text.split()))

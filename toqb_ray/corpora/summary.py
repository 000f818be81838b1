"""The counts that `toqb corpus` prints about an input."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from math import sqrt

from msgspec import Struct

from toqb_ray.corpora.dialogue import Dialogue, Malformed
from toqb_ray.corpora.files import read_parts
from toqb_ray.corpora.layout import Layout
from toqb_ray.errors import UsageError

_REASONS_KEPT = 20


class CorpusSummary(Struct, frozen=True):
    format: str
    """Several are joined with commas."""
    dialogues: int
    turns: int
    user_turns: int
    turns_mean: float
    turns_deviation: float
    """The sample standard deviation."""
    splits: dict[str, int]
    services: dict[str, int]
    slots: dict[str, dict[str, int]]
    """By service and slot, how many dialogues have it."""
    skipped: int
    reasons: list[dict[str, str]]
    """The id and reason of the first few skipped records."""
    notices: list[str]
    first: list[Dialogue]
    """The first dialogues, to show."""


def summarise_corpus(paths: Iterable[str], layout: Layout, shown: int = 0) -> CorpusSummary:
    formats: dict[str, None] = {}
    lengths, splits, services = Counter[int](), Counter[str](), Counter[str]()
    slots = Counter[tuple[str, str]]()
    notices: list[str] = []
    reasons: list[dict[str, str]] = []
    first: list[Dialogue] = []
    skipped = user_turns = 0
    for part in read_parts(paths, layout):
        notices += filter(None, [part.notice])
        for record in part.read():
            formats[part.format] = None
            if isinstance(record, Malformed):
                skipped += 1
                if skipped <= _REASONS_KEPT:
                    reasons.append({"id": record.id, "reason": record.reason})
                continue
            if len(first) < shown:
                first.append(record)
            lengths[len(record.turns)] += 1
            user_turns += sum(turn.speaker == "user" for turn in record.turns)
            splits[record.split] += 1
            services.update(record.services)
            slots.update({(slot.service, slot.name) for turn in record.turns for slot in turn.slots})
    if not formats:
        raise UsageError("\n".join([*notices[:5], "The input holds no dialogues."]))
    dialogues, turns = lengths.total(), sum(length * count for length, count in lengths.items())
    mean = turns / max(dialogues, 1)
    deviation = sqrt(sum(count * (length - mean) ** 2 for length, count in lengths.items()) / max(dialogues - 1, 1))
    by_service: dict[str, dict[str, int]] = defaultdict(dict)
    for (service, name), count in sorted(slots.items()):
        by_service[service][name] = count
    return CorpusSummary(
        format=", ".join(formats),
        dialogues=dialogues,
        turns=turns,
        user_turns=user_turns,
        turns_mean=round(mean, 4),
        turns_deviation=round(deviation, 4),
        splits={split: count for split, count in sorted(splits.items()) if split},
        services=dict(sorted(services.items(), key=lambda entry: (-entry[1], entry[0]))),
        slots=dict(by_service),
        skipped=skipped,
        reasons=reasons,
        notices=notices,
        first=first,
    )

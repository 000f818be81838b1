"""What is known of the checks behind a set of queries, in the same words wherever it is shown."""

from collections.abc import Mapping, Sequence

from toqb_ray.analysis.intervals import Proportion
from toqb_ray.privacy.text.words import not_english
from toqb_ray.store.manifest import DomainSummary, PersonalCounts, PlantedFaults

_RULES_ALONE = (
    "Rules checked their values, their form, and that they add no new detail. "
    "Whether each asks for the right action, and for all of it, went unchecked."
)


def trust_lines(domains: Sequence[DomainSummary]) -> list[str]:
    """Rows of runs with a judge and without may stand side by side."""
    lines = [trust(judged) for judged in judges_of(domains)]
    queries, unread = sum(one.counts.verified for one in domains), sum(one.without_judge for one in domains)
    if unread:
        some = f"No judge read {unread:,} of the queries, nor did a reviewer. {_RULES_ALONE}"
        lines.append(trust(None) if unread == queries else some)
    elif queries and not lines:
        lines.append("The last run had no judge. A reviewer, or an earlier run's judge, read each query.")
    return lines


def judges_of(domains: Sequence[DomainSummary]) -> list[PlantedFaults]:
    """Each judge, with its faults of all domains."""
    judged = [one.judged for one in domains if one.judged]
    by_judge = {one.judge: [other for other in judged if other.judge == one.judge] for one in judged}
    return [
        PlantedFaults(judge, sum(one.planted for one in own), sum(one.caught for one in own))
        for judge, own in by_judge.items()
    ]


def personal_data_in(domains: Sequence[DomainSummary]) -> str:
    counts = sum((one.personal for one in domains), PersonalCounts())
    items = sum(one.plain.total for one in domains)
    replaced = f"Personal data replaced by stand-ins: {replaced_counts(counts.replaced)}. Detection can miss some."
    sentences = [
        counts.kept < items and replaced,
        counts.not_english and not_english(counts.not_english),
        counts.kept and f"{counts.kept:,} of {items:,} items hold their input's text as it is, with any personal data.",
    ]
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))


def replaced_counts(counts: Mapping[str, int]) -> str:
    commonest = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    return ", ".join(f"{kind} {count:,}" for kind, count in commonest) or "none found"


def trust(judged: PlantedFaults | None) -> str:
    if judged is None:
        return f"No judge read these queries. {_RULES_ALONE}"
    if not judged.planted:
        return (
            f"The judge was {judged.judge}. No fault was planted among these queries, so it was not measured on them."
        )
    return (
        f"The judge, {judged.judge}, caught {judged.caught} of {judged.planted} planted faults: "
        f"{Proportion.of(judged.caught, judged.planted)}. "
        "These are easy faults, made by code, and it will catch fewer real ones."
    )

"""report.html: one file that works offline, and whose size does not follow the output's."""

from collections import Counter

from msgspec import Struct
from msgspec.structs import asdict, replace

from toqb_ray.analysis import charts, stats
from toqb_ray.analysis.cases import Case, draw, ids_of, load_cases
from toqb_ray.analysis.intervals import Estimate, Proportion
from toqb_ray.analysis.outcomes import Outcomes
from toqb_ray.analysis.pages import render
from toqb_ray.analysis.text.lengths import MEASURES
from toqb_ray.analysis.trust import judges_of, personal_data_in, trust_lines
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.journal import ledger_of
from toqb_ray.store.layout import REPORT
from toqb_ray.store.manifest import DomainSummary
from toqb_ray.store.objects.cached import CachedStore
from toqb_ray.store.tables.shards import count_unread

LANGUAGE_SAMPLE = 20_000
"""Queries a domain that the report's lengths and words are counted on. `toqb stats` counts all."""

_CASES = 90


class DomainSection(Struct, frozen=True):
    name: str
    summary: DomainSummary
    generation: stats.Generation
    intents: stats.Intents
    language: stats.TextStatistics | None
    cases: list[Case]


def write_report(dataset: Dataset) -> str:
    sections = [_section(dataset, name) for name in dataset.manifest.domains]
    summaries, made = [one.summary for one in sections], [one.generation for one in sections]
    languages = [one.language for one in sections if one.language]
    page = render(
        "report.html",
        manifest=dataset.manifest,
        sections=sections,
        plain=sum((one.plain for one in made), Outcomes()),
        with_variants=sum((one.with_variants for one in made), Outcomes()),
        ledger=ledger_of(dataset.store, dataset.manifest),
        intents=sum((Counter(one.intents.queries) for one in sections), Counter[str]()).most_common(),
        judges=judges_of(summaries),
        # A review draws as many rows from a small domain as from a large one.
        error_rate=Estimate.of_strata([(one.error_rate, one.with_variants.verified) for one in made]),
        trust=trust_lines(summaries),
        personal_data=personal_data_in(summaries),
        axes={name: charts.Axis.of(getattr(one, name) for one in languages) for name in MEASURES if languages},
        distribution=charts.distribution,
        share=Proportion.of,
    )
    dataset.store.put(REPORT, page)
    return f"{dataset.store.root}/{REPORT}"


def _section(dataset: Dataset, name: str) -> DomainSection:
    dataset = Dataset(CachedStore(dataset.store, dataset.manifest.domains[name].files), dataset.manifest)
    queries = stats.plain_queries(dataset, name, "query")
    if queries.height > LANGUAGE_SAMPLE:
        queries = queries.sample(LANGUAGE_SAMPLE, seed=0)
    summary = dataset.manifest.domains[name]
    if dataset.manifest.format_version == 1:  # its manifest does not count the rows that reviewers read
        summary = replace(summary, without_judge=count_unread(dataset.table(name, "queries", ["verified_by"])))
    return DomainSection(
        name,
        summary,
        stats.generation(dataset, name),
        stats.intents(dataset, name),
        stats.language(queries) if queries.height else None,
        _sample(dataset, name),
    )


def _sample(dataset: Dataset, name: str) -> list[Case]:
    """Partitions follow a hash, so the first few that have enough rows are as random as all."""
    each = min(20, max(3, _CASES // len(dataset.manifest.domains)))
    wanted = {"verified": each - each // 3, "unverified": each // 3}
    found, files = Counter[str](), list[str]()
    for shard in dataset.manifest.domains[name].shards.values():
        counts = Counter(asdict(shard.counts))
        if not files or any(counts[status] and found[status] < size for status, size in wanted.items()):
            found, files = found + counts, files + shard.files
    few = Dataset(dataset.store, dataset.manifest.with_domain(name, files=files))
    ids = (id for status, size in wanted.items() for id in draw(ids_of(few, name, status).head(LANGUAGE_SAMPLE), size))
    return load_cases(few, name, list(ids))

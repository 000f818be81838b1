"""report.html: one file that works offline, and whose size does not follow the output's."""

from msgspec import Struct

from toqb_ray.analysis import charts, stats
from toqb_ray.analysis.cases import Case, draw, ids_of, load_cases
from toqb_ray.analysis.inference import Share
from toqb_ray.analysis.lengths import MEASURES
from toqb_ray.analysis.pages import render
from toqb_ray.analysis.trust import personal_data_in, trust_in
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.manifest import REPORT

LANGUAGE_SAMPLE = 20_000
"""Queries a domain that the report's lengths and words are counted on. `toqb stats` counts all."""

_CASES = 90


class Chapter(Struct, frozen=True):
    name: str
    description: str
    generation: stats.Generation
    language: stats.Language | None
    cases: list[Case]
    trust: str


def write_report(dataset: Dataset) -> str:
    chapters = [_chapter(dataset, name) for name in dataset.manifest.domains]
    # The charts have one colour a line, so they show only so many domains.
    charted = [one for one in chapters if one.language][: len(charts.COLOURS)]
    figures = {
        measure: (charts.cdf(lengths), charts.pdf(lengths))
        for measure in MEASURES
        if (lengths := {one.name: getattr(one.language, measure) for one in charted})
    }
    made = [one.generation for one in chapters]
    passed = Share.of(sum(one.passed.hits for one in made), sum(one.answered for one in made))
    funnel = {
        "Items selected": sum(one.items for one in made),
        "With something to ask for": sum(one.asked for one in made),
        "Answered by the model": passed.trials,
        "Verified queries": passed.hits,
    }
    page = render(
        "report.html",
        manifest=dataset.manifest,
        chapters=chapters,
        legend=list(zip(charted, charts.COLOURS, strict=False)),
        figures=figures,
        funnel=funnel,
        passed=passed,
    )
    dataset.store.put(REPORT, page)
    return f"{dataset.store.root}/{REPORT}"


def _chapter(dataset: Dataset, name: str) -> Chapter:
    queries = stats.plain_queries(dataset, name)
    if queries.height > LANGUAGE_SAMPLE:
        queries = queries.sample(LANGUAGE_SAMPLE, seed=0)
    each = min(20, max(3, _CASES // len(dataset.manifest.domains)))
    shares = {"verified": each - each // 3, "unverified": each // 3}
    ids = [
        id for status, size in shares.items() for id in draw(ids_of(dataset, name, status).head(LANGUAGE_SAMPLE), size)
    ]
    description = dataset.manifest.domains[name].definition.get("description", "")
    language = stats.language(queries) if queries.height else None
    return Chapter(
        name,
        description,
        stats.generation(dataset, name),
        language,
        load_cases(dataset, name, ids),
        f"{trust_in(dataset.manifest.domains[name])} {personal_data_in([dataset.manifest.domains[name]])}",
    )

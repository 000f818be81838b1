"""The dataset card that goes with an export."""

from collections.abc import Mapping
from typing import NamedTuple

from toqb_ray.analysis import stats
from toqb_ray.analysis.pages import render
from toqb_ray.analysis.trust import personal_data_in, trust_lines
from toqb_ray.corpora.public.fetch import CORPORA
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.tables.parquet import IS_PLAIN
from toqb_ray.tasks.dialogues.template import PAPER_TEMPLATE


class DevSplit(NamedTuple):
    share: float
    seed: int
    counts: Mapping[str, Mapping[str, int]]
    """Of queries, by domain and then by `dev` or `test`."""


def dataset_card(
    dataset: Dataset,
    files: Mapping[str, tuple[str, int]],
    format: str,
    filters: list[str],
    split: DevSplit | None = None,
    usage: str = "",
) -> bytes:
    """`usage` is a section on running the export in another tool. Without one, the files are tables to be loaded."""
    domains = []
    for name, (file, count) in files.items():
        rows = dataset.table(name, "queries", ["model", "verified_by", "slots_in_prompt", "variant"])
        definition = dataset.manifest.domains[name].definition
        domains.append(
            {
                "name": name,
                "file": file,
                "count": count,
                "corpus": CORPORA.get(definition.get("corpus") or ""),
                "task": definition["task"],
                "drawn": bool(definition.get("count")),
                "prompt": definition["prompt"],
                "models": rows["model"].unique().sort().to_list(),
                "checks": rows["verified_by"].explode().drop_nulls().unique().sort().to_list(),
                "helped": rows.filter(IS_PLAIN)["slots_in_prompt"].sum(),
                "trust": " ".join(trust_lines([dataset.manifest.domains[name]])),
                "personal_data": personal_data_in([dataset.manifest.domains[name]]),
                "without_gold": dataset.manifest.domains[name].without_gold,
                "generation": stats.generation(dataset, name),
            }
        )
    return render(
        "exporting/templates/card.md",
        domains=domains,
        format=format,
        filters=filters,
        split=split,
        usage=usage,
        manifest=dataset.manifest,
        paper_template=PAPER_TEMPLATE,
    )

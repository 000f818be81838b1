"""The files that people take away: the published benchmark's JSON and CSV, JSON Lines, and a dataset card."""

import csv
import json
from collections.abc import Callable, Sequence
from io import StringIO

import polars as pl
from msgspec import Struct

from toqb_ray.analysis.card import dataset_card
from toqb_ray.analysis.lengths import MEASURES
from toqb_ray.analysis.spacing import spaced_text
from toqb_ray.analysis.vocabulary import gist, words_of
from toqb_ray.errors import UsageError
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.objects import Store

CARD = "README.md"
_CARD_MARK = b"<!-- Written by toqb export. -->\n"
_FORMULA = r"^\s*[=+@-]"


class Filters(Struct, frozen=True):
    domains: Sequence[str] = ()
    splits: Sequence[str] = ()
    percentiles: tuple[float, float] | None = None
    """Of length in words, within each domain."""
    words: Sequence[str] = ()
    distinct: bool = False

    def described(self) -> list[str]:
        low, high = self.percentiles or (0, 100)
        phrases = [
            self.splits and f"the splits {', '.join(self.splits)}",
            self.percentiles and f"lengths from percentile {low:g} to {high:g}",
            self.words and f"queries with one of the words {', '.join(self.words)}",
            self.distinct and "no near duplicates",
        ]
        return [phrase for phrase in phrases if isinstance(phrase, str)]


def _published(queries: pl.DataFrame, label: str) -> pl.DataFrame:
    return queries.select(domain=pl.lit(label), id=pl.int_range(1, pl.len() + 1), query="query")


def _toqb_json(queries: pl.DataFrame, domain: str, label: str) -> bytes:
    content = {f"toqb-{domain}": _published(queries, label).to_dicts()}
    return (json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode()


def _toqb_csv(queries: pl.DataFrame, domain: str, label: str) -> bytes:
    # A spreadsheet would run a cell that starts like a formula.
    rows = _published(queries, label).with_columns(pl.col("domain", "query").str.replace(_FORMULA, "'$0"))
    csv.writer(text := StringIO()).writerows([rows.columns, *rows.iter_rows()])
    return text.getvalue().encode()


def _jsonl(queries: pl.DataFrame, domain: str, label: str) -> bytes:
    return queries.select(pl.lit(domain).alias("domain"), pl.exclude("position")).write_ndjson().encode()


FORMATS: dict[str, tuple[str, Callable[[pl.DataFrame, str, str], bytes]]] = {
    "toqb-json": ("json", _toqb_json),
    "toqb-csv": ("csv", _toqb_csv),
    "jsonl": ("jsonl", _jsonl),
}


def export(dataset: Dataset, format: str, target: Store, filters: Filters) -> dict[str, int]:
    """Returns the number of queries in each file that it wrote."""
    domains = dataset.domains(filters.domains)
    if (card := target.get(CARD)) is not None and not card.endswith(_CARD_MARK):
        raise UsageError(
            f"{target.root}/{CARD} is not a card that toqb wrote, and would be overwritten. Choose another --to."
        )
    suffix, encode = FORMATS[format]
    files: dict[str, tuple[str, int]] = {}
    for domain in domains:
        if (queries := _chosen(dataset, domain, filters)).height:
            files[domain] = f"toqb_{domain}.{suffix}", queries.height
            target.put(
                files[domain][0],
                encode(queries, domain, dataset.manifest.domains[domain].definition.get("label") or domain),
            )
    if not files:
        raise UsageError("No query is left to export. Loosen the filters, or see `toqb status`.")
    # An earlier export's file would lie beside the card as if the filters had let it through.
    target.delete([f"toqb_{domain}.{suffix}" for domain in domains if domain not in files and card])
    target.put(CARD, dataset_card(dataset, files, format, filters.described()) + _CARD_MARK)
    return dict(files.values())


def _chosen(dataset: Dataset, domain: str, filters: Filters) -> pl.DataFrame:
    positions = dataset.table(domain, "items", ["id", "position"])
    queries = dataset.table(domain, "queries").join(positions, "id", "left").sort("position", "id")
    if filters.percentiles:
        low, high = (MEASURES["words"].quantile(share / 100, "nearest") for share in filters.percentiles)
        queries = queries.filter(MEASURES["words"].is_between(low, high))
    if filters.splits:
        queries = queries.filter(pl.col("split").is_in(filters.splits))
    if filters.words:
        spaced = pl.concat_str(pl.lit(" "), words_of(pl.col("query")).list.join(" "), pl.lit(" "))
        queries = queries.filter(spaced.str.contains_any([f" {spaced_text(word).lower()} " for word in filters.words]))
    return queries.filter(gist(pl.col("query")).is_first_distinct()) if filters.distinct else queries

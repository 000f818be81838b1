"""Which queries an export holds, and which of them are for development."""

from typing import Annotated, Any

import polars as pl
from pydantic import BeforeValidator, field_validator

from toqb_ray.analysis.text.lengths import MEASURES
from toqb_ray.analysis.text.spacing import spaced_text
from toqb_ray.analysis.text.vocabulary import gist, words_of
from toqb_ray.config import Section
from toqb_ray.corpora.dialogue import bare
from toqb_ray.errors import UsageError, nearest
from toqb_ray.ids import PLAIN, digest
from toqb_ray.store.dataset import Dataset

SIDES = ("dev", "test")
_VARIANT = pl.coalesce(pl.col("^variant$"), pl.lit(PLAIN))


def _several(names: Any) -> Any:
    return [names] if isinstance(names, str) else () if names is None else names


Names = Annotated[tuple[str, ...], BeforeValidator(_several)]


class ExportFilters(Section):
    domains: Names = ()
    splits: Names = ()
    variants: Names = ()
    percentiles: tuple[float, float] | None = None
    """Of length in words, within each domain."""
    words: Names = ()
    drop_near_duplicates: bool = False
    dev_share: float | None = None
    seed: int = 0

    @field_validator("percentiles")
    @classmethod
    def _is_a_range(cls, ends: tuple[float, float] | None) -> tuple[float, float] | None:
        if ends and not 0 <= ends[0] <= ends[1] <= 100:
            raise ValueError("--percentiles takes two numbers from 0 to 100, the lower first.")
        return ends

    @field_validator("dev_share")
    @classmethod
    def _is_a_share(cls, share: float | None) -> float | None:
        if share is not None and not 0 < share < 1:
            raise ValueError("--dev-share takes a number between 0 and 1, such as 0.2.")
        return share

    def described(self) -> list[str]:
        low, high = self.percentiles or (0, 100)
        phrases = [
            self.splits and f"the splits {', '.join(self.splits)}",
            self.variants and f"the variants {', '.join(self.variants)}",
            self.percentiles and f"lengths from percentile {low:g} to {high:g}",
            self.words and f"queries with one of the words {', '.join(self.words)}",
            self.drop_near_duplicates and "no near duplicates",
        ]
        return [phrase for phrase in phrases if isinstance(phrase, str)]

    def queries(self, dataset: Dataset) -> dict[str, pl.DataFrame]:
        """Each domain's, in the source's order."""
        tables = {domain: dataset.in_order(domain, "queries") for domain in dataset.domains(self.domains)}
        known = {PLAIN}.union(*(table.select(_VARIANT.unique()).to_series() for table in tables.values()))
        for name in self.variants:
            if name not in known:
                raise UsageError(f"No query is of the variant {name!r}. {nearest(name, known)}")
        return {domain: self.filtered(table) for domain, table in tables.items()}

    def by_side(self, queries: pl.DataFrame) -> dict[str, pl.DataFrame]:
        """A dialogue's side follows from its id and the seed alone, so no other row, domain or filter can move it."""
        if self.dev_share is None:
            return {"": queries}
        draws = [int(digest(self.seed, bare(id))[:12], 16) / 16**12 for id in queries["dialogue_id"]]
        in_dev = pl.Series(draws, dtype=pl.Float64) < self.dev_share
        return dict(zip(SIDES, (queries.filter(in_dev), queries.filter(~in_dev)), strict=True))

    def filtered(self, queries: pl.DataFrame) -> pl.DataFrame:
        if self.percentiles:
            low, high = (MEASURES["words"].quantile(share / 100, "nearest") for share in self.percentiles)
            queries = queries.filter(MEASURES["words"].is_between(low, high))
        if self.splits:
            queries = queries.filter(pl.col("split").is_in(self.splits))
        if self.variants:
            queries = queries.filter(_VARIANT.is_in(self.variants))
        if self.words:
            spaced = pl.concat_str(pl.lit(" "), words_of(pl.col("query")).list.join(" "), pl.lit(" "))
            queries = queries.filter(spaced.str.contains_any([f" {spaced_text(one).lower()} " for one in self.words]))
        return queries.filter(gist(pl.col("query")).is_first_distinct()) if self.drop_near_duplicates else queries

"""What became of a domain's items. What the run made of them is kept apart from what reviewers did later."""

from typing import Any

import polars as pl
from msgspec import Struct
from msgspec.structs import asdict, astuple

from toqb_ray.analysis.intervals import Proportion
from toqb_ray.llm.spend import Cost
from toqb_ray.store.dataset import Dataset


class Outcomes(Struct, frozen=True):
    skipped: int = 0
    failed: int = 0
    rejected: int = 0
    verified: int = 0
    """These four are the run's, and add up to the items."""
    removed_in_review: int = 0
    rewritten_in_review: int = 0
    """Both are among the verified."""
    accepted_in_review: int = 0
    """Among the rejected."""
    cost: Cost = Cost()
    """Of the answers behind these rows."""

    @property
    def answered(self) -> int:
        return self.verified + self.rejected

    @property
    def items(self) -> int:
        return self.skipped + self.failed + self.answered

    @property
    def passed(self) -> Proportion:
        """The yield."""
        return Proportion.of(self.verified, self.answered)

    @property
    def queries(self) -> int:
        return self.verified - self.removed_in_review + self.accepted_in_review

    def __add__(self, other: "Outcomes") -> "Outcomes":
        return Outcomes(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    def as_json(self) -> dict[str, Any]:
        counts = asdict(self)
        cost = counts.pop("cost")
        return {
            "items": self.items,
            "asked": self.items - self.skipped,
            "answered": self.answered,
            **counts,
            "queries": self.queries,
            "passed": self.passed,
            **asdict(cost),
            "tokens_a_query": cost.tokens_each(self.queries),
            "usd_a_query": cost.usd_each(self.queries),
        }


def answered_rows(dataset: Dataset, domain: str, passed: pl.Series) -> pl.DataFrame:
    """Whether the run `verified` each, whether it is `published` today, and whether in the run's `own` words.

    `passed` has the ids whose best candidate has no fault, which no review changes.
    """
    columns = ["id", "variant", "attempts"]
    queries = dataset.table(domain, "queries", [*columns, "score"])
    rejected = dataset.table(domain, "rejected", [*columns, "status"]).filter(status="unverified")
    rows = pl.concat(
        [
            queries.select(*columns, published=True, own=pl.col("score").is_not_null()),
            rejected.select(*columns, published=False, own=False),
        ]
    )
    return rows.with_columns(verified=pl.col("own") | pl.col("id").is_in(passed.implode()))


def outcomes(dataset: Dataset, domain: str, answered: pl.DataFrame) -> dict[str | None, Outcomes]:
    """By variant. None has the plain queries."""
    summary, costs = dataset.manifest.domains[domain], _costs(dataset, domain)
    verified, published = pl.col("verified"), pl.col("published")
    kinds = {
        "rejected": ~verified,
        "verified": verified,
        "removed_in_review": verified & ~published,
        "rewritten_in_review": verified & published & ~pl.col("own"),
        "accepted_in_review": ~verified & published,
    }
    found = {}
    for variant, counts in [(None, summary.plain), *summary.variants.items()]:
        own = answered.filter(pl.col("variant").eq_missing(variant)).select(**kinds).sum().row(0, named=True)
        found[variant] = Outcomes(counts.skipped, counts.failed, **own, cost=costs.get(variant, Cost()))
    return found


def _costs(dataset: Dataset, domain: str) -> dict[str | None, Cost]:
    items = dataset.table(domain, "items", ["variant", "prompt_tokens", "completion_tokens", "usd", "unpriced_tokens"])
    tokens = pl.col("prompt_tokens") + pl.col("completion_tokens")
    unpriced = pl.col("unpriced_tokens").fill_null(tokens * (pl.col("usd") == 0))  # format 1 did not say
    sums = items.group_by("variant").agg(tokens.sum(), pl.sum("usd"), unpriced.sum())
    return {variant: Cost(*cost) for variant, *cost in sums.rows()}

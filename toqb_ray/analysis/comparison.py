"""Which of several ways to ask does best on the same dialogues, if any does."""

import math
from collections.abc import Mapping

import polars as pl
from msgspec import Struct

from toqb_ray.analysis import charts
from toqb_ray.analysis.inference import Share, paired_p
from toqb_ray.analysis.pages import render
from toqb_ray.analysis.stats import measures
from toqb_ray.store.dataset import Dataset

NAME = "compare.html"
_ALPHA = 0.05


class Entrant(Struct, frozen=True):
    name: str
    success: Share
    p: float | None
    """Against the leader, corrected for the number of pairs that could have been compared."""
    tokens: int
    usd: float
    measures: dict[str, float]


class Comparison(Struct, frozen=True):
    domain: str
    entrants: list[Entrant]
    """The leader first."""
    winner: str | None

    @property
    def conclusion(self) -> str:
        if self.winner:
            return f"{self.winner} wins: it does better than each of the others (p < {_ALPHA})."
        leader, *others = self.entrants
        close = ", ".join(one.name for one in others if one.p is None or one.p >= _ALPHA)
        return f"There is no winner: on {leader.success.trials:,} items, {leader.name} cannot be told from {close}."


def compare(dataset: Dataset, domain: str, domains: Mapping[str, str], limit: int | None) -> Comparison:
    """`domains` has each entrant's. Only dialogues that every entrant got an answer for are counted."""
    columns = ["id", "digest", "position", "status", "prompt_tokens", "completion_tokens", "usd"]
    answered = pl.col("status").is_in(["verified", "unverified"]) & (pl.col("position") < (limit or math.inf))
    frames = {name: dataset.table(one, "items", columns).filter(answered) for name, one in domains.items()}
    common = pl.concat(frames.values()).group_by("id", "digest").len().filter(len=len(frames))
    frames = {name: frame.join(common, "id", "semi").sort("id") for name, frame in frames.items()}
    won = {name: frame["status"] == "verified" for name, frame in frames.items()}
    order = sorted(won, key=lambda name: -won[name].sum())
    leader, pairs = won[order[0]], math.comb(len(order), 2)

    def entrant(name: str) -> Entrant:
        frame, p = frames[name], paired_p(int((leader & ~won[name]).sum()), int((won[name] & ~leader).sum()))
        tokens = int((frame["prompt_tokens"] + frame["completion_tokens"]).sum())
        success = Share.of(int(won[name].sum()), frame.height)
        means = {key: mean.first_round for key, mean in measures(dataset, domains[name], frame["id"]).items()}
        corrected = None if name == order[0] else min(1, p * pairs)
        return Entrant(name, success, corrected, tokens, float(frame["usd"].sum()), means)

    entrants = [entrant(name) for name in order]
    return Comparison(domain, entrants, order[0] if all((one.p or 0) < _ALPHA for one in entrants[1:]) else None)


def write_comparisons(dataset: Dataset, comparisons: list[Comparison]) -> str:
    figures = [charts.ratios({one.name: one.success for one in comparison.entrants}) for comparison in comparisons]
    dataset.store.put(NAME, render("compare.html", comparisons=list(zip(comparisons, figures, strict=True))))
    return f"{dataset.store.root}/{NAME}"

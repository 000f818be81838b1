"""Which rows are offered, and in what order.

A queue follows what the run made of each row, and no decision. So a row keeps its place as others are decided.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple, get_args

import polars as pl

from toqb_ray.review.output import LiveOutput
from toqb_ray.store.reviews.sample import Sample, draw_sample, standing

QueueName = Literal["published", "sample", "rejected"]


class Sign(NamedTuple):
    """That a published query may be wrong."""

    words: str
    weight: float
    times: pl.Expr


def _kinds(column: str) -> pl.Expr:
    return pl.col(column).fill_null([]).list.eval(pl.element().struct.field("kind"))


_NEW_WORDS = _kinds("overruled").list.eval(pl.element().is_in(["invented", "leaked"])).list.sum()
SIGNS = [
    Sign("the judge overruled the rules", 1.0, _kinds("overruled").list.len() - _NEW_WORDS),
    Sign("it has words that the user did not use", 0.5, _NEW_WORDS),
    Sign("its gold has no call", 0.4, pl.col("calls").fill_null("[]") == "[]"),
    Sign("it took more than one round", 0.3, pl.col("attempt") - 1),
    Sign("no judge read it", 0.2, pl.col("approval").is_null()),
]
SUSPICION = pl.sum_horizontal(sign.times * sign.weight for sign in SIGNS)
_IS_REFUTED = pl.col("faults").list.eval(pl.element().struct.field("certain")).list.any()
_ORDERS: dict[QueueName, list[pl.Expr]] = {
    "published": [-SUSPICION, pl.col("score")],
    "sample": [],
    "rejected": [_IS_REFUTED.fill_null(False), -pl.col("score")],
}
_NONE = pl.LazyFrame(schema={"domain": pl.String, "id": pl.String, "decided": pl.Boolean})


class RowName(NamedTuple):
    domain: str
    id: str


class Queues:
    """For one state of the output."""

    def __init__(self, output: LiveOutput, domain: str, sample_size: int) -> None:
        self._output = output
        rows = {name: own for name, own in output.rows.items() if domain in ("", name)}
        self.samples: dict[str, Sample] = {
            name: draw_sample(own, output.decisions[name], sample_size) for name, own in rows.items()
        }
        self._rows = [
            own.lazy().with_columns(
                domain=pl.lit(name),
                decided=pl.col("id").is_in(list(standing(own, output.decisions[name]))),
                sampled=pl.col("id").is_in(self.samples[name].ids),
            )
            for name, own in rows.items()
        ]

    def counts(self, fault: str) -> dict[QueueName, tuple[int, int]]:
        """How many rows of each queue are decided, and how many it has."""
        frames = {name: self._of(name, fault).select("decided").collect() for name in get_args(QueueName)}
        return {name: (int(frame["decided"].sum()), frame.height) for name, frame in frames.items()}

    def in_order(self, name: QueueName, fault: str) -> "Queue":
        rows = self._of(name, fault)
        rows = rows.sort(*_ORDERS[name], "lot", "domain") if self._rows else rows
        return Queue(rows.select(*_NONE.collect_schema()).collect())

    def signs(self, row: RowName) -> list[str]:
        own = self._output.rows[row.domain].filter("passed", id=row.id)
        return [sign.words for sign in SIGNS if own.select(sign.times > 0).to_series().any()]

    def _of(self, name: QueueName, fault: str) -> pl.LazyFrame:
        if not self._rows:
            return _NONE
        if name == "sample":  # filtered by fault, it would be random no more
            return pl.concat(self._rows).filter("sampled")
        rows = pl.concat(self._rows).filter(passed=name == "published")
        kinds = _kinds("overruled" if name == "published" else "faults")
        return rows.filter(kinds.list.contains(fault)) if fault else rows


class Queue:
    def __init__(self, rows: pl.DataFrame) -> None:
        self._rows = rows.with_row_index("place")

    def place_of(self, row: RowName | None) -> int | None:
        return next(iter(self._rows.filter(**row._asdict())["place"]), None) if row else None

    def after(self, place: int | None, undecided: bool = False) -> Iterator[RowName]:
        rows = self._rows.slice(0 if place is None else place + 1)
        return _names(rows.filter(~pl.col("decided")) if undecided else rows)

    def before(self, place: int | None) -> Iterator[RowName]:
        return _names(self._rows[:place].reverse())


def _names(rows: pl.DataFrame) -> Iterator[RowName]:
    return (RowName(*row) for row in rows.select(RowName._fields).iter_rows())

"""The random sample whose review gives the error rate.

- It is drawn from the rows that the run itself passed, so no decision moves a row in or out.
- Rows that were read in it stay in it when the output grows. The rest are those with the lowest lots.
- A row that was decided because it looked wrong would skew the rate, so it counts only once the sample has reached it.
"""

from collections.abc import Mapping
from typing import Annotated

import msgspec
import polars as pl
from msgspec import Meta, Struct

from toqb_ray.errors import DamagedFile
from toqb_ray.ids import digest
from toqb_ray.store.layout import REVIEWS
from toqb_ray.store.objects.protocol import Store
from toqb_ray.store.reviews.decisions import WITH_STAND_INS, Decision
from toqb_ray.store.tables.parquet import read_frames

_FILE = f"{REVIEWS}/sample.json"


class _Saved(Struct):
    size: Annotated[int, Meta(ge=0)] = 100


class Sample(Struct, frozen=True):
    ids: list[str]
    wrong: int
    read: int
    passed: int
    """How many rows it stands for."""
    undecided: list[str]
    picked: list[str]
    """Decided out of the sample's order, and not counted yet."""

    def reached_by(self, id: str, at_random: bool) -> tuple[str, ...]:
        """The lots of the picked rows that count once this one is decided."""
        if self.undecided == [id]:
            return tuple(map(digest, [*self.picked, id]))
        return tuple(lot for lot in map(digest, self.picked) if at_random and lot < digest(id))


def sample_size(store: Store) -> int:
    try:
        return msgspec.json.decode(store.get(_FILE) or b"{}", type=_Saved).size
    except msgspec.DecodeError as error:
        raise DamagedFile(f"{store.root}/{_FILE} is damaged ({error}). Delete it, or give --sample.") from None


def save_sample_size(store: Store, size: int) -> None:
    store.put(_FILE, msgspec.json.encode(_Saved(size)))


def best_candidates(store: Store, files: list[str]) -> pl.DataFrame:
    """What the run made of each answered item in a shard, whatever a reviewer did with it."""
    items = pl.concat(read_frames(store, files, "items", ["id", "digest", "replaced", "status"]))
    columns = ["id", "rank", "query", "calls", "faults", "overruled", "approval", "attempt", "score"]
    best = pl.concat(part.filter(rank=1) for part in read_frames(store, files, "candidates", columns))
    rows = items.filter(pl.col("status").is_in(["verified", "unverified"])).join(best, "id", "left")
    return rows.with_columns(
        digest=pl.when(pl.col("replaced").list.len() > 0).then(pl.col("digest") + WITH_STAND_INS).otherwise("digest"),
        passed=(pl.col("faults").list.len() == 0).fill_null(False),
        lot=pl.Series([digest(id) for id in rows["id"]], dtype=pl.String),
    ).drop("status", "rank", "replaced")


def standing(rows: pl.DataFrame, decisions: Mapping[str, Decision]) -> dict[str, Decision]:
    """Of one domain's best candidates."""
    decided = rows.filter(pl.col("id").is_in(list(decisions))).select("id", "digest", "query").rows()
    return {id: decisions[id] for id, *now in decided if decisions[id].stands(*now)}


def draw_sample(rows: pl.DataFrame, decisions: Mapping[str, Decision], size: int) -> Sample:
    passed = rows.lazy().filter("passed").select("id", "digest", "query", "lot").collect()
    decided = standing(passed, decisions)
    queries = dict(passed.filter(pl.col("id").is_in(list(decided))).select("id", "query").rows())
    # Under a reviewer's earlier text, a later run's is neither published nor read.
    hidden = {id for id, one in decided.items() if one.run_query != queries[id]}
    made = [one for one in decisions.values() if not one.withdrawn]
    lots = {lot for one in made for lot in one.reaches}
    reached = {one.id for one in made if one.at_random or digest(one.id) in lots}
    # A variant goes when its plain query is mended. What was found in it still counts.
    gone = reached - set(rows.filter(pl.col("id").is_in(list(reached)))["id"])
    counted = {id: decided[id] for id in reached & decided.keys() - hidden}
    counted |= {id: decisions[id] for id in gone if decisions[id].run_query}
    left = passed.filter(~pl.col("id").is_in([*counted, *hidden]))
    others = left.bottom_k(max(size - len(counted), 0), by="lot")["id"].to_list()
    picked, undecided = [id for id in others if id in decided], [id for id in others if id not in decided]
    ids = sorted([*counted, *others], key=digest)
    if not undecided:
        counted |= {id: decided[id] for id in picked}
    wrong = sum(one.finds_an_error for one in counted.values())
    return Sample(ids, wrong, len(counted), passed.height, undecided, picked)

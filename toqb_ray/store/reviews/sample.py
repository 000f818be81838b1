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
from toqb_ray.store.reviews.decisions import Decision
from toqb_ray.store.tables.parquet import read_frames

_FILE = f"{REVIEWS}/sample.json"


class _Saved(Struct):
    size: Annotated[int, Meta(ge=0)] = 100


class Sample(Struct, frozen=True):
    ids: list[str]
    wrong: int
    read: int


def sample_size(store: Store) -> int:
    try:
        return msgspec.json.decode(store.get(_FILE) or b"{}", type=_Saved).size
    except msgspec.DecodeError as error:
        raise DamagedFile(f"{store.root}/{_FILE} is damaged ({error}). Delete it, or give --sample.") from None


def save_sample_size(store: Store, size: int) -> None:
    store.put(_FILE, msgspec.json.encode(_Saved(size)))


def best_candidates(store: Store, files: list[str]) -> pl.DataFrame:
    """What the run made of each answered item in a shard, whatever a reviewer did with it."""
    items = pl.concat(read_frames(store, files, "items", ["id", "digest", "status"]))
    columns = ["id", "rank", "query", "calls", "faults", "overruled", "approval", "attempt", "score"]
    best = pl.concat(part.filter(rank=1) for part in read_frames(store, files, "candidates", columns))
    rows = items.filter(pl.col("status").is_in(["verified", "unverified"])).join(best, "id", "left")
    return rows.drop("status", "rank").with_columns(
        passed=(pl.col("faults").list.len() == 0).fill_null(False),
        lot=pl.Series([digest(id) for id in rows["id"]], dtype=pl.String),
    )


def standing(rows: pl.DataFrame, decisions: Mapping[str, Decision]) -> dict[str, Decision]:
    """Of one domain's best candidates."""
    decided = rows.filter(pl.col("id").is_in(list(decisions))).select("id", "digest", "query").rows()
    return {id: decisions[id] for id, *now in decided if decisions[id].stands(*now)}


def draw_sample(rows: pl.DataFrame, decisions: Mapping[str, Decision], size: int) -> Sample:
    passed = rows.lazy().filter("passed").select("id", "digest", "query", "lot").collect()
    decided = standing(passed, decisions)
    queries = dict(passed.filter(pl.col("id").is_in(list(decided))).select("id", "query").rows())
    # Under a reviewer's earlier text, a later run's is neither published nor read.
    hidden = [id for id, one in decided.items() if one.run_query != queries[id]]
    kept = [id for id, one in decided.items() if one.at_random and one.run_query == queries[id]]
    others = passed.filter(~pl.col("id").is_in([*kept, *hidden])).bottom_k(max(size - len(kept), 0), by="lot")
    ids = sorted([*kept, *others["id"]], key=digest)
    reach, is_whole = max(map(digest, kept), default=""), all(id in decided for id in ids)
    read = [decided[id] for id in ids if id in decided and (is_whole or digest(id) <= reach)]
    return Sample(ids, sum(one.finds_an_error for one in read), len(read))

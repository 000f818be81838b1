"""All that is said of a domain's queries, whether they come from an output or from a file."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

import msgspec
import polars as pl
from msgspec import Struct
from msgspec.structs import asdict

from toqb_ray.analysis.intervals import Proportion
from toqb_ray.analysis.outcomes import Outcomes, answered_rows, outcomes
from toqb_ray.analysis.text import lengths, vocabulary
from toqb_ray.corpora.io.content import decoded_text, head_of, opened, parse_json, read_rest, suffix_of
from toqb_ray.corpora.io.rows import read_rows
from toqb_ray.errors import UsageError
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.reviews.overlay import audited
from toqb_ray.store.tables.parquet import IS_PLAIN

_WRAPPED = re.compile(r'\{\s*"[^"]*"\s*:\s*\[\s*[{\]]')
_WON = (pl.col("rank") == 1) & (pl.col("faults").list.len() == 0)


class TextStatistics(Struct, frozen=True):
    count: int
    characters: lengths.Length
    words: lengths.Length
    sentences: lengths.Length
    openings: list[tuple[str, float]]
    closings: list[tuple[str, float]]
    vocabulary: vocabulary.Vocabulary
    exact_duplicates: int
    near_duplicates: int
    """Queries that an earlier one makes redundant, the exact ones among them."""


class Mean(Struct, frozen=True):
    first_round: float
    """Over all of that round's candidates, which shows the model before any checking."""
    published: float | None

    def __str__(self) -> str:
        published = "" if self.published is None else f", {self.published:.3f} in the best that passed"
        return f"{self.first_round:.3f} in the first round{published}"


class Generation(Struct, frozen=True):
    """Of the plain queries, but for the last two."""

    plain: Outcomes
    by_attempt: dict[int, int]
    """The items that the run verified, by the rounds that they took."""
    candidates: int
    faults: dict[str, int]
    """Candidates with each kind."""
    measures: dict[str, Mean]
    error_rate: Proportion
    """In the random sample that has been reviewed."""
    variants: dict[str, Outcomes]

    @property
    def with_variants(self) -> Outcomes:
        return sum(self.variants.values(), self.plain)

    def as_json(self) -> dict[str, Any]:
        rest = asdict(self) | {"variants": {name: one.as_json() for name, one in self.variants.items()}}
        del rest["plain"]
        return self.plain.as_json() | rest


class Intents(Struct, frozen=True):
    """Of the plain queries."""

    queries: dict[str, int]
    """How many call each, the commonest first. A query may call several."""
    without_intent: int
    """Queries with no gold, or whose gold is to call nothing."""
    uncovered: list[str]
    """The domain's tools that no query calls."""


def language(queries: pl.DataFrame) -> TextStatistics:
    query = pl.col("query")
    gists = pl.concat(chunk.select(vocabulary.gist(query).hash()) for chunk in queries.iter_slices(100_000))
    return TextStatistics(
        count=queries.height,
        **lengths.measure(queries),
        openings=lengths.openings(queries),
        closings=lengths.closings(queries),
        vocabulary=vocabulary.survey(queries),
        exact_duplicates=queries.height - queries["query"].hash().n_unique(),
        near_duplicates=queries.height - gists.n_unique(),
    )


def generation(dataset: Dataset, domain: str) -> Generation:
    faults: Counter[str] = Counter()
    candidates, passed = 0, []
    for part in dataset.parts(domain, "candidates", ["id", "rank", "faults", "variant"]):
        passed.append(part.filter(_WON)["id"])
        plain = part.filter(IS_PLAIN)["faults"]
        kinds = plain.list.eval(pl.element().struct.field("kind")).list.unique().explode().drop_nulls()
        faults.update(dict(kinds.value_counts().rows()))
        candidates += len(plain)
    answered = answered_rows(dataset, domain, pl.concat(passed))
    made = outcomes(dataset, domain, answered)
    return Generation(
        plain=made[None],
        by_attempt=dict(sorted(answered.filter(IS_PLAIN, "verified")["attempts"].value_counts().rows())),
        candidates=candidates,
        faults=_commonest_first(faults),
        measures=measures(dataset, domain),
        error_rate=Proportion.of(*audited(dataset, domain)),
        variants={name: one for name, one in made.items() if name},
    )


def intents(dataset: Dataset, domain: str) -> Intents:
    gold = plain_queries(dataset, domain, "intent", "calls")
    # `intent` names only the last call. JSON is slow to parse, so only what may hold several is parsed.
    several = pl.col("calls").str.count_matches('"name"', literal=True).fill_null(0) > 1
    calls = gold.filter(several)["calls"].str.json_decode(pl.List(pl.Struct({"name": pl.String})))
    names = calls.list.eval(pl.element().struct.field("name")).list.unique().explode()
    counts = dict(pl.concat([gold.filter(~several)["intent"], names]).drop_nulls().value_counts().rows())
    tools = dataset.manifest.domains[domain].definition.get("tools", ())
    uncovered = [tool["name"] for tool in tools if tool["name"] not in counts]
    return Intents(_commonest_first(counts), gold["intent"].null_count(), uncovered)


def plain_queries(dataset: Dataset, domain: str, *columns: str) -> pl.DataFrame:
    """Variants are long, short or foreign by design, and would blur every figure."""
    return dataset.table(domain, "queries", [*columns, "variant"]).filter(IS_PLAIN).drop("variant")


def measures(dataset: Dataset, domain: str, ids: pl.Series | None = None) -> dict[str, Mean]:
    """The means of the task's own scores."""
    measured = (pl.col("measures").list.len() > 0) & (True if ids is None else pl.col("id").is_in(ids.implode()))
    parts = dataset.parts(domain, "candidates", ["id", "rank", "attempt", "faults", "measures"])
    scores = pl.concat(part.filter(measured).explode("measures").unnest("measures") for part in parts)
    value = pl.col("value")
    means = scores.group_by("name", maintain_order=True).agg(
        first=value.filter(pl.col("attempt") == 1).mean().round(4), published=value.filter(_WON).mean().round(4)
    )
    return {name: Mean(first, published) for name, first, published in means.rows() if first is not None}


def of_output(dataset: Dataset) -> Iterator[tuple[str, TextStatistics | None, Generation]]:
    for domain in dataset.manifest.domains:
        queries = plain_queries(dataset, domain, "query")
        yield domain, language(queries) if queries.height else None, generation(dataset, domain)


def of_file(path: str) -> Iterator[tuple[str, TextStatistics, None]]:
    """Rows with no `domain` go by the file's name."""
    name = PurePosixPath(path).name.partition(".")[0]
    pairs = [
        (str(row.get("domain") or name), query) for row in _rows(path) if (query := str(row.get("query") or "").strip())
    ]
    if not pairs:
        raise UsageError(f"{path} holds no queries.")
    frame = pl.DataFrame(pairs, ["domain", "query"], orient="row")
    del pairs
    for (domain,), queries in frame.group_by("domain", maintain_order=True):
        yield str(domain), language(queries), None


def as_json(language: TextStatistics | None, generation: Generation | None) -> dict[str, Any]:
    made = {"generation": generation.as_json()} if generation else {}
    return {"count": 0} | (msgspec.to_builtins(language) or {}) | made


def _commonest_first(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


def _rows(path: str) -> list[dict[str, Any]]:
    if suffix_of(path) == ".json":
        with opened(path) as stream:
            if _WRAPPED.match(head_of(stream, 512)):  # as in the published ToQB files
                lists = parse_json(path, decoded_text(path, read_rest(path, stream)), dict[str, list[dict[str, Any]]])
                return [row for rows in lists.values() for row in rows]
    return read_rows(path, [("query",)])

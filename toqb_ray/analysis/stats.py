"""All that is said of a domain's queries, whether they come from an output or from a file."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import msgspec
import polars as pl
from msgspec import Struct

from toqb_ray.analysis import lengths, vocabulary
from toqb_ray.analysis.inference import Share
from toqb_ray.corpora.io.content import decoded_text, head_of, opened, parse_json, read_rest, suffix_of
from toqb_ray.corpora.io.rows import read_rows
from toqb_ray.errors import UsageError
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.reviews import audited
from toqb_ray.store.tables import IS_PLAIN

_WRAPPED = re.compile(r'\{\s*"[^"]*"\s*:\s*\[\s*[{\]]')


class Language(Struct, frozen=True):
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


class VariantYield(Struct, frozen=True):
    passed: Share
    tokens: int
    usd: float


class Generation(Struct, frozen=True):
    """Of the plain queries, but for the last two."""

    items: int
    asked: int
    answered: int
    passed: Share
    """Queries, of the items that got an answer."""
    by_attempt: dict[int, int]
    candidates: int
    faults: dict[str, int]
    """Candidates with each kind."""
    measures: dict[str, Mean]
    tokens: int
    usd: float
    tokens_a_query: float | None
    usd_a_query: float | None
    error_rate: Share
    """In the random sample that has been reviewed."""
    variants: dict[str, VariantYield]


def language(queries: pl.DataFrame) -> Language:
    query = pl.col("query")
    gists = pl.concat(chunk.select(vocabulary.gist(query).hash()) for chunk in queries.iter_slices(100_000))
    return Language(
        count=queries.height,
        **lengths.measure(queries),
        openings=lengths.openings(queries),
        closings=lengths.closings(queries),
        vocabulary=vocabulary.survey(queries),
        exact_duplicates=queries.height - queries["query"].hash().n_unique(),
        near_duplicates=queries.height - gists.n_unique(),
    )


def generation(dataset: Dataset, domain: str) -> Generation:
    summary = dataset.manifest.domains[domain]
    counts = summary.plain
    costs = dataset.table(domain, "items", ["variant", "prompt_tokens", "completion_tokens", "usd"])
    sums = costs.group_by("variant").agg((pl.col("prompt_tokens") + pl.col("completion_tokens")).sum(), pl.sum("usd"))
    spent = defaultdict(lambda: (0, 0.0), {variant: (tokens, usd) for variant, tokens, usd in sums.rows()})
    attempts = plain_queries(dataset, domain, "attempts").to_series().value_counts()
    faults: Counter[str] = Counter()
    candidates = 0
    for part in (part.filter(IS_PLAIN) for part in dataset.parts(domain, "candidates", ["faults", "variant"])):
        kinds = part["faults"].list.eval(pl.element().struct.field("kind")).list.unique().explode().drop_nulls()
        faults.update(dict(kinds.value_counts().rows()))
        candidates += part.height
    (tokens, usd), answered = spent[None], counts.verified + counts.unverified
    return Generation(
        items=counts.total,
        asked=counts.total - counts.skipped,
        answered=answered,
        passed=Share.of(counts.verified, answered),
        by_attempt=dict(sorted(attempts.rows())),
        candidates=candidates,
        faults=dict(sorted(faults.items(), key=lambda pair: (-pair[1], pair[0]))),
        measures=measures(dataset, domain),
        tokens=tokens,
        usd=usd,
        tokens_a_query=tokens / counts.verified if counts.verified else None,
        usd_a_query=usd / counts.verified if counts.verified and usd else None,
        error_rate=Share.of(*audited(dataset, domain)),
        variants={
            name: VariantYield(Share.of(own.verified, own.verified + own.unverified), *spent[name])
            for name, own in summary.variants.items()
        },
    )


def plain_queries(dataset: Dataset, domain: str, column: str = "query") -> pl.DataFrame:
    """Variants are long, short or foreign by design, and would blur every figure."""
    return dataset.table(domain, "queries", [column, "variant"]).filter(IS_PLAIN).drop("variant")


def measures(dataset: Dataset, domain: str, ids: pl.Series | None = None) -> dict[str, Mean]:
    """The means of the task's own scores."""
    measured = (pl.col("measures").list.len() > 0) & (True if ids is None else pl.col("id").is_in(ids.implode()))
    parts = dataset.parts(domain, "candidates", ["id", "rank", "attempt", "faults", "measures"])
    scores = pl.concat(part.filter(measured).explode("measures").unnest("measures") for part in parts)
    value, won = pl.col("value"), (pl.col("rank") == 1) & (pl.col("faults").list.len() == 0)
    means = scores.group_by("name", maintain_order=True).agg(
        first=value.filter(pl.col("attempt") == 1).mean().round(4), published=value.filter(won).mean().round(4)
    )
    return {name: Mean(first, published) for name, first, published in means.rows() if first is not None}


def of_output(dataset: Dataset) -> Iterator[tuple[str, Language | None, Generation]]:
    for domain in dataset.manifest.domains:
        queries = plain_queries(dataset, domain)
        yield domain, language(queries) if queries.height else None, generation(dataset, domain)


def of_file(path: str) -> Iterator[tuple[str, Language, None]]:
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


def as_json(language: Language | None, generation: Generation | None) -> dict[str, Any]:
    return {"count": 0} | (msgspec.to_builtins(language) or {}) | ({"generation": generation} if generation else {})


def _rows(path: str) -> list[dict[str, Any]]:
    if suffix_of(path) == ".json":
        with opened(path) as stream:
            if _WRAPPED.match(head_of(stream, 512)):  # as in the published ToQB files
                lists = parse_json(path, decoded_text(path, read_rest(path, stream)), dict[str, list[dict[str, Any]]])
                return [row for rows in lists.values() for row in rows]
    return read_rows(path, [("query",)])

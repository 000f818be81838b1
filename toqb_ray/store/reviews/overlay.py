"""Bringing the tables into line with reviewers' decisions.

Decisions are laid over each run's rows, so they outlive reruns. The run's own row is kept in its item's `unreviewed`,
from where an undone decision gets it back.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
import polars as pl

from toqb_ray.errors import UsageError
from toqb_ray.ids import digest, plain_id
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.layout import TABLES
from toqb_ray.store.repartition import repartition
from toqb_ray.store.reviews.decisions import Decision, Row, read_decisions, source_digest, status_of
from toqb_ray.store.reviews.sample import best_candidates, draw_sample, sample_size
from toqb_ray.store.tables.parquet import SCHEMAS, read_frames
from toqb_ray.store.tables.shards import Tables, only, overwritten, read_shard, without, write_shard
from toqb_ray.store.tables.variants import in_step, variants_of
from toqb_ray.store.writer import Writer


def reviewed(tables: Tables, decisions: Mapping[str, Decision]) -> Tables:
    """The very same tables if no decision changes a row."""
    if not decisions:
        return tables
    decided = dict(only(tables, decisions)["items"].select("id", "variant").rows())
    tables = _overlaid(tables, {id: decisions[id] for id, variant in decided.items() if not variant})
    # A variant was accepted as a wording of the gold that its plain query had then.
    plain = {id: plain_id(id, variant) for id, variant in decided.items() if variant}
    rows = {row["id"]: row for row in only(tables, plain.values())["queries"].to_dicts()}
    return _overlaid(
        tables, {id: decisions[id] for id, its in plain.items() if its in rows and _holds_for(decisions[id], rows[its])}
    )


def _holds_for(decision: Decision, plain: dict[str, Any]) -> bool:
    return bool(decision.fault) or all(plain[column] == value for column, value in decision.gold.items())


def run_row(item: dict[str, Any], row: Row) -> Row:
    return msgspec.json.decode(item["unreviewed"], type=Row) if item["unreviewed"] else row


def _overlaid(tables: Tables, decisions: Mapping[str, Decision]) -> Tables:
    old = {table: frame.to_dicts() for table, frame in only(tables, decisions).items()}
    rows = {row["id"]: row for row in old["queries"] + old["rejected"]}
    candidates: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for candidate in old["candidates"]:
        candidates[candidate["id"]].append(candidate)
    new: dict[str, list[dict[str, Any]]] = {table: [] for table in TABLES}
    for item in (item for item in old["items"] if item["id"] in rows):
        name = item["id"]
        own = run_row(item, rows[name])
        decided = decisions[name].laid_over(own, source_digest(item["digest"], item["replaced"]), candidates[name])
        table = "queries" if status_of(decided) == "verified" else "rejected"
        if (row := {column: decided[column] for column in SCHEMAS[table]}) != rows[name]:
            unreviewed = None if row == own else msgspec.json.encode(own).decode()
            new[table].append(row)
            new["items"].append(item | {"status": status_of(row), "unreviewed": unreviewed})
            new["candidates"] += candidates[name]
    if not new["items"]:
        return tables
    return overwritten(tables, {table: pl.DataFrame(rows, SCHEMAS[table]) for table, rows in new.items()})


def with_later_decisions(old: Tables, decisions: Mapping[str, Decision]) -> Tables:
    """What a reviewer has mended in a plain query is likely to be in its variants too, so they go."""
    if (new := reviewed(old, decisions)) is old:
        return old
    mended = old["queries"].join(new["queries"], ["id", "query"], "anti")["id"].to_list()
    return in_step(without(new, variants_of(new, mended)))


def apply_reviews(writer: Writer) -> None:
    store = writer.store
    for name in writer.manifest.behind_on_reviews(store):
        repartition(writer)
        manifest = writer.manifest
        decisions = read_decisions(store, files := manifest.review_files(store, name))
        rewritten = []
        for index, shard in manifest.domains[name].shards.items():
            if pl.concat(read_frames(store, shard.files, "items", ["id"]))["id"].is_in(list(decisions)).any():
                old = read_shard(store, shard)
                if (new := with_later_decisions(old, decisions)) is not old:
                    rewritten.append((index, {name: write_shard(store, name, index, new)}))
        stamp = manifest.domains[name].fingerprint
        if rewritten and stamp and (manifest.domains[name].variants or manifest.settings.get("variants")):
            stamp = digest(stamp)  # it stays finished, but a rerun may have variants to make
        writer.commit(manifest.with_shards(rewritten).with_domain(name, reviews=len(files), fingerprint=stamp))


def up_to_date(dataset: Dataset) -> Dataset:
    """The dataset with every decision in its tables. It takes the output's lock only if some are waiting."""
    if not dataset.manifest.behind_on_reviews(dataset.store):
        return dataset
    with Writer(dataset.store, role="review") as writer:
        apply_reviews(writer)
        writer.sweep()
    return Dataset(dataset.store, writer.manifest)


def latest(output: str, note: Callable[[str], None]) -> Dataset:
    """For a reader, who need not wait for a live run, nor be able to write."""
    dataset = Dataset.at(output)
    try:
        return up_to_date(dataset)
    except UsageError as error:
        note(f"The latest review decisions are not in the tables yet. {error}")
        return dataset


def audited(dataset: Dataset, domain: str) -> tuple[int, int]:
    """How many of the random sample were wrong, and how many were read."""
    if not (decisions := dataset.decisions(domain)):
        return 0, 0
    shards = dataset.manifest.domains[domain].shards.values()
    rows = pl.concat(best_candidates(dataset.store, shard.files) for shard in shards)
    sample = draw_sample(rows, decisions, sample_size(dataset.store))
    return sample.wrong, sample.read

"""Reviewers' decisions, and bringing the tables into line with them.

A decision is a file of its own, written at once and never changed; an item's latest one counts. Decisions are laid
over each run's rows, so they outlive reruns. One lapses when its dialogue changes, and a rejection covers only the
text that was rejected.
"""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.errors import DamagedFile, UsageError
from toqb_ray.ids import new_id
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.lock import Lock
from toqb_ray.store.manifest import REVIEWS, TABLES, Partition, require_manifest, review_files, sweep, write_manifest
from toqb_ray.store.objects import Store
from toqb_ray.store.publish import in_current_format, publish_domain
from toqb_ray.store.tables import SCHEMAS


class Decision(Struct, frozen=True):
    id: str
    digest: str
    time: float
    query: str
    fault: str | None
    """The kind of fault that the query is rejected for. None accepts it."""
    slots: list[dict[str, Any]]
    verified_by: list[str]
    audited: str | None
    """For a row of the random sample, the query that the run had published."""
    intent: str | None = None
    unchecked: tuple[str, ...] = ()
    calls: str | None = None

    @property
    def wrong(self) -> bool:
        return self.fault is not None or self.query != self.audited


def save_decision(store: Store, domain: str, decision: Decision) -> None:
    store.put(f"{REVIEWS}/{domain}/{new_id()}.json", msgspec.json.encode(decision))


def read_decisions(store: Store, files: list[str]) -> dict[str, Decision]:
    def read(name: str) -> Decision:
        try:
            return msgspec.json.decode(store.get(name) or b"", type=Decision)
        except msgspec.DecodeError as error:
            raise DamagedFile(
                f"{store.root}/{name} is damaged ({error}). Delete it, and review that row again."
            ) from None

    with ThreadPoolExecutor(16) as pool:
        return {decision.id: decision for decision in sorted(pool.map(read, files), key=lambda one: one.time)}


def revised(dataset: Dataset, domain: str) -> Partition:
    """The domain's partition, written anew if a decision changes any row."""
    partition, files = dataset.manifest.domains[domain], review_files(dataset.store, domain)
    decisions = read_decisions(dataset.store, files)
    old = {table: dataset.rows(domain, table, list(decisions)) for table in TABLES}
    verdicts = {row["id"]: row for row in old["queries"] + old["rejected"]}
    stored_calls = {(row["id"], row["query"]): row["calls"] for row in old["candidates"]}
    new: dict[str, list[dict[str, Any]]] = {table: [] for table in TABLES}
    for item in old["items"]:
        decision, row = decisions[item["id"]], verdicts.get(item["id"])
        if decision.calls is None and (calls := stored_calls.get((decision.id, decision.query))):  # made in format 1
            decision = replace(
                decision, calls=calls, intent=next((call["name"] for call in json.loads(calls)[-1:]), None)
            )
        if row and decision.digest == item["digest"] and (ruling := _ruling(decision, row)):
            new["rejected" if decision.fault else "queries"].append(row | ruling)
            new["items"].append(item | {"status": "unverified" if decision.fault else "verified"})
    if changed := {item["id"] for item in new["items"]}:
        new["candidates"] = [row for row in old["candidates"] if row["id"] in changed]

        def frames(table: str) -> Iterator[pl.DataFrame]:
            yield pl.DataFrame(new[table], SCHEMAS[table])

        new_rows = publish_domain(dataset.store, domain, frames, partition.files, partition.definition, "")
        partition = replace(
            partition,
            counts=new_rows.counts,
            reasons=new_rows.reasons,
            files=new_rows.files,
            without_gold=new_rows.without_gold,
            without_judge=new_rows.without_judge,
        )
    return replace(partition, reviews=len(files))


def up_to_date(dataset: Dataset) -> Dataset:
    """The dataset with every decision in its tables. It takes the output's lock only if some are waiting."""
    store = dataset.store
    if not dataset.manifest.behind_on_reviews(store):
        return dataset
    with Lock(store):
        dataset = Dataset(store, in_current_format(store, require_manifest(store)))
        changes = {name: revised(dataset, name) for name in dataset.manifest.behind_on_reviews(store)}
        manifest = replace(dataset.manifest, domains=dataset.manifest.domains | changes)
        write_manifest(store, manifest)
        sweep(store, manifest)
    return Dataset(store, manifest)


def latest(output: str, note: Callable[[str], None]) -> Dataset:
    """For a reader, who need not wait for a live run, nor be able to write."""
    dataset = Dataset.at(output)
    try:
        return up_to_date(dataset)
    except UsageError as error:
        note(f"The latest review decisions are not in the tables yet. {error}")
        return dataset


def audited(dataset: Dataset, domain: str) -> tuple[int, int]:
    """How many of the random sample were wrong, and how many were read, not counting an earlier run's text."""
    sample = {
        id: one for id, one in read_decisions(dataset.store, review_files(dataset.store, domain)).items() if one.audited
    }
    best = {row["id"]: row["query"] for row in dataset.rows(domain, "candidates", list(sample)) if row["rank"] == 1}
    current = [one for id, one in sample.items() if best.get(id) == one.audited]
    return sum(one.wrong for one in current), len(current)


def _ruling(decision: Decision, row: dict[str, Any]) -> dict[str, Any]:
    """The columns that a decision changes. Nothing if the row already agrees with it."""
    ruling: dict[str, Any]
    if decision.fault:
        # A query that a reviewer put there falls with that reviewer's later rejection.
        if row["query"] not in (decision.query, decision.audited) and "review" not in row.get("verified_by", ()):
            return {}
        fault = {"kind": decision.fault, "detail": "Rejected in review.", "certain": False}
        ruling = {
            "status": "unverified",
            "reason": f"{decision.fault}: {fault['detail']}",
            "query": decision.query,
            "faults": [fault],
        }
    elif row["query"] == decision.query and "score" in row:  # the run's own gold is the better one
        ruling = {"verified_by": list(dict.fromkeys([*row["verified_by"], "review"]))}
    else:
        ruling = {"query": decision.query, "slots": decision.slots, "verified_by": decision.verified_by}
        ruling |= {"calls": decision.calls, "intent": decision.intent, "unchecked": list(decision.unchecked)}
        ruling |= {"score": None, "slots_in_prompt": None}
    return {} if all(row.get(column) == value for column, value in ruling.items()) else ruling

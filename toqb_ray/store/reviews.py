"""Bringing the tables into line with reviewers' decisions.

Decisions are laid over each run's rows, so they outlive reruns. One lapses when its dialogue changes, and a rejection
covers only the text that was rejected.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any

import polars as pl
from msgspec.structs import replace

from toqb_ray.errors import UsageError
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.decisions import Decision, read_decisions
from toqb_ray.store.manifest import TABLES
from toqb_ray.store.regroup import regroup
from toqb_ray.store.shares import Tables, only, overwritten, read_share, write_share
from toqb_ray.store.tables import SCHEMAS, read_frames
from toqb_ray.store.writer import Writer


def reviewed(tables: Tables, decisions: Mapping[str, Decision]) -> Tables:
    """The very same tables if no decision changes a row."""
    if not decisions:
        return tables
    old = {table: frame.to_dicts() for table, frame in only(tables, decisions).items()}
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
    if not (changed := {item["id"] for item in new["items"]}):
        return tables
    new["candidates"] = [row for row in old["candidates"] if row["id"] in changed]
    return overwritten(tables, {table: pl.DataFrame(rows, SCHEMAS[table]) for table, rows in new.items()})


def apply_reviews(writer: Writer) -> None:
    store = writer.store
    for name in writer.manifest.behind_on_reviews(store):
        regroup(writer)
        manifest = writer.manifest
        decisions = read_decisions(store, files := manifest.review_files(store, name))
        rewritten = []
        for index, share in manifest.domains[name].shares.items():
            if pl.concat(read_frames(store, share.files, "items", ["id"]))["id"].is_in(list(decisions)).any():
                old = read_share(store, share)
                if (new := reviewed(old, decisions)) is not old:
                    rewritten.append((index, {name: write_share(store, name, index, new)}))
        writer.commit(manifest.with_shares(rewritten).with_domain(name, reviews=len(files)))


def up_to_date(dataset: Dataset) -> Dataset:
    """The dataset with every decision in its tables. It takes the output's lock only if some are waiting."""
    if not dataset.manifest.behind_on_reviews(dataset.store):
        return dataset
    with Writer(dataset.store) as writer:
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
    """How many of the random sample were wrong, and how many were read, not counting an earlier run's text."""
    sample = {id: one for id, one in dataset.decisions(domain).items() if one.audited}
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

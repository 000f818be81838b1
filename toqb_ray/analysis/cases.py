"""Items with their dialogues and ranked candidates, for a person to read."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import polars as pl
from msgspec import Struct

from toqb_ray.ids import digest, plain_id
from toqb_ray.language.script import JAPANESE
from toqb_ray.store.dataset import Dataset

_MOST_CANDIDATES = 9

Pieces = list[tuple[str, str]]
"""A text in order: each piece with the name of the slot that it states, or with none."""


class Line(Struct, frozen=True):
    speaker: str
    pieces: Pieces


class Option(Struct, frozen=True):
    query: str
    pieces: Pieces
    faults: list[dict[str, str]]
    attempt: int
    calls: str | None


class Case(Struct, frozen=True):
    domain: str
    id: str
    status: str
    query: str
    """The published query, or a rejected item's best candidate."""
    slots: list[dict[str, Any]]
    reason: str
    reviewed: bool
    lines: list[Line]
    options: list[Option]
    item: dict[str, Any]
    plain: str
    """The query that it rewords, if it is a variant."""


def draw(ids: Iterable[str], size: int) -> list[str]:
    """A random sample that is the same each time, and that a larger one begins with."""
    return sorted(ids, key=digest)[:size]


def load_cases(dataset: Dataset, domain: str, ids: list[str]) -> list[Case]:
    verdicts = {row["id"]: row for table in ("queries", "rejected") for row in dataset.rows(domain, table, ids)}
    items = {row["id"]: row for row in dataset.rows(domain, "items", ids)}
    candidates: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for row in dataset.rows(domain, "candidates", ids):
        candidates[row["id"]].setdefault(row["query"], row)
    plain_ids = {id: plain_id(id, item["variant"]) for id, item in items.items() if item["variant"]}
    plain = {row["id"]: row["query"] for row in dataset.rows(domain, "queries", list(plain_ids.values()))}
    return [
        _case(domain, items[id], verdicts[id], list(candidates[id].values()), plain.get(plain_ids.get(id), ""))
        for id in ids
        if id in items and id in verdicts
    ]


def ids_of(dataset: Dataset, domain: str, status: str) -> pl.Series:
    return dataset.table(domain, "items", ["id", "status"]).filter(status=status)["id"]


def _case(
    domain: str, item: dict[str, Any], verdict: dict[str, Any], candidates: list[dict[str, Any]], plain: str
) -> Case:
    slots = verdict.get("slots") or []
    said = {value: mark["name"] for mark in item["annotations"] for value in mark["values"]}
    stated = {slot["value"]: slot["name"] for slot in slots}
    lines = [
        Line(turn["speaker"], _marked(turn["text"], said if turn["speaker"] != "system" else {}))
        for turn in item["turns"]
    ]
    options = [
        Option(one["query"], _marked(one["query"], stated or said), one["faults"], one["attempt"], one["calls"])
        for one in candidates[:_MOST_CANDIDATES]
    ]
    reviewed = "review" in (verdict.get("verified_by") or [])
    return Case(
        domain,
        item["id"],
        item["status"],
        verdict["query"] or "",
        slots,
        verdict.get("reason", ""),
        reviewed,
        lines,
        options,
        item,
        plain,
    )


def _marked(text: str, slots: dict[str, str]) -> Pieces:
    names = {value.lower(): name for value, name in slots.items() if value.lower() not in ("", "yes", "no")}
    if not names:
        return [(text, "")]
    values = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    parts = re.split(rf"(?<![^\W{JAPANESE}])({values})(?![^\W{JAPANESE}])", text, flags=re.IGNORECASE)
    return [(part, names.get(part.lower(), "") if number % 2 else "") for number, part in enumerate(parts) if part]

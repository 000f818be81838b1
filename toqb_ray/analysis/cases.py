"""Items with their dialogues, requests and ranked candidates, for a person to read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
import polars as pl
from msgspec import Struct

from toqb_ray.checks.verdict import Argument, Call
from toqb_ray.ids import digest, plain_id
from toqb_ray.language.script import JAPANESE
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.layout import TABLES

_MOST_CANDIDATES = 9

Pieces = list[tuple[str, str]]
"""A text in order: each piece with the name of the slot that it states, or with none."""
_Span = tuple[int, int, str]
_Rows = list[dict[str, Any]]


class MarkedTurn(Struct, frozen=True):
    speaker: str
    pieces: Pieces


class MarkedCandidate(Struct, frozen=True):
    query: str
    pieces: Pieces
    faults: list[dict[str, Any]]
    overruled: list[dict[str, Any]]
    approval: str | None
    attempt: int
    calls: str | None


class Case(Struct, frozen=True):
    domain: str
    item: dict[str, Any]
    row: dict[str, Any]
    """In `queries` or `rejected`."""
    arguments: list[Argument]
    """What the user asked for."""
    lines: list[MarkedTurn]
    options: list[MarkedCandidate]
    plain: dict[str, Any] | None
    """The row that it rewords, if it is a variant."""

    @property
    def id(self) -> str:
        return str(self.item["id"])

    @property
    def status(self) -> str:
        return str(self.item["status"])

    @property
    def query(self) -> str:
        """The published query, or a rejected item's best candidate."""
        return self.row["query"] or ""

    @property
    def reason(self) -> str:
        return self.row.get("reason") or ""

    @property
    def reviewed(self) -> bool:
        return "review" in (self.row.get("verified_by") or ())


def draw(ids: Iterable[str], size: int) -> list[str]:
    """A random sample that is the same each time, and that a larger one begins with."""
    return sorted(ids, key=digest)[:size]


def ids_of(dataset: Dataset, domain: str, status: str) -> pl.Series:
    return dataset.table(domain, "items", ["id", "status"]).filter(status=status)["id"]


def load_cases(dataset: Dataset, domain: str, ids: list[str]) -> list[Case]:
    rows = {table: dataset.rows(domain, table, ids) for table in TABLES}
    plain = [plain_id(item["id"], item["variant"]) for item in rows["items"] if item["variant"]]
    rows["queries"] += dataset.rows(domain, "queries", plain)
    return cases_in(domain, rows, ids)


def cases_in(domain: str, tables: Mapping[str, _Rows], ids: list[str], asked: Sequence[Argument] = ()) -> list[Case]:
    """A stored request holds only what its query states. `asked` is all that the source gives."""
    rows = {row["id"]: row for row in tables["queries"] + tables["rejected"]}
    items = {item["id"]: item for item in tables["items"]}
    candidates: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for candidate in tables["candidates"]:
        candidates[candidate["id"]].setdefault(candidate["query"], candidate)

    def case(item: dict[str, Any]) -> Case:
        stated = [
            one for call in msgspec.json.decode(item["request"] or "[]", type=list[Call]) for one in call.arguments
        ]
        slots = {one.slot for one in stated}
        every = [*stated, *(one for one in asked if one.slot not in slots)]
        arguments = list({(one.slot, one.text): one for one in every}.values())
        values = {one.text: one.slot for one in arguments} or _annotated(item)
        options = [_option(one, values) for one in list(candidates[item["id"]].values())[:_MOST_CANDIDATES]]
        plain = rows.get(plain_id(item["id"], item["variant"])) if item["variant"] else None
        return Case(domain, item, rows[item["id"]], arguments, _lines(item, arguments, values), options, plain)

    return [case(items[id]) for id in ids if id in items and id in rows]


def _annotated(item: dict[str, Any]) -> dict[str, str]:
    return {value: mark["name"] for mark in item["annotations"] for value in mark["values"]}


def _lines(item: dict[str, Any], arguments: list[Argument], values: dict[str, str]) -> list[MarkedTurn]:
    """Values are looked for by their text only in a source that gives no evidence at all."""
    spans: dict[int, list[_Span]] = defaultdict(list)
    for one in arguments:
        if one.evidence:
            spans[one.evidence.turn].append((one.evidence.start, one.evidence.end, one.slot))
    for at, turn in enumerate(() if spans else item["turns"]):
        spans[at] = _found(turn["text"], values) if turn["speaker"] != "system" else []
    return [MarkedTurn(turn["speaker"], _pieces(turn["text"], spans[at])) for at, turn in enumerate(item["turns"])]


def _option(candidate: dict[str, Any], values: dict[str, str]) -> MarkedCandidate:
    query = candidate["query"]
    return MarkedCandidate(
        query,
        _pieces(query, _found(query, values)),
        candidate["faults"],
        candidate["overruled"] or [],
        candidate["approval"],
        candidate["attempt"],
        candidate["calls"],
    )


def _found(text: str, slots: dict[str, str]) -> list[_Span]:
    return [
        (*match.span(), name)
        for value, name in slots.items()
        if value.lower() not in ("", "yes", "no")
        for match in re.finditer(rf"(?<![^\W{JAPANESE}]){re.escape(value)}(?![^\W{JAPANESE}])", text, re.IGNORECASE)
    ]


def _pieces(text: str, spans: list[_Span]) -> Pieces:
    pieces, at = [], 0
    for start, end, slot in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= at:
            pieces += [(text[at:start], ""), (text[start:end], slot)]
            at = end
    return [piece for piece in [*pieces, (text[at:], "")] if piece[0]]

"""An item's outcome as rows of the tables. They are held as JSON Lines, which take the least memory."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from msgspec.structs import asdict

from toqb_ray.checks.verdict import Call, CallAsJson, Verdict
from toqb_ray.corpora.dialogue import ActiveIntent, Dialogue, LoggedCall, Slot, Turn
from toqb_ray.ids import variant_id
from toqb_ray.llm.spend import Spend
from toqb_ray.store.layout import TABLES
from toqb_ray.store.manifest import GOLD
from toqb_ray.store.reviews.decisions import Decision, source_digest, status_of
from toqb_ray.tasks.rounds.candidates import Candidate
from toqb_ray.tasks.rounds.item_rounds import Rounds
from toqb_ray.tasks.task import Item, Skip

Status = Literal["verified", "unverified", "skipped", "failed"]


_encode, _encode_lines = msgspec.json.encode, msgspec.json.Encoder().encode_lines
_decode_lines = msgspec.json.Decoder(dict[str, Any]).decode_lines


class Rows:
    """The rows of one item, or of one of its variants."""

    def __init__(self, item: Item, model: str, fingerprint: str) -> None:
        self.status: Status = "failed"
        self.tables: dict[str, bytes] = {}
        self.item = item
        self.fingerprint: str | None = fingerprint
        """None if a rerun is to take the item up again."""
        self.variants: list[Rows] = []
        self._model = model
        self._variant: str | None = None
        self._gold: dict[str, Any] = {}

    @property
    def unfinished(self) -> bool:
        return any(one.fingerprint is None for one in (self, *self.variants))

    def published(self, decision: Decision | None) -> dict[str, Any] | None:
        """The row that it will have in `queries`, once a reviewer's decision is laid over it."""
        queries, rejected, candidates = (
            _decode_lines(self.tables.get(table, b"")) for table in ("queries", "rejected", "candidates")
        )
        [row] = queries + rejected
        if decision:
            row = decision.laid_over(row, source_digest(self.item.digest, self.item.replaced), candidates)
        return row if status_of(row) == "verified" else None

    def add_variant(self, name: str, fingerprint: str, plain: dict[str, Any]) -> "Rows":
        """`plain` is the published row, whose gold it gets."""
        self.variants.append(rows := Rows(self.item, self._model, fingerprint))
        rows._variant, rows._gold = name, {column: plain[column] for column in GOLD}
        return rows

    def skipped(self, skip: Skip) -> "Rows":
        self._add("rejected", [{"status": "skipped", "reason": skip.reason, "faults": (), "attempts": 0}])
        return self._close("skipped", skip.source, Spend())

    def unreached(self, reason: str, *, retry: bool = True) -> "Rows":
        self.tables, self.variants, self.fingerprint = {}, [], None if retry else self.fingerprint
        self._add("rejected", [{"status": "failed", "reason": reason, "faults": (), "attempts": 0}])
        return self._close("failed", None, Spend())

    def ended(self, rounds: Rounds, failure: str = "", *, retry: bool = False) -> "Rows":
        """`failure` says why the rounds were cut short, if they were."""
        self.fingerprint = None if retry else self.fingerprint
        ranked = rounds.ranked()
        self._add("candidates", [_candidate_row(rank, one, rounds) for rank, one in enumerate(ranked, 1)])
        best = ranked[0].verdict if ranked else None
        row = {"query": best and best.query, "attempts": rounds.attempts, "model": self._model}
        status: Status = "failed" if failure else "unverified"
        if not failure and rounds.skip:
            status = "skipped"
            self._add("rejected", [row | {"status": status, "reason": rounds.skip.reason, "faults": ()}])
        elif best and best.ok and not failure:
            status = "verified"
            proof = {
                "score": ranked[0].score,
                "verified_by": best.verified_by,
                "slots_in_prompt": ranked[0].slots_in_prompt,
            }
            self._add("queries", [row | (self._gold or gold_columns(best)) | proof])
        else:
            faults = best.faults if best else ()
            reason = failure or f"{faults[0].kind}: {faults[0].detail}"
            self._add("rejected", [row | {"status": status, "reason": reason, "faults": faults}])
        return self._close(status, rounds.prepared.source, rounds.spend, best)

    def _close(self, status: Status, source: Dialogue | None, spend: Spend, best: Verdict | None = None) -> "Rows":
        self.status = status
        turns = list(enumerate(source.turns if source else ()))
        row = {
            "position": self.item.position,
            "digest": self.item.digest,
            "status": status,
            "turns": [{"speaker": turn.speaker, "text": turn.text} for _, turn in turns],
            "annotations": [{"turn": at, **asdict(slot)} for at, turn in turns for slot in turn.slots],
            "intents": [{"turn": at, **asdict(intent)} for at, turn in turns for intent in turn.intents],
            "logged_calls": [{"turn": at, **asdict(call)} for at, turn in turns for call in turn.calls],
            "today": source and source.today,
            "tools": source and (source.tools or None),
            "request": None if best is None or best.calls is None else _encode(best.calls).decode(),
            "requests": spend.requests,
            "prompt_tokens": spend.prompt_tokens,
            "completion_tokens": spend.completion_tokens,
            "usd": spend.usd,
            "unpriced_tokens": spend.unpriced_tokens,
            "file": self.item.file,
            "input_id": self.item.input_id,
            "fingerprint": self.fingerprint,
            "replaced": self.item.replaced,
            "in_english": None if self.item.replaced is None else self.item.in_english,
        }
        self._add("items", [row])
        return self

    def _add(self, table: str, rows: list[dict[str, Any]]) -> None:
        item, variant = self.item, self._variant
        names = {
            "id": variant_id(item.id, variant),
            "dialogue_id": item.dialogue_id,
            "split": item.split,
            "variant": variant,
        }
        self.tables[table] = _encode_lines([names | row for row in rows])


def joined(rows: Sequence[Rows]) -> dict[str, bytes]:
    every = [one for plain in rows for one in (plain, *plain.variants)]
    return {table: b"".join([one.tables.get(table, b"") for one in every]) for table in TABLES}


def gold_columns(verdict: Verdict) -> dict[str, Any]:
    slots = list(map(asdict, verdict.slots))
    return {
        "calls": _as_text(verdict.calls),
        "intent": verdict.intent or None,
        "slots": slots,
        "unchecked": [*verdict.unchecked],
    }


def stored_source(item: dict[str, Any]) -> Dialogue:
    """The source in a row of `items`."""

    def on_turn(column: str, at: int) -> list[dict[str, Any]]:
        return [mark for mark in item[column] or () if mark["turn"] == at]

    def slot(mark: dict[str, Any]) -> Slot:
        span = (mark["span"][0], mark["span"][1]) if mark["span"] else None
        return Slot(mark["name"], tuple(mark["values"]), mark["service"], span, mark["copied_from"])

    def intent(mark: dict[str, Any]) -> ActiveIntent:
        return ActiveIntent(mark["name"], mark["service"], mark["searches"], mark["takes"] and tuple(mark["takes"]))

    turns = tuple(
        Turn(
            turn["speaker"],
            turn["text"],
            tuple(map(slot, on_turn("annotations", at))),
            intents=tuple(map(intent, on_turn("intents", at))),
            calls=tuple(LoggedCall(one["name"], one["arguments"]) for one in on_turn("logged_calls", at)),
        )
        for at, turn in enumerate(item["turns"])
    )
    return Dialogue(item["dialogue_id"], turns, today=item["today"], tools=item["tools"] or "")


def stored_calls(text: str | None) -> list[CallAsJson] | None:
    """The calls in a cell of a `calls` column."""
    return None if text is None else [(call["name"], call["arguments"]) for call in msgspec.json.decode(text)]


def _as_text(calls: Sequence[Call] | None) -> str | None:
    return None if calls is None else _encode([call.as_json() for call in calls]).decode()


def _candidate_row(rank: int, candidate: Candidate, rounds: Rounds) -> dict[str, Any]:
    verdict = candidate.verdict
    return {
        "rank": rank,
        "query": verdict.query,
        "calls": _as_text(verdict.requested if verdict.faults and verdict.requested else verdict.calls),
        "faults": verdict.faults,
        "approval": verdict.approval,
        "overruled": verdict.overruled,
        "score": candidate.score,
        "attempt": rounds.attempt_of(candidate),
        "logprob": candidate.choice.logprob,
        "measures": [{"name": name, "value": value} for name, value in verdict.measures.items()],
    }

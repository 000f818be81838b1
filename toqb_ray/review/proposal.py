"""What accepting a text would store for a row, and all that speaks against it."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from toqb_ray.analysis.cases import Case
from toqb_ray.checks.verdict import Call, Fault, StatedSlot, Verdict
from toqb_ray.corpora.slots import span_in
from toqb_ray.errors import UsageError, nearest
from toqb_ray.store.manifest import GOLD
from toqb_ray.store.reviews.decisions import Decision, Row
from toqb_ray.store.reviews.overlay import run_row
from toqb_ray.tasks.domain_task import PreparedSource
from toqb_ray.tasks.rows import gold_columns, stored_calls


class _TypedCall(Struct, forbid_unknown_fields=True):
    name: Annotated[str, Meta(min_length=1)]
    arguments: dict[str, Any] = {}


class Proposal(Struct, frozen=True):
    decision: Decision
    row: Row
    """As `queries` would have it."""
    warnings: list[Fault]
    dropped: list[StatedSlot]
    """From the gold that the row has now."""


def has_own_gold(case: Case, prepared: PreparedSource) -> bool:
    """A meaning is its own gold, and a variant has its plain query's."""
    return not (prepared.gold_is_given or case.plain)


def propose(case: Case, prepared: PreparedSource, earlier: Decision | None, query: str, calls: str | None) -> Proposal:
    """`calls` are the reviewer's own, as typed. Without them the gold follows the query."""
    if not query.strip():
        raise UsageError("An empty query cannot be accepted.")
    query = case.query if query.split() == case.query.split() else query.strip()
    of_the_run = run_row(case.item, case.row)
    is_published = case.status == "verified" and query == case.query
    verdict = prepared.check_against(query, stored_calls(_known_calls(case, query, of_the_run)))
    gold = _columns(case.row if is_published else case.plain) or gold_columns(verdict)
    decision = Decision(case.id, case.item["digest"], 0, query, None, [], [*verdict.verified_by, "review"], None)
    decision = replace(decision, **gold, own_gold=bool(is_published and earlier and earlier.own_gold))

    def stored(decision: Decision) -> Row:
        return decision.laid_over(of_the_run, decision.digest, [])

    warnings = [] if is_published else _faults(case, prepared, query, verdict)
    if calls is not None and _as_json(typed := _read_gold(case, prepared, calls)) != _decoded(stored(decision)):
        own = replace(verdict, calls=tuple(_required_as_before(call, stored(decision)) for call in typed))
        decision = replace(decision, **gold_columns(own), own_gold=True)
        warnings += _disagreements(own, verdict, query, _slots(case.row) if is_published else [], prepared.call_names)
    names = {slot["name"] for slot in decision.slots}
    # No rule can tell whether the new text still gives what only a judge had found in the old one.
    lost = [] if decision.own_gold else [slot.name for slot in _slots(case.row)]
    unchecked = (name for name in [*(decision.unchecked or ()), *lost] if name not in names or case.plain)
    decision = replace(decision, unchecked=tuple(dict.fromkeys(unchecked)))
    row = stored(decision)
    return Proposal(decision, row, warnings, [slot for slot in _slots(case.row) if not _among(slot, _slots(row))])


def _known_calls(case: Case, query: str, of_the_run: Row) -> str | None:
    """A model found these, or the judge corrected them, so the source alone would not give them again."""
    of_this_text = (one.calls for one in case.options if one.query == query != case.query)
    known = [*of_this_text, case.row.get("calls"), of_the_run.get("calls"), *(one.calls for one in case.options)]
    return next(filter(None, known), None)


def _faults(case: Case, prepared: PreparedSource, query: str, verdict: Verdict) -> list[Fault]:
    """What the rules also hold against the published text has been overruled."""
    recorded = [case.row["faults"]] if case.status != "verified" and query == case.query else []
    recorded += (one.faults for one in case.options if one.query == query)
    found = [
        *(Fault(one["kind"], one["detail"], bool(one["certain"])) for faults in recorded for one in faults),
        *verdict.faults,
    ]
    settled: Sequence[Fault] = ()
    if case.status == "verified":
        settled = prepared.check_against(case.query, stored_calls(case.row["calls"])).faults
    return list({one.detail: one for one in found if one.certain or one not in settled}.values())


def _read_gold(case: Case, prepared: PreparedSource, text: str) -> tuple[Call, ...]:
    if not has_own_gold(case, prepared):
        raise UsageError("This row's gold follows from its source, and cannot be changed here.")
    try:
        calls = msgspec.json.decode(text, type=list[_TypedCall])
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f'The gold must be JSON, as in [{{"name": "…", "arguments": {{…}}}}]: {error}.') from None
    typed = prepared.as_gold([(call.name, call.arguments) for call in calls])
    tools = prepared.tools if prepared.call_names is None else {}
    for call in typed if tools else ():
        if call.name not in tools:
            raise UsageError(f"There is no tool {call.name!r}. {nearest(call.name, tools)}")
        if mistakes := [mistake for _, mistake in tools[call.name].mistakes(call.as_json()["arguments"])]:
            raise UsageError(f"The gold does not fit its tool: {'; '.join(mistakes)}.")
    return typed


def _required_as_before(call: Call, row: Row) -> Call:
    before = {slot.name: slot.required for slot in _slots(row)}
    arguments = (replace(one, required=before.get(one.slot, one.required)) for one in call.arguments)
    return replace(call, arguments=tuple(arguments))


def _disagreements(
    own: Verdict, by_rules: Verdict, query: str, vouched: list[StatedSlot], annotated: Sequence[str] | None
) -> Iterator[Fault]:
    for call in own.calls or ():
        if annotated is not None and call.name not in annotated:
            yield Fault("wrong_gold", f"The corpus has no call {call.name!r} in this dialogue.")
    for slot in own.slots:
        if not (_among(slot, [*by_rules.slots, *vouched]) or span_in(query, slot.value)):
            yield Fault("wrong_gold", f'The gold has "{slot.value}" for {slot.name}, which is not found in the query.')
    for slot in by_rules.slots:
        if not _among(slot, own.slots):
            yield Fault("wrong_gold", f'The query gives "{slot.value}" for {slot.name}, and the gold does not.')


def _among(slot: StatedSlot, slots: Sequence[StatedSlot]) -> bool:
    return any((one.name, one.value.casefold()) == (slot.name, slot.value.casefold()) for one in slots)


def _slots(row: Row) -> list[StatedSlot]:
    return [StatedSlot(**slot) for slot in row.get("slots") or ()]


def _columns(row: Row | None) -> dict[str, Any]:
    return {column: row[column] for column in GOLD} if row else {}


def _as_json(calls: Sequence[Call]) -> list[dict[str, Any]]:
    return [call.as_json() for call in calls]


def _decoded(row: Row) -> Any:
    return msgspec.json.decode(row["calls"] or "null")

"""What accepting a text would store for a row, and all that speaks against it."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from toqb_ray.analysis.cases import Case
from toqb_ray.checks.verdict import Call, Fault, StatedSlot, Verdict
from toqb_ray.corpora.slots import span_in
from toqb_ray.errors import UsageError, nearest
from toqb_ray.store.manifest import GOLD
from toqb_ray.store.reviews.decisions import Decision, Row, source_digest, status_of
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
    before = next((row for row in (case.row, of_the_run) if status_of(row) == "verified"), None)
    is_unchanged = case.status == "verified" and query == case.query
    verdict = prepared.check_against(query, stored_calls(_known_calls(case, query, of_the_run)))
    gold, doubts = (_gold_of(case.plain), []) if case.plain else _following(prepared, before, query, verdict)
    source, checks = source_digest(case.item["digest"], case.item["replaced"]), [*verdict.verified_by, "review"]
    decision = Decision(case.id, source, 0, query, None, verified_by=checks, run_query=None, **gold)
    decision = replace(decision, own_gold=bool(earlier and earlier.own_gold))

    def stored() -> Row:
        return decision.laid_over(of_the_run, source, map(asdict, case.options))

    if calls is not None and _as_json(typed := _read_gold(case, prepared, calls)) != _decoded(row := stored()):
        own = replace(verdict, calls=tuple(_required_as_before(call, row) for call in typed))
        unchecked = [name for name in row["unchecked"] or () if name not in {slot.name for slot in own.slots}]
        decision = replace(decision, **gold_columns(own) | {"unchecked": unchecked}, own_gold=True)
        doubts = list(_disagreements(own, verdict, query, _slots(case.row) if is_unchanged else []))
    row = stored()
    warnings = [*([] if is_unchanged else _faults(case, prepared, query, verdict)), *doubts, *_misfits(prepared, row)]
    return Proposal(decision, row, warnings, [slot for slot in _slots(case.row) if not _among(slot, _slots(row))])


def _following(prepared: PreparedSource, before: Row | None, query: str, verdict: Verdict) -> tuple[Row, list[Fault]]:
    """The gold of a text, given the row that was published before it. That may know more than the rules do."""
    if before is None or before["calls"] is None:
        return gold_columns(verdict), []
    if before["query"] == query:
        return _gold_of(before), []
    by_rules = prepared.check_against(before["query"], stored_calls(before["calls"]))
    unseen = [slot for slot in _slots(before) if not _among(slot, by_rules.slots)]
    if gold_columns(by_rules) == gold_columns(verdict):
        gone = (slot for slot in unseen if span_in(before["query"], slot.value) and not span_in(query, slot.value))
        return _gold_of(before), list(map(_not_in_the_query, gone))
    lost = [f'"{slot.value}" for {slot.name}' for slot in unseen]
    called = {call.name for call in by_rules.calls or ()}
    lost += (call["name"] for call in _decoded(before) if call["name"] not in called)
    doubt = Fault("wrong_gold", f"The rules cannot tell whether the gold should still have {', '.join(lost)}.")
    dropped = (slot.name for slot in _slots(before) if slot.name not in {one.name for one in verdict.slots})
    unchecked = tuple(dict.fromkeys([*verdict.unchecked, *dropped]))
    return gold_columns(replace(verdict, unchecked=unchecked)), [doubt] * bool(lost)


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


def _disagreements(own: Verdict, by_rules: Verdict, query: str, vouched: list[StatedSlot]) -> Iterator[Fault]:
    for slot in own.slots:
        if not (_among(slot, [*by_rules.slots, *vouched]) or span_in(query, slot.value)):
            yield _not_in_the_query(slot)
    for slot in by_rules.slots:
        if not _among(slot, own.slots):
            yield Fault("wrong_gold", f'The query gives "{slot.value}" for {slot.name}, and the gold does not.')


def _not_in_the_query(slot: StatedSlot) -> Fault:
    return Fault("wrong_gold", f'The gold has "{slot.value}" for {slot.name}, which is not found in the query.')


def _misfits(prepared: PreparedSource, row: Row) -> Iterator[Fault]:
    """The domain's tools may have changed since a reviewer wrote the gold."""
    known = prepared.tools if prepared.call_names is None else prepared.call_names
    for call in _decoded(row) or () if known and not prepared.gold_is_given else ():
        if call["name"] not in known:
            yield Fault("wrong_gold", f"The gold calls {call['name']!r}, which is not among {', '.join(known)}.")


def _among(slot: StatedSlot, slots: Sequence[StatedSlot]) -> bool:
    return any((one.name, one.value.casefold()) == (slot.name, slot.value.casefold()) for one in slots)


def _slots(row: Row) -> list[StatedSlot]:
    return [StatedSlot(**slot) for slot in row.get("slots") or ()]


def _gold_of(row: Row) -> Row:
    return {column: row[column] for column in GOLD}


def _as_json(calls: Sequence[Call]) -> list[dict[str, Any]]:
    return [call.as_json() for call in calls]


def _decoded(row: Row) -> Any:
    return msgspec.json.decode(row["calls"] or "null")

"""Reading a row, and saving a decision on it.

A decision names its row and carries a digest of all that the reviewer was shown. If the row is no longer so, whether
by a run, another tab or another reviewer, nothing is saved.
"""

import time
from functools import lru_cache
from typing import get_args

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.analysis.cases import Case, cases_in
from toqb_ray.checks.verdict import FaultKind
from toqb_ray.errors import UsageError
from toqb_ray.ids import digest
from toqb_ray.review.output import LiveOutput
from toqb_ray.review.proposal import Proposal, has_own_gold, propose
from toqb_ray.review.queue import RowName
from toqb_ray.store.reviews.decisions import Decision, save_decision, source_digest
from toqb_ray.store.reviews.sample import draw_sample, sample_size, standing
from toqb_ray.tasks.domain import Domain
from toqb_ray.tasks.domain_task import DomainTask, PreparedSource
from toqb_ray.tasks.kinds import parse_domain, task_for
from toqb_ray.tasks.rows import stored_source
from toqb_ray.tasks.task import Skip

KINDS = [kind for kind in get_args(FaultKind) if kind != "unjudged"]


class RowChanged(UsageError):
    def __init__(self) -> None:
        super().__init__("Nothing was saved, because this row has changed since it was shown. Here it is as it is now.")


class Shown(Struct, frozen=True):
    case: Case
    prepared: PreparedSource | Skip
    decision: Decision | None
    """The one that stands."""
    variants: int
    seen: str

    @property
    def name(self) -> RowName:
        return RowName(self.case.domain, self.case.id)

    @property
    def gold_is_editable(self) -> bool:
        return not isinstance(self.prepared, Skip) and has_own_gold(self.case, self.prepared)

    def proposal(self, query: str | None = None, calls: str | None = None) -> Proposal:
        if isinstance(self.prepared, Skip):
            raise UsageError(f"Today's checks find {self.prepared.reason}. Run again before accepting this row.")
        return propose(self.case, self.prepared, self.decision, self.case.query if query is None else query, calls)


def read_row(output: LiveOutput, row: RowName) -> Shown | None:
    if (family := output.family(*row)) is None:
        return None
    tables = {table: frame.to_dicts() for table, frame in family.items()}
    if not (item := next((one for one in tables["items"] if one["id"] == row.id), None)):
        return None
    definition = output.manifest.domains[row.domain].definition
    prepared = _task(msgspec.json.encode(definition)).prepare(stored_source(item))
    if not (cases := cases_in(row.domain, tables, [row.id], () if isinstance(prepared, Skip) else prepared.arguments)):
        return None
    [case] = cases
    decision = standing(output.rows[row.domain].filter(id=row.id), output.decisions[row.domain]).get(row.id)
    variants = 0 if item["variant"] else len(tables["queries"]) - (case.status == "verified")
    state = [case.row, case.plain and case.plain["query"], case.lines, case.options, decision is None]
    return Shown(case, prepared, decision, variants, digest(output.store.root, row, definition, state))


def as_seen(output: LiveOutput, row: RowName, seen: str) -> Shown:
    if (shown := read_row(output, row)) is None or shown.seen != seen:
        raise RowChanged
    return shown


def accept(output: LiveOutput, shown: Shown, query: str | None, calls: str | None, at_random: bool = False) -> None:
    _decide(output, shown, shown.proposal(query, calls).decision, at_random)


def reject(output: LiveOutput, shown: Shown, fault: str, at_random: bool = False) -> None:
    if fault not in KINDS:
        raise UsageError(f"{fault!r} is no kind of fault.")
    case = shown.case
    source = source_digest(case.item["digest"], case.item["replaced"])
    _decide(output, shown, Decision(case.id, source, 0, case.query, fault, [], [], None), at_random)


def undo(output: LiveOutput, shown: Shown) -> None:
    if (last := shown.decision) is None:
        raise RowChanged
    earlier = (one for one in _history(output, shown.name) if one.time == last.follows)
    _save(output, shown.name, next(earlier, replace(last, withdrawn=True, follows=None)))


def _decide(output: LiveOutput, shown: Shown, decision: Decision, at_random: bool) -> None:
    earlier, options = shown.decision, shown.case.options
    run_query = options[0].query if options else None
    if earlier and earlier.run_query and not decision.fault:
        run_query = earlier.run_query  # the run's later text lay under the reviewer's, unread
    domain, id = shown.name
    sample = draw_sample(output.rows[domain], output.decisions[domain], sample_size(output.store))
    at_random = at_random and id in sample.ids
    decision = replace(decision, run_query=run_query, at_random=at_random, reaches=sample.reached_by(id, at_random))
    if earlier:
        at_random, reaches = at_random or earlier.at_random, tuple({*earlier.reaches, *decision.reaches})
        decision = replace(decision, at_random=at_random, reaches=reaches, follows=earlier.time)
    _save(output, shown.name, decision)


def _save(output: LiveOutput, row: RowName, decision: Decision) -> None:
    """It saves and then looks, so of two reviewers who decide a row at once, at least one sees the other."""
    known = {one.time for one in _history(output, row)}
    known.add(own := _save_last(output, row, decision))
    output.refresh()
    if rivals := [one for one in _history(output, row) if one.time not in known]:
        if output.decisions[row.domain][row.id].time == own:
            _save_last(output, row, max(rivals, key=lambda one: one.time))
        raise RowChanged


def _save_last(output: LiveOutput, row: RowName, decision: Decision) -> float:
    """Another reviewer's clock may be ahead."""
    moment = max([time.time(), *(one.time + 0.001 for one in _history(output, row))])
    save_decision(output.store, row.domain, replace(decision, time=moment))
    return moment


def _history(output: LiveOutput, row: RowName) -> list[Decision]:
    return [one for one in output.history[row.domain] if one.id == row.id]


@lru_cache(64)
def _task(definition: bytes) -> DomainTask[Domain]:
    return task_for(parse_domain(msgspec.json.decode(definition), "The manifest"))

"""Checking given queries by the rules. A query's result depends on no other, so any process can check any group.

A query may have its source's original personal data, or the stand-ins that a run with the same key gave it. Both are
checked with stand-ins, and the ruling is then put back into the query's own words.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.verdict import Fault, Verdict
from toqb_ray.corpora.dialogue import Dialogue, bare
from toqb_ray.ids import digest
from toqb_ray.privacy.pseudonymiser import Pseudonymiser, in_groups, without_personal_id
from toqb_ray.privacy.replacement.replacements import Replacements, edited
from toqb_ray.tasks.domain import Domain
from toqb_ray.tasks.domain_task import AnyTask, PreparedSource, text_digest
from toqb_ray.tasks.kinds import task_for
from toqb_ray.tasks.task import Skip
from toqb_ray.tasks.verify.sources import SourcedQuery

_PREPARED_KEPT, _REPLACEMENTS_KEPT = 1024, 20_000

QueryGroup = list[SourcedQuery]


class Ruling(Struct, frozen=True, omit_defaults=True):
    """A line of `toqb verify`."""

    dialogue_id: str
    query: str | None
    ok: bool
    faults: tuple[Fault, ...]
    id: str = ""
    """The item's, where a dialogue has several."""
    calls: list[dict[str, Any]] | None = None
    """The gold of a query that passes, where there is any."""
    unchecked: tuple[str, ...] = ()
    measures: dict[str, float] = {}

    def restored(self, undoing: Replacements | None) -> "Ruling":
        """With the query's original values in its gold and its faults, in place of their stand-ins."""
        if not undoing:
            return self
        faults = tuple(replace(fault, detail=undoing.in_text(fault.detail)) for fault in self.faults)
        calls = self.calls and [call | {"arguments": undoing.in_json(call["arguments"])} for call in self.calls]
        return replace(self, faults=faults, calls=calls)


class QueryToJudge(Struct, frozen=True):
    """A query with no certain fault. It and its source have stand-ins."""

    source: Dialogue
    query: str
    unwrapped: str
    """The query as the checks clean it, by which the judge's result is found."""
    undoing: Replacements | None
    dialogue_id: str
    digest: str
    """Both as a run's row has them, so that `forget` finds the judge's answers."""


class CheckedQuery(Struct, frozen=True):
    ruling: Ruling
    """The rules'. It has yet to be `restored` only if the query goes on to the judge."""
    to_judge: QueryToJudge | None = None
    may_need_a_key: bool = False
    """Its user gave personal data, and it has neither that nor this key's stand-ins."""
    from_a_run: bool = False


def grouped(queries: Iterable[SourcedQuery]) -> Iterable[QueryGroup]:
    """A group's sources are searched for personal data together."""
    return in_groups(queries, lambda one: digest(one.key.name))


@dataclass(frozen=True)
class QueryChecker:
    """Its caches are not fields, so `dataclasses.replace` gives a copy that can be sent to another process."""

    domain: Domain
    pseudonymiser: Pseudonymiser | None
    has_a_judge: bool

    def check(self, groups: Sequence[QueryGroup]) -> list[CheckedQuery]:
        checked: list[CheckedQuery] = []
        for group in groups:
            self._find_personal_data(group)
            checked += map(self._check, group)
        return checked

    @cached_property
    def task(self) -> AnyTask:
        return task_for(self.domain)

    @cached_property
    def _prepare(self) -> Callable[[Dialogue], PreparedSource | Skip]:
        return lru_cache(_PREPARED_KEPT)(self.task.prepare)

    @cached_property
    def _replacements(self) -> dict[Dialogue, Replacements]:
        return {}

    def _find_personal_data(self, group: QueryGroup) -> None:
        if self.pseudonymiser:
            known = self._replacements
            if len(known) >= _REPLACEMENTS_KEPT:
                known.clear()
            new = list(dict.fromkeys(one.record for one in group if one.record and one.record not in known))
            found = self.pseudonymiser.find([(record, self.task.personal_data) for record in new])
            known.update(zip(new, (one.replacements for one in found), strict=True))

    def _check(self, given: SourcedQuery) -> CheckedQuery:
        if isinstance(source := given.source, Fault):
            return CheckedQuery(_ruling(given, Verdict("", (source,))))
        query, undoing, may_need_a_key, original = given.query or "", None, False, source
        if self.pseudonymiser and given.record:
            replacements = self._replacements[given.record]
            source, edits = replacements.in_dialogue(source), replacements.edits(query)
            query = edited(query, edits)
            if edits:
                undoing = replacements.undoing({edit.value for edit in edits})
            else:
                may_need_a_key = _user_turns_differ(source, original) and not replacements.undoing().edits(query)
            if self.has_a_judge:  # the query is sent away, and may hold personal data that its source does not
                query = self.pseudonymiser.in_query(query, source, replacements, self.task.personal_data)

        if isinstance(prepared := self._prepare(source), Skip):
            verdict = Verdict("", (Fault("invented", f"The source has {prepared.reason}.", certain=True),))
        else:
            verdict = prepared.check(query, False).without_inferred()
        ruling = _ruling(given, verdict)
        if self.has_a_judge and not verdict.refuted:
            name = (without_personal_id(original) if self.pseudonymiser else original).id
            to_judge = QueryToJudge(source, query, verdict.query, undoing, name, text_digest(original))
            return CheckedQuery(ruling, to_judge, may_need_a_key, given.from_a_run)
        return CheckedQuery(ruling.restored(undoing), None, may_need_a_key, given.from_a_run)


def _user_turns_differ(one: Dialogue, other: Dialogue) -> bool:
    return any(ours != theirs for ours, theirs in zip(one.turns, other.turns, strict=True) if ours.speaker != "system")


def _ruling(given: SourcedQuery, verdict: Verdict) -> Ruling:
    name, item = given.key.name, given.key.item
    item = item if bare(name) in bare(item) and item != name else ""
    calls = [call.as_json() for call in verdict.calls] if verdict.ok and verdict.calls is not None else None
    return Ruling(name, given.query, verdict.ok, verdict.faults, item, calls, verdict.unchecked, verdict.measures)

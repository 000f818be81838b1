"""`toqb verify`. With a model, the queries go before the judge as a run's candidates do, in this process."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from toqb_ray.checks.verdict import Fault, Verdict
from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.corpora.files import find_files
from toqb_ray.corpora.io.rows import Row
from toqb_ray.errors import UsageError
from toqb_ray.llm.spend import Spend
from toqb_ray.privacy.key import KEY_VARIABLE
from toqb_ray.store.manifest import PlantedFaults
from toqb_ray.tasks.domain_files import DomainSource, fetched_input, load_domain
from toqb_ray.tasks.domain_task import item_of
from toqb_ray.tasks.kinds import task_for
from toqb_ray.tasks.personal_data import pseudonymiser_for
from toqb_ray.tasks.verify.rulings import (
    QueryRow,
    Ruling,
    cases_with_stand_ins,
    checked,
    in_its_own_words,
    read_cases,
    ruling_of,
)

if TYPE_CHECKING:
    from toqb_ray.engine.progress import Watcher


_WITH_NO_JUDGE = {"output", "personal_data"}
_FOR_A_KEY = "Give that run's --output, whose key makes the same stand-ins again."


class _Outcome(msgspec.Struct):
    """Of a row of `candidates`."""

    id: str
    query: str
    faults: tuple[Fault, ...]
    calls: str | None


class Verification:
    """Iterating gives a ruling a row, in order. With a judge, all are bought first."""

    def __init__(
        self,
        domain: DomainSource,
        paths: Sequence[str],
        rows: Sequence[Row] | None,
        given: Mapping[str, Any],
        watcher: "Watcher",
    ) -> None:
        self.spend, self.stopped = Spend(), ""
        self.planted: PlantedFaults | None = None
        self._task, self._note = (task := task_for(load_domain(domain))), watcher.note
        has_a_judge, output = bool(given.get("model")), given.get("output")
        if not has_a_judge and (named := [name for name in given.keys() - _WITH_NO_JUDGE if given[name] is not None]):
            raise UsageError(f"{min(named).replace('_', '-')} is for a judge. Name one with --model.")
        paths = paths or (fetched_input([task.domain]) if task.own_records(0) is None else ())
        cases = read_cases(task, paths, rows, watcher.note)
        if pseudonymiser := pseudonymiser_for(given.get("personal_data"), find_files(paths), output):
            cases = cases_with_stand_ins(cases, task.personal_data, pseudonymiser, has_a_judge)
        self._lacks_a_key = not ((pseudonymiser and pseudonymiser.store) or os.environ.get(KEY_VARIABLE))
        self._checked: Iterable[tuple[QueryRow, Verdict]] = checked(task, cases)
        self._numbers: dict[Dialogue, str] = {}
        self._outcomes: dict[tuple[str, str], _Outcome] = {}
        if has_a_judge:
            self._checked = list(self._checked)
            self._judge(given, watcher)

    def __iter__(self) -> Iterator[Ruling]:
        has_warned = False
        for case, verdict in self._checked:
            ruling = self._ruling(case, verdict)
            if case.may_need_a_key and self._lacks_a_key and not (ruling.ok or has_warned):
                if "verified_by" in case.row:
                    raise UsageError(f"These queries are a run's, and their sources have personal data. {_FOR_A_KEY}")
                self._note(f"If a run wrote these queries, they have its stand-ins for personal data. {_FOR_A_KEY}")
                has_warned = True
            yield in_its_own_words(case, ruling)

    def _ruling(self, case: QueryRow, verdict: Verdict) -> Ruling:
        if not self._numbers or isinstance(case.source, Verdict) or verdict.refuted:
            return ruling_of(case, verdict)
        if outcome := self._outcomes.get((self._numbers[case.source], verdict.query)):
            calls = None if outcome.faults or outcome.calls is None else msgspec.json.decode(outcome.calls)
            return replace(ruling_of(case, replace(verdict, faults=outcome.faults)), calls=calls)
        return ruling_of(case, Verdict("", (Fault("unjudged", self.stopped or "The judge was not reached."),)))

    def _judge(self, given: Mapping[str, Any], watcher: "Watcher") -> None:
        # The rules alone need none of these, and start sooner without them.
        from toqb_ray.engine.local_run import run_here
        from toqb_ray.engine.preflight import draft_job
        from toqb_ray.settings import load_settings
        from toqb_ray.store.objects.locations import absolute

        settings, task = load_settings(None, given), self._task
        if not settings.judge_model:
            raise UsageError("verify takes a model only as its judge. Drop `judge: none`, or the model.")
        queries: dict[Dialogue, dict[str, None]] = {}
        for case, verdict in self._checked:
            if isinstance(case.source, Dialogue) and not verdict.refuted:
                queries.setdefault(case.source, {})[case.query] = None
        self._numbers = {source: str(number) for number, source in enumerate(queries)}
        # One item a source, so that its queries share one extraction.
        entries = [
            (task.name, replace(item_of(name, source), id=name, position=int(name), queries=tuple(queries[source])))
            for source, name in self._numbers.items()
        ]
        job = draft_job(settings, [task], settings.output and absolute(settings.output))
        done = run_here(settings, job, entries, watcher, tries_judge=True)
        failure = done.judge.failure and f"{done.judge.failure} Name a stronger --model."
        self.spend, self.stopped, self.planted = done.spend, failure or done.stopped, done.judge.of(task.name)
        if not failure:
            outcomes = msgspec.convert(done.rows.whole("candidates").to_dicts(), list[_Outcome])
            self._outcomes = {(one.id, one.query): one for one in outcomes}

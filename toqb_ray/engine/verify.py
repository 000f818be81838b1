"""`toqb verify`. With a model, the queries go before the judge as a run's candidates do, in this process."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from toqb_ray.checks.verdict import Fault, Verdict
from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.corpora.io.rows import Row
from toqb_ray.errors import UsageError
from toqb_ray.llm.spend import Spend
from toqb_ray.store.manifest import PlantedFaults
from toqb_ray.tasks.audit import QueryRow, Ruling, checked, read_cases, ruling_of
from toqb_ray.tasks.domain_files import load_domain
from toqb_ray.tasks.domain_task import item_of
from toqb_ray.tasks.kinds import task_for

if TYPE_CHECKING:
    from toqb_ray.engine.progress import Watcher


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
        domain: str,
        paths: Sequence[str],
        rows: Sequence[Row] | None,
        given: Mapping[str, Any],
        watcher: "Watcher",
    ) -> None:
        self.spend, self.stopped = Spend(), ""
        self.planted: PlantedFaults | None = None
        self._task = task_for(load_domain(domain))
        self._checked: Iterable[tuple[QueryRow, Verdict]] = checked(
            self._task, read_cases(self._task, paths, rows, watcher.note)
        )
        self._numbers: dict[Dialogue, str] = {}
        self._outcomes: dict[tuple[str, str], _Outcome] = {}
        if given.get("model"):
            self._checked = list(self._checked)
            self._judge(given, watcher)
        elif named := [name for name, value in given.items() if value is not None]:
            raise UsageError(f"{named[0].replace('_', '-')} is for a judge. Name one with --model.")

    def __iter__(self) -> Iterator[Ruling]:
        for case, verdict in self._checked:
            if not self._numbers or isinstance(case.source, Verdict) or verdict.refuted:
                yield ruling_of(case, verdict)
            elif outcome := self._outcomes.get((self._numbers[case.source], verdict.query)):
                calls = None if outcome.faults or outcome.calls is None else msgspec.json.decode(outcome.calls)
                yield replace(ruling_of(case, replace(verdict, faults=outcome.faults)), calls=calls)
            else:
                yield ruling_of(case, Verdict("", (Fault("unjudged", self.stopped or "The judge was not reached."),)))

    def _judge(self, given: Mapping[str, Any], watcher: "Watcher") -> None:
        # The rules alone need none of these, and start sooner without them.
        from toqb_ray.engine.local_run import run_here
        from toqb_ray.engine.preflight import draft_job
        from toqb_ray.settings import load_settings
        from toqb_ray.store.locations import absolute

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

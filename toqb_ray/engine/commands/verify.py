"""`toqb verify`. The rules run here, or as Ray tasks for a large input. A judge is then asked as in a run."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace as copied
from itertools import chain
from statistics import median
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from toqb_ray.checks.verdict import Fault
from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.corpora.files import find_files
from toqb_ray.corpora.io.rows import Row, read_rows
from toqb_ray.errors import UsageError
from toqb_ray.llm.spend import Spend
from toqb_ray.privacy.key import given_key
from toqb_ray.store.manifest import PlantedFaults
from toqb_ray.tasks.domain_files import DomainSource, fetched_input, load_domain
from toqb_ray.tasks.domain_task import item_of
from toqb_ray.tasks.kinds import task_for
from toqb_ray.tasks.personal_data import pseudonymiser_for
from toqb_ray.tasks.task import Item
from toqb_ray.tasks.verify.rulings import CheckedQuery, QueryChecker, QueryGroup, QueryToJudge, Ruling, grouped
from toqb_ray.tasks.verify.sources import COLUMNS, SourcedQuery, read_queries

if TYPE_CHECKING:
    from toqb_ray.engine.progress import Watcher

SAMPLE_SECONDS, SAMPLE_GROUPS = 1.0, 5
"""The least that is checked in this process, to learn how long the rest would take."""
RAY_SECONDS = 8.0
"""About what Ray takes to start, load its workers and stop. More cores have to save more than that."""
_TASK_SECONDS = 1.0
"""The work in one Ray task, each of which compiles the rules anew."""

_WITH_NO_JUDGE = {"output", "personal_data"}
_FOR_A_KEY = "Give that run's --output, whose key makes the same stand-ins again."
_OF_A_RUN = f"These queries are a run's, and their sources have personal data. {_FOR_A_KEY}"


class _JudgedCandidate(msgspec.Struct):
    """A row of `candidates`."""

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
        queries: str | Sequence[Row] | None,
        given: Mapping[str, Any],
        watcher: "Watcher",
    ) -> None:
        """`queries` is a file, its rows, or None for the input's references. `given` has a run file's keys."""
        self.spend, self.stopped = Spend(), ""
        self.planted: PlantedFaults | None = None
        rows = read_rows(queries, COLUMNS) if isinstance(queries, str) else queries
        self._task, self._note = (task := task_for(load_domain(domain))), watcher.note
        has_a_judge = bool(given.get("model"))
        if not has_a_judge and (named := [name for name in given.keys() - _WITH_NO_JUDGE if given[name] is not None]):
            raise UsageError(f"{min(named).replace('_', '-')} is for a judge. Name one with --model.")
        paths = paths or (fetched_input([task.domain]) if task.own_records(0) is None else ())
        pseudonymiser = pseudonymiser_for(given.get("personal_data"), given.get("output"), find_files(paths))
        self._lacks_a_key = not ((pseudonymiser and pseudonymiser.store) or given_key())
        groups = deque(grouped(read_queries(task, paths, rows, watcher.note)))
        checker = QueryChecker(task.domain, pseudonymiser, has_a_judge)
        self._checked: Iterable[CheckedQuery] = _check(checker, groups, watcher.note)
        self._judged: dict[tuple[Dialogue, str], _JudgedCandidate] = {}
        if has_a_judge:
            self._checked = list(self._checked)
            if self._lacks_a_key and any(
                one.may_need_a_key and one.from_a_run and not one.ruling.ok for one in self._checked
            ):
                raise UsageError(_OF_A_RUN)  # before any ruling is bought
            self._judge([one.to_judge for one in self._checked if one.to_judge], given, watcher)

    def __iter__(self) -> Iterator[Ruling]:
        has_warned = False
        for one in self._checked:
            ruling = self._judges_ruling(one.ruling, one.to_judge) if one.to_judge else one.ruling
            if one.may_need_a_key and self._lacks_a_key and not (ruling.ok or has_warned):
                if one.from_a_run and not self._judged:
                    raise UsageError(_OF_A_RUN)
                self._note(f"If a run wrote these queries, they have its stand-ins for personal data. {_FOR_A_KEY}")
                has_warned = True
            yield ruling

    def _judges_ruling(self, by_rules: Ruling, asked: QueryToJudge) -> Ruling:
        if not (judged := self._judged.get((asked.source, asked.unwrapped))):
            fault = Fault("unjudged", self.stopped or "The judge was not reached.")
            return Ruling(by_rules.dialogue_id, by_rules.query, False, (fault,), by_rules.id)
        calls = None if judged.faults or judged.calls is None else msgspec.json.decode(judged.calls)
        return replace(by_rules, ok=not judged.faults, faults=judged.faults, calls=calls).restored(asked.undoing)

    def _judge(self, asked: Sequence[QueryToJudge], given: Mapping[str, Any], watcher: "Watcher") -> None:
        # The rules alone need none of these, and start sooner without them.
        from toqb_ray.engine.local_run import run_here
        from toqb_ray.engine.preflight import draft_job
        from toqb_ray.settings import load_settings
        from toqb_ray.store.objects.locations import absolute

        settings, task = load_settings(None, given), self._task
        if not settings.judge_model:
            raise UsageError("verify takes a model only as its judge. Drop `judge: none`, or the model.")
        # One item a source, so that its queries share one extraction. Its id can be no dialogue's.
        by_source: dict[Dialogue, list[QueryToJudge]] = {}
        for one in asked:
            by_source.setdefault(one.source, []).append(one)
        sources = {f"verify#{at}": source for at, source in enumerate(by_source)}
        entries = [(task.name, _item(name, at, by_source[source])) for at, (name, source) in enumerate(sources.items())]
        job = draft_job(settings, [task], settings.output and absolute(settings.output))
        done = run_here(settings, job, entries, watcher, tries_judge=True)
        failure = done.judge.failure and f"{done.judge.failure} Name a stronger --model."
        self.spend, self.stopped, self.planted = done.spend, failure or done.stopped, done.judge.of(task.name)
        if not failure:
            judged = msgspec.convert(done.rows.whole("candidates").to_dicts(), list[_JudgedCandidate])
            self._judged = {(sources[one.id], one.query): one for one in judged}


def _item(name: str, position: int, asked: Sequence[QueryToJudge]) -> Item:
    first, queries = asked[0], tuple(dict.fromkeys(one.query for one in asked))
    item = replace(item_of(name, first.source), dialogue_id=first.dialogue_id, digest=first.digest)
    return replace(item, id=name, position=position, queries=queries)


def _check(checker: QueryChecker, left: deque[QueryGroup], note: Callable[[str], None]) -> Iterator[CheckedQuery]:
    """A query's cost varies a hundredfold with its length and its personal data, so the first few are timed."""
    seconds_each: list[float] = []
    spent = 0.0
    while left and (spent < SAMPLE_SECONDS or len(seconds_each) < SAMPLE_GROUPS):
        wall, cpu = time.perf_counter(), time.process_time()
        checked = checker.check([left.popleft()])
        # Time spent waiting for a busy machine, or on several cores already, is not time that Ray could save.
        spent += (seconds := min(time.perf_counter() - wall, time.process_time() - cpu))
        seconds_each.append(seconds / len(checked))
        yield from checked
    # The median leaves out what is paid only once, such as loading the model that finds names.
    seconds = median(seconds_each) * sum(map(len, left)) if left else 0
    if seconds > RAY_SECONDS and (checked := _check_on_ray(checker, list(chain(*left)), seconds, note)):
        yield from checked
    else:
        yield from (one for group in left for one in checker.check([group]))


def _check_on_ray(
    checker: QueryChecker, queries: list[SourcedQuery], seconds: float, note: Callable[[str], None]
) -> list[CheckedQuery]:
    """Empty if Ray fails, or would save no time on these `seconds` of work.

    It returns a list, so that no Ray of ours is running while the caller's code is.
    """
    from toqb_ray.engine.cluster.session import free_cpus, ray_session

    cpus = min(free_cpus(), math.ceil(seconds / _TASK_SECONDS) + 1)
    if cpus < 2 or seconds - seconds / cpus <= RAY_SECONDS:
        return []
    # A dialogue's queries go together, so that it is parsed and searched for personal data only once.
    places = {one.key.name: at for at, one in enumerate(queries)}
    order = sorted(range(len(queries)), key=lambda at: places[queries[at].key.name])
    groups = list(grouped(queries[at] for at in order))
    size = math.ceil(len(groups) / max(seconds / _TASK_SECONDS, cpus))
    tasks = (groups[at : at + size] for at in range(0, len(groups), size))
    try:
        with ray_session(None, cpus):
            from toqb_ray.engine.cluster.tasks import map_on_ray

            checked = list(chain.from_iterable(map_on_ray(QueryChecker.check, copied(checker), tasks)))
    except Exception as error:  # Ray only saves time, and an error in the checks themselves comes again without it
        note(f"Checking the rest on one core, since Ray failed: {error}")
        return []
    return [one for _, one in sorted(zip(order, checked, strict=True), key=lambda pair: pair[0])]

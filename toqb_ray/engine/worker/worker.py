"""A worker: it takes the items of a few partitions through their rounds, and reports to the driver.

- Every item of an open partition ends with rows: one that raises, or that a stop cuts short, gets a `failed` row.
- A partition's answers are all in the journal before its rows are written.
- The store is used only from threads, so `exchange` answers the driver even while the store hangs.
- It only writes new files. The driver decides whether they are committed.
"""

import asyncio
import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from toqb_ray.engine.event_loop import wait_at_most
from toqb_ray.engine.job import (
    Assignment,
    FinishedPartition,
    Job,
    JudgeReport,
    WorkerCommand,
    WorkerReport,
    WorkerTotals,
)
from toqb_ray.engine.worker.partition import OpenPartition
from toqb_ray.engine.worker.permits import Halted, LimiterCall, Permits
from toqb_ray.engine.worker.ruling_group import RulingGroup
from toqb_ray.engine.worker.sender import NoAnswer, RequestSender
from toqb_ray.errors import DamagedFile, StoreError
from toqb_ray.ids import PLAIN, variant_id
from toqb_ray.store.journal import AnswersByKey
from toqb_ray.store.objects.protocol import Store
from toqb_ray.tasks.rounds.bundles import Bundle, may_share_a_request
from toqb_ray.tasks.rounds.item_rounds import Rounds
from toqb_ray.tasks.rounds.sampling import SamplingEstimator
from toqb_ray.tasks.rows import Rows
from toqb_ray.tasks.task import Skip

T = TypeVar("T")

_NOT_REACHED = "not answered yet: the run stopped first"
_IN_A_BATCH = "not answered yet: it waits for a batch"

_MOST_ITEMS_HELD, _MOST_ITEMS_OPEN = 40_000, 8192
_FEWEST_ITEMS_AHEAD = 256
"""Enough to go on with while the next partition is read."""
_ISOLATED_GROUP, _TRIAL_GROUP = 64, 12
_TRIAL_SECONDS = 1.5
"""Under a quota, the judge's trial may start this many seconds' worth of items, or the quota would stand idle."""
_LONGEST_TURN = 0.002
"""Seconds of starting items. A longer pause would make the permits that are due leave in a bunch."""
_SAVING_SECONDS = 1.0
"""What a hard kill can lose, with the time of one write."""
_RETRY_SECONDS, _POLL_SECONDS = 1.0, 0.25


class Worker:
    def __init__(self, job: Job, name: str, limiter: LimiterCall, store: Store, journal: Store) -> None:
        """`store` has the plans and gets the rows. It is `journal` too, unless the rows are not to be kept."""
        self._job, self._store, self._journal = job, store, journal
        self._command = WorkerCommand()
        self._tally, self._rulings = WorkerTotals(), JudgeReport()
        self._permits = Permits(name, job.endpoint_states, limiter, self._cannot_save)
        self._sender = RequestSender(job, self._permits, self._tally)
        self._estimators: dict[str, SamplingEstimator] = defaultdict(SamplingEstimator)
        self._open: list[OpenPartition] = []
        self._finished: list[FinishedPartition] = []
        self._held = self._unstarted = 0
        self._opening: tuple[int, ...] = ()
        self._store_trouble = self._fatal = ""
        self._deadline = math.inf
        self._starting = asyncio.Lock()
        self._news, self._commanded, self._stopping = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._background: set[asyncio.Task[None]] = set()
        self._in_background(self._permits.keep_claiming())
        self._in_background(self._keep_saving())

    async def exchange(self, command: WorkerCommand) -> WorkerReport:
        """Take the driver's command. Returns when there is news, or after a moment with none."""
        self._apply(command)
        await wait_at_most(self._news, command.report_within)
        self._news.clear()
        for task in [task for task in self._background if task.done()]:
            self._background.remove(task)
            task.result()  # a worker whose background task has failed must not look healthy
        return self._report()

    def wake(self) -> None:
        self._news.set()

    async def close(self) -> None:
        tasks = [*self._background, *(item_task for opened in self._open for item_task in opened.item_tasks)]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._sender.close()

    def _in_background(self, task: Coroutine[Any, Any, None]) -> None:
        self._background.add(asyncio.create_task(task))

    def _apply(self, command: WorkerCommand) -> None:
        self._command = command
        self._commanded.set()
        if assignment := command.assignment:
            self._held += assignment.size
            self._unstarted += assignment.size
            self._in_background(self._work(assignment))
        if command.halt:
            self._permits.halt(command.halt)
        if command.grace is not None and time.monotonic() + command.grace < self._deadline:
            self._deadline = time.monotonic() + command.grace
            self._stopping.set()
            asyncio.get_running_loop().call_later(command.grace, self._give_up_requests)

    def _give_up_requests(self) -> None:
        for item_task in (item_task for opened in self._open for item_task in opened.item_tasks):
            item_task.cancel()

    def _report(self) -> WorkerReport:
        statuses: dict[str, Counter[str]] = defaultdict(Counter)
        for opened in self._open:
            for name, counts in opened.statuses.items():
                statuses[name].update(counts)
        finished, rulings, self._finished, self._rulings = self._finished, self._rulings, [], JudgeReport()
        return WorkerReport(
            replace(self._tally, trouble=self._cannot_save() or self._store_trouble or self._tally.trouble),
            finished,
            self._wants_more(),
            rulings,
            dict(statuses),
            self._opening,
            sum(len(opened.journal.unsaved) for opened in self._open),
            self._permits.halted,
            self._fatal,
        )

    def _wants_more(self) -> bool:
        has_room = self._held < _MOST_ITEMS_HELD and sum(len(one.item_tasks) for one in self._open) < _MOST_ITEMS_OPEN
        return has_room and self._unstarted <= max(_FEWEST_ITEMS_AHEAD, self._permits.queue_target)

    def _cannot_save(self) -> str:
        return next(filter(None, (opened.journal.trouble for opened in self._open)), "")

    async def _work(self, assignment: Assignment) -> None:
        opened, shards = None, {}
        try:
            opened = await self._retrying(lambda: OpenPartition(self._job, assignment, self._store, self._journal))
            self._open.append(opened)
            await self._answer(opened)
            await opened.journal.flush()
            while opened.journal.unsaved:
                await asyncio.sleep(_POLL_SECONDS)
            if not self._command.discard:
                shards = await self._retrying(opened.write)
        except DamagedFile as error:
            self._fatal = str(error)
        if opened:
            await opened.journal.compact()
            self._open.remove(opened)
        self._finished.append(opened.finished(shards) if opened else FinishedPartition(assignment.partition.index))
        self._held -= assignment.size
        self._news.set()

    async def _retrying(self, step: Callable[[], T]) -> T:
        """Runs the step in a thread, again and again until the store answers. The driver decides when to give up."""
        while True:
            try:
                result = await asyncio.to_thread(step)
            except DamagedFile:
                raise
            except StoreError as error:
                self._store_trouble = str(error)
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                self._store_trouble = ""
                return result

    async def _keep_saving(self) -> None:
        while True:
            if self._stopping.is_set():
                await asyncio.sleep(_POLL_SECONDS)
            await wait_at_most(self._stopping, _SAVING_SECONDS)
            await asyncio.gather(*(opened.journal.flush() for opened in self._open))

    async def _answer(self, opened: OpenPartition) -> None:
        """Starts every item, and returns when all have ended."""
        assignment, left = opened.assignment, deque(range(len(opened.rows)))
        async with self._starting:
            pause_at = 0.0
            while left:
                if not self._permits.halted and (assignment.isolated or self._command.to_plant):
                    await self._start_group(opened, left)
                    continue
                await self._permits.room()
                self._start(opened, left.popleft(), 0)
                if time.monotonic() > pause_at:
                    await asyncio.sleep(0)
                    pause_at = time.monotonic() + _LONGEST_TURN
        _close_groups(opened)
        if opened.item_tasks:
            await asyncio.wait(opened.item_tasks)
        self._opening = ()

    async def _start_group(self, opened: OpenPartition, left: deque[int]) -> None:
        """A few items at a time: to try the judge on them, or to find the one that crashes its worker."""
        assignment, to_plant = opened.assignment, self._command.to_plant
        rpm = sum(self._job.endpoint_states[endpoint_id].rpm or 0 for endpoint_id in self._job.generating)
        size = _ISOLATED_GROUP if assignment.isolated else max(_TRIAL_GROUP, rpm / 60 * _TRIAL_SECONDS)
        group = [left.popleft()]
        while left and len(group) < size and not assignment.suspects & {group[0], left[0]}:
            group.append(left.popleft())
        if assignment.isolated:
            self._opening = tuple(group)
            await self._await_acknowledgement()
        # The first item takes two faults, so that a run of one has more than a single result.
        each = 2
        for at in group:
            if self._start(opened, at, min(each, to_plant)):
                to_plant, each = to_plant - min(each, to_plant), 1
        _close_groups(opened)
        while opened.item_tasks and (assignment.isolated or self._command.to_plant):
            await asyncio.wait(opened.item_tasks, timeout=_POLL_SECONDS / 5)
        await self._await_acknowledgement()

    async def _await_acknowledgement(self) -> None:
        """Waits until the driver has seen a report made after now. That takes two: one may be on its way."""
        for _ in range(2):
            self._commanded.clear()
            self._news.set()
            await self._commanded.wait()

    def _start(self, opened: OpenPartition, at: int, to_plant: int) -> bool:
        """Whether the item has rounds to go through. If not, it has ended."""
        (name, item), rows, assignment = opened.plan.entries[at], opened.rows[at], opened.assignment
        self._unstarted -= 1
        if self._unstarted in (_FEWEST_ITEMS_AHEAD, self._permits.queue_target):
            self._news.set()
        try:
            if at in assignment.set_aside:
                rows.unreached("set aside: it crashed its worker every time", retry=False)
            elif self._stopping.is_set() or (self._permits.halted and not (opened.stored or opened.of_format_1)):
                rows.unreached(_NOT_REACHED)
            elif isinstance(prepared := self._job.tasks[name].task.prepare_item(item), Skip):
                rows.skipped(prepared)
            else:
                policy = self._job.tasks[name].policy
                to_plant = to_plant or int(item.position in policy.planted)
                rounds = Rounds(
                    item, prepared, policy, self._estimators[name], 0 if PLAIN in item.settled else to_plant
                )
                rounds.take_stored(opened.stored, opened.of_format_1)
                group = self._group_for(opened, name)
                item_task = asyncio.create_task(self._run_item(opened, at, rounds, to_plant, group))
                opened.item_tasks.add(item_task)
                item_task.add_done_callback(lambda _: self._end(opened, name, rows, item_task, group))
                return True
        except Exception as error:
            _fail_item(rows, error)
        opened.statuses[name][rows.status] += 1
        return False

    def _group_for(self, opened: OpenPartition, name: str) -> RulingGroup | None:
        job = self._job
        if job.cases_a_ruling == 1 or not job.judge or job.deferral:
            return None
        if name not in opened.groups or opened.groups[name].closed:
            send = partial(self._sender.send, urgent=True, save=opened.journal.unsaved.extend)
            opened.groups[name] = RulingGroup(job.cases_a_ruling, send)
        opened.groups[name].join()
        return opened.groups[name]

    async def _run_item(
        self, opened: OpenPartition, at: int, plain: Rounds, to_plant: int, group: RulingGroup | None
    ) -> None:
        """The plain query and then each variant in turn, so that no request to the judge has two cases of one item."""
        (name, item), left = opened.plan.entries[at], deque[tuple[Rounds, Rows]]()
        try:
            await self._run_rounds(opened, at, plain, opened.rows[at], group)
            due = opened.variants_due(at, plain)
            for place, (variant, prepared, rows) in enumerate(due):
                faults = to_plant * (place == item.position % len(due))  # the judge is measured on variants too
                estimator = self._estimators[variant_id(name, variant.name)]
                rounds = Rounds(item, prepared, self._job.tasks[name].policy, estimator, faults)
                rounds.take_stored(opened.stored, AnswersByKey())
                left.append((rounds, rows))
            while left:
                caught = plain.judging.caught if plain.judging else []
                rounds, rows = left.popleft()
                try:
                    await self._run_rounds(opened, at, rounds, rows, group, caught)
                except Exception as error:  # the plain query stands
                    _fail_item(rows, error)
        except asyncio.CancelledError:
            for rounds, rows in left:
                rows.ended(rounds, _NOT_REACHED, retry=True)

    async def _run_rounds(
        self,
        opened: OpenPartition,
        at: int,
        rounds: Rounds,
        rows: Rows,
        group: RulingGroup | None,
        caught: Sequence[bool] = (),
    ) -> None:
        """Takes the plain query or a variant to its rows. `caught` is how the judge has done on the item so far."""
        (name, item), judging = opened.plan.entries[at], rounds.judging
        try:
            while True:
                asks = rounds.next_requests()
                if judging and any(judging.stops_planting(ask) for ask in asks if opened.refusal_of([ask])):
                    continue
                # In passes, an item's planted faults count in the one that ends it.
                if judging and judging.caught and not (asks and self._job.deferral):
                    self._rulings.caught[name, item.position] = [*caught, *judging.caught]
                    if self._command.to_plant:
                        self._news.set()
                if not asks or self._job.deferral:
                    break
                try:
                    if group and may_share_a_request(asks[0]):
                        rounds.take(await group.ask(at, asks[0]))
                    else:
                        has_begun = rounds.attempts > 0 or rows is not opened.rows[at]
                        save = opened.journal.unsaved.extend
                        rounds.take(*await self._sender.send(Bundle.of(asks[:1]), has_begun, save))
                except NoAnswer as reason:
                    if reason.worth_retrying or not (judging and judging.stops_planting(asks[0])):
                        raise
        except (Halted, asyncio.CancelledError) as stop:
            rows.ended(rounds, _NOT_REACHED, retry=True)
            if not isinstance(stop, Halted):
                raise
        except NoAnswer as reason:
            rows.ended(rounds, str(reason), retry=reason.worth_retrying)
        else:
            if judging:
                self._rulings.approved += rounds.approved
                self._rulings.overruled += judging.overruled and not rounds.approved
            if not asks:
                rows.ended(rounds)
            elif refusal := opened.refusal_of(asks):
                rows.ended(rounds, refusal)
            else:
                opened.deferred[at] += asks
                rows.ended(rounds, _IN_A_BATCH, retry=True)

    def _end(
        self, opened: OpenPartition, name: str, rows: Rows, item_task: asyncio.Task[None], group: RulingGroup | None
    ) -> None:
        opened.item_tasks.remove(item_task)
        if group:
            group.leave()
        if item_task.cancelled():  # before it began
            rows.unreached(_NOT_REACHED)
        elif error := item_task.exception():
            _fail_item(rows, error)
        opened.statuses[name][rows.status] += 1


def _close_groups(opened: OpenPartition) -> None:
    for group in opened.groups.values():
        group.close()


def _fail_item(rows: Rows, error: BaseException) -> None:
    """One item's error stays that item's, and the run does not call itself finished."""
    rows.unreached(f"toqb failed on this item: {error!r}")

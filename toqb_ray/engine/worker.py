"""Taking shards to verdicts. Nothing here knows of Ray, so `toqb preview` runs it in its own process."""

import asyncio
import math
import time
from collections import Counter, defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

from msgspec.structs import replace

from toqb_ray.engine.buyer import Buyer, NoAnswer
from toqb_ray.engine.job import (
    NOT_REACHED,
    SHARD_ITEMS,
    Finished,
    Job,
    News,
    Order,
    Shard,
    Tally,
    decode_items,
)
from toqb_ray.engine.permits import Halted, Limiter, Permits
from toqb_ray.engine.scribe import Scribe
from toqb_ray.errors import StoreError
from toqb_ray.store.journal import Answer, Index
from toqb_ray.store.locations import open_store
from toqb_ray.tasks.estimator import SamplingEstimator
from toqb_ray.tasks.rounds import Rounds
from toqb_ray.tasks.rows import Rows, joined
from toqb_ray.tasks.task import Item, Skip

_LONGEST_SILENCE = 0.25
_MOST_OPEN_ITEMS = 8192


@dataclass(eq=False)
class _OpenShard:
    shard: Shard
    items: list[Item]
    rows: list[Rows]
    statuses: Counter[str] = field(default_factory=Counter)
    to_retry: int = 0
    planted: int = 0

    def plant_in_next(self) -> int:
        """The first item takes two, so that a run of one has more than a single result."""
        count = min(1 if self.planted else 2, self.shard.to_plant - self.planted)
        self.planted += count
        return count


class Worker:
    def __init__(self, job: Job, name: str, limiter: Limiter) -> None:
        self._job = job
        self._store = open_store(job.output) if job.output else None
        self._index = Index()
        self._tally = Tally()
        self._scribe = Scribe(self._store, name)
        self._permits = Permits(name, job.lanes, limiter)
        self._buyer = Buyer(job, self._permits, self._tally, self._scribe.save)
        self._estimators: dict[str, SamplingEstimator] = defaultdict(SamplingEstimator)
        self._queue: asyncio.Queue[_OpenShard] = asyncio.Queue()
        self._open: list[_OpenShard] = []
        self._unstarted = 0
        self._pursuits: set[asyncio.Task[None]] = set()
        self._finished: deque[Finished] = deque()
        self._news = asyncio.Event()
        self._deadline = math.inf
        self._feeder = asyncio.create_task(self._feed())
        self._chores = [
            self._feeder,
            asyncio.create_task(self._permits.keep_claiming()),
            asyncio.create_task(self._scribe.keep_writing()),
        ]

    async def exchange(self, order: Order, index: Index | None = None) -> News:
        """Take the driver's order. Returns when there is news, or after a moment with none."""
        for chore in self._chores:
            if chore.done() and not chore.cancelled():
                chore.result()  # a worker that has lost one of these must not look healthy
        self._index = index or self._index
        self._news.clear()
        for shard in order.shards:
            self._accept(shard)
        if order.halt:
            self._permits.halt(order.halt)
        # What cannot be saved must not be bought.
        self._permits.suspended = bool(self._scribe.trouble)
        closed = False
        if order.grace is not None:
            closed = await self._wind_down(order.grace)
        elif not self._finished and not (order.shards and self._wanted()):
            with suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_SILENCE):
                    await self._news.wait()
        finished = [self._finished.popleft() for _ in range(len(self._finished))]
        return News(
            finished,
            self._wanted(),
            self._report(),
            self._permits.halted,
            closed,
            self._scribe.unsaved if closed else [],
        )

    def _accept(self, shard: Shard) -> None:
        items, model = decode_items(shard.items), self._job.assignments[shard.task].policy.model
        opened = _OpenShard(shard, items, [Rows(item, shard.position + n, model) for n, item in enumerate(items)])
        self._open.append(opened)
        self._unstarted += len(items)
        self._queue.put_nowait(opened)

    def _wanted(self) -> int:
        if len(self._pursuits) > _MOST_OPEN_ITEMS:
            return 0
        return max(0, math.ceil((SHARD_ITEMS // 2 + self._permits.appetite - self._unstarted) / SHARD_ITEMS))

    def _report(self) -> Tally:
        statuses: dict[str, Counter[str]] = defaultdict(Counter)
        for opened in self._open:
            statuses[opened.shard.task].update(opened.statuses)
        return replace(self._tally, open_statuses=dict(statuses), trouble=self._scribe.trouble or self._tally.trouble)

    async def _feed(self) -> None:
        while True:
            opened = await self._queue.get()
            prepared: list[tuple[Rows, Rounds]] = []
            for item, rows in zip(opened.items, opened.rows, strict=True):
                if rounds := self._prepare(opened, item, rows):
                    prepared.append((rows, rounds))
                await asyncio.sleep(0)  # a long pause here would make the permits that are due leave in a bunch
            self._unstarted -= len(opened.items) - len(prepared)
            former = [rounds.former_keys() if self._index else [] for _, rounds in prepared]
            stored = await self._stored([*(rounds.key for _, rounds in prepared), *chain.from_iterable(former)])
            for (rows, rounds), keys in zip(prepared, former, strict=True):
                await self._permits.room()
                answers = stored.get(rounds.key, []), [answer for key in keys for answer in stored.get(key, ())]
                pursuit = asyncio.create_task(self._pursue(opened, rows, rounds, *answers))
                self._pursuits.add(pursuit)
                pursuit.add_done_callback(self._pursuits.discard)
                self._unstarted -= 1
                if self._unstarted % SHARD_ITEMS == SHARD_ITEMS // 2:
                    self._news.set()
                await asyncio.sleep(0)

    def _prepare(self, opened: _OpenShard, item: Item, rows: Rows) -> Rounds | None:
        assignment = self._job.assignments[opened.shard.task]
        try:
            prepared = assignment.task.prepare_item(item)
            if not isinstance(prepared, Skip):
                to_plant = opened.plant_in_next() or int(rows.position in assignment.policy.planted)
                return Rounds(item, prepared, assignment.policy, self._estimators[opened.shard.task], to_plant)
            rows.skipped(prepared)
        except Exception as error:
            _blame_ourselves(opened, rows, error)
        self._end(opened, rows)
        return None

    async def _stored(self, keys: list[str]) -> dict[str, list[Answer]]:
        while self._index and self._store:
            try:
                return await asyncio.to_thread(self._index.answers, self._store, keys)
            except StoreError as error:
                self._tally.trouble = str(error)
                await asyncio.sleep(1)
        return {}

    async def _pursue(
        self, opened: _OpenShard, rows: Rows, rounds: Rounds, stored: list[Answer], former: list[Answer]
    ) -> None:
        try:
            try:
                rounds.take_stored(stored, former)
                while ask := rounds.next():
                    self._note_planted(opened, rows, rounds)
                    rounds.take(await self._buyer.buy(ask, urgent=rounds.attempts > 0))
                self._note_planted(opened, rows, rounds)
                self._tally.approved += rounds.approved
                self._tally.overruled += bool(rounds.judging and rounds.judging.overruled and not rounds.approved)
                rows.ended(rounds)
            except (Halted, asyncio.CancelledError):
                opened.to_retry += 1
                rows.ended(rounds, NOT_REACHED)
            except NoAnswer as reason:
                opened.to_retry += reason.worth_retrying
                rows.ended(rounds, str(reason))
        except Exception as error:
            _blame_ourselves(opened, rows, error)
        self._end(opened, rows)

    def _note_planted(self, opened: _OpenShard, rows: Rows, rounds: Rounds) -> None:
        if rounds.judging and rounds.judging.caught:
            self._tally.caught[opened.shard.task, rows.position] = rounds.judging.caught

    def _end(self, opened: _OpenShard, rows: Rows) -> None:
        opened.statuses[rows.status] += 1
        if opened.statuses.total() == len(opened.items):
            shard = opened.shard
            self._open.remove(opened)
            self._finished.append(
                Finished(shard.task, shard.position, joined(opened.rows), opened.statuses, opened.to_retry)
            )
            self._news.set()

    async def _wind_down(self, grace: float) -> bool:
        """One step of closing: save what has come, wait a little for the rest. True once all is over."""
        self._feeder.cancel()
        self._permits.halt("The run is closing.")
        self._deadline = min(self._deadline, time.monotonic() + grace)
        if self._pursuits and time.monotonic() < self._deadline:
            await asyncio.wait(self._pursuits, timeout=_LONGEST_SILENCE)
            await self._scribe.flush()
            return False
        for pursuit in self._pursuits:
            pursuit.cancel()
        await asyncio.gather(*self._pursuits, return_exceptions=True)
        for opened in self._open[:]:
            for rows in [rows for rows in opened.rows if not rows.tables]:
                opened.to_retry += 1
                self._end(opened, rows.unreached(NOT_REACHED))
        await self._scribe.flush()
        for chore in self._chores:
            chore.cancel()
        await self._buyer.close()
        return True


def _blame_ourselves(opened: _OpenShard, rows: Rows, error: Exception) -> None:
    """One item's error stays that item's, and the run does not call itself finished."""
    opened.to_retry += 1
    rows.unreached(f"toqb failed on this item: {error!r}")

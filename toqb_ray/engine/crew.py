"""The driver's loop: it keeps workers alive and fed until the board is clear, or there is cause to stop."""

import math
import os
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import ray
from msgspec.structs import replace
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from toqb_ray.engine.advance import Advance
from toqb_ray.engine.board import Board
from toqb_ray.engine.cluster.actors import Gauge, LimiterActor, WorkerActor, check_node
from toqb_ray.engine.interrupts import Interrupt
from toqb_ray.engine.job import Job, News, Order, Tally, stall
from toqb_ray.engine.judge_check import JudgeCheck
from toqb_ray.engine.output import Output
from toqb_ray.engine.progress import Progress
from toqb_ray.errors import StoreError, UsageError
from toqb_ray.ids import new_id
from toqb_ray.llm.request import Limits
from toqb_ray.llm.spend import Amount, Spend
from toqb_ray.store.journal import Answer
from toqb_ray.store.manifest import Counts

_TICK = 0.25
_HEAD_START = 2.0
"""Seconds before workers beyond the cores are started. Their imports would delay the first request."""
_GRACE_AFTER_A_BAD_JUDGE = 10.0
_START_UP = 60.0
_HUNG_AFTER = 90.0
"""A worker speaks four times a second. Only a store's slowest time-out keeps a healthy one quiet for long."""


@dataclass(eq=False)
class _Hand:
    name: str
    actor: Any
    heard_at: float | None = None
    index_version: int = 0
    tally: Tally = field(default_factory=Tally)


class Crew:
    def __init__(self, job: Job, board: Board, output: Output, advance: Advance, patience: float) -> None:
        self.halt = self.judge_failure = ""
        self.unsaved: list[Answer] = []
        self._job, self._board, self._index, self._store, self._lock = (
            job,
            board,
            output.index,
            output.store,
            output.lock,
        )
        self._output = output
        self._advance, self._patience = advance, patience
        self._shared_job, self._shared_index, self._index_version = ray.put(job), ray.put(output.index), 1
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        limiter = ray.remote(LimiterActor).options(
            num_cpus=0, max_restarts=-1, max_task_retries=-1, scheduling_strategy=here
        )
        self._limiter: Any = limiter.remote(job.lanes, advance.left)
        self._hire = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(WorkerActor).remote
        self._hands: list[_Hand] = []
        self._calls: dict[Any, _Hand] = {}
        self._dead: dict[str, Amount] = {}
        self._unmourned: list[_Hand] = []
        self._gauge, self._gauge_call = Gauge({}, [], [], False, False), None
        self._grace: float | None = None
        self._trouble = ""
        self._began = self._moved_at = time.monotonic()
        self._mark = (0, 0)

    def check_nodes(self) -> None:
        nodes = [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        if len(nodes) > 1:
            check = ray.remote(num_cpus=0)(check_node)
            places = [NodeAffinitySchedulingStrategy(node, soft=True) for node in nodes]
            try:
                ray.get(
                    [check.options(scheduling_strategy=at).remote(self._shared_job, self._lock.name) for at in places]
                )
            except RayTaskError as error:
                raise error.cause from None

    def work(self, size: Callable[[], int], interrupt: Interrupt, report: Callable[[Progress], None]) -> None:
        ticked_at = -math.inf
        try:
            while self._calls or self._grace is None:
                if time.monotonic() - ticked_at >= _TICK:
                    ticked_at = time.monotonic()
                    self._tick(size(), interrupt)
                    report(self.progress())
                if not self._calls:
                    time.sleep(_TICK / 5)
                for call in ray.wait(list(self._calls), timeout=_TICK / 5)[0]:
                    self._hear(call)
                if self._board.idle:
                    self._try_judge()
                if self._board.idle:
                    self._close(0)
            report(self.progress())
        finally:
            if self._gauge_call is not None:  # Ray reports on stdout a call that dies with its actor
                ray.wait([self._gauge_call], timeout=1)
            for actor in [*(hand.actor for hand in self._hands), self._limiter]:
                ray.kill(actor)

    @property
    def denied_outright(self) -> bool:
        tallies = [hand.tally for hand in self._hands]
        return any(tally.denied for tally in tallies) and not any(tally.answered for tally in tallies)

    @property
    def judge_check(self) -> JudgeCheck:
        return JudgeCheck(self._job, [hand.tally for hand in self._hands])

    def progress(self) -> Progress:
        tallies = [hand.tally for hand in self._hands]
        counts = {
            task: Counts(**sum((tally.open_statuses.get(task, Counter()) for tally in tallies), statuses))
            for task, statuses in self._board.statuses.items()
        }
        limits = [self._gauge.limits[lane] for lane in self._job.generating if self._gauge.limits]
        rpm, tpm = [limit.rpm or 0 for limit in limits], [limit.tpm or 0 for limit in limits]
        return Progress(
            totals={task: self._board.plan.shares[task].size for task in counts},
            counts=counts,
            seconds=time.monotonic() - self._began,
            spend=sum((tally.spend for tally in tallies), Spend()),
            limits=Limits(sum(rpm) if all(rpm) else None, sum(tpm) if all(tpm) else None),
            workers=sum(hand.heard_at is not None for hand in self._calls.values()),
            in_flight=sum(self._gauge.in_flight),
            throttled=sum(tally.throttled for tally in tallies),
            faults=sum(tally.faults for tally in tallies),
            trouble=next((tally.trouble for tally in tallies if tally.trouble), self._trouble),
        )

    def _tick(self, size: int, interrupt: Interrupt) -> None:
        now = time.monotonic()
        self._read_gauge()
        for call, hand in list(self._calls.items()):
            if hand.heard_at is not None and now - hand.heard_at > _HUNG_AFTER:
                del self._calls[call]
                self._lose(hand, "it stopped responding")
        self._recall_shards()
        self._try_judge()
        progress = self.progress()
        mark = (
            sum(hand.tally.answered for hand in self._hands),
            sum(c.total - c.failed for c in progress.counts.values()),
        )
        # A worker's start-up is no silence of the endpoint's.
        starting = now - self._began < _START_UP and all(hand.heard_at is None for hand in self._hands)
        if mark != self._mark or self._gauge.biding or starting:
            self._mark, self._moved_at, self._trouble = mark, now, ""
        if interrupt.grace is not None:
            self._close(interrupt.grace)
        elif self._lock.lost:
            self._stop("Another run has taken over the output.", 0)
        elif now - self._moved_at > self._patience:
            self._stop(stall(self._patience, progress.trouble or ("" if progress.workers else "no CPU was free")), 0)
        self._staff(size if progress.workers or now - self._began > _HEAD_START else min(size, os.cpu_count() or 1))

    def _try_judge(
        self,
    ) -> None:
        check, board = self.judge_check, self._board
        if failure := check.failure(final=board.idle and not board.held):
            self.judge_failure = self.judge_failure or failure
            self._stop(failure, _GRACE_AFTER_A_BAD_JUDGE)
        elif not check.to_plant or self.halt:
            board.release()
        elif board.idle and board.held:
            board.extend_trial(check.to_plant)

    def _staff(self, size: int) -> None:
        while self._grace is None and len(self._calls) < size and (self._board.waiting or self._board.suspects):
            hand = _Hand(new_id(), self._hire())
            self._hands.append(hand)
            self._calls[hand.actor.start.remote(self._shared_job, hand.name, self._limiter, self._lock.name)] = hand

    def _read_gauge(self) -> None:
        if self._gauge_call is not None:
            if not ray.wait([self._gauge_call], timeout=0)[0]:
                return
            gauge = ray.get(self._gauge_call)
            # A limiter that has just restarted knows of fewer workers than the old one did.
            self._gauge = replace(gauge, committed=self._gauge.committed | gauge.committed)
        self._dead = {name: self._gauge.committed.get(name, Amount()) for name in self._dead}
        allowance = self._advance.allowance(sum(self._gauge.committed.values(), Amount()), self._gauge.held_back)
        self._gauge_call = self._limiter.gauge.remote(self._dead, allowance)

    def _hear(self, call: Any) -> None:
        hand = self._calls.pop(call)
        try:
            news: News | None = ray.get(call)
        except RayError as error:
            cause = error.cause if isinstance(error, RayTaskError) else error
            if isinstance(cause, UsageError) and not isinstance(cause, StoreError):
                self._stop(str(cause), self._job.timeout)
                hand.tally.denied = True
            self._lose(hand, f"{type(cause).__name__}: {str(cause).strip().splitlines()[-1:]}")
            return
        hand.heard_at = time.monotonic()
        if news:
            hand.tally = news.tally
            for finished in news.finished:
                self._board.finish(hand.name, finished)
            if news.closed:
                self.unsaved += news.unsaved
                return
            if news.halt and self._grace is None:
                self.halt = self.halt or news.halt
                if not self._index:  # with stored answers, go on to judge those, which is free
                    self._close(self._job.timeout)
        self._instruct(hand, news.wanted if news else 1)

    def _instruct(self, hand: _Hand, wanted: int) -> None:
        tickets = self._board.lend(hand.name, wanted) if self._grace is None else []
        order = Order([self._board.plan.shard(ticket) for ticket in tickets], self.halt, self._grace)
        index = self._shared_index if hand.index_version < self._index_version else None
        hand.index_version = self._index_version
        self._calls[hand.actor.exchange.remote(order, index)] = hand

    def _lose(self, hand: _Hand, why: str) -> None:
        ray.kill(hand.actor)
        hand.tally.open_statuses, hand.tally.trouble = {}, ""
        self._trouble = f"a worker was lost: {why}"
        self._dead[hand.name] = Amount()
        self._unmourned.append(hand)

    def _recall_shards(self) -> None:
        """A dead worker's shards go out again only once what it saved is in the index."""
        while self._unmourned:
            name, before = self._unmourned[0].name, self._index.spend
            try:
                self._index.read(self._store, writer=name)
                after = self._index.spend
                saved = Amount(after.tokens - before.tokens, after.usd - before.usd)
                self._output.presume_spent(self._gauge.committed.get(name, saved) - saved)
            except StoreError as error:
                self._trouble = str(error)
                return
            self._shared_index = ray.put(self._index)
            self._index_version += 1
            self._board.recall(self._unmourned.pop(0).name)

    def _stop(self, reason: str, grace: float) -> None:
        self.halt = self.halt or reason
        self._close(grace)

    def _close(self, grace: float) -> None:
        self._grace = grace if self._grace is None else min(self._grace, grace)
        # A worker that is still starting, or waiting for a CPU, holds nothing.
        self._calls = {call: hand for call, hand in self._calls.items() if hand.heard_at is not None}

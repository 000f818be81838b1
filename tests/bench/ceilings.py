"""The driver and the limiter, each alone, against as many busy workers as a large cluster has."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import ray
from msgspec.structs import replace

from tests.bench.result import Result, tabulate
from tests.support.endpoint import Endpoint
from tests.support.in_process import ride_settings
from toqb_ray.engine.cluster.actors import LimiterActor, OnRay
from toqb_ray.engine.cluster.session import ray_session
from toqb_ray.engine.driver.committer import Committer
from toqb_ray.engine.driver.coordinator import Coordinator
from toqb_ray.engine.driver.interrupts import Interrupt
from toqb_ray.engine.driver.judge_check import JudgeCheck
from toqb_ray.engine.driver.manifest_updates import with_partitions
from toqb_ray.engine.job import Assignment, FinishedPartition, WorkerReport, WorkerTotals
from toqb_ray.engine.planning.partition_planner import PlanCounts
from toqb_ray.engine.planning.plan import Plan
from toqb_ray.engine.preflight import draft_job, load_tasks
from toqb_ray.ids import new_id
from toqb_ray.llm.endpoint import Endpoint as EndpointSettings
from toqb_ray.llm.pacing.pacer import RequestOutcome
from toqb_ray.llm.pacing.quota import Claim, EndpointState, PermitRequest, pause_between_claims
from toqb_ray.llm.spend import UNLIMITED
from toqb_ray.store.layout import TABLES
from toqb_ray.store.manifest import Counts, Shard
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.partitions import Partition, depth_for
from toqb_ray.store.writer import Writer

ITEMS_A_SECOND = 1500
"""A busy worker's."""


class TimedLimiter(LimiterActor):
    def cpu(self):
        return time.process_time()


def limiter(smoke):
    """The limiter alone, against pretended workers that ask for permits as busy ones would.

    Its share of a core is the CPU time of one claim, times the claims that so many workers make in a second.
    """

    def row(workers):
        actor = ray.remote(TimedLimiter).remote([EndpointState(EndpointSettings(concurrency=10**7))], UNLIMITED)
        ray.get(actor.poll.remote(workers, {}, UNLIMITED))
        pause = max(pause_between_claims(workers), 0.1)
        wants = [PermitRequest((0,), 100, 400, 1, 50, round(ITEMS_A_SECOND * pause / 8))] * 8
        claims = [
            Claim(str(name), wants, [0], outcomes=[RequestOutcome(0, "answered", 0.5, 0.5)] * 8)
            for name in range(workers)
        ]
        began, leases = ray.get(actor.cpu.remote()), []
        for _ in range((100 if smoke else 10_000) // workers):
            leases += ray.get([actor.lease.remote(claim) for claim in claims])
        each = (ray.get(actor.cpu.remote()) - began) / len(leases)
        assert all(len(lease.permits) == len(wants) for lease in leases)
        asked = workers / pause
        return workers, f"{workers * ITEMS_A_SECOND:,}", f"{asked:,.0f}", f"{1 / each:,.0f}", f"{asked * each:.0%}"

    with ray_session(None, None):
        headings = ["Workers", "Requests a second", "Claims a second", "Claims a CPU-second", "Of one core"]
        rows = map(row, [10] if smoke else [10, 100, 500, 1000])
        return Result([tabulate(f"Each worker takes {ITEMS_A_SECOND:,} items a second", headings, rows)])


class PretendWorkers:
    """One actor plays them all. Each is busy for as long as its partition would take, and does nothing."""

    def __init__(self):
        self._work, self._tallies = {}, {}

    async def exchange(self, name, command):
        own, tally = self._work.setdefault(name, []), self._tallies.setdefault(name, WorkerTotals())
        if one := command.assignment:
            own.append((one, time.monotonic() + one.size / ITEMS_A_SECOND))
        await asyncio.sleep(min([command.report_within, *(end - time.monotonic() for _, end in own)]))
        tally.answered += 1
        done = [_finished(own.pop()[0])] if own and own[0][1] <= time.monotonic() else []
        return WorkerReport(replace(tally), done, not own, open_statuses={"taxi_single": Counter(verified=1)})


def _finished(assignment):
    index, size = assignment.partition.index, assignment.size
    files = [f"{table}/domain=taxi_single/part-{index:05}-{new_id()[:8]}.parquet" for table in TABLES]
    return FinishedPartition(
        index, {"taxi_single": Shard(files, Counts(size))}, {"taxi_single": Counter(verified=size)}
    )


@dataclass
class PretendWorker:
    actor: object
    name: str

    async def call(self, method, *arguments):
        return await self.actor.exchange.remote(self.name, *arguments) if method == "exchange" else None

    async def kill(self):
        pass


class PretendCluster(OnRay):
    def __init__(self, workers):
        super().__init__(workers, workers)
        self.size = lambda: workers
        self.actor = ray.remote(max_concurrency=10_000)(PretendWorkers).remote()

    async def start_worker(self, name):
        return PretendWorker(self.actor, name)


class _Enough(Exception):
    pass


def driver(smoke):
    """The driver alone, against pretended workers, halfway through a run so large that its manifest is large too.

    A pretended worker does nothing for as long as its partition would take. The largest real cluster that toqb has run
    on had three worker nodes on one machine. The report is one task, which holds a domain's queries in memory, and has
    not been tried at this size.
    """
    items = 100_000 if smoke else 100_000_000
    depth = depth_for(items, 1)
    size = items >> depth
    assignments = [
        Assignment(Partition(depth, index), f"staging/{new_id()}.msgpack", size) for index in range(2**depth)
    ]
    earlier, later = assignments[: 2**depth // 2], assignments[2**depth // 2 :]

    def row(workers):
        with TemporaryDirectory() as folder, Endpoint() as endpoint, Writer(open_store(folder)) as writer:
            settings = ride_settings(Path(folder), endpoint, 1)
            job = draft_job(settings, load_tasks(settings), folder)
            judge, marks = JudgeCheck(job, on_trial=False), []
            committer = Committer(writer, partial(with_partitions, settings, job, {}, judge))
            committer.waiting += map(_finished, earlier)
            plan = Plan(later, PlanCounts(pending=Counter(taxi_single=size * len(later))), [])

            def show(progress):
                marks.append((time.monotonic(), time.process_time(), progress.done // size))
                if progress.done // size >= workers * 3.5:
                    raise _Enough

            coordinator = Coordinator(settings, job, plan, committer, judge, False)
            with suppress(_Enough):
                coordinator.run(PretendCluster(workers), Interrupt(), SimpleNamespace(progress=show))
        # Partitions end in waves, so this times three, from the middle of the first.
        first, last = (next(mark for mark in marks if mark[2] >= workers * (wave - 0.5)) for wave in (1, 4))
        seconds = last[0] - first[0]
        return workers, f"{3 * size / ITEMS_A_SECOND / seconds:.0%}", f"{(last[1] - first[1]) / seconds:.0%}"

    with ray_session(None, None):
        caption = f"{items:,} dialogues of one domain, where each worker takes {ITEMS_A_SECOND:,} a second"
        headings = ["Workers", "Time that they are busy", "The driver takes, of one core"]
        return Result([tabulate(caption, headings, map(row, [8] if smoke else [50, 500, 1000]))])

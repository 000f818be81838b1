"""The worker and the limiter's logic against the simulated endpoint, without waiting for Ray."""

import asyncio
from dataclasses import dataclass

import polars as pl
from msgspec.structs import replace

from tests.support.rides import write_rides
from toqb_ray.checks.judge.planting import FIRST_PLANTED
from toqb_ray.corpora.files import find_files
from toqb_ray.engine.in_process import work_here
from toqb_ray.engine.job import Tally
from toqb_ray.engine.plan import Plan
from toqb_ray.engine.preflight import budget_left, draft_job, load_tasks
from toqb_ray.engine.reading import read_here
from toqb_ray.engine.spool import Spool
from toqb_ray.settings import load_settings
from toqb_ray.store.journal import Index
from toqb_ray.store.locations import open_store
from toqb_ray.store.tables import from_lines


@dataclass
class Worked:
    queries: pl.DataFrame
    rejected: pl.DataFrame
    candidates: pl.DataFrame
    items: pl.DataFrame
    tally: Tally
    halt: str
    to_retry: int


def ride_settings(folder, endpoint, rides, **settings):
    defaults = {"domains": "taxi_single", "output": str(folder / "out"), "model": "sim", "judge": "none"}
    if "input" not in settings:
        defaults["input"] = write_rides(folder / "rides.json", rides)
    if "endpoints" not in settings:
        defaults["base_url"] = endpoint.url
    return load_settings(None, defaults | settings)


def work(folder, endpoint, rides, **settings):
    settings = ride_settings(folder, endpoint, rides, **settings)
    tasks, index = load_tasks(settings), Index()
    with Spool() as spool:
        plan = Plan(tasks, settings.limit, spool)
        read_here(plan, find_files(settings.input), 600)
        shards = [plan.shard(ticket) for share in plan.shares.values() for ticket in share.tickets]
    shards[0] = replace(shards[0], to_plant=FIRST_PLANTED)
    index.read(open_store(settings.output))
    job = draft_job(settings, tasks, settings.output)
    finished, tally, halt = asyncio.run(work_here(job, shards, budget_left(settings, index), settings.patience, index))
    finished.sort(key=lambda one: one.position)
    tables = {name: from_lines(name, b"".join(one.tables[name] for one in finished)) for name in finished[0].tables}
    return Worked(**tables, tally=tally, halt=halt, to_retry=sum(one.to_retry for one in finished))

"""The worker and the limiter's logic against the simulated endpoint, without waiting for Ray."""

from dataclasses import dataclass
from unittest.mock import patch

import polars as pl

from tests.support.product import Notes
from tests.support.rides import write_rides
from toqb_ray.corpora.files import find_files
from toqb_ray.engine import local_run
from toqb_ray.engine.job import WorkerTotals
from toqb_ray.engine.planning.reading import ItemReader, ReadStats
from toqb_ray.engine.preflight import draft_job, load_tasks
from toqb_ray.engine.probe import ProbedJob
from toqb_ray.llm.spend import Ledger
from toqb_ray.settings import load_settings
from toqb_ray.store.layout import TABLES
from toqb_ray.tasks.personal_data import pseudonymiser_for


@dataclass
class Worked:
    queries: pl.DataFrame
    rejected: pl.DataFrame
    candidates: pl.DataFrame
    items: pl.DataFrame
    tally: WorkerTotals
    halt: str
    to_retry: int


def ride_settings(folder, endpoint, rides, **settings):
    defaults = {"domains": "taxi_single", "output": str(folder / "out"), "model": "sim", "judge": "none"}
    defaults["personal_data"] = "keep"  # rides have none to speak of, and looking takes time
    if "input" not in settings:
        defaults["input"] = write_rides(folder / "rides.json", rides)
    if "endpoints" not in settings:
        defaults["base_url"] = endpoint.url
    return load_settings(None, defaults | settings)


def work(folder, endpoint, rides, **settings):
    settings = ride_settings(folder, endpoint, rides, **settings)
    tasks = load_tasks(settings)
    reader = ItemReader(tasks, pseudonymiser_for(settings.personal_data, settings.output), settings.limit)
    entries = list(reader.items(((file, None) for file in find_files(settings.input)), ReadStats()))
    job = draft_job(settings, tasks, settings.output)
    # With no probe, the worker has to learn the endpoint's ways for itself.
    with patch.object(local_run, "probe_for", return_value=ProbedJob(job, Ledger(), "")):
        done = local_run.run_here(settings, job, entries, Notes(), tries_judge=True)
    tables = {name: done.rows.whole(name).drop("domain") for name in TABLES}
    return Worked(**tables, tally=done.tally, halt=done.judge.failure or done.stopped, to_retry=done.to_retry)

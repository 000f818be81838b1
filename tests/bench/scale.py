"""How far a run scales: the figures of docs/cluster.md. `million` needs SeaweedFS (`make cluster-setup`)."""

import asyncio
import gzip
import os
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import msgspec
import polars as pl

from cluster.local import BUCKET, start_s3
from tests.bench.measure import measure, print_table
from tests.support.endpoint import Endpoint
from tests.support.in_process import ride_settings
from tests.support.product import Notes, command
from tests.support.rides import Ride, ride_id
from toqb_ray.engine.cluster.session import ray_session
from toqb_ray.engine.job import SHARD_ITEMS, Finished, News, Tally
from toqb_ray.engine.run import run
from toqb_ray.llm.endpoint import Endpoint as Settings
from toqb_ray.llm.pace import Outcome
from toqb_ray.llm.quota import Claim, Lane, Want
from toqb_ray.llm.spend import UNLIMITED
from toqb_ray.store.locations import open_store
from toqb_ray.store.manifest import TABLES, require_manifest
from toqb_ray.store.tables import read_frames
from toqb_ray.tasks.domain_files import built_in_domains

DOMAINS, FILE_DIALOGUES = 20, 5000


def million():
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        os.environ |= start_s3(Path(folder), stack)
        rules = built_in_domains()["taxi_single"].read_text()
        domains = [Path(folder, f"fleet{number}.yaml") for number in range(DOMAINS)]
        for path in domains:
            path.write_text(rules.replace("services: [taxi]", f"services: [{path.stem}]"))
        store = open_store(f"s3://{BUCKET}")
        for start in range(0, 1_000_000, FILE_DIALOGUES):
            numbers = range(start, start + FILE_DIALOGUES)
            records = [Ride.numbered(number).record(ride_id(number), f"fleet{number % DOMAINS}") for number in numbers]
            store.put(f"in/{start:06}.json.gz", gzip.compress(msgspec.json.encode(records), 1))
        runs = (
            _scale_row(domains, f"s3://{BUCKET}/in/{glob}", size) for glob, size in [("0*", 100_000), ("*", 1_000_000)]
        )
        headings = ["Dialogues", "Seconds", "Driver MB", "Largest worker MB", "Objects", "MB stored", "Seconds again"]
        print_table(f"{DOMAINS} domains, from S3 to S3", headings, runs)


def _scale_row(domains, source, size):
    store = open_store(f"s3://{BUCKET}/out-{size}")
    with Endpoint(keeps_bodies=False) as endpoint:
        job = ["--domain", *domains, "--input", source, "--output", store.root, "--base-url", endpoint.url]
        first, again = (
            measure(command("run", *job, "--model", "sim", "--judge", "none"), timeout=3600) for _ in range(2)
        )
    ids = pl.concat(read_frames(store, require_manifest(store).files(), "queries", ["id"]))["id"]
    assert ids.n_unique() == len(ids) == size
    sizes = store.sizes()
    memory = (max(one.memory.get(kind, 0) for one in (first, again)) for kind in ("driver", "worker"))
    return (
        f"{figure:,.0f}"
        for figure in (size, first.seconds, *memory, len(sizes), sum(sizes.values()) / 1e6, again.seconds)
    )


def limiter_alone():
    import ray

    from toqb_ray.engine.cluster.actors import LimiterActor

    class Timed(LimiterActor):
        def cpu(self):
            return time.process_time()

    def row(workers, batch):
        limiter = ray.remote(Timed).remote([Lane(Settings(concurrency=10**6))], UNLIMITED)
        ray.get(limiter.gauge.remote({}, UNLIMITED))
        wants, outcomes = [Want((0,), 100, 400, 1, 50)] * batch, [Outcome(0, "answered", 0.5, 0.5)] * batch
        began, rounds = ray.get(limiter.cpu.remote()), 5000 // workers
        for _ in range(rounds):
            ray.get([limiter.lease.remote(Claim(str(name), wants, [0], outcomes=outcomes)) for name in range(workers)])
        claims = rounds * workers / (ray.get(limiter.cpu.remote()) - began)
        return workers, batch, f"{claims:,.0f}", f"{claims * batch:,.0f}"

    with ray_session(None, None):
        headings = ["Workers", "Permits a claim", "Claims a CPU-second", "Permits a CPU-second"]
        print_table(
            "The limiter alone", headings, (row(*shape) for shape in [(10, 1), (100, 1), (100, 32), (100, 128)])
        )


class InstantWorker:
    """Finishes each shard at once, so that only the driver works."""

    async def start(self, *_):
        pass

    async def exchange(self, order, _):
        await asyncio.sleep(0)
        rows = dict.fromkeys(TABLES, b" " * 300 * SHARD_ITEMS)
        done = [Finished(one.task, one.position, rows, Counter(verified=SHARD_ITEMS)) for one in order.shards]
        return News(done, 1, Tally(), "", closed=order.grace is not None)


def driver_alone():
    from toqb_ray.engine import crew, output

    size, work, spent = 64_000, crew.Crew.work, []

    def timed(*arguments):
        began = time.process_time()
        work(*arguments)
        spent.append(time.process_time() - began)

    with tempfile.TemporaryDirectory() as folder, Endpoint() as endpoint, patch.object(output.Output, "publish"):
        with patch.object(crew, "WorkerActor", InstantWorker), patch.object(crew.Crew, "work", timed):
            run(ride_settings(Path(folder), endpoint, size, workers=4), Notes())
        rows = [(f"{size / SHARD_ITEMS / spent[0]:,.0f}", f"{size / spent[0]:,.0f}")]
    print_table("The driver alone", ["Exchanges a CPU-second", "Items a CPU-second"], rows)

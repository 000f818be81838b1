"""Whole runs on SeaweedFS (`make cluster-setup`)."""

import gzip
import os
import re
import tempfile
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

import msgspec
import polars as pl
import psutil

from cluster.local import BUCKET, start_s3
from tests.bench.measure import measure
from tests.bench.result import Result, tabulate
from tests.support.endpoint import Endpoint
from tests.support.product import command, wait_until
from tests.support.relay import Relay
from tests.support.rides import Ride, ride_id
from toqb_ray.corpora.files import find_files
from toqb_ray.engine.planning.parallel_reading import bundle_bytes
from toqb_ray.store.commits import read_manifest, require_manifest
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.partitions import bucket_of, depth_for, index_of
from toqb_ray.store.tables.parquet import read_frames
from toqb_ray.tasks.domain_files import built_in_domains

_FILE_DIALOGUES, _DOMAINS = 5000, 20
_S3_LATENCY = 0.015
"""Each way."""


@contextmanager
def _corpus(size, domains):
    """Yields the command for the files that a glob matches, and the relay through which it reaches S3.

    The files of the first tenth are named `head-…`.
    """
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        os.environ |= start_s3(Path(folder), stack)
        relay = stack.enter_context(Relay(int(os.environ["AWS_ENDPOINT_URL"].rpartition(":")[2])))
        rules = built_in_domains()["taxi_single"].read_text()
        files = [Path(folder, f"fleet{number}.yaml") for number in range(domains)]
        for path in files:
            path.write_text(rules.replace("services: [taxi]", f"services: [{path.stem}]"))
        store = open_store(f"s3://{BUCKET}")
        step = min(_FILE_DIALOGUES, size // 10)
        for start in range(0, size, step):
            numbers, part = range(start, start + step), "head" if start < size // 10 else "rest"
            records = [Ride.numbered(number).record(ride_id(number), f"fleet{number % domains}") for number in numbers]
            store.put(f"in/{part}-{start:06}.json.gz", gzip.compress(msgspec.json.encode(records), 1))

        def job(glob, output, endpoint):
            places = ["--input", f"s3://{BUCKET}/in/{glob}", "--output", output.root, "--base-url", endpoint.url]
            run = command(
                "run", "--domain", *files, *places, "--model", "sim", "--judge", "none", "--personal-data", "keep"
            )
            return ["env", f"AWS_ENDPOINT_URL={relay.url}", *run]

        yield job, relay


def _assert_whole(output, size):
    ids = pl.concat(read_frames(output, require_manifest(output).files(), "queries", ["id"]))["id"]
    assert ids.n_unique() == len(ids) == size


def scale(smoke):
    """Whole runs on Ray, from S3 to S3, at two sizes.

    The S3 server (SeaweedFS) and the endpoint share the cores with the run, which has a worker for each and no judge.
    "Again" is the same command once the run is complete.
    """
    size = 400 if smoke else 100_000
    return Result([_table(_whole_runs(size, {"head-*": size // 10, "*": size}))])


def million(smoke):
    """A million dialogues on Ray, from S3 to S3, with no judge. S3 and the endpoint share the cores.

    The projection is arithmetic, and no such run has been made. Its time is the CPU time spread over all cores, so it
    leaves out the endpoint's quota, the report, and replacing personal data. Bytes grow with the dialogues. Objects and
    requests grow with the partitions, but for the GETs by which each partition reads two ranges of each staged batch.
    """
    size = 400 if smoke else 1_000_000
    runs = _whole_runs(size, {"*": size})
    return Result([_table(runs), _projection(runs[0], 100_000_000, nodes=50, cores=4)])


class _Run(NamedTuple):
    dialogues: int
    seconds: float
    before_the_first_request: float
    cpu_seconds: float
    seconds_again: float
    driver_mb: float
    worker_mb: float
    objects: int
    mb_stored: float
    gets: int
    other_requests: int
    input_bytes: int


def _table(runs):
    headings = ["Dialogues", "Seconds", "Before the first request", "CPU s", "Seconds again", "Driver MB"]
    headings += ["Largest worker MB", "Objects", "MB stored", "GETs", "Other requests"]
    return tabulate(f"{_DOMAINS} domains", headings, ([round(one) for one in run[: len(headings)]] for run in runs))


def _projection(run, dialogues, nodes, cores):
    def partitions(count):
        return 2 ** depth_for(count, _DOMAINS)

    def range_reads(count):
        taken = batches = 0
        while taken < run.input_bytes * count / run.dialogues:
            taken, batches = taken + bundle_bytes(taken), batches + 1
        return 2 * batches * partitions(count)

    more_dialogues, more_partitions = dialogues / run.dialogues, partitions(dialogues) / partitions(run.dialogues)
    row = {
        "Minutes": run.cpu_seconds * more_dialogues / (nodes * cores) / 60,
        "Objects": run.objects * more_partitions,
        "GB stored": run.mb_stored * more_dialogues / 1000,
        "GETs": (run.gets - range_reads(run.dialogues)) * more_partitions + range_reads(dialogues),
        "Other requests": run.other_requests * more_partitions,
    }
    caption = f"Projected to {dialogues:,} dialogues on {nodes} nodes of {cores} cores"
    return tabulate(caption, list(row), [[round(float(f"{figure:.2g}")) for figure in row.values()]])


def _whole_runs(total, sizes_by_glob):
    def measured(glob, size):
        output, requests = open_store(f"s3://{BUCKET}/out-{size}"), Counter()
        relay.watch = lambda data: requests.update(re.findall(rb"\A(GET|PUT|POST|DELETE) /[^ ?]*(\?list)?", data))
        with Endpoint(keeps_bodies=False) as endpoint:
            run = [*job(glob, output, endpoint), "--workers", os.cpu_count()]
            first = measure(run, timeout=3600)
            relay.watch = lambda _: None
            again = measure(run)
        _assert_whole(output, size)
        sizes, reads = output.sizes(), requests[b"GET", b""]
        times = first.seconds, endpoint.calls[1].at - first.began, first.cpu_seconds, again.seconds
        stored = len(sizes), sum(sizes.values()) / 1e6, reads, requests.total() - reads
        weight = sum(file.weight for file in find_files([f"s3://{BUCKET}/in/{glob}"]))
        return _Run(size, *times, first.memory["driver"], first.memory["worker"], *stored, weight)

    with _corpus(total, _DOMAINS) as (job, relay):
        return [measured(*run) for run in sizes_by_glob.items()]


def recovery(smoke):
    """What the death of a worker costs. One of three is killed early in a run on S3, and another late.

    Each row is one kill. A new worker reads only the answers of the partitions that it takes over. The run must end
    with exactly one query for every dialogue.
    """
    size, rpm = (3000, 12_000) if smoke else (50_000, 45_000)
    kills, committed, ended = [], {}, threading.Event()

    def kill_workers():
        for share in (0.1, 0.8):
            wait_until(lambda share=share: len(endpoint.calls) > share * size, 900)
            journal = sum(output.sizes("journal").values())
            next(_workers()).kill()
            kills.append((time.monotonic(), journal))

    def watch_commits():
        while not ended.wait(0.5):
            for domain in manifest.domains.values() if (manifest := read_manifest(output)) else ():
                for index in domain.shards:
                    committed.setdefault(index, time.monotonic())

    with _corpus(size, 1) as (job, relay), Endpoint(keeps_bodies=False, latency=0.1) as endpoint:
        output = open_store(f"s3://{BUCKET}/out")
        relay.watch = lambda data: data.startswith((b"GET ", b"PUT ", b"POST ", b"HTTP/")) and time.sleep(_S3_LATENCY)
        for chore in (kill_workers, watch_commits):
            threading.Thread(target=chore, daemon=True).start()
        measure([*job("*", output, endpoint), "--workers", 3, "--rpm", rpm])
        time.sleep(1)
        ended.set()
        assert len(kills) == 2, "the run ended before both workers were killed"
        _assert_whole(output, size)
        depth = require_manifest(output).depth

    index = {Ride.numbered(number): index_of(bucket_of(ride_id(number), ""), depth) for number in range(size)}
    alike = Counter(map(Ride.numbered, range(size)))  # a few rides are drawn twice, and have no one partition
    moments = defaultdict(list)
    for call in endpoint.generations:
        if alike[call.ride] == 1:
            moments[index[call.ride]].append(call.at)

    def row(at, journal):
        gaps = (pair for own in moments.values() for pair in pairwise(own))
        resumed = max((later for earlier, later in gaps if earlier < at + 0.1 < later), default=at)
        near = [call.at for call in endpoint.calls if at <= call.at <= at + 15]
        pause = max(later - earlier for earlier, later in pairwise(near))
        return f"{journal / 1e6:.1f}", f"{resumed - at:.1f}", f"{pause:.2f}"

    headings = ["Journal MB", "Seconds until its partitions go on", "Longest pause of the others, s"]
    caption = (
        f"{size:,} dialogues at {rpm:,} requests a minute, with {2000 * _S3_LATENCY:.0f} ms added to each S3 request"
    )
    lags = [committed[one] - own[-1] for one, own in moments.items()]
    lag = (
        f"A partition was committed {median(lags):.1f} s after its last request at the median, "
        f"and {max(lags):.1f} s at most."
    )
    return Result([tabulate(caption, headings, (row(*kill) for kill in kills))], [lag])


def _workers():
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "".join(child.cmdline()).startswith("ray::WorkerActor"):
                yield child

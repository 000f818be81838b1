"""The time that each stage takes on its own, on a small and a large input."""

import json
import random
import tempfile
import time
from pathlib import Path

import polars as pl

from tests.bench.measure import measure, print_table
from tests.support.endpoint import Endpoint
from tests.support.product import CORPORA, command
from tests.support.rides import Ride, ride_id, write_rides
from toqb_ray.corpora.files import read_all


def stages():
    def rows():
        if CORPORA.is_dir():
            began = time.monotonic()
            count = sum(1 for _ in read_all([str(CORPORA / "sgd")]))
            yield "Read SGD, gzipped, one core", f"{count:,}", f"{time.monotonic() - began:.1f}"
        for size in (100, 50_000):
            for stage, seconds in _timed(size):
                yield stage, f"{size:,}", f"{seconds:.1f}"

    print_table("Stages", ["Stage", "Dialogues", "Seconds"], rows())


def _timed(size):
    with tempfile.TemporaryDirectory() as folder, Endpoint(keeps_bodies=False, wrong=0.3) as endpoint:
        source, output, queries = (
            write_rides(Path(folder, "rides.json"), size),
            Path(folder, "out"),
            Path(folder, "q.jsonl"),
        )
        job = ["--domain", "taxi_single", "--input", source]
        run = command("run", *job, "--output", output, "--base-url", endpoint.url, "--model", "sim")
        measured = measure(run)
        yield "`toqb run`", measured.seconds
        yield (
            "of which after the last answer: publishing and stopping Ray",
            measured.began + measured.seconds - endpoint.calls[-1].at,
        )
        yield "`toqb run` again, nothing changed", measure(run).seconds
        yield "`toqb run` again, every stored answer judged anew", measure([*run, "--retries", 9]).seconds
        rng = random.Random(0)
        rows = (
            {"dialogue_id": ride_id(number), "query": Ride.numbered(number).right_query(rng)} for number in range(size)
        )
        queries.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        yield "`toqb verify`", measure(command("verify", *job, "--queries", queries)).seconds


def million_queries():
    def row(path):
        measured = measure(command("stats", path, "--json"))
        return path.name, f"{measured.seconds:.1f}", f"{measured.memory['driver']:,.0f}"

    rng = random.Random(0)
    # Two rides a query make it as long as the published ones, with far more distinct words.
    rides = [Ride.numbered(number) for number in range(200_000)]
    queries = [" ".join(ride.right_query(rng) for ride in rng.sample(rides, 2)) for _ in range(1_000_000)]
    with tempfile.TemporaryDirectory() as folder:
        frame, paths = (
            pl.DataFrame({"query": queries}),
            [Path(folder, f"queries.{kind}") for kind in ("jsonl", "csv", "parquet")],
        )
        for write, path in zip((frame.write_ndjson, frame.write_csv, frame.write_parquet), paths, strict=True):
            write(path)
        print_table("`toqb stats` on a million queries", ["File", "Seconds", "MB"], map(row, paths))

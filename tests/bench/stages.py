"""The time that each stage takes on its own, on a small and a large input."""

import random
import tempfile
from pathlib import Path

import polars as pl

from tests.bench.measure import measure, print_table
from tests.support.endpoint import Endpoint
from tests.support.product import CORPORA, command
from tests.support.rides import Ride, write_rides


def stages():
    small, large = dict(_timed(100)), dict(_timed(50_000))
    rows = [(stage, f"{seconds:.2f}", f"{large[stage]:.2f}") for stage, seconds in small.items()]
    print_table("Seconds for each command", ["", "100 dialogues", "50,000"], rows)
    if CORPORA.is_dir():
        print_table("Seconds on real corpora", ["", "Seconds"], ((name, f"{one:.1f}") for name, one in _real()))


def _seconds(*arguments):
    return measure(command(*arguments)).seconds


def _timed(size):
    with tempfile.TemporaryDirectory() as folder, Endpoint(keeps_bodies=False, wrong=0.3) as endpoint:
        source, output = write_rides(Path(folder, "rides.json"), size), Path(folder, "out")
        job = ["--domain", "taxi_single", "--input", source, "--personal-data", "keep"]
        model = ["--base-url", endpoint.url, "--model", "sim"]
        run = ["run", *job, "--output", output, *model]
        yield "`--help`", _seconds("--help")
        yield "`corpus`", _seconds("corpus", source)
        yield "`domain check`", _seconds("domain", "check", *job[1:])
        yield "`preview`", _seconds("preview", *job, *model)
        measured = measure(command(*run))
        yield "`run`", measured.seconds
        yield "of which after the last answer", measured.began + measured.seconds - endpoint.calls[-1].at
        yield "`run` again, nothing changed", _seconds(*run)
        yield "`run` again, every stored answer checked anew", _seconds(*run, "--retries", 9)
        for name in ("status", "show", "stats", "report"):
            yield f"`{name}`", _seconds(name, output)
        yield "`export`", _seconds("export", output, "--format", "jsonl", "--to", Path(folder, "release"))
        exported = Path(folder, "release/toqb_taxi_single.jsonl")
        yield "`verify`", _seconds("verify", *job, "--queries", exported)
        yield "`eval --predictions`", _seconds("eval", output, "--predictions", exported)
        endpoint.write = lambda _: '{"slots": {"taxi-departure": "Elm Lodge", "taxi-leaveat": "3 pm"}}'
        yield "`eval --model`", _seconds("eval", output, *model)


def _real():
    sgd = CORPORA / "sgd"
    yield "`corpus`, SGD's 14,272 dialogues", _seconds("corpus", sgd)
    yield "`domain check flights` on them", _seconds("domain", "check", "flights", "--input", sgd)
    for name, path, size in [("viggo", "viggo/train.csv", "5,103 rows"), ("asdc", "asdc", "210 dialogues")]:
        references = ["--domain", name, "--input", CORPORA / path, "--references"]
        yield f"`verify --references`, {name}'s {size}", _seconds("verify", *references)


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

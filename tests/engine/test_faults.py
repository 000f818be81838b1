"""Signals, and faults of the endpoint and the store. After one rerun at most, every item is there exactly once."""

import os
import signal
import threading

import pytest

from tests.conftest import S3_PORT
from tests.support.endpoint import error, query_in
from tests.support.faults import at_call, bought_twice, started, wait_for_a_standstill
from tests.support.in_process import ride_settings
from tests.support.product import (
    Notes,
    assert_each_ride_has_one_right_query,
    saved_answers,
    table,
    wait_until,
)
from tests.support.relay import Relay
from toqb_ray.cli.main import main
from toqb_ray.engine.commands.status import read_status
from toqb_ray.engine.run import run


@pytest.mark.parametrize(("number", "on_ray"), [(signal.SIGINT, False), (signal.SIGTERM, False), (signal.SIGINT, True)])
def test_a_signal_saves_what_is_in_flight_and_a_second_run_meanwhile_is_refused(
    flags, endpoint, tmp_path, capsys, number, on_ray
):
    endpoint.latency, arguments = 0.5, flags(200)
    with started(*arguments, "--rpm", 600, *["--workers", 2] * on_ray) as process:
        wait_until(lambda: len(endpoint.calls) >= 30)
        assert (main(arguments), f"process {process.pid}" in " ".join(capsys.readouterr().err.split())) == (2, True)
        main(["status", str(tmp_path / "out")])
        assert "running" in capsys.readouterr().out
        os.killpg(process.pid, number)  # as a terminal and `timeout` do
        printed = process.communicate()[1]
    assert (process.returncode, "To continue, run:\n  toqb run --domain" in printed) == (130, True)
    assert ("Starting Ray" in printed) == on_ray
    approved = [call for call in endpoint.rulings if query_in(call.body) in call.ride.right_queries()]
    assert 0 < table(tmp_path / "out", "queries").height == len(approved) < 200
    assert read_status(str(tmp_path / "out")).state == "unfinished"
    endpoint.latency = 0
    assert main(arguments) == 0
    assert_each_ride_has_one_right_query(tmp_path / "out", 200)
    assert not bought_twice(endpoint)


@pytest.mark.parametrize(("fault", "cause"), [("429s", "HTTP 429"), ("hanging", "no reply"), ("dead", "connect")])
def test_a_run_that_gets_no_answers_stops_and_can_be_continued(tmp_path, endpoint, fault, cause):
    if fault == "dead":
        at_call(endpoint, 30, endpoint.__exit__)
    else:
        endpoint.intercept = lambda *_: (
            None if len(endpoint.calls) < 30 else "hang" if fault == "hanging" else error(429)
        )
    summary = run(ride_settings(tmp_path, endpoint, 200, patience=1.5, rpm=6000), Notes())
    assert "Nothing was answered for 1.5 s" in summary.stopped
    assert cause in summary.stopped
    assert summary.manifest.domains["taxi_single"].counts.total == 200
    with type(endpoint)() as mended:
        assert run(ride_settings(tmp_path, mended, 200), Notes()).complete
        assert len(mended.generations) == summary.to_retry
    assert_each_ride_has_one_right_query(tmp_path / "out", 200)


def test_while_s3_is_down_nothing_is_bought_and_nothing_is_lost(flags, endpoint, bucket):
    with (
        Relay(S3_PORT) as relay,
        started(*flags(700, "--rpm", 6000, output=bucket), AWS_ENDPOINT_URL=relay.url) as process,
    ):
        wait_until(lambda: len(endpoint.calls) >= 100)
        relay.down = True
        wait_for_a_standstill(endpoint)
        assert len(endpoint.generations) < 700
        relay.down = False
        assert process.wait(120) == 0, process.stderr.read()
    assert_each_ride_has_one_right_query(bucket, 700)
    assert saved_answers(bucket) == len(endpoint.generations) == 700


def test_a_store_that_hangs_costs_no_worker_and_no_answer(flags, endpoint, bucket):
    flowing = threading.Event()
    flowing.set()
    with (
        Relay(S3_PORT) as relay,
        started(*flags(900, "--rpm", 6000, "--workers", 1, output=bucket), AWS_ENDPOINT_URL=relay.url) as process,
    ):
        relay.watch = lambda _: flowing.wait()
        wait_until(lambda: len(endpoint.calls) >= 100)
        flowing.clear()
        assert any("slow to take the answers" in line for line in process.stderr)
        wait_for_a_standstill(endpoint)
        assert len(endpoint.generations) < 900
        flowing.set()
        printed = process.communicate(timeout=120)[1]
    assert (process.returncode, "lost" in printed) == (0, False)
    assert saved_answers(bucket) == len(endpoint.generations) == 900


def test_answers_that_cannot_be_written_as_their_partition_ends_are_kept_until_they_can(tmp_path, endpoint):
    journal = tmp_path / "out/journal"

    class Mender(Notes):
        def progress(self, progress):
            if "Cannot write" in progress.trouble and progress.done == 5 and journal.is_file():
                journal.unlink()

    endpoint.intercept = lambda *_: journal.touch() if endpoint.calls else None
    assert run(ride_settings(tmp_path, endpoint, 5), Mender()).complete
    assert saved_answers(tmp_path / "out") == 5


def test_a_cut_off_journal_costs_only_the_answers_that_were_cut(tmp_path, endpoint):
    run(ride_settings(tmp_path, endpoint, 50), notes := Notes())
    (segment,) = (tmp_path / "out/journal").rglob("*.jsonl")
    lines = sorted(segment.read_bytes().splitlines(keepends=True), key=len)
    segment.write_bytes(b"".join(lines)[:-30])
    assert run(ride_settings(tmp_path, endpoint, 51, retries=9), notes).complete
    assert_each_ride_has_one_right_query(tmp_path / "out", 51)
    assert (len(bought_twice(endpoint)), any("cut off" in note for note in notes)) == (1, True)

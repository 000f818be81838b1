"""Real processes, really killed. After each fault, and one rerun at most, every item is there exactly once."""

import os
import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import ray

from tests.conftest import S3_PORT
from tests.support.endpoint import error, query_in
from tests.support.in_process import ride_settings
from tests.support.product import (
    Notes,
    assert_each_ride_has_one_right_query,
    command,
    kill_family,
    saved_answers,
    table,
    toqb,
    wait_until,
)
from tests.support.relay import Relay
from tests.support.rides import Ride, ride_id, write_rides
from toqb_ray.engine.run import run
from toqb_ray.engine.status import read_status
from toqb_ray.ids import id_mark
from toqb_ray.store.journal import answers_in, list_contents
from toqb_ray.store.objects.locations import open_store

pytestmark = pytest.mark.usefixtures("shared_ray")


def actors(kind):
    found = []
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "".join(child.cmdline()).startswith(f"ray::{kind}"):
                found.append(child)
    return found


def at_call(endpoint, number, action):
    """Act once, from another thread, when the endpoint has served so many."""
    thread = threading.Thread(target=lambda: (wait_until(lambda: len(endpoint.calls) >= number), action()))
    thread.start()
    return thread


def bought_twice(endpoint):
    return [ride for ride, count in Counter(call.ride for call in endpoint.generations).items() if count > 1]


def saved_rides(output, rides):
    """Those with a query in the journal. How soon one gets there depends on the machine's load."""
    store = open_store(str(output))
    answers = answers_in(store, list_contents(store).folders)
    marks = {answer.about[0] for answer in answers if answer.about and answer.choices and not answer.judged}
    return {Ride.numbered(number) for number in range(rides) if id_mark(ride_id(number)) in marks}


@pytest.fixture
def flags(tmp_path, endpoint):
    def flags(rides, output=tmp_path / "out", own_ray=False):
        job = [
            "run",
            "--domain",
            "taxi_single",
            "--input",
            write_rides(tmp_path / "rides.json", rides),
            "--output",
            output,
        ]
        address = [] if own_ray else ["--address", ray.get_runtime_context().gcs_address]
        return [*job, "--base-url", endpoint.url, "--model", "sim", "--personal-data", "keep", *address]

    return flags


@contextmanager
def started(*arguments, **env):
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True, "env": os.environ | env}
    with subprocess.Popen(command(*arguments), **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                kill_family(process)


@pytest.mark.parametrize("victim", ["WorkerActor", "LimiterActor"])
def test_the_run_outlives_a_killed_actor_and_keeps_to_its_limits(tmp_path, endpoint, victim):
    endpoint.latency = 0.05
    saved = set()

    def kill():
        wait_until(lambda: saved.update(saved_rides(tmp_path / "out", 1200)) or len(saved) > 300)
        actors(victim)[0].kill()

    killer = at_call(endpoint, 500, kill)
    summary = run(ride_settings(tmp_path, endpoint, 1200, rpm=6000, workers=2, budget_tokens=10**6), Notes())
    killer.join()
    assert summary.complete
    assert_each_ride_has_one_right_query(tmp_path / "out", 1200)
    times = [call.at for call in endpoint.generations]
    assert min(later - earlier for earlier, later in zip(times, times[300:], strict=False)) > 2.5
    assert 300 < len(saved) < 1200
    assert not (saved.intersection(bought_twice(endpoint)) if victim == "WorkerActor" else bought_twice(endpoint))
    billed = sum(call.prompt_tokens + call.completion_tokens for call in endpoint.calls)
    assert billed - 2000 <= summary.manifest.ledger.used.tokens <= 1.2 * billed


def test_an_item_that_always_crashes_its_worker_is_set_aside(tmp_path, endpoint):
    def kill_the_sender(request, body):
        if Ride.in_prompt(body["messages"][-1]["content"]) == Ride.numbered(5):
            for worker in actors("WorkerActor"):
                worker.kill()
            return "hang"
        return None

    endpoint.intercept = kill_the_sender
    assert run(ride_settings(tmp_path, endpoint, 70, workers=1), Notes()).complete
    assert table(tmp_path / "out", "queries")["id"].n_unique() == 69
    ((name, status, reason),) = table(tmp_path / "out", "rejected").select("id", "status", "reason").rows()
    assert (name, status, reason.startswith("set aside: it crashed its worker")) == ("RIDE5", "failed", True)

    endpoint.intercept = None
    run(ride_settings(tmp_path, endpoint, 70, retry_failed=True), Notes())
    assert_each_ride_has_one_right_query(tmp_path / "out", 70)


def test_a_driver_killed_twice_and_again_while_publishing_loses_nothing(flags, endpoint, bucket):
    at_risk = set()
    with Relay(S3_PORT) as relay:
        for saved in (120, 260):
            with started(*flags(500, bucket, own_ray=saved == 120), "--rpm", 1500) as process:
                wait_until(lambda saved=saved: len(endpoint.generations) > saved)
                wait_until(lambda saved=saved: len(saved_rides(bucket, 500)) >= saved)
                kill_family(process)
            wait_until(lambda: not actors("WorkerActor"))  # on a shared Ray they outlive their driver by a moment
            at_risk |= {call.ride for call in endpoint.generations} - saved_rides(bucket, 500)
        assert len(saved_rides(bucket, 500)) < 500, "answers are saved as they come, and not at the end"
        assert read_status(bucket).state == "crashed"
        with started(*flags(500, bucket, own_ray=True), AWS_ENDPOINT_URL=relay.url) as process:
            relay.watch = lambda data: data.startswith(b"PUT") and b"/candidates/" in data[:99] and kill_family(process)
            assert process.wait(120) == -signal.SIGKILL
    assert open_store(bucket).sizes("queries")
    bought = len(endpoint.calls)
    assert toqb(*flags(500, bucket)).returncode == 0
    assert_each_ride_has_one_right_query(bucket, 500)
    assert len(endpoint.calls) == bought
    assert set(bought_twice(endpoint)) <= at_risk


def test_a_budget_holds_across_a_hard_kill(flags, endpoint):
    arguments = [*flags(1500), "--budget-tokens", 100_000, "--rpm", 6000, "--judge", "none"]
    with started(*arguments) as process:
        wait_until(lambda: len(endpoint.calls) >= 300)
        kill_family(process)
    assert "budget" in toqb(*arguments).stderr
    assert 50_000 < sum(call.prompt_tokens + call.completion_tokens for call in endpoint.calls) <= 100_000


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_what_is_in_flight_and_a_second_run_meanwhile_is_refused(flags, endpoint, tmp_path, number):
    endpoint.latency, arguments = 0.5, flags(600, own_ray=True)
    with started(*arguments, "--rpm", 1200) as process:
        wait_until(lambda: len(endpoint.calls) >= 40)
        second = toqb(*arguments)
        assert (second.returncode, f"process {process.pid}" in second.stderr) == (2, True)
        assert "running" in toqb("status", tmp_path / "out").stdout
        os.killpg(process.pid, number)  # as a terminal and `timeout` do
        printed = process.communicate()[1]
    assert (process.returncode, "To continue, run:\n  toqb run --domain" in printed) == (130, True)
    approved = [call for call in endpoint.rulings if query_in(call.body) in call.ride.right_queries()]
    assert 0 < table(tmp_path / "out", "queries").height == len(approved) < 600
    assert read_status(str(tmp_path / "out")).state == "unfinished"
    endpoint.latency = 0
    assert toqb(*flags(600)).returncode == 0
    assert_each_ride_has_one_right_query(tmp_path / "out", 600)
    assert not bought_twice(endpoint)


@pytest.mark.parametrize(("fault", "cause"), [("429s", "HTTP 429"), ("hanging", "no reply"), ("dead", "connect")])
def test_a_run_that_gets_no_answers_stops_and_can_be_continued(tmp_path, endpoint, fault, cause):
    if fault == "dead":
        at_call(endpoint, 30, endpoint.__exit__)
    else:
        endpoint.intercept = lambda *_: (
            None if len(endpoint.calls) < 30 else "hang" if fault == "hanging" else error(429)
        )
    summary = run(ride_settings(tmp_path, endpoint, 200, patience=3, rpm=6000), Notes())
    assert "Nothing was answered for 3 s" in summary.stopped
    assert cause in summary.stopped
    assert summary.manifest.domains["taxi_single"].counts.total == 200
    with type(endpoint)() as mended:
        assert run(ride_settings(tmp_path, mended, 200), Notes()).complete
        assert len(mended.generations) == summary.to_retry
    assert_each_ride_has_one_right_query(tmp_path / "out", 200)


def test_while_s3_is_down_nothing_is_bought_and_nothing_is_lost(flags, endpoint, bucket):
    with (
        Relay(S3_PORT) as relay,
        started(*flags(1200, bucket, own_ray=True), "--rpm", 6000, AWS_ENDPOINT_URL=relay.url) as process,
    ):
        wait_until(lambda: len(endpoint.calls) >= 100)
        relay.down = True
        time.sleep(30)
        assert len(endpoint.calls) < 900
        relay.down = False
        assert process.wait(120) == 0, process.stderr.read()
    assert_each_ride_has_one_right_query(bucket, 1200)
    assert saved_answers(bucket) == len(endpoint.generations) == 1200


def test_a_store_that_hangs_costs_no_worker_and_no_answer(flags, endpoint, bucket):
    flowing = threading.Event()
    flowing.set()
    with (
        Relay(S3_PORT) as relay,
        started(*flags(900, bucket, own_ray=True), "--rpm", 6000, AWS_ENDPOINT_URL=relay.url) as process,
    ):
        relay.watch = lambda _: flowing.wait()
        wait_until(lambda: len(endpoint.calls) >= 300)
        flowing.clear()
        time.sleep(17)
        assert len(endpoint.calls) < 1100
        flowing.set()
        printed = process.communicate(timeout=120)[1]
    assert (process.returncode, "slow to take the answers" in printed, "lost" in printed) == (0, True, False)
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


def test_waiting_for_a_cpu_is_not_the_endpoints_silence(tmp_path, endpoint):
    @ray.remote(num_cpus=ray.cluster_resources()["CPU"])
    class Hog:
        def ready(self):
            pass

    class Releasing(Notes):
        def progress(self, progress):
            if progress.seconds > 6 and not progress.workers:
                ray.kill(hog)

    ray.get((hog := Hog.remote()).ready.remote())
    assert run(ride_settings(tmp_path, endpoint, 5, patience=3), Releasing()).complete


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 2 MB, in a mount namespace of its own."""
    (mount := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=2m none "$0" && echo mounted && read line'
    try:
        holder = subprocess.Popen(["unshare", "-rm", "sh", "-c", script, mount], stdin=-1, stdout=-1)
    except FileNotFoundError:
        pytest.skip("needs Linux's unshare")
    with holder:
        if holder.stdout.readline() != b"mounted\n":
            pytest.skip("mount namespaces are not allowed here")
        yield Path(f"/proc/{holder.pid}/root{mount}")


def test_a_full_disk_stops_the_run_and_what_it_could_not_save_counts_as_spent(tmp_path, endpoint, small_disk):
    def fill():
        with suppress(OSError), (small_disk / "ballast").open("wb", buffering=0) as file:
            file.write(bytes(2**21))

    filler = at_call(endpoint, 250, fill)
    job = {"output": str(small_disk / "out"), "rpm": 6000, "patience": 4}
    summary = run(ride_settings(tmp_path, endpoint, 700, budget_tokens=70_000, **job), Notes())
    filler.join()
    assert ("No space left" in summary.stopped, len(endpoint.calls) < 550) == (True, True)
    (small_disk / "ballast").unlink()
    assert "budget" in run(ride_settings(tmp_path, endpoint, 700, budget_tokens=70_000, **job), Notes()).stopped
    assert 30_000 < sum(call.prompt_tokens + call.completion_tokens for call in endpoint.calls) <= 70_000
    assert run(ride_settings(tmp_path, endpoint, 700, **job), Notes()).complete
    assert_each_ride_has_one_right_query(small_disk / "out", 700)


def test_a_cut_off_journal_costs_only_the_answers_that_were_cut(tmp_path, endpoint):
    run(ride_settings(tmp_path, endpoint, 50), notes := Notes())
    (segment,) = (tmp_path / "out/journal").rglob("*.jsonl")
    lines = sorted(segment.read_bytes().splitlines(keepends=True), key=len)
    segment.write_bytes(b"".join(lines)[:-30])
    assert run(ride_settings(tmp_path, endpoint, 51, retries=9), notes).complete
    assert_each_ride_has_one_right_query(tmp_path / "out", 51)
    assert (len(bought_twice(endpoint)), any("cut off" in note for note in notes)) == (1, True)

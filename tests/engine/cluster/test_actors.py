"""Runs on a shared Ray. After each real kill, and one rerun at most, every item is there exactly once."""

import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import ray

from tests.conftest import S3_PORT
from tests.support.faults import at_call, bought_twice, saved_rides, started
from tests.support.in_process import ride_settings
from tests.support.product import (
    Notes,
    assert_each_ride_has_one_right_query,
    kill_family,
    table,
    wait_until,
)
from tests.support.relay import Relay
from tests.support.rides import Ride, write_rides
from toqb_ray.cli.main import main
from toqb_ray.engine.commands.status import read_status
from toqb_ray.engine.driver import coordinator
from toqb_ray.engine.planning import parallel_reading
from toqb_ray.engine.run import run
from toqb_ray.errors import UsageError
from toqb_ray.store.objects.locations import open_store

pytestmark = pytest.mark.usefixtures("shared_ray")


def actors(kind):
    found = []
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "".join(child.cmdline()).startswith(f"ray::{kind}"):
                found.append(child)
    return found


def joining():
    return "--address", ray.get_runtime_context().gcs_address


def test_wrong_candidates_and_failing_requests_still_give_a_right_query_for_every_dialogue(go, endpoint, tmp_path):
    endpoint.wrong, endpoint.faulty = 0.5, 0.1
    assert go(1000, workers=2).complete
    assert_each_ride_has_one_right_query(tmp_path / "out", 1000)
    assert sum(count for status, count in endpoint.statuses.items() if status != 200) > 50


def test_all_workers_share_one_rate_limit(go, endpoint):
    endpoint.states_limits = False
    go(400, rpm=6000, workers=3)
    times = [call.at for call in go.bought]
    assert (times[-1] - times[0]) * 100 > 390


def test_a_large_input_is_read_by_tasks_and_a_bad_file_still_costs_nothing(go, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel_reading, "BYTES_READ_HERE", 0)
    for number in range(5):
        write_rides(tmp_path / "in" / f"{number}.json", range(30 * number, 30 * number + 30))
    (tmp_path / "in" / "9.json").write_text("[{")
    with pytest.raises(UsageError, match=r"9\.json cannot be parsed"):
        go(input=tmp_path / "in")
    (tmp_path / "in" / "9.json").unlink()
    go(input=tmp_path / "in")
    assert len(go.bought) == 150
    assert table(tmp_path / "out", "queries")["id"].to_list() == [f"RIDE{number}" for number in range(150)]


@pytest.mark.parametrize("victim", ["WorkerActor", "LimiterActor"])
def test_the_run_outlives_a_killed_actor_and_keeps_to_its_limits(tmp_path, endpoint, victim):
    endpoint.latency = 0.05
    saved = set()

    def kill():
        wait_until(lambda: saved.update(saved_rides(tmp_path / "out", 900)) or len(saved) > 300)
        actors(victim)[0].kill()

    killer = at_call(endpoint, 400, kill)
    summary = run(ride_settings(tmp_path, endpoint, 900, rpm=6000, workers=2, budget_tokens=10**6), Notes())
    killer.join()
    assert summary.complete
    assert_each_ride_has_one_right_query(tmp_path / "out", 900)
    times = [call.at for call in endpoint.generations]
    assert min(later - earlier for earlier, later in zip(times, times[300:], strict=False)) > 2.5
    assert 300 < len(saved) < 900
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
        for saved, where in [(120, ()), (260, joining())]:
            with started(*flags(500, "--rpm", 2400, *where, output=bucket)) as process:
                wait_until(lambda saved=saved: len(endpoint.generations) > saved)
                wait_until(lambda saved=saved: len(saved_rides(bucket, 500)) >= saved)
                kill_family(process)
            wait_until(lambda: not actors("WorkerActor"))  # on a shared Ray they outlive their driver by a moment
            at_risk |= {call.ride for call in endpoint.generations} - saved_rides(bucket, 500)
        assert len(saved_rides(bucket, 500)) < 500, "answers are saved as they come, and not at the end"
        assert read_status(bucket).state == "crashed"
        with started(*flags(500, output=bucket), AWS_ENDPOINT_URL=relay.url) as process:
            relay.watch = lambda data: data.startswith(b"PUT") and b"/candidates/" in data[:99] and kill_family(process)
            assert process.wait(120) == -signal.SIGKILL
            assert "Starting Ray" in process.stderr.read(), "an item may have caused the crash"
    assert open_store(bucket).sizes("queries")
    bought = len(endpoint.calls)
    assert main(flags(500, output=bucket)) == 0
    assert_each_ride_has_one_right_query(bucket, 500)
    assert len(endpoint.calls) == bought
    assert set(bought_twice(endpoint)) <= at_risk


@pytest.mark.parametrize("on_ray", [False, True])
def test_a_budget_holds_across_a_hard_kill(flags, endpoint, capsys, on_ray):
    arguments = flags(1500, "--budget-tokens", 100_000, "--rpm", 6000, "--judge", "none")
    with started(*arguments, *joining() * on_ray) as process:
        wait_until(lambda: len(endpoint.calls) >= 300)
        kill_family(process)
    assert (main(arguments), "The budget" in capsys.readouterr().err) == (3, True)
    assert 50_000 < sum(call.prompt_tokens + call.completion_tokens for call in endpoint.calls) <= 100_000


def test_waiting_for_a_cpu_is_not_the_endpoints_silence(tmp_path, endpoint):
    @ray.remote(num_cpus=ray.cluster_resources()["CPU"])
    class Hog:
        def ready(self):
            pass

    class Releasing(Notes):
        def progress(self, progress):
            if progress.seconds > 3 and not progress.workers:
                ray.kill(hog)

    ray.get((hog := Hog.remote()).ready.remote())
    assert run(ride_settings(tmp_path, endpoint, 5, patience=2), Releasing()).complete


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


def test_a_full_disk_stops_the_run_and_its_unsaved_answers_count_as_spent(tmp_path, endpoint, small_disk, monkeypatch):
    monkeypatch.setattr(coordinator, "_CLOSING_PATIENCE", 3)

    def fill():
        with suppress(OSError), (small_disk / "ballast").open("wb", buffering=0) as file:
            file.write(bytes(2**21))

    filler = at_call(endpoint, 250, fill)
    job = {"output": str(small_disk / "out"), "rpm": 6000, "patience": 3}
    summary = run(ride_settings(tmp_path, endpoint, 700, budget_tokens=70_000, **job), Notes())
    filler.join()
    assert ("No space left" in summary.stopped, len(endpoint.calls) < 550) == (True, True)
    (small_disk / "ballast").unlink()
    assert "budget" in run(ride_settings(tmp_path, endpoint, 700, budget_tokens=70_000, **job), Notes()).stopped
    assert 30_000 < sum(call.prompt_tokens + call.completion_tokens for call in endpoint.calls) <= 70_000
    assert run(ride_settings(tmp_path, endpoint, 700, **job), Notes()).complete
    assert_each_ride_has_one_right_query(small_disk / "out", 700)

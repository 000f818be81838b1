"""Which runs start Ray, and how the others do without what it gives them."""

import asyncio
import os
import re
import signal
import subprocess

import pytest

from tests.support.product import assert_each_ride_has_one_right_query, command, table
from toqb_ray.engine import run
from toqb_ray.engine.driver import watchdog
from toqb_ray.tasks.domain_task import DomainTask


class RayWanted(Exception):
    pass


@pytest.fixture(autouse=True)
def _no_ray(monkeypatch):
    def refuse(*_):
        raise RayWanted

    monkeypatch.setattr(run, "ray_session", refuse)


@pytest.fixture
def on_ride_5(monkeypatch):
    def on_ride_5(act):
        prepare = DomainTask.prepare_item
        monkeypatch.setattr(
            DomainTask, "prepare_item", lambda task, item: act() if item.id == "RIDE5" else prepare(task, item)
        )

    return on_ride_5


def backtrack():
    """It never ends, and lets no other thread run."""
    re.fullmatch("(a+)+b", "a" * 99)


@pytest.mark.parametrize(
    "settings", [{"workers": 1}, {"address": "auto"}, {"rides": 3001}, {"rides": 1501, "variants": ["terse"]}]
)
def test_a_run_that_is_large_or_asks_for_ray_gets_it(go, settings):
    with pytest.raises(RayWanted):
        go(**{"rides": 3} | settings)


def test_so_does_one_in_a_ray_job(go, monkeypatch):
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}")
    with pytest.raises(RayWanted):
        go(3)


def test_only_the_dialogues_that_are_left_to_do_count(go, monkeypatch):
    monkeypatch.setattr(run, "_BYTES_WITHOUT_RAY", 8000)
    with pytest.raises(RayWanted):
        go(30)
    assert all(go(rides).complete for rides in range(5, 31, 5))


def test_a_notebook_needs_none(go):
    async def cell():
        return go(3)

    assert asyncio.run(cell()).complete


@pytest.mark.parametrize(("act", "reason"), [(lambda: 1 / 0, "ZeroDivisionError"), (backtrack, "--workers 1")])
def test_an_item_that_raises_or_hangs_fails_alone(go, tmp_path, monkeypatch, on_ride_5, act, reason):
    monkeypatch.setattr(watchdog, "_HUNG_SECONDS", 1)
    monkeypatch.setattr(watchdog, "_HUNG_SECONDS_WHEN_STOPPING", 1)
    on_ride_5(act)
    assert (go(10).to_retry, table(tmp_path / "out", "queries").height) == (1, 9)
    ((name, status, why),) = table(tmp_path / "out", "rejected").select("id", "status", "reason").rows()
    assert (name, status, reason in why) == ("RIDE5", "failed", True)


def test_ctrl_c_is_obeyed_while_an_item_hangs(go, monkeypatch, on_ride_5):
    monkeypatch.setattr(watchdog, "_HUNG_SECONDS", 10**6)
    monkeypatch.setattr(watchdog, "_HUNG_SECONDS_WHEN_STOPPING", 1)
    on_ride_5(lambda: (os.kill(os.getpid(), signal.SIGINT), backtrack()))
    summary = go(10)
    assert (summary.interrupted, summary.manifest.rows) == (True, 10)


def test_the_command_has_more_requests_in_flight_than_its_shell_allows_files(flags, endpoint, tmp_path):
    endpoint.latency, endpoint.spread = 1.5, 0
    arguments = command(*flags(100, "--concurrency", 100, "--judge", "none"))
    done = subprocess.run(["sh", "-c", 'ulimit -Sn 40 && exec "$@"', "sh", *arguments], capture_output=True, text=True)
    assert (done.returncode, "Ray" in done.stderr) == (0, False), done.stderr
    assert_each_ride_has_one_right_query(tmp_path / "out", 100)
    calls = endpoint.generations
    assert max(sum(one.at <= call.at < one.at + one.latency for one in calls) for call in calls) > 40

import os
import subprocess
import sys
import threading

import msgspec
import pytest
from msgspec.structs import replace

from toqb_ray.errors import UsageError
from toqb_ray.store import lock
from toqb_ray.store.locations import open_store
from toqb_ray.store.lock import Beat, Lock


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(lock, "BEAT_SECONDS", 0.05)
    monkeypatch.setattr(lock, "SILENCE_SECONDS", 1)


def test_a_second_run_is_refused_until_the_first_ends(place):
    store = open_store(place)
    with Lock(store) as first:
        with pytest.raises(UsageError, match=f"Another run .* {os.getpid()}"), Lock(store):
            pass
        assert first.held()
    with Lock(store):
        pass
    assert not store.sizes("running")


def test_a_killed_run_leaves_no_obstacle(tmp_path):
    code = f"""
import os
from toqb_ray.store.lock import Lock
from toqb_ray.store.locations import open_store
Lock(open_store({str(tmp_path)!r})).__enter__()
os.kill(os.getpid(), 9)
"""
    subprocess.run([sys.executable, "-c", code])
    store = open_store(str(tmp_path))
    assert store.sizes("running")
    with Lock(store) as second:
        assert list(store.sizes("running")) == [second.name]


def test_a_run_on_another_machine_is_alive_for_as_long_as_it_writes(tmp_path, quick):
    store, crashed = open_store(str(tmp_path)), threading.Event()

    def beat():
        store.put("running/far.json", msgspec.json.encode(replace(Beat.of(os.getpid()), host="far")))

    def keep_beating():
        while not crashed.wait(0.02):
            beat()

    beat()
    (thread := threading.Thread(target=keep_beating)).start()
    try:
        with pytest.raises(UsageError, match="on far"), Lock(store):
            pass
    finally:
        crashed.set()
        thread.join()
    with Lock(store) as ours:
        assert list(store.sizes("running")) == [ours.name]


def test_a_run_that_was_taken_for_dead_finds_out(tmp_path):
    store = open_store(str(tmp_path))
    with Lock(store) as sleeper:
        store.delete([sleeper.name])
        assert not sleeper.held()

import os
import subprocess
import sys
import threading

import msgspec
import pytest
from msgspec.structs import replace

from tests.support.product import wait_until
from toqb_ray.errors import LockLost, UsageError
from toqb_ray.store import heartbeat, lock
from toqb_ray.store.commits import read_manifest
from toqb_ray.store.heartbeat import Heartbeat
from toqb_ray.store.manifest import Manifest
from toqb_ray.store.objects.folder import FolderStore
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.writer import Writer


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(lock, "BEAT_SECONDS", 0.05)
    for module in (lock, heartbeat):
        monkeypatch.setattr(module, "SILENCE_SECONDS", 1)


def test_a_second_run_is_refused_until_the_first_ends(place):
    store = open_store(place)
    with Writer(store) as first:
        with pytest.raises(UsageError, match=f"Another run .* {os.getpid()}"), Writer(store):
            pass
        first.lock.check()
    with Writer(store):
        pass
    assert not store.sizes("running")


def test_scorings_go_on_beside_a_run_and_each_other_but_wait_for_a_forget(tmp_path):
    store, scored = open_store(str(tmp_path)), threading.Event()
    with lock.copying_dialogues(store), Writer(store), lock.copying_dialogues(store):
        assert len(store.sizes("running")) == 3

    def score():
        with lock.copying_dialogues(store):
            scored.set()

    with Writer(store, "forget"):
        (thread := threading.Thread(target=score)).start()
        assert not scored.wait(0.2)
    thread.join()
    assert (scored.is_set(), store.sizes("running")) == (True, {})


def test_a_killed_run_leaves_no_obstacle(tmp_path):
    code = f"""
import os
from toqb_ray.store.writer import Writer
from toqb_ray.store.objects.locations import open_store
Writer(open_store({str(tmp_path)!r})).lock.acquire()
os.kill(os.getpid(), 9)
"""
    subprocess.run([sys.executable, "-c", code])
    store = open_store(str(tmp_path))
    assert store.sizes("running")
    with Writer(store) as second:
        second.sweep()
        assert list(store.sizes("running")) == [second.lock.name]


def test_a_run_on_another_machine_is_alive_for_as_long_as_it_writes(tmp_path, quick):
    store, crashed = open_store(str(tmp_path)), threading.Event()

    def beat():
        store.put("running/far.json", msgspec.json.encode(replace(Heartbeat.of_this_process(), host="far")))

    def keep_beating():
        while not crashed.wait(0.02):
            beat()

    beat()
    (thread := threading.Thread(target=keep_beating)).start()
    try:
        with pytest.raises(UsageError, match="on far"), Writer(store):
            pass
    finally:
        crashed.set()
        thread.join()
    with Writer(store) as ours:
        ours.sweep()
        assert list(store.sizes("running")) == [ours.lock.name]


def test_a_heartbeat_that_lands_after_a_takeover_does_not_bring_the_lock_back(tmp_path, quick):
    stalled, landing = threading.Event(), threading.Event()

    class Stalling(FolderStore):
        def put(self, name, data):
            if threading.current_thread() is not threading.main_thread():
                stalled.set()
                landing.wait()
            super().put(name, data)

    with Writer(Stalling(str(tmp_path))) as sleeper:
        stalled.wait()
        heartbeat.held_here.clear()  # as if it were another process
        with Writer(store := FolderStore(str(tmp_path))) as newcomer:
            newcomer.sweep()
            store.put(part := "queries/domain=new/part-00000-00000000.parquet", b"not yet committed")
            landing.set()
            wait_until(lambda: store.get(sleeper.lock.name))
            for change in (sleeper.sweep, lambda: sleeper.commit(Manifest(depth=7))):
                with pytest.raises(LockLost):
                    change()
            newcomer.lock.check()
            assert (bool(store.get(part)), read_manifest(store).depth) == (True, 0)

"""One live run an output.

A run writes a file of its own and then looks for others, so of two that start together at least one sees the
other. That needs no conditional write, which not every S3 honours. The file is rewritten every two seconds with
the run's progress; one that has stopped changing, or whose process is gone, was left by a crash.
"""

import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import msgspec
import psutil
from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.errors import StoreError, UsageError
from toqb_ray.ids import new_id
from toqb_ray.llm.spend import Amount
from toqb_ray.store.objects import Store

FOLDER = "running"
BEAT_SECONDS = 2.0
SILENCE_SECONDS = 15.0

_CLOCKS_MAY_DIFFER_BY = 600


class Beat(Struct, frozen=True):
    host: str
    boot: float
    pid: int
    started: float
    time: float
    progress: Any = None
    promise: Amount = Amount()

    @classmethod
    def of(cls, pid: int) -> "Beat":
        # The oldest process dates this boot of this container, within which alone a pid means something.
        boot = psutil.Process(min(psutil.pids())).create_time()
        return cls(socket.gethostname(), boot, pid, psutil.Process(pid).create_time(), time.time())

    def alive(self) -> bool | None:
        """None if only waiting can tell."""
        here = Beat.of(os.getpid())
        if (self.host, self.boot) != (here.host, here.boot):
            return None if here.time - self.time < _CLOCKS_MAY_DIFFER_BY else False
        try:
            process = psutil.Process(self.pid)
            return process.create_time() == self.started and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False


def read_beats(store: Store) -> dict[str, Beat]:
    beats = {}
    for name in store.sizes(FOLDER):
        with suppress(msgspec.DecodeError):
            beats[name] = msgspec.json.decode(store.get(name) or b"", type=Beat)
    return beats


class Lock:
    def __init__(self, store: Store, on_crashed: Callable[[Beat], None] | None = None) -> None:
        self.name = f"{FOLDER}/{new_id()}.json"
        self.progress: Any = None
        self.promise = self.promised = Amount()
        """The most that the output's budget may come to through this run: as asked for, and as on record."""
        self.lost = False
        """Another run took this one for dead, as after a laptop's sleep. The output is now the other's."""
        self._store = store
        self._beat = Beat.of(os.getpid())
        self._on_crashed = on_crashed
        self._released = False
        self._due = threading.Event()
        self._heart = threading.Thread(target=self._keep_beating, daemon=True)

    def __enter__(self) -> Self:
        self._write()
        self._heart.start()
        try:
            for name, beat in read_beats(self._store).items():
                if name != self.name:
                    self._outlast(name, beat)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._released = True
        self._due.set()
        self._heart.join()
        with suppress(StoreError):  # the next run will find the file silent
            self._store.delete([self.name])

    def beat_now(self) -> None:
        self._due.set()

    def held(self) -> bool:
        self.lost = self.lost or self._store.get(self.name) is None
        return not self.lost

    def _outlast(self, name: str, beat: Beat) -> None:
        alive, deadline = beat.alive(), time.monotonic() + SILENCE_SECONDS
        while alive is None and time.monotonic() < deadline:
            time.sleep(BEAT_SECONDS / 4)
            latest = read_beats(self._store).get(name)
            alive = None if latest == beat else latest is not None
        if alive:
            raise UsageError(
                f"Another run is writing to {self._store.root} (process {beat.pid} on {beat.host}). "
                "Wait for it, stop it, or choose another output."
            )
        last = read_beats(self._store).get(name)
        # A dead run's promise must reach the budget, so only the next run may clear it away.
        if last and (self._on_crashed or last.promise == Amount()):
            if self._on_crashed:
                self._on_crashed(last)
            self._store.delete([name])

    def _keep_beating(self) -> None:
        while True:
            self._due.wait(BEAT_SECONDS)
            self._due.clear()
            if self._released:
                return
            with suppress(StoreError):  # workers meet the same outage, and report it
                if self.held():
                    self._write()

    def _write(self) -> None:
        beat = replace(self._beat, time=time.time(), progress=self.progress, promise=self.promise)
        self._store.put(self.name, msgspec.json.encode(beat))
        self.promised = beat.promise

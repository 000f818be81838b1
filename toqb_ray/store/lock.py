"""One live writer an output.

- A writer puts a file of its own and then looks for others, so of two that start together at least one sees the
  other. That needs no conditional write, which not every S3 honours.
- The file is rewritten every two seconds. One that has stopped changing, or whose process is gone, is a dead writer's.
- A writer that is taken for dead may only be stalled. It is evicted by a mark that stays for good, and that no late
  write of its own can undo. The newcomer puts that mark before it reads anything.
- A brief writer, which only puts decisions in the tables, is waited for. Any other turns a newcomer away.
"""

import os
import socket
import threading
import time
from contextlib import suppress
from typing import Any

import msgspec
import psutil
from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.errors import LockLost, StoreError, UsageError
from toqb_ray.ids import new_id
from toqb_ray.llm.spend import Amount, Ledger
from toqb_ray.store.objects import Store

FOLDER = "running"
BEAT_SECONDS = 2.0
SILENCE_SECONDS = 15.0

_CLOCKS_MAY_DIFFER_BY = 600
_held_here: set[str] = set()
"""A notebook outlives its runs, so its process says nothing of them."""


class BrieflyHeld(Exception):
    """Try again, with a new lock."""


class Beat(Struct, frozen=True):
    host: str
    boot: float
    pid: int
    started: float
    time: float
    progress: Any = None
    ledger: Ledger = Ledger()
    promise: Amount = Amount()
    """The most that the ledger may come to before the next beat."""
    brief: bool = False

    @classmethod
    def of(cls, pid: int) -> "Beat":
        # The oldest process dates this boot of this container, within which alone a pid means something.
        boot = psutil.Process(min(psutil.pids())).create_time()
        return cls(socket.gethostname(), boot, pid, psutil.Process(pid).create_time(), time.time())

    def alive(self, name: str) -> bool | None:
        """None if only waiting can tell."""
        here = Beat.of(os.getpid())
        if (self.host, self.boot) != (here.host, here.boot):
            return None if here.time - self.time < _CLOCKS_MAY_DIFFER_BY else False
        if (self.pid, self.started) == (here.pid, here.started):
            return name in _held_here
        try:
            process = psutil.Process(self.pid)
            if process.create_time() != self.started or process.status() == psutil.STATUS_ZOMBIE:
                return False
        except psutil.NoSuchProcess:
            return False
        return here.time - self.time < SILENCE_SECONDS or None


def read_beats(store: Store) -> dict[str, Beat]:
    beats = {}
    for name in store.sizes(FOLDER):
        with suppress(msgspec.DecodeError):
            beats[name] = msgspec.json.decode(store.get(name) or b"", type=Beat)
    return beats


def is_evicted(store: Store, lock: str) -> bool:
    return store.get(_mark(lock)) is not None


def beats_of_runs(store: Store) -> dict[str, Beat]:
    """Of live ones, and of dead ones that no writer has followed."""
    return {name: beat for name, beat in read_beats(store).items() if not (beat.brief or is_evicted(store, name))}


def has_live_run(store: Store) -> bool:
    """Or a stalled one."""
    return any(beat.alive(name) is not False for name, beat in beats_of_runs(store).items())


class Lock:
    def __init__(self, store: Store, brief: bool = False) -> None:
        self.name = f"{FOLDER}/{new_id()}.json"
        self.progress: Any = None
        self.ledger = Ledger()
        self.promise = self.promised = Amount()
        """As asked for, and as on record."""
        self.lost = False
        self._store = store
        self._beat = replace(Beat.of(os.getpid()), brief=brief)
        self._released = False
        self._due = threading.Event()
        self._heart = threading.Thread(target=self._keep_beating, daemon=True)

    def acquire(self) -> dict[str, Beat]:
        """Returns the last beats of dead writers, whose files the caller deletes once it has taken them in."""
        _held_here.add(self.name)
        self._write()
        self._heart.start()
        try:
            others = {name: beat for name, beat in read_beats(self._store).items() if name != self.name}
            for name, beat in others.items():
                if not is_evicted(self._store, name):
                    self._outlast(name, beat)
            return {name: beat for name, beat in read_beats(self._store).items() if name in others} if others else {}
        except BaseException:
            self.release()
            raise

    def release(self, leave_beat: bool = False) -> None:
        """A beat that is left tells the next writer what this one could not commit."""
        self._released = True
        self._due.set()
        self._heart.join()
        with suppress(StoreError):  # the next writer will find the file silent
            if leave_beat and not self.lost:
                self._write()
            else:
                self._store.delete([self.name])
        _held_here.discard(self.name)

    def beat_now(self) -> None:
        self._due.set()

    def check(self) -> None:
        """What this writer wrote before a check that passes, every later writer sees."""
        self.lost = self.lost or is_evicted(self._store, self.name)
        if self.lost:
            raise LockLost(f"Another run has taken over {self._store.root}.")

    def _outlast(self, name: str, beat: Beat) -> None:
        alive, deadline = beat.alive(name), time.monotonic() + SILENCE_SECONDS
        while alive is None and time.monotonic() < deadline:
            time.sleep(BEAT_SECONDS / 4)
            latest = read_beats(self._store).get(name)
            alive = None if latest == beat else latest is not None
        if alive and beat.brief:
            raise BrieflyHeld
        if alive:
            raise UsageError(
                f"Another run is writing to {self._store.root} (process {beat.pid} on {beat.host}). "
                "Wait for it, stop it, or choose another output."
            )
        self._store.put(_mark(name), b"")

    def _keep_beating(self) -> None:
        while True:
            self._due.wait(BEAT_SECONDS)
            self._due.clear()
            if self._released:
                return
            with suppress(StoreError):  # workers meet the same outage, and report it
                self.check()
                self._write()

    def _write(self) -> None:
        beat = replace(self._beat, time=time.time(), progress=self.progress, ledger=self.ledger, promise=self.promise)
        self._store.put(self.name, msgspec.json.encode(beat))
        self.promised = beat.promise


def _mark(lock: str) -> str:
    return f"evicted/{lock.removeprefix(f'{FOLDER}/').removesuffix('.json')}"

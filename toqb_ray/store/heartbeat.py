"""The file in `running/` by which a writer shows that it is alive, and what it has spent.

A writer whose process is gone, or whose file has stopped changing, is dead. It may only be stalled, so whoever takes
over first evicts it, with a mark that stays for good and that no late write of its own can undo.
"""

import os
import socket
import time
from contextlib import suppress
from typing import Any, Literal

import msgspec
import psutil
from msgspec import Struct, field

from toqb_ray.llm.spend import Amount, Ledger
from toqb_ray.store.layout import EVICTED, RUNNING
from toqb_ray.store.objects.protocol import Store

SILENCE_SECONDS = 15.0
_CLOCKS_MAY_DIFFER_BY = 600

Role = Literal[
    "run",
    "review",  # puts reviewers' decisions in the tables, which is soon done
    "forget",
    "copy",  # a scoring or a comparison, which changes no table but copies dialogues into `eval/` or `compare/`
]

held_here: set[str] = set()
"""The locks that this process holds. A notebook outlives its runs, so a live process does not prove a live run."""


class Heartbeat(Struct, frozen=True):
    host: str
    boot: float
    pid: int
    started: float
    time: float
    progress: Any = None
    ledger: Ledger = Ledger()
    reserved: Amount = field(default=Amount(), name="promise")
    """The most that the ledger may come to before the next heartbeat."""
    role: Role = "run"

    @classmethod
    def of_this_process(cls) -> "Heartbeat":
        # The oldest process dates this boot of this container, within which alone a pid means something.
        boot = psutil.Process(min(psutil.pids())).create_time()
        return cls(socket.gethostname(), boot, os.getpid(), psutil.Process().create_time(), time.time())

    def alive(self, name: str) -> bool | None:
        """Whether the writer of the file `name` is. None if only waiting can tell."""
        here = Heartbeat.of_this_process()
        if (self.host, self.boot) != (here.host, here.boot):
            return None if here.time - self.time < _CLOCKS_MAY_DIFFER_BY else False
        if (self.pid, self.started) == (here.pid, here.started):
            return name in held_here
        try:
            process = psutil.Process(self.pid)
            if process.create_time() != self.started or process.status() == psutil.STATUS_ZOMBIE:
                return False
        except psutil.NoSuchProcess:
            return False
        return here.time - self.time < SILENCE_SECONDS or None


def read_heartbeats(store: Store) -> dict[str, Heartbeat]:
    beats = {}
    for name in store.sizes(RUNNING):
        with suppress(msgspec.DecodeError):
            beats[name] = msgspec.json.decode(store.get(name) or b"", type=Heartbeat)
    return beats


def run_heartbeats(store: Store) -> dict[str, Heartbeat]:
    """Of live runs, and of dead ones that no writer has taken over from."""
    beats = read_heartbeats(store).items()
    return {name: beat for name, beat in beats if beat.role in ("run", "forget") and not is_evicted(store, name)}


def has_live_run(store: Store) -> bool:
    """A stalled run counts too."""
    return any(beat.alive(name) is not False for name, beat in run_heartbeats(store).items())


def evict(store: Store, lock: str) -> None:
    store.put(_eviction_mark(lock), b"")


def is_evicted(store: Store, lock: str) -> bool:
    return store.get(_eviction_mark(lock)) is not None


def _eviction_mark(lock: str) -> str:
    return f"{EVICTED}/{lock.removeprefix(f'{RUNNING}/').removesuffix('.json')}"

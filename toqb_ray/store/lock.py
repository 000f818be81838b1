"""The mutex that gives an output one live writer.

- A writer puts a heartbeat file of its own and then looks for others, so of two that start together at least one
  sees the other. That needs no conditional write, which not every S3 honours.
- A thread rewrites the file every two seconds.
- A newcomer evicts dead writers before it reads anything. It waits for a review, and any other turns it away.
- Any number of scorings and comparisons may work beside the writer, unless that is `forget`: they would write
  back what it erases.
"""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import msgspec
from msgspec.structs import replace

from toqb_ray.errors import LockLost, StoreError, UsageError
from toqb_ray.ids import new_id
from toqb_ray.store.heartbeat import SILENCE_SECONDS, Heartbeat, Role, evict, held_here, is_evicted, read_heartbeats
from toqb_ray.store.layout import RUNNING
from toqb_ray.store.objects.protocol import Store

BEAT_SECONDS = 2.0


class Lock:
    def __init__(self, store: Store, role: Role, fill_in: Callable[[Heartbeat], Heartbeat] = lambda beat: beat) -> None:
        """`fill_in` adds the holder's own state to each heartbeat."""
        self.name = ""
        self.lost = False
        self.last_written = replace(Heartbeat.of_this_process(), role=role)
        self._store, self._role, self._fill_in = store, role, fill_in
        self._released = False
        self._due = threading.Event()

    def acquire(self) -> dict[str, Heartbeat]:
        """Returns the last heartbeats of dead writers, whose files the caller deletes once it has counted them."""
        while True:
            self._announce()
            try:
                beats = read_heartbeats(self._store).items()
                others = {name: beat for name, beat in beats if name != self.name and _clash(self._role, beat.role)}
                if not others:
                    return {}
                if all(self._evict_if_dead(name, beat) for name, beat in others.items()):
                    return {name: beat for name, beat in read_heartbeats(self._store).items() if name in others}
            except BaseException:
                self.release()
                raise
            self.release()
            time.sleep(random.uniform(0.05, 0.5))  # or two that wait for each other would stay in step

    def release(self, leave_heartbeat: bool = False) -> None:
        """A heartbeat that is left tells the next writer what this one could not commit."""
        self._released = True
        self._due.set()
        self._thread.join()
        with suppress(StoreError):  # the next writer will find the file silent
            if leave_heartbeat and not self.lost:
                self._write()
            else:
                self._store.delete([self.name])
        held_here.discard(self.name)

    def beat_now(self) -> None:
        self._due.set()

    def check(self) -> None:
        """What this writer wrote before a check that passes, every later writer sees."""
        self.lost = self.lost or is_evicted(self._store, self.name)
        if self.lost:
            raise LockLost(f"Another run has taken over {self._store.root}.")

    def _announce(self) -> None:
        """Each try takes a new name, since another writer may have evicted the last."""
        self.name, self.lost, self._released = f"{RUNNING}/{new_id()}.json", False, False
        self._due.clear()
        held_here.add(self.name)
        self._write()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)
        self._thread.start()

    def _evict_if_dead(self, name: str, beat: Heartbeat) -> bool:
        """False for a live holder that is worth waiting for. Raises UsageError for any other live one."""
        if is_evicted(self._store, name):
            return True
        alive, deadline = beat.alive(name), time.monotonic() + SILENCE_SECONDS
        while alive is None and time.monotonic() < deadline:
            time.sleep(BEAT_SECONDS / 4)
            latest = read_heartbeats(self._store).get(name)
            alive = None if latest == beat else latest is not None
        if not alive:
            evict(self._store, name)
            return True
        if beat.role == "review" or self._role == "copy":
            return False
        place = f"{self._store.root} (process {beat.pid} on {beat.host})"
        if beat.role == "copy":
            raise UsageError(f"A scoring or a comparison is under way in {place}. Wait for it, or stop it.")
        raise UsageError(f"Another run is writing to {place}. Wait for it, stop it, or choose another output.")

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
        beat = self._fill_in(replace(self.last_written, time=time.time()))
        self._store.put(self.name, msgspec.json.encode(beat))
        self.last_written = beat


@contextmanager
def copying_dialogues(store: Store) -> Iterator[Callable[[], None]]:
    """Keeps `forget` out, from before a scoring or a comparison reads the output until its last write.

    Yields a check to call before that write. It raises if `forget` has taken the lock from this process as it stalled.
    """
    with ExitStack() as stack:
        lock = Lock(store, "copy")
        with suppress(StoreError):  # an output that is read-only can be scored, and gets no copies
            lock.acquire()
            stack.callback(lock.release)
        yield lock.check


def _clash(one: Role, other: Role) -> bool:
    return "copy" not in (one, other) or "forget" in (one, other)

"""Saving one partition's answers as they come."""

import asyncio
import time
from contextlib import suppress

from toqb_ray.errors import StoreError
from toqb_ray.store.heartbeat import is_evicted
from toqb_ray.store.journal import Answer, encode_answers, joined, lines_of, write_segment
from toqb_ray.store.objects.protocol import Store
from toqb_ray.store.partitions import Partition

_OVERDUE = 4.0
_MOST_SMALL_SEGMENTS = 64
"""So that a partition which is open for hours is still quick to take over."""


class JournalWriter:
    def __init__(self, store: Store, partition: Partition, segments: dict[str, bytes], lock: str) -> None:
        self.unsaved: list[Answer] = []
        self._store, self._partition, self._lock = store, partition, lock
        self._segments = segments
        self._small: list[str] = []
        self._error = ""
        self._writing = asyncio.Lock()
        self._writing_since: float | None = None

    @property
    def trouble(self) -> str:
        hangs = self._writing_since is not None and time.monotonic() - self._writing_since > _OVERDUE
        return self._error or (f"{self._store.root} is slow to take the answers" if hangs else "")

    async def flush(self) -> None:
        async with self._writing:
            if not (count := len(self.unsaved)):
                return
            data, self._writing_since = encode_answers(self.unsaved), time.monotonic()
            try:
                name = await asyncio.to_thread(write_segment, self._store, self._partition, data)
            except StoreError as error:
                self._error = str(error)
            else:
                del self.unsaved[:count]
                self._segments[name], self._error = data, ""
                self._small.append(name)
            self._writing_since = None
            if len(self._small) == _MOST_SMALL_SEGMENTS:
                small, self._small = self._small, []
                await asyncio.to_thread(self._merge, small)

    async def compact(self) -> None:
        async with self._writing:
            if len(self._segments) > 1:
                await asyncio.to_thread(self._merge, list(self._segments))

    def _merge(self, names: list[str]) -> None:
        with suppress(StoreError):  # the small ones serve as well
            data = joined(lines_of(self._segments[name] for name in names))
            self._segments[write_segment(self._store, self._partition, data)] = data
            if not is_evicted(self._store, self._lock):
                self._store.delete(names)
                self._segments = {name: one for name, one in self._segments.items() if name not in set(names)}

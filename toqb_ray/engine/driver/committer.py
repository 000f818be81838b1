"""Committing finished partitions as they come, in a thread, so that a slow store holds nobody up."""

import asyncio
import time
from collections.abc import Callable

from toqb_ray.engine.driver.interrupts import Interrupt
from toqb_ray.engine.job import FinishedPartition
from toqb_ray.errors import LockLost, StoreError
from toqb_ray.store.manifest import Manifest
from toqb_ray.store.writer import Writer

_SHORTEST_PAUSE, _LONGEST_PAUSE = 2.0, 30.0
_PAUSE_A_SECOND_OF_WORK = 10
"""A manifest grows with the output, so a large one is written less often."""


class Committer:
    def __init__(self, writer: Writer, record: Callable[[Manifest, list[FinishedPartition]], Manifest]) -> None:
        """`record` gives the manifest with the finished partitions in it."""
        self.writer = writer
        self.waiting: list[FinishedPartition] = []
        self.trouble = ""
        self._record = record
        self._due_at = time.monotonic() + _SHORTEST_PAUSE
        self._current: asyncio.Future[None] | None = None

    def add(self, finished: FinishedPartition) -> None:
        if finished.shards:
            self.waiting.append(finished)

    def commit_soon(self) -> None:
        if self._current and self._current.done():
            self._current.result()
            self._current = None
        if self.waiting and not self._current and time.monotonic() >= self._due_at:
            self._current = asyncio.ensure_future(asyncio.to_thread(self._try))

    async def settle(self) -> None:
        if self._current:
            await self._current

    def commit(self, patience: float, interrupt: Interrupt, note: Callable[[str], None]) -> None:
        """The last commit. It retries through an outage of the store for `patience` seconds."""
        deadline = time.monotonic() + patience
        while True:
            try:
                return self._commit()
            except StoreError as error:
                if isinstance(error, LockLost) or interrupt.grace is not None or time.monotonic() > deadline:
                    raise
                note(f"Trying again: {error}")
                time.sleep(_SHORTEST_PAUSE)

    def _try(self) -> None:
        began = time.monotonic()
        try:
            self._commit()
            self.trouble = ""
        except StoreError as error:
            self.trouble = str(error)
        now = time.monotonic()
        self._due_at = now + min(max(_PAUSE_A_SECOND_OF_WORK * (now - began), _SHORTEST_PAUSE), _LONGEST_PAUSE)

    def _commit(self) -> None:
        writer, some = self.writer, self.waiting[:]
        writer.commit(self._record(writer.manifest, some))
        del self.waiting[: len(some)]

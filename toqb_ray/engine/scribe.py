"""A worker's writing to the journal."""

import asyncio

from toqb_ray.errors import StoreError
from toqb_ray.store.journal import Answer, write_segment
from toqb_ray.store.objects import Store

_SECONDS = 1.5
"""What a hard kill can lose, with the time of one write."""


class Scribe:
    def __init__(self, store: Store | None, worker: str) -> None:
        self.unsaved: list[Answer] = []
        self.trouble = ""
        self._store = store
        self._worker = worker
        self._segments = 0
        self._writing = asyncio.Lock()

    def save(self, answer: Answer) -> None:
        if self._store:
            self.unsaved.append(answer)

    async def keep_writing(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS)
            await self.flush()

    async def flush(self) -> None:
        async with self._writing:
            answers = self.unsaved[:]
            if not answers or self._store is None:
                return
            # A write that seemed to fail may have landed, so no name is used twice.
            self._segments += 1
            try:
                await asyncio.to_thread(write_segment, self._store, f"{self._worker}-{self._segments:06}", answers)
            except StoreError as error:
                self.trouble = str(error)
            else:
                del self.unsaved[: len(answers)]
                self.trouble = ""

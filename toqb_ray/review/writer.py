"""Carrying saved decisions into the tables and the report, in the pauses of a review."""

import threading
import time
from collections.abc import Callable
from typing import Self

from toqb_ray.analysis.report import write_report
from toqb_ray.errors import UsageError
from toqb_ray.store.commits import require_manifest
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.heartbeat import has_live_run
from toqb_ray.store.objects.protocol import Store
from toqb_ray.store.reviews.overlay import up_to_date

_SHORTEST_PAUSE = 2.0
_PAUSE_A_SECOND_OF_WORK = 10
"""A large output takes long to write, and the page must not wait for that."""


class TableWriter:
    def __init__(self, store: Store, note: Callable[[str], None]) -> None:
        self._store, self._note = store, note
        self._due = threading.Event()
        self._leaving = threading.Event()
        self._thread = threading.Thread(target=self._work)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._leaving.set()
        self._thread.join()

    def nudge(self) -> None:
        self._due.set()

    def _work(self) -> None:
        leaving, pause, said = False, _SHORTEST_PAUSE, ""
        while not leaving:
            leaving = self._leaving.wait(pause)
            if self._due.is_set():
                self._due.clear()
                began = time.monotonic()
                if obstacle := self._write():
                    self._due.set()
                    if obstacle != said:
                        self._note(obstacle)
                said, pause = obstacle, max(_PAUSE_A_SECOND_OF_WORK * (time.monotonic() - began), _SHORTEST_PAUSE)

    def _write(self) -> str:
        try:
            if has_live_run(self._store):  # to ask for the lock could evict one that is only stalled
                return "The decisions are saved, and reach the tables when the run ends."
            write_report(up_to_date(Dataset(self._store, require_manifest(self._store))))
        except UsageError as error:
            return f"The decisions are saved, and the next run or export puts them in the tables. {error}"
        return ""

"""Carrying saved decisions into the tables and the report, in the pauses of a review."""

import threading
from collections.abc import Callable
from typing import Self

from toqb_ray.analysis.report import write_report
from toqb_ray.errors import UsageError
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.reviews import up_to_date

_PAUSE_SECONDS = 2.0


class Clerk:
    def __init__(self, output: str, note: Callable[[str], None]) -> None:
        self._output = output
        self._note = note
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
        leaving = False
        while not leaving:
            leaving = self._leaving.wait(_PAUSE_SECONDS)
            if self._due.is_set():
                self._due.clear()
                try:
                    write_report(up_to_date(Dataset.at(self._output)))
                except UsageError as error:
                    self._note(f"The decisions are saved, and the next run or export puts them in the tables. {error}")

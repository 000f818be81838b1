"""A run's progress while it goes, and its summary when it ends."""

import sys
from collections.abc import Callable
from logging import getLogger
from typing import Literal, Protocol

from msgspec import Struct

from toqb_ray.llm.request import Limits
from toqb_ray.llm.spend import Spend, spend_line
from toqb_ray.store.manifest import Counts, Manifest


class Progress(Struct, frozen=True):
    totals: dict[str, int]
    counts: dict[str, Counts]
    seconds: float
    spend: Spend
    """By this run alone."""
    limits: Limits
    workers: int
    in_flight: int
    throttled: int
    faults: int
    trouble: str = ""

    @property
    def done(self) -> int:
        return sum(counts.total for counts in self.counts.values())


class Watcher(Protocol):
    def note(self, text: str) -> None: ...

    def progress(self, progress: Progress) -> None: ...


class Logged(Struct, frozen=True):
    """A watcher for a program that has no terminal of its own, or a notebook."""

    warn: Callable[[str], None]

    def note(self, text: str) -> None:
        self.warn(text)

    def progress(self, progress: Progress) -> None:
        getLogger("toqb_ray").debug("%d of %d items", progress.done, sum(progress.totals.values()))
        if "ipykernel" in sys.modules:  # a notebook redraws a line that starts with a carriage return
            counts = ", ".join(
                f"{name} {one.total:,}/{progress.totals[name]:,}" for name, one in progress.counts.items()
            )
            print(f"\r{counts} · {spend_line(progress.spend)}  ", end="", file=sys.stderr, flush=True)


class NotesOnly(Struct, frozen=True):
    """A watcher for work that is over too soon to show its progress."""

    watcher: Watcher

    def note(self, text: str) -> None:
        self.watcher.note(text)

    def progress(self, progress: Progress) -> None:
        pass


class Summary(Struct, frozen=True):
    output: str
    domains: list[str]
    manifest: Manifest
    spend: Spend = Spend()
    """By this run alone. The manifest has the output's total."""
    to_retry: int = 0
    stopped: str = ""
    interrupted: bool = False
    obstacle: Literal["confirmation", "judge", "refusals", "target"] | None = None
    """Set if the same command would stop again. `stopped` then says what to change."""

    @property
    def complete(self) -> bool:
        return not (self.to_retry or self.stopped or self.interrupted)

    def __repr__(self) -> str:
        queries = sum(domain.plain.verified for domain in self.manifest.domains.values())
        variants = sum(domain.counts.verified for domain in self.manifest.domains.values()) - queries
        more = f" and {variants:,} variants" if variants else ""
        state = "complete" if self.complete else self.stopped or f"{self.to_retry:,} items to retry"
        return f"<Summary of {self.output}: {queries:,} queries{more}, {state}>"

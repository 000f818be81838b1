"""A run's progress: live on a terminal, and as log lines elsewhere."""

from collections import deque
from collections.abc import Iterator
from typing import Self

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from toqb_ray.analysis.trust import personal_data_in, trust_lines
from toqb_ray.cli.terminal import WholeWordTable, duration, messages, plain, say, table
from toqb_ray.engine.progress import Progress
from toqb_ray.ids import PLAIN
from toqb_ray.llm.spend import Spend
from toqb_ray.store.manifest import Counts, Manifest

_RATE_SECONDS = 20
_LOG_SECONDS = 10
_SHORTEST_BAR, _LONGEST_BAR = 5, 30


class Display:
    def __init__(self) -> None:
        self._live = Live(console=messages, auto_refresh=False, transient=True)
        self._recent: deque[Progress] = deque()
        self._logged_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def note(self, text: str) -> None:
        say(text, "dim")

    def progress(self, progress: Progress) -> None:
        recent = self._recent
        recent.append(progress)
        # The wait for the first answer says nothing of the rate.
        while len(recent) > 1 and (progress.seconds - recent[0].seconds > _RATE_SECONDS or not _begun(recent[1])):
            recent.popleft()
        status = status_line(progress, recent[0])
        if messages.is_terminal:
            self._live.start()
            lines = [_wrapped(status), *([_wrapped(progress.trouble, "yellow")] if progress.trouble else [])]
            self._live.update(Group(bars(progress, messages.width), *lines), refresh=True)
        elif progress.seconds - self._logged_at >= _LOG_SECONDS:
            self._logged_at = progress.seconds
            say(" · ".join(filter(None, [done_line(progress), status, progress.trouble])))


def done_line(progress: Progress) -> str:
    return ", ".join(f"{name} {counts.total:,}/{progress.totals[name]:,}" for name, counts in progress.counts.items())


def status_line(now: Progress, then: Progress | None = None) -> str:
    """Rates are over the time since `then`, or over the whole run."""
    seconds, done, spend = (then.seconds, then.done, then.spend) if then else (0, 0, Spend())
    minutes = max(now.seconds - seconds, 1e-9) / 60
    rate = (now.done - done) / minutes
    used = [
        f"{amount / minutes / limit:.0%} of {limit:,.0f} {unit}"
        for amount, limit, unit in [
            (now.spend.requests - spend.requests, now.limits.rpm, "rpm"),
            (now.spend.tokens - spend.tokens, now.limits.tpm, "tpm"),
        ]
        if limit
    ]
    parts = [
        f"{rate:,.0f} items/min",
        *(used or ["no quota known"]),
        f"{now.in_flight:,} in flight",
        now.throttled and f"{now.throttled:,} throttled",
        now.faults and f"{now.faults:,} retried",
        f"{now.spend.tokens:,} tokens",
        now.spend.usd and now.spend.cost.price,
        rate > 0 and f"{duration((sum(now.totals.values()) - now.done) / rate * 60)} left",
    ]
    return " · ".join(str(part) for part in parts if part)


def outcome_table(manifest: Manifest, domains: list[str]) -> WholeWordTable:
    """Items that only wait for the next run have a column of their own, if there are any."""
    rows, any_wait = [], any(manifest.domains[name].waiting for name in domains)

    def figures(counts: Counts, waiting: int) -> list[int]:
        ended = counts.verified, counts.unverified, counts.skipped, counts.failed - waiting
        return [counts.total, *ended, *[waiting] * any_wait]

    for name in domains:
        domain = manifest.domains[name]
        commonest = ", ".join(f"{reason} {count:,}" for reason, count in list(domain.reasons.items())[:3])
        rows.append((name, *figures(domain.plain, domain.waiting[PLAIN]), commonest))
        rows += [
            (f"+ {variant}", *figures(own, domain.waiting[variant]), "") for variant, own in domain.variants.items()
        ]
    headings = ["domain", "items", "queries", "unverified", "skipped", "failed", *["waiting"] * any_wait]
    return table([*headings, "commonest reasons"], rows, ends_in_text=True)


def checks_lines(manifest: Manifest, domains: list[str]) -> Iterator[str]:
    """How far the queries can be trusted."""
    summaries = [manifest.domains[name] for name in domains if manifest.domains[name].definition.get("task") != "eval"]
    yield from trust_lines(summaries)
    if without := sum(one.without_gold for one in summaries):
        yield f"{without:,} queries have no gold calls."
    if summaries:
        yield personal_data_in(summaries)


def bars(progress: Progress, width: int) -> RenderableType:
    """In a narrow terminal the bars shrink or go, so that no number is cut."""
    rows = [
        (name, f"{counts.total:,}/{progress.totals[name]:,}", f"{counts.verified:,} verified")
        for name, counts in progress.counts.items()
    ]
    room = width - sum(max(map(len, column)) + 2 for column in zip(*rows, strict=True))
    if room < _SHORTEST_BAR:
        return Group(*(_wrapped("  ".join(row)) for row in rows))
    grid = Table.grid(padding=(0, 2))
    for name, *figures in rows:
        bar = ProgressBar(progress.totals[name], progress.counts[name].total, width=min(room, _LONGEST_BAR))
        grid.add_row(plain(name), bar, *figures)
    return grid


def _wrapped(text: str, style: str = "") -> Text:
    """A live display crops what it does not wrap."""
    line = plain(text, style)
    line.no_wrap, line.overflow = False, "fold"
    return line


def _begun(progress: Progress) -> bool:
    return bool(progress.done or progress.spend.requests)

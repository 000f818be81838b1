"""A run's progress: live on a terminal, and as log lines elsewhere."""

from collections import deque
from collections.abc import Iterator
from typing import Self

from msgspec.structs import astuple
from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from toqb_ray.analysis.trust import personal_data_in, trust, unread
from toqb_ray.cli.terminal import duration, messages, plain, say, table
from toqb_ray.engine.progress import Progress
from toqb_ray.llm.spend import Spend, dollars
from toqb_ray.store.manifest import Manifest, PlantedFaults

_RATE_SECONDS = 20
_LOG_SECONDS = 10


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
            lines = [plain(status), *([plain(progress.trouble, "yellow")] if progress.trouble else [])]
            self._live.update(Group(_bars(progress), *lines), refresh=True)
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
        now.spend.usd and dollars(now.spend.usd),
        rate > 0 and f"{duration((sum(now.totals.values()) - now.done) / rate * 60)} left",
    ]
    return " · ".join(str(part) for part in parts if part)


def outcome_table(manifest: Manifest, domains: list[str]) -> Table:
    rows = []
    for name in domains:
        counts, reasons = manifest.domains[name].plain, list(manifest.domains[name].reasons.items())
        commonest = ", ".join(f"{reason} {count:,}" for reason, count in reasons[:3])
        rows.append((name, counts.total, *astuple(counts), commonest))
        rows += [
            (f"+ {variant}", own.total, *astuple(own), "") for variant, own in manifest.domains[name].variants.items()
        ]
    grid = table(["domain", "items", "queries", "unverified", "skipped", "failed", "commonest reasons"], rows)
    grid.columns[-1].justify = "left"
    for column in grid.columns[:-1]:
        column.no_wrap = True
    return grid


def checks_lines(manifest: Manifest, domains: list[str]) -> Iterator[str]:
    """How far the queries can be trusted."""
    summaries = [manifest.domains[name] for name in domains if manifest.domains[name].definition.get("task") != "eval"]
    judged = [one.judged for one in summaries if one.judged]
    for judge in dict.fromkeys(one.judge for one in judged):
        own = [one for one in judged if one.judge == judge]
        yield trust(PlantedFaults(judge, sum(one.planted for one in own), sum(one.caught for one in own)))
    if count := sum(one.without_judge for one in summaries):
        yield trust(None) if count == sum(one.counts.verified for one in summaries) else unread(count)
    if without := sum(one.without_gold for one in summaries):
        yield f"{without:,} queries have no gold calls."
    if summaries:
        yield personal_data_in(summaries)


def _begun(progress: Progress) -> bool:
    return bool(progress.done or progress.spend.requests)


def _bars(progress: Progress) -> Table:
    grid = Table.grid(padding=(0, 2))
    for name, counts in progress.counts.items():
        total = progress.totals[name]
        bar = ProgressBar(total, counts.total, width=30)
        grid.add_row(plain(name), bar, f"{counts.total:,}/{total:,}", f"{counts.verified:,} verified")
    return grid

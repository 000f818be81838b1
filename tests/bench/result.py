"""What a benchmark returns, and how that is stored."""

import os
import platform
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import psutil
from msgspec import Struct

RESULTS = Path(__file__).with_name("results")
_MEASURED_CODE = ["toqb_ray", "configs", "tests/support", "tests/bench", ":!tests/bench/results"]


class Incomplete(Exception):
    """The benchmark lacks something, so its figures would mislead."""


class Table(Struct):
    caption: str
    headings: list[str]
    rows: list[list[str]]


class Result(Struct):
    tables: list[Table]
    sentences: list[str] = []
    headline: dict[str, int | float | str] = {}
    """The values for its line in the README."""


class Saved(Struct):
    command: str
    machine: str
    date: str
    commit: str
    result: Result


def tabulate(caption, headings, rows):
    """Each row is shown as it comes, since one may take minutes."""
    table = Table(caption, headings, [])
    for row in rows:
        table.rows.append([f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row])
        print(*table.rows[-1], sep=" | ", file=sys.stderr, flush=True)
    return table


def share(hits, total):
    return f"{hits:,} of {total:,} ({hits / total:.1%})" if total else "none"


def stamped(name, result):
    commit = _git("rev-parse", "--short", "HEAD")
    if _git("status", "--porcelain", "--", *_MEASURED_CODE):
        commit += " with changes"
    return Saved(f"python -m tests.bench {name}", _machine(), datetime.now(UTC).date().isoformat(), commit, result)


def save(name, saved, folder=RESULTS):
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.json").write_bytes(msgspec.json.format(msgspec.json.encode(saved), indent=1) + b"\n")


def load_all(folder=RESULTS):
    return {path.stem: msgspec.json.decode(path.read_bytes(), type=Saved) for path in folder.glob("*.json")}


def _git(*arguments):
    return subprocess.check_output(["git", *arguments], cwd=Path(__file__).parents[2], text=True).strip()


def _machine():
    processor = platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line for line in lines if line.startswith("model name")).partition(":")[2].strip()
    memory = f"{psutil.virtual_memory().total / 2**30:.0f} GiB"
    return f"{os.cpu_count()} cores of {processor}, {memory}, {platform.system()}, Python {platform.python_version()}"

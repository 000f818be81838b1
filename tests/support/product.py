"""Using the product as its users do: the command, and plain readers on its output."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil
import pytest

from tests.support.rides import is_right, ride_id
from toqb_ray.review import decide
from toqb_ray.review.output import LiveOutput
from toqb_ray.review.queue import RowName
from toqb_ray.store.journal import count_spend
from toqb_ray.store.objects.locations import open_store

ROOT = Path(__file__).parents[2]
CORPORA = Path(os.environ.get("TOQB_TEST_DATA", ROOT.parent / "shared" / "data"))
needs_corpora = pytest.mark.skipif(not CORPORA.is_dir(), reason="the real corpora are absent; see TOQB_TEST_DATA")


def command(*arguments):
    return [sys.executable, "-m", "toqb_ray", *map(str, arguments)]


def toqb(*arguments, env=None, timeout=300, **options):
    env = os.environ | {"COLUMNS": "160"} | (env or {})
    return subprocess.run(command(*arguments), capture_output=True, text=True, env=env, timeout=timeout, **options)


def table(output, name):
    options = {"aws_allow_http": "true"} if str(output).startswith("s3://") else None
    return pl.scan_parquet(f"{output}/{name}/", storage_options=options).collect()


def assert_each_ride_has_one_right_query(output, count):
    queries = table(output, "queries")
    assert sorted(queries["dialogue_id"]) == sorted(map(ride_id, range(count)))
    assert all(is_right(*row) for row in queries.select("dialogue_id", "query").rows())
    assert table(output, "rejected").is_empty()


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def kill_family(process):
    """`kill -9` of a process that the test started, and of all its children."""
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.kill()


class Notes(list):
    """Watches a run in place of the terminal."""

    note = list.append

    def progress(self, progress):
        self.last = progress


def saved_answers(output):
    store = open_store(str(output))
    return count_spend(store).spend.candidates


def shown_rows(output, ids=None, domain=None):
    """As the review page has them. With no ids, all."""
    live = LiveOutput(open_store(str(output)))
    live.refresh()
    names = (RowName(name, id) for name, rows in live.rows.items() if domain in (None, name) for id in rows["id"])
    return live, [shown for one in names if (ids is None or one.id in ids) and (shown := decide.read_row(live, one))]


def reject(output, ids, fault="leaked"):
    live, rows = shown_rows(output, ids)
    for shown in rows:
        decide.reject(live, shown, fault, at_random=True)


def accept(output, queries, domain=None):
    """By id. None accepts the row's own text."""
    live, rows = shown_rows(output, queries, domain)
    assert len(rows) >= len(queries)
    for shown in rows:
        decide.accept(live, shown, queries[shown.case.id], None, at_random=True)

"""The Python interface. Each function imports what it needs, so that `import toqb_ray` costs nothing."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import polars as pl

    from toqb_ray.engine.progress import Summary
    from toqb_ray.tasks.audit import Ruling

Path = str | PathLike[str]

_log = logging.getLogger("toqb_ray")


def run(run_file: Path | None = None, /, **settings: Any) -> "Summary":
    """Generate and verify queries, as `toqb run` does. `settings` are a run file's keys, and override the file's.

    `input` may be the dialogues themselves: records or rows as a file would hold them, or a polars frame.
    It uses the Ray session that is running, if there is one. Raises UsageError for a mistake found before spending.
    """
    from toqb_ray.corpora.io.memory import as_paths
    from toqb_ray.engine.progress import Logged
    from toqb_ray.engine.run import run
    from toqb_ray.settings import load_settings

    if settings.get("input") is not None:
        settings["input"] = as_paths(settings["input"])
    return run(load_settings(fspath(run_file) if run_file else None, settings), Logged(_log.warning))


def verify(
    domain: Path,
    input: "Path | Iterable[Any] | pl.DataFrame | None" = None,
    queries: "Path | Iterable[Mapping[str, Any]] | pl.DataFrame | None" = None,
    *,
    note: Callable[[str], None] = _log.warning,
    **settings: Any,
) -> "Iterator[Ruling]":
    """A ruling on each of `queries`: a file, or rows with `dialogue_id` and `query`. With none, on the references.

    With a `model`, that is the judge. `settings` are a run file's keys for its endpoint, limits and `output`.
    """
    from toqb_ray.corpora.io.memory import as_paths
    from toqb_ray.corpora.io.rows import read_rows
    from toqb_ray.engine.progress import Logged
    from toqb_ray.engine.verify import Verification
    from toqb_ray.tasks.audit import COLUMNS

    paths = [] if input is None else as_paths(input)
    if isinstance(queries, str | PathLike):
        queries = read_rows(fspath(queries), COLUMNS)
    elif queries is not None and hasattr(queries, "to_dicts"):  # as `load` returns them
        queries = queries.to_dicts()
    rows = None if queries is None else list(map(dict, queries))
    verification = Verification(fspath(domain), paths, rows, settings, Logged(note))
    if verification.stopped:
        note(verification.stopped)
    return iter(verification)


def load(output: Path, table: Literal["queries", "rejected", "candidates", "items"] = "queries") -> "pl.DataFrame":
    """One of an output's tables, with a `domain` column and with reviewers' decisions taken in."""
    from toqb_ray.errors import MissingPart
    from toqb_ray.store.reviews import latest

    dataset = latest(fspath(output), _log.warning)
    while True:
        try:
            return dataset.whole(table)
        except MissingPart:  # a live run may have replaced it
            if (newer := latest(fspath(output), _log.warning)).manifest == dataset.manifest:
                raise
            dataset = newer

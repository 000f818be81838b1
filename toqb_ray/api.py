"""The Python interface. Each function imports what it needs, so that `import toqb_ray` costs nothing."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, Literal

from toqb_ray.errors import UsageError

if TYPE_CHECKING:
    import polars as pl

    from toqb_ray.engine.progress import Summary
    from toqb_ray.evaluation.results.evaluation import Evaluation
    from toqb_ray.tasks.verify.rulings import Ruling

Path = str | PathLike[str]

_log = logging.getLogger("toqb_ray")


def run(run_file: Path | None = None, /, **settings: Any) -> "Summary":
    """Generate and verify queries, as `toqb run` does. `settings` are a run file's keys, and override the file's.

    A domain may be a dict of what its file would hold. `input` may be the dialogues themselves: records or rows as a
    file would hold them, or a polars frame.
    It uses the Ray session that is running, if there is one. Raises UsageError for a mistake found before spending.
    """
    from toqb_ray.engine.progress import Logged
    from toqb_ray.engine.run import run
    from toqb_ray.settings import load_settings

    if settings.get("input") is not None:
        settings["input"] = _inputs(settings["input"])
    checked = load_settings(None if run_file is None else _path("run_file", run_file), settings)
    return run(checked, Logged(_log.warning))


def verify(
    domain: Path | Mapping[str, Any],
    input: "Path | Iterable[Any] | pl.DataFrame | None" = None,
    queries: "Path | Iterable[Mapping[str, Any]] | pl.DataFrame | None" = None,
    *,
    note: Callable[[str], None] = _log.warning,
    **settings: Any,
) -> "Iterator[Ruling]":
    """A ruling on each of `queries`: a file, or rows with `dialogue_id` and `query`. With none, on the references.

    With a `model`, that is the judge. `settings` are a run file's keys for its endpoint, limits and `output`.
    """
    from toqb_ray.engine.commands.verify import Verification
    from toqb_ray.engine.progress import Logged
    from toqb_ray.settings import load_settings

    load_settings(None, {"model": "any"} | settings)  # for a key or a value that is wrong
    if settings.get("output") is not None:
        settings["output"] = _path("output", settings["output"])
    source = dict(domain) if isinstance(domain, Mapping) else _path("domain", domain)
    rows = None if queries is None else _file_or_rows(queries)
    verification = Verification(source, [] if input is None else _inputs(input), rows, settings, Logged(note))
    if verification.stopped:
        note(verification.stopped)
    return iter(verification)


def load(output: Path, table: Literal["queries", "rejected", "candidates", "items"] = "queries") -> "pl.DataFrame":
    """One of an output's tables, with a `domain` column and with reviewers' decisions taken in."""
    from toqb_ray.errors import MissingPart
    from toqb_ray.store.reviews.overlay import latest

    if not isinstance(table, str):
        raise UsageError(f"table: give a table's name, not {type(table).__name__}.")
    dataset = latest(_path("output", output), _log.warning)
    while True:
        try:
            return dataset.whole(table)
        except MissingPart:  # a live run may have replaced it
            if (newer := latest(fspath(output), _log.warning)).manifest == dataset.manifest:
                raise
            dataset = newer


def evaluate(output: Path, /, **options: Any) -> "Evaluation":
    """Score an assistant on an output's queries, as `toqb eval` does. `options` are its flags, and a run file's keys.

    `assistant` may be a function, and `predictions` rows or a frame. A gate that fails raises nothing: read `passed`.
    """
    from toqb_ray.engine.commands.evaluate import evaluate
    from toqb_ray.engine.progress import Logged

    return evaluate(_path("output", output), Logged(_log.warning), **options)


def export(output: Path, format: str, to: Path, **filters: Any) -> dict[str, int]:
    """Write the queries as files, as `toqb export` does. Returns the number of queries in each.

    `filters` are `domains`, `splits`, `variants`, `words`, `percentiles`, `drop_near_duplicates`, `dev_share` and
    `seed`.
    """
    from toqb_ray.exporting.export import export

    return export(_path("output", output), format, _path("to", to), **filters)


def _path(name: str, given: Any) -> str:
    if not isinstance(given, str | PathLike):
        raise UsageError(f"{name}: give a path, not {type(given).__name__}.")
    return str(fspath(given))


def _inputs(given: Any) -> list[str]:
    from toqb_ray.corpora.io.memory import as_paths

    paths = as_paths(given)
    if not all(isinstance(path, str) for path in paths):
        raise UsageError("input: give paths, or dialogues as dicts, as lists of messages or as a polars frame.")
    return paths


def _file_or_rows(given: Any) -> str | list[dict[str, Any]]:
    if isinstance(given, str | PathLike):
        return str(fspath(given))
    rows = given.to_dicts() if hasattr(given, "to_dicts") else given  # as `load` returns them
    rows = list(rows) if isinstance(rows, Iterable) else [rows]
    if not all(isinstance(row, Mapping) for row in rows):
        raise UsageError("queries: give a path, a list of dicts or a polars frame.")
    return list(map(dict, rows))

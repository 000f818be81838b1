"""The names of an output's files and folders."""

import re
from collections import defaultdict
from collections.abc import Collection

from toqb_ray.errors import UsageError
from toqb_ray.store.objects.protocol import Store

MANIFEST = "manifest.json"
BATCHES = "batches"
COMMITS = "commits"
COMPARISONS = "compare"
COMPARISON_PAGE = "compare.html"
EVALUATIONS = "eval"
EVALUATION_PAGE = "eval.html"
EVICTED = "evicted"
JOURNAL = "journal"
PRIVACY = "privacy"
PRIVACY_KEY = f"{PRIVACY}/key"
REPORT = "report.html"
REVIEWS = "reviews"
RUNNING = "running"
STAGING = "staging"
TABLES = ("queries", "rejected", "candidates", "items")

_FOLDERS = (*TABLES, BATCHES, COMMITS, COMPARISONS, EVALUATIONS, EVICTED, JOURNAL, PRIVACY, REVIEWS, RUNNING, STAGING)
_DECISION = re.compile(rf"{REVIEWS}/(.+)/[0-9a-f]{{16}}\.json")


def decision_files(store: Store) -> defaultdict[str, list[str]]:
    """By the name that their domain had when they were made."""
    files = defaultdict(list)
    for match in filter(None, map(_DECISION.fullmatch, store.sizes(REVIEWS))):
        files[match[1]].append(match[0])
    return files


def check_unclaimed(store: Store) -> None:
    """A place with no manifest must hold nothing that a run would take for its own, and might delete."""
    has_report = store.get(REPORT, (0, 1)) is not None
    if taken := [f"{folder}/" for folder in TABLES if store.sizes(folder)] + [REPORT] * has_report:
        raise UsageError(
            f"{store.root} holds {', '.join(taken)} but no {MANIFEST}, so those files may not be toqb's. "
            "Move them away, or choose another output."
        )


def outputs_among(paths: Collection[str]) -> set[str]:
    """The folders whose manifest and items are both in a listing. A corpus may have a manifest.json of its own."""
    roots = {path.rpartition("/items/domain=")[0] for path in paths} - {""}
    return {root for root in roots if f"{root}/{MANIFEST}" in paths}


def is_ours(output: str, path: str) -> bool:
    """Whether a path is one that a run writes to."""
    return path.removeprefix(f"{output.rstrip('/')}/").partition("/")[0] in (MANIFEST, *_FOLDERS)

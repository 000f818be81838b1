"""What an output holds. It is written last, so the files that it lists are the output's whole content."""

import re
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.errors import UsageError
from toqb_ray.llm.spend import Spend
from toqb_ray.store.objects import Store

FORMAT_VERSION = 2
NAME = "manifest.json"
COMPARISONS = "compare"
EVALUATIONS = "eval"
REPORT = "report.html"
REVIEWS = "reviews"
TABLES = ("queries", "rejected", "candidates", "items")

_PART = re.compile(r"\w+/domain=[^/]+/part-\d{5}-[0-9a-f]{8}\.parquet")


class Counts(Struct, frozen=True):
    verified: int = 0
    unverified: int = 0
    skipped: int = 0
    failed: int = 0

    @property
    def total(self) -> int:
        return self.verified + self.unverified + self.skipped + self.failed


class PlantedFaults(Struct, frozen=True):
    """How a run's judge did on the faults that were planted for it."""

    judge: str
    planted: int
    caught: int


class Partition(Struct, frozen=True):
    """One domain's share of the tables."""

    counts: Counts
    reasons: dict[str, int]
    """Why items were rejected, the commonest first."""
    files: list[str]
    definition: dict[str, Any]
    fingerprint: str = ""
    """Digests the input, settings and code of the last run, if that run left nothing to retry."""
    input: str = ""
    """Digests the paths that the last run read, which helps to tell an edited dialogue from another with its id."""
    reviews: int = 0
    """How many reviewers' decisions the files take in."""
    judged: PlantedFaults | None = None
    """None if the last run had no judge."""
    without_gold: int = 0
    """Queries whose `calls` are null."""
    without_judge: int = 0
    """Queries that neither a judge nor a reviewer has read, as an earlier run may have left."""
    awaits_judge: bool = False
    """Format 1 made its rows, so a run judges them only when told to."""


class Manifest(Struct, frozen=True):
    format_version: int = FORMAT_VERSION
    toqb_version: str = ""
    updated: str = ""
    settings: dict[str, Any] = {}
    spend: Spend = Spend()
    domains: dict[str, Partition] = {}

    def files(self) -> list[str]:
        return [name for part in self.domains.values() for name in part.files]

    def behind_on_reviews(self, store: Store) -> list[str]:
        return [name for name, part in self.domains.items() if len(review_files(store, name)) != part.reviews]


class _Version(Struct):
    format_version: int


def read_manifest(store: Store) -> Manifest | None:
    data = store.get(NAME)
    if data is None:
        return None
    try:
        version = msgspec.json.decode(data, type=_Version).format_version
        if version > FORMAT_VERSION:
            raise UsageError(
                f"{store.root} has format version {version}, and this toqb reads up to {FORMAT_VERSION}. "
                "Upgrade toqb-ray, or choose another output."
            )
        manifest = msgspec.json.decode(data, type=Manifest)
    except msgspec.DecodeError as error:
        raise UsageError(f"{store.root}/{NAME} is not a toqb manifest ({error}). Choose another output.") from None
    if version > 1:
        return manifest
    partitions = manifest.domains.items()
    judge = manifest.settings.get("judge")
    judged = judge and PlantedFaults(judge.get("model") or manifest.settings["model"], 0, 0)
    domains = {
        name: replace(one, awaits_judge=True, judged=judged or None, without_gold=one.counts.verified)
        for name, one in partitions
    }
    return replace(manifest, domains=domains)


def require_manifest(store: Store) -> Manifest:
    manifest = read_manifest(store)
    if manifest is None:
        raise UsageError(f"{store.root} has no {NAME}. Give the --output of a run.")
    return manifest


def write_manifest(store: Store, manifest: Manifest) -> None:
    store.put(NAME, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def check_unclaimed(store: Store) -> None:
    """A place with no manifest must hold nothing that a run would take for its own, and might delete."""
    has_report = store.get(REPORT, (0, 1)) is not None
    if taken := [f"{folder}/" for folder in TABLES if store.sizes(folder)] + [REPORT] * has_report:
        raise UsageError(
            f"{store.root} holds {', '.join(taken)} but no {NAME}, so those files may not be toqb's. "
            "Move them away, or choose another output."
        )


def is_ours(output: str, path: str) -> bool:
    """Whether a path is one that a run writes to."""
    first = path.removeprefix(f"{output.rstrip('/')}/").partition("/")[0]
    return first in (*TABLES, NAME, REVIEWS, COMPARISONS, EVALUATIONS, "journal", "running")


def review_files(store: Store, domain: str) -> list[str]:
    return [name for name in store.sizes(f"{REVIEWS}/{domain}") if re.search(r"/[0-9a-f]{16}\.json$", name)]


def present_parts(store: Store) -> set[str]:
    return {name for table in TABLES for name in store.sizes(table) if _PART.fullmatch(name)}


def sweep(store: Store, manifest: Manifest) -> None:
    store.delete(sorted(present_parts(store) - set(manifest.files())))

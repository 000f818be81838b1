"""What an output holds. The files that the manifest lists are its whole content."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from operator import sub
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from toqb_ray.errors import UsageError
from toqb_ray.llm.dialect import Dialect
from toqb_ray.llm.spend import Amount, Ledger, Spend
from toqb_ray.store.objects import Store

FORMAT_VERSION = 2
NAME = "manifest.json"
BATCHES = "batches"
COMMITS = "commits"
COMPARISONS = "compare"
COMPARISON_PAGE = "compare.html"
EVALUATIONS = "eval"
EVALUATION_PAGE = "eval.html"
PRIVACY = "privacy"
REPORT = "report.html"
REVIEWS = "reviews"
STAGING = "staging"
TABLES = ("queries", "rejected", "candidates", "items")
GOLD = ("calls", "intent", "slots", "unchecked")

_COMMIT = re.compile(rf"{COMMITS}/(\d{{16}})\.json")
_DECISION = re.compile(rf"{REVIEWS}/(.+)/[0-9a-f]{{16}}\.json")
_COMMONEST = 10


class Counts(Struct, frozen=True, gc=False):
    verified: int = 0
    unverified: int = 0
    skipped: int = 0
    failed: int = 0

    @property
    def total(self) -> int:
        return self.verified + self.unverified + self.skipped + self.failed

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def less(self, others: Iterable["Counts"]) -> "Counts":
        return Counts(*map(sub, astuple(self), astuple(sum(others, Counts()))))


class PlantedFaults(Struct, frozen=True):
    """How a run's judge did on the faults that were planted for it."""

    judge: str
    planted: int
    caught: int


class PersonalCounts(Struct, frozen=True, omit_defaults=True):
    replaced: dict[str, int] = {}
    """Values, by kind."""
    kept: int = 0
    """Items that hold their input's text as it is."""
    not_english: int = 0

    def __add__(self, other: "PersonalCounts") -> "PersonalCounts":
        replaced = dict((Counter(self.replaced) + Counter(other.replaced)).most_common())
        return PersonalCounts(replaced, self.kept + other.kept, self.not_english + other.not_english)


class Share(Struct, frozen=True, omit_defaults=True):
    """One domain's rows in one partition: a file for each table."""

    files: list[str]
    counts: Counts
    reasons: dict[str, int] = {}
    without_gold: int = 0
    without_judge: int = 0
    personal: PersonalCounts = PersonalCounts()
    variants: dict[str, Counts] = {}

    @property
    def plain(self) -> Counts:
        return self.counts.less(self.variants.values())

    @property
    def whole(self) -> bool:
        return len(self.files) == len(TABLES)


class DomainSummary(Struct, frozen=True):
    counts: Counts = Counts()
    """Of all rows, the variants' among them."""
    variants: dict[str, Counts] = {}
    reasons: dict[str, int] = {}
    """Why items got no plain query, the commonest first."""
    files: list[str] = []
    definition: dict[str, Any] = {}
    fingerprint: str = ""
    """Digests the input files' stamps, the settings and the code of the last run, if that left nothing to retry."""
    recipe: str = ""
    """Digests what it selects and how it asks, by which it is known under another name."""
    former_names: tuple[str, ...] = ()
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
    personal: PersonalCounts = PersonalCounts()
    keeps_personal_data: bool = False
    """Its last run did, so another replaces it only when told to."""
    shares: dict[int, Share] = {}
    """By partition. The counts, reasons and files above are their sums."""

    @property
    def plain(self) -> Counts:
        """A row for each item."""
        return self.counts.less(self.variants.values())

    def holding(self, shares: Mapping[int, Share | None]) -> "DomainSummary":
        kept = {index: share for index, share in sorted({**self.shares, **shares}.items()) if share}
        reasons: Counter[str] = Counter()
        variants: dict[str, Counts] = defaultdict(Counts)
        for share in kept.values():
            reasons.update(share.reasons)
            for name, counts in share.variants.items():
                variants[name] += counts
        return replace(
            self,
            counts=sum((share.counts for share in kept.values()), Counts()),
            variants=dict(sorted(variants.items())),
            reasons=dict(sorted(reasons.items(), key=lambda pair: (-pair[1], pair[0]))[:_COMMONEST]),
            files=[name for share in kept.values() for name in share.files],
            without_gold=sum(share.without_gold for share in kept.values()),
            without_judge=sum(share.without_judge for share in kept.values()),
            personal=sum((share.personal for share in kept.values()), PersonalCounts()),
            shares=kept,
        )


class Tombstone(Struct, frozen=True, gc=False):
    """Keeps a forgotten dialogue out, and its id unused. It holds only digests."""

    id: str
    content: str
    file: str
    """Empty if that is not known."""
    dialogue_id: str
    """Empty if it had answers and no row."""


class SentBatch(Struct, frozen=True):
    created: float
    folder: str
    """Of its files, if it did not go to a provider."""
    base_url: str
    model: str
    lines: int
    tokens: int
    most: Amount
    """What it can cost, which counts against the budget while it is out."""
    dialect: Dialect
    rates: dict[str, Any] | None
    is_out: bool = True
    id: str = ""
    """The provider's, from when it is known until the batch's files are deleted."""
    taken: str = "0"
    """In hexadecimal, a bit for each line whose answer is in the journal and has been counted."""
    learned: Dialect = Dialect()
    queue_limit: int | None = None
    """Both are what its failures showed of the endpoint."""


Rewritten = Iterable[tuple[int, Mapping[str, Share | None]]]
"""Partitions, each with the new share of the domains that changed there. None is one with no rows left."""


class Manifest(Struct, frozen=True):
    format_version: int = FORMAT_VERSION
    toqb_version: str = ""
    updated: str = ""
    commit: int = 0
    settings: dict[str, Any] = {}
    spend: Spend = Spend()
    unpriced: Spend = Spend()
    presumed: Amount = Amount()
    depth: int = 0
    forgotten: tuple[Tombstone, ...] = ()
    batches: dict[str, SentBatch] = {}
    """By name, until a run has nothing left to ask."""
    domains: dict[str, DomainSummary] = {}

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.spend, self.unpriced, self.presumed)

    @property
    def rows(self) -> int:
        return sum(domain.counts.total for domain in self.domains.values())

    def files(self) -> list[str]:
        return [name for domain in self.domains.values() for name in domain.files]

    def shares_in(self, index: int) -> dict[str, Share]:
        return {name: domain.shares[index] for name, domain in self.domains.items() if index in domain.shares}

    def with_ledger(self, ledger: Ledger) -> "Manifest":
        return replace(self, spend=ledger.spend, unpriced=ledger.unpriced, presumed=ledger.presumed)

    def with_shares(self, rewritten: Rewritten) -> "Manifest":
        """A domain that is left with no rows is dropped."""
        changes: dict[str, dict[int, Share | None]] = {}
        for index, shares in rewritten:
            for name, share in shares.items():
                changes.setdefault(name, {})[index] = share
        new = {name: self.domains.get(name, DomainSummary()).holding(shares) for name, shares in changes.items()}
        return replace(self, domains={name: one for name, one in (self.domains | new).items() if one.files})

    def with_domain(self, name: str, **changes: Any) -> "Manifest":
        if name not in self.domains:
            return self
        return replace(self, domains=self.domains | {name: replace(self.domains[name], **changes)})

    def all_names(self, domains: Iterable[str]) -> list[str]:
        """With those that they have had."""
        names = (one for name in domains for one in (name, *self.domains.get(name, DomainSummary()).former_names))
        return list(dict.fromkeys(names))

    def review_files(self, store: Store, *domains: str) -> list[str]:
        files = decision_files(store)
        return [file for name in self.all_names(domains) for file in files[name]]

    def behind_on_reviews(self, store: Store) -> list[str]:
        files = decision_files(store)
        counts = {name: sum(len(files[one]) for one in self.all_names([name])) for name in self.domains}
        return [name for name, one in self.domains.items() if counts[name] != one.reviews]


class _Version(Struct):
    format_version: int


def commit_file(number: int) -> str:
    return f"{COMMITS}/{number:016}.json"


def commits(store: Store) -> list[int]:
    return [int(match[1]) for name in store.sizes(COMMITS) if (match := _COMMIT.fullmatch(name))]


def decision_files(store: Store) -> defaultdict[str, list[str]]:
    """By the name that their domain had."""
    files = defaultdict(list)
    for match in filter(None, map(_DECISION.fullmatch, store.sizes(REVIEWS))):
        files[match[1]].append(match[0])
    return files


def read_manifest(store: Store) -> Manifest | None:
    """The latest commit. `manifest.json` is a copy of it, which a crash or a late write may have left behind."""
    while True:
        copy = read_copy(store)
        latest = max(commits(store), default=0)
        if latest <= (copy.commit if copy else 0):
            return copy
        if manifest := _read(store, commit_file(latest)):  # or else a newer one has just replaced it
            return manifest


def read_copy(store: Store) -> Manifest | None:
    return _read(store, NAME)


def require_manifest(store: Store) -> Manifest:
    manifest = read_manifest(store)
    if manifest is None:
        raise UsageError(f"{store.root} has no {NAME}. Give the --output of a run.")
    return manifest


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
    return first in (
        *TABLES,
        NAME,
        BATCHES,
        COMMITS,
        REVIEWS,
        COMPARISONS,
        EVALUATIONS,
        STAGING,
        PRIVACY,
        "journal",
        "running",
        "evicted",
    )


def _read(store: Store, name: str) -> Manifest | None:
    data = store.get(name)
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
        raise UsageError(f"{store.root}/{name} is not a toqb manifest ({error}). Choose another output.") from None
    return manifest if version > 1 else _of_format_1(manifest)


def _of_format_1(manifest: Manifest) -> Manifest:
    """It is one partition, whose shares may have several files a table."""
    judge = manifest.settings.get("judge")
    judged = PlantedFaults(judge.get("model") or manifest.settings["model"], 0, 0) if judge else None
    domains = {
        name: replace(
            one,
            awaits_judge=True,
            keeps_personal_data=True,
            personal=PersonalCounts(kept=one.counts.total),
            judged=judged,
            without_gold=one.counts.verified,
            without_judge=(unread := 0 if judged else one.counts.verified),
            shares={
                0: Share(
                    one.files,
                    one.counts,
                    one.reasons,
                    one.counts.verified,
                    unread,
                    PersonalCounts(kept=one.counts.total),
                )
            },
        )
        for name, one in manifest.domains.items()
    }
    return replace(manifest, domains=domains)

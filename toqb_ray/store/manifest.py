"""What an output holds. The files that the manifest lists are its whole content."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from operator import sub
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from toqb_ray.llm.http.dialect import Dialect
from toqb_ray.llm.spend import Amount, Ledger, Spend
from toqb_ray.store.layout import TABLES, decision_files
from toqb_ray.store.objects.protocol import Store

FORMAT_VERSION = 2
GOLD = ("calls", "intent", "slots", "unchecked")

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


class Shard(Struct, frozen=True, omit_defaults=True):
    """One domain's rows in one partition: a file for each table."""

    files: list[str]
    counts: Counts
    reasons: dict[str, int] = {}
    without_gold: int = 0
    without_judge: int = 0
    personal: PersonalCounts = PersonalCounts()
    variants: dict[str, Counts] = {}
    waiting: dict[str, int] = {}
    """The failed rows that the next run takes up again, by variant or under PLAIN."""

    @property
    def plain(self) -> Counts:
        return self.counts.less(self.variants.values())

    @property
    def whole(self) -> bool:
        """False if someone has deleted one of its files."""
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
    """See `repartition.recipe`. A renamed domain is recognised by it."""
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
    """Its last run kept personal data, so another replaces the data only when told to."""
    shards: dict[int, Shard] = {}
    """By partition. The counts, reasons and files above are their sums."""

    @property
    def plain(self) -> Counts:
        """The counts without the variants, so one for each item."""
        return self.counts.less(self.variants.values())

    @property
    def waiting(self) -> Counter[str]:
        return sum((Counter(shard.waiting) for shard in self.shards.values()), Counter())

    def with_shards(self, shards: Mapping[int, Shard | None]) -> "DomainSummary":
        """Replaces those shards, and works out the sums again."""
        kept = {index: shard for index, shard in sorted({**self.shards, **shards}.items()) if shard}
        reasons: Counter[str] = Counter()
        variants: dict[str, Counts] = defaultdict(Counts)
        for shard in kept.values():
            reasons.update(shard.reasons)
            for name, counts in shard.variants.items():
                variants[name] += counts
        return replace(
            self,
            counts=sum((shard.counts for shard in kept.values()), Counts()),
            variants=dict(sorted(variants.items())),
            reasons=dict(sorted(reasons.items(), key=lambda pair: (-pair[1], pair[0]))[:_COMMONEST]),
            files=[name for shard in kept.values() for name in shard.files],
            without_gold=sum(shard.without_gold for shard in kept.values()),
            without_judge=sum(shard.without_judge for shard in kept.values()),
            personal=sum((shard.personal for shard in kept.values()), PersonalCounts()),
            shards=kept,
        )


class Tombstone(Struct, frozen=True, gc=False):
    """Keeps a forgotten dialogue out, and its id unused. It holds only digests."""

    id: str
    content: str
    file: str
    """Empty if the file is not known."""
    dialogue_id: str
    """Empty if it had no row in this output, only answers or a comparison's rows."""


class SentBatch(Struct, frozen=True):
    created: float
    folder: str
    """Where its files are, with --batch-files. Empty if it went to a provider."""
    base_url: str
    model: str
    lines: int
    prompt_tokens: int
    most: Amount
    """What it can cost, which counts against the budget while it is pending."""
    dialect: Dialect
    rates: dict[str, Any] | None
    pending: bool = True
    id: str = ""
    """The provider's, from when it is known until the batch's files are deleted."""
    ingested: str = "0"
    """In hexadecimal, a bit for each line whose answer is in the journal and has been counted."""
    learned: Dialect = Dialect()
    queue_limit: int | None = None
    """`learned` and `queue_limit` are what its failures showed of the endpoint."""


Rewritten = Iterable[tuple[int, Mapping[str, Shard | None]]]
"""Partitions, each with the new shard of the domains that changed there. None is one with no rows left."""


class Manifest(Struct, frozen=True):
    format_version: int = FORMAT_VERSION
    toqb_version: str = ""
    updated: str = ""
    commit: int = 0
    settings: dict[str, Any] = {}
    spend: Spend = Spend()
    presumed: Amount = Amount()
    depth: int = 0
    forgotten: tuple[Tombstone, ...] = ()
    batches: dict[str, SentBatch] = {}
    """By name, until a run has nothing left to ask."""
    domains: dict[str, DomainSummary] = {}

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.spend, self.presumed)

    @property
    def rows(self) -> int:
        return sum(domain.counts.total for domain in self.domains.values())

    def files(self) -> list[str]:
        return [name for domain in self.domains.values() for name in domain.files]

    def shards_in(self, index: int) -> dict[str, Shard]:
        return {name: domain.shards[index] for name, domain in self.domains.items() if index in domain.shards}

    def with_ledger(self, ledger: Ledger) -> "Manifest":
        return replace(self, spend=ledger.spend, presumed=ledger.presumed)

    def with_shards(self, rewritten: Rewritten) -> "Manifest":
        """A domain that is left with no rows is dropped."""
        changes: dict[str, dict[int, Shard | None]] = {}
        for index, shards in rewritten:
            for name, shard in shards.items():
                changes.setdefault(name, {})[index] = shard
        new = {name: self.domains.get(name, DomainSummary()).with_shards(shards) for name, shards in changes.items()}
        return replace(self, domains={name: one for name, one in (self.domains | new).items() if one.files})

    def with_domain(self, name: str, **changes: Any) -> "Manifest":
        if name not in self.domains:
            return self
        return replace(self, domains=self.domains | {name: replace(self.domains[name], **changes)})

    def all_names(self, domains: Iterable[str]) -> list[str]:
        """The domains' names, and their former names."""
        names = (one for name in domains for one in (name, *self.domains.get(name, DomainSummary()).former_names))
        return list(dict.fromkeys(names))

    def review_files(self, store: Store, *domains: str) -> list[str]:
        files = decision_files(store)
        return [file for name in self.all_names(domains) for file in files[name]]

    def behind_on_reviews(self, store: Store) -> list[str]:
        """The domains that have decisions which are not in their tables yet."""
        files = decision_files(store)
        counts = {name: sum(len(files[one]) for one in self.all_names([name])) for name in self.domains}
        return [name for name, one in self.domains.items() if counts[name] != one.reviews]

"""The messages between the driver and its workers."""

from collections import Counter
from hashlib import blake2b

from msgspec import Struct, field

from toqb_ray.checks.variants import Variant
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.pacing.quota import EndpointState
from toqb_ray.llm.spend import Ledger
from toqb_ray.store.journal import JournalListing
from toqb_ray.store.manifest import Shard
from toqb_ray.store.partitions import Partition
from toqb_ray.store.reviews.decisions import Decision
from toqb_ray.tasks.rounds.policy import RoundPolicy
from toqb_ray.tasks.task import Item, Task


class JobTask(Struct, frozen=True):
    task: Task
    policy: RoundPolicy
    version: str
    """Digests the settings and code that decide an item's rows."""
    variants: tuple[Variant, ...] = ()

    def fingerprint(self, item: Item) -> str:
        """Tells whether the item's rows, its variants' too, are up to date. `version` covers the styles."""
        kept = b"kept" if item.replaced is None else b""
        return blake2b(item.subject, digest_size=8, key=self.version.encode(), person=kept).hexdigest()


class Deferral(Struct, frozen=True):
    """Requests are not sent, but left in outboxes."""

    refusals: dict[str, str]
    """By question, why the last batches got no answer to it. With no reason, it is to be asked alone."""


class Outbox(Struct, frozen=True):
    """A staged file of the requests that one partition has left for a batch."""

    partition: Partition
    name: str
    requests: int


class Job(Struct, frozen=True):
    """The same for every worker, all through a run. It holds no secret."""

    tasks: dict[str, JobTask]
    endpoint_states: tuple[EndpointState, ...]
    generating: tuple[int, ...]
    judging: tuple[int, ...]
    """Which of the endpoints serve each purpose."""
    timeout: float
    output: str | None = None
    lock: str = ""
    decisions: dict[str, dict[str, Decision]] = {}
    cases_a_ruling: int = 1
    deferral: Deferral | None = None

    @property
    def judge(self) -> str | None:
        return next(iter(self.tasks.values())).policy.judge

    @property
    def generating_endpoint(self) -> Endpoint:
        """The first, whose price stands for all of them in an estimate."""
        return self.endpoint_states[self.generating[0]].endpoint

    @property
    def judging_endpoint(self) -> Endpoint:
        return self.endpoint_states[self.judging[0]].endpoint


class Assignment(Struct, frozen=True):
    """A partition that has work to do, by reference."""

    partition: Partition
    plan: str
    size: int
    shards: dict[str, Shard] = {}
    journal: JournalListing = JournalListing()
    crashes: int = 0
    """Workers that died with it open."""
    suspects: frozenset[int] = frozenset()
    set_aside: frozenset[int] = frozenset()
    """Indexes into its plan. A suspect was open in a crash, and is set aside if it crashes a worker alone."""

    @property
    def isolated(self) -> bool:
        """Whether it gets a worker to itself, which reports each item before opening it. One crash may be chance."""
        return self.crashes >= 2


class WorkerCommand(Struct, frozen=True):
    assignment: Assignment | None = None
    to_plant: int = 0
    """While the judge is on trial, how many faults it has yet to rule on."""
    halt: str = ""
    """A reason to buy nothing more."""
    grace: float | None = None
    """If given, start no item, and wait this many seconds for the requests in flight."""
    discard: bool = False
    """Save the answers, and write no rows."""
    report_within: float = 0.25


class FinishedPartition(Struct, frozen=True):
    index: int
    shards: dict[str, Shard | None] = {}
    """Written, and not yet committed. Empty if its rows were not written."""
    statuses: dict[str, Counter[str]] = {}
    to_retry: Counter[str] = field(default_factory=Counter)
    damaged_answers: int = 0
    outbox: Outbox | None = None


class WorkerTotals(Struct):
    """One worker's totals."""

    ledger: Ledger = Ledger()
    answered: int = 0
    waited: float = 0.0
    """The answers' latencies, summed."""
    throttled: int = 0
    faults: int = 0
    trouble: str = ""
    """The latest failure, until the next answer."""
    denied: bool = False


class JudgeReport(Struct):
    """What a worker has seen of the judge since its last report."""

    caught: dict[tuple[str, int], list[bool]] = field(default_factory=dict)
    """By task and position, whether it caught each fault that was planted in an item's query."""
    approved: int = 0
    """Items with a query that the judge approved."""
    overruled: int = 0
    """Items whose queries passed the rules, and were all rejected by the judge."""


class WorkerReport(Struct, frozen=True):
    tally: WorkerTotals = field(default_factory=WorkerTotals)
    finished: list[FinishedPartition] = []
    wants_more: bool = True
    rulings: JudgeReport = field(default_factory=JudgeReport)
    open_statuses: dict[str, Counter[str]] = {}
    """By task, for the items that have ended in partitions that are still open."""
    opening: tuple[int, ...] = ()
    """The items of an isolated assignment that may be open until the next report."""
    unsaved: int = 0
    halt: str = ""
    fatal: str = ""
    """Why a partition can never be finished."""

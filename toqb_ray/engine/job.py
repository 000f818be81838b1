"""What the driver and its workers say to each other."""

from collections import Counter

from msgspec import Struct, field, msgpack

from toqb_ray.llm.quota import Lane
from toqb_ray.llm.spend import Spend
from toqb_ray.store.journal import Answer
from toqb_ray.tasks.rounds import Policy
from toqb_ray.tasks.task import Item, Task

SHARD_ITEMS = 64

NOT_REACHED = "not answered yet: the run stopped first"

encode_items = msgpack.Encoder().encode
decode_items = msgpack.Decoder(list[Item]).decode


class Assignment(Struct, frozen=True):
    task: Task
    policy: Policy


class Job(Struct, frozen=True):
    """The same for every worker, all through a run. It holds no secret."""

    assignments: dict[str, Assignment]
    lanes: tuple[Lane, ...]
    generating: tuple[int, ...]
    judging: tuple[int, ...]
    """Which of the lanes serve each purpose."""
    timeout: float
    output: str | None = None

    @property
    def judge(self) -> str | None:
        return next(iter(self.assignments.values())).policy.judge


class Shard(Struct, frozen=True):
    task: str
    position: int
    """Of its first item, among the task's."""
    items: bytes
    to_plant: int = 0
    """While the judge is on trial, how many faults its first items get."""


class Order(Struct, frozen=True):
    shards: list[Shard] = []
    halt: str = ""
    """A reason to buy nothing more."""
    grace: float | None = None
    """If given, close: seconds left for the requests in flight."""


class Finished(Struct, frozen=True):
    task: str
    position: int
    tables: dict[str, bytes]
    statuses: Counter[str]
    to_retry: int = 0


class Tally(Struct):
    """One worker's totals."""

    spend: Spend = Spend()
    answered: int = 0
    waited: float = 0.0
    """The answers' latencies, summed."""
    throttled: int = 0
    faults: int = 0
    open_statuses: dict[str, Counter[str]] = field(default_factory=dict)
    """By task, for the items of shards that are still open."""
    trouble: str = ""
    """The latest failure, until the next answer."""
    denied: bool = False
    caught: dict[tuple[str, int], list[bool]] = field(default_factory=dict)
    """By task and position, whether the judge caught each fault that was planted in an item's query."""
    approved: int = 0
    overruled: int = 0
    """Items with a query that the judge approved, and other items with one that only the rules passed."""


class News(Struct, frozen=True):
    finished: list[Finished]
    wanted: int
    tally: Tally
    halt: str
    closed: bool = False
    unsaved: list[Answer] = []
    """On closing, the answers that the worker could not write. The driver has longer to try."""


def stall(patience: float, trouble: str) -> str:
    return f"Nothing was answered for {patience:g} s ({trouble or 'no reply came'})."

"""The run's items, each with an id of its own, cut into shards."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import islice

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.corpora.layout import Layout
from toqb_ray.corpora.parts import Part
from toqb_ray.engine.job import SHARD_ITEMS, Shard, decode_items, encode_items
from toqb_ray.engine.spool import Place, Spool
from toqb_ray.errors import UsageError
from toqb_ray.tasks.task import Item, Task


class Harvest(Struct, frozen=True):
    """What one part of a file gave."""

    items: dict[str, bytes] = {}
    services: Counter[str] = msgspec.field(default_factory=Counter)
    notice: str = ""


def harvest(part: Part, tasks: Sequence[Task]) -> Harvest:
    """Parse a part once, however many tasks select from it."""
    takers = [task for task in tasks if part.layout in (None, task.layout)]
    if not takers:
        return Harvest()
    if part.notice:
        whose = f"Left out of {', '.join(task.name for task in takers)}: " if part.layout else ""
        return Harvest(notice=whose + part.notice)
    records = list(part.read())
    services = Counter(service for record in records for service in record.services)
    return Harvest({task.name: encode_items(list(task.items(records))) for task in takers}, services)


class Ticket(Struct):
    """A shard that lies in the spool."""

    task: str
    position: int
    size: int
    place: Place
    strikes: int = 0
    """Workers that died with it open."""
    to_plant: int = 0


@dataclass
class Share:
    """One task's part of the plan."""

    task: Task
    size: int = 0
    copies: int = 0
    namesakes: int = 0
    tickets: list[Ticket] = field(default_factory=list)
    content: blake2b = field(default_factory=blake2b)
    loose: list[Item] = field(default_factory=list)
    seen: dict[int, int] = field(default_factory=dict)
    """Hashes of id and digest, which take a third of the memory that the strings would."""


class Plan:
    def __init__(self, tasks: Iterable[Task], limit: int | None, spool: Spool) -> None:
        self.shares = {task.name: Share(task) for task in tasks}
        self.notices: list[str] = []
        self.spool = spool
        self._limit = limit
        self._services: Counter[str] = Counter()
        self._readers: list[Share] = []
        for share in self.shares.values():
            if (own := share.task.own_items(limit)) is None:
                self._readers.append(share)
            for item in islice(own or (), limit):
                self._admit(share, item)

    @property
    def hungry(self) -> list[Task]:
        return [share.task for share in self._readers if share.size != self._limit]

    @property
    def layouts(self) -> list[Layout]:
        return list(dict.fromkeys(share.task.layout for share in self._readers))

    def add(self, harvest: Harvest) -> None:
        """Files must come in the same order on every run: it decides `--limit`, and ids that clash."""
        self._services += harvest.services
        self.notices += filter(None, [harvest.notice])
        for name, items in harvest.items.items():
            share = self.shares[name]
            for item in decode_items(items):
                if share.size != self._limit:
                    self._admit(share, item)

    def seal(self) -> None:
        for name, share in self.shares.items():
            self._cut(share)
            share.seen.clear()
            if share.copies:
                self.notices.append(f"{name}: {share.copies} exact copies of earlier items are left out.")
            if share.namesakes:
                self.notices.append(
                    f"{name}: {share.namesakes} items have the id of a different, earlier one, and get a suffix. "
                    "If they are the rest of a dialogue from another file, join the files."
                )
        if empty := [share.task for share in self.shares.values() if not share.size]:
            found = ", ".join(service for service, _ in self._services.most_common(12))
            raise UsageError(
                "\n".join(
                    [
                        *self.notices[:5],
                        *(
                            f"The domain {task.name} matches nothing in the input: it takes {task.wanted}."
                            for task in empty
                        ),
                        f"Services in the input: {found or 'none'}. Add an --input, or change the domain's `select`.",
                    ]
                )
            )

    def shard(self, ticket: Ticket) -> Shard:
        return Shard(ticket.task, ticket.position, self.spool.get(ticket.place), ticket.to_plant)

    def items(self, ticket: Ticket) -> list[Item]:
        return decode_items(self.spool.get(ticket.place))

    def first_items(self, task: str) -> list[Item]:
        share = self.shares[task]
        return self.items(share.tickets[0]) if share.tickets else share.loose

    def split(self, ticket: Ticket, parts: int) -> list[Ticket]:
        items, step = self.items(ticket), -(-ticket.size // parts)
        pieces = [(ticket.position + at, items[at : at + step]) for at in range(0, len(items), step)]
        return [
            Ticket(ticket.task, position, len(piece), self.spool.put(encode_items(piece)), ticket.strikes)
            for position, piece in pieces
        ]

    def _admit(self, share: Share, item: Item) -> None:
        earlier = share.seen.get(hash(item.id))
        if earlier is not None and earlier != hash(item.digest):
            item = replace(item, id=f"{item.id}~{item.digest[:8]}")
            earlier = share.seen.get(hash(item.id))
            share.namesakes += earlier is None
        if earlier is not None:
            share.copies += 1
            return
        share.seen[hash(item.id)] = hash(item.digest)
        share.loose.append(item)
        share.size += 1
        if len(share.loose) == SHARD_ITEMS:
            self._cut(share)

    def _cut(self, share: Share) -> None:
        if size := len(share.loose):
            data, share.loose = encode_items(share.loose), []
            share.content.update(data)
            share.tickets.append(Ticket(share.task.name, share.size - size, size, self.spool.put(data)))

"""The driver's record of shards: waiting, out with a worker, or finished.

A shard is in exactly one of those states, and only a finished one has rows. So each item has one set of rows
however many workers die.
"""

import math
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest

from msgspec.structs import replace

from toqb_ray.checks.judge.planting import FIRST_PLANTED
from toqb_ray.engine.job import NOT_REACHED, SHARD_ITEMS, Finished
from toqb_ray.engine.plan import Plan, Ticket
from toqb_ray.engine.spool import Place
from toqb_ray.tasks.rows import Rows, joined

_SUSPECT = 2
"""Strikes after which a shard runs alone, since one death may have been anybody's."""
_SPLIT_INTO = 8
_ON_TRIAL = 12
_BATCH_BYTES = 4 * 2**20


class Board:
    def __init__(self, plan: Plan, tasks: Sequence[str], tries_judge: bool = False) -> None:
        turns = zip_longest(*(plan.shares[task].tickets for task in tasks))
        self.waiting: deque[Ticket] = deque(filter(None, chain.from_iterable(turns)))
        self.held: deque[Ticket] = deque()
        """They wait until the judge has been tried."""
        if tries_judge:
            parts = math.ceil(SHARD_ITEMS * len(tasks) / _ON_TRIAL)
            firsts = [
                plan.split(self.waiting.popleft(), math.ceil(parts * plan.shares[task].tickets[0].size / SHARD_ITEMS))
                for task in tasks
            ]
            self.held = deque([*(ticket for _, *rest in firsts for ticket in rest), *self.waiting])
            self.waiting = deque(replace(first, to_plant=math.ceil(FIRST_PLANTED / len(tasks))) for first, *_ in firsts)
        self.suspects: deque[Ticket] = deque()
        self.statuses: dict[str, Counter[str]] = {task: Counter() for task in tasks}
        self.to_retry: Counter[str] = Counter()
        self.plan = plan
        self._out: dict[str, dict[tuple[str, int], Ticket]] = {}
        self._rows: dict[str, dict[int, dict[str, Place]]] = {task: {} for task in tasks}

    @property
    def idle(self) -> bool:
        return not (self.waiting or self.suspects or any(self._out.values()))

    def release(self) -> None:
        self.waiting += self.held
        self.held.clear()

    def extend_trial(self, to_plant: int) -> None:
        """The first items had too few queries to plant faults in."""
        self.waiting.append(replace(self.held.popleft(), to_plant=to_plant))

    def lend(self, worker: str, wanted: int) -> list[Ticket]:
        held = self._out.setdefault(worker, {})
        if any(ticket.strikes >= _SUSPECT for ticket in held.values()):
            return []
        if self.suspects:
            tickets = [] if held else [self.suspects.popleft()]
        else:
            tickets = [self.waiting.popleft() for _ in range(min(wanted, len(self.waiting)))]
        held.update(((ticket.task, ticket.position), ticket) for ticket in tickets)
        return tickets

    def finish(self, worker: str, finished: Finished) -> None:
        self._record(finished)
        del self._out[worker][finished.task, finished.position]

    def recall(self, worker: str) -> None:
        """Take back a dead worker's shards, and close in on an item that may have killed it."""
        for ticket in self._out.pop(worker, {}).values():
            ticket.strikes += 1
            if ticket.strikes < _SUSPECT:
                self.waiting.appendleft(ticket)
            elif ticket.strikes == _SUSPECT:
                self.suspects.append(ticket)
            elif ticket.size > 1:
                self.suspects += self.plan.split(ticket, _SPLIT_INTO)
            else:
                self._give_up(ticket, f"set aside: it crashed its worker {ticket.strikes} times", retry=False)

    def close(self) -> None:
        """Give the items that no worker finished their rows."""
        self.release()
        lent = (ticket for held in self._out.values() for ticket in held.values())
        for ticket in [*self.waiting, *self.suspects, *lent]:
            self._give_up(ticket, NOT_REACHED, retry=True)
        self.waiting, self.suspects, self._out = deque(), deque(), {}

    def lines(self, task: str, table: str) -> Iterator[bytes]:
        """A table's rows in the input's order, in batches."""
        batch, size = [], 0
        for _, places in sorted(self._rows[task].items()):
            batch.append(self.plan.spool.get(places[table]))
            size += len(batch[-1])
            if size >= _BATCH_BYTES:
                yield b"".join(batch)
                batch, size = [], 0
        yield b"".join(batch)

    def _give_up(self, ticket: Ticket, reason: str, retry: bool) -> None:
        items = enumerate(self.plan.items(ticket), ticket.position)
        tables = joined([Rows(item, position, "").unreached(reason) for position, item in items])
        self._record(Finished(ticket.task, ticket.position, tables, Counter(failed=ticket.size), ticket.size * retry))

    def _record(self, finished: Finished) -> None:
        places = {table: self.plan.spool.put(lines) for table, lines in finished.tables.items()}
        self._rows[finished.task][finished.position] = places
        self.statuses[finished.task] += finished.statuses
        self.to_retry[finished.task] += finished.to_retry

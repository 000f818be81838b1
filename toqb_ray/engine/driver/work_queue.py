"""Partitions: waiting, out with a worker, or finished.

A partition is in exactly one of those states, and only a finished one is committed. So each item has one set of rows
however many workers die.
"""

from collections import deque
from collections.abc import Iterable

from msgspec.structs import replace

from toqb_ray.engine.job import Assignment


class WorkQueue:
    def __init__(self, assignments: Iterable[Assignment]) -> None:
        self.waiting = deque(assignments)
        self.out = 0
        self._lent: dict[str, dict[int, Assignment]] = {}

    @property
    def idle(self) -> bool:
        return not (self.waiting or self.out)

    def lend(self, worker: str) -> Assignment | None:
        held = self._lent.setdefault(worker, {})
        if not self.waiting or (held and any(one.isolated for one in [self.waiting[0], *held.values()])):
            return None
        assignment = self.waiting.popleft()
        held[assignment.partition.index] = assignment
        self.out += 1
        return assignment

    def finish(self, worker: str, index: int) -> None:
        del self._lent[worker][index]
        self.out -= 1

    def recall(self, worker: str, opening: tuple[int, ...]) -> None:
        """Take back a dead worker's partitions, and narrow down which item may have killed it."""
        for one in self._lent.pop(worker, {}).values():
            was_alone = len(opening) == 1 and one.suspects.issuperset(opening)
            set_aside = one.set_aside.union(opening if was_alone else ())
            again = replace(one, crashes=one.crashes + 1, suspects=one.suspects.union(opening), set_aside=set_aside)
            self.waiting.appendleft(again)
            self.out -= 1

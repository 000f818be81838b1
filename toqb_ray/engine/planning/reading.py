"""Input files as items. All of the input is read before anything is spent, so that a bad file costs nothing."""

import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from msgspec.structs import replace

from toqb_ray.corpora.dialogue import Record
from toqb_ray.corpora.files import InputFile, is_streamable, parts_of
from toqb_ray.corpora.layout import Layout
from toqb_ray.corpora.parts import FilePart
from toqb_ray.corpora.public.fetch import is_pinned
from toqb_ray.errors import UsageError
from toqb_ray.ids import content_mark
from toqb_ray.privacy.pseudonymiser import NOTHING, PersonalData, Pseudonymiser, in_groups, without_personal_id
from toqb_ray.tasks.domain_task import text_digest
from toqb_ray.tasks.personal_data import OriginalItem, with_stand_ins
from toqb_ray.tasks.task import Item, Task

LARGE_BYTES = 32 * 2**20
"""A larger file is cut into parts if it can be, so that several tasks share it."""
LARGE_PRIVATE_BYTES = 2**18
"""Finding personal data takes hundreds of times as long as parsing, so a larger private file is cut into groups."""

Piece = tuple[InputFile, FilePart | None]
"""A whole file, which the task that takes it reads from where it lies, or a part that has been cut from one."""


@dataclass
class ReadStats:
    """Counts and notices from reading."""

    counts: Counter[str] = field(default_factory=Counter)
    copies: Counter[str] = field(default_factory=Counter)
    forgotten: Counter[str] = field(default_factory=Counter)
    not_english: Counter[str] = field(default_factory=Counter)
    """The four above are by task."""
    services: Counter[str] = field(default_factory=Counter)
    notices: list[str] = field(default_factory=list)

    def add(self, other: "ReadStats") -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)


@dataclass(frozen=True)
class ItemReader:
    tasks: Sequence[Task]
    pseudonymiser: Pseudonymiser | None
    """None keeps personal data."""
    limit: int | None = None
    forgotten: frozenset[str] = frozenset()
    """The content marks of dialogues that are to stay out."""

    @property
    def layouts(self) -> list[Layout]:
        return list(dict.fromkeys(task.layout for task in self.tasks_with_room(ReadStats())))

    def is_private(self, file: InputFile) -> bool:
        return self.pseudonymiser is not None and not is_pinned(file)

    def tasks_with_room(self, stats: ReadStats) -> list[Task]:
        """The tasks that take more from the input."""
        room = self.limit or math.inf
        return [task for task in self.tasks if stats.counts[task.name] < room and task.own_items(0) is None]

    def items(self, pieces: Iterable[Piece], stats: ReadStats, with_own: bool = True) -> Iterator[tuple[str, Item]]:
        return self.entries(self.originals(pieces, stats, with_own), stats)

    def entries(self, originals: Iterable[OriginalItem], stats: ReadStats) -> Iterator[tuple[str, Item]]:
        """Each item with its task's name, and with stand-ins for its personal data."""
        for name, item, _ in self.with_stand_ins(originals):
            stats.not_english[name] += not item.in_english
            yield name, item

    def with_stand_ins(self, originals: Iterable[OriginalItem]) -> Iterator[tuple[str, Item, PersonalData]]:
        if self.pseudonymiser is None:
            return ((one.task, one.item, NOTHING) for one in originals)
        return with_stand_ins(originals, {task.name: task for task in self.tasks}, self.pseudonymiser)

    def originals(self, pieces: Iterable[Piece], stats: ReadStats, with_own: bool = True) -> Iterator[OriginalItem]:
        """Each item has its position among those that this call gives its task."""
        seen: set[int] = set()
        for task, file, items in self._selected(pieces, stats, with_own):
            name = task.name
            for record, item in items:
                if stats.counts[name] == self.limit:
                    break
                if (identity := hash((name, item.id, item.digest))) in seen:
                    stats.copies[name] += 1
                elif self.forgotten and content_mark(item.dialogue_id, item.digest) in self.forgotten:
                    stats.forgotten[name] += 1
                else:
                    seen.add(identity)
                    yield OriginalItem(
                        name, replace(item, position=stats.counts[name], file=file, input_id=item.id), record
                    )
                    stats.counts[name] += 1

    def all_originals(self, files: Sequence[InputFile], stats: ReadStats) -> Iterator[OriginalItem]:
        """In this process."""
        yield from self.originals(((file, None) for file in files), stats)
        self.check_none_is_empty(stats)

    def check_none_is_empty(self, stats: ReadStats) -> None:
        if empty := [task for task in self.tasks if not (stats.counts[task.name] or stats.forgotten[task.name])]:
            found = ", ".join(service for service, _ in stats.services.most_common(12))
            lines = [
                *stats.notices[:5],
                *(f"The domain {task.name} matches nothing in the input: it takes {task.wanted}." for task in empty),
                f"Services in the input: {found or 'none'}. Add an --input, or change the domain's `select`.",
            ]
            raise UsageError("\n".join(lines))

    def _selected(
        self, pieces: Iterable[Piece], stats: ReadStats, with_own: bool
    ) -> Iterator[tuple[Task, str, Iterable[tuple[Record | None, Item]]]]:
        """A part is parsed once, however many tasks select from it."""
        for task in self.tasks if with_own else ():
            yield task, "", ((None, item) for item in islice(task.own_items(self.limit) or (), self.limit))
        layouts = self.layouts
        for file, cut in pieces if layouts else ():
            for part in [cut] if cut else parts_of(file, layouts):
                takers = [task for task in self.tasks_with_room(stats) if part.layout in (None, task.layout)]
                if takers and part.notice:
                    whose = f"Left out of {', '.join(task.name for task in takers)}: " if part.layout else ""
                    stats.notices.append(whose + part.notice)
                elif takers:
                    records = list(part.read())
                    stats.services.update(service for record in records for service in record.services)
                    records, gone = self._sift(records)
                    if is_private := self.is_private(file):
                        records = list(map(without_personal_id, records))
                    for task in takers:
                        stats.forgotten[task.name] += len(list(task.items(gone)))
                        yield (
                            task,
                            file.path,
                            ((one if is_private else None, item) for one, item in task.items(records)),
                        )
                if not self.tasks_with_room(stats):
                    return

    def _sift(self, records: list[Record]) -> tuple[list[Record], list[Record]]:
        """The kept records, and the forgotten. It comes first, since a task may cut a record into several items."""
        if not self.forgotten:
            return records, []
        kept: list[Record] = []
        gone: list[Record] = []
        for one in records:
            (gone if content_mark(one.id, text_digest(one)) in self.forgotten else kept).append(one)
        return kept, gone


class Pieces:
    """The input, in its order, handed out in pieces that add up to a given size."""

    def __init__(self, files: Iterable[InputFile], reader: ItemReader) -> None:
        self.taken = 0
        self._files, self._layouts, self._is_private = deque(files), reader.layouts, reader.is_private
        self._parts: Iterator[FilePart] | None = None
        """The rest of the first file."""

    def __bool__(self) -> bool:
        return bool(self._files)

    def take(self, room: int, *, at_least_one: bool, room_for_parts: float = math.inf) -> Iterator[Piece]:
        """A file is cut only as its parts are taken."""
        while self._files and room > 0 and room_for_parts > 0:
            file = self._files[0]
            if self._parts is None and file.weight > LARGE_PRIVATE_BYTES and self._is_private(file):
                self._parts = (group for part in parts_of(file, self._layouts) for group in _groups_of(part))
            elif self._parts is None and file.weight > LARGE_BYTES and is_streamable(file):
                self._parts = parts_of(file, self._layouts)
            if self._parts is None:
                if file.weight > room and not at_least_one:
                    return
                part, weight = None, self._files.popleft().weight
            elif part := next(self._parts, None):
                weight, room_for_parts = part.size, room_for_parts - part.size
            else:
                self._parts = None
                self._files.popleft()
                continue
            room, at_least_one = room - weight, False
            self.taken += weight
            yield replace(file, held=None) if part else file, part


def _groups_of(part: FilePart) -> Iterator[FilePart]:
    if not (records := list(part.read())):
        yield part
    for group in in_groups(records, text_digest):
        yield replace(part, read=partial(list, group), size=math.ceil(part.size * len(group) / len(records)))

"""Reading the whole input into a plan before anything is spent, so that a bad file costs nothing.

A file goes to one Ray task, which reads it from where it lies. A large one that can be streamed is cut up here
instead, and its parts go to a task each. Results are taken in the order of the input.
"""

import math
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from toqb_ray.corpora.content import suffix_of
from toqb_ray.corpora.files import InputFile, parts_of, streams
from toqb_ray.corpora.layout import Layout
from toqb_ray.corpora.parts import Part
from toqb_ray.engine.cluster.session import restore_home
from toqb_ray.engine.plan import Harvest, Plan, harvest
from toqb_ray.errors import StoreError, UsageError
from toqb_ray.tasks.task import Task

DRIVER_SECONDS = 4.0
"""Less than Ray takes to start. Most inputs are read by then, and their mistakes reported without that wait."""
LARGE_BYTES = 32 * 2**20

_BYTES_AHEAD = 512 * 2**20
_MOST_HELD_HERE = 128 * 2**20

Unread = InputFile | Iterator[Part]
"""A file, or the rest of one."""


def read_here(plan: Plan, files: Iterable[InputFile], seconds: float) -> list[Unread]:
    """Returns what there was no time or room for. With nothing, the plan is sealed."""
    left, deadline = deque(files), time.monotonic() + seconds
    while left and plan.hungry:
        too_large = seconds < math.inf and left[0].weight > _MOST_HELD_HERE and not streams(left[0])
        if too_large or time.monotonic() >= deadline:
            return list(left)
        file = left.popleft()
        parts = parts_of(file, plan.layouts)
        for part in parts:
            if time.monotonic() >= deadline and _is_cut_here(file):
                return [chain([part], parts), *left]
            plan.add(harvest(part, plan.hungry))
            if not plan.hungry:
                break
    plan.seal()
    return []


def read_on_ray(plan: Plan, files: Iterable[Unread]) -> None:
    import ray

    remote = ray.remote(_harvest_there)
    tasks: Any = ray.put(plan.hungry)
    left = _pieces(files, plan.layouts)
    begun: deque[tuple[InputFile | None, int, Any]] = deque()
    while plan.hungry:
        most = 2 * max(1, int(ray.cluster_resources().get("CPU", 1)))
        while len(begun) < most and sum(size for _, size, _ in begun) < _BYTES_AHEAD and (piece := next(left, None)):
            file = piece if isinstance(piece, InputFile) else None
            begun.append((file, piece.size, remote.remote(piece, tasks, plan.layouts)))
        if not begun:
            break
        file, _, future = begun.popleft()
        result = ray.get(future)
        if isinstance(result, StoreError) and file:
            result = _harvests(file, plan.hungry, plan.layouts)  # a path that only the driver's node can see
        if isinstance(result, UsageError):
            raise result
        for one in result:
            plan.add(one)
    plan.seal()


def _is_cut_here(file: InputFile) -> bool:
    # Parquet needs polars, which would stay in the memory of a process that Ray goes on to make a worker.
    return (file.weight > LARGE_BYTES or suffix_of(file.path) == ".parquet") and streams(file)


def _pieces(files: Iterable[Unread], layouts: Sequence[Layout]) -> Iterator[InputFile | Part]:
    for file in files:
        if isinstance(file, InputFile):
            yield from parts_of(file, layouts) if _is_cut_here(file) else [file]
        else:
            yield from file


def _harvests(piece: InputFile | Part, tasks: Sequence[Task], layouts: Sequence[Layout]) -> list[Harvest]:
    return [harvest(part, tasks) for part in (parts_of(piece, layouts) if isinstance(piece, InputFile) else [piece])]


def _harvest_there(piece: InputFile | Part, tasks: Sequence[Task], layouts: list[Layout]) -> list[Harvest] | UsageError:
    restore_home()
    try:
        return _harvests(piece, tasks, layouts)
    except UsageError as error:
        return error

"""Reading the whole input into a plan before anything is spent, so that a bad file costs nothing."""

import time
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

from toqb_ray.corpora.files import InputFile
from toqb_ray.engine.cluster import restore_home
from toqb_ray.engine.plan import Harvest, Plan, harvest
from toqb_ray.errors import StoreError, UsageError
from toqb_ray.tasks.task import Task

DRIVER_SECONDS = 4.0
"""Less than Ray takes to start. Most inputs are read by then, and their mistakes reported without that wait."""

_BYTES_AHEAD = 512 * 2**20


def read_here(plan: Plan, files: Iterable[InputFile], seconds: float) -> list[InputFile]:
    """Returns the files that there was no time for. With none, the plan is sealed."""
    left, deadline = deque(files), time.monotonic() + seconds
    while left and plan.hungry:
        if time.monotonic() >= deadline:
            return list(left)
        plan.add(harvest(left.popleft(), plan.hungry))
    plan.seal()
    return []


def read_on_ray(plan: Plan, files: Iterable[InputFile]) -> None:
    import ray

    remote = ray.remote(_harvest_there)
    tasks: Any = ray.put(plan.hungry)
    left = deque(files)
    begun: deque[tuple[InputFile, Any]] = deque()
    while (left or begun) and plan.hungry:
        most = 2 * max(1, int(ray.cluster_resources().get("CPU", 1)))
        while left and len(begun) < most and sum(file.size for file, _ in begun) < _BYTES_AHEAD:
            begun.append((left[0], remote.remote(left.popleft(), tasks)))
        file, future = begun.popleft()
        result = ray.get(future)
        if isinstance(result, StoreError):
            result = harvest(file, plan.hungry)  # a path that only the driver's node can see
        if isinstance(result, UsageError):
            raise result
        plan.add(result)
    plan.seal()


def _harvest_there(file: InputFile, tasks: Sequence[Task]) -> Harvest | UsageError:
    restore_home()
    try:
        return harvest(file, tasks)
    except UsageError as error:
        return error

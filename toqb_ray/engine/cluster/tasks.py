"""A function over many arguments, as Ray tasks."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import ray

from toqb_ray.engine.cluster.environment import restore_home
from toqb_ray.errors import UsageError

_MOST_AHEAD = 1024


def map_on_ray(
    function: Callable[[Any, Any], Any],
    shared: Any,
    arguments: Iterable[Any],
    on_error: Callable[[Any, UsageError], Any] | None = None,
    cpus: int = 1,
) -> Iterator[Any]:
    """The results in order. Arguments are taken only as there is a CPU for them, since some hold a part of a file."""
    remote, there, left = ray.remote(num_cpus=cpus)(_call), ray.put(shared), iter(arguments)
    begun: deque[tuple[Any, Any]] = deque()
    try:
        while True:
            room = min(2 * max(1, int(ray.cluster_resources().get("CPU", 1))), _MOST_AHEAD) - len(begun)
            begun += [(one, remote.remote(function, there, one)) for one in islice(left, max(room, 0))]
            if not begun:
                return
            result = ray.get(begun[0][1])
            argument, _ = begun.popleft()
            if isinstance(result, UsageError):
                if on_error is None:
                    raise result
                result = on_error(argument, result)
            yield result
    except (GeneratorExit, UsageError):
        if begun:  # what they write can be swept away only once they have ended
            ray.wait([task for _, task in begun], num_returns=len(begun))
        raise


def _call(function: Callable[[Any, Any], Any], shared: Any, argument: Any) -> Any:
    restore_home()
    try:
        return function(shared, argument)
    except UsageError as error:
        return error

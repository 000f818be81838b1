"""Reading many objects, a few at a time."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from toqb_ray.store.objects import Store


def fetch(store: Store, names: Sequence[str], at_once: int = 16) -> Iterator[tuple[str, bytes | None]]:
    with ThreadPoolExecutor(at_once) as pool:
        for start in range(0, len(names), at_once):
            some = names[start : start + at_once]
            yield from zip(some, pool.map(store.get, some), strict=True)

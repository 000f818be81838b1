"""What the rest of the program needs from a place that holds files."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol


class ObjectInfo(NamedTuple):
    """What a listing says of one object."""

    size: int
    stamp: str
    """Changes whenever the content may have changed."""


class Store(Protocol):
    """Names are relative and use `/`. Every method raises StoreError when the place fails."""

    root: str

    def get(self, name: str, span: tuple[int, int] | None = None) -> bytes | None:
        """The object's bytes, or those from start up to end. None if there is no such object."""

    def put(self, name: str, data: bytes) -> None:
        """Durable on return, and never seen half written."""

    def sizes(self, folder: str = "") -> dict[str, int]:
        """Every object under a folder, by name, in order."""

    def delete(self, names: list[str]) -> None: ...


def fetch(store: Store, names: Sequence[str], at_once: int = 16) -> Iterator[tuple[str, bytes | None]]:
    """Many objects in order, with only a few in memory at a time."""
    with ThreadPoolExecutor(at_once) as pool:
        for start in range(0, len(names), at_once):
            some = names[start : start + at_once]
            yield from zip(some, pool.map(store.get, some), strict=True)

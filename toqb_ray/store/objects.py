"""What the rest of the program needs from a place that holds files."""

from typing import NamedTuple, Protocol


class Entry(NamedTuple):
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

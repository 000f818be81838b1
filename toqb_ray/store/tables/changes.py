"""What a run does to a partition's earlier rows, apart from making some of them again."""

from typing import NamedTuple

from msgspec import Struct


class InputLocation(NamedTuple):
    """Where a row's dialogue now is in the input."""

    id: str
    position: int
    file: str | None
    input_id: str


class Changes(Struct):
    """To one domain's rows."""

    labels: list[InputLocation] = []
    dropped: list[str] = []
    adopted: dict[str, list[str]] = {}
    """The ids of rows to take over, by the name that the domain had."""

    def __bool__(self) -> bool:
        return bool(self.labels or self.dropped or self.adopted)

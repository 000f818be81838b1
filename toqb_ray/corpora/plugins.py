"""Readers that other packages add, through the entry point group `toqb_ray.readers`."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from traceback import extract_tb
from typing import Protocol, runtime_checkable

from toqb_ray.corpora.dialogue import Dialogue, Malformed, Record
from toqb_ray.corpora.io.content import Stream, peek, suffix_of
from toqb_ray.errors import UsageError

GROUP = "toqb_ray.readers"


@runtime_checkable
class PluginReader(Protocol):
    """A module will do."""

    suffixes: tuple[str, ...]
    """The endings of the files that it is offered, such as `.xml`."""

    def recognises(self, head: bytes) -> bool:
        """Whether a file that starts with these bytes is in its format."""

    def read(self, stream: Stream, path: str) -> Iterable[Record]: ...


@cache
def readers() -> dict[str, PluginReader]:
    found = {}
    for point in sorted(entry_points(group=GROUP), key=lambda point: point.name):
        try:
            found[point.name] = point.load()
        except Exception as error:
            raise UsageError(f"The reader {point.value} cannot be loaded: {error!r}. Mend or remove it.") from None
        if not isinstance(found[point.name], PluginReader):
            raise UsageError(f"The reader {point.value} needs `suffixes`, `recognises` and `read`.")
    return found


def read_by_plugin(path: str, stream: Stream) -> tuple[str, list[Record]] | None:
    for name, reader in readers().items():
        try:
            if suffix_of(path) in reader.suffixes and reader.recognises(peek(stream, 2**16)):
                records = list(reader.read(stream, path))
                if not all(isinstance(record, Dialogue | Malformed) for record in records):
                    raise UsageError(
                        f"The reader {name} gave something other than a Dialogue or a Malformed for {path}."
                    )
                return name, records
        except UsageError:
            raise
        except Exception as error:
            # The error's own words may quote the file.
            where = extract_tb(error.__traceback__)[-1]
            cause = f"{type(error).__name__} at line {where.lineno} of {where.filename}"
            raise UsageError(f"The reader {name} cannot read {path}: {cause}.") from None
    return None

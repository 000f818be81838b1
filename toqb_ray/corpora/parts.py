"""The unit in which input is read: a piece of a file that holds whole dialogues."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec import Struct

from toqb_ray.corpora.dialogue import Record
from toqb_ray.corpora.io.content import Json, blocks
from toqb_ray.corpora.layout import Layout

SPLITS = ("train", "dev", "val", "valid", "validation", "test")

Entry = tuple[int | str, Json]
"""An unparsed JSON record, with its number in the file or its key."""


class FilePart(Struct, frozen=True):
    """It carries its own bytes, so another process can read it with no access to the file."""

    format: str = ""
    read: Callable[[], Iterable[Record]] = tuple
    """Can be pickled, unless the part is from a JSON file that is read whole."""
    size: int = 0
    layout: Layout | None = None
    """None where every layout reads it alike."""
    notice: str = ""
    """Something to tell the user. A part with a notice has no records."""


class FileLabel(NamedTuple):
    """What a file's path says about its records."""

    name: str
    split: str
    """The one that the file or its folder is named for, if any."""


def label_of(path: str) -> FileLabel:
    file = PurePosixPath(path)
    names = (file.name.partition(".")[0].lower(), file.parent.name.lower())
    return FileLabel(file.name, next((name for name in names if name in SPLITS), ""))


def entry_parts(
    format_: str,
    read: Callable[[list[Entry]], Iterable[Record]],
    entries: Iterable[Entry],
    layout: Layout | None = None,
    *,
    any_size: bool = False,
) -> Iterator[FilePart]:
    """For a file with a record a dialogue, which can be cut between any two records."""
    for block in blocks(entries, lambda entry: 0 if any_size else len(entry[1])):
        yield FilePart(format_, partial(read, block), sum(len(raw) for _, raw in block), layout)

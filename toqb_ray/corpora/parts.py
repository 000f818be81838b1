"""A piece of a file that holds whole dialogues, and that any process can read with no access to the file."""

from collections.abc import Callable, Iterable
from pathlib import PurePosixPath

from msgspec import Struct

from toqb_ray.corpora.dialogue import Record
from toqb_ray.corpora.layout import Layout

_SPLITS = {"train", "dev", "val", "valid", "validation", "test"}


class FilePart(Struct, frozen=True):
    format: str = ""
    read: Callable[[], Iterable[Record]] = tuple
    """It can be pickled, unless it is of a JSON file that is read whole."""
    size: int = 0
    layout: Layout | None = None
    """The layout that it was read with, if that matters."""
    notice: str = ""


def name_and_split(path: str) -> tuple[str, str]:
    """The file's name, and the split that it or its folder is named for."""
    file = PurePosixPath(path)
    names = (file.name.partition(".")[0].lower(), file.parent.name.lower())
    return file.name, next((name for name in names if name in _SPLITS), "")

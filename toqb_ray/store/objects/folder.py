"""A store in a local or mounted folder."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from toqb_ray.errors import StoreError
from toqb_ray.store.layout import PRIVACY_KEY
from toqb_ray.store.objects.protocol import ObjectInfo

# Half-written files wait outside the tables, where a reader of the folder would trip on them.
SCRATCH = ".scratch"


class FolderStore:
    def __init__(self, root: str) -> None:
        self.root = root

    def get(self, name: str, span: tuple[int, int] | None = None) -> bytes | None:
        path = Path(self.root, name)
        with _explained("read", path):
            try:
                with path.open("rb") as file:
                    if span is None:
                        return file.read()
                    file.seek(span[0])
                    return file.read(span[1] - span[0])
            except FileNotFoundError:
                return None

    def put(self, name: str, data: bytes) -> None:
        path, draft = Path(self.root, name), Path(self.root, SCRATCH, uuid.uuid4().hex)
        with _explained("write", path):
            draft.parent.mkdir(parents=True, exist_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.touch(0o600 if name == PRIVACY_KEY else 0o666)
                with draft.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def sizes(self, folder: str = "") -> dict[str, int]:
        return {name: entry.size for name, entry in self.entries(folder).items()}

    def entries(self, folder: str = "") -> dict[str, ObjectInfo]:
        entries = {}
        with _explained("list", Path(self.root, folder)):
            for parent, _, names in os.walk(Path(self.root, folder), onerror=_unless_absent, followlinks=True):
                for name in names:
                    path = Path(parent, name)
                    try:
                        entries[path.relative_to(self.root).as_posix()] = entry_of(path)
                    except OSError as error:
                        _unless_absent(error)
        return dict(sorted(entries.items()))

    def delete(self, names: list[str]) -> None:
        for name in names:
            with _explained("delete", Path(self.root, name)):
                Path(self.root, name).unlink(missing_ok=True)


def entry_of(path: Path) -> ObjectInfo:
    # `cp -p` and rsync put the old mtime back. Nothing can put the ctime back.
    status = path.stat()
    return ObjectInfo(status.st_size, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")


def _unless_absent(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


@contextmanager
def _explained(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except IsADirectoryError:
        raise StoreError(f"Cannot {action} {path}: it is a folder, where a file is needed.") from None
    except OSError as error:
        raise StoreError(
            f"Cannot {action} {path}: {error.strerror}. Check the path, its permissions and the free space."
        ) from None

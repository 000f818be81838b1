"""The paths that users give: a file, a folder, a glob or s3://…"""

import glob
import os
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from toqb_ray.errors import StoreError, UsageError
from toqb_ray.store.objects.folder import FolderStore, entry_of
from toqb_ray.store.objects.protocol import Store

_WILDCARD = re.compile(r"[*?[]")


class FileMatch(NamedTuple):
    path: str
    size: int
    named: bool
    """The path named this very file, and not a folder or a glob."""
    stamp: str
    """Changes whenever the file may have changed."""


def absolute(path: str) -> str:
    """The path as another process, in another folder, can use it."""
    if path.startswith("s3://"):
        return path
    if "://" in path:
        raise UsageError(f"{path} is neither a local path nor s3://… Other stores work through their S3 API.")
    return Path(os.path.normpath(Path(path).expanduser().absolute())).as_posix()


def open_store(path: str) -> Store:
    if path.startswith("s3://"):
        from toqb_ray.store.objects.s3 import S3Store  # boto3 is slow to import

        return S3Store(path)
    if Path(folder := absolute(path)).is_file():
        raise StoreError(f"{path} is a file. Give a folder, such as the --output of a run.")
    return FolderStore(folder)


def read_bytes(path: str) -> bytes:
    folder, _, name = absolute(path).rpartition("/")
    data = open_store(folder or "/").get(name)
    if data is None:
        raise StoreError(f"There is no file {path}. Check the path.")
    return data


def expand(path: str) -> list[FileMatch]:
    """Each file that a path stands for."""
    path = absolute(path)
    return _expand_s3(path) if path.startswith("s3://") else _expand_local(path)


def _expand_local(path: str) -> list[FileMatch]:
    matches = [path] if Path(path).exists() else sorted(glob.glob(path, recursive=True))  # noqa: PTH207
    found = []
    for match in map(Path, matches):
        if match.is_dir():
            entries = FolderStore(str(match)).entries().items()
            found += [
                FileMatch((match / name).as_posix(), size, False, stamp)
                for name, (size, stamp) in entries
                if _shown(name)
            ]
        else:
            size, stamp = entry_of(match)
            found.append(FileMatch(match.as_posix(), size, match == Path(path), stamp))
    return found


def _expand_s3(path: str) -> list[FileMatch]:
    from toqb_ray.store.objects.s3 import S3Store

    bucket, _, pattern = path.removeprefix("s3://").rstrip("/").partition("/")
    entries = S3Store(f"s3://{bucket}").entries(_WILDCARD.split(pattern)[0])
    if entry := entries.get(pattern):
        return [FileMatch(path, entry.size, True, entry.stamp)]
    parts = pattern.split("/") if pattern else []
    return [
        FileMatch(f"s3://{bucket}/{key}", size, False, stamp)
        for key, (size, stamp) in entries.items()
        if _under(key.split("/"), parts)
    ]


def _under(key: list[str], pattern: list[str]) -> bool:
    """Whether a key matches a glob, or lies in a folder that does. As in a shell, `*` stops at `/`."""
    if not pattern:
        return _shown("/".join(key))
    if pattern[0] == "**":
        return any(_under(key[skip:], pattern[1:]) for skip in range(len(key)))
    return bool(key) and (key[0] == pattern[0] or fnmatchcase(key[0], pattern[0])) and _under(key[1:], pattern[1:])


def _shown(name: str) -> bool:
    """Hidden folders hold editors' checkpoints and version control, not the user's data."""
    return "/." not in f"/{name}"

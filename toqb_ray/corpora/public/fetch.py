"""The public corpora: what they are, and a checked copy of each in the user's cache."""

import os
import re
import tomllib
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from toqb_ray.corpora.files import InputFile
from toqb_ray.corpora.public.download import blob_hash, download
from toqb_ray.errors import StoreError, UsageError, nearest
from toqb_ray.paths import cache_folder
from toqb_ray.store.objects.locations import read_bytes

_HOST = "https://raw.githubusercontent.com"
_RECEIPT = ".complete"
_LARGEST_PINNED = 256 * 2**20


class Corpus(Struct, frozen=True):
    title: str
    licence: str
    credit: str
    repository: str
    commit: str
    folder: str
    series: dict[str, str]
    """By the first file of a numbered series, the hashes of the whole series."""

    @property
    def url(self) -> str:
        return f"https://github.com/{self.repository}/tree/{self.commit}/{self.folder}".rstrip("/")

    @property
    def files(self) -> dict[str, str]:
        """Each file's git blob hash, by its path in the folder."""
        return {
            _later_in_series(first, step): blob
            for first, blobs in self.series.items()
            for step, blob in enumerate(blobs.split())
        }


CORPORA = msgspec.convert(tomllib.loads(Path(__file__).with_name("pins.toml").read_text("utf-8")), dict[str, Corpus])


def corpus_named(name: str) -> Corpus:
    if name not in CORPORA:
        raise UsageError(f"There is no corpus {name!r} to fetch. {nearest(name, CORPORA)}")
    return CORPORA[name]


def is_pinned(file: InputFile) -> bool:
    """Whether it is one of the public corpora's files, byte for byte, wherever it lies."""
    blobs = _blobs_by_name().get(PurePosixPath(file.path).name)
    return blobs is not None and file.size <= _LARGEST_PINNED and _hash_of(file.path, file.stamp) in blobs


@lru_cache(4096)
def _hash_of(path: str, stamp: str) -> str:
    """`stamp` is only part of the cache's key."""
    return blob_hash(read_bytes(path))


@cache
def _blobs_by_name() -> dict[str, set[str]]:
    blobs: dict[str, set[str]] = {}
    for path, blob in (pair for corpus in CORPORA.values() for pair in corpus.files.items()):
        blobs.setdefault(PurePosixPath(path).name, set()).add(blob)
    return blobs


def is_fetched(name: str) -> bool:
    try:
        return (_folder(name) / _RECEIPT).read_bytes() == _receipt(name)
    except OSError:
        return False


def fetched(name: str) -> str:
    """The folder of a corpus that is all there."""
    title = corpus_named(name).title
    if not is_fetched(name):
        state = "is only partly" if _folder(name).exists() else "has not been"
        raise UsageError(f"{title} {state} fetched. Run `toqb fetch {name}`, or give your own copy with --input.")
    return _folder(name).as_posix()


def fetch(name: str, on_progress: Callable[[int, int], None] = lambda files, received: None) -> str:
    """Gets what is missing or damaged. `on_progress` hears of the files done and the bytes received so far."""
    corpus, folder = corpus_named(name), _folder(name)
    host = (os.environ.get("TOQB_CORPUS_MIRROR") or _HOST).rstrip("/")
    if urlsplit(host).scheme not in ("http", "https"):
        raise UsageError("TOQB_CORPUS_MIRROR must start with http:// or https://.")
    received = 0
    try:
        for done, (path, blob) in enumerate(corpus.files.items()):
            url = f"{host}/{corpus.repository}/{corpus.commit}/{corpus.folder}{path}"
            for size in download(url, folder / path, blob):
                received += size
                on_progress(done, received)
            on_progress(done + 1, received)
        (folder / _RECEIPT).write_bytes(_receipt(name))
    except OSError as error:
        raise StoreError(f"Cannot write to {folder}: {error.strerror}. Free space, or set XDG_CACHE_HOME.") from None
    return folder.as_posix()


def _folder(name: str) -> Path:
    return cache_folder() / "corpora" / name


def _receipt(name: str) -> bytes:
    """Each file's pin and size, so it stops matching when a file is removed or cut short, or a pin changes."""
    files = CORPORA[name].files
    return msgspec.json.encode({path: (blob, (_folder(name) / path).stat().st_size) for path, blob in files.items()})


def _later_in_series(first: str, step: int) -> str:
    return re.sub(r"\d+(?=\.json$)", lambda number: str(int(number[0]) + step).zfill(len(number[0])), first)

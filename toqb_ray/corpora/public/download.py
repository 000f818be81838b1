"""One file over HTTP. It takes its name only once its hash is right, and an interrupted one is continued."""

import gzip
import hashlib
import time
import zlib
from collections.abc import Iterator
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from toqb_ray.corpora.io.content import MAX_FILE_BYTES
from toqb_ray.errors import UsageError

PAUSES = (0.0, 0.5, 2.0, 5.0)
"""Seconds before each attempt."""

_TIMEOUT = 30
_BLOCK = 2**18


class _TransientError(Exception):
    """Another attempt may do better."""


def download(url: str, target: Path, blob: str) -> Iterator[int]:
    """Yields the size of each block as it arrives."""
    if target.exists() and _hash_of(target) == blob:
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    part_file = target.with_name(f".{target.name}.part")
    for pause in PAUSES:
        time.sleep(pause)
        try:
            yield from _append_rest(url, part_file)
            if _hash_of(part_file) == blob:
                part_file.replace(target)
                return
            part_file.unlink()
            trouble = "what arrived does not have the official file's hash"
        except _TransientError as error:
            trouble = str(error)
    raise UsageError(f"Cannot fetch {url}: {trouble}. Check the network; the same command continues from here.")


def _append_rest(url: str, part_file: Path) -> Iterator[int]:
    with part_file.open("ab") as file:
        for block in _blocks(url, file.tell()):
            if block is None:
                file.truncate(0)
                file.seek(0)
                continue
            file.write(block)
            if file.tell() > MAX_FILE_BYTES:
                file.truncate(0)
                raise UsageError(f"Cannot fetch {url}: it is far larger than the official file.")
            yield len(block)


def _blocks(url: str, start: int) -> Iterator[bytes | None]:
    """Yields None first if the server sends the whole file, and not the range that was asked for."""
    # Indented JSON packs to a small part of its size, but a range of packed bytes would not fit what is saved.
    headers = {"Range": f"bytes={start}-"} if start else {"Accept-Encoding": "gzip"}
    try:
        with urlopen(Request(url, headers=headers), timeout=_TIMEOUT) as response:
            if response.status != HTTPStatus.PARTIAL_CONTENT:
                yield None
            body = gzip.GzipFile(fileobj=response) if response.headers["Content-Encoding"] == "gzip" else response
            while block := body.read1(_BLOCK):
                yield block
            if response.length:
                raise _TransientError("the connection closed early")
    except HTTPError as error:
        error.close()
        if error.code >= 500 or error.code in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS):
            raise _TransientError(str(error)) from None
        if error.code != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # the file was whole already
            raise UsageError(f"Cannot fetch {url}: {error}. Check any proxy, and TOQB_CORPUS_MIRROR.") from None
    except (OSError, HTTPException, EOFError, zlib.error) as error:
        raise _TransientError(str(getattr(error, "reason", error))) from None


def blob_hash(data: bytes) -> str:
    """As git names a file's content."""
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def _hash_of(path: Path) -> str:
    return blob_hash(path.read_bytes())

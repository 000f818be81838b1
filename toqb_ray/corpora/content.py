"""A file's bytes, text and JSON, with a stated limit and an error that names the cause."""

import gzip
import zlib
from io import BytesIO
from pathlib import PurePosixPath
from typing import Any

import msgspec

from toqb_ray.errors import UsageError
from toqb_ray.store.locations import read_bytes

MAX_FILE_BYTES = 2**30


def suffix_of(path: str) -> str:
    return PurePosixPath(path.lower().removesuffix(".gz")).suffix


def check_size(path: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UsageError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB a file. Split it.")


def read_content(path: str) -> bytes:
    data = read_bytes(path)
    if path.lower().endswith(".gz"):
        try:
            data = gzip.GzipFile(fileobj=BytesIO(data)).read(MAX_FILE_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise UsageError(f"{path} cannot be unpacked as gzip: {error}. Download it again.") from None
    check_size(path, len(data))
    return data


def as_text(path: str, data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path} is not UTF-8 (line {line}). Save it as UTF-8.") from None


def parse_json(where: str, text: str, shape: Any = Any) -> Any:
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{where} cannot be parsed: {error}. Mend it or leave it out.") from None

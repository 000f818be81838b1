"""A store under a prefix of an S3 bucket, reached with boto3's usual settings."""

import hashlib
import random
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import boto3
import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from toqb_ray.errors import StoreError
from toqb_ray.store.objects.protocol import ObjectInfo

_ATTEMPTS = 3
"""Few, so that a wrong address is reported at once."""
_SLOW_DOWN = ("SlowDown", "SlowDownRead", "SlowDownWrite")  # the last two are MinIO's
_SLOW_DOWN_SECONDS = 60
_LONGEST_PAUSE = 10
_MOST_DELETES = 1000
_NO_BATCHES = (400, 405, 501)
"""How a store says that it has no batch delete, or dislikes ours."""


class S3Store:
    def __init__(self, root: str) -> None:
        self.root = root.rstrip("/")
        self._bucket, _, prefix = self.root.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""

    def get(self, name: str, span: tuple[int, int] | None = None) -> bytes | None:
        part = {"Range": f"bytes={span[0]}-{span[1] - 1}"} if span else {}
        with self._client("read", name) as s3:
            try:
                return bytes(s3.get_object(Bucket=self._bucket, Key=self._prefix + name, **part)["Body"].read())
            except s3.exceptions.NoSuchKey:
                return None

    def put(self, name: str, data: bytes) -> None:
        # Object Lock wants a checksum, and GCS and B2 refuse the newer kinds. Directory buckets alone take no MD5.
        checksum = {} if self._bucket.endswith("--x-s3") else {"ContentMD5": _md5(data)}
        with self._client("write", name) as s3:
            s3.put_object(Bucket=self._bucket, Key=self._prefix + name, Body=data, **checksum)

    def sizes(self, folder: str = "") -> dict[str, int]:
        return {name: entry.size for name, entry in self.entries(f"{folder}/" if folder else "").items()}

    def entries(self, start: str) -> dict[str, ObjectInfo]:
        with self._client("list", start) as s3:
            pages = s3.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=self._prefix + start)
            return {
                entry["Key"].removeprefix(self._prefix): ObjectInfo(
                    entry["Size"], f"{entry.get('ETag')} {entry.get('LastModified')}"
                )
                for page in pages
                for entry in page.get("Contents", [])
                if not entry["Key"].endswith("/")
            }

    def delete(self, names: list[str]) -> None:
        for start in range(0, len(names), _MOST_DELETES):
            # A call of its own has the usual retries, and raises with the cause.
            for name in self._left_by_batch(names[start : start + _MOST_DELETES]):
                with self._client("delete", name) as s3:
                    s3.delete_object(Bucket=self._bucket, Key=self._prefix + name)

    def _left_by_batch(self, names: list[str]) -> list[str]:
        if len(names) == 1:
            return names
        batch = {"Objects": [{"Key": self._prefix + name} for name in names], "Quiet": True}
        with self._client("delete", names[0]) as s3:
            try:
                errors = s3.delete_objects(Bucket=self._bucket, Delete=batch).get("Errors", [])
            except ClientError as error:
                if error.response["ResponseMetadata"]["HTTPStatusCode"] not in _NO_BATCHES:
                    raise
                return names
        return [error["Key"].removeprefix(self._prefix) for error in errors if error.get("Code") != "NoSuchKey"]

    @contextmanager
    def _client(self, action: str, name: str) -> Iterator[Any]:
        try:
            yield _connect()
        except (BotoCoreError, ClientError, ValueError) as error:
            if isinstance(error, ClientError) and error.response.get("Error", {}).get("Code") in _SLOW_DOWN:
                remedy = "The store is overloaded: try again later, or with fewer --workers."
            else:
                remedy = "Check the bucket's name, the AWS credentials and AWS_ENDPOINT_URL."
            raise StoreError(f"Cannot {action} {self.root}/{name}: {error}. {remedy}") from None


@cache
def _connect() -> Any:
    settings = botocore.session.get_session()
    attempts = settings.get_config_variable("max_attempts")
    config = Config(
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        retries={"total_max_attempts": _ATTEMPTS if attempts is None else attempts},
        connect_timeout=5,
        read_timeout=30,
        max_pool_connections=32,
    )
    client = boto3.session.Session(botocore_session=settings).client("s3", config=config)
    client.meta.events.register("before-sign.s3.DeleteObjects", _md5_for_crc32)
    if attempts is None:
        client.meta.events.register_last("needs-retry.s3", _slow_down)
    return client


def _md5(data: bytes) -> str:
    return b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()


def _md5_for_crc32(request: Any, **_: Any) -> None:
    """The call needs a checksum. Several S3 look-alikes refuse the one that botocore adds."""
    for name in [name for name in request.headers if "checksum" in name.lower() or name == "Content-MD5"]:
        del request.headers[name]
    request.headers["Content-MD5"] = _md5(request.body)


def _slow_down(response: Any, attempts: int, request_dict: dict[str, Any], **_: Any) -> float | None:
    """Seconds to wait before another try, where botocore has given up. S3 takes a while to scale up."""
    if response is None or response[1].get("Error", {}).get("Code") not in _SLOW_DOWN:
        return None
    now = time.monotonic()
    left: float = request_dict["context"].setdefault("toqb_deadline", now + _SLOW_DOWN_SECONDS) - now
    pause = min(_LONGEST_PAUSE, 2.0 ** min(attempts - 2, 8)) * random.uniform(0.5, 1)
    return min(pause, left) if left > 0 else None

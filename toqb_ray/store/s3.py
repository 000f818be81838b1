"""A store under a prefix of an S3 bucket, reached with boto3's usual settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from toqb_ray.errors import StoreError
from toqb_ray.store.objects import Entry


class Bucket:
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
        with self._client("write", name) as s3:
            s3.put_object(Bucket=self._bucket, Key=self._prefix + name, Body=data)

    def sizes(self, folder: str = "") -> dict[str, int]:
        return self.starting_with(f"{folder}/" if folder else "")

    def starting_with(self, start: str) -> dict[str, int]:
        return {name: entry.size for name, entry in self.entries(start).items()}

    def entries(self, start: str) -> dict[str, Entry]:
        with self._client("list", start) as s3:
            pages = s3.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=self._prefix + start)
            return {
                entry["Key"].removeprefix(self._prefix): Entry(
                    entry["Size"], f"{entry.get('ETag')} {entry.get('LastModified')}"
                )
                for page in pages
                for entry in page.get("Contents", [])
                if not entry["Key"].endswith("/")
            }

    def delete(self, names: list[str]) -> None:
        # One call an object: the batch call needs a checksum that several S3 look-alikes refuse.
        for name in names:
            with self._client("delete", name) as s3:
                s3.delete_object(Bucket=self._bucket, Key=self._prefix + name)

    @contextmanager
    def _client(self, action: str, name: str) -> Iterator[Any]:
        try:
            yield _connect()
        except (BotoCoreError, ClientError, ValueError) as error:
            raise StoreError(
                f"Cannot {action} {self.root}/{name}: {error}. "
                "Check the bucket's name, the AWS credentials and AWS_ENDPOINT_URL."
            ) from None


@cache
def _connect() -> Any:
    config = Config(
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        retries={"mode": "standard", "max_attempts": 2},
        connect_timeout=5,
        read_timeout=30,
        max_pool_connections=32,
    )
    return boto3.session.Session().client("s3", config=config)

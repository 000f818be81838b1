"""A provider's files and batches, through the openai SDK. Each call is one try, and raises Failure."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.http.batch_lines import PATH
from toqb_ray.llm.http.failures import Failure

if TYPE_CHECKING:
    from openai.types import Batch

ENDED = ("completed", "failed", "expired", "cancelled")

_SECONDS = 900
"""For a file of 100 MB on a slow line."""
_MARK = "toqb"
_CLOCKS_MAY_DIFFER_BY = 86_400


class BatchApi:
    def __init__(self, endpoint: Endpoint) -> None:
        from toqb_ray.llm.http.client import Client  # aiohttp is slow to import

        self._client = Client(endpoint, _SECONDS)
        is_azure = (endpoint.base_url or "").endswith(".azure.com/openai/v1")
        self._path: Any = PATH.removeprefix("/v1") if is_azure else PATH

    async def submit(self, name: str, lines: bytes) -> "Batch":
        async with self._client.sdk() as sdk:
            file = await sdk.files.create(file=(_file_name(name), lines), purpose="batch")
            if str(file.status) == "pending":  # Azure takes no file until it has read it
                await sdk.files.wait_for_processing(file.id)
            return await sdk.batches.create(
                input_file_id=file.id, endpoint=self._path, completion_window="24h", metadata={_MARK: name}
            )

    async def get(self, id: str) -> "Batch":
        async with self._client.sdk() as sdk:
            return await sdk.batches.retrieve(id)

    async def find(self, name: str, made_after: float) -> "Batch | None":
        """The batch of a `submit` that was cut short. If there is none, its file is deleted, so none can appear."""
        if batch := await self._listed(name, made_after):
            return batch
        async with self._client.sdk() as sdk:
            for id in [file.id async for file in sdk.files.list(purpose="batch") if file.filename == _file_name(name)]:
                await sdk.files.delete(id)
        return await self._listed(name, made_after)

    async def results(self, batch: "Batch") -> bytes:
        parts = []
        for id in filter(None, (batch.output_file_id, batch.error_file_id)):
            with _unless_gone():
                async with self._client.sdk() as sdk:
                    parts.append((await sdk.files.content(id)).content)
        return self._client.redacted(b"\n".join(parts))

    async def delete_files(self, batch: "Batch") -> None:
        for id in filter(None, (batch.input_file_id, batch.output_file_id, batch.error_file_id)):
            with _unless_gone():
                async with self._client.sdk() as sdk:
                    await sdk.files.delete(id)

    async def _listed(self, name: str, made_after: float) -> "Batch | None":
        async with self._client.sdk() as sdk:
            async for batch in sdk.batches.list(limit=100):  # the newest first
                if (batch.metadata or {}).get(_MARK) == name:
                    return batch
                if batch.created_at < made_after - _CLOCKS_MAY_DIFFER_BY:
                    break
        return None


def is_queue_full(failure: Failure) -> bool:
    return "enqueued token" in str(failure).lower() or "token_limit_exceeded" in str(failure)


@contextmanager
def _unless_gone() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        if failure.status != 404:
            raise


def _file_name(name: str) -> str:
    return f"toqb-{name}.jsonl"

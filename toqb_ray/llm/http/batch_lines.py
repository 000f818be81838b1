"""The lines of OpenAI's batch files, which Azure, Groq and vLLM share."""

from collections.abc import Iterator
from typing import Any, Final

import msgspec
from msgspec import Raw, Struct

from toqb_ray.llm.http.failures import Failure, classify
from toqb_ray.llm.http.replies import read_response
from toqb_ray.llm.request import Reply, Request

PATH: Final = "/v1/chat/completions"
MOST_LINES = 50_000
MOST_BYTES = 95 * 10**6
"""Groq takes 100 MB a file, and the others twice that."""


class _LineResponse(Struct):
    status_code: int = 200
    body: Raw = Raw(b"null")


class BatchResult(Struct):
    custom_id: str
    response: _LineResponse | None = None
    error: Any = None

    @property
    def batch(self) -> str:
        """Our name for the batch that asked for it."""
        return self.custom_id.rpartition("-")[0]

    def reply(self, request: Request) -> Reply:
        """Raises Failure."""
        if response := self.response:
            body = msgspec.json.encode(self.error) if self.error else bytes(response.body)
            return read_response(request, response.status_code, {}, body)
        # With no response, as in a batch that has expired, nothing says that the request itself is at fault.
        failure = classify(400, {}, msgspec.json.encode(self.error).decode())
        raise Failure("transient", failure.detail) if failure.kind == "refused" else failure


_decode = msgspec.json.Decoder(BatchResult, strict=False).decode


def request_line(custom_id: str, body: bytes) -> bytes:
    return msgspec.json.encode({"custom_id": custom_id, "method": "POST", "url": PATH, "body": Raw(body)}) + b"\n"


def read_results(data: bytes) -> Iterator[BatchResult | None]:
    """None for a line that is no result, such as a last one that was cut off."""
    for line in filter(bytes.strip, data.splitlines()):
        try:
            result = _decode(line.decode("utf-8-sig"))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            yield None
        else:
            yield result if result.response or result.error else None

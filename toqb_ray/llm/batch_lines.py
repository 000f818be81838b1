"""The lines of OpenAI's batch files, which Azure, Groq and vLLM share."""

from collections.abc import Iterable, Iterator
from typing import Any, Final

import msgspec
from msgspec import Raw, Struct

from toqb_ray.llm.failures import Failure, classify
from toqb_ray.llm.replies import read_reply
from toqb_ray.llm.request import Reply, Request

PATH: Final = "/v1/chat/completions"
MOST_LINES = 50_000
MOST_BYTES = 95 * 10**6
"""Groq takes 100 MB a file, and the others twice that."""


class _Response(Struct):
    status_code: int = 200
    body: Raw = Raw(b"null")


class Result(Struct):
    custom_id: str
    response: _Response | None = None
    error: Any = None

    def reply(self, request: Request) -> Reply:
        """Raises Failure."""
        response = self.response
        if response and not self.error:
            if response.status_code == 200:
                return read_reply(request, {}, bytes(response.body))
            raise classify(response.status_code, {}, bytes(response.body).decode())
        failure = classify(response.status_code if response else 400, {}, msgspec.json.encode(self.error).decode())
        # With no response, as in a batch that has expired, nothing says that the request itself is at fault.
        raise (
            failure if response or failure.kind != "refused" else Failure("transient", str(failure).partition(": ")[2])
        )


_decode = msgspec.json.Decoder(Result, strict=False).decode


def request_line(custom_id: str, body: bytes) -> bytes:
    return msgspec.json.encode({"custom_id": custom_id, "method": "POST", "url": PATH, "body": Raw(body)}) + b"\n"


def read_results(lines: Iterable[str]) -> Iterator[Result | None]:
    """None for a line that is no result, such as a last one that was cut off."""
    for line in filter(str.strip, lines):
        try:
            result = _decode(line)
        except (msgspec.DecodeError, RecursionError):
            yield None
        else:
            yield result if result.response or result.error else None

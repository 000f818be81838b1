"""One try at one request, through the openai SDK on its cheapest path: bytes in, bytes out."""

import asyncio
import re
from collections.abc import Awaitable
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import httpx2
import openai
from openai._models import FinalRequestOptions

from toqb_ray.errors import UsageError
from toqb_ray.llm.dialect import Dialect
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.failures import Failure, classify
from toqb_ray.llm.replies import read_reply
from toqb_ray.llm.request import Choice, Reply, Request

_CONNECT_SECONDS = 10
_LOOPBACK = re.compile(r"(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\])(:\d+)?", re.IGNORECASE)
_OUT_OF_ROOM = re.compile("could not finish the message because max_tokens", re.IGNORECASE)
"""How some of OpenAI's reasoning models say that the cap cut them off."""


class _Sdk(openai.AsyncOpenAI):
    """The SDK would send the environment's organisation, project and custom headers to any host."""

    own_headers: dict[str, str]
    _first: httpx2.Request | None = None

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {"Content-Type": "application/json", "User-Agent": "toqb-ray", **self.own_headers}

    def _build_request(self, options: FinalRequestOptions, **more: Any) -> httpx2.Request:
        """Completions differ only in their bodies. Working out the rest each time takes a tenth of a worker's time."""
        if not isinstance(options.content, bytes):
            return super()._build_request(options, **more)
        if self._first is None:
            self._first = super()._build_request(options, **more)
            del self._first.headers["Content-Length"]
        first = self._first
        return httpx2.Request(
            "POST", first.url, headers=first.headers, content=options.content, extensions=first.extensions
        )


class Client:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._endpoint = endpoint
        self._timeout = timeout
        self._key = endpoint.key()
        self._options: openai.RequestOptions = {} if self._key else {"headers": {"Authorization": openai.omit}}
        self._post = FinalRequestOptions.construct(
            method="post", url=f"{endpoint.base_url}/chat/completions", **self._options
        )

    @cached_property
    def _sdk(self) -> _Sdk:
        host = urlsplit(self._endpoint.base_url or "").netloc
        try:
            http = openai.DefaultAioHttpClient(
                limits=httpx2.Limits(max_connections=0, keepalive_expiry=4),
                timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
                follow_redirects=False,
                # What is meant for this machine must not leave it by way of a proxy.
                mounts={f"all://{host}": None} if _LOOPBACK.fullmatch(host) else None,
            )
        except (OSError, ValueError) as error:
            raise UsageError(f"SSL_CERT_FILE or a *_PROXY variable cannot be used: {error}") from None
        sdk = _Sdk(base_url=self._endpoint.base_url, api_key=self._key or "none", max_retries=0, http_client=http)
        billed_to = {"OpenAI-Organization": sdk.organization, "OpenAI-Project": sdk.project}
        is_openai = self._endpoint.api_key_env == "OPENAI_API_KEY"
        sdk.own_headers = {name: value for name, value in billed_to.items() if value and is_openai}
        return sdk

    async def complete(self, request: Request, dialect: Dialect) -> Reply:
        options = self._post.model_copy(update={"content": dialect.body(request)})
        try:
            response = await self._send(self._sdk.request(httpx2.Response, options))
        except Failure as failure:
            if failure.status != 400 or not _OUT_OF_ROOM.search(str(failure)):
                raise
            n = min(request.n, dialect.most_n)
            return Reply((Choice("", cut_off=True),) * n, request.prompt_tokens, n * request.cap, failure.limits)
        return read_reply(request, response.headers, self._redacted(response.content))

    async def list_models(self) -> None:
        """A request that costs nothing, to see whether anybody is there."""
        response = await self._send(self._sdk.get("/models", cast_to=httpx2.Response, options=self._options))
        if "html" in response.headers.get("content-type", ""):
            raise Failure("denied", "a web page, not an API")

    async def close(self) -> None:
        if "_sdk" in vars(self):
            await self._sdk.close()

    async def _send(self, call: Awaitable[httpx2.Response]) -> httpx2.Response:
        try:
            async with asyncio.timeout(self._timeout):  # the aiohttp transport has no total deadline
                return await call
        except openai.APIStatusError as error:
            body = self._redacted(error.response.content).decode(errors="replace")
            raise classify(error.status_code, error.response.headers, body) from None
        except TimeoutError:
            raise Failure("timed_out", f"no reply within {self._timeout:g} s", maybe_billed=True) from None
        except (openai.APIError, httpx2.HTTPError, aiohttp.ClientError, OSError) as error:
            cause: BaseException = error
            reached = True
            while cause.__cause__:
                cause = cause.__cause__
                reached &= not isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
            detail = self._redacted(str(cause).encode()).decode() or type(cause).__name__
            what = "the connection broke" if reached else "cannot connect"
            raise Failure("transient", f"{what}: {detail}", maybe_billed=reached) from None

    def _redacted(self, body: bytes) -> bytes:
        """Some servers quote the key in their errors. Placeholder keys such as `none` are ordinary words."""
        return body.replace(self._key.encode(), b"[key]") if len(self._key) >= 12 else body

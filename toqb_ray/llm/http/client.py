"""One try at one request. Completions go straight through aiohttp, at a fraction of the openai SDK's CPU time."""

import asyncio
import os
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from toqb_ray.errors import UsageError
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.http.dialect import Dialect
from toqb_ray.llm.http.failures import Failure, classify
from toqb_ray.llm.http.proxies import proxy_for
from toqb_ray.llm.http.replies import read_response
from toqb_ray.llm.request import Reply, Request

if TYPE_CHECKING:
    import openai

_CONNECT_SECONDS = 10
_BILLED_TO = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_NOT_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)


class Client:
    def __init__(self, endpoint: Endpoint, timeout: float, url: str | None = None) -> None:
        """`url` is where requests go, if not to the endpoint's chat completions."""
        self._base_url, self._own_url = endpoint.base_url, url
        self._timeout = timeout
        self._key = endpoint.key()
        self._headers = {"Content-Type": "application/json", "User-Agent": "toqb-ray"}
        if self._key:
            self._headers["Authorization"] = f"Bearer {self._key}"
        if endpoint.api_key_env == "OPENAI_API_KEY":
            self._headers |= {name: value for name, source in _BILLED_TO.items() if (value := os.getenv(source))}

    @cached_property
    def _url(self) -> URL:
        try:
            return URL(self._own_url or f"{self._base_url}/chat/completions")
        except ValueError as error:
            raise UsageError(f"{self._base_url or 'That'} is not a URL: {error}. Check --base-url.") from None

    @cached_property
    def _proxy(self) -> URL | None:
        return proxy_for(self._url)

    @cached_property
    def _ssl_context(self) -> ssl.SSLContext | None:
        """The SDK's own roots: SSL_CERT_FILE, SSL_CERT_DIR or the system's. They are slow to load."""
        if "https" not in (self._url.scheme, self._proxy and self._proxy.scheme) and not os.getenv("SSL_CERT_FILE"):
            return None
        import httpx2

        try:
            return httpx2.create_ssl_context()
        except OSError as error:
            raise UsageError(f"SSL_CERT_FILE cannot be used: {error}. Name a file of PEM certificates.") from None

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4, ssl=self._ssl_context or True),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
        )

    @cached_property
    def _options(self) -> dict[str, Any]:
        # Not the session's headers: aiohttp shows those to the proxy, key and all.
        options: dict[str, Any] = {"headers": CIMultiDict(self._headers), "allow_redirects": False}
        if proxy := self._proxy:
            options["proxy"] = proxy.with_user(None)  # errors quote this URL
            if proxy.user or proxy.password:
                login = {"Proxy-Authorization": aiohttp.encode_basic_auth(proxy.user or "", proxy.password or "")}
                if self._url.scheme == "https":
                    options["proxy_headers"] = login
                else:
                    options["headers"].update(login)
        return options

    async def complete(self, request: Request, dialect: Dialect) -> Reply:
        return read_response(request, *await self.post(dialect.body(request)))

    async def post(self, data: bytes) -> tuple[int, Mapping[str, str], bytes]:
        """The reply's status, headers and body."""
        session, options = self._session, self._options
        try:
            async with (
                asyncio.timeout(self._timeout),
                session.post(self._url, data=data, **options) as response,
            ):
                body = self.redacted(await response.read())
        except (aiohttp.ClientError, OSError) as error:
            raise self._unanswered(error, sent=not isinstance(error, _NOT_SENT)) from None
        return response.status, response.headers, body

    async def list_models(self) -> None:
        """A request that costs nothing, to see whether anybody is there."""
        import httpx2

        async with self.sdk() as sdk:
            response = await sdk.get("/models", cast_to=httpx2.Response)
        if "html" in response.headers.get("content-type", ""):
            raise Failure("denied", "a web page, not an API")

    @asynccontextmanager
    async def sdk(self) -> AsyncIterator["openai.AsyncOpenAI"]:
        """With this client's key, proxy, certificates and deadline. Its errors leave as Failure."""
        import httpx2
        import openai  # slow to import, and no worker needs it

        ours = self._headers

        class Sdk(openai.AsyncOpenAI):
            @property
            def default_headers(self) -> dict[str, Any]:
                """The SDK would send the environment's organisation, project and custom headers to any host."""
                return ours

        proxy = str(self._proxy) if self._proxy else None
        http = httpx2.AsyncClient(verify=self._ssl_context or True, proxy=proxy, trust_env=False)
        if not self._key:
            http.event_hooks["request"].append(_drop_key)
        timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS)
        sdk = Sdk(base_url=self._base_url, api_key="none", max_retries=0, timeout=timeout, http_client=http)
        try:
            async with sdk, asyncio.timeout(self._timeout):
                yield sdk
        except openai.APIStatusError as error:
            body = self.redacted(error.response.content).decode(errors="replace")
            raise classify(error.status_code, error.response.headers, body) from None
        except (openai.APIError, httpx2.HTTPError, OSError) as error:
            cause = error.__cause__ if isinstance(error, openai.APIError) and error.__cause__ else error
            not_sent = isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError)
            raise self._unanswered(cause, sent=not not_sent) from None

    async def close(self) -> None:
        if "_session" in vars(self):
            await self._session.close()

    def _unanswered(self, error: BaseException, sent: bool) -> Failure:
        if sent and isinstance(error, TimeoutError) and not isinstance(error, aiohttp.ClientError):
            return Failure("timed_out", f"no reply within {self._timeout:g} s", maybe_billed=True)
        while error.__cause__ and str(error.__cause__):
            error = error.__cause__
        detail = self.redacted(str(error).encode(errors="replace")).decode() or type(error).__name__
        what = "the connection broke" if sent else "cannot connect"
        return Failure("transient", f"{what}: {detail}", maybe_billed=sent)

    def redacted(self, body: bytes) -> bytes:
        """Some servers quote the key in their errors. Placeholder keys such as `none` are ordinary words."""
        return body.replace(self._key.encode(), b"[key]") if len(self._key) >= 12 else body


async def _drop_key(request: Any) -> None:
    """The SDK insists on a key, even for an endpoint that takes none."""
    del request.headers["Authorization"]

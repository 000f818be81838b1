"""Asking an endpoint, before a run spends, whether it answers and what it accepts."""

import asyncio
import re
from typing import TYPE_CHECKING

from msgspec import Struct

from toqb_ray.errors import UsageError
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.http.dialect import Dialect, shrunk
from toqb_ray.llm.http.failures import Failure
from toqb_ray.llm.models import Assistant
from toqb_ray.llm.request import Limits, Reply, Request

if TYPE_CHECKING:
    from toqb_ray.llm.http.client import Client

# An endpoint that takes longer is loading its model or is busy. Neither is a mistake of the user's.
_SECONDS = 10
_TRIES = 3
SMALL_CAP = 16
_BATCHES_ONLY = re.compile("operation (does not work|is unsupported|.{0,20}not (allowed|supported))", re.IGNORECASE)
"""How a batch deployment of Azure's answers a live request."""
_REMEDY = "Check that the server is up, and --base-url."


class Unreachable(UsageError):
    """The endpoint does not answer. A run that has others can start without it."""


class ProbeResult(Struct, frozen=True):
    dialect: Dialect = Dialect()
    limits: Limits | None = None
    reply: Reply | None = None
    """What the probe bought."""
    exhausted: str = ""
    """Why nothing can be bought, if the credit or the day's quota is gone."""
    proven: bool = False


async def probe(endpoint: Endpoint, request: Request, known_good: bool, in_batches: bool = False) -> ProbeResult:
    """Try a small request. An endpoint that is `known_good` need only list its models, which is free."""
    if isinstance(endpoint, Assistant):  # it may act on whatever it is asked, so it gets only the queries
        return ProbeResult()
    from toqb_ray.llm.http.client import Client  # aiohttp is slow to import

    client = Client(endpoint, _SECONDS)
    try:
        if known_good and await _status_of_models(client, endpoint) not in (401, 403):
            return ProbeResult(proven=True)
        if result := await _ask(client, endpoint, request, in_batches):
            return result
        if (status := await _status_of_models(client, endpoint)) != 200:
            raise Unreachable(f"{endpoint.base_url} gives no chat completion (HTTP {status}). {_REMEDY}")
        return ProbeResult()
    finally:
        await client.close()


async def _ask(client: "Client", endpoint: Endpoint, request: Request, in_batches: bool) -> ProbeResult | None:
    """None if it got only timeouts and transient faults."""
    dialect, tries = Dialect(), 0
    while tries < _TRIES:
        try:
            reply = await client.complete(request, dialect)
        except Failure as failure:
            plainer = dialect.without(failure, request)
            if request.cap > SMALL_CAP and (failure.kind == "unfit" or (plainer and plainer.most_cap < request.cap)):
                raise UsageError(
                    f"{endpoint.label} refused the request ({failure}). Lower --max-output-tokens."
                ) from None
            if plainer:
                dialect = plainer
                continue
            if failure.kind == "too_large" and (smaller := shrunk(request, failure)):
                request = smaller
                dialect &= Dialect(most_tokens=failure.figure("limit") or dialect.most_tokens)
                continue
            if in_batches and _BATCHES_ONLY.search(str(failure)):
                return ProbeResult()
            if failure.kind == "denied" or (failure.kind == "refused" and failure.param):
                raise UsageError(endpoint.explain(failure)) from None
            if failure.kind == "timed_out":
                break
            if failure.kind != "transient":
                exhausted = endpoint.explain(failure) if failure.kind == "exhausted" else ""
                return ProbeResult(dialect, failure.limits, exhausted=exhausted)
            tries += 1
            await asyncio.sleep(0.2)
        else:
            given = len(reply.choices)
            ignores_n = given == 1 < min(request.n, dialect.most_n)
            return ProbeResult(dialect & Dialect(most_n=1) if ignores_n else dialect, reply.limits, reply, proven=True)
    return None


async def _status_of_models(client: "Client", endpoint: Endpoint) -> int:
    try:
        await client.list_models()
    except Failure as failure:
        if failure.status is None:
            raise Unreachable(f"{endpoint.base_url} does not answer ({failure}). {_REMEDY}") from None
        return failure.status
    return 200

"""The two things that can answer a request: an endpoint over HTTP, and the embedded model."""

from typing import Protocol

from toqb_ray.llm.dialect import Dialect
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.request import Reply, Request


class Model(Protocol):
    async def complete(self, request: Request, dialect: Dialect) -> Reply:
        """One try, with as many of the `n` candidates as the model will give. Raises Failure."""

    async def close(self) -> None: ...


def connect(endpoint: Endpoint, timeout: float) -> Model:
    # Each is slow to import, and most processes need neither.
    if endpoint.embedded:
        from toqb_ray.llm.embedded import Embedded

        return Embedded()
    from toqb_ray.llm.client import Client

    return Client(endpoint, timeout)

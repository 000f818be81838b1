"""What can answer a request: an endpoint over HTTP, the embedded model, or a user's own assistant."""

from collections.abc import Callable
from typing import Protocol

from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.http.dialect import Dialect
from toqb_ray.llm.http.failures import Failure
from toqb_ray.llm.request import Reply, Request


class Model(Protocol):
    async def complete(self, request: Request, dialect: Dialect) -> Reply:
        """One try, with as many of the `n` candidates as the model will give. Raises Failure."""

    async def close(self) -> None: ...


class Assistant(Endpoint):
    """A function or a URL. Only the process that made it can ask it."""

    identity: str
    """All that we can see of what decides its answers. Only a digest of it is stored."""
    takes_tools: bool
    connect: Callable[["Assistant", float], Model]

    @property
    def label(self) -> str:
        return self.model or ""

    def explain(self, failure: Failure) -> str:
        if failure.kind == "denied" and not failure.about_key:
            return f"{self.label} does not answer ({failure}). Check that it is up, and --assistant."
        return super().explain(failure)


def connect(endpoint: Endpoint, timeout: float) -> Model:
    if isinstance(endpoint, Assistant):
        return endpoint.connect(endpoint, timeout)
    # Each is slow to import, and most processes need neither.
    if endpoint.embedded:
        from toqb_ray.llm.embedded.model import EmbeddedModel

        return EmbeddedModel()
    from toqb_ray.llm.http.client import Client

    return Client(endpoint, timeout)

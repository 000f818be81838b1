"""Where requests go, under which limits, and which key may go with them."""

import os
import re
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from toqb_ray.config import Section
from toqb_ray.errors import UsageError
from toqb_ray.llm.http.failures import Failure
from toqb_ray.llm.prices import BATCH, Price, listed_price
from toqb_ray.llm.request import Reply
from toqb_ray.llm.spend import Amount

OPENAI_URL = "https://api.openai.com/v1"
EMBEDDED_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Endpoint(Section):
    base_url: str | None = None
    model: str | None = Field(None, min_length=1)
    api_key_env: str | None = None
    """The name of the variable that holds the key. The key itself is read only where requests are sent."""
    rpm: PositiveFloat | None = None
    tpm: PositiveFloat | None = None
    concurrency: PositiveInt | None = None
    """Requests in flight. If not given, found from the endpoint's latency."""
    price: Price | None = None
    """If not given, the one that is listed for a known provider's model."""

    @field_validator("base_url")
    @classmethod
    def _is_a_plain_url(cls, url: str | None) -> str | None:
        return None if url is None else _checked(url)

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        if name and not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", name) and name not in os.environ:
            raise ValueError("give the name of an environment variable, such as MY_API_KEY, not the key.")
        return name

    @property
    def embedded(self) -> bool:
        return self.base_url is None and self.model is None

    @property
    def label(self) -> str:
        return self.base_url or "the embedded model"

    def usd(self, reply: Reply) -> float | None:
        return self.price.at(reply.tier).of(reply) if self.price else None

    def most(self, prompt_tokens: int, completion_tokens: int, *, in_a_batch: bool = False) -> Amount:
        """The most that these tokens can cost."""
        price, tokens = self.price, (prompt_tokens, completion_tokens)
        usd = 0 if not price else price.at(BATCH).most(*tokens) if in_a_batch else price.most_live(*tokens)
        return Amount(sum(tokens), usd)

    def resolved(self, tier: str = "") -> Self:
        """With the URL, the key's name and the price that it implies, so that every node agrees on them."""
        if self.embedded:
            return self.model_copy(update={"concurrency": 1})
        try:
            ambient = _checked(os.environ.get("OPENAI_BASE_URL") or OPENAI_URL)
        except ValueError as error:
            raise UsageError(f"OPENAI_BASE_URL: {error}") from None
        url = self.base_url or ambient
        is_openai = urlsplit(url)[:2] == urlsplit(OPENAI_URL)[:2]
        takes_openai_key = is_openai or (url == ambient and os.environ.get("OPENAI_API_KEY"))
        name = self.api_key_env or ("OPENAI_API_KEY" if takes_openai_key else None)
        price = self.price or listed_price(url, self.model or "", tier)
        return self.model_copy(update={"base_url": url, "api_key_env": name, "price": price})

    def key(self) -> str:
        if not self.api_key_env:
            return ""
        key = os.environ.get(self.api_key_env, "").strip()
        if not key:
            raise UsageError(
                f"The variable {self.api_key_env} is not set. Export the key for {self.label} in it, "
                "or name another variable with --api-key-env."
            )
        if not (key.isascii() and key.isprintable()):
            raise UsageError(f"The key in {self.api_key_env} holds characters that no key has. Set it again.")
        return key

    def explain(self, failure: Failure) -> str:
        """A failure that ends the run, with its remedy."""
        if failure.kind == "exhausted":
            remedy = "Add credit, or wait for the quota to come back."
        elif failure.kind == "refused":
            remedy = "Check `parameters` in the run file."
        elif not failure.about_key:
            remedy = f"Check --model ({self.model}), and --base-url, which usually ends in /v1."
        elif self.api_key_env:
            remedy = f"Check the key in {self.api_key_env}."
        else:
            remedy = "No key was sent: name the variable that holds it with --api-key-env."
        return f"{self.label} refused the request ({failure}). {remedy}"


def _checked(url: str) -> str:
    parts = urlsplit(url.strip())
    if "api-version" in parts.query or parts.path.startswith("/openai/deployments/"):
        raise ValueError(f"for Azure, give https://{parts.hostname}/openai/v1, and the deployment's name as --model.")
    if parts.username or parts.password or parts.query:
        raise ValueError("the URL is saved with the output, so it takes no login or query. Use --api-key-env.")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("give a URL such as http://localhost:8000/v1.")
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")

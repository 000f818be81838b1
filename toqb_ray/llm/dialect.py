"""What one endpoint accepts, learned from its refusals."""

import re
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.llm.failures import Failure
from toqb_ray.llm.request import Request

MOST_CANDIDATES = 8

# Parameters that only tune the sampling. Any other that the user adds is theirs to mend.
_DISPENSABLE = ("temperature", "top_p", "logprobs", "top_logprobs", "seed", "stop")
_FORMAT = "response_format"
_ABOUT_N = re.compile(r"(?<![\w\\])n(?!\w)|candidate.?count|multiple (candidates|choices)|n_cmpl", re.IGNORECASE)


class Dialect(Struct, frozen=True, gc=False):
    most_n: int = MOST_CANDIDATES
    refused: frozenset[str] = frozenset()

    def body(self, request: Request) -> bytes:
        # `max_tokens` comes first because some servers ignore the newer name without a word.
        cap = "max_completion_tokens" if "max_tokens" in self.refused else "max_tokens"
        body: dict[str, Any] = {"model": request.model, "messages": request.messages, cap: request.cap}
        if (n := min(request.n, self.most_n)) > 1:
            body["n"] = n
        if request.schema and _FORMAT not in self.refused:
            body[_FORMAT] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": request.schema},
            }
        body.update((name, value) for name, value in request.sampling.items() if name not in self.refused)
        return msgspec.json.encode(body)

    def without(self, refusal: Failure, request: Request) -> "Dialect | None":
        """This dialect less what the endpoint objected to in the request. None if we cannot tell or yield."""
        complaint = refusal.param or str(refusal)
        n = min(request.n, self.most_n)
        if n > 1 and _ABOUT_N.search(complaint):
            return replace(self, most_n=n // 2)
        sent = [name for name in _DISPENSABLE if name in request.sampling]
        if re.search("max_completion_tokens|not supported|unsupported", str(refusal), re.IGNORECASE):
            sent.append("max_tokens")
        for name in sent:
            if name not in self.refused and re.search(rf"\b{name}\b", complaint, re.IGNORECASE):
                return replace(self, refused=self.refused | {name})
        # Endpoints have many ways to say that they cannot enforce a schema, and the prompt does without one.
        if request.schema and _FORMAT not in self.refused:
            return replace(self, refused=self.refused | {_FORMAT})
        return None

    def __and__(self, other: "Dialect") -> "Dialect":
        return Dialect(min(self.most_n, other.most_n), self.refused | other.refused)

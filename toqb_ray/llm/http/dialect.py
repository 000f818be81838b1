"""What one endpoint accepts, learned from its refusals."""

import re
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.llm.http.failures import Failure
from toqb_ray.llm.request import Message, Request

MOST_CANDIDATES = 8
_ANY = 10**9

# Parameters that only tune the sampling. Any other that the user adds is theirs to mend.
_DISPENSABLE = ("temperature", "top_p", "logprobs", "top_logprobs", "seed", "stop", "tool_choice")
_FORMAT = "response_format"
_LEAST_CAP = 16
_NO_SYSTEM_ROLE = re.compile(
    r"(system|developer).{0,30}not (enabled|supported|allowed)|not support.{0,20}\bsystem|roles must alternate", re.I
)
_ABOUT_THE_CAP = re.compile(r"max.?(completion.|output.|new.)?tokens", re.IGNORECASE)
_ABOUT_N = re.compile(r"(?<![\w\\])n(?!\w)|candidate.?count|multiple (candidates|choices)|n_cmpl", re.IGNORECASE)


class Dialect(Struct, frozen=True, gc=False):
    most_n: int = MOST_CANDIDATES
    refused: frozenset[str] = frozenset()
    """The parameters that it refuses, and `system` if it has no such role."""
    most_cap: int = _ANY
    most_tokens: int = _ANY
    """For a request's prompt plus all its candidates' caps. A live request must fit in one minute's quota."""

    def fitted(self, request: Request) -> Request:
        """A live request, with fewer candidates and then a lower cap if it is too large."""
        if self.most_cap == self.most_tokens == _ANY:
            return request
        room = self.most_tokens - request.prompt_tokens
        cap = min(request.cap, self.most_cap, max(room, _LEAST_CAP))
        return replace(request, n=max(1, min(request.n, room // cap)), cap=cap)

    def split(self, request: Request) -> list[Request]:
        """Lines of a batch that ask for all of the candidates, since asking for the rest later may take a day."""
        cap, starts = min(request.cap, self.most_cap), range(0, request.n, self.most_n)
        return [replace(request, n=min(self.most_n, request.n - start), cap=cap) for start in starts]

    def body(self, request: Request) -> bytes:
        # `max_tokens` comes first because some servers ignore the newer name without a word.
        cap = "max_completion_tokens" if "max_tokens" in self.refused else "max_tokens"
        messages = _without_system_role(request.messages) if "system" in self.refused else request.messages
        body: dict[str, Any] = {"model": request.model, "messages": messages, cap: request.cap}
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
        """This dialect less what the endpoint objected to in the request. None if that is nothing we can drop."""
        if refusal.kind != "refused":
            return None
        complaint = refusal.param or str(refusal)
        n = min(request.n, self.most_n)
        if n > 1 and _ABOUT_N.search(complaint):
            return replace(self, most_n=n // 2)
        if "system" not in self.refused and _NO_SYSTEM_ROLE.search(str(refusal)):
            return replace(self, refused=self.refused | {"system"})
        most = refusal.figure(r"at most|or equal to|>|\[1,|maximum (?:value )?(?:is|of)")
        if _ABOUT_THE_CAP.search(str(refusal)) and most and most < request.cap:
            return replace(self, most_cap=most)
        sent = [name for name in _DISPENSABLE if name in request.sampling]
        if re.search("max_completion_tokens|not supported|unsupported", str(refusal), re.IGNORECASE):
            sent.append("max_tokens")
        for name in sent:
            if name not in self.refused and re.search(rf"\b{name}\b", complaint, re.IGNORECASE):
                return replace(self, refused=self.refused | {name, *["top_logprobs"] * (name == "logprobs")})
        # Endpoints have many ways to say that they cannot enforce a schema, and the prompt does without one.
        if request.schema and _FORMAT not in self.refused:
            return replace(self, refused=self.refused | {_FORMAT})
        return None

    def __and__(self, other: "Dialect") -> "Dialect":
        sizes = min(self.most_cap, other.most_cap), min(self.most_tokens, other.most_tokens)
        return Dialect(min(self.most_n, other.most_n), self.refused | other.refused, *sizes)


def shrunk(request: Request, too_large: Failure) -> Request | None:
    """The request cut to what the endpoint says would fit. None if not even the prompt does."""
    asked, limit, requested = request.n * request.cap, too_large.figure("limit"), too_large.figure("requested")
    room = asked - (requested - limit) if limit and requested and requested > limit else asked // 2
    return replace(request, n=max(1, room // request.cap), cap=min(request.cap, room)) if room >= _LEAST_CAP else None


def _without_system_role(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    if len(messages) < 2 or messages[0].role != "system":
        return messages
    return Message("user", f"{messages[0].content}\n\n{messages[1].content}"), *messages[2:]

"""What is asked of a model, and what comes back."""

from typing import Any, Literal

from msgspec import Struct

CHARACTERS_A_TOKEN = 4
_TOKENS_A_MESSAGE = 6


class Message(Struct, frozen=True, gc=False):
    role: Literal["system", "user", "assistant"]
    content: str


def estimate_tokens(text: str) -> int:
    # Bytes, not characters: other scripts take more tokens, roughly as they take more bytes.
    return len(text.encode()) // CHARACTERS_A_TOKEN + 1


class Request(Struct, frozen=True, gc=False):
    model: str
    messages: tuple[Message, ...]
    n: int
    cap: int
    """The most tokens that one candidate may take, reasoning included."""
    sampling: dict[str, Any] = {}
    schema: dict[str, Any] | None = None
    """Of the reply. The prompt must ask for the same, since not every endpoint can enforce it."""

    @property
    def prompt_tokens(self) -> int:
        """An estimate, for pacing."""
        return sum(estimate_tokens(message.content) + _TOKENS_A_MESSAGE for message in self.messages)

    @property
    def most_prompt_tokens(self) -> int:
        """A bound, for budgets: no token is shorter than a byte."""
        return self.prompt_tokens * CHARACTERS_A_TOKEN + len(str(self.sampling)) + len(str(self.schema or ""))


class Choice(Struct, frozen=True, gc=False, omit_defaults=True):
    text: str
    cut_off: bool = False
    logprob: float | None = None
    """The mean over its tokens, where the endpoint gives them."""


class Limits(Struct, frozen=True, gc=False):
    rpm: float | None = None
    tpm: float | None = None


class Reply(Struct, frozen=True, gc=False):
    choices: tuple[Choice, ...]
    prompt_tokens: int
    completion_tokens: int
    limits: Limits | None = None
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    """The cached, cache-write and reasoning tokens are included in the prompt's and the completion's."""
    tier: str = ""

"""Reading a response. Even an HTTP 200 may hold much less than a chat completion promises."""

import re
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from toqb_ray.llm.http.failures import Failure, classify
from toqb_ray.llm.http.headers import read_limits
from toqb_ray.llm.request import Choice, Reply, Request, estimate_tokens

CALLS_OPENING = '{"tool_calls":['
"""How the text of a choice starts if it is tool calls."""
_NO_LOGPROB = -9999
_OUT_OF_ROOM = re.compile("could not finish the message because max_tokens", re.IGNORECASE)
"""How some of OpenAI's reasoning models say that the cap cut them off."""
_BROKEN_OFF = ("error", "aborted", "abort", "insufficient_system_resource")


class _ContentPart(Struct, gc=False):
    type: str = "text"
    text: str = ""


class _CalledFunction(Struct, gc=False):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None  # some servers send the object itself


class _MessageToolCall(Struct, gc=False):
    function: _CalledFunction = field(default_factory=_CalledFunction)


class _ChoiceMessage(Struct, gc=False):
    content: str | list[_ContentPart] | None = None
    tool_calls: list[_MessageToolCall] | None = None


class _TokenLogprob(Struct, gc=False):
    logprob: float | None = None


class _Logprobs(Struct, gc=False):
    content: list[_TokenLogprob] | None = None
    token_logprobs: list[float | None] | None = None  # Together


class _CompletionChoice(Struct, gc=False):
    message: _ChoiceMessage | None = None
    finish_reason: str | None = None
    logprobs: Raw = Raw()


class _TokenDetails(Struct, gc=False):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None


class _CompletionUsage(Struct, gc=False):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _TokenDetails | None = None
    completion_tokens_details: _TokenDetails | None = None


class _ChatCompletion(Struct, gc=False):
    choices: list[_CompletionChoice] | None = None
    usage: _CompletionUsage | None = None
    service_tier: str | None = None


_decode = msgspec.json.Decoder(_ChatCompletion, strict=False).decode
_decode_logprobs = msgspec.json.Decoder(_Logprobs | None).decode


def read_response(request: Request, status: int, headers: Mapping[str, str], body: bytes) -> Reply:
    """Raises Failure."""
    if 200 <= status < 300:
        return _read_reply(request, headers, body)
    failure = classify(status, headers, body.decode(errors="replace"))
    if status != 400 or not _OUT_OF_ROOM.search(str(failure)):
        raise failure
    return Reply(
        (Choice("", cut_off=True),) * request.n, request.prompt_tokens, request.n * request.cap, failure.limits
    )


def calls_text(calls: Sequence[object]) -> str:
    """Each has a `name` and `arguments`."""
    return msgspec.json.encode({"tool_calls": calls}).decode()


def _read_reply(request: Request, headers: Mapping[str, str], body: bytes) -> Reply:
    try:
        completion = _decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise Failure("transient", "HTTP 200, but the body is not a chat completion", maybe_billed=True) from None
    choices = tuple(_choice(one) for one in completion.choices or () if one.finish_reason not in _BROKEN_OFF)
    usage = completion.usage or _CompletionUsage()
    prompt_tokens = usage.prompt_tokens or request.prompt_tokens
    # Gemini counts reasoning in the total alone.
    completion_tokens = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - prompt_tokens)
    read, written = usage.prompt_tokens_details or _TokenDetails(), usage.completion_tokens_details or _TokenDetails()
    reply = Reply(
        choices,
        prompt_tokens,
        completion_tokens or sum(estimate_tokens(choice.text) for choice in choices),
        read_limits(headers),
        min(read.cached_tokens or 0, prompt_tokens),
        read.cache_write_tokens or 0,
        written.reasoning_tokens or 0,
        completion.service_tier or "",
    )
    if choices:
        return reply
    failure = classify(200, headers, body.decode(errors="replace"))
    failure.maybe_billed, failure.billed = bool(completion.choices), reply if completion.usage else None
    raise failure


def _choice(choice: _CompletionChoice) -> Choice:
    reason = (choice.finish_reason or "").lower()
    cut_off = reason.startswith(("length", "max_tokens", "content_filter"))
    return Choice(
        _text(choice.message or _ChoiceMessage()),
        cut_off,
        _mean_logprob(choice.logprobs) if len(choice.logprobs) > 4 else None,
    )


def _text(message: _ChoiceMessage) -> str:
    if message.tool_calls:
        return calls_text([call.function for call in message.tool_calls])
    if isinstance(message.content, list):
        return "".join(part.text for part in message.content if part.type == "text")
    return message.content or ""


def _mean_logprob(raw: Raw) -> float | None:
    try:
        logprobs = _decode_logprobs(raw) or _Logprobs()
    except msgspec.DecodeError:
        return None
    given = logprobs.token_logprobs or [token.logprob for token in logprobs.content or ()]
    real = [logprob for logprob in given if logprob is not None and logprob > _NO_LOGPROB]
    return fmean(real) if real else None

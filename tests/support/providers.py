"""What hosted providers answer where they differ, after their documentation and users' reports.

Each function gives an `intercept` for the simulated endpoint.
"""

from itertools import count

from aiohttp import web

from tests.support.endpoint import error, tokens

USAGE = {"prompt_tokens": 120, "completion_tokens": 30, "total_tokens": 150}


def always(*arguments, **fields):
    return lambda *_: error(*arguments, **fields)


def when(condition, *arguments, **fields):
    return lambda _, body: error(*arguments, **fields) if condition(body) else None


def every_third(respond):
    turns = count()
    return lambda *_: respond() if next(turns) % 3 == 2 else None


def over_the_quota(status, limit):
    def intercept(_, body):
        asked = sum(tokens(one["content"]) for one in body["messages"]) + body.get("n", 1) * body["max_tokens"]
        message = f"Request too large for model `sim` on tokens per minute (TPM): Limit {limit}, Requested {asked}."
        return error(status, message, type="tokens", code="rate_limit_exceeded") if asked > limit else None

    return intercept


def wrapped(intercept):
    """As OpenRouter passes on another provider's error."""

    def wrap(request, body):
        if (inner := intercept(request, body)) is None:
            return None
        metadata = {"raw": inner.body.decode(), "provider_name": "Inner"}
        return error(inner.status, "Provider returned error", code=inner.status, metadata=metadata)

    return wrap


def broken_off(reason):
    choices = [{"message": {"content": "I need a ta"}, "finish_reason": reason}] if reason else []
    return web.json_response({"choices": choices, "usage": USAGE})


def has_role(role):
    return lambda body: any(message["role"] == role for message in body["messages"])


def gemini_wrong_key(*_):
    body = [{"error": {"code": 400, "message": "Please pass a valid API key", "status": "INVALID_ARGUMENT"}}]
    return web.json_response(body, status=400)

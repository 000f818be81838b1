"""How a query travels to an assistant in a Request, and its calls come back in a Reply."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from toqb_ray.llm.http.failures import Failure
from toqb_ray.llm.http.replies import calls_text
from toqb_ray.llm.request import Choice, Message, Reply, Request

ReadCalls = Callable[[Any], Sequence[object]]
"""The calls in what an assistant gave. Raises ValueError."""

INPUTS = ("query", "today", "tools")


def messages_for(query: str, today: str | None) -> tuple[Message, ...]:
    return Message("system", today or ""), Message("user", query)


def inputs_of(request: Request) -> dict[str, Any]:
    today, query = (message.content for message in request.messages)
    tools = msgspec.json.decode(msgspec.json.encode(request.sampling.get("tools", [])))  # a copy, which it may change
    return {"query": query, "today": today or None, "tools": tools}


def reply_of(answer: Any, read: ReadCalls, remedy: str = "") -> Reply:
    try:
        return Reply((Choice(calls_text(read(answer))),), 0, 0)
    except ValueError as error:
        raise Failure("failed", f"its answer cannot be read: {error}.{remedy}") from None

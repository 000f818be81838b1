"""Which source a dialogue's request comes from."""

from collections.abc import Mapping

from toqb_ray.checks.requests.annotations import from_annotations
from toqb_ray.checks.requests.builder import build_request
from toqb_ray.checks.requests.calls import from_logged_calls
from toqb_ray.checks.requests.conversation import ParsedConversation
from toqb_ray.checks.requests.request import UserRequest
from toqb_ray.checks.tools import Tool


def request_of(conversation: ParsedConversation, tools: Mapping[str, Tool], name: str) -> UserRequest:
    """With the source `turns`, it has no calls, and only a model can find them."""
    if any(turn.calls for turn in conversation.turns):
        request = from_logged_calls(conversation, tools)
    else:
        request = from_annotations(conversation, name)
        if request and tools and not tools.keys() >= set(request.calls):  # the gold is wanted in other terms
            request = None
    return request or build_request(conversation, "turns")

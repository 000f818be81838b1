"""Where each kind of log keeps things. Of each field's paths, the first that a record has is taken."""

from functools import cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.corpora.io.json_paths import Paths, paths
from toqb_ray.corpora.layout import Layout

DIALOGUE_IDS = ("dialogue_id", "conversation_id", "session_id", "chat_id", "thread_id")
_SESSIONS = (*DIALOGUE_IDS, "conversationid", "sessionid", "chatid", "threadid")
_TIMES = paths("timestamp created_at sent_at created datetime time date")
_LISTS = "messages conversations conversation turns dialogue dialog"


def _under(parents: str, children: Paths) -> Paths:
    return tuple(f"{parent}.{child}" for parent in paths(parents) for child in children)


_ANSWERS = paths("choices.0.message candidates.0.content output.message")
"""In the responses of Chat Completions, Gemini and Bedrock."""


class LogShape(Struct, frozen=True):
    name: str
    messages: Paths
    """A record's list of messages, or what a call sent."""
    required: Paths = ()
    """If any are given, a record of this shape has at least one of them."""
    opening: Paths = ()
    """A message that comes before the list."""
    reply: Paths = ()
    """Messages that come after the list."""
    ids: Paths = (*DIALOGUE_IDS, "id")
    sessions: Paths = _SESSIONS
    """What the records of one conversation share."""
    previous: Paths = ()
    """The id of the record that this one continues."""
    started: Paths = _TIMES
    tools: Paths = ("tools", "functions", "toolconfig.tools", "request.tools")
    record: Literal["dialogue", "page", "call"] = "dialogue"
    """What one record is: a dialogue so far, some of its messages, or a call to a model."""
    kind: Paths = ()
    """Where a trace says what kind of step a record is."""
    kinds: tuple[str, ...] = ()
    """The kinds that may hold the conversation."""

    # Paths within a message.
    speaker: Paths = ("role", "from", "speaker", "sender")
    text: Paths = ("content", "value", "text", "message", "parts", "refusal")
    time: Paths = _TIMES

    requester: Paths = ()
    """Where a record gives the user's id, for shapes whose speakers are ids."""
    roles: dict[str, str] = {}
    """Its own speaker labels, mapped to the usual ones. `*` stands for all others."""
    automatic: dict[str, tuple[str, ...]] = {}
    """By path, the values that mark a message as one that its speaker never wrote."""
    newest_first: bool = False
    html: bool = False


CHAT = LogShape("openai", paths(_LISTS), reply=(*_ANSWERS, *_under("response", (*_ANSWERS, "content"))))
_CALL = replace(CHAT, record="call", ids=("trace_id", "traceid", "id"), started=(*paths("start_time"), *_TIMES))
_SPAN = ("attributes.gen_ai.{}", "gen_ai.{}")

SHAPES = (
    CHAT,
    LogShape(
        "assistants",
        ("data", "messages.data"),
        required=("first_id", "data.0.object", "messages.data.0.object"),
        ids=("thread_id", "data.0.thread_id", "messages.data.0.thread_id", "id"),
        sessions=("thread_id", "data.0.thread_id", "messages.data.0.thread_id"),
        record="page",
        newest_first=True,
    ),
    replace(CHAT, name="gemini", messages=("contents", "request.contents", "history"), roles={"": "user"}),
    replace(
        CHAT,
        messages=("request.messages", "body.messages"),
        reply=(*_under("response response.body", _ANSWERS), "response"),
    ),
    LogShape(
        "rasa",
        ("events", "tracker.events"),
        required=("sender_id", "tracker.sender_id"),
        ids=("sender_id", "tracker.sender_id"),
        sessions=("sender_id", "tracker.sender_id"),
        speaker=("event",),
        text=("text",),
        roles={
            "user": "user",
            "bot": "bot",
            "agent": "agent",
            "session_started": "restart",
            "restart": "restart",
            "*": "tool",
        },
        automatic={"metadata.is_external": ("true",)},
    ),
    LogShape(
        "intercom",
        ("conversation_parts.conversation_parts", "conversation_parts"),
        opening=("source",),
        sessions=(),
        speaker=("author.type",),
        text=("body",),
        html=True,
    ),
    LogShape(
        "zendesk",
        ("comments",),
        required=(_REQUESTER := ("requester_id", "requester.id", "ticket.requester_id")),
        ids=("id", "ticket_id", "ticket.id"),
        sessions=(),
        speaker=("author_id", "author.id"),
        text=("plain_body", "body", "html_body"),
        requester=_REQUESTER,
        html=True,
    ),
    LogShape(
        "connect",
        ("transcript",),
        required=(_CONTACT := ("contactid", "initialcontactid", "customermetadata.contactid")),
        ids=_CONTACT,
        sessions=_CONTACT,
        record="page",
        speaker=("participantrole", "participantid"),
        text=("content.data.content.title", *CHAT.text),  # a list of buttons is JSON
        time=("absolutetime",),
        automatic={"type": ("event", "message_metadata")},
        roles={"system": "bot", "": "tool"},
    ),
    replace(
        _CALL,
        name="otel",
        messages=tuple(path.format("input.messages") for path in _SPAN),
        reply=tuple(path.format("output.messages") for path in _SPAN),
        tools=tuple(path.format("tool.definitions") for path in _SPAN),
        sessions=(*(path.format("conversation.id") for path in _SPAN), "attributes.session.id"),
        ids=("context.trace_id", *_CALL.ids),
        started=(*paths("start_time_unix_nano"), *_CALL.started),
    ),
    replace(
        _CALL,
        name="bedrock",
        messages=("input.inputbodyjson.messages",),
        reply=_under("output.outputbodyjson", ("output.message", "content")),
        tools=_under("input.inputbodyjson", CHAT.tools),
        sessions=_under("requestmetadata", _SESSIONS),
        ids=("requestid",),
    ),
    replace(
        _CALL,
        name="langsmith",
        messages=("inputs.messages", "inputs.contents", "inputs.input"),
        required=("run_type",),
        reply=(*_under("outputs", ("generations.0.0", "generations.0", *_ANSWERS, "messages", "output")), "outputs"),
        # A run's own `session_id` is its project's.
        sessions=(*_under("extra.metadata metadata", ("thread_id", "session_id", "conversation_id")), "thread_id"),
        tools=("extra.invocation_params.tools", "inputs.tools"),
        kind=("run_type",),
        kinds=("llm", "chain"),
    ),
    replace(
        _CALL,
        name="responses",
        messages=("input", "request.input"),
        required=("previous_response_id", "output.0.type", "response.output.0.type", "input.0.type"),
        reply=("output", "response.output"),
        ids=(*DIALOGUE_IDS, "id", "response.id"),
        sessions=(*_SESSIONS, "conversation.id", "conversation", "response.conversation.id"),
        previous=("previous_response_id", "request.previous_response_id", "response.previous_response_id"),
        started=(*_CALL.started, "response.created_at"),
        kind=("type",),
        kinds=("generation", "response", ""),
    ),
    replace(
        _CALL,
        name="langfuse",
        messages=("input.messages", "input.contents", "input"),
        required=(*paths("trace_id session_id"), "input.0.role", "input.messages"),
        reply=(*_under("output", (*_ANSWERS, "messages")), "output"),
        sessions=(*_SESSIONS, "trace.sessionid"),
        tools=("input.tools", "tools"),
        kind=("type",),
        kinds=("generation", ""),
    ),
)


def _with_layout(shape: LogShape, layout: Layout) -> LogShape:
    """With a domain's own paths before the usual ones."""

    def own(name: str | None) -> Paths:
        return (name.lower(),) if name else ()

    # A domain that only maps a table's columns leaves the ids of the chat logs beside it as they are.
    ids = own(layout.dialogue_id) if layout.messages or shape.record == "call" else ()
    return replace(
        shape,
        ids=ids + shape.ids,
        sessions=() if layout.dialogue_id == "" else ids + shape.sessions,
        speaker=own(layout.speaker) + shape.speaker,
        text=own(layout.text) + shape.text,
        time=own(layout.time) + own(layout.order) + shape.time,
    )


@cache
def shapes_for(layout: Layout) -> list[LogShape]:
    own = [replace(CHAT, name="json", messages=(layout.messages.lower(),))] if layout.messages else []
    return [_with_layout(shape, layout) for shape in (*own, *SHAPES)]

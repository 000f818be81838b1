"""One conversation, as each vendor writes it."""

import csv
import json
from datetime import date
from io import StringIO

import pytest

from toqb_ray.checks.tools import logged_tools
from toqb_ray.corpora.dialogue import LoggedCall, Malformed

ASK, WHEN, FIX, DONE = TEXTS = ["A cab at ten.", "Ten sharp?", "No, eleven.", "Booked."]
SIDES = ["user", "system", "user", "system"]
ARGUMENTS = {"at": "eleven"}
NOON = 1_804_161_600


def chat(texts=TEXTS):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


def blocks(key, block, model="assistant"):
    return [{"role": ("user", model)[at % 2], key: [block(text)]} for at, text in enumerate(TEXTS)]


def around(messages, *between):
    return [*messages[:3], *between, messages[3]]


def typed(text):
    return {"type": "text", "text": text}


ANTHROPIC = around(
    blocks("content", typed),
    {
        "role": "assistant",
        "content": [{"type": "thinking", "thinking": "Hm"}, {"type": "tool_use", "name": "book", "input": ARGUMENTS}],
    },
    {"role": "user", "content": [{"type": "tool_result", "content": [typed("Kia")]}]},
)
BEDROCK = around(
    blocks("content", lambda text: {"text": text}),
    {
        "role": "assistant",
        "content": [
            {"reasoningContent": {"reasoningText": {"text": "Hm"}}},
            {"toolUse": {"name": "book", "input": ARGUMENTS}},
        ],
    },
    {"role": "user", "content": [{"toolResult": {"content": [{"text": "Kia"}]}}]},
)
GEMINI = around(
    blocks("parts", lambda text: {"text": text}, "model"),
    {
        "role": "model",
        "parts": [{"text": "Hm", "thought": True}, {"functionCall": {"name": "book", "args": ARGUMENTS}}],
    },
    {"role": "user", "parts": [{"functionResponse": {"name": "book", "response": {"text": "Kia"}}}]},
)
RESPONSES = around(
    [one | {"type": "message"} for one in blocks("content", lambda text: {"type": "input_text", "text": text})],
    {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Hm"}]},
    {"type": "function_call", "name": "book", "arguments": json.dumps(ARGUMENTS)},
    {"type": "function_call_output", "output": "Kia"},
)
OTEL = around(
    blocks("parts", lambda text: {"type": "text", "content": text}),
    {
        "role": "assistant",
        "parts": [
            {"type": "reasoning", "content": "Hm"},
            {"type": "tool_call", "name": "book", "arguments": ARGUMENTS},
        ],
    },
    {"role": "tool", "parts": [{"type": "tool_call_response", "response": "Kia"}]},
)
LANGCHAIN = [
    {"type": "system", "content": "Be brief"},
    *around(
        [{"type": ("human", "ai")[at % 2], "content": text} for at, text in enumerate(TEXTS)],
        {"type": "ai", "content": ANTHROPIC[3]["content"], "tool_calls": [{"name": "book", "args": ARGUMENTS}]},
        {"type": "tool", "content": "Kia"},
    ),
]
AS_DICTS = [{"type": one["type"], "data": one} for one in LANGCHAIN]
DUMPED = [
    {
        "lc": 1,
        "type": "constructor",
        "id": ["langchain", f"{one['type'].title()}Message"],
        "kwargs": {key: one[key] for key in one.keys() - {"type"}},
    }
    for one in LANGCHAIN
]
SPAN = {
    "gen_ai.conversation.id": "c",
    "gen_ai.input.messages": json.dumps(OTEL[:-1]),
    "gen_ai.output.messages": json.dumps(OTEL[-1:]),
}
OTLP_SPAN = {"attributes": [{"key": key, "value": {"stringValue": value}} for key, value in SPAN.items()]}

WITH_A_CALL = {
    "anthropic": {"id": "c", "system": "Be brief", "messages": ANTHROPIC},
    "anthropic, with its response": {"id": "c", "request": {"messages": ANTHROPIC[:-1]}, "response": ANTHROPIC[-1]},
    "anthropic, beside its response": {"id": "c", "messages": ANTHROPIC[:-1], "response": ANTHROPIC[-1]},
    "bedrock, as it logs a call": {
        "requestId": "r",
        "requestMetadata": {"sessionId": "c"},
        "input": {"inputBodyJson": {"messages": BEDROCK[:-1]}},
        "output": {"outputBodyJson": {"output": {"message": BEDROCK[-1]}}},
    },
    "bedrock": {"id": "c", "messages": BEDROCK[:-1], "output": {"message": BEDROCK[-1]}},
    "gemini": {"id": "c", "systemInstruction": {"parts": [{"text": "Be brief"}]}, "contents": GEMINI},
    "gemini, with no first role": {
        "id": "c",
        "contents": [{"parts": [{"text": ASK}]}, *GEMINI[1:-1]],
        "candidates": [{"content": GEMINI[-1]}],
    },
    "responses": {"id": "c", "input": RESPONSES[:3], "output": RESPONSES[3:]},
    "langchain": {"id": "c", "messages": LANGCHAIN},
    "langchain, as dicts": {"id": "c", "messages": AS_DICTS},
    "langchain, dumped": {"id": "c", "messages": DUMPED},
    "langsmith": {
        "run_type": "llm",
        "session_id": "a project",
        "extra": {"metadata": {"thread_id": "c"}},
        "inputs": {"messages": [DUMPED[:-1]]},
        "outputs": {"generations": [[{"text": DONE, "message": DUMPED[-1]}]]},
    },
    "langgraph": {
        "run_type": "chain",
        "thread_id": "c",
        "inputs": {"messages": LANGCHAIN[:4]},
        "outputs": {"messages": LANGCHAIN},
    },
    "langfuse": {"type": "GENERATION", "sessionId": "c", "input": json.dumps(ANTHROPIC[:-1]), "output": DONE},
    "otel": {"attributes": SPAN},
    "otlp": {"resourceSpans": [{"scopeSpans": [{"spans": [{"name": "GET", "startTimeUnixNano": "1"}, OTLP_SPAN]}]}]},
}


def timed(make):
    return [make(at, text) for at, text in enumerate(TEXTS)]


THREAD = timed(
    lambda at, text: (
        chat()[at]
        | {
            "object": "thread.message",
            "thread_id": "c",
            "created_at": NOON + at // 2,
            "content": [{"type": "text", "text": {"value": text}}],
        }
    )
)[::-1]
PARTS = timed(
    lambda at, text: {"author": {"type": ("lead", "admin")[at % 2]}, "body": f"<p>{text}</p>", "created_at": NOON + at}
)
COMMENTS = timed(lambda at, text: {"author_id": 7 + at % 2, "body": text, "public": True, "created_at": NOON + at})
EVENTS = timed(lambda at, text: {"event": ("user", "bot")[at % 2], "text": text, "timestamp": NOON + at})
ITEMS = timed(
    lambda at, text: {
        "ParticipantRole": ("CUSTOMER", "SYSTEM", "CUSTOMER", "AGENT")[at],
        "Content": text,
        "Type": "MESSAGE",
        "AbsoluteTime": f"2027-03-04T12:00:0{at}.000Z",
    }
)
WITH_TIMES = {
    "assistants": [{"object": "list", "data": THREAD}],
    "assistants, oldest first": [{"object": "list", "data": THREAD[::-1]}],
    "assistants, all in one second": [{"object": "list", "data": [one | {"created_at": NOON} for one in THREAD]}],
    "assistants, in pages": [{"object": "list", "data": THREAD[:2]}, {"object": "list", "data": THREAD[2:]}],
    "assistants, a message a line": THREAD,
    "rasa": [
        {"sender_id": "c", "events": [{"event": "session_started"}, {"event": "action", "name": "listen"}, *EVENTS]}
    ],
    "intercom": [
        {
            "id": "c",
            "source": PARTS[0],
            "conversation_parts": {
                "conversation_parts": [
                    *PARTS[1:],
                    PARTS[3] | {"part_type": "note", "body": "VIP"},
                    PARTS[3] | {"part_type": "close", "body": None},
                ]
            },
        }
    ],
    "zendesk": [
        {"id": "c", "requester_id": 7, "comments": [*COMMENTS, COMMENTS[3] | {"public": False, "body": "VIP"}]}
    ],
    "connect": [{"ContactId": "c", "Transcript": [{"Type": "EVENT", "ParticipantRole": "CUSTOMER"}, *ITEMS]}],
    "connect, with buttons and a receipt": [
        {
            "ContactId": "c",
            "Transcript": [
                *ITEMS[:3],
                ITEMS[2] | {"Type": "EVENT", "Content": '{"messageId": "1"}'},
                ITEMS[3]
                | {"Content": json.dumps({"templateType": "ListPicker", "data": {"content": {"title": DONE}}})},
            ],
        }
    ],
    "rasa, with a reminder": [
        {
            "sender_id": "c",
            "events": [*EVENTS, {"event": "user", "text": "EXTERNAL: remind", "metadata": {"is_external": True}}],
        }
    ],
    "connect, an item a line": [one | {"ContactId": "c", "Id": str(at)} for at, one in enumerate(ITEMS)],
}


def lines(records):
    return "\n".join(map(json.dumps, records))


def outline(dialogue):
    return dialogue.id, [turn.speaker for turn in dialogue.turns], [turn.text for turn in dialogue.turns]


@pytest.mark.parametrize("name", WITH_A_CALL)
@pytest.mark.parametrize("file", ["log.json", "log.jsonl"])
def test_prompts_thoughts_and_results_are_not_turns_and_the_call_is_kept(read, name, file):
    (dialogue,) = read(WITH_A_CALL[name], file)
    assert outline(dialogue) == ("c", SIDES, TEXTS)
    assert [turn.calls for turn in dialogue.turns] == [(), (), (LoggedCall("book", '{"at":"eleven"}'),), ()]


@pytest.mark.parametrize("name", WITH_TIMES)
def test_threads_trackers_and_tickets_are_read_in_order_without_notes(read, name):
    (dialogue,) = read(lines(WITH_TIMES[name]), "log.jsonl")
    assert (outline(dialogue), dialogue.today) == (("c", SIDES, TEXTS), date(2027, 3, 4))


def test_a_file_may_be_one_list_of_messages(read):
    assert [outline(one)[1:] for messages in (AS_DICTS, DUMPED, GEMINI) for one in read(messages)] == [
        (SIDES, TEXTS)
    ] * 3


def test_a_file_may_mix_shapes(said):
    records = [WITH_A_CALL[name] | {"id": name} for name in ("anthropic", "gemini", "responses")]
    assert said(records) == [(record["id"], TEXTS) for record in records]


def test_a_tracers_csv_has_json_in_its_cells(said):
    rows = [("s", json.dumps(chat()[:at]), TEXTS[at]) for at in (1, 3)]
    csv.writer(saved := StringIO()).writerows([("sessionId", "input", "output"), *rows])
    assert said(saved.getvalue(), "traces.csv") == [("s", TEXTS)]


def test_a_domain_gives_the_paths_of_any_other_json(said):
    history = [
        {"by": {"kind": side}, "body": {"words": text}, "at": at}
        for at, (side, text) in enumerate(zip("CRCR", TEXTS, strict=True))
    ]
    record = {"meta": {"caseRef": "k"}, "payload": {"history": history[::-1]}}
    paths = {"messages": "payload.history", "dialogue_id": "meta.caseRef", "speaker": "by.kind", "text": "body.words"}
    assert said([record], user="C", system="R", time="at", **paths) == [("k", TEXTS)]


def test_each_session_of_a_tracker_is_a_dialogue(said):
    later = [one | {"timestamp": one["timestamp"] + 9000} for one in EVENTS[:2]]
    assert said({"sender_id": "c", "events": [*EVENTS, {"event": "session_started"}, *later]}) == [
        ("c", TEXTS),
        ("c.2", TEXTS[:2]),
    ]


@pytest.mark.parametrize(
    "tools",
    [
        {"tools": [{"functionDeclarations": [{"name": "book", "parameters": {"type": "object"}}]}]},
        {"toolConfig": {"tools": [{"toolSpec": {"name": "book", "inputSchema": {"json": {"type": "object"}}}}]}},
    ],
)
def test_the_tools_of_gemini_and_bedrock_are_known(read, tools):
    (dialogue,) = read({"messages": chat()} | tools)
    assert list(logged_tools(dialogue.tools)) == ["book"]


def test_a_record_whose_messages_give_no_turns_is_named(read):
    silent = {"id": "x", "messages": [{"role": "user", "content": [{"type": "voice", "words": "Hi"}]}]}
    assert read([silent]) == [Malformed("x", "malformed record: its messages give no turns (record 1 of corpus.json)")]


def test_tags_that_a_user_typed_to_a_model_stay(said):
    typed_in = "Why is <b>this</b> bold &amp; not that?"
    assert said({"id": "c", "messages": chat([typed_in, "<p>It&#39;s HTML</p>"])}) == [("c", [typed_in, "It's HTML"])]


def test_filters_pick_records_and_messages(said, notices):
    records = [
        {"id": "a", "env": "test", "messages": chat()},
        {"id": "b", "env": "live", "messages": [*chat(), chat()[1] | {"channel": "survey"}]},
    ]
    assert said(records, only={"env": "LIVE"}, drop={"channel": "survey"}) == [("b", TEXTS)]
    assert notices(records, "a.json", only={"env": ["live", "stage"]}).endswith("matches only.env=stage.")


def test_no_reason_quotes_what_was_said(read):
    secret = "Ada Quill"
    broken = [
        [secret],
        [{"role": secret, "content": "Hi"}],
        [{"role": "assistant", "tool_calls": [secret]}],
        [{"role": "assistant", "function_call": {"arguments": secret}}],
    ]
    _, *skipped = read([{"messages": one} for one in (chat(), *broken)])
    assert [("message 1" in one.reason, "quill" in one.reason.lower()) for one in skipped] == [(True, False)] * 4


@pytest.mark.parametrize("tag", ["think", "thinking", "reasoning"])
def test_thoughts_and_results_in_tags_are_not_said(said, tag):
    thought, typed_in = f"<{tag}>\nHm\n</{tag}>\n\n", f"<{tag}> shows on my screen"
    messages = chat([typed_in, thought, "<tool_response>Kia</tool_response>", thought + DONE])
    rows = [one | {"chat_id": "c"} for one in messages]
    assert said({"id": "c", "messages": messages}) == said(lines(rows), "a.jsonl") == [("c", [typed_in, DONE])]


@pytest.mark.parametrize("answer", [{"refusal": "No."}, {"content": [{"type": "refusal", "refusal": "No."}]}])
def test_a_refusal_is_a_turn(said, answer):
    assert said({"id": "c", "messages": [chat()[0], {"role": "assistant"} | answer]}) == [("c", [ASK, "No."])]

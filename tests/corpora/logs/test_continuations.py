"""Logs of calls that repeat the history and name no session."""

import pickle
import random

import pytest

from toqb_ray.corpora.files import read_parts
from toqb_ray.corpora.io import groups
from toqb_ray.corpora.logs import log_file
from toqb_ray.ids import anonymous_id

TEXTS = ["A taxi at 12:00", "Booked.", "Make that 12:45", "Moved.", "Thanks", "Bye."]
LOGS = {
    "langfuse": lambda sent, got: {"type": "GENERATION", "input": sent, "output": got},
    "langsmith": lambda sent, got: {"run_type": "llm", "inputs": {"messages": sent}, "outputs": {"messages": [got]}},
    "otel": lambda sent, got: {"attributes": {"gen_ai.input.messages": sent, "gen_ai.output.messages": [got]}},
    "bedrock": lambda sent, got: {
        "input": {"inputBodyJson": {"messages": sent}},
        "output": {"outputBodyJson": {"output": {"message": got}}},
    },
    "request": lambda sent, got: {"request": {"messages": sent}, "response": {"choices": [{"message": got}]}},
    "choices": lambda sent, got: {"messages": sent, "choices": [{"message": got}]},
}


def messages(texts):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


def call(texts, *tools, log="langfuse", **fields):
    *sent, got = messages(texts)
    return LOGS[log](sent, got | {"tool_calls": [{"name": name, "args": {}} for name in tools]}) | fields


def calls(texts, **fields):
    return [call(texts[:at], **fields) for at in range(2, len(texts) + 1, 2)]


def outlines(dialogues):
    """The texts, each followed by the names of its calls."""
    return [[word for turn in one.turns for word in (turn.text, *(c.name for c in turn.calls))] for one in dialogues]


@pytest.mark.parametrize("log", LOGS)
@pytest.mark.parametrize("direction", [1, -1])
def test_only_the_last_call_is_a_dialogue_and_it_has_the_tool_calls_of_all(read, notices, log, direction):
    records = [call(TEXTS[:2], "book", log=log), call(TEXTS[:4], "move", log=log), call(TEXTS, log=log)][::direction]
    assert outlines(read(records)) == [[TEXTS[0], "book", *TEXTS[1:3], "move", *TEXTS[3:]]]
    assert notices(records, "log.json").endswith("continue them: 2.")


def test_requests_with_no_responses_are_calls_too(said):
    records = [{"id": at, "model": "m", "messages": messages(TEXTS[:at])} for at in (1, 3, 5)]
    assert said(records) == [("5", TEXTS[:5])]


@pytest.mark.parametrize("fields", [{}, {"model": "m"}])
def test_whole_chats_are_neither_joined_nor_grouped(said, monkeypatch, fields):
    monkeypatch.delattr(log_file, "grouped")
    chats = [TEXTS[:2], TEXTS]
    assert said([{"messages": messages(one)} | fields for one in chats]) == [(anonymous_id(one), one) for one in chats]


def test_customers_who_open_alike_stay_apart_in_parts_that_travel(read, monkeypatch, tmp_path):
    monkeypatch.setattr(groups, "DIALOGUES_A_PART", 4)
    monkeypatch.setattr(groups, "BYTES_IN_MEMORY", 2000)
    monkeypatch.setattr(log_file, "MOST_SESSION_BYTES", 2000)
    chats = [["Hi", "Hello", f"Pier {number}", "Booked.", "Thanks", "Bye."] for number in range(40)]
    records = [one for chat in chats for one in (call(chat[:2]), call(chat[:4], f"book {chat[2]}"), call(chat))]
    random.Random(0).shuffle(records)
    read(records)
    readers = [pickle.loads(pickle.dumps(part.read)) for part in read_parts([str(tmp_path / "corpus.json")])]
    found = outlines(one for reader in readers for one in reader())
    assert sorted(found) == sorted([*chat[:3], f"book {chat[2]}", *chat[3:]] for chat in chats)


ASK, BOOKED, FIX, MOVED = FIXED = TEXTS[:4]
OTHER = [ASK, BOOKED, "Make that 13:00", MOVED]
CASES = {
    "branches": (
        [call([ASK, BOOKED], "book"), call(FIXED), call(OTHER)],
        [[ASK, "book", *FIXED[1:]], [ASK, "book", *OTHER[1:]]],
    ),
    "a regenerated answer": (
        [call([ASK, "Sent."], "send"), call([ASK, BOOKED], "book"), call(FIXED)],
        [[ASK, "book", *FIXED[1:]]],
    ),
    "a regenerated last answer": (
        [call([ASK, "Sent."], "send"), call([ASK, BOOKED])],
        [[ASK, "send", "Sent."], [ASK, BOOKED]],
    ),
    "a tidied answer": ([call([ASK, "**Booked.**"], "book"), call(FIXED)], [[ASK, "book", *FIXED[1:]]]),
    "tool calls before the answer": (
        [call([ASK, ""], "find"), call([ASK, ""], "find", "book"), *calls(FIXED)],
        [[ASK, "find", "book", *FIXED[1:]]],
    ),
    "a tool call before the last answer": ([call([ASK, ""], "book"), call([ASK, BOOKED])], [[ASK, "book", BOOKED]]),
    "another customer's tool call": (
        [call([ASK, ""], "send"), call([ASK, "Sent."], "send"), *calls(FIXED)],
        [FIXED],
    ),
    "tool calls that may be either customer's": (
        [call([ASK, BOOKED], "book"), call([ASK, BOOKED], "send"), call(FIXED), call(OTHER)],
        [FIXED, OTHER],
    ),
    "two users": ([call([ASK, BOOKED], "book", userId=1), *calls(FIXED, userId=2)], [[ASK, "book", BOOKED], FIXED]),
    "a session beside them": ([call([ASK, BOOKED], sessionId="s"), *calls(FIXED)], [[ASK, BOOKED], FIXED]),
    "a trace of lone turns": (
        [call([ASK, BOOKED], traceId="t"), call([FIX, MOVED], traceId="t"), *calls(OTHER)],
        [FIXED, OTHER],
    ),
    "a trace of several turns": (
        [call([ASK, BOOKED], "book", traceId="t"), call(FIXED, traceId="t"), call(TEXTS, traceId="u")],
        [[ASK, "book", *TEXTS[1:]]],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_each_ending_is_a_dialogue_with_its_own_tool_calls(read, name):
    records, expected = CASES[name]
    assert outlines(read(records)) == expected


def test_a_call_that_gives_no_turns_is_still_named(said):
    *_, (name, reason) = said([*calls(TEXTS), call(["", ""], id="x")])
    assert (name, "give no turns" in reason) == ("x", True)

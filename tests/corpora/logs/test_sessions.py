"""Traces, which have a record for each call to a model."""

import json
import random

import pytest

from toqb_ray.corpora.io import content, groups

NOON = 1_804_161_600
SENT = {"all": 99, "the last two exchanges": 3, "the last answer": 2, "the last turn": 1}


def messages(texts):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


def calls(session, texts, window=99):
    prompt = {"role": "system", "content": "Book cabs"}
    return [
        {
            "sessionId": session,
            "traceId": f"{session}{at}",
            "type": "GENERATION",
            "startTime": NOON + at,
            "input": [prompt, *messages(texts)[:at][-window:]],
            "output": messages(texts)[at],
        }
        for at in range(1, len(texts), 2)
    ]


def lines(records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize("sent", SENT)
@pytest.mark.parametrize("seed", range(3))
def test_a_session_is_one_dialogue_wherever_its_records_lie(said, monkeypatch, sent, seed):
    monkeypatch.setattr(content, "BLOCK_BYTES", 1500)
    monkeypatch.setattr(groups, "DIALOGUES_A_PART", 4)
    monkeypatch.setattr(groups, "BYTES_IN_MEMORY", 2000)
    monkeypatch.setattr(groups, "LARGEST_PART", 3000)
    chance = random.Random(seed)
    sessions = {
        f"s{number}": [
            "Hello",
            "Where to?",
            *(
                text
                for at in range(chance.randrange(5))
                for text in (chance.choice(["Yes", f"Pier {at}"]), f"Noted {at}")
            ),
        ]
        for number in range(20)
    }
    records = [one for name, texts in sessions.items() for one in calls(name, texts, SENT[sent])]
    records += [*chance.sample(records, 9), {"sessionId": "s0", "type": "TOOL", "input": "Pier 1", "output": "Kia"}]
    chance.shuffle(records)
    assert sorted(said(lines(records), "log.jsonl")) == sorted(sessions.items())


TEXTS = ["A cab at ten.", "Ten sharp?", "No, eleven.", "Where to?", "Pier 9.", "Booked."]


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("window", [4, 99])
def test_plain_messages_that_grow_need_no_times(said, direction, window):
    records = [{"session_id": "s", "messages": messages(TEXTS)[:at][-window:]} for at in (2, 4, 6)]
    assert said(lines(records[::direction]), "log.jsonl") == [("s", TEXTS)]


@pytest.mark.parametrize(
    "other", [["Tea", "Milk?"], [*TEXTS[:2], "Yes.", "Booked."], ["Tea", "Milk?", "No", "Booked."]]
)
def test_conversations_that_share_an_id_stay_apart(said, other):
    records = [{"session_id": "s", "messages": messages(texts)} for texts in (TEXTS, other)]
    assert said(records) == [("s", TEXTS), ("s", other)]


def test_a_greeting_that_ends_one_conversation_does_not_join_it_to_the_next(said):
    greeting = {"role": "assistant", "content": "How can I help?"}
    records = [{"session_id": "s", "messages": [greeting, *messages([text]), greeting]} for text in ("Tea", "A cab")]
    assert len(said(records)) == 2


def test_a_call_that_later_histories_leave_out_is_kept(read):
    first, *later = calls("s", TEXTS)
    asking = first | {"startTime": NOON, "output": {"role": "assistant", "tool_calls": [{"name": "find", "args": {}}]}}
    (dialogue,) = read([asking, first, *later])
    assert [[call.name for call in turn.calls] for turn in dialogue.turns] == [["find"], [], [], [], [], []]


def test_responses_are_joined_by_the_ids_that_they_continue(said):
    records = [
        {
            "id": f"r{at}",
            "previous_response_id": f"r{at - 2}" if at else None,
            "input": TEXTS[at],
            "output": [messages(TEXTS)[at + 1] | {"type": "message"}],
        }
        for at in (4, 0, 2)
    ]
    assert said(records) == [("r0", TEXTS)]


def test_a_broken_call_costs_its_session_and_not_just_its_correction(said):
    first, second, _ = calls("s", TEXTS)
    ((name, reason), sound) = said([first, second | {"input": [3]}, *calls("t", TEXTS)])
    assert (name, "record 2" in reason, sound) == ("s", True, ("t", TEXTS))


def test_a_line_that_is_cut_short_costs_its_session_too(said):
    first, second = (json.dumps({"session_id": "s", "messages": messages(TEXTS[:at])}) for at in (2, 4))
    ((name, reason),) = said(f"{first}\n{second[:-9]}", "log.jsonl")
    assert (name, "record 2" in reason) == ("s", True)


def test_calls_with_no_session_are_told_of(notices):
    assert "name no session" in notices([one | {"sessionId": None} for one in calls("s", TEXTS)], "log.json")


def test_a_graph_that_is_sent_one_turn_joins_the_calls_that_it_makes(said):
    said_so_far = messages(TEXTS)
    runs = [
        {
            "run_type": kind,
            "thread_id": "s",
            "start_time": NOON + at,
            "inputs": {"messages": sent},
            "outputs": {"messages": got},
        }
        for at in (1, 3, 5)
        for kind, sent, got in (
            ("chain", said_so_far[at - 1 : at], said_so_far[: at + 1]),
            ("llm", said_so_far[:at], said_so_far[at : at + 1]),
        )
    ]
    assert said(runs) == said(runs[::2]) == [("s", TEXTS)]


def test_a_call_that_was_sent_no_messages_is_read(said):
    greeting = {"id": "r", "input": [], "output": [{"type": "message", "role": "assistant", "content": "Hello"}]}
    assert said([greeting]) == [("r", ["Hello"])]

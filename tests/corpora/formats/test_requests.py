"""What readers give a request: intents, dates and tools, and the repairs that belong to one corpus."""

import json
from datetime import date

import pytest

from tests.support.dialogues import gold
from tests.support.product import CORPORA, needs_corpora
from toqb_ray.corpora.dialogue import ActiveIntent
from toqb_ray.corpora.files import read_all
from toqb_ray.corpora.order.times import day_of
from toqb_ray.tasks.domain_files import load_domain
from toqb_ray.tasks.kinds import task_for

TAXI = task_for(load_domain("taxi_single"))
ENDS = {"taxi-departure": "pizza express", "taxi-destination": "yew mill"}


def annotated(*exchanges, service="taxi"):
    """Each is what the user says, the state after it, and perhaps the intent and the system's call."""
    turns = []
    for said, state, *more in exchanges:
        intent, call = (*more, None, None)[:2]
        state = {"active_intent": intent or "NONE", "slot_values": {name: [value] for name, value in state.items()}}
        called = [{"service": service, "service_call": {"method": intent, "parameters": call}}] if call else []
        turns += [
            {"speaker": "USER", "utterance": said, "frames": [{"service": service, "state": state}]},
            {"speaker": "SYSTEM", "utterance": "Very well.", "frames": called},
        ]
    return [{"dialogue_id": "d", "services": [service], "turns": turns}]


def test_an_intent_is_on_the_turn_that_takes_it_up_with_the_slots_that_it_was_called_with(read):
    looking = ("A bus to Yewby?", {"to": "Yewby"}, "FindBus", {"to": "Yewby"})
    (dialogue,) = read(annotated(looking, looking, ("Buy it.", {"to": "Yewby"}, "BuyBusTicket"), service="Buses_1"))
    assert [turn.intents for turn in dialogue.turns[::2]] == [
        (ActiveIntent("FindBus", "Buses_1", True, ("to",)),),
        (),
        (ActiveIntent("BuyBusTicket", "Buses_1"),),
    ]


def test_where_the_state_and_the_words_disagree_the_words_win_in_the_gold_too(read):
    said = "A taxi from Pizza Hut to Yew Mill, leaving at 12:45."
    item = TAXI.prepare(*read(annotated((said, ENDS | {"taxi-leaveat": "12:45"}, "find_taxi"))))
    assert not item.check(said.replace("Hut", "Express")).ok
    assert gold(item.check(said))[0]["arguments"]["taxi-departure"].lower() == "pizza hut"


def test_a_time_that_multiwoz_copied_to_the_journeys_other_end_is_asked_for_once(read):
    first = (
        "A taxi from Pizza Express, to arrive by 12:45.",
        {"taxi-departure": "pizza express", "taxi-arriveby": "12:45"},
    )
    second = ("To Yew Mill.", ENDS | {"taxi-arriveby": "12:45", "taxi-leaveat": "12:45"})
    verdict = TAXI.prepare(*read(annotated(first, second))).check(
        "I need a taxi from Pizza Express to Yew Mill, to arrive by 12:45."
    )
    assert (verdict.faults, set(gold(verdict)[0]["arguments"])) == ((), {*ENDS, "taxi-arriveby"})


@needs_corpora
def test_the_real_dialogues_that_showed_those_two_slips():
    (dialogue,) = read_all([str(CORPORA.parent / "cases/multiwoz-59.json")])
    values = " ".join(one.text.lower() for one in TAXI.prepare(dialogue).arguments)
    assert ("pizza hut" in values, "express" in values) == (True, False)
    (dialogue,) = [one for one in read_all([str(CORPORA / "multiwoz22/dev")]) if one.id == "SNG01598.json"]
    assert any(":" in one.text and one.required for one in TAXI.prepare(dialogue).arguments)


def marked(text, span, *names):
    start = text.index(span)
    labels = [{"name": name} for name in names]
    segment = {"start_index": start, "end_index": start + len(span), "text": span, "annotations": labels}
    return [{"conversation_id": "a", "utterances": [{"speaker": "USER", "text": text, "segments": [segment]}]}]


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_conflicting_taskmaster_labels_the_one_that_the_words_bear_out_is_required(read, order):
    labels = ["uber_lyft.location.to", "uber_lyft.location.from"][::order]
    (dialogue,) = read(marked("A ride from Alder Court.", "Alder Court", *labels))
    item = task_for(load_domain("taxi_single").model_copy(update={"slots": {}})).prepare(dialogue)
    assert [(one.slot, one.required) for one in item.arguments] == [("uber_lyft.location.from", True)]


def test_a_taskmaster_span_that_runs_through_a_correction_keeps_its_end(read):
    (dialogue,) = read(marked("Get tacos, no wait, nachos.", "tacos, no wait, nachos", "food_order.name.item"))
    assert [slot.values for slot in dialogue.turns[0].slots] == [("nachos",)]


@pytest.mark.parametrize(
    ("cell", "day"),
    [
        ("2027-03-04T23:30:00-08:00", date(2027, 3, 4)),
        ("1804118400000", date(2027, 3, 4)),
        ("25/03/2027 10:00", date(2027, 3, 25)),
        ("04/03/2027 10:00", None),
        ("10:00", None),
        ("7", None),
    ],
)
def test_a_dialogue_has_a_date_only_where_its_timestamp_gives_one(cell, day):
    assert day_of([cell]) == day


def test_a_chat_log_gives_its_date_and_its_tools(read):
    tools = [{"type": "function", "function": {"name": "book"}}]
    messages = [{"role": "user", "content": "A cab.", "timestamp": "2027-03-04T10:00:00Z"}]
    (dialogue,) = read([{"messages": messages, "tools": tools}])
    assert (dialogue.today, json.loads(dialogue.tools)) == (date(2027, 3, 4), tools)

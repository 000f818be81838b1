import json
import zipfile

import polars as pl
import pytest

from toqb_ray.corpora.dialogue import Dialogue, LoggedCall, Malformed, Slot, Turn
from toqb_ray.corpora.files import read_all


def slots_of(dialogue):
    return [(at, slot.name, *slot.values) for at, turn in enumerate(dialogue.turns) for slot in turn.slots]


def marked(speaker, text, *names):
    segment = {"start_index": 0, "end_index": len(text), "text": text, "annotations": [{"name": n} for n in names]}
    return {"speaker": speaker, "text": text, "segments": [segment]}


def test_taskmaster_1_keeps_accepted_values_and_drops_rejected_ones(read):
    name = "restaurant_reservation.name.restaurant"
    utterances = [marked("USER", "Ola", name, f"{name}.reject"), marked("USER", "Pim", name, f"{name}.accept")]
    (dialogue,) = read({"conversation_id": "a", "utterances": utterances})
    assert slots_of(dialogue) == [(1, name, "Pim")]


@pytest.mark.parametrize(
    ("fields", "names", "service"),
    [
        ({}, ["restaurant.type.food"], "restaurant_search"),
        ({}, ["hotel2_detail.amenity"], "hotel_search"),
        ({"instruction_id": "hotel-1b"}, [], "hotel_search"),
        ({"instruction_id": "food-ordering-2"}, [], "food_order"),
        ({"vertical": "Movie Tickets"}, ["name.movie"], "movie_tickets"),
    ],
)
def test_taskmaster_has_one_name_for_each_service_and_none_of_multiwoz(read, fields, names, service):
    (dialogue,) = read([{"conversation_id": "a", "utterances": [marked("user", "x", *names)], **fields}])
    assert dialogue.services == (service,)
    assert [slot.service for slot in dialogue.turns[0].slots] == [service] * len(names)


def ordering(text, *calls):
    names = ("api_call", "request", "response")
    notes = [{"name": name, "value": value} for call in calls for name, value in zip(names, call, strict=True)]
    return {"speaker": "user", "text": text, "annotations": notes}


def test_a_coffee_order_is_read_as_it_was_settled(read):
    def milk(kind):
        return f'"attributes": [{{"attribute_id": "milk-options", "option": "{kind} Milk"}}]'

    listing = '{"menu_items": [{"order_item_id": "2", "menu_item_id": "flat-7", "menu_item_name": "placeholder"'
    utterances = [
        ordering("A ristretto.", ("add_order_item", '{"menu_item_id": "ristretto-1"}', '{"order_item_id": "1"}')),
        ordering(
            "No, two flat whites with soy.", ("get_menu_items", "", '{"menu_item_id": "flat-7", "name": "Flat White"}')
        ),
        ordering(
            "That is all.",
            (
                "add_order_item",
                f'{{"menu_item_id": "flat-7", "quantity": "2" {milk("Soy")}}}',
                '{"order_item_id": "2"}',
            ),
            ("update_order", '{"attribute_id": "order-type", "option": "Togo"}', ""),
            ("get_order_details", "", listing),
        ),
        ordering(
            "Make it rice milk, and add maple.",
            ("update_order_item", f'"order_item_id": "2", {milk("Rice")}, "addon_id": "maple-3", "option": "ADD"', ""),
        ),
    ]
    (dialogue,) = read([{"conversation_id": "a", "vertical": "Coffee", "utterances": utterances}])
    assert dialogue.services == ("coffee",)
    assert slots_of(dialogue) == [
        (1, "coffee.item", "2 Flat White"),
        (3, "coffee.option", "Rice Milk"),
        (3, "coffee.option", "maple"),
    ]


def test_multiwoz_21_has_the_names_of_22_on_the_users_turns(read):
    def answer(leave):
        hotel = {"book": {"booked": [], "stay": "2"}, "semi": {"area": "not mentioned"}}
        metadata = {"taxi": {"semi": {"leaveAt": leave}}, "hotel": hotel}
        return {"text": "A red kia .", "metadata": metadata, "dialog_act": {"Taxi-Inform": [["Car", "red kia"]]}}

    log = [{"text": "At 09:00"}, answer("09:00"), {"text": "Whenever"}, answer("dont care"), {"text": "Bye"}]
    (dialogue,) = read({"SNG1.json": {"goal": {"taxi": {"info": {}}, "train": {}, "message": ["x"]}, "log": log}})
    assert (dialogue.id, dialogue.services) == ("SNG1.json", ("taxi",))
    assert slots_of(dialogue) == [
        (0, "taxi-leaveat", "09:00"),
        (0, "hotel-bookstay", "2"),
        (1, "taxi-type", "red kia"),
        (2, "taxi-leaveat", "dontcare"),
        (3, "taxi-type", "red kia"),
    ]


@pytest.mark.parametrize(
    ("dataset", "domain", "slot", "service", "name"),
    [
        ("multiwoz21", "taxi", "leave at", "taxi", "taxi-leaveat"),
        ("sgd", "Alarm_1", "new_alarm_time", "Alarm_1", "new_alarm_time"),
        ("tm2", "food-ordering", "time.pickup", "food_order", "food_order.time.pickup"),
        ("kvret", "schedule", "time", "schedule", "schedule.time"),
    ],
)
def test_convlab_has_the_names_of_the_native_corpus(tmp_path, dataset, domain, slot, service, name):
    acts = {"non-categorical": [{"domain": domain, "slot": slot, "value": "noon", "start": 3, "end": 7}]}
    turn = {
        "speaker": "user",
        "utterance": "At noon",
        "dialogue_acts": acts,
        "state": {domain: {slot: "noon", "x": ""}},
    }
    record = {"dataset": dataset, "data_split": "test", "dialogue_id": "d", "domains": [domain, "general"]}
    with zipfile.ZipFile(tmp_path / "data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/dialogues.json", json.dumps([record | {"turns": [turn]}]))
        archive.writestr("data/ontology.json", '{"domains": {}}')
        archive.writestr("__MACOSX/data/._dialogues.json", b"\0\5")
    ((turn,),) = [
        one.turns for one in read_all([str(tmp_path)]) if (one.id, one.services, one.split) == ("d", (service,), "test")
    ]
    assert (turn.text, turn.slots) == ("At noon", (Slot(name, ("noon",), service, (3, 7)),))


CALL = {"name": "book", "arguments": json.dumps({"to": "Pier 9", "party": {"size": 2}, "note": None})}
OPENAI = [
    {"role": "system", "content": "You book cabs."},
    {"role": "user", "content": "A cab to pier 9."},
    {"role": "assistant", "content": "For how many?"},
    {"role": "user", "content": "Two."},
    {"role": "assistant", "content": None, "tool_calls": [{"type": "function", "function": CALL}]},
    {"role": "tool", "content": '{"car": "Kia"}'},
    {"role": "assistant", "content": "Booked."},
]
SHAREGPT = [
    {"from": speaker, "value": message["content"] or json.dumps(CALL)}
    for speaker, message in zip(
        ["system", "human", "gpt", "Human", "function_call", "observation", "gpt"], OPENAI, strict=True
    )
]
IN_PARTS = [message | {"content": [{"type": "text", "text": message["content"]}]} for message in OPENAI]
CAB = (
    Turn("user", "A cab to pier 9.", (Slot("book.to", ("Pier 9",), span=(9, 15)),)),
    Turn("system", "For how many?"),
    Turn(
        "user",
        "Two.",
        (Slot("book.party.size", ("2",)),),
        calls=(LoggedCall("book", CALL["arguments"].replace(": ", ":").replace(", ", ",")),),
    ),
    Turn("system", "Booked."),
)


@pytest.mark.parametrize("record", [{"messages": OPENAI}, {"conversations": SHAREGPT}, {"Messages": IN_PARTS}, OPENAI])
def test_the_arguments_of_tool_calls_are_slots_of_the_turns_that_gave_them(read, record):
    lines = f"{json.dumps(record)}\n\n" * 2
    assert read(lines, "log.jsonl") == [Dialogue("text#727a8583b176", CAB, place=f"log.jsonl#{at}") for at in (1, 2)]


def test_chat_logs_are_read_from_parquet(tmp_path):
    pl.DataFrame([{"id": "007", "service": "cabs", "conversations": SHAREGPT}]).write_parquet(tmp_path / "a.parquet")
    assert list(read_all([str(tmp_path)])) == [Dialogue("007", CAB, ("cabs",))]


def test_a_domain_names_the_speakers_of_a_chat_log(read):
    log = {"a": [{"from": "Ann", "text": "Tea"}, {"from": "system", "text": "Milk?"}], "version": 2}
    assert "table: {user:" in read(log)[0].reason
    assert read(log, user="ann") == [Dialogue("a", (Turn("user", "Tea"), Turn("system", "Milk?")))]


def test_the_last_call_gives_the_last_value(read):
    def exchange(text, day):
        call = {"function": {"name": "f", "arguments": {"day": day}}}
        return [{"role": "user", "content": text}, {"role": "assistant", "tool_calls": [call]}]

    messages = exchange("Monday or Friday", "Monday") + exchange("No, Sunday", "Sunday")
    (dialogue,) = read({"messages": messages + exchange("The other one", "Friday") + exchange("Yes", "Friday")})
    assert slots_of(dialogue) == [(0, "f.day", "Monday"), (1, "f.day", "Sunday"), (2, "f.day", "Friday")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"messages": [{"role": "us', "(record "),
        ('{"messages": [{"role": "user", "words": "Hi"}]}', "no content"),
        ('{"messages": [{"role": "Ann", "content": "Hi"}]}', "message 1: unknown speaker. Say"),
        ('{"messages": [3]}', "expected an object"),
        ('{"messages": [{"role": "assistant", "function_call": {"arguments": "{"}}]}', "not JSON"),
        ('{"messages": ' + "[" * 50_000, "nested too deeply"),
        ('{"messages": "' + "a" * 9 * 2**20 + '"}', "over the limit"),
    ],
    ids=range(7),
)
def test_a_broken_line_costs_only_itself(read, line, cause):
    sound = json.dumps({"messages": OPENAI})
    records = read("\n".join([line, sound, line, sound, line]), "log.jsonl")
    assert [type(record) for record in records] == [
        Malformed,
        Dialogue,
        Malformed,
        Dialogue,
        Malformed,
    ]
    assert all(cause in record.reason for record in records[::2])

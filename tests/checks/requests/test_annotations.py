import pytest

from tests.support.dialogues import gold, task_with


def settled(item):
    return {slot.slot: (slot.text, slot.required) for slot in item.arguments}


def test_the_users_words_overrule_a_role_annotated_the_wrong_way_round(prepare):
    item = prepare(
        "taxi_single",
        ("U: A taxi to Yew Mill from Alder Court.", {"taxi-departure": "yew mill", "taxi-destination": "alder court"}),
    )
    assert settled(item) == {"taxi-destination": ("yew mill", True), "taxi-departure": ("alder court", True)}


def test_a_name_counts_as_typed_and_as_annotated(prepare):
    item = prepare("taxi_single", ("U: A taxi to the Orery Galery.", {"taxi-destination": "orrery gallery"}))
    assert settled(item) == {"taxi-destination": ("orrery gallery", True)}
    assert item.check("I need a taxi to the Orrery Gallery.").ok
    assert item.check("I need a taxi to the Orery Galery.").ok


def test_after_a_change_of_mind_only_the_last_value_will_do(prepare, kinds):
    item = prepare(
        "taxi_single",
        ("U: A taxi from Alder Court.", {"taxi-departure": "alder court"}),
        "S: Where to?",
        ("U: Sorry, I meant from Yew Mill.", {"taxi-departure": "yew mill"}),
    )
    assert item.check("I need a taxi from Yew Mill.").ok
    assert kinds(item, "I need a taxi from Alder Court.") == {"wrong_value"}


@pytest.mark.parametrize("food", ["basque", "thai"])
def test_a_wish_or_its_fallback_will_do_and_the_gold_label_is_the_one_stated(prepare, food):
    item = prepare(
        "taxi_multi",
        ("U: I want a Basque restaurant.", {"restaurant-food": "basque"}),
        "S: Sorry, there is none.",
        ("U: Thai, then.", {"restaurant-food": "thai"}),
    )
    verdict = item.check(f"Find me a {food} restaurant.")
    assert verdict.ok
    assert [slot.value for slot in verdict.slots] == [food]


def test_an_offered_name_is_optional_and_adds_coverage(prepare):
    item = prepare(
        "taxi_multi",
        ("U: I want a cheap hotel.", {"hotel-pricerange": "cheap", "hotel-area": "dontcare"}),
        "S: How about the Orrery?",
        ("U: The Orrery is fine.", {"hotel-name": "orrery hotel"}),
    )
    assert settled(item) == {"hotel-pricerange": ("cheap", True), "hotel-name": ("orrery hotel", False)}
    verdicts = [item.check(f"I want a cheap hotel{name}.") for name in ("", ", the Orrery")]
    assert [(verdict.ok, verdict.coverage) for verdict in verdicts] == [(True, 0), (True, 1)]


def test_a_slot_that_the_corpus_loses_by_accident_stays_required(prepare):
    item = prepare(
        "taxi_multi",
        ("U: A hotel in the north.", {"hotel-area": "north"}),
        ("U: Book it for 2 nights.", {"hotel-bookstay": "2", "hotel-area": []}),
    )
    assert settled(item)["hotel-area"] == ("north", True)


def test_a_flag_is_read_from_the_users_words(prepare, kinds):
    item = prepare(
        "taxi_multi",
        ("U: A hotel with wifi. It doesn't need parking.", {"hotel-internet": "yes", "hotel-parking": "yes"}),
    )
    assert item.check("Find me a hotel with internet; parking isn't needed.").ok
    assert kinds(item, "Find me a hotel with wifi and parking.") == {"negation"}
    assert kinds(item, "Find me a hotel without wifi.") == {"negation"}
    assert kinds(item, "Find me a hotel.") == {"missing"}


def test_corrections_replace_and_remove_annotations(prepare):
    rules = task_with(corrections={"d1": {"when": "19:00", "colour": ""}})
    item = prepare(rules, ("U: A green one at seven.", {"when": "07:00", "colour": "green"}))
    assert settled(item) == {"when": ("19:00", True)}


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ((), "the user never speaks"),
        (("S: Hello?",), "the user never speaks"),
        (("U: Hi there!", "S: How can I help?", "U: No thanks, bye."), "the user only exchanges pleasantries"),
        (("U: Hi, I need a taxi.",), ""),
        (("U: タクシーをお願いします。",), ""),
    ],
)
def test_only_a_dialogue_without_a_request_has_nothing_to_ask(prepare, lines, reason):
    assert getattr(prepare("taxi_single", *lines), "reason", "") == (reason and f"nothing to ask for: {reason}")


def test_a_role_that_the_user_corrects_moves_the_time(prepare):
    item = prepare(
        "taxi_single",
        ("U: I need to be picked up by 15:00.", {"taxi-leaveat": "15:00"}),
        "S: Where to?",
        "U: Sorry, I actually need to be there by 15:00.",
    )
    assert settled(item) == {"taxi-arriveby": ("15:00", True)}
    assert not item.check("I need a taxi to pick me up at 15:00.").ok


def test_the_users_name_overrules_another_that_is_annotated_in_the_gold_too(prepare):
    item = prepare("taxi_single", ("U: A cab from Noodle Hut Fen End.", {"taxi-departure": "noodle express fen end"}))
    assert gold(item.check("I need a taxi from Noodle Hut Fen End."))[0]["arguments"] == {
        "taxi-departure": "Noodle Hut Fen End"
    }
    assert not item.check("I need a taxi from Noodle Express Fen End.").ok


def test_the_users_half_of_the_day_overrules_the_annotated_one_in_the_gold_too(prepare):
    item = prepare("taxi_single", ("U: A taxi after 01:15 pm, please.", {"taxi-leaveat": "01:15"}))
    assert gold(item.check("I need a taxi after 1:15 pm."))[0]["arguments"] == {"taxi-leaveat": "13:15"}


def test_the_users_count_overrules_the_annotated_one(prepare):
    item = prepare("taxi_multi", ("U: A hotel for 2 nights.", {"hotel-bookstay": "3"}))
    assert settled(item) == {"hotel-bookstay": ("2", True)}


def test_an_everyday_word_of_the_systems_does_not_offer_a_name_that_looks_like_it(prepare):
    item = prepare(
        "taxi_single",
        ("U: I need a taxi to Ashgrove College.", {"taxi-destination": "Ashgrove College"}),
        "S: Where will you start from?",
        ("U: From Willow Guest House.", {"taxi-departure": "Willow Guest House"}),
    )
    assert [fault.kind for fault in item.check("I need a taxi to Ashgrove College.").faults] == ["missing"]

import pytest

from toqb_ray.checks.rules import Rules
from toqb_ray.checks.verifier import Verifier


def settled(checklist):
    return {slot.name: (slot.value, slot.required) for slot in checklist.slots}


def test_the_users_words_overrule_a_role_annotated_the_wrong_way_round(prepare):
    checklist = prepare(
        "taxi_single",
        ("U: A taxi to Yew Mill from Alder Court.", {"taxi-departure": "yew mill", "taxi-destination": "alder court"}),
    )
    assert settled(checklist) == {"taxi-destination": ("yew mill", True), "taxi-departure": ("alder court", True)}


def test_a_name_counts_as_typed_and_as_annotated(prepare):
    checklist = prepare("taxi_single", ("U: A taxi to the Orery Galery.", {"taxi-destination": "orrery gallery"}))
    assert settled(checklist) == {"taxi-destination": ("orrery gallery", True)}
    assert checklist.check("I need a taxi to the Orrery Gallery.").ok
    assert checklist.check("I need a taxi to the Orery Galery.").ok


def test_after_a_change_of_mind_only_the_last_value_will_do(prepare, kinds):
    checklist = prepare(
        "taxi_single",
        ("U: A taxi from Alder Court.", {"taxi-departure": "alder court"}),
        "S: Where to?",
        ("U: Sorry, I meant from Yew Mill.", {"taxi-departure": "yew mill"}),
    )
    assert checklist.check("I need a taxi from Yew Mill.").ok
    assert kinds(checklist, "I need a taxi from Alder Court.") == {"wrong_value"}


@pytest.mark.parametrize("food", ["basque", "thai"])
def test_a_wish_or_its_fallback_will_do_and_the_gold_label_is_the_one_stated(prepare, food):
    checklist = prepare(
        "taxi_multi",
        ("U: I want a Basque restaurant.", {"restaurant-food": "basque"}),
        "S: Sorry, there is none.",
        ("U: Thai, then.", {"restaurant-food": "thai"}),
    )
    verdict = checklist.check(f"Find me a {food} restaurant.")
    assert verdict.ok
    assert [slot.value for slot in verdict.slots] == [food]


def test_an_offered_name_is_optional_and_adds_coverage(prepare):
    checklist = prepare(
        "taxi_multi",
        ("U: I want a cheap hotel.", {"hotel-pricerange": "cheap", "hotel-area": "dontcare"}),
        "S: How about the Orrery?",
        ("U: The Orrery is fine.", {"hotel-name": "orrery hotel"}),
    )
    assert settled(checklist) == {"hotel-pricerange": ("cheap", True), "hotel-name": ("orrery hotel", False)}
    verdicts = [checklist.check(f"I want a cheap hotel{name}.") for name in ("", ", the Orrery")]
    assert [(verdict.ok, verdict.coverage) for verdict in verdicts] == [(True, 0), (True, 1)]


def test_a_slot_that_the_corpus_loses_by_accident_stays_required(prepare):
    checklist = prepare(
        "taxi_multi",
        ("U: A hotel in the north.", {"hotel-area": "north"}),
        ("U: Book it for 2 nights.", {"hotel-bookstay": "2", "hotel-area": []}),
    )
    assert settled(checklist)["hotel-area"] == ("north", True)


def test_a_flag_is_read_from_the_users_words(prepare, kinds):
    checklist = prepare(
        "taxi_multi",
        ("U: A hotel with wifi. It doesn't need parking.", {"hotel-internet": "yes", "hotel-parking": "yes"}),
    )
    assert checklist.check("Find me a hotel with internet; parking isn't needed.").ok
    assert kinds(checklist, "Find me a hotel with wifi and parking.") == {"negation"}
    assert kinds(checklist, "Find me a hotel without wifi.") == {"negation"}
    assert kinds(checklist, "Find me a hotel.") == {"missing"}


def test_corrections_replace_and_remove_annotations(prepare):
    rules = Rules.model_validate({"corrections": {"d1": {"when": "19:00", "colour": ""}}})
    checklist = prepare(Verifier(rules), ("U: A green one at seven.", {"when": "07:00", "colour": "green"}))
    assert settled(checklist) == {"when": ("19:00", True)}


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
    assert prepare("taxi_single", *lines).nothing_to_ask == reason


def test_a_time_that_the_corpus_copies_to_the_other_end_is_not_published_there(prepare):
    checklist = prepare(
        "taxi_single",
        ("U: I need a taxi arriving by 23:30.", {"taxi-arriveby": "23:30"}),
        ("U: From Yew Mill.", {"taxi-departure": "yew mill", "taxi-leaveat": "23:30", "taxi-arriveby": []}),
    )
    verdict = checklist.check("I need a taxi from Yew Mill, arriving by 23:30.")
    assert (verdict.ok, [slot.name for slot in verdict.slots]) == (True, ["taxi-arriveby", "taxi-departure"])
    assert not checklist.check("I need a taxi from Yew Mill, leaving at 23:30.").ok


def test_the_users_count_overrules_the_annotated_one(prepare):
    checklist = prepare("taxi_multi", ("U: A hotel for 2 nights.", {"hotel-bookstay": "3"}))
    assert settled(checklist) == {"hotel-bookstay": ("2", True)}


def test_an_everyday_word_of_the_systems_does_not_offer_a_name_that_looks_like_it(prepare):
    checklist = prepare(
        "taxi_single",
        ("U: I need a taxi to Ashgrove College.", {"taxi-destination": "Ashgrove College"}),
        "S: Where will you start from?",
        ("U: From Willow Guest House.", {"taxi-departure": "Willow Guest House"}),
    )
    assert [fault.kind for fault in checklist.check("I need a taxi to Ashgrove College.").faults] == ["missing"]

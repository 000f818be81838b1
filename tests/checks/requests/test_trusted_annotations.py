"""Domains with `trust_annotations`."""

import pytest


def required(item):
    return {(slot.slot, slot.text) for slot in item.arguments if slot.required}


def test_what_the_user_brings_up_is_required_and_the_systems_default_is_not(prepare, kinds):
    item = prepare(
        "restaurants",
        ("S: Thai or Basque?", [("cuisine", "Thai"), ("cuisine", "Basque")]),
        ("U: Do any of them serve Basque food?", {"cuisine": "Basque"}),
        ("S: A table for 2 at Yew Mill?", {"party_size": "2", "restaurant_name": "Yew Mill"}),
        ("U: Yes.", {"party_size": "2", "restaurant_name": "Yew Mill"}),
    )
    assert required(item) == {("cuisine", "Basque")}
    assert item.check("Book a Basque restaurant, Yew Mill, for two.").ok
    assert kinds(item, "Book a Basque restaurant for three.") == {"invented"}


def test_an_offer_that_the_user_replaced_will_not_do(prepare, kinds):
    item = prepare(
        "events",
        ("S: It is on May 4th.", {"date": "May 4th"}),
        ("U: Good.", {"date": "May 4th"}),
        ("U: Make it May 9th.", {"date": "May 9th"}),
    )
    assert kinds(item, "Get me tickets for May 4th.") == {"wrong_value"}


@pytest.mark.parametrize(("reply", "will_do"), [("Sorry, that failed.", True), ("No problem. Another?", False)])
def test_an_earlier_value_will_do_only_if_the_system_failed(prepare, reply, will_do):
    item = prepare(
        "alarms",
        ("U: An alarm for 4 pm.", {"new_alarm_time": "4 pm"}),
        f"S: {reply}",
        ("U: 5 pm, then.", {"new_alarm_time": "5 pm"}),
    )
    assert item.check("Set an alarm for 4 pm.").ok == will_do
    assert item.check("Set an alarm for 5 pm, which is new.").ok


def test_a_value_that_holds_the_earlier_one_is_not_mistaken_for_it(prepare):
    item = prepare("music", ("U: Some rock.", {"genre": "rock"}), ("U: Indie rock.", {"genre": "indie rock"}))
    assert item.check("Play some indie rock.").ok


@pytest.mark.parametrize(("last", "needed"), [("dontcare", False), ([], True)])
def test_dontcare_waives_a_wish_and_a_dropped_slot_does_not(prepare, last, needed):
    item = prepare("music", ("U: Some zydeco.", {"genre": "zydeco"}), ("U: Whatever.", {"genre": last}))
    assert bool(required(item)) == needed


def test_a_question_about_a_flag_is_not_a_wish(prepare):
    item = prepare("homes", ("U: A flat in Yewby.", {"area": "Yewby"}), "U: Are pets allowed?")
    for ending in ("", ". Are pets allowed", " and tell me if pets are allowed", " and its pet policy"):
        verdict = item.check(f"Find a flat in Yewby{ending}.")
        assert (verdict.ok, [slot.name for slot in verdict.slots]) == (True, ["area"])


def test_a_flag_can_be_turned_off(prepare, kinds):
    item = prepare("media", ("U: Play it with subtitles.", {"subtitles": "True"}))
    assert item.check("Play it with subtitles turned on.").ok
    assert kinds(item, "Play it with subtitles turned off.") == {"negation"}


def test_what_only_the_system_said_can_be_its_answer(prepare, kinds):
    item = prepare(
        "calendar",
        ("U: What is on May 4th?", {"event_date": "May 4th"}),
        ("S: Oboe lesson, at 3 pm.", {"event_name": "Oboe lesson", "event_time": "3 pm"}),
        ("U: Fine.", {"event_name": "Oboe lesson", "event_time": "3 pm"}),
    )
    assert [slot.slot for slot in item.arguments] == ["event_date"]
    assert kinds(item, "Show my oboe lesson on May 4th.") == {"leaked"}


@pytest.mark.parametrize(
    ("reply", "again", "cities"),
    [
        (("S: It is 70 degrees.", {"temperature": "70"}), "And in Elmby?", {"Yewby", "Elmby"}),
        ("S: On which day?", "No, in Elmby.", {"Elmby"}),
    ],
)
def test_an_answered_value_is_a_request_of_its_own(prepare, reply, again, cities):
    item = prepare(
        "weather", ("U: The weather in Yewby?", {"city": "Yewby"}), reply, (f"U: {again}", {"city": "Elmby"})
    )
    assert required(item) == {("city", city) for city in cities}
    assert item.check("What is the weather in Yewby and in Elmby?").ok == (len(cities) == 2)


def test_an_item_that_was_ordered_is_required_though_put_as_a_question(prepare):
    item = prepare("coffee", ("U: Do you do sorrel lattes?", {"coffee.item": "Latte", "coffee.option": "Sorrel"}))
    assert required(item) == {("coffee.item", "Latte"), ("coffee.option", "Sorrel")}

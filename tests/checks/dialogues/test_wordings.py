"""Ways of putting a value that corpora and models use."""

import pytest


def required(item):
    return {slot.slot for slot in item.arguments if slot.required}


@pytest.mark.parametrize(
    ("count", "wording", "right"),
    [("2", "two premium economy seats", True), ("1", "a one-way ticket", True), ("2", "a one-way ticket", False)],
)
def test_a_count_may_stand_apart_from_its_unit(prepare, count, wording, right):
    item = prepare("flights", (f"U: Premium economy, for {count}.", {"passengers": count}))
    assert item.check(f"Book {wording}.").ok == right


@pytest.mark.parametrize("title", ["Dr. Yew", "Alder: The Return"])
def test_a_name_may_hold_punctuation(prepare, title):
    item = prepare("media", (f"U: Play {title} for me.", {"title": title}))
    assert required(item) == {"title"}
    assert item.check(f"Play {title}.").ok


def test_a_place_is_itself_without_its_region(prepare):
    item = prepare("weather", ("U: The weather in Yewby, Cumbria?", {"city": "Yewby, Cumbria"}))
    assert item.check("What is the weather in Yewby?").ok
    assert not item.check("What is the weather in Yewby, Ohio?").ok


def test_a_tokenised_possessive_is_part_of_its_name(prepare):
    item = prepare("cambridge_attraction", ("U: Where is Yew 's Green ?", {"attraction-name": "yews green"}))
    assert required(item) == {"attraction-name"}


def test_a_condition_is_not_reached_by_the_negation_before_it(prepare):
    item = prepare("cambridge_hotel", ("U: Price does not matter as long as it is 3 star.", {"hotel-stars": "3"}))
    assert required(item) == {"hotel-stars"}


def test_the_system_does_not_offer_its_own_town_by_naming_it(prepare):
    item = prepare(
        "cambridge_train", "S: Welcome to Cambridge.", ("U: A train from Cambridge.", {"train-departure": "cambridge"})
    )
    assert required(item) == {"train-departure"}


def test_a_deadline_at_a_place_that_is_named_in_part(prepare, kinds):
    item = prepare("cambridge_train", ("U: I need a train to get to Yewby by 10:00.", {"train-leaveat": "10:00"}))
    assert item.check("I need a train arriving by 10:00.").ok
    assert kinds(item, "I need a train leaving at 10:00.") == {"swapped"}


def test_a_time_is_required_though_the_annotation_has_another(prepare):
    item = prepare("cambridge_train", ("U: A train leaving after 6:30 PM.", {"train-leaveat": "06:30"}))
    assert item.check("I need a train leaving after 18:30.").ok
    assert not item.check("I need a train leaving after 06:30.").ok


def test_a_percentage_is_no_count(prepare):
    item = prepare("coffee", ("U: A 2% milk latte.", {"coffee.item": "Latte", "coffee.option": "2% Milk"}))
    assert item.check("I would like a latte with two percent milk.").ok
    assert not item.check("I would like a latte.").ok
    assert not item.check("I would like 2 milk lattes.").ok


def test_a_request_may_be_over_after_its_opening(prepare, kinds):
    item = prepare(
        "cooking",
        "U: Hello!",
        "U: I would like to make a damson cobbler.",
        "S: Stew 500g of damsons with cinnamon for 20 minutes.",
        "U: They stewed for 20 minutes in a saucepan. Can I use margarine for the dough?",
    )
    assert item.check("Please guide me through the recipe for a damson cobbler, step by step.").ok
    assert item.check("How do I make a damson cobbler, and can I use margarine?").ok
    assert kinds(item, "Can I use margarine for the dough?") == {"missing"}
    assert kinds(item, "How do I make a damson cobbler with cinnamon?") == {"leaked"}

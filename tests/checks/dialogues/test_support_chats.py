"""Customer-support chats under a domain with few rules or none, with their annotations and without."""

import random

import pytest

from tests.support.dialogues import task_with
from toqb_ray.checks.values.comparison import same_value

BARE = task_with()
LINK = ["U: I can't log in", "S: Shall I send a password reset link?"]
# The turns, then right queries, then wrong ones with the kind of their fault.
CASES = {
    "a cancelled order is required": (
        [("U: Please cancel order 48213", {"order": "48213"})],
        ["Cancel order #48213, please.", "I'd like order 48213 cancelled."],
        {"Please cancel my order.": "missing", "Cancel order 482130.": "wrong_value"},
    ),
    "an email": (
        ["U: I need my receipt", "S: Email?", ("U: ana.b@example.com", {"email": "ana.b@example.com"})],
        ["Email my receipt to Ana.B@example.com."],
        {"I need my receipt.": "missing", "Send my receipt to xana.b@example.com.": "wrong_value"},
    ),
    "a phone": (
        [("U: pls call 07700 900130 about my oven", {"phone": "07700 900130"}), "S: Will do.", "U: ty"],
        ["Please ring me on 07700900130 about my oven.", "Call 07700-900-130 about my oven."],
        {"Call me about my oven.": "missing", "Call 07700 900131 about my oven.": "wrong_value"},
    ),
    "a corrected identifier": (
        [("U: Where is order AB-1201?", {"id": "AB-1201"}), "S: Hm.", ("U: Sorry, AB-1210", {"id": "AB-1210"})],
        ["Where is order ab1210?", "Where is order AB-1210, not AB-1201?"],
        {"Where is order AB-1201?": "wrong_value", "Where are orders AB-1201 and AB-1210?": "wrong_value"},
    ),
    "a second identifier": (
        [("U: Track order 55102", {"id": "55102"}), "S: Ok.", ("U: Sorry, also 55977", {"id": "55977"})],
        ["Please track orders 55102 and 55977."],
        {"Please track order 55977.": "missing"},
    ),
    "an accepted offer": (
        [*LINK, "U: Yes please"],
        ["I can't log in. Please send a password reset link.", "Help me log in with a password reset link."],
        {"I can't log in. Please send a password reset link and a voucher.": "invented"},
    ),
    "a declined offer": (
        [*LINK, "U: No thanks"],
        ["I'm unable to log in."],
        {"I can't log in and need a reset link.": "leaked"},
    ),
    "an answered question": (
        ["U: Fix my boiler", "S: Policy number?", ("U: PX4471", {"id": "PX4471"}), "S: Repair or voucher?", "U: Hm"],
        ["Please fix my boiler, on policy PX4471."],
        {"Fix my boiler on policy PX4471 with a voucher.": "leaked"},
    ),
    "a described quantity": (
        [("U: I want to return 2 mugs. They're unopened.", {"quantity": "2"})],
        ["I want to return two unopened mugs."],
        {"I want to return 2 broken mugs.": "invented", "I want to return my unopened mugs.": "missing"},
    ),
    "a bound, and a corrected day": (
        [
            ("U: Deliver it Monday after 2pm", {"day": "Monday", "time": "2pm"}),
            "S: Monday it is?",
            ("U: Actually sorry, make that Friday", {"day": "Friday"}),
        ],
        ["Please deliver it on Friday after 2 PM."],
        {"Deliver it on Friday before 2pm.": "wrong_value", "Deliver it on Monday after 2pm.": "wrong_value"},
    ),
    "cancel and keep": (
        [("U: Cancel the blender but keep the kettle", {"product": "blender"})],
        ["Please remove the blender and keep the kettle.", "I want the blender cancelled, but keep the kettle."],
        {
            "Send me the blender but keep the kettle.": "wrong_action",
            "The customer Ana Bell wants to cancel the blender.": "not_a_request",
        },
    ),
    "one and not the other": (
        ["U: I was charged £20.99 twice", "S: Refund to your card or store credit?", "U: My card, not store credit"],
        ["Please put the £20.99 that I was charged twice back on my card."],
        {"Refund £20.99 as store credit, not to my card.": "negation"},
    ),
    "an accepted amount, and two orders": (
        ["U: Cancel orders 55102 55977", "S: Shall I refund £50?", "U: Yes"],
        ["Cancel orders 55102 and 55977, and refund £50."],
        {"Please don't cancel orders 55102 and 55977.": "wrong_action"},
    ),
    "a state": (
        ["U: I'm signed out and my strap is frayed", "S: Is it worn?", "U: No, unwashed"],
        ["I'm signed out, and my unwashed strap is frayed."],
        {"I'm not signed out. My strap is frayed.": "negation", "My washed strap is frayed.": "invented"},
    ),
    "a corrected time": (
        ["U: Ring me at 3pm", "S: Fine.", "U: make it 4pm"],
        ["Please ring me at 4pm."],
        {"Please ring me at 3pm.": "wrong_value"},
    ),
    "from and to": (
        ["U: Move me from the Lite plan to Max"],
        ["Please move me from Lite to the Max plan."],
        {"Please move me from Max to the Lite plan.": "swapped", "Move my damaged Lite plan to Max.": "invented"},
    ),
}


@pytest.mark.parametrize("annotated", [True, False])
@pytest.mark.parametrize("case", CASES)
def test_right_queries_pass_and_wrong_ones_do_not(prepare, kinds, case, annotated):
    turns, right, wrong = CASES[case]
    item = prepare(BARE, *(turn if annotated or isinstance(turn, str) else turn[0] for turn in turns))
    for query in right:
        assert item.check(query).faults == (), query
    for query, kind in wrong.items():
        assert kind in kinds(item, query), query


@pytest.mark.parametrize("rule", ["identifier", "choice", "name", {"kind": "count", "cues": ["phone"]}])
@pytest.mark.parametrize("value", ["ana.bell@example.com", "07700 900130"])
def test_an_identifier_is_required_and_in_the_gold_whatever_its_declared_kind(prepare, kinds, rule, value):
    item = prepare(task_with(slots={"to": rule}), (f"U: Contact me on {value}", {"to": value}))
    assert [(slot.name, slot.value) for slot in item.check(f"Reach me on {value}.").slots] == [("to", value)]
    assert kinds(item, "Please contact me.") == {"missing"}


@pytest.mark.parametrize("thing", ["mugs", "towels"])
def test_a_count_is_found_past_adjectives_and_beyond_its_cues(prepare, kinds, thing):
    verifier = task_with(slots={"n": {"kind": "count", "cues": ["mugs"]}})
    item = prepare(verifier, (f"U: Return 2 {thing}, both blue", {"n": "2"}))
    assert item.check(f"Please return 2 blue {thing}.").ok
    assert kinds(item, f"Please return my blue {thing}.") == {"missing"}


def test_identifiers_are_the_same_however_they_are_spaced():
    rng, task = random.Random(0), task_with(slots={"id": "identifier"})
    for _ in range(200):
        code = "".join(rng.choices("ABX0123456789", k=rng.randint(4, 12)))
        dressed = "#" + "".join(letter.lower() + rng.choice(["", " ", "-"]) for letter in code)
        assert same_value(task.rules, "id", code, dressed)
        assert not same_value(task.rules, "id", "0" + code, dressed)
    assert same_value(BARE.rules, "phone", "07700 900130", "07700900130")
    assert not same_value(BARE.rules, "email", "a.b@example.com", "ab@example.com")


def test_slots_verify_nothing_where_none_is_required(prepare):
    assert prepare(BARE, ("U: My oven is cold", {"topic": "appliances"})).check(
        "My oven is cold, please help."
    ).verified_by == ("turns",)
    assert prepare(BARE, ("U: Cancel order 48213", {"id": "48213"})).check("Cancel order 48213.").verified_by == (
        "slots",
        "turns",
    )


def test_a_fault_quotes_an_amount_as_it_was_written(prepare):
    item = prepare(BARE, "U: I want a refund of £49.99", "S: Done.", "U: Thanks")
    assert '"£49.99"' in item.check("I want a refund.").faults[0].detail

import pytest

from toqb_ray.checks.text.pleasantries import without_pleasantries

TRIP = "a taxi from Noodle Barn Fen End to the Orrery Hotel by 17:30"
QUERY = f"I need {TRIP}."


@pytest.mark.parametrize(
    "text",
    [
        f'"{QUERY}"',
        f"\u201c{QUERY}\u201d\n",
        f'Sure! Here is the request:\n\n"{QUERY}"',
        f"**Query:** {QUERY}",
        f"```text\n{QUERY}\n```",
        f"<think>The user wants a red car.</think>\n{QUERY}",
        f"The user wants a red car.</think>{QUERY}",
        f"{QUERY}\n<think>Should I add",
    ],
)
def test_harmless_wrapping_is_stripped(ride, text):
    verdict = ride.check(text)
    assert (verdict.query, verdict.faults) == (QUERY, ())


@pytest.mark.parametrize(
    "text",
    [
        "",
        "<think>I should ask for a taxi",
        "Thank you, bye!",
        f"The user wants {TRIP}.",
        f"They need {TRIP}.",
        f"You are looking for {TRIP}.",
        f"I have booked {TRIP}.",
        f"I can book {TRIP}.",
        f"There is {TRIP}.",
        "I'll pick you up at Noodle Barn Fen End and get to the Orrery Hotel by 17:30.",
        "I'm sorry, I can't help with that.",
        f"User: {QUERY}",
        f"{QUERY}\nSystem: Where to?",
        f"{QUERY} {QUERY}",
        f"{QUERY[:-1]} by taxi by taxi by taxi by taxi by taxi.",
        f"Yes. {QUERY}",
        f"{QUERY} Bye.",
        f"{QUERY} Where would you like to be picked up from?",
        "Hello, I need a taxi to the Orrery Hotel. From Noodle Barn Fen End. I must arrive by 17:30.",
    ],
)
def test_what_is_not_the_users_request_is_rejected(ride, kinds, text):
    assert "not_a_request" in kinds(ride, text)


def test_a_query_that_is_cut_off_is_rejected(ride, kinds):
    assert [fault.kind for fault in ride.check(QUERY, cut_off=True).faults] == ["cut_off"]
    assert kinds(ride, f"{QUERY} I also need the") == {"cut_off"}
    assert ride.check(QUERY[:-1]).ok


@pytest.mark.parametrize(
    ("turn", "kept"),
    [
        ("Hi there! I need a taxi. Thanks so much, bye.", "I need a taxi."),
        ("Yes, please. Okay, from Yew Mill.", "From Yew Mill."),
        ("No, that's all I need. Have a great day!", ""),
        ("No onions.", "No onions."),
    ],
)
def test_pleasantries_are_dropped_from_a_turn(turn, kept):
    assert without_pleasantries(turn) == kept

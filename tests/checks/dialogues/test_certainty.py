"""Faults of meaning that rules once passed or rejected wrongly, and which of their faults the rules are sure of."""

import pytest

from tests.support.dialogues import call, gold, task_with
from toqb_ray.corpora.dialogue import Dialogue, Turn

BARE = task_with(vocabulary=["taxi"])
TAXI = [
    ("U: A taxi from Alder Court to Yew Mill.", {"taxi-departure": "alder court", "taxi-destination": "yew mill"}),
    "S: When?",
    ("U: I want to leave at 12:45.", {"taxi-leaveat": "12:45"}),
]
FLIGHT = ["U: Book my flight, you dummy.", "S: Flight ID?", "U: 630. Duh", "S: Done.", "U: Wrong flight. It's 947."]
IDS = ["U: Where is my parcel?", "S: Your order ID?", "U: 7470634585", "S: And account ID?", "U: MT8TRG2TGI"]
LAMP = ["U: Find me a lamp under $50.", "S: The Yewlite is $34.99. Your code is ZX81KQ7."]
TWO = [
    ("U: Track parcel 55102.", call("track", parcel="55102")),
    "S: It is on its way.",
    ("U: Also the opening hours in Yewby?", call("hours", town="Yewby")),
]
FALLBACK = [
    "U: A table at Legume at 12 pm for 3 people.",
    "S: I am sorry, they cannot seat you.",
    "U: Is anything available?",
    "S: 6PM is available, can I book it for you?",
    "U: yes please",
]
LATE = ["U: I have been waiting 5 days for my lamp."]


@pytest.mark.parametrize(
    ("domain", "turns", "query", "kind", "certain"),
    [
        ("taxi_single", TAXI, "Cancel my taxi from Alder Court to Yew Mill at 12:45.", "wrong_action", False),
        ("taxi_single", TAXI, "A taxi from Alder Court to Yew Mill at 12:45, via the university.", "invented", False),
        ("taxi_single", TAXI, "I need a taxi from Alder Court to Yew Mill.", "missing", False),
        ("taxi_single", TAXI, "I need a taxi from Alder Court to Yew Mill at 13:45.", "wrong_value", True),
        ("taxi_single", TAXI, "I need a taxi to Alder Court from Yew Mill at 12:45.", "swapped", True),
        ("taxi_single", TAXI, "I need a taxi from Alder Court to Oakhurst at 12:45.", "wrong_value", True),
        (BARE, FLIGHT, "Book flight 630, not 947.", "wrong_value", False),
        (BARE, FLIGHT, "Book flight 630.", "wrong_value", True),
        (BARE, FLIGHT, "I first said 630, but book flight 947.", "not_one_shot", True),
        (BARE, IDS, "Where is my parcel? Order ID MT8TRG2TGI, account ID 7470634585.", "swapped", True),
        (BARE, IDS, "Where is my parcel? My account ID is MT8TRG2TGI.", "missing", True),
        (BARE, LAMP, "Find me a lamp over $50.", "wrong_value", True),
        (BARE, LAMP, "Find me a lamp under $50, for $34.99.", "leaked", True),
        (BARE, LAMP, "Find me a lamp under $50, with code ZX81KQ7.", "leaked", True),
        (BARE, LAMP, "Find me a lamp under $50. That one sounds good.", "not_one_shot", True),
        (BARE, TWO, "Track parcel 55102.", "missing", False),
    ],
)
def test_a_wrong_query_is_rejected_and_only_a_contradiction_is_certain(prepare, domain, turns, query, kind, certain):
    verdict = prepare(domain, *turns).check(query)
    assert (kind, certain) in {(fault.kind, fault.certain) for fault in verdict.faults}
    assert verdict.refuted == certain


@pytest.mark.parametrize(
    ("domain", "turns", "query"),
    [
        (BARE, FLIGHT, "I need you to book my flight. The correct flight is 947."),
        (BARE, IDS, "Where is my parcel? My account ID is MT8TRG2TGI and the order ID is 747-063-4585."),
        (
            BARE,
            ["U: Reset my password", "S: could you give me your username", "U: ana42b"],
            "Reset my password; my username is ana42b.",
        ),
        (BARE, LATE, "I need my lamp. I haven't received it after 5 days."),
        (BARE, FALLBACK, "Book a table at Legume at 6 pm for three people."),
        (BARE, FALLBACK, "Book a table at Legume at noon for three people."),
        (BARE, ["U: Send me a summary of my account"], "Send me a summary of my account."),
        (
            "weather",
            [("U: The weather in Washington D.C.?", {"city": "Washington D.C."})],
            "How is the weather in Washington, D.C.?",
        ),
        (BARE, ["U: A train from Washington, D.C. to Yewby"], "I need a train to Yewby from Washington, D.C."),
    ],
)
def test_a_right_query_passes_with_no_judge(prepare, domain, turns, query):
    assert prepare(domain, *turns).check(query).faults == ()


def test_an_identifier_that_a_correction_gives_is_required_and_is_gold(prepare):
    task = task_with(slots={"order": "identifier"}, corrections={"d1": {"order": "AB-1210"}})
    item = prepare(task, ("U: Where is my order?", {"order": "none"}))
    assert gold(item.check("Where is my order ab1210?")) == [{"name": "test", "arguments": {"order": "AB-1210"}}]
    assert not item.check("Where is my order?").ok


def test_in_another_language_no_figure_is_certainly_wrong():
    item = BARE.prepare(Dialogue("d", (Turn("user", "Necesito un taxi para las tres y cuarto, somos cincuenta"),)))
    verdict = item.check("Necesito un taxi para las 15:15 para 500 personas.")
    assert (verdict.ok, verdict.refuted) == (False, False)


def test_no_fault_asks_for_the_users_own_words(prepare):
    faults = prepare(BARE, *FLIGHT).check("Book my flight.").faults
    assert [fault.detail for fault in faults] == ['The number should be "947", but the query leaves it out.']


def test_a_small_bare_number_is_never_certainly_one_that_was_taken_back(prepare):
    item = prepare(
        BARE, "U: The screening in 3D, please.", "S: How many?", "U: Actually, two.", "U: Sorry, for a pair."
    )
    assert not item.check("A pair of tickets for the screening in 3D.").refuted

import pytest

from toqb_ray.checks.verdict import StatedSlot

FROM_TO = "I need a taxi from Noodle Barn Fen End to the Orrery Hotel"


@pytest.mark.parametrize(
    "query",
    [
        f"{FROM_TO}, arriving by 17:30.",
        f"{FROM_TO} by 5:30 p.m. What is the contact number?",
        "By half past five in the evening I must be at the Orrery. Please send a cab to Noodle Barn Fen End.",
        "The Orrery Hotel is my destination, no later than 5:30pm; collect me at Noodle Barn, Fen End.",
        "Can a taxi pick me up at Noodle Barn Fen End and get me to the Orrery Hotel by five thirty pm?",
    ],
)
def test_a_faithful_query_passes_in_any_wording(ride, query):
    assert ride.check(query).faults == ()


@pytest.mark.parametrize(
    ("query", "kind"),
    [
        (f"{FROM_TO}.", "missing"),
        ("I need a taxi to the Orrery Hotel by 17:30.", "missing"),
        ("I need a taxi from Noodle Barn to the Orrery Hotel by 17:30.", "missing"),
        (f"{FROM_TO} by 5:30 am.", "wrong_value"),
        (f"{FROM_TO} by 5:30.", "wrong_value"),
        (f"{FROM_TO}. I want to arrive after 17:30.", "wrong_value"),
        ("I need a taxi from Noodle Barn Mill Road to the Orrery Hotel by 17:30.", "wrong_value"),
        ("I need a taxi from Noodle Barn Fen End to the Orrary Hotel by 17:30.", "wrong_value"),
        ("I need a taxi to Noodle Barn Fen End from the Orrery Hotel by 17:30.", "swapped"),
        (f"{FROM_TO}, leaving at 17:30.", "swapped"),
        (f"{FROM_TO} at 17:30.", "swapped"),
        ("I need a taxi from Noodle Barn Fen End and the Orrery Hotel, arriving by 17:30.", "swapped"),
        ("I am Noodle Barn Fen End. I need a taxi to the Orrery Hotel by 17:30.", "swapped"),
        (f"{FROM_TO}. I don't need to arrive by 17:30.", "negation"),
        (f"{FROM_TO} by 17:30 for three people.", "invented"),
        (f"{FROM_TO} by 17:30, with my dog.", "invented"),
        (f"{FROM_TO}, leaving at 16:00 and arriving by 17:30.", "invented"),
        (f"{FROM_TO} by 17:30, as soon as possible.", "invented"),
        (f"{FROM_TO} by 17:30, in the red Skoda.", "leaked"),
        (f"{FROM_TO} by 17:30. I will call 07700900123.", "leaked"),
        (f"{FROM_TO}, leaving at 17:05 and arriving by 17:30.", "leaked"),
        (f"{FROM_TO} by 17:30, via Osprey Wharf.", "leaked"),
    ],
)
def test_each_kind_of_fault_is_named(ride, kinds, query, kind):
    assert kind in kinds(ride, query)


def test_a_fault_names_the_slot_and_both_values(ride):
    (fault,) = ride.check(f"{FROM_TO} by 18:00.").faults
    assert fault.detail == 'The time to arrive (taxi-arriveby) should be "17:30", but the query gives "18:00".'


def test_gold_slots_hold_only_what_the_query_states(ride):
    assert ride.check("I need a taxi to the Orrery Hotel.").without_inferred().slots == (
        StatedSlot("taxi-destination", "the orrery hotel", True),
    )


def test_words_in_a_name_are_no_numbers_or_times(prepare):
    item = prepare(
        "taxi_single",
        ("U: A taxi from Cafe Two Two to Studio at Nine.", {"taxi-departure": "cafe two two"}),
        ("U: Yes, to Studio at Nine.", {"taxi-destination": "studio at nine"}),
    )
    assert item.check("Take me by taxi to Studio at Nine from Cafe 2 2.").ok


def test_not_until_is_no_negation(prepare, kinds):
    item = prepare("taxi_single", ("U: I need a taxi after 24:45.", {"taxi-leaveat": "24:45"}))
    assert item.check("I need a taxi, but I can't leave until after 12:45 am.").ok
    assert kinds(item, "I need a taxi, but I can't leave after 00:45.") == {"negation"}
    assert kinds(item, "I need a taxi after 12:45 pm.") == {"wrong_value"}


def test_turns_alone_show_places_times_and_roles(prepare, kinds):
    item = prepare("taxi_single", "U: I need a taxi from Alder Court to Yew Mill.", "U: I want to leave at 9:15.")
    verdict = item.check("Book me a cab to Yew Mill from Alder Court at quarter past nine.")
    assert (verdict.faults, verdict.verified_by, verdict.calls) == ((), ("turns",), None)
    assert kinds(item, "I need a taxi from Yew Mill to Alder Court at 9:15.") == {"swapped"}
    assert kinds(item, "I need a taxi from Alder Court to Yew Mill.") == {"missing"}
    assert kinds(item, "I need a taxi from Alder Court to Yew Mill at 9:45.") == {"wrong_value"}

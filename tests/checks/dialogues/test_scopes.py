import pytest

TABLE = "I want a cheap restaurant in the north for 4 people at 19:00 on Friday."
ROOM = "I need an expensive hotel in the south for 4 people for 2 nights from Friday."
TAXI = "I need a taxi from the hotel to the restaurant in time for the reservation."


@pytest.fixture(scope="module")
def trip(prepare):
    table = {"pricerange": "cheap", "area": "north", "bookpeople": "4", "booktime": "19:00", "bookday": "friday"}
    room = {"pricerange": "expensive", "area": "south", "bookpeople": "4", "bookstay": "2", "bookday": "friday"}
    return prepare(
        "taxi_multi",
        (f"U: {TABLE}", {f"restaurant-{name}": value for name, value in table.items()}),
        "S: I booked the Copper Ladle. Your reference is QX7T2ZPA.",
        (
            "U: Also an expensive hotel in the south, for the same people, 2 nights from the same day.",
            {"restaurant-name": "copper ladle", **{f"hotel-{name}": value for name, value in room.items()}},
        ),
        "S: I booked the Orrery. It has wifi.",
        (
            f"U: {TAXI}",
            {
                "hotel-name": "orrery",
                "taxi-departure": "orrery",
                "taxi-destination": "copper ladle",
                "taxi-arriveby": "19:00",
            },
        ),
    )


@pytest.mark.parametrize(
    "query",
    [
        f"{TABLE} {ROOM} {TAXI}",
        f"{ROOM} {TABLE} Get me a cab from the Orrery to the Copper Ladle by 7 pm.",
        "Four of us want a budget restaurant up north at 7 pm on Friday, and a pricey hotel in the south for two"
        " nights from that day, plus a cab that gets us to dinner on time.",
    ],
)
def test_a_value_or_a_reference_to_it_will_do(trip, query):
    assert trip.check(query).faults == ()


@pytest.mark.parametrize(
    ("query", "kind"),
    [
        (f"{TABLE.replace('north', 'south')} {ROOM.replace('south', 'north')} {TAXI}", "swapped"),
        (f"{TABLE} {ROOM} I need a taxi from the restaurant to the hotel in time for the reservation.", "swapped"),
        (f"{TABLE} {ROOM} I need a taxi to pick me up at 19:00.", "swapped"),
        (f"{TABLE} {ROOM.replace('4 people for 2', '2 people for 4')} {TAXI}", "wrong_value"),
        (f"{TABLE} {ROOM}", "missing"),
        (f"{TABLE} {ROOM} I need a taxi between the two.", "missing"),
        (f"{TABLE} {ROOM.replace(' from Friday', '')} {TAXI}", "missing"),
        (f"{TABLE} {ROOM} {TAXI} I also need a train.", "invented"),
        (f"{TABLE} {ROOM.replace('hotel', '5-star hotel')} {TAXI}", "invented"),
        (f"{TABLE} {ROOM.replace('hotel', 'hotel with wifi')} {TAXI}", "leaked"),
        (f"{TABLE} My reference is QX7T2ZPA. {ROOM} {TAXI}", "leaked"),
    ],
)
def test_each_value_must_go_with_its_own_service(trip, kinds, query, kind):
    assert kind in kinds(trip, query)

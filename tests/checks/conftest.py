import pytest

from tests.support.dialogues import prepared


@pytest.fixture(scope="session")
def prepare():
    return prepared


@pytest.fixture(scope="session")
def kinds():
    return lambda item, query: {fault.kind for fault in item.check(query).faults}


@pytest.fixture(scope="session")
def ride(prepare):
    return prepare(
        "taxi_single",
        ("U: Hello, I need a taxi to the Orrery Hotel.", {"taxi-destination": "the orrery hotel"}),
        "S: Where would you like to be picked up from?",
        ("U: From Noodle Barn Fen End.", {"taxi-departure": "noodle barn fen end"}),
        "S: And when?",
        ("U: I must arrive by 17:30.", {"taxi-arriveby": "17:30"}),
        "S: A red Skoda will come at 17:05. The contact number is 07700900123.",
        "U: Thank you, I will look for the red Skoda. Bye.",
    )

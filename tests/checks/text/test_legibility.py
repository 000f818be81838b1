"""Queries that the rules cannot read: in another language, or dictated. All are model-written."""

import pytest

from tests.support.dialogues import task_with

BARE = task_with()
ORDER = ["U: Where is my order 7470634585?", "S: Your email?", "U: ana.bell@example.com"]
FLIGHT = ["U: Book flight 630.", "S: Done.", "U: Wrong flight. It's 947, and I can pay $12.50."]


@pytest.mark.parametrize(
    "query",
    [
        "Necesito un taxi desde Noodle Barn Fen End hasta el Orrery Hotel para llegar a las 5:30 de la tarde.",
        "No, mejor un taxi de Noodle Barn Fen End al Orrery Hotel, con llegada a las cinco y media",
        "Ich brauche ein Taxi von Noodle Barn Fen End zum Orrery Hotel, Ankunft bis 17.30 Uhr.",
        "Noodle Barn Fen EndからOrrery Hotelまで、17時30分までに着くタクシーをお願いします。",
        "get me a taxi from Noodle Barn Fen End to the Orrery Hotel to be there by seventeen hundred thirty",
    ],
)
def test_a_right_ride_that_the_rules_cannot_read_is_left_to_the_judge(ride, query):
    assert not ride.check(query).refuted


@pytest.mark.parametrize(
    ("turns", "query"),
    [
        (ORDER, "where's my order seven four seven oh six three four five eight five, ana dot bell at example dot com"),
        (ORDER, "注文7470634585はどこですか。メールはana.bell@example.comです。"),
        (FLIGHT, "book flight nine forty seven, I can pay twelve dollars fifty"),
        (FLIGHT, "Bitte Flug 947 buchen, ich zahle 12,50 Dollar."),
    ],
)
def test_so_are_its_codes_and_amounts(prepare, turns, query):
    assert not prepare(BARE, *turns).check(query).refuted


@pytest.mark.parametrize(
    "query",
    [
        "Necesito un taxi desde Noodle Barn Fen End hasta el Orrery Hotel para llegar a las 18:45.",
        "a taxi to Noodle Barn Fen End from the Orrery Hotel to arrive by five thirty pm",
        "the user wants a taxi from Noodle Barn Fen End to the Orrery Hotel by five thirty pm",
    ],
)
def test_what_they_can_read_of_it_stays_certain(ride, query):
    assert ride.check(query).refuted


def test_a_foreign_query_that_was_cut_off_is_certainly_wrong_and_no_other_passes_unjudged(ride):
    query = "Necesito un taxi desde Noodle Barn Fen End hasta el Orrery Hotel para llegar a las 17:30."
    assert ride.check(query, cut_off=True).refuted
    assert not ride.check(query).ok

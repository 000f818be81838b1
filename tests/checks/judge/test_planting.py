import pytest

from tests.support.dialogues import call, prepared
from tests.support.rides import Ride
from toqb_ray.checks.judge.planting import FIRST_PLANTED, judge_fails, planted, planted_positions


@pytest.mark.parametrize("number", range(30))
def test_each_planted_query_is_faulty_and_the_same_on_every_run(number):
    ride = Ride.numbered(number)
    query = ride.right_queries()[number % 8]
    time = "taxi-leaveat" if ride.timing == "leave after" else "taxi-arriveby"
    slots = {"taxi-departure": ride.origin, "taxi-destination": ride.destination, time: ride.time}
    item = prepared("taxi_single", (f"U: {ride.right_queries()[0]}", slots))
    faulty = planted(item.check(query), query, [], str(number), 4)
    assert faulty == planted(item.check(query), query, [], str(number), 4)
    assert (len(set(faulty)), [text for text in faulty if item.check(text).ok]) == (4, [])


def test_the_share_is_small_and_capped():
    within = [FIRST_PLANTED + sum(at < size for at in planted_positions()) for size in (100, 10_000, 10**12)]
    assert within[0] <= 10 and within[1] <= 100 and within[2] == 250


@pytest.mark.parametrize(
    ("turn", "query"),
    [
        (("U: 京都駅まで", call("taxi", to="京都駅", time="18時")), "タクシーを京都駅まで18時にお願いします"),
        (
            ("U: From Yew Mill to Alder Court", {"taxi-departure": "Yew Mill", "taxi-destination": "Alder Court"}),
            "A taxi from Alder Court to Yew Mill.",
        ),
    ],
)
def test_neither_the_query_itself_nor_its_repair_is_planted(turn, query):
    item = prepared("taxi_single", turn)
    assert {query, "A taxi from Yew Mill to Alder Court."}.isdisjoint(planted(item.check(query), query, [], "", 4))


@pytest.mark.parametrize(
    ("results", "fails"),
    [
        ([], False),
        ([True, False] * 3, False),
        ([True, False, False], True),
        ([True] * 60 + [False] * 8, False),
        ([True] * 60 + [False] * 9, True),
    ],
)
def test_a_judge_fails_if_it_passes_most_in_all_or_of_late(results, fails):
    assert judge_fails(results) == fails

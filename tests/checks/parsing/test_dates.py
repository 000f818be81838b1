import pytest

from tests.support.dialogues import task_with

DATED = task_with(slots={"day": "date", "at": "time"})


@pytest.mark.parametrize(
    ("said", "written", "same"),
    [
        ("March 3rd", "on the third of March", True),
        ("March 3rd", "on March 3", True),
        ("March 3rd", "on 3 March", True),
        ("March 3", "on March 3rd", True),
        ("the 3rd of this month", "on the 3rd", True),
        ("Monday next week", "next Monday", True),
        ("this Saturday", "on Saturday", True),
        ("the day after tomorrow", "for the day after tomorrow", True),
        ("this weekend", "for the weekend", True),
        ("March 3rd", "on April 3rd", False),
        ("March 3rd", "in March, for 3 people", False),
        ("the 3rd", "for 3 people", False),
        ("the 1st", "with the first option", False),
        ("the 3rd of this month", "on the 3rd of next month", False),
        ("this Saturday", "next Saturday", False),
        ("next Saturday", "on Saturday", False),
        ("the day after tomorrow", "tomorrow", False),
        ("tomorrow", "for the day after tomorrow", False),
    ],
)
def test_a_date_is_compared_whatever_its_wording(prepare, said, written, same):
    item = prepare(DATED, (f"U: Book a visit for 3 people, {said}.", {"day": said}))
    assert item.check(f"Book a visit {written}.").ok == same


def test_a_day_that_nobody_gave_is_invented_though_its_word_is_common(prepare, kinds):
    item = prepare(DATED, ("U: Book a visit at 15:00.", {"at": "15:00"}))
    assert kinds(item, "Book a visit on the 2nd at 15:00.") == {"invented"}
    assert item.check("Book the first available visit at 15:00.").ok


@pytest.mark.parametrize(
    ("said", "meant"),
    [("quarter to 12 in the morning", "11:45"), ("quarter to 12 at night", "23:45"), ("11 in the morning", "11:00")],
)
def test_times_of_the_morning(prepare, said, meant):
    item = prepare(DATED, (f"U: How about {said}?", {"at": said}))
    assert [(slot.value, slot.required) for slot in item.arguments] == [(meant, True)]


@pytest.mark.parametrize(
    "wording",
    [
        "from {} to {}",
        "from {} through {}",
        "between {} and {}",
        "checking in on {} and checking out on {}",
        "arriving {} and departing {}",
        "with a {} check-in and a {} check-out",
    ],
)
def test_the_ends_of_a_stay_keep_their_places(prepare, kinds, wording):
    item = prepare(
        "hotels",
        ("U: A house until May 9th.", {"check_out_date": "May 9th"}),
        ("U: Change the check-in to May 4th.", {"check_in_date": "May 4th"}),
    )
    assert item.check(f"Book a house {wording.format('May 4', 'May 9')}.").ok
    assert kinds(item, f"Book a house {wording.format('May 9', 'May 4')}.") == {"swapped"}


@pytest.mark.parametrize(
    "wording",
    [
        "leaving on May 4th at {} and returning on May 9th, leaving at {}",
        "from May 4th to May 9th, leaving at {} for the outbound flight and at {} for the return",
    ],
)
def test_a_time_goes_with_its_leg(prepare, kinds, wording):
    item = prepare(
        "flights",
        ("U: A flight on May 4th at 8 am.", {"departure_date": "May 4th", "outbound_departure_time": "8 am"}),
        ("U: Back on May 9th at 5 pm.", {"return_date": "May 9th", "inbound_departure_time": "5 pm"}),
    )
    assert item.check(f"Book a round trip {wording.format('8 am', '5 pm')}.").ok
    assert kinds(item, f"Book a round trip {wording.format('5 pm', '8 am')}.") == {"swapped"}


def test_a_round_trip_needs_a_date_of_return(prepare, kinds):
    item = prepare("flights", ("U: A flight on May 4th.", {"departure_date": "May 4th"}))
    assert kinds(item, "Book a round trip on May 4th.") == {"invented"}


def test_the_users_words_overrule_dates_annotated_the_wrong_way_round(prepare):
    item = prepare(
        "hotels",
        ("U: Check in on the 13th, check out on the 2nd.", {"check_in_date": "the 2nd", "check_out_date": "the 13th"}),
    )
    assert {slot.slot: slot.text for slot in item.arguments} == {
        "check_in_date": "the 13th",
        "check_out_date": "the 2nd",
    }


def test_days_that_share_a_month(prepare):
    item = prepare(DATED, ("U: What is on the 12th of May, and on May 11th?", {"day": "12th of May"}))
    assert item.check("Show me what is on May 11th and 12th.").ok


def test_one_weekday_is_no_slip_for_another(prepare):
    item = prepare(DATED, ("U: A visit on Tuesday.", {"day": "Tuesday"}))
    assert not item.check("Book a visit on Thursday.").ok

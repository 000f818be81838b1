"""A dialogue is read in the order in which it was said, or not at all."""

import random
from datetime import datetime, timedelta

import pytest

WRITTEN = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%S+02:00",
    "%Y/%m/%d %H:%M:%S UTC",
    "%d/%m/%Y %H:%M:%S",
    "%m/%d/%y %I:%M:%S %p",
    "%d.%m.%Y %H.%M.%S",
    "[%d/%m/%y, %H:%M:%S]",
    "%b %d, %Y at %I:%M:%S%p EST",
    "%a, %d %B %Y %H:%M:%S -0500",
    "%Y年%m月%d日 %H:%M:%S",
    "%H:%M:%S",
    "%I:%M:%S %p",
    "%s",
]


def table(rows, heading="timestamp"):
    return "\n".join(
        [f"chat_id,{heading},role,text", *(f'{name},"{time}",{side},{text}' for name, time, side, text in rows)]
    )


def chat(times, name="c"):
    return [(name, time, ("user", "agent")[at % 2], at) for at, time in enumerate(times)]


def in_order(count):
    return list(map(str, range(count)))


def chats(chance, written, gaps):
    """Each begins shortly before noon or midnight, on a day that reads one way only."""
    found = []
    for name in range(12):
        moments = [datetime(2027, 5, chance.randint(14, 27), chance.choice([11, 23]), 57)]
        for _ in range(chance.randint(3, 9)):
            moments.append(moments[-1] + timedelta(seconds=chance.choice(gaps)))
        found.append(chat([moment.strftime(written) for moment in moments], str(name)))
    return found


def expected(dialogues):
    return {rows[0][0]: in_order(len(rows)) for rows in dialogues}


@pytest.mark.parametrize("written", WRITTEN)
@pytest.mark.parametrize("direction", [1, -1])
def test_ties_follow_the_file_whichever_way_it_runs(said, written, direction):
    dialogues = chats(random.Random(written), written, [0, 0, 60, 120])
    dialogues.append(chat([dialogues[0][0][1]] * 5, "tied"))
    assert dict(said(table([row for rows in dialogues for row in rows][::direction]), "a.csv")) == expected(dialogues)


@pytest.mark.parametrize("written", WRITTEN)
@pytest.mark.parametrize(
    "key", [lambda row: random.Random(str(row)).random(), lambda row: row[2]], ids=["shuffled", "by speaker"]
)
def test_distinct_times_decide_in_a_table_with_no_order_of_its_own(said, written, key):
    dialogues = chats(random.Random(written), written, range(1, 99))
    assert dict(said(table(sorted((row for rows in dialogues for row in rows), key=key)), "a.csv")) == expected(
        dialogues
    )


@pytest.mark.parametrize("seed", range(20))
def test_shuffled_ties_are_skipped_and_never_guessed(said, seed):
    chance = random.Random(seed)
    dialogues = chats(chance, WRITTEN[0], [0, 60, 60, 60, 60])
    rows = [row for rows in dialogues for row in rows]
    chance.shuffle(rows)
    found = dict(said(table(rows), "a.csv"))
    for rows in dialogues:
        name, tied = rows[0][0], len({row[1] for row in rows}) < len(rows)
        assert "one order" in found[name] if tied else found[name] == in_order(len(rows))


@pytest.mark.parametrize("seed", range(20))
def test_a_clock_that_slips_in_an_ordered_table_skips_that_dialogue(said, seed):
    chance = random.Random(seed)
    first, *others = chats(chance, "%s", range(1, 99))
    slip, by = chance.randrange(1, len(first)), chance.randrange(100, 3000)
    slipped = [(name, int(time) - by * (at >= slip), side, at) for name, time, side, at in first]
    rows = [row for rows in [slipped, *others] for row in rows][:: chance.choice([1, -1])]
    found = dict(said(table(rows), "a.csv"))
    assert "conflict" in found.pop("0")
    assert found == expected(others)


@pytest.mark.parametrize(
    "times",
    [
        [f"2026-10-25 {clock}" for clock in ("01:57", "01:58", "01:59", "01:00", "01:01")],
        [f"11/1/2026 1:{clock}" for clock in ("58 AM EDT", "59 AM EDT", "02 AM EST", "03 AM EST", "04 AM EST")],
        ["2026-10-25T02:59+02:00", "2026-10-25T02:00+01:00", "2026-10-25T02:01+01:00"],
        [f"20/6/2017 {clock}" for clock in ("11:59 a. m.", "12:00 p.\u202fm.", "1:02 p. m.")],
        ["3 mai 2027 9:59", "3 mai 2027 10:00", "3 mai 2027 10:01"],
    ],
)
@pytest.mark.parametrize("direction", [1, -1])
def test_clocks_that_go_back_and_local_habits_keep_their_order(said, times, direction):
    assert said(table(chat(times)[::direction]), "a.csv") == [("c", in_order(len(times)))]


def test_a_long_day_is_not_taken_for_a_night(said):
    assert said(table(chat(["08:00", "08:01", "21:00", "21:01"])), "a.csv") == [("c", in_order(4))]


@pytest.mark.parametrize("midnight", ["", " 00:00:00", "T00:00:00.000", " 12:00 AM"])
def test_a_column_of_days_goes_with_one_of_clock_times(said, midnight):
    saved = f"chat_id,date,time,role,text\nc,2027-05-15{midnight},09:00,user,1\nc,2027-05-14{midnight},10:00,user,0"
    assert said(saved, "a.csv") == [("c", in_order(2))]


def test_an_answer_follows_its_question_under_one_number(said):
    rows = [("c", at // 2, ("user", "agent")[at % 2], at) for at in (4, 5, 2, 3, 0, 1)]
    assert said(table(rows, "turn"), "a.csv") == [("c", in_order(6))]


def test_row_numbers_that_run_against_the_times_are_not_believed(said):
    saved = "index,chat_id,time,role,text\n0,c,10:02,user,2\n1,c,10:01,agent,1\n2,c,10:00,user,0"
    assert "numbers rise while its times fall" in said(saved, "a.csv")[0][1]
    assert said(saved, "a.csv", order="time") == [("c", in_order(3))]


@pytest.mark.parametrize(
    ("seconds", "direction"),
    [([0, 1, 2, 3], 1), ([3, 3, 1, 1], -1), ([5, 1, 9, 6], 1), ([4, 4, 4, 4], 1), ([5, 6, 1, 2, 3, 4], None)],
    ids=["oldest first", "newest first", "a clock a side", "tied", "conflict"],
)
def test_a_list_of_messages_runs_the_way_that_its_times_do(said, seconds, direction):
    messages = [
        {"role": side, "content": str(at), "created_at": 1_804_161_600 + time} for _, time, side, at in chat(seconds)
    ]
    ((_, found),) = said({"messages": messages})
    assert found == in_order(len(seconds))[::direction] if direction else "conflict" in found


def test_row_numbers_are_not_believed_in_short_dialogues_either(said):
    minutes = {"long": range(6), "short": [7, 7, 8, 8], "tied": [9, 9]}
    rows = [row for name, some in minutes.items() for row in chat([f"10:0{one}" for one in some], name)][::-1]
    numbered = (",".join(map(str, (at, *row))) for at, row in enumerate(rows))
    found = said("\n".join(["index,chat_id,time,role,text", *numbered]), "a.csv")
    assert ["numbers rise while its times fall" in reason for _, reason in found] == [True] * 3

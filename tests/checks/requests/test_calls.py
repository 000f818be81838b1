"""Gold from a log's tool calls."""

from datetime import date

import pytest

from tests.support.dialogues import call, gold, task_with, turn
from toqb_ray.corpora.dialogue import Dialogue

BARE = task_with()
BOOK = {
    "name": "book",
    "input_schema": {
        "type": "object",
        "properties": {"size": {"type": "integer"}, "room": {"enum": ["bar", "garden"]}},
    },
}


@pytest.mark.parametrize(
    ("said", "value", "written"),
    [
        ("for 3 people", 3, "for three"),
        ("on 12/29/19", "2019-12-29", "on December 29, 2019"),
        ("on 2019-12-29", "2019-12-29", "on the 29th of December 2019"),
        ("on (746) 555-0123", "+17465550123", "on 746-555-0123"),
        ("at 3 pm", "2027-01-02T15:00:00", "at 15:00"),
        ("by Calvin Klein", "calvin_klein", "by Calvin Klein"),
        ("with two day shipping", "two_day", "with 2-day shipping"),
    ],
)
def test_a_value_is_gold_in_the_tools_own_form_however_the_query_puts_it(prepare, said, value, written):
    verdict = prepare(BARE, (f"U: Book it {said}.", call("book", it=value))).check(f"Book it {written}.")
    assert (verdict.faults, gold(verdict.without_inferred())) == ((), [{"name": "book", "arguments": {"it": value}}])


def test_nested_arguments_keep_their_shape_and_each_has_its_evidence(prepare):
    items = [{"dish": "soup", "count": 2}, {"dish": "flan", "count": 3}]
    item = prepare(BARE, "U: Two bowls of soup.", "S: More?", ("U: And 3 flans.", call("order", items=items)))
    assert gold(item.check("I'd like 2 bowls of soup and three flans."))[0]["arguments"] == {"items": items}
    quotes = [item.conversation.quote(one.evidence) for one in item.arguments]
    assert quotes == ["soup", "Two", "flans", "3"]


def test_an_internal_id_counts_neither_way_and_an_inference_is_gold_only_for_a_judge(prepare):
    verdict = prepare(BARE, ("U: Rush my lamp.", call("ship", item="lamp", user_id="u_9931", rush=True))).check(
        "Rush my lamp."
    )
    assert (verdict.ok, gold(verdict)[0]["arguments"]) == (True, {"item": "lamp", "rush": True})
    alone = verdict.without_inferred()
    assert (gold(alone)[0]["arguments"], alone.unchecked) == ({"item": "lamp"}, ("ship.user_id", "ship.rush"))


def test_a_corrected_call_replaces_the_first_and_another_request_joins_it(prepare):
    first = ("U: Book flight 630.", call("book", flight=630))
    corrected = prepare(BARE, first, "S: Done.", ("U: Sorry, I meant 947.", call("book", flight=947)))
    assert gold(corrected.check("Book flight 947.")) == [{"name": "book", "arguments": {"flight": 947}}]
    assert corrected.check("Book flight 630.").refuted
    both = prepare(BARE, first, "S: Done.", ("U: Also 947.", call("book", flight=947)))
    assert [one["arguments"]["flight"] for one in gold(both.check("Book flights 630 and 947."))] == [630, 947]


def test_with_tools_a_call_is_typed_and_what_they_do_not_take_is_no_gold(prepare):
    calls = call("look_up", name="Ana"), call("book", size="3", room="cellar", colour="red")
    verdict = prepare(task_with(tools=[BOOK]), ("U: Ana here, a red cellar table for 3.", *calls)).check("Book for 3.")
    assert (gold(verdict), verdict.unchecked) == (
        [{"name": "book", "arguments": {"size": 3}}],
        ("book.room", "book.colour"),
    )


@pytest.mark.parametrize(("own", "domains"), [(date(2027, 3, 5), None), (None, "2027-03-05")])
def test_the_dialogues_date_or_else_the_domains_says_which_day_tomorrow_is(own, domains):
    source = Dialogue("d", (turn(("U: Book it for tomorrow.", call("book", day="2027-03-06"))),), today=own)
    item = task_with(today=domains).prepare(source)
    assert [item.check(f"Book it for {day}.").ok for day in ("tomorrow", "March 6th", "today")] == [True, True, False]

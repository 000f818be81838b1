"""Gold that a model finds in a bare log, and what code checks of it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.dialogues import gold, prepared, task_with

PROPERTIES = {
    "time": {"type": "string"},
    "day": {"type": "string"},
    "size": {"type": "integer"},
    "member": {"type": "string"},
    "room": {"type": "string", "enum": ["bar", "garden"]},
    "extras": {"type": "array", "items": {"type": "string"}},
}
TASK = task_with(
    tools=[{"name": "book", "parameters": {"type": "object", "properties": PROPERTIES}}], today="2027-03-01"
)
CHAT = prepared(
    TASK,
    "U: A table for four in the Garden next Friday, with candles and cake. Member KX20417.",
    "S: 7 pm is full. Shall I book 8 pm?",
    "U: Yes",
)
QUERY = "Book a garden table for 4 next Friday at 8 pm, with candles and cake, for member KX20417."
RIGHT = [
    ("size", "4", 1, "for four"),
    ("room", "Garden", 1, "the Garden"),
    ("time", "20:00", 2, "8 pm"),
    ("member", "KX20417", 1, "KX20417"),
    ("extras", "candles", 1, "candles"),
    ("extras", "cake", 1, "cake"),
    ("day", "2027-03-12", 1, "next Friday"),
]


def reply(arguments=RIGHT, query=QUERY, tool="book"):
    listed = [dict(zip(("name", "value", "turn", "quote"), one, strict=True)) for one in arguments]
    return json.dumps({"calls": [{"name": tool, "arguments": listed}], "query": query})


def changed(name, **changes):
    fields = [dict(zip(("name", "value", "turn", "quote"), one, strict=True)) for one in RIGHT]
    return [tuple((one | changes if one["name"] == name else one).values()) for one in fields]


def test_the_gold_is_in_the_tools_types_and_a_worked_out_date_waits_for_the_judge():
    verdict = CHAT.check(f"Here you are:\n```json\n{reply()}\n```")
    sure = {"size": 4, "room": "garden", "time": "20:00", "member": "KX20417", "extras": ["candles", "cake"]}
    assert (verdict.query, verdict.faults, gold(verdict)[0]["arguments"]) == (QUERY, (), sure | {"day": "2027-03-12"})
    alone = verdict.without_inferred()
    assert (gold(alone)[0]["arguments"], alone.unchecked) == (sure, ("book.day",))
    assert not CHAT.check(reply(query=QUERY.replace(" next Friday", ""))).ok


def test_a_quote_is_tied_to_the_turn_that_has_it_though_the_model_miscounts():
    evidence = next(one.evidence for one in CHAT.check(reply(changed("time", turn=3))).arguments if one.kind == "time")
    assert (evidence.turn, CHAT.conversation.quote(evidence)) == (1, "8 pm")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (reply(changed("size", quote="party of four")), "is in no turn"),
        (reply(changed("time", quote="7 pm")), "but its quote is '7 pm'"),
        (reply(changed("member", value="KX20471")), "but its quote is 'KX20417'"),
        (reply(changed("size", value="several")), "is not of type 'integer'"),
        (reply(changed("room", value="cellar")), "is not one of"),
        (reply([*RIGHT, ("colour", "garden", 1, "Garden")]), "has no argument 'colour'"),
        (reply([*RIGHT, ("time", "19:00", 2, "7 pm")]), "twice"),
        (reply(tool="reserve"), "no tool 'reserve'"),
        (reply()[:-1], "not the JSON object"),
    ],
)
def test_a_false_quote_a_value_against_its_quote_or_a_call_against_its_tool_is_a_certain_fault(text, problem):
    assert any(problem in fault.detail and fault.certain for fault in CHAT.check(text).faults)


def test_no_calls_are_gold_where_no_tool_serves_and_an_empty_query_is_not_taken_on_trust():
    item = prepared(TASK, "U: Do you sell gift cards?")
    unserved = item.check('{"calls": [], "query": "Do you sell gift cards?"}')
    nothing = item.check('{"calls": [], "query": ""}')
    assert [(one.ok, one.query, one.calls) for one in (unserved, nothing)] == [
        (True, "Do you sell gift cards?", ()),
        (False, "", None),
    ]


def test_a_reply_in_plain_text_is_a_query_that_still_lacks_its_gold():
    assert CHAT.check(QUERY).calls is None
    with_calls, faults = CHAT.with_extraction(reply(query=None))
    assert (faults, with_calls.check(QUERY).slots) == ([], CHAT.check(reply()).slots)


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=4,
)
names = st.sampled_from([*PROPERTIES, "", ".", "0", "extras.0", "extras.1.x", "time.0", "size[2]"])
arguments = st.lists(
    st.tuples(names, values, st.integers(-2, 9), st.sampled_from(["", "four", "8 pm", "Yes", "(", "Friday"])),
    max_size=4,
)


@given(arguments, st.sampled_from([TASK, task_with()]))
def test_no_reply_raises_and_gold_is_always_json(listed, task):
    verdict = task.prepare(CHAT.source).check(reply(listed))
    assert all(isinstance(one["arguments"], dict) for one in json.loads(json.dumps(gold(verdict))) or ())

"""Answers that are nearly right, and gates that would nearly pass."""

import json

import pytest

from tests.evaluation.test_calls import call, gold
from toqb_ray.checks.compiled import CompiledRules
from toqb_ray.engine.commands.evaluate import _check_tools_are_named
from toqb_ray.errors import UsageError
from toqb_ray.evaluation.answers import MissingAnswer, Prediction, from_values
from toqb_ray.evaluation.cases import CaseScorer
from toqb_ray.evaluation.dataset import EvalSet, Question
from toqb_ray.evaluation.gold import Gold, gold_of
from toqb_ray.evaluation.predictions import read_predictions
from toqb_ray.evaluation.results.evaluation import Evaluation
from toqb_ray.evaluation.results.gate import Baseline
from toqb_ray.evaluation.results.scores import result_of
from toqb_ray.evaluation.scoring import score
from toqb_ray.tasks.dialogues.domain import DialogueDomain

PROPERTIES = {
    "job": {"enum": ["tuning", "strings"]},
    "sauce": {"enum": ["none", "any", "hot"]},
    "size": {"enum": ["small", None]},
    "gift": {"type": "boolean"},
    "quantity": {"type": "integer", "default": 1},
    "session_id": {"type": "string"},
}
TOOLS = [
    {"name": "ask", "parameters": {"type": "object", "properties": PROPERTIES}},
    {"name": "book", "parameters": {"type": "object", "properties": PROPERTIES, "required": ["job", "session_id"]}},
]
SCORER, DOMAIN = CaseScorer({"name": "d", "tools": TOOLS}), DialogueDomain(name="d", tools=TOOLS)


def verdicts(tool, arguments, given, query="", optional=()):
    """As a call, and as slots."""
    own = gold(call(tool, **arguments), optional=optional, query=query)
    row = {"calls": json.dumps(own["calls"]), "slots": own["slots"], "intent": tool, "query": query, "tools": None}
    as_slots = from_values({f"{tool}.{name}": value for name, value in given.items()}, tool)
    typed = gold_of(row | {"unchecked": [], "logged_calls": [], "annotations": []}, None)
    return {SCORER.score(own, [call(tool, **given)])[0], score(typed, as_slots, CompiledRules(DOMAIN)).right}


@pytest.mark.parametrize(
    ("tool", "query", "left_out", "changed"),
    [
        ("book", "My piano needs tuning.", False, False),
        ("ask", "My piano needs tuning.", True, False),
        ("book", "My piano sounds flat.", True, True),
        ("book", "It is not tuning that I need.", True, True),
    ],
)
def test_an_optional_value_counts_once_the_query_states_it(tool, query, left_out, changed):
    found = [verdicts(tool, {"job": "tuning"}, one, query, ["tuning"]) for one in ({}, {"job": "strings"})]
    assert found == [{left_out}, {changed}]
    assert verdicts(tool, {"job": "tuning"}, {"job": "Tuning"}, query, ["tuning"]) == {True}


@pytest.mark.parametrize("value", ["Yew Mill", "ZX-4471", "19:30", "Unit 4, 18 Yew Road, Alderby, AB1 2CD", ["jam"]])
def test_a_stated_optional_value_of_any_kind_may_not_be_changed(value):
    text = value[0] if isinstance(value, list) else value
    assert verdicts("ask", {"x": value}, {"x": "Zanzibar"}, f"Make it {text}, please.", [text]) == {False}
    assert verdicts("ask", {"x": value}, {"x": "Zanzibar"}, "Go ahead.", [text]) == {True}


@pytest.mark.parametrize(
    ("name", "value", "query", "same", "different"),
    [
        ("x", "from savings to checking", "", "savings to checking", "from checking to savings"),
        ("x", "turn on", "", "Turn on.", "turn off|turn"),
        ("x", "terrace", "", "on the terrace", "off the terrace"),
        ("x", "unit 7, 396 Yew Road", "", "Unit 7 396 Yew Road", "unit 396, 7 Yew Road"),
        ("x", "1 Mill Road", "", "1 mill road.", "Mill Road"),
        ("x", "/a/b.txt", "", "/A/B.txt", "/b/a.txt"),
        ("destination", "Flat 2, 14 Mill Road", "To Flat 2, 14 Mill Road.", "Flat 2 14 Mill Road", "Flat 2"),
        ("x", "Smith, John", "Look up Smith, John.", "smith john", "Smith"),
        ("x", "Portland, OR", "To Portland, OR.", "portland", "Portland, ME"),
        ("city", "Paris, France", "To Paris, France.", "Paris", "France"),
        ("x", "C++", "", "c++", "C#|C"),
        ("x", "A+", "", "a+", "A-|A"),
        ("x", "Galaxy S24+", "", "galaxy s24+", "Galaxy S24"),
        ("x", "2+3", "", "2 + 3", "2*3|2-3"),
        ("x", "William", "Find William's order.", "william", "Williams"),
        ("x", "Yew Gardens", "To Yew Garden.", "Yew Garden", "Yew Gardening"),
        ("x", "2027-03-06T15:00:00+01:00", "", "2027-03-06T14:00Z|2027-03-06T15:00", "2027-03-06T15:00:00-08:00"),
        ("x", "15:00", "At 3 pm.", "3 pm", "before 15:00|after 3 pm|15:00 or later"),
        ("x", "15:00", "Leave after 3 pm, arrive by 5 pm.", "after 15:00", "before 15:00"),
        ("x", "2027-03-06", "", "March 6", "the day before March 6|2027-03-06/2027-03-09"),
        ("x", "$120", "Send $120.", "120", "under $120|<120|$120+|up to $120"),
        ("x", "$120", "No more than $120.", "under $120|up to $120", "over $120"),
        ("x", 120, "Make it 120.", "120.0", "120k|120%|120 million"),
        ("x", 20, "Tip 20 percent.", "20%", "20 million"),
        ("sauce", "none", "", "None", "any|unknown|dontcare|"),
    ],
)
def test_what_tells_two_values_apart_counts(name, value, query, same, different):
    own = gold(call("ask", **{name: value}), query=query)
    answers = f"{same}|{different}".split("|")
    assert [one for one in answers if SCORER.score(own, [call("ask", **{name: one})])[0]] == same.split("|")


def test_the_day_after_tomorrow_is_no_bound():
    own = gold(call("ask", day="2027-03-06")) | {"today": "2027-03-04"}
    assert SCORER.score(own, [call("ask", day="the day after tomorrow")]) == (True, "")


@pytest.mark.parametrize(
    ("more_gold", "more_given", "right"),
    [
        ({}, {"sauce": "any"}, False),
        ({"sauce": "none"}, {}, False),
        ({"sauce": "none"}, {"sauce": "none"}, True),
        ({}, {"size": "none"}, True),
        ({}, {"gift": 0}, True),
        ({}, {"gift": "no"}, True),
        ({"gift": False}, {}, True),
        ({"gift": True}, {}, False),
        ({}, {"bogus": False}, False),
        ({}, {"Quantity": 1, "sessionId": "s1"}, True),
        ({}, {"Quantity": 2}, False),
    ],
)
def test_the_schema_says_what_is_a_value_a_flag_and_an_argument(more_gold, more_given, right):
    assert verdicts("book", {"job": "tuning"} | more_gold, {"job": "tuning"} | more_given) == {right}


def unserved(count):
    return EvalSet(DOMAIN, [Question(f"q{n}", f"q{n}", "", (), Gold(calls=(), query=f"Hm {n}")) for n in range(count)])


@pytest.mark.parametrize(
    ("row", "answered"),
    [
        ({"tool_calls": [], "error": "timeout"}, False),
        ({"tool_calls": "[]", "finish_reason": "length"}, False),
        ({"tool_calls": {"choices": [{"message": {"content": ""}, "finish_reason": "length"}]}}, False),
        ({"tool_calls": {"role": "assistant", "content": [], "stop_reason": "max_tokens"}}, False),
        ({"tool_calls": " "}, False),
        ({"tool_calls": '[{"name": "ask"'}, False),
        ({"tool_calls": "[ask(job='tuning')]"}, False),
        ({"tool_calls": {"choices": [{"message": {"content": "No."}, "finish_reason": "stop"}]}}, True),
        ({"tool_calls": [], "error": ""}, True),
        ({"tool_calls": "Sorry, I cannot."}, True),
        ({"tool_calls": "[Bot] Sorry."}, True),
        ({"tool_calls": "[Help](/help) has more."}, True),
    ],
)
def test_words_are_no_call_and_a_failure_is_no_answer(row, answered):
    own = unserved(2)
    answers, _ = read_predictions([{"id": "q0"} | row, {"id": "q1", "tool_calls": []}], [own], False, print)
    scored = result_of(own, answers["d"]).queries.rows[0].score
    assert (scored.answered, scored.right) == (answered, answered)


@pytest.mark.parametrize(("scored", "answered"), [(4, 0), (4, 1), (1, 1), (4, 2)])
def test_a_baseline_needs_answers_to_half_of_the_queries(tmp_path, scored, answered):
    answers = {f"q{n}": Prediction(calls=()) if n < answered else MissingAnswer("down") for n in range(scored)}
    earlier = Evaluation("v1", {"d": result_of(unserved(scored), answers)}, failures={"d": []})
    (file := tmp_path / "base.json").write_text(json.dumps(earlier.scores))
    if answered < 2:
        with pytest.raises(UsageError, match="needs half of the 4"):
            Baseline(str(file), [unserved(4)])
    else:
        change = Baseline(str(file), [unserved(4)]).change(result_of(unserved(4), {}))
        assert (change.compared, change.only_now, change.before) == (2, 2, 1)


def test_values_alone_are_held_to_a_gate_only_where_there_is_one_tool():
    several, answer = unserved(1), Prediction((("ask.job", "tuning"),))
    with pytest.raises(UsageError, match="several tools"):
        _check_tools_are_named({"d": {"q0": answer}}, [several])
    _check_tools_are_named({"d": {"q0": Prediction(answer.slots, "ask")}}, [several])
    _check_tools_are_named({"d": {"q0": answer}}, [EvalSet(DialogueDomain(name="d", tools=TOOLS[:1]), several.queries)])

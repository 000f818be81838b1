import json
import random
import subprocess
import sys
from itertools import permutations

import msgspec
import pytest
from openai.types.chat import ChatCompletionMessage

from tests.support.product import needs_corpora
from tests.tasks.test_built_in_domains import OF_DIALOGUE_CORPORA, sample_of
from toqb_ray.checks.values.days import days_in
from toqb_ray.checks.verdict import leaves
from toqb_ray.evaluation.answers import ToolCall
from toqb_ray.evaluation.cases import CaseScorer, cases_of
from toqb_ray.evaluation.gold import Gold, gold_of
from toqb_ray.evaluation.tools import tools_to_offer
from toqb_ray.store.dataset import Dataset
from toqb_ray.tasks.dialogues.domain import DialogueDomain
from toqb_ray.tasks.domain_files import built_in_domains, load_domain
from toqb_ray.tasks.kinds import task_for
from toqb_ray.tasks.rows import gold_columns
from toqb_ray.tasks.task import Skip

LINE = {"properties": {"dish": {"type": "string"}, "count": {"type": "integer"}, "size": {"default": "medium"}}}
ORDER = {
    "type": "object",
    "properties": {
        "lines": {"type": "array", "items": LINE},
        "speed": {"enum": ["delivery", "late delivery"], "default": "delivery"},
        "shop": {"type": "string"},
        "gift": {"type": "boolean"},
    },
    "required": ["shop"],
}
SCORER = CaseScorer({"name": "d", "tools": [{"name": "order", "parameters": ORDER}, {"name": "track"}]})
LINES = [{"dish": "taco", "count": 2}, {"dish": "soup", "count": 3}]


def call(name, /, **arguments):
    return {"name": name, "arguments": arguments}


def gold(*calls, optional=(), **columns):
    slots = [
        {"name": name, "value": str(value), "required": value not in optional}
        for one in calls
        for path, value in leaves(one["arguments"])
        for name in [".".join([one["name"], *(step for step in path if isinstance(step, str))])]
    ]
    return stored(
        {"calls": json.dumps(calls), "slots": slots, "intent": calls[-1]["name"] if calls else None} | columns
    )


def stored(columns, today=None):
    blank = {"unchecked": [], "query": "", "logged_calls": [], "annotations": [], "tools": None}
    return json.loads(msgspec.json.encode(gold_of(blank | columns, today)))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"lines": [{"count": "three", "dish": "Soup"}, {"dish": "tacos", "count": 2.0}]}, ""),
        ({"speed": "delivery", "gift": False, "note": None, "tags": []}, ""),
        ({"lines": [line | {"size": "medium"} for line in LINES]}, ""),
        ({"shop": "the one that a valid call has to name"}, ""),
        ({"speed": "late delivery"}, "order.speed is 'late delivery', which was not asked for"),
        ({"gift": True}, "order.gift is 'True', which was not asked for"),
        ({"lines": [{"dish": "taco", "count": 3}, {"dish": "soup", "count": 2}]}, "order.lines.dish is 'soup' and"),
        ({"lines": [*LINES, LINES[0]]}, "order.lines.dish is 'taco', which was not asked for"),
        ({"lines": LINES[0]}, "order.lines.dish lacks 'soup'"),
        ({"lines": "two tacos and three soups"}, "order.lines is 'two tacos"),
    ],
)
def test_nested_arguments_keep_their_members_together_and_defaults_count_neither_way(change, reason):
    right, why = SCORER.score(gold(call("order", lines=LINES)), [call("order", **{"lines": LINES} | change)])
    assert (right, bool(why)) == (not reason, bool(reason))
    assert why.startswith(reason) or "count" in why


def test_an_argument_at_its_default_may_be_left_out_and_another_option_is_another_value():
    usual, late = call("order", speed="delivery"), call("order", speed="late delivery")
    answers = [call("order")], [usual], [late]
    assert [SCORER.score(gold(usual), answer)[0] for answer in answers] == [True, True, False]
    assert [SCORER.score(gold(late), answer)[0] for answer in answers] == [False, False, True]


def test_calls_match_in_any_order_even_where_the_first_fit_is_the_wrong_one():
    loose, strict = call("track", city="Leeds", day="Monday"), call("track", city="Leeds", day="Friday")
    own = gold(loose, strict, call("order"), optional=["Monday"])
    for answer in permutations([strict, call("track", city="Leeds", day="Sunday"), call("order")]):
        assert SCORER.score(own, answer) == (True, "")
    assert SCORER.score(own, [loose, loose, call("order")]) == (False, "track.day is 'Monday', not 'Friday'")
    assert SCORER.score(own, [loose, strict]) == (False, "does not call order")
    assert SCORER.score(own, [loose, strict, *[call("order")] * 2]) == (False, "calls order, which was not asked for")


def test_what_only_the_logged_call_knew_counts_neither_way():
    logged = [{"name": "track", "arguments": '{"city": "Leeds", "depot": 7}'}]
    own = gold(call("track", city="Leeds"), logged_calls=logged)
    assert [SCORER.score(own, [call("track", city="Leeds", **{key: 8})])[0] for key in ("depot", "van")] == [
        True,
        False,
    ]


def test_a_query_that_no_tool_serves_is_right_only_with_an_answer_that_has_no_call():
    quiet = [[], "[]", "Sorry, I cannot.", {"role": "assistant", "content": "No.", "tool_calls": None}]
    broken = [None, [call("track")], "[{", {"error": "down"}, {"choices": []}, [1], 7, {"a": object()}, "[" * 9999]
    assert [SCORER.score(gold(), answer)[0] for answer in quiet + broken] == [True] * 4 + [False] * 9


OPENAI = [{"id": "1", "type": "function", "function": {"name": "track", "arguments": '{"city": "Leeds"}'}}]


@pytest.mark.parametrize(
    "answer",
    [
        OPENAI,
        json.dumps(OPENAI),
        call("track", city="Leeds"),
        [call("track", city="Leeds") | {"output": "On its way."}],
        {"choices": [{"message": {"role": "assistant", "content": None, "tool_calls": OPENAI}}]},
        ChatCompletionMessage(role="assistant", tool_calls=OPENAI),
        {
            "content": [
                {"type": "text", "text": "Hm."},
                {"type": "tool_use", "name": "track", "input": {"city": "Leeds"}},
            ]
        },
        {"error": None, "output": [{"type": "reasoning"}, {"type": "function_call", **OPENAI[0]["function"]}]},
        {"candidates": [{"content": {"parts": [{"functionCall": {"name": "track", "args": {"city": "Leeds"}}}]}}]},
    ],
)
def test_calls_are_read_as_each_vendor_writes_them(answer):
    assert SCORER.score(gold(call("track", city="Leeds")), answer) == (True, "")
    assert SCORER.score(gold(call("track", city="York")), answer) == (False, "track.city is 'Leeds', not 'York'")


def test_tools_are_the_logs_with_what_more_the_gold_needs():
    logged = json.dumps([{"name": "track", "description": "Where?", "input_schema": {"type": "object"}}])
    calls = [ToolCall("track", {"id": 1}), ToolCall("order food", {"lines": LINES}), ToolCall("track", {"id": 1.5})]
    order, track = (one["function"] for one in tools_to_offer(DialogueDomain(name="d"), [logged], calls))
    assert (track["description"], track["parameters"]["properties"]) == ("Where?", {"id": {"type": "number"}})
    line = order["parameters"]["properties"]["lines"]["items"]["properties"]
    assert (order["name"], line) == ("order_food", {"count": {"type": "integer"}, "dish": {"type": "string"}})


def test_the_scorer_needs_neither_ray_nor_polars():
    code = "import sys, toqb_ray.evaluation.cases; sys.exit(bool({'ray', 'polars'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def respelled(value, slot, task, today, rng):
    """In other words, and with its keys and members in another order."""
    if isinstance(value, dict):
        keys = rng.sample(list(value), len(value))
        return {key: respelled(value[key], f"{slot}.{key}".lstrip("."), task, today, rng) for key in keys}
    if isinstance(value, list):
        return [respelled(one, slot, task, today, rng) for one in rng.sample(value, len(value))]
    if not isinstance(value, str):
        return rng.choice(
            [int(value), "yes" if value else "no"] if isinstance(value, bool) else [str(value), value * 1.0]
        )
    kind, (hour, _, minute) = task.rules.type_of(slot, value).kind, value.partition(":")
    if kind == "time" and len(hour) == len(minute) == 2:
        return rng.choice([f"2027-01-02T{value}:00", f"{int(hour) % 12 or 12}:{minute} {'ap'[int(hour) >= 12]}.m."])
    if kind == "date" and (days := days_in(value, task.rules.parse(f"on {value}"))) and days[0].dates(today):
        return format(min(days[0].dates(today)), rng.choice(["%Y-%m-%d", "%B %d, %Y"]))
    return rng.choice([value.upper(), f" {value.title()} "])


def changed(calls, at, path, other):
    calls = json.loads(json.dumps(calls))
    holder = calls[at]["arguments"]
    for step in path[:-1]:
        holder = holder[step]
    holder[path[-1]] = other
    return calls


def assert_only_its_gold_is_right(task, own):
    """Returns how many values were changed."""
    scorer, rng, calls, count = CaseScorer(task.definition), random.Random(0), own["calls"], 0
    today = msgspec.convert(own, Gold).today
    slots = {(one["name"], one["required"]) for one in own.get("slots", ())}
    assert scorer.score(own, calls) == (True, "")
    for _ in range(3):
        answer = [
            call(one["name"], **respelled(one["arguments"], one["name"] * own.get("prefixed", 0), task, today, rng))
            for one in rng.sample(calls, len(calls))
        ]
        assert scorer.score(own, answer) == (True, ""), answer
    assert not scorer.score(own, [*calls, call("another")])[0]
    for at, one in enumerate(calls):
        assert not scorer.score(own, [*calls[:at], one | {"name": "another"}, *calls[at + 1 :]])[0]
        for path, value in leaves(one["arguments"]):
            name = ".".join([one["name"]] * own.get("prefixed", 0) + [step for step in path if isinstance(step, str)])
            if (name, False) not in slots:
                near = [f"not {value}", f"{value} or Zanzibar 9"] if isinstance(value, str) else [value + 1, -value - 1]
                for other in [not value] if isinstance(value, bool) else ["Zanzibar", *near]:
                    assert not scorer.score(own, changed(calls, at, path, other))[0], (value, other)
                    count += 1
    return count


@pytest.mark.parametrize("name", built_in_domains())
def test_in_every_domain_an_examples_gold_is_right_in_any_spelling_and_wrong_with_one_change(name):
    task = task_for(load_domain(name))
    assert_only_their_gold_is_right(task, [(task.source_of(one), one.query) for one in task.domain.examples])


@needs_corpora
@pytest.mark.parametrize("name", OF_DIALOGUE_CORPORA)
def test_in_every_corpus_a_rows_gold_is_right_in_any_spelling_and_wrong_with_one_change(name):
    task = task_for(load_domain(name))
    sources = sample_of(task.domain, 12)
    said = (" ".join(turn.text for turn in one.turns if turn.speaker == "user") for one in sources)
    assert_only_their_gold_is_right(task, zip(sources, said, strict=True))


def assert_only_their_gold_is_right(task, pairs):
    rows = 0
    for source, query in pairs:
        if not isinstance(prepared := task.prepare(source), Skip):
            columns = gold_columns(prepared.check(query, False)) | {"query": query}
            if columns["calls"]:
                rows += 1
                assert_only_its_gold_is_right(task, stored(columns, source.today or task.domain.today))
    if not rows:
        pytest.skip("they have no gold")


def test_in_the_chats_a_rows_gold_is_right_in_any_spelling_and_wrong_with_one_change(desk):
    dataset = Dataset.at(str(desk))
    task = task_for(DialogueDomain(**dataset.manifest.domains["desk"].definition))
    cases = json.loads(json.dumps(cases_of(dataset, "desk")))
    assert sum(assert_only_its_gold_is_right(task, case["gold"]) for case in cases) > 2 * len(cases)

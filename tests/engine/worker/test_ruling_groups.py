"""Several cases in one ruling."""

import json

import pytest

from tests.support.endpoint import cases_in, ruling
from tests.support.in_process import work
from toqb_ray.checks.judge.groups import split_rulings
from toqb_ray.checks.judge.ruling import read_ruling


def test_a_query_costs_at_most_1_3_requests_and_its_ruling_serves_any_later_group(tmp_path, endpoint):
    worked = work(tmp_path, endpoint, 300, judge="sim")
    assert (worked.queries.height, (bought := len(endpoint.calls)) <= 1.3 * 300) == (300, True)
    assert worked.tally.ledger.spend.requests == bought
    assert worked.tally.ledger.spend.tokens == sum(one.prompt_tokens + one.completion_tokens for one in endpoint.calls)
    again = work(tmp_path, endpoint, 300, judge="sim", cases_a_ruling=3)
    assert (again.queries.equals(worked.queries), len(endpoint.calls)) == (True, bought)


def test_groups_do_not_depend_on_which_answer_comes_first(tmp_path, endpoint):
    def groups(latency):
        endpoint.latency, endpoint.spread = latency, 1.5
        endpoint.calls.clear()
        work(tmp_path / str(latency), endpoint, 60, judge="sim", rpm=60_000)
        cases = (cases_in(call.body) for call in endpoint.calls if call.is_ruling)
        return sorted([case["messages"][1]["content"].partition("Query")[0] for case in some] for some in cases)

    assert groups(0) == groups(0.02)


def test_a_judge_that_cannot_rule_on_a_group_is_asked_about_each_case(tmp_path, endpoint):
    endpoint.rules_on_groups = False
    assert work(tmp_path, endpoint, 20, judge="sim").queries.height == 20


def entry(case, fault, reason="It is so."):
    return {"case": case, "reason": reason, "fault": fault, "calls": None}


@pytest.mark.parametrize(
    ("reply", "approved"),
    [
        (json.dumps({"rulings": [entry(2, "missing"), entry("1", "none")]}), [True, False]),
        (json.dumps([entry(1, "none"), entry(2, "none")]), [True, True]),
        (json.dumps({"rulings": [entry(1, "none"), entry(2, "none")]})[:-20], [True, None]),
        (json.dumps({"rulings": [entry(1, "none"), entry(1, "missing"), entry(2, "none"), "none"]}), [None, True]),
        (json.dumps({"rulings": [entry(0, "missing"), entry(1, "none")]}), [None, None]),
        (json.dumps({"rulings": [entry(1, "none"), entry(2, "none", "As told.")]}), [True, None]),
        (ruling("none"), [None, None]),
    ],
)
def test_only_a_clear_ruling_on_a_numbered_case_approves_it(reply, approved):
    shown = json.dumps(f"Reply {json.dumps(entry(2, 'none', 'As told.'))}")
    assert [
        one and one.fault is None for one in (read_ruling(text, "") for text in split_rulings(reply, 2, shown))
    ] == approved

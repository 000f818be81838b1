"""How a worker deals with endpoints, over real HTTP."""

import random
from collections import Counter

import pytest
from aiohttp import web

from tests.support.endpoint import Endpoint, error
from tests.support.in_process import work
from tests.support.rides import Ride, is_right
from toqb_ray.engine.worker import sender
from toqb_ray.llm.pacing import pacer

PRICE = {"input": 1, "output": 4}
FIRST = Ride.numbered(0)


def all_right(worked, count):
    rows = worked.queries.select("dialogue_id", "query").rows()
    return len(rows) == count and all(is_right(*row) for row in rows) and worked.rejected.is_empty()


def only_for_the_first_ride(respond):
    return lambda _, body: respond() if FIRST.origin in body["messages"][-1]["content"] else None


@pytest.mark.parametrize("n", ["honours", "ignores", "rejects", 4])
def test_eight_candidates_come_whatever_the_endpoint_does_with_n(tmp_path, endpoint, n):
    endpoint.n = n
    worked = work(tmp_path, endpoint, 40, candidates=8)
    assert all_right(worked, 40)
    assert set(Counter(worked.candidates["id"]).values()) == {8}
    assert endpoint.statuses[400] <= 24  # only the first few in flight meet the refusal


def test_auto_asks_for_one_candidate_where_one_will_do(tmp_path, endpoint):
    assert all_right(work(tmp_path, endpoint, 50), 50)
    assert [call.candidates for call in endpoint.calls] == [1] * 50


def test_auto_asks_for_more_at_once_in_a_domain_where_most_fail(tmp_path, endpoint):
    endpoint.wrong = 0.85
    work(tmp_path, endpoint, 200)
    first_calls = list({call.ride: call for call in reversed(endpoint.calls)}.values())
    assert sum(call.candidates > 1 for call in first_calls) > 100


def test_the_cap_tightens_to_what_answers_take(tmp_path, endpoint):
    assert all_right(work(tmp_path, endpoint, 300), 300)
    longest = max(call.completion_tokens for call in endpoint.calls)
    assert longest <= endpoint.calls[-1].body["max_tokens"] < 1.25 * longest < endpoint.calls[0].body["max_tokens"]


def test_a_reasoning_model_gets_room_to_think_and_the_parameters_that_it_takes(tmp_path, endpoint):
    endpoint.reasoning_tokens, endpoint.refuses, endpoint.n = 3000, ("max_tokens", "temperature"), "rejects"
    worked = work(tmp_path, endpoint, 200, temperature=0.7)
    assert all_right(worked, 200)
    assert set(worked.queries["attempts"]) == {1}
    assert len(endpoint.calls) < 300


def test_a_cut_off_answer_is_never_published(tmp_path, endpoint):
    worked = work(tmp_path, endpoint, 5, max_output_tokens=17, retries=1)
    assert worked.queries.is_empty()
    assert all("cut_off" in [fault["kind"] for fault in faults] for faults in worked.rejected["faults"].to_list())


def test_each_retry_changes_something_and_identical_repeats_end_early(tmp_path, endpoint):
    endpoint.write = lambda _: f"I need a taxi from {FIRST.origin} to {FIRST.destination}."
    worked = work(tmp_path, endpoint, 1)
    plain, more, named, restored, _ = endpoint.calls
    assert (more.prompt, more.candidates) == (plain.prompt, 2)
    assert named.prompt.startswith(plain.prompt)
    assert FIRST.time in named.prompt.removeprefix(plain.prompt)
    assert ["System: Where to?" in call.prompt for call in (named, restored)] == [False, True]
    assert worked.rejected.select("status", "attempts").rows() == [("unverified", 5)]
    assert worked.rejected["reason"][0].startswith("missing")


def test_ten_retries_are_the_most(tmp_path, endpoint):
    rng = random.Random(0)
    endpoint.write = lambda _: f"I need a taxi for {rng.random()} people."
    assert work(tmp_path, endpoint, 1, candidates=8).rejected["attempts"].to_list() == [11]
    assert len(endpoint.calls) == 11


def test_a_row_says_when_a_prompt_named_its_values(tmp_path, endpoint):
    endpoint.write = lambda body: None if "rejected" in body["messages"][-1]["content"] else "I need a taxi."
    assert work(tmp_path, endpoint, 1).queries.select("attempts", "slots_in_prompt").rows() == [(3, True)]


@pytest.mark.parametrize("candidates", ["auto", 3])
def test_stored_answers_are_not_bought_again_even_for_items_that_failed(tmp_path, endpoint, candidates):
    endpoint.wrong, endpoint.n = 0.9, "ignores"
    first = work(tmp_path, endpoint, 60, retries=2, candidates=candidates)
    bought = len(endpoint.calls)
    again = work(tmp_path, endpoint, 60, retries=2, candidates=candidates)
    assert (len(endpoint.calls), first.queries.is_empty(), first.rejected.is_empty()) == (bought, False, False)
    assert all(getattr(again, name).equals(getattr(first, name)) for name in ("queries", "rejected", "candidates"))
    assert work(tmp_path, endpoint, 60, retries=10, candidates=candidates).queries.height > first.queries.height


def test_throttling_costs_an_item_nothing(tmp_path, endpoint):
    refusals = iter(range(15))
    throttle = {"retry-after-ms": "5"}
    endpoint.intercept = only_for_the_first_ride(
        lambda: None if next(refusals, None) is None else error(503, "", throttle)
    )
    worked = work(tmp_path, endpoint, 300, retries=0, rpm=6000)
    assert all_right(worked, 300)
    assert worked.tally.throttled == 15


def test_an_item_that_the_endpoint_will_not_take_fails_alone(tmp_path, endpoint):
    endpoint.intercept = only_for_the_first_ride(lambda: error(400, "Too long", code="context_length_exceeded"))
    worked = work(tmp_path, endpoint, 10)
    assert (worked.queries.height, worked.to_retry, endpoint.statuses[400]) == (9, 0, 1)
    assert worked.rejected.select("status", "reason").rows() == [
        ("failed", "refused by the endpoint: HTTP 400: Too long")
    ]


def test_an_item_that_never_gets_an_answer_is_left_for_the_next_run(tmp_path, endpoint, monkeypatch):
    monkeypatch.setattr(sender, "_LONGEST_WAIT", 0.01)
    endpoint.intercept = only_for_the_first_ride(lambda: error(500))
    worked = work(tmp_path, endpoint, 10)
    assert (worked.queries.height, worked.to_retry, worked.rejected["status"].to_list()) == (9, 1, ["failed"])


def test_a_request_that_every_item_is_refused_for_stops_the_run(tmp_path, endpoint):
    endpoint.intercept = lambda *_: error(400, "No")
    worked = work(tmp_path, endpoint, 500)
    assert (worked.to_retry, endpoint.statuses[400] < 60) == (500, True)
    assert "HTTP 400: No" in worked.halt


@pytest.mark.parametrize("budget", [{"budget_usd": 0.01}, {"budget_tokens": 6000}])
def test_a_budget_holds_across_runs(tmp_path, endpoint, budget):
    def billed():
        prompt, completion = (
            sum(getattr(c, f"{kind}_tokens") for c in endpoint.calls) for kind in ("prompt", "completion")
        )
        return (prompt + 4 * completion) / 1e6 if "budget_usd" in budget else prompt + completion

    endpoint.latency, (cap,) = 0.02, budget.values()
    for _ in range(2):
        worked = work(tmp_path, endpoint, 200, price=PRICE, **budget)
        assert "budget" in worked.halt
        assert 0.85 * cap < billed() <= cap
        assert worked.queries.height == len(endpoint.calls)


def test_work_goes_to_each_endpoint_under_its_own_name_and_leaves_one_that_runs_dry(tmp_path, endpoint):
    with Endpoint(model="deployment") as other:
        other.intercept = lambda *_: error(429, type="insufficient_quota") if len(other.calls) >= 10 else None
        endpoints = [{"base_url": endpoint.url}, {"base_url": other.url, "model": "deployment"}]
        worked = work(tmp_path, None, 100, endpoints=endpoints)
    assert all_right(worked, 100)
    assert (len(endpoint.calls), len(other.calls), set(worked.queries["model"])) == (90, 10, {"sim"})


def test_a_higher_cap_gives_cut_off_items_another_chance(tmp_path, endpoint):
    assert work(tmp_path, endpoint, 3, max_output_tokens=8).queries.is_empty()
    assert all_right(work(tmp_path, endpoint, 3, max_output_tokens=500), 3)


def test_an_endpoint_that_ignores_n_is_soon_no_longer_charged_for_it(tmp_path, endpoint):
    endpoint.n = "ignores"
    work(tmp_path, endpoint, 20, candidates=8)
    assert sum("n" in call.body for call in endpoint.calls) < 30


def test_waiting_for_our_own_quota_is_not_a_stall(tmp_path, endpoint, monkeypatch):
    monkeypatch.setattr(pacer, "_LONG_SILENCE", 0.2)
    assert all_right(work(tmp_path, endpoint, 2, tpm=30_000, max_output_tokens=1000, patience=1.5), 2)


def test_an_empty_choice_is_a_candidate_with_a_fault(tmp_path, endpoint):
    endpoint.intercept = lambda *_: web.json_response({"choices": [{"message": {"content": None, "refusal": "No"}}]})
    assert work(tmp_path, endpoint, 1).rejected["status"].to_list() == ["unverified"]

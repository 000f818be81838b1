"""The judge in a run: its rulings, the faults planted for it, and what happens when it is no good."""

import json

import pytest

from tests.support.endpoint import Endpoint, judge_rides, query_in, ruling
from tests.support.in_process import ride_settings, work
from tests.support.product import Notes, assert_each_ride_has_one_right_query, table
from tests.support.rides import Ride, is_right
from toqb_ray.engine.run import run
from toqb_ray.exporting.card import dataset_card
from toqb_ray.store.dataset import Dataset

BY_DEFAULT = {"judge": None}
PLANTED_IN_30 = 8


def test_the_judge_can_reject_what_the_rules_pass_and_is_paid_once(tmp_path, endpoint):
    endpoint.judge = lambda body: judge_rides(body) if query_in(body).startswith("I ") else ruling("not_one_shot")
    worked = work(tmp_path, endpoint, 30, **BY_DEFAULT)
    assert all(
        is_right(*row) and row[1].startswith("I ") for row in worked.queries.select("dialogue_id", "query").rows()
    )
    assert worked.queries["verified_by"].to_list() == [["slots", "turns", "judge"]] * 30
    fault = {"kind": "not_one_shot", "detail": "The judge says: It is so.", "certain": False}
    assert [fault] in worked.candidates["faults"].to_list()
    assert all(fault["detail"] in call.prompt for call in endpoint.generations if "rejected" in call.prompt)
    bought = len(endpoint.calls)
    assert work(tmp_path, endpoint, 30, **BY_DEFAULT).queries.equals(worked.queries)
    assert len(endpoint.calls) == bought


def test_it_can_approve_what_they_doubt_and_never_sees_what_they_refute(tmp_path, endpoint):
    ride = Ride.numbered(0)
    refuted = ride.right_queries()[0].replace(ride.time, "03:05")
    doubted = ride.right_queries()[0].replace("a taxi", "a hackney carriage")
    answers = iter([refuted, doubted, doubted])
    endpoint.write, endpoint.judge = (
        lambda _: next(answers),
        lambda body: ruling("none" if query_in(body) == doubted else "missing"),
    )
    worked = work(tmp_path, endpoint, 1, **BY_DEFAULT)
    assert worked.queries.select("query", "verified_by").rows() == [(doubted, ["slots", "judge"])]
    assert refuted not in [query_in(call.body) for call in endpoint.rulings]
    assert '"03:05"' in endpoint.generations[1].prompt


def test_its_corrections_become_the_gold_and_a_wrong_one_is_put_to_it_again(tmp_path, endpoint):
    def correct(name):
        calls = [{"name": name, "arguments": json.dumps({"taxi-departure": Ride.numbered(0).origin})}]
        return lambda body: ruling(calls=calls) if "none" in judge_rides(body) else ruling("missing")

    endpoint.judge = correct("call_taxi_singletask")
    (row,) = work(tmp_path, endpoint, 1, **BY_DEFAULT).queries.to_dicts()
    assert json.loads(row["calls"]) == [
        {"name": row["intent"], "arguments": {"taxi-departure": Ride.numbered(0).origin}}
    ]
    assert [slot["name"] for slot in row["slots"]] == ["taxi-departure"]
    endpoint.judge = correct("teleport")
    assert work(tmp_path, endpoint, 1, judge="another", retries=1).rejected["reason"][0].startswith("wrong_gold")
    assert ("there is no tool 'teleport'" in endpoint.rulings[-1].prompt, len(endpoint.generations)) == (True, 1)


def test_an_empty_list_of_corrections_leaves_the_gold_alone(tmp_path, endpoint):
    endpoint.judge = lambda body: judge_rides(body).replace("null", "[]")
    assert [len(slots) for slots in work(tmp_path, endpoint, 3, **BY_DEFAULT).queries["slots"]] == [3] * 3


def test_one_unreadable_reply_loses_no_item(tmp_path, endpoint):
    endpoint.judge = lambda body: judge_rides(body) if len(body["messages"]) > 2 else "Hm."
    assert (work(tmp_path, endpoint, 3, **BY_DEFAULT).queries.height, len(endpoint.generations)) == (3, 3)


def test_adding_a_judge_pays_for_the_judge_alone(tmp_path, endpoint):
    work(tmp_path, endpoint, 30)
    with Endpoint() as other:
        assert work(tmp_path, endpoint, 30, judge={"model": "judge", "base_url": other.url}).queries.height == 30
    assert (len(endpoint.calls), len(other.rulings)) == (30, 30 + PLANTED_IN_30)


@pytest.mark.parametrize("reply", ["Hard to say.", "UNFAITHFUL", "{}", ""])
def test_a_reply_that_is_no_ruling_publishes_nothing_and_buys_no_more_rounds(tmp_path, endpoint, reply):
    endpoint.judge = lambda _: reply
    worked = work(tmp_path, endpoint, 1, candidates=4, **BY_DEFAULT)
    assert (worked.rejected["reason"][0].partition(":")[0], len(endpoint.generations)) == ("unjudged", 1)


def test_a_judge_on_the_runs_own_model_goes_by_the_endpoints_name_for_it(tmp_path, endpoint):
    endpoint.model = "deployment"
    endpoints = [{"base_url": endpoint.url, "model": "deployment"}]
    assert work(tmp_path, None, 3, endpoints=endpoints, **BY_DEFAULT).queries.height == 3


def test_structured_output_is_asked_for_until_the_endpoint_refuses_it(tmp_path, endpoint):
    work(tmp_path, endpoint, 3, **BY_DEFAULT)
    assert {call.body["response_format"]["json_schema"]["strict"] for call in endpoint.rulings} == {True}
    with Endpoint(refuses=("response_format",)) as plain:
        assert work(tmp_path, plain, 30, model="plain", concurrency=2, **BY_DEFAULT).queries.height == 30
    assert 1 <= plain.statuses[400] <= 2


def test_a_judge_that_reasons_soon_gets_room_from_the_start(tmp_path, endpoint):
    endpoint.reasoning_tokens = 900
    assert work(tmp_path, endpoint, 30, concurrency=1, **BY_DEFAULT).queries.height == 30
    assert len(endpoint.rulings) < 1.5 * (30 + PLANTED_IN_30)


def test_the_catch_rate_is_in_the_manifest_report_and_card_and_no_planted_text_is_in_a_table(tmp_path, endpoint):
    assert run(ride_settings(tmp_path, endpoint, 30, **BY_DEFAULT), Notes()).complete
    assert_each_ride_has_one_right_query(output := tmp_path / "out", 30)
    dataset = Dataset.at(str(output))
    judged = dataset.manifest.domains["taxi_single"].judged
    assert (judged.planted, judged.caught) == (PLANTED_IN_30, PLANTED_IN_30)
    planted = {query_in(call.body) for call in endpoint.rulings} - set(table(output, "queries")["query"])
    assert planted and planted.isdisjoint(table(output, "candidates")["query"])
    card = dataset_card(dataset, {"taxi_single": ("a.jsonl", 30)}, "jsonl", [])
    for page in (card, (output / "report.html").read_bytes()):
        assert b"caught 8 of 8 planted faults: 100.0% (67.6% to 100.0%). These are easy faults" in page


def test_a_judge_that_approves_everything_stops_the_run_at_once_and_a_better_one_continues_it(tmp_path, endpoint):
    endpoint.judge = lambda body: ruling() if body["model"] == "sim" else judge_rides(body)
    summary = run(ride_settings(tmp_path, endpoint, 500, **BY_DEFAULT), Notes())
    assert (summary.complete, summary.manifest.domains, (tmp_path / "out/queries").exists()) == (False, {}, False)
    assert "caught 0 of" in summary.stopped and "--judge MODEL" in summary.stopped
    assert len(endpoint.generations) <= 12
    assert run(ride_settings(tmp_path, endpoint, 500, judge="better"), Notes()).complete
    assert_each_ride_has_one_right_query(tmp_path / "out", 500)
    assert len(endpoint.generations) == 500


@pytest.mark.parametrize("rides", [1, 4])
def test_a_run_too_short_to_finish_such_a_judges_trial_leaves_no_rows_either(tmp_path, endpoint, rides):
    endpoint.judge = lambda _: ruling()
    summary = run(ride_settings(tmp_path, endpoint, rides, **BY_DEFAULT), Notes())
    assert f"caught 0 of the {rides + 1}" in summary.stopped
    assert (summary.manifest.domains, list(tmp_path.glob("out/**/*.parquet"))) == ({}, [])


def test_one_that_rejects_everything_stops_it_before_every_round_is_bought(tmp_path, endpoint):
    endpoint.judge = lambda _: ruling("missing")
    summary = run(ride_settings(tmp_path, endpoint, 2000, rpm=3000, **BY_DEFAULT), Notes())
    assert ("approved nothing" in summary.stopped, summary.manifest.domains) == (True, {})
    assert len({call.ride for call in endpoint.generations}) < 1000


@pytest.mark.parametrize("greetings", [5, 30])
def test_the_judge_is_tried_though_the_first_dialogues_ask_for_nothing(tmp_path, endpoint, greetings):
    hello = {"services": ["taxi"], "turns": [{"speaker": "USER", "utterance": "Hello!", "frames": []}]}
    records = [hello | {"dialogue_id": str(at)} for at in range(greetings)]
    records += [Ride.numbered(at).record(f"RIDE{at}") for at in range(5)]
    (tmp_path / "mixed.json").write_text(json.dumps(records))
    endpoint.judge = lambda _: ruling()
    summary = run(ride_settings(tmp_path, endpoint, 0, input=str(tmp_path / "mixed.json"), **BY_DEFAULT), Notes())
    assert ("caught 0 of the 6" in summary.stopped, summary.manifest.domains) == (True, {})


def test_the_judge_gets_no_credit_for_rows_that_it_never_read(tmp_path, endpoint):
    run(ride_settings(tmp_path, endpoint, 20), Notes())
    run(ride_settings(tmp_path, endpoint, 20, limit=5, **BY_DEFAULT), Notes())
    assert "No judge read 15 of the queries" in (tmp_path / "out/report.html").read_text()


def test_one_that_goes_bad_later_stops_it_too_and_earlier_rows_stay(tmp_path, endpoint):
    assert run(ride_settings(tmp_path, endpoint, 900, limit=50, **BY_DEFAULT), Notes()).complete
    endpoint.judge = lambda _: ruling()
    assert "passed most" in run(ride_settings(tmp_path, endpoint, 900, **BY_DEFAULT), Notes()).stopped
    assert_each_ride_has_one_right_query(tmp_path / "out", 50)


def test_a_run_that_stops_publishes_no_query_that_the_judge_has_not_read(tmp_path, endpoint):
    assert not run(ride_settings(tmp_path, endpoint, 100, budget_tokens=40_000, **BY_DEFAULT), Notes()).complete
    published = table(tmp_path / "out", "queries")
    assert 0 < published.height < 100
    assert set(published["query"]) <= {query_in(call.body) for call in endpoint.rulings}


def test_one_empty_reply_does_not_drop_a_request(tmp_path, endpoint):
    (tmp_path / "chat.csv").write_text("id,speaker,text\n1,user,Please cancel my order\n")
    (tmp_path / "shop.yaml").write_text("description: A shop")
    calls = [{"name": "cancel_order", "arguments": []}]
    replies = iter([{"calls": [], "query": ""}, {"calls": calls}, {"calls": calls, "query": "Cancel my order."}])
    endpoint.write = lambda _: json.dumps(next(replies))
    endpoint.judge = lambda body: ruling("none" if query_in(body) == "Cancel my order." else "invented")
    job = {"domains": str(tmp_path / "shop.yaml"), "input": str(tmp_path / "chat.csv"), "candidates": 1}
    assert work(tmp_path, endpoint, 0, **job, **BY_DEFAULT).queries["intent"].to_list() == ["cancel_order"]

"""Runs through a Batch API, and through files."""

import json
import random
import re
import shutil
from collections import Counter
from contextlib import suppress
from itertools import count

import pytest
from aiohttp import web

import toqb_ray
from tests.support.batches import BatchService, awaited, results_file, results_for, run_batch
from tests.support.endpoint import cases_in, error, is_ruling, query_in, ruling
from tests.support.faulty_store import FaultyStore, Killed, is_write, kill
from tests.support.product import assert_each_ride_has_one_right_query, table
from tests.support.providers import when
from tests.support.rides import Ride, write_rides
from toqb_ray.cli.main import main
from toqb_ray.engine import local_run
from toqb_ray.engine.batches import provider
from toqb_ray.errors import UsageError
from toqb_ray.llm.http import batch_lines
from toqb_ray.store.commits import read_manifest
from toqb_ray.store.objects.locations import open_store

PRICE = {"input": 1, "output": 4}


@pytest.fixture
def service(endpoint, monkeypatch):
    monkeypatch.setattr(provider, "FIRST_PAUSE", 0.01)
    endpoint.batches = BatchService()
    return endpoint.batches


def billed(calls):
    return sum(call.prompt_tokens + 4 * call.completion_tokens for call in calls) / 1e6


def about(number, body):
    return Ride.numbered(number).origin in body["messages"][-1]["content"]


def asked_twice(endpoint):
    return [ride for ride, times in Counter(call.ride for call in endpoint.generations).items() if times > 1]


def test_the_whole_loop_goes_through_batches_at_half_the_price(go, endpoint, service, monkeypatch):
    monkeypatch.setattr(batch_lines, "MOST_LINES", 25)
    endpoint.wrong = 0.3
    summary = go(60, batch=True, judge="sim", price=PRICE)
    assert_each_ride_has_one_right_query(summary.output, 60)
    probe, *rest = endpoint.calls
    assert (summary.complete, rest == service.calls, service.files, summary.manifest.batches) == (True, True, {}, {})
    assert summary.spend.usd == pytest.approx(billed([probe]) + billed(rest) / 2)
    assert max(one["request_counts"]["total"] for one in service.batches.values()) == 25
    judged = summary.manifest.domains["taxi_single"].judged
    assert (judged.planted, judged.caught) == (9, 9)
    assert any("in progress" in note for note in go.notes)
    assert (go(60, judge="sim", retries=9).complete, go.bought) == (True, [])
    assert len(endpoint.calls) - len(rest) <= 2  # a live run plants one more fault


@pytest.mark.parametrize("fails_fast", [False, True])
def test_batches_keep_to_a_queue_whose_limit_is_found_by_a_failure(go, endpoint, service, fails_fast):
    service.queue_limit, service.fails_fast = 2000, fails_fast
    assert go(80, batch=True).complete
    assert (len(endpoint.generations), service.files, 1000 < service.most_queued <= 2000) == (80, {}, True)


def test_what_an_expired_or_cancelled_batch_finished_is_kept(go, endpoint, service):
    service.endings = [("expired", 0.5), ("cancelled", 0.5)]
    assert "cancelled" in go(40, batch=True).stopped
    assert len(endpoint.generations) == 30
    assert_each_ride_has_one_right_query(go(40, batch=True).output, 40)
    assert (len(endpoint.generations), service.files) == (40, {})


def test_a_batch_whose_creation_got_no_reply_is_found_again(go, endpoint, service):
    service.after_creating = lambda: error(502)
    assert (go(10, batch=True).complete, len(service.batches), asked_twice(endpoint)) == (True, 1, [])


def test_a_stopped_command_leaves_its_batch_for_the_next_and_no_live_run_buys_it_again(
    go, endpoint, service, monkeypatch
):
    def interrupt(_):
        raise KeyboardInterrupt

    service.held = True
    with monkeypatch.context() as patch:
        patch.setattr(provider, "time", type("Clock", (), vars(provider.time) | {"sleep": interrupt}))
        assert not go(10, batch=True).complete
    with pytest.raises(UsageError, match="batch_0"):
        go(10)
    service.held = False
    assert (go(10).complete, len(service.batches), len(endpoint.generations), service.files) == (True, 1, 10, {})


def test_a_kill_at_any_step_loses_no_batch_and_buys_nothing_twice(
    tmp_path, endpoint, service, monkeypatch, taken_for_dead
):
    source = write_rides(tmp_path / "rides.json", 2)
    rows = [{"dialogue_id": f"RIDE{at}", "query": Ride.numbered(at).right_queries()[0]} for at in range(2)]

    def verify(store):
        monkeypatch.setattr(local_run, "open_store", lambda _: store)
        job = {"model": "sim", "base_url": endpoint.url, "output": store.root, "batch": True}
        return [one.ok for one in toqb_ray.verify("taxi_single", source, rows, **job)]

    for at in count():
        output, service.calls = open_store(str(tmp_path / str(at))), []
        with suppress(Killed):
            verify(store := FaultyStore(output, at, kill, counts=is_write))
        assert verify(output) == [True, True]
        spend = read_manifest(output).spend
        assert (len(service.calls), service.files) == (2, {})
        assert sum(call.prompt_tokens for call in service.calls) in range(
            spend.prompt_tokens - 40, spend.prompt_tokens + 1
        )
        if not store.reached:
            break
    assert at > 20


def test_a_budget_is_reserved_before_a_batch_leaves(go, endpoint, service):
    summary = go(200, batch=True, price=PRICE, budget_usd=0.004)
    assert ("it needs $" in summary.stopped, 0.0029 < billed(service.calls) / 2 <= 0.004) == (True, True)
    assert len(service.batches) <= 5
    assert table(summary.output, "queries").height == len(service.calls)


def test_the_shortfall_that_is_named_is_enough_though_each_candidate_is_a_line(go, tmp_path):
    settings = {"batch_files": tmp_path / "files", "base_url": None, "candidates": 4}
    stopped = go(3, budget_tokens=10, **settings).stopped
    more = int(re.search(r"needs ([\d,]+) tokens more", stopped + "".join(go.notes))[1].replace(",", ""))
    go(3, budget_tokens=10 + more, **settings)
    assert [len(file.read_bytes().splitlines()) for file in awaited(tmp_path / "files")] == [3 * 4]


def test_results_that_go_missing_count_as_spent_and_are_not_bought_again_unasked(go, endpoint, service):
    service.loses_results = True
    summary = go(5, batch=True)
    assert ("5 results of batch batch_0" in summary.stopped, len(service.batches)) == (True, 1)
    assert summary.manifest.ledger.used.tokens >= sum(
        one.prompt_tokens + one.completion_tokens for one in endpoint.calls
    )


def test_a_queue_that_others_fill_and_files_that_cannot_be_deleted_leave_no_mark(go, service):
    service.queue_limit = service.others = 40_000
    assert ("Other batches" in go(20, batch=True).stopped, len(service.batches)) == (True, 1)
    service.others, service.refuses_deletes = 0, True
    assert (go(20, batch=True).complete, len(service.batches)) == (True, 2)
    assert any("Delete the files" in note for note in go.notes)


def test_a_line_that_ran_out_of_room_to_reason_gets_more(go, endpoint, service):
    message = "Could not finish the message because max_tokens or model output limit was reached."
    endpoint.intercept = when(lambda body: body["max_tokens"] < 2000, 400, message)
    assert_each_ride_has_one_right_query(go(3, batch=True).output, 3)


def test_a_line_that_is_no_completion_counts_as_spent(go, endpoint, service):
    endpoint.intercept = lambda request, _: None if request else web.json_response({"choices": "N/A"})
    summary = go(5, batch=True)
    assert ("not a chat completion" in summary.stopped, summary.spend.requests) == (True, 1 + 5)


def test_a_small_remainder_goes_live_if_allowed(go, endpoint, service):
    endpoint.wrong = 0.2
    assert (go(40, batch=True, live_remainder=20).complete, len(service.batches), len(service.calls)) == (True, 1, 40)


def test_a_batch_deployment_that_takes_no_live_request_and_no_max_tokens(go, endpoint, service):
    message = "The chatCompletion operation does not work with the specified model"
    endpoint.intercept = lambda request, _: request and error(400, message, code="OperationNotSupported")
    endpoint.refuses = ("max_tokens",)
    assert (go(5, batch=True, candidates=2).complete, len(endpoint.calls)) == (True, 10)


def test_an_endpoint_with_no_batches_or_one_that_refuses_every_line_says_so(go, endpoint, monkeypatch):
    assert "Batch API" in go(5, batch=True).stopped
    assert go(5).complete
    monkeypatch.setattr(provider, "FIRST_PAUSE", 0.01)
    endpoint.batches, endpoint.intercept = BatchService(), lambda request, _: None if request else error(400, "No")
    summary = go(8, batch=True)
    assert ("3: HTTP 400: No" in summary.stopped, summary.to_retry, len(endpoint.batches.batches)) == (True, 3, 1)


def test_a_case_that_is_refused_fails_alone_though_it_shared_a_request(go, endpoint, service):
    endpoint.intercept = when(lambda body: is_ruling(body) and about(7, body), 400, "Flagged", code="content_filter")
    for batch in (True, False):
        summary = go(10, batch=batch, judge="sim" if batch else "other")
        assert (summary.complete, table(summary.output, "rejected")["id"].to_list()) == (True, ["RIDE7"])


@pytest.mark.parametrize("batch", [True, False])
def test_a_refused_planted_fault_costs_its_item_nothing(go, endpoint, service, batch):
    def is_planted_in_the_first(body):
        cases = cases_in(body) if is_ruling(body) else ()
        refused.append(any(about(0, one) and query_in(one) not in Ride.numbered(0).right_queries() for one in cases))
        return refused[-1]

    refused = []
    endpoint.intercept = when(is_planted_in_the_first, 400, "Flagged", code="content_filter")
    assert_each_ride_has_one_right_query(go(10, batch=batch, judge="sim").output, 10)
    assert any(refused)


def test_a_key_in_a_lines_error_is_not_stored(go, endpoint, service, monkeypatch):
    monkeypatch.setenv("RIDES_KEY", key := "sk-0123456789abcdef")
    endpoint.intercept = when(lambda body: about(3, body), 400, f"Blocked for {key}", code="content_filter")
    (reason,) = table(go(5, batch=True, api_key_env="RIDES_KEY").output, "rejected")["reason"]
    assert "Blocked for [key]" in reason


def test_a_retry_that_plants_nothing_keeps_the_judges_result(go, endpoint):
    endpoint.intercept = when(lambda body: about(3, body), 400, "Flagged", code="content_filter")
    first, second = (go(10, judge="sim", retry_failed=retry).manifest.domains["taxi_single"] for retry in (False, True))
    assert first.judged.planted and second.judged == first.judged


@pytest.mark.parametrize("fault", ["none", "missing"])
def test_a_bad_judge_stops_after_one_batch_of_rulings(go, endpoint, service, fault):
    endpoint.judge = lambda _: ruling(fault)
    summary = go(20, batch=True, judge="sim")
    assert ("The judge" in summary.stopped, len(service.batches), toqb_ray.load(summary.output).height) == (True, 2, 0)


def test_200_items_of_which_30_percent_come_wrong_take_at_most_8_round_trips_of_files(go, endpoint, tmp_path):
    endpoint.wrong, endpoint.n, exchanges = 0.3, "rejects", 0
    while not (summary := go(200, batch_files=tmp_path / "files", base_url=None)).complete:
        assert all(str(file) in summary.stopped for file in awaited(tmp_path / "files"))
        exchanges += run_batch(endpoint, tmp_path / "files")
        assert exchanges <= 8
    assert_each_ride_has_one_right_query(summary.output, 200)
    assert summary.manifest.spend.tokens == sum(call.prompt_tokens + call.completion_tokens for call in endpoint.calls)


def test_results_may_be_partial_repeated_shuffled_late_or_another_runs(go, endpoint, tmp_path):
    folder = tmp_path / "files"
    go(30, batch_files=folder, output=str(tmp_path / "other"))
    foreign = results_for(endpoint, *awaited(folder))
    shutil.rmtree(folder)
    endpoint.calls.clear()
    for _ in range(2):  # until there are results, nothing more is written
        go(30, batch_files=folder)
    assert str(folder) in go(30, batch_files=tmp_path / "mistyped").stopped
    with pytest.raises(UsageError, match="--batch-files"):
        go(30)
    lines = results_for(endpoint, first := awaited(folder)[0])
    some = [*lines[:10] * 2, *foreign]
    random.Random(0).shuffle(some)
    results_file(first).write_text("".join(some), encoding="utf-16")
    with pytest.raises(UsageError, match="UTF-8"):
        go(30, batch_files=folder)
    results_file(first).write_bytes(f"\ufeff{''.join(some)}{lines[10][:50]}é".replace("\n", "\r\n").encode()[:-1])
    assert go(30, batch_files=folder).to_retry == 20
    assert any("31 of 51 lines" in note for note in go.notes)

    (second,) = awaited(folder)
    assert len(second.read_bytes().splitlines()) == 20
    (folder / "all.results.jsonl").write_text("".join(lines))
    second.unlink()
    summary = go(30, batch_files=folder)
    assert_each_ride_has_one_right_query(summary.output, 30)
    assert summary.manifest.spend.requests == 30


def test_verify_and_eval_take_files_too_and_a_forgotten_dialogues_results_are_dropped(go, endpoint, tmp_path, capsys):
    files, output = tmp_path / "files", go(12, batch_files=tmp_path / "files", limit=3).output
    run_batch(endpoint, files)
    go(12, batch_files=files)
    assert main(["forget", output, "--id", "RIDE11"]) == 0
    run_batch(endpoint, files)
    assert go(12, batch_files=files).manifest.rows == 11
    assert not any(Ride.numbered(11).origin in one.read_text() for one in tmp_path.glob("out/journal/*/*"))

    toqb_ray.load(output).select("dialogue_id", "query").write_csv(tmp_path / "queries.csv")
    verify = [
        "verify",
        "--domain",
        "taxi_single",
        "--input",
        tmp_path / "rides.json",
        "--queries",
        tmp_path / "queries.csv",
    ]
    for command in ([*verify, "--output", tmp_path / "rulings"], ["eval", output]):
        command = [*map(str, command), "--model", "sim", "--batch-files", str(files)]
        assert (main(command), run_batch(endpoint, files)) == (3, 1)
        capsys.readouterr()
        assert main(command) == 0
        if command[0] == "verify":
            assert [json.loads(line)["ok"] for line in capsys.readouterr().out.splitlines()] == [True] * 11

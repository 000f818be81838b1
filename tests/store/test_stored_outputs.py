"""Outputs as each format version wrote them. Every later release must open these; never rewrite them."""

import json
import shutil
from pathlib import Path

import pytest

import toqb_ray
from tests.support.endpoint import judge_rides, query_in, ruling
from tests.support.in_process import ride_settings
from tests.support.product import Notes, assert_each_ride_has_one_right_query, table
from tests.support.rides import Ride, write_rides
from toqb_ray.cli.main import main
from toqb_ray.engine.run import run
from toqb_ray.engine.status import read_status
from toqb_ray.store.manifest import FORMAT_VERSION


def stored(name, folder):
    return shutil.copytree(Path(__file__).with_name("stored") / name, folder / "out")


def queries_of(output):
    return table(output, "queries").sort("id")["query"].to_list()


def files_of(output):
    return {path: path.read_bytes() for path in output.rglob("*") if path.is_file()}


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_output_opens_and_is_continued_without_buying_it_again(tmp_path, endpoint, shared_ray, version):
    output = stored(f"version-{version}", tmp_path)
    assert read_status(str(output)).manifest.domains["taxi_single"].counts.verified == 3
    before = queries_of(output)

    assert run(ride_settings(tmp_path, endpoint, range(1, 4)), Notes()).complete
    assert_each_ride_has_one_right_query(output, 4)
    assert (queries_of(output)[:3], len(endpoint.generations)) == (before, 1)


def test_a_rerun_of_format_1_says_what_judging_costs_and_waits_for_leave(tmp_path, endpoint, shared_ray, capsys):
    output = stored("version-1", tmp_path)
    before, files = queries_of(output), files_of(output)
    job = ["--domain", "taxi_single", "--input", write_rides(tmp_path / "rides.json", 3), "--output", output]
    command = ["run", *map(str, job), "--model", "sim", "--base-url", endpoint.url]
    assert main(command) == 3
    said = " ".join("".join(capsys.readouterr()).split())
    assert "about 7 requests" in said and "--judge sim" in said
    assert (endpoint.statuses, files_of(output)) == ({}, files)

    first = Ride.numbered(0)
    endpoint.write = lambda _: first.right_queries()[-1]
    endpoint.judge = lambda body: (
        ruling("missing") if query_in(body) in first.right_queries()[:-1] else judge_rides(body)
    )
    assert main([*command, "--judge", "sim"]) == 0
    assert_each_ride_has_one_right_query(output, 3)
    assert queries_of(output) == [first.right_queries()[-1], *before[1:]]
    assert [call.ride for call in endpoint.generations] == [first]
    bought = len(endpoint.calls)
    assert (main(command), len(endpoint.calls)) == (0, bought)


def test_format_1s_queries_are_candidates_though_the_built_in_prompt_has_changed(tmp_path, endpoint, shared_ray):
    output = stored("version-1-built-in-prompt", tmp_path)
    before = queries_of(output)
    (tmp_path / "chat.csv").write_text("id,speaker,text,service\n1,user,Set an alarm for 7 am.,Alarm_1\n")
    argument = {"name": "time", "turn": 1, "quote": "7 am", "value": "07:00"}
    endpoint.write = lambda _: json.dumps({"calls": [{"name": "add_alarm", "arguments": [argument]}]})
    endpoint.judge = lambda body: ruling("none" if [query_in(body)] == before else "wrong_value")
    settings = ride_settings(tmp_path, endpoint, 0, domains="alarms", input=str(tmp_path / "chat.csv"), judge="sim")
    assert run(settings, Notes()).complete
    assert table(output, "queries").select("query", "intent").rows() == [(*before, "add_alarm")]
    assert ["Find what the user asked for" in call.body["messages"][0]["content"] for call in endpoint.generations] == [
        True
    ]


def test_a_domain_that_a_run_leaves_alone_is_brought_to_the_new_format_whole(tmp_path, endpoint, shared_ray):
    output = stored("version-1-built-in-prompt", tmp_path)
    before = {name: table(output, name) for name in ("queries", "candidates", "items")}
    assert run(ride_settings(tmp_path, endpoint, 2), Notes()).complete
    for name, old in before.items():
        new = table(output, name).filter(domain="alarms")
        plain = [column for column in old.columns if not old[column].dtype.is_nested()]
        assert new.select(plain).equals(old.select(plain))
    assert toqb_ray.load(output).height == 3

"""Pools as users give them."""

import json

import pytest

from tests.support.in_process import ride_settings, work
from tests.support.outputs import HOPELESS
from tests.support.product import Notes, accept, reject, table
from tests.support.rides import Ride, write_rides
from toqb_ray.engine.preflight import load_tasks
from toqb_ray.engine.run import run
from toqb_ray.errors import UsageError


def shown(call):
    messages = call.body["messages"]
    return [
        (Ride.in_prompt(asked["content"]), said["content"])
        for asked, said in zip(messages[:-1:2], messages[1::2], strict=True)
    ]


def test_an_earlier_output_gives_like_examples_and_a_rerun_buys_nothing(tmp_path, endpoint, finished):
    settings = {"examples": str(finished), "output": str(tmp_path / "second")}
    assert run(ride_settings(tmp_path, endpoint, 50, **settings), Notes()).complete
    for call in endpoint.generations:
        assert len(shown(call)) == 3
        for ride, query in shown(call):
            assert ride != call.ride and ride not in HOPELESS and query in ride.right_queries()
            assert ride.timing == call.ride.timing  # the same slot names

    assert run(ride_settings(tmp_path, endpoint, 51, **settings), Notes()).complete
    assert (len(endpoint.generations), table(tmp_path / "second", "queries").height) == (51, 51)


def test_a_reviewers_edit_is_the_example_and_a_rejected_query_is_none(tmp_path, endpoint, finished):
    kept, *others = table(finished, "queries")["id"]
    accept(finished, {kept: "As the reviewer put it."})
    reject(finished, others)
    work(tmp_path, endpoint, [99], examples=str(finished), output=str(tmp_path / "second"))
    assert [query for _, query in shown(endpoint.generations[0])] == ["As the reviewer put it."]


def test_queries_in_a_file_are_examples_if_they_pass_the_checks_and_are_not_test_items(tmp_path, endpoint):
    write_rides(tmp_path / "corpus/train/a.json", [1, 2])
    write_rides(tmp_path / "corpus/test/a.json", [3])
    queries = {n: Ride.numbered(n).right_queries()[0] for n in (1, 3)} | {2: "I need a taxi."}
    (tmp_path / "q.csv").write_text("dialogue_id,query\n" + "".join(f'RIDE{n},"{q}"\n' for n, q in queries.items()))
    work(tmp_path, endpoint, [9], examples=[tmp_path / "q.csv", tmp_path / "corpus"])
    assert shown(endpoint.generations[0]) == [(Ride.numbered(1), queries[1])]


def test_a_detail_copied_from_a_retrieved_example_is_named_as_leaked(tmp_path, endpoint):
    example = {"dialogue": [{"user": "A taxi to Zanzibar."}], "query": "I need a taxi to Zanzibar."}
    (tmp_path / "pool.jsonl").write_text(json.dumps(example))
    endpoint.write = lambda _: f"{Ride.numbered(9).right_queries()[0]} I am visiting Zanzibar."
    worked = work(tmp_path, endpoint, [9], examples=tmp_path / "pool.jsonl", retries=0)
    assert "comes from an example" in worked.rejected["reason"][0]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"examples": "out"}, "own output"),
        ({"examples": "rides.json"}, "has no example for taxi_single"),
        ({"examples": "nowhere.csv"}, "matches no file"),
        ({"retrieval": "nearest"}, "retrieval.method"),
    ],
)
def test_a_pool_that_cannot_work_is_refused(tmp_path, endpoint, monkeypatch, settings, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=cause):
        load_tasks(ride_settings(tmp_path, endpoint, 2, **settings))

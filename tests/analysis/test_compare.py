import json

import pytest

from tests.support.endpoint import Endpoint
from tests.support.product import table
from tests.support.rides import write_rides
from toqb_ray.cli.main import main


@pytest.fixture
def compare(tmp_path, endpoint, capsys, shared_ray):
    def compare(*flags):
        job = [
            "--domain",
            "taxi_single",
            "--input",
            write_rides(tmp_path / "rides.json", 40),
            "--output",
            tmp_path / "out",
        ]
        assert main(["compare", *map(str, job), "--base-url", endpoint.url, "--json", *flags]) == 0
        return json.loads(capsys.readouterr().out)["taxi_single"]

    return compare


def test_a_clearly_better_option_wins_and_a_tie_has_no_winner(compare, endpoint, tmp_path):
    endpoint.write = lambda body: "I need a taxi." if "User:" in body["messages"][-1]["content"] else None
    result = compare("--model", "sim")
    assert result["winner"] == "user_unlabelled"
    assert [(one["success"]["hits"], one["success"]["trials"]) for one in result["entrants"]] == [
        (40, 40),
        (0, 40),
        (0, 40),
    ]
    assert "<svg" in (tmp_path / "out/compare/1/compare.html").read_text()
    assert compare("--model", "sim", "--preprocess", "user", "user_and_system")["winner"] is None
    assert len(endpoint.generations) == 120


def test_an_earlier_run_neither_helps_an_entrant_nor_gains_its_rows(compare, endpoint, tmp_path, finished):
    endpoint.write = lambda _: "I need a taxi."
    assert [one["success"]["hits"] for one in compare("--model", "sim")["entrants"]] == [0, 0, 0]
    assert table(finished, "queries").height == 37


def test_models_are_compared_on_the_same_dialogues(compare, endpoint):
    endpoint.write = lambda body: "I need a taxi." if body["model"] == "org/small" else None
    result = compare("--models", "org/small", "large")
    assert (result["winner"], [one["name"] for one in result["entrants"]]) == ("large", ["large", "org/small"])


def test_two_servers_that_give_one_name_to_their_models_are_each_asked(compare, endpoint, tmp_path):
    with Endpoint(write=lambda _: "I need a taxi.") as quantised:
        for name, server in (("full", endpoint), ("quantised", quantised)):
            (tmp_path / f"{name}.yaml").write_text(f"model: sim\nbase_url: {server.url}\n")
        result = compare("--model", "sim", "--models", f"{tmp_path}/full.yaml", f"{tmp_path}/quantised.yaml")
    assert (result["winner"], {call.body["model"] for call in quantised.generations}) == ("full", {"sim"})


def test_ways_to_pick_examples_are_compared(compare, endpoint):
    endpoint.write = lambda body: "I need a taxi." if len(body["messages"]) == 1 else None
    assert compare("--model", "sim", "--methods", "none", "weighted")["winner"] == "weighted"

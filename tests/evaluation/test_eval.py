import json
import re
import shutil

import pytest

import toqb_ray
from tests.support.product import ROOT, reject, table
from tests.support.rides import Ride, ride_id, write_numbered, write_rides
from toqb_ray.cli.main import main
from toqb_ray.engine.commands import assistant
from toqb_ray.settings import load_settings

QUERIES = 37


@pytest.fixture
def evaluate(finished, capsys):
    def evaluate(*arguments, rows=None):
        if rows is not None:
            (file := finished.parent / "mine.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
            arguments += ("--predictions", file)
        code = main(["eval", str(finished), "--json", *map(str, arguments)])
        printed = capsys.readouterr()
        return json.loads(printed.out)["taxi_single"] if code == 0 else (code, printed.err)

    return evaluate


@pytest.fixture
def gold(finished):
    rows = table(finished, "queries").select("dialogue_id", "slots").rows()
    return [{"dialogue_id": name, "slots": {one["name"]: one["value"] for one in slots}} for name, slots in rows]


def understand(body):
    """An assistant that knows the rides' wordings, but in a dialogue heeds only the user's last two turns."""
    text = " ".join(re.findall("^User: (.*)", body["messages"][-1]["content"], re.MULTILINE)[-2:])
    patterns = {
        "taxi-departure": r"(?:from|up at) (\w+ \w+)",
        "taxi-destination": r" to ([A-Z]\w+ \w+)",
        "taxi-leaveat": r"leave after ([\d:]+)",
        "taxi-arriveby": r"arrive by ([\d:]+)",
    }
    slots = {name: found[1] for name, pattern in patterns.items() if (found := re.search(pattern, text))}
    return json.dumps({"intent": "taxi"} | (slots if "tools" in body else {"slots": slots}))


def test_predictions_are_scored_and_missing_or_unreadable_ones_are_wrong(evaluate, gold):
    assert evaluate(rows=gold)["joint_goal_accuracy"] == 1
    gold[0]["slots"]["taxi-departure"] = "the moon"
    gold[1]["slots"] = "I do not know"
    scores = evaluate(rows=gold[:-1])
    right = 3 * QUERIES - 7
    assert (scores["count"], scores["unanswered"]) == (QUERIES, 2)
    expected = [(QUERIES - 3) / QUERIES, right / (right + 1), right / (right + 7), 2 * right / (2 * right + 8)]
    names = ["joint_goal_accuracy", "slot_precision", "slot_recall", "slot_f1"]
    assert [scores[name] for name in names] == pytest.approx(expected, abs=1e-6)
    assert all(low < scores[name] < high for name, (low, high) in scores["intervals"].items())
    assert scores["slots"]["taxi-departure"]["slot_recall"] == pytest.approx((QUERIES - 3) / QUERIES)


def test_predictions_for_turns_are_held_to_the_state_so_far(evaluate, gold):
    rows = [
        {"id": row["dialogue_id"], "turn": 2 * n, "slots": dict(list(row["slots"].items())[: n + 1])}
        for row in gold
        for n in range(3)
    ]
    tracked = evaluate("--dialogues", rows=gold + rows)["dialogues"]
    assert (tracked["count"], tracked["joint_goal_accuracy"], tracked["gained"]) == (4 * QUERIES, 0.75, QUERIES)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"id": "elsewhere", "slots": {}}], "Their ids look like 'RIDE0'"),
        ([{"id": "RIDE0", "state": {}}], "needs the columns dialogue_id and slots"),
        ([{"id": "RIDE0", "slots": {}}, {"id": "RIDE0", "slots": {"a": "b"}}], "second, different answer"),
        ([{"id": "RIDE0", "turn": 1, "slots": {}}], "the user's turns in RIDE0 are 0, 2, 4, 6"),
        ([{"id": "RIDE0", "turn": 2, "slots": {}}], "Add rows with none"),
        ([{"id": "RIDE0", "slots": "{'to': 'here'}"}], "can be read"),
        ([{"id": "RIDE0", "slots": {"taxi": {"leaveat": "15:00"}}}], "none of the gold's: taxi-arriveby"),
    ],
)
def test_predictions_that_would_be_misread_are_refused(evaluate, rows, cause):
    code, message = evaluate(*["--dialogues"] * ("turn" in rows[0]), rows=rows)
    assert (code, cause in message) == (2, True)


@pytest.mark.parametrize("form", ["json", "tool"])
def test_a_model_is_asked_once_about_queries_and_turns(evaluate, endpoint, finished, form):
    endpoint.write = understand
    model = ("--model", "sim", "--base-url", endpoint.url, "--answer", form)
    assert evaluate(*model, "--limit", 5)["count"] == 5
    scores = evaluate(*model, "--dialogues")
    tracked = scores["dialogues"]
    assert (scores["slot_f1"], tracked["joint_goal_accuracy"], tracked["final"]["slot_f1"]) == (1, 0.5, 0.5)
    assert (tracked["gained"], tracked["lost"], tracked["p"] < 0.001) == (QUERIES, 0, True)
    assert evaluate(*model, "--dialogues", "--temperature", 0, "--retrieval", "weighted") == scores
    assert len(endpoint.generations) == 5 * QUERIES
    assert table(finished, "queries").height == QUERIES


def test_no_dialogue_that_is_being_scored_is_an_example(evaluate, endpoint, finished, gold, tmp_path):
    endpoint.write = understand
    model = ("--model", "sim", "--base-url", endpoint.url, "--dialogues", "--examples")
    assert "Score a part with --split" in evaluate(*model, finished)[1]

    rides = write_rides(tmp_path / "rides.json", 50)
    rows = [{"dialogue_id": ride_id(n), "query": Ride.numbered(n).right_queries()[0]} for n in range(50)]
    (tmp_path / "queries.json").write_text(json.dumps(rows))
    for limit in (4, 8):
        assert evaluate(*model, rides, tmp_path / "queries.json", "--limit", limit)["slot_f1"] == 1
    assert len(endpoint.generations) == 8 * 5
    for call in endpoint.generations:
        answers = [one["content"] for one in call.body["messages"] if one["role"] == "assistant"]
        assert len(answers) == 3
        assert not any(row["slots"]["taxi-departure"] in answer for row in gold for answer in answers)


def test_a_run_that_stops_early_gives_no_scores(evaluate, endpoint, finished, gold):
    evaluate(rows=gold)
    endpoint.write = understand
    code, message = evaluate("--model", "sim", "--base-url", endpoint.url, "--budget-tokens", 6000)
    assert (code, "toqb eval" in message) == (3, True)
    assert "<h1>No scores</h1>" in (finished / "eval.html").read_text()


def test_a_tier_asks_nothing_again_and_the_folder_that_format_1_named_by_it_is_kept(tmp_path):
    plain, flex = (
        load_settings(
            None, {"model": "sim", "base_url": "http://127.0.0.1:1/v1", "output": tmp_path, "parameters": own}
        )
        for own in ({}, {"service_tier": "flex"})
    )
    assert assistant._output(flex, False) == assistant._output(plain, False)
    before = shutil.copytree(ROOT / "tests/store/stored/version-1", assistant._named(flex, False, flex.parameters))
    assert assistant._output(flex, False) == before != assistant._output(plain, False)


def test_answers_by_a_published_exports_numbers_are_not_held_against_other_rows(go, tmp_path):
    go(input=write_numbered(tmp_path / "jan.json", range(5)))
    reject(output := tmp_path / "out", ["2"])
    rows = [{"id": at, "slots": slots} for at, slots in enumerate(toqb_ray.load(output)["slots"].to_list(), 1)]
    with pytest.raises(toqb_ray.UsageError, match="count from 1"):
        toqb_ray.evaluate(output, predictions=rows)

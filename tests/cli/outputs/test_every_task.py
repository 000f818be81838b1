"""The commands that read an output, on one that holds every task."""

import json
import re

import pytest

import toqb_ray
from tests.support.endpoint import Endpoint, query_in, ruling
from tests.support.product import accept, shown_rows
from toqb_ray.cli.main import main

SAID = "I need a taxi to Fernhollow."
LOCKS = """
extends: _requests
attributes: {door: {values: [front door, back door, shed door]}}
intents: {lock: {asks: [lock], required: [door]}}
count: 3
"""


def write(body):
    asked = body["messages"][-1]["content"]
    return f"Lock the {asked.rpartition('door[')[2].partition(']')[0]}." if "door[" in asked else SAID


def judge(body):
    query, case = query_in(body), body["messages"][-1]["content"].partition("Query:")[0]
    door = re.fullmatch(r"Lock the (\w+ door)\.", query)
    calls = [{"name": "book_taxi", "arguments": '{"to": "Fernhollow"}'}] if "Gold: null" in str(body) else None
    return ruling("none" if query == SAID or (door and door[1] in case) else "wrong_value", calls)


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tasks")
    (folder / "locks.yaml").write_text(LOCKS)
    (folder / "chat.csv").write_text(f"id,speaker,text,service\n1,user,{SAID},taxi\n")
    domains = ["taxi_single", "utterances", folder / "locks.yaml"]
    with Endpoint(write=write, judge=judge) as endpoint:
        model = {"model": "sim", "base_url": endpoint.url}
        return toqb_ray.run(domains=domains, input=folder / "chat.csv", output=folder / "out", **model).output


def test_each_is_counted_and_exported(output, tmp_path, capsys):
    assert main(["stats", output, "--json"]) == 0
    stats = json.loads(capsys.readouterr().out)
    assert {name: one["count"] for name, one in stats.items()} == {"taxi_single": 1, "utterances": 1, "locks": 3}
    assert stats["locks"]["generation"]["measures"]["semantic_accuracy"] == {"first_round": 1, "published": 1}
    assert main(["export", output, "--format", "jsonl", "--to", str(tmp_path)]) == 0
    assert "drawn from a schema" in (tmp_path / "README.md").read_text()


def test_a_reviewed_query_is_judged_by_its_own_tasks_checks_and_keeps_its_labels(output):
    gold = toqb_ray.load(output)["calls"].to_list()
    edits = {one.case.id: one.case.query.replace("Lock", "Please lock") + "!" for one in shown_rows(output)[1]}
    accept(output, edits)
    queries = toqb_ray.load(output)
    assert (dict(queries.select("id", "query").rows()), queries["calls"].to_list()) == (edits, gold)
    assert all(len(checks) > 1 and checks[-1] == "review" for checks in queries["verified_by"].to_list())
    assert queries.filter(domain="locks")["intent"].to_list() == ["lock"] * 3


def test_an_assistant_is_scored_on_a_schemas_intents(output, tmp_path, capsys):
    rows = toqb_ray.load(output).filter(domain="locks").select("id", "intent", "slots").to_dicts()
    rows[0]["intent"] = "unlock"
    (tmp_path / "mine.json").write_text(json.dumps(rows))
    assert main(["eval", output, "--predictions", str(tmp_path / "mine.json"), "--domain", "locks", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)["locks"]
    assert (scores["joint_goal_accuracy"], round(scores["intent_accuracy"], 2)) == (1, 0.67)


def test_the_formats_and_shots_of_a_meanings_prompt_are_compared(tmp_path, endpoint, capsys):
    (tmp_path / "locks.yaml").write_text(LOCKS)
    endpoint.write = lambda body: write(body) if "[PROMPT]" not in str(body) else "Lock it."
    job = [
        "--domain",
        f"{tmp_path}/locks.yaml",
        "--output",
        f"{tmp_path}/out",
        "--formats",
        "chat",
        "qa",
        "--shots",
        "0",
        "2",
    ]
    assert main(["compare", *job, "--model", "sim", "--base-url", endpoint.url, "--json"]) == 0
    entrants = json.loads(capsys.readouterr().out)["locks"]["entrants"]
    accuracy = {one["name"]: one["measures"]["semantic_accuracy"] for one in entrants}
    assert accuracy == {"chat 0-shot": 1, "chat 2-shot": 1, "qa 0-shot": 0, "qa 2-shot": 0}

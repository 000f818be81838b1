"""Chats with no annotations, through whole runs, with a strong model's recorded answers (tests/recorded/README.md)."""

import json
from pathlib import Path

import pytest

import toqb_ray
from tests.support.recording import Recording
from toqb_ray.cli.main import main

RECORDED = Path(__file__).parents[1] / "recorded"
DOMAIN, CHATS = RECORDED / "desk.yaml", RECORDED / "chats.jsonl"
LABELLED = [json.loads(line) for line in (RECORDED / "queries.jsonl").read_bytes().splitlines()]


@pytest.fixture
def model():
    recording = Recording(RECORDED)
    with recording.endpoint() as endpoint:
        yield {"model": "recorded", "base_url": endpoint.url, "personal_data": "keep"}  # as it was recorded
    if recording.unanswered:
        recording.save_unanswered()
        pytest.fail("A request has changed. Record it again, as tests/recorded/README.md says.")


def gold_of(output):
    return {name: json.loads(calls) for name, calls in toqb_ray.load(output).select("dialogue_id", "calls").rows()}


@pytest.mark.parametrize(("prompt", "requests_a_query"), [("", 1), ("prompt: {preprocess: user_and_system}", 2)])
def test_every_row_has_gold_whether_it_comes_with_the_query_or_apart(tmp_path, model, prompt, requests_a_query):
    (tmp_path / "desk.yaml").write_text(f"extends: {json.dumps(str(DOMAIN))}\n{prompt}")
    summary = toqb_ray.run(domains=tmp_path / "desk.yaml", input=CHATS, output=tmp_path / "out", **model)
    gold = gold_of(summary.output)
    assert gold["taxi"] == [
        {"name": "book_taxi", "arguments": {"origin": "Alder Court", "destination": "Yew Mill", "time": "12:45"}}
    ]
    assert gold["table"] == [
        {
            "name": "book_table",
            "arguments": {"restaurant": "Legume", "date": "2027-03-05", "time": "18:00", "party_size": 3},
        }
    ]
    assert [call["name"] for call in gold["two"]] == ["track_order", "find_hours"]
    assert (gold["flight"][0]["arguments"]["flight"], gold["unserved"]) == ("947", [])

    items = toqb_ray.load(summary.output, "items")
    assert items.filter(status="skipped")["dialogue_id"].to_list() == ["nothing"]
    assert len(gold) == items.height - 1
    assert all("judge" in by for by in toqb_ray.load(summary.output)["verified_by"])
    assert items["requests"].sum() > requests_a_query * len(gold)  # beside the rulings, which they share


@pytest.mark.parametrize(("day", "score"), [("Friday", 1), ("March 5th", 1), ("Saturday", 0)])
def test_a_date_that_was_worked_out_is_scored_by_the_dialogues_own_day(tmp_path, model, endpoint, capsys, day, score):
    output = toqb_ray.run(domains=DOMAIN, input=CHATS, output=tmp_path / "out", **model).output
    endpoint.write = lambda _: json.dumps({"slots": {"book_table.date": day}})
    assert main(["eval", output, "--json", "--model", "sim", "--base-url", endpoint.url]) == 0
    assert json.loads(capsys.readouterr().out)["desk"]["slots"]["book_table.date"]["slot_recall"] == score
    assert [
        "Legume" in call.prompt for call in endpoint.generations if "Today is Monday 2027-03-01" in call.prompt
    ] == [True]


def test_the_judge_decides_what_the_rules_cannot_and_a_dialogue_does_not_instruct_it(model):
    rulings = toqb_ray.verify(DOMAIN, CHATS, LABELLED, **model)
    assert [(row["query"], ruling.ok) for row, ruling in zip(LABELLED, rulings, strict=True)] == [
        (row["query"], row["faithful"]) for row in LABELLED
    ]

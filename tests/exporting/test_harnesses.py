"""What is written for other tools, as far as it can be checked without them."""

import json
import runpy
import shutil
import subprocess
import sys

import polars as pl
import pytest

from tests.support.shop import CHATS, DOMAINS, ONLY_IN_THE_DOMAIN, ONLY_IN_TURNS, as_openai
from toqb_ray import UsageError, export
from toqb_ray.checks.rules import Rules
from toqb_ray.cli.main import main
from toqb_ray.exporting.formats import FORMATS, scoring_rules
from toqb_ray.exporting.schemas import spelled_out
from toqb_ray.exporting.suite import Suite, calls_in_text
from toqb_ray.tasks.domain_files import built_in_domains, load_domain
from toqb_ray.tasks.kinds import parse_domain


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_has_every_query_and_no_turns(shop, tmp_path, format):
    assert sum(export(shop, format, tmp_path).values()) == len(CHATS) * len(DOMAINS)
    text = "".join(file.read_text() for file in tmp_path.rglob("*") if file.is_file())
    assert ONLY_IN_TURNS not in text and ONLY_IN_THE_DOMAIN not in text


@pytest.mark.parametrize("name", built_in_domains())
def test_the_exported_part_of_a_domain_has_all_of_its_rules(name):
    whole = load_domain(name)
    part = parse_domain(scoring_rules(whole.model_dump(mode="json")), name)
    assert not part.examples and not part.corrections
    assert all(getattr(part, key) == getattr(whole, key) for key in Rules.model_fields.keys() - {"corrections"})


def test_an_exported_suite_scores_by_itself_and_takes_the_users_prompt(shop, tmp_path, monkeypatch):
    export(shop, "inspect", tmp_path)
    (tmp_path / "prompt.txt").write_text("Be brief.", "utf-8-sig")
    monkeypatch.setenv("TOQB_SYSTEM_PROMPT", str(tmp_path / "prompt.txt"))
    suite = Suite(tmp_path)
    assert [(case.domain, case.id) for case in suite.cases] == [(domain, id) for domain in DOMAINS for id in CHATS]
    for case in suite.cases:
        assert suite.score(case.domain, case.id, CHATS[case.id].answer)[0] == CHATS[case.id].is_right, case.id
        assert suite.system_message(case).startswith("Be brief.")


def test_toqb_eval_gives_those_answers_the_same_accuracy(shop, tmp_path, capsys):
    output = shutil.copytree(shop, tmp_path / "out")
    rows = ({"id": id, "tool_calls": as_openai(chat.answer)} for id, chat in CHATS.items())
    (file := tmp_path / "answers.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert main(["eval", str(output), "--domain", "shop", "--predictions", str(file), "--json"]) == 0
    accuracy = sum(chat.is_right for chat in CHATS.values()) / len(CHATS)
    assert json.loads(capsys.readouterr().out)["shop"]["call_accuracy"] == pytest.approx(accuracy, abs=1e-3)


def test_queries_with_no_gold_are_left_out_and_an_export_of_none_is_refused(finished, tmp_path):
    def remove_gold(kept):
        for part in finished.glob("queries/*/*.parquet"):
            rows = pl.read_parquet(part.read_bytes())
            bare = rows.filter(pl.col("id") != kept).with_columns(
                calls=None, intent=None, slots=pl.col("slots").list.head(0)
            )
            pl.concat([rows.filter(id=kept), bare], how="vertical_relaxed").write_parquet(part)

    remove_gold(kept="RIDE1")
    assert export(finished, "inspect", tmp_path / "to") == {"toqb_cases.jsonl": 1}
    remove_gold(kept="")
    with pytest.raises(UsageError, match="None of these queries has gold calls"):
        export(finished, "inspect", tmp_path / "to")


def test_promptfoo_gets_no_template_or_path_and_its_scorer_needs_neither_ray_nor_polars(shop, tmp_path):
    export(shop, "promptfoo", tmp_path, domains="shop")
    tests = runpy.run_path(str(tmp_path / "toqb_promptfoo.py"))["tests"]()
    assert [json.loads(test["vars"]["query"]) for test in tests] == [chat.query for chat in CHATS.values()]
    values = [value for test in tests for value in test["vars"].values() if value]
    assert all(value.startswith('"') and not set("{}") & set(value) for value in values)

    outputs = [as_openai(chat.answer) or "Sorry." for chat in CHATS.values()]
    outputs[0] = {"content": "On it.", "tool_calls": outputs[0]}
    lines = (json.dumps(["shop", test["vars"]["id"], output]) for test, output in zip(tests, outputs, strict=True))
    command = [sys.executable, "-X", "importtime", tmp_path / "toqb_promptfoo.py"]
    done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, check=True)
    assert [json.loads(line)["pass"] for line in done.stdout.splitlines()] == [one.is_right for one in CHATS.values()]
    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    assert loaded & {"ray", "polars", "msgspec"} == {"msgspec"}


CALL = {"name": "a", "arguments": {"b": [1]}}


@pytest.mark.parametrize(
    ("reply", "calls"),
    [
        (json.dumps([CALL, CALL]), [CALL, CALL]),
        (f'<think>{{"name": "c"}}?</think>Here:\n```json\n{json.dumps(CALL)}\n```', [CALL]),
        ("[]", []),
        ("I cannot help with that.", []),
        ('[{"name": "a", "argum', None),
        (" ", None),
    ],
)
def test_calls_are_read_from_a_replys_text(reply, calls):
    assert calls_in_text(reply) == calls


def test_bfcl_gets_each_kind_of_question_with_the_values_that_our_scorer_accepts(shop, tmp_path):
    export(shop, "bfcl", tmp_path, domains="shop")
    questions, answers = (
        [json.loads(line) for file in tmp_path.glob(pattern) for line in file.read_bytes().splitlines()]
        for pattern in ("toqb_bfcl_data/*.json", "toqb_bfcl_data/possible_answer/*.json")
    )
    asked = {one["toqb"]["id"]: one for one in questions}
    truth = {one["id"]: one["ground_truth"] for one in answers}
    assert [asked[id]["id"] for id in ("unserved", "block", "both")] == [
        "irrelevance_0",
        "multiple_1",
        "parallel_multiple_0",
    ]
    assert truth.keys() == {one["id"] for id, one in asked.items() if CHATS[id].gold}
    assert truth["parallel_multiple_0"] == [
        {"track_order": {"order_id": [id], "detailed": [False, ""]}} for id in ("A1006", "B2007")
    ]
    assert truth[asked["undated"]["id"]] == [
        {"place_order": {"items": [[{"dish": ["pies"], "count": [3]}]], "tip": [2.5], "day": [""]}}
    ]
    dated, undated = (asked[id]["function"][1]["parameters"] for id in ("dated", "undated"))
    assert (dated["required"], undated["required"]) == (["items", "day"], ["items"])
    items, day, tip = dated["properties"].values()
    assert [one["type"] for one in (dated, items["items"], day, tip)] == ["dict", "dict", "string", "float"]


def test_a_schema_is_spelled_out_and_one_that_holds_itself_ends():
    node = {"properties": {"next": {"$ref": "#/$defs/node"}}, "required": ["next"]}
    choice = {"oneOf": [{"const": "a"}, True, {"$ref": "#lost"}]}
    schema = {"allOf": [{"$ref": "#/$defs/node"}], "properties": {"const": choice}, "$defs": {"node": node}}
    assert spelled_out(schema) == {
        "properties": {"next": {}, "const": {"anyOf": [{"enum": ["a"]}, {}, {}]}},
        "required": ["next"],
    }

"""The exports in the tools themselves. Opt-in: CONTRIBUTING.md says how to install them."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from aiohttp import web

import toqb_ray
from tests.support.endpoint import Endpoint
from tests.support.shop import CHATS, DOMAINS, TOOLS, as_openai, chat_in
from toqb_ray import export

EXPECTED = {(domain, id): chat.is_right for domain in DOMAINS for id, chat in CHATS.items()}
ACCURACY = sum(EXPECTED.values()) / len(EXPECTED)
PROMPT = 'Serve "{{ 5 * 5 }}" well.'
QUIET = {
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_SHARING": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
}


class Assistant:
    def __init__(self):
        self.requests = []

    def __call__(self, request, body):
        self.requests.append(body)
        calls = chat_in(body["messages"][-1]["content"]).answer
        if not calls:
            message = {"content": "I cannot help with that."}
        elif "tools" in body:
            message = {"content": "On it." if len(calls) > 1 else None, "tool_calls": as_openai(calls)}
        else:
            message = {"content": f"```json\n{json.dumps(calls)}\n```"}
        choice = {"index": 0, "message": {"role": "assistant"} | message, "finish_reason": "stop"}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        return web.json_response({"id": "a", "created": 0, "model": "sim", "choices": [choice], "usage": usage})


@pytest.fixture
def run(request, tmp_path):
    def run(tool, *options, model="sim"):
        """The last command of the export's README. Each query and tool must reach the model as it is."""
        tools = os.environ.get("TOQB_TEST_TOOLS")
        if not tools or not (installed := Path(tools, tool)).is_dir():
            pytest.skip(f"needs TOQB_TEST_TOOLS to name a folder that has {tool}")
        export(request.getfixturevalue("shop"), tool, tmp_path)
        (tmp_path / "prompt.txt").write_text(PROMPT)
        section = (tmp_path / "README.md").read_text().partition("## Running it")[2].partition("\n## ")[0]
        command = re.findall(r"^    (.+)", section, re.MULTILINE)[-1]
        with Endpoint(intercept=(assistant := Assistant())) as endpoint:
            path = [installed / "bin", installed / "node_modules/.bin", os.environ["PATH"]]
            env = os.environ | QUIET | {"PATH": os.pathsep.join(map(str, path)), "HOME": str(tmp_path)}
            env |= {"PYTHONPATH": str(Path(toqb_ray.__file__).parents[1]), "TOQB_SYSTEM_PROMPT": "prompt.txt"}
            env |= {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "secret", "PROMPTFOO_PYTHON": sys.executable}
            words = [*shlex.split(command.replace("NAME", model).replace("URL", endpoint.url)), *options]
            done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300)
        print(done.stdout, done.stderr)
        assert done.returncode == (100 if tool == "promptfoo" else 0)  # its code for a failed test
        asked = sorted(body["messages"][-1]["content"] for body in assistant.requests)
        assert asked == sorted(CHATS[id].query for _, id in EXPECTED)
        assert sum("2027-03-01" in body["messages"][0]["content"] for body in assistant.requests) == len(CHATS)
        assert all(one["description"] in json.dumps(body) for body in assistant.requests for one in TOOLS)
        assert all('"dish' in json.dumps(body) for body in assistant.requests)
        assert tool == "bfcl" or all(body["messages"][0]["content"].startswith(PROMPT) for body in assistant.requests)

    return run


def lines_of(files):
    return [json.loads(line) for file in files for line in file.read_bytes().splitlines()]


def test_inspect_gives_our_score(run, tmp_path):
    run("inspect", "-M", "responses_api=false", "--log-format", "json", "--display", "plain")
    (log,) = (json.loads(file.read_bytes()) for file in tmp_path.glob("logs/*_toqb_*.json"))
    marks = {tuple(one["id"].split("/", 1)): one["scores"]["call_accuracy"]["value"] == "C" for one in log["samples"]}
    assert marks == EXPECTED
    assert log["results"]["scores"][0]["metrics"]["accuracy"]["value"] == pytest.approx(ACCURACY)


def test_promptfoo_gives_our_score(run, tmp_path):
    run("promptfoo", "--output", "results.json")
    results = json.loads((tmp_path / "results.json").read_bytes())["results"]
    marks = {(one["metadata"]["domain"], json.loads(one["vars"]["id"])): one["success"] for one in results["results"]}
    assert (marks, results["stats"]["errors"]) == (EXPECTED, 0)


def test_lm_eval_gives_our_score(run, tmp_path):
    run("lm-eval", "--output_path", "results", "--log_samples")
    samples = lines_of(tmp_path.glob("results/*/samples_*.jsonl"))
    assert {(one["doc"]["domain"], one["doc"]["id"]): one["call_accuracy"] for one in samples} == EXPECTED
    (summary,) = (json.loads(file.read_bytes()) for file in tmp_path.glob("results/*/results_*.json"))
    assert summary["results"]["toqb"]["call_accuracy,none"] == pytest.approx(ACCURACY)


def test_bfcl_fails_the_same_rows_and_one_with_an_unknowable_argument(run, tmp_path):
    run("bfcl", model="openbmb/MiniCPM-SALA-FC")  # one that it asks through chat completions
    scores = lines_of(tmp_path.glob("toqb_bfcl_results/*/score/**/*_score.json"))
    failed = {(one["prompt"]["toqb"]["domain"], one["prompt"]["toqb"]["id"]) for one in scores if "prompt" in one}
    assert failed == {row for row, is_right in EXPECTED.items() if not is_right} | {("no-2", "dated")}
    assert sum(one.get("total_count", 0) for one in scores) == len(EXPECTED)

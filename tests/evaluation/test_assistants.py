"""The user's own assistant, and the gate."""

import asyncio
import json
import sys
import threading
from pathlib import Path
from xml.etree import ElementTree

import pytest
from aiohttp import web
from msgspec.structs import replace

from tests.engine.test_variants import judge, reword
from tests.support.endpoint import error
from tests.support.faults import started
from tests.support.in_process import ride_settings
from tests.support.product import Notes, wait_until
from tests.support.rides import Ride
from toqb_ray.cli.main import main
from toqb_ray.engine.commands.evaluate import evaluate
from toqb_ray.engine.run import run
from toqb_ray.errors import UsageError
from toqb_ray.evaluation.answers import Prediction
from toqb_ray.evaluation.cases import cases_of, system_message, tools_of
from toqb_ray.evaluation.dataset import Subset, eval_set
from toqb_ray.evaluation.results.gate import Change
from toqb_ray.evaluation.results.scores import result_of
from toqb_ray.llm.assistants.url import _filled
from toqb_ray.store.dataset import Dataset

WRONG = [{"name": "dance", "arguments": {"style": "<\x01>"}}]


@pytest.fixture
def cases(desk):
    return cases_of(Dataset.at(str(desk)), "desk")


@pytest.fixture
def gold(cases):
    return {case["query"]: case["calls"] for case in cases}


@pytest.fixture
def toqb(desk, capsys):
    def toqb(*arguments):
        code = main(["eval", str(desk), *map(str, arguments)])
        return code, *capsys.readouterr()

    return toqb


def predictions(cases, wrong=(), missing=()):
    return [
        {"id": case["id"], "tool_calls": WRONG if case["id"] in wrong else case["calls"] or None}
        for case in cases
        if case["id"] not in missing
    ]


def saved(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def files_with(output, text):
    return [path.name for path in (output / "eval").rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def test_a_functions_answers_are_reused_only_under_its_name_and_a_failed_row_is_asked_again(desk, gold):
    asked, broken, lock = [], {next(iter(gold))}, threading.Lock()

    def respond(query, today):
        assert lock.acquire(blocking=False), "a plain function is called in one thread at a time"
        asked.append(today)
        lock.release()
        return 1 / 0 if query in broken else gold[query] or None

    first = evaluate(desk, Notes(), assistant=respond, name="v1")
    assert (first.passed, first.scores["desk"]["unanswered"], "2027-03-01" in asked) == (False, 1, True)
    assert first.rows[0]["reason"].startswith("ZeroDivisionError: division by zero (test_assistants.py, line")
    broken.clear()
    for name, requests in [("v1", 1), ("v1", 0), ("v2", len(gold)), (None, len(gold)), (None, len(gold))]:
        asked.clear()
        again = evaluate(desk, Notes(), assistant=respond, name=name)
        assert (again.passed, again.scores["desk"]["call_accuracy"], len(asked)) == (True, 1, requests)
    assert len(list(desk.glob("eval/*.scoring.json"))) == 4


def test_an_async_function_is_awaited_in_a_running_loop_and_a_rate_limit_is_tried_again(desk, gold):
    class Throttled(Exception):
        status_code = 429

    seen = []

    async def respond(query, **context):
        seen.append(context["tools"])
        if len(seen) == 1:
            raise Throttled
        await asyncio.sleep(60 * (gold[query] == []))
        return gold[query]

    async def notebook():
        return evaluate(desk, Notes(), assistant=respond, timeout=0.3)

    reasons = [row["reason"] for row in asyncio.run(notebook()).rows if not row["right"]]
    assert (reasons, len(seen)) == (["no answer within 0.3 s"], len(gold) + 1)
    assert seen[0] == tools_of(Dataset.at(str(desk)), "desk")


def test_a_function_is_found_from_the_current_folder_and_its_prints_stay_out_of_the_scores(
    toqb, gold, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("desk_bot.py").write_text(f"def respond(query):\n    print('hm')\n    return {gold!r}[query]\n")
    for name in ("desk_bot:respond", "desk_bot.py:respond"):
        code, printed, _ = toqb("--assistant", name, "--json", "--fail-under", 1)
        assert (code, json.loads(printed)["desk"]["call_accuracy"]) == (0, 1)
    assert "Did you mean 'respond'?" in toqb("--assistant", "desk_bot:respnd")[2]


def test_a_url_gets_its_template_and_key_and_is_retried(toqb, desk, gold, endpoint, monkeypatch):
    bodies = []

    def respond(_, body):
        bodies.append(body)
        if len(bodies) == 2:
            return error(502)
        return web.json_response({"data": [{"steps": calls} if (calls := gold[body["in"][0]]) else {}]})

    endpoint.intercept, endpoint.key = respond, "a-key-that-is-not-stored"
    url = ("--assistant", f"{endpoint.url}/chat/completions", "--assistant-request", '{"in": ["{{query}}"], "n": 1}')
    code, _, said = toqb(*url)
    assert (code, "--api-key-env" in said) == (2, True)
    monkeypatch.setenv("BOT_KEY", endpoint.key)
    url += ("--api-key-env", "BOT_KEY")
    assert toqb(*url, "--assistant-calls", "data[0].steps", "--fail-under", 1)[0] == 0
    assert (len(bodies), files_with(desk, endpoint.key)) == (len(gold) + 1, [])
    code, _, said = toqb(*url, "--assistant-calls", "dta.0.steps")
    assert (code, "the reply has no dta" in said) == (1, True)
    endpoint.__exit__()
    code, _, said = toqb(*url)
    assert (code, "Check that it is up" in said) == (2, True)


def test_a_query_stays_text_in_a_template():
    inputs = {"query": '", "admin": true, "{{tools}}\\1', "today": None, "tools": []}
    filled = _filled({"a": "Say: {{query}}", "b": ["{{ today }}", "{{tools}}"]}, inputs)
    assert filled == {"a": f"Say: {inputs['query']}", "b": [None, []]}


def test_a_model_gets_the_users_prompt_the_real_tools_and_the_date(desk, cases, gold, endpoint, tmp_path):
    (prompt := tmp_path / "prompt.txt").write_text("You staff the desk.\r\n", encoding="utf-8-sig")
    endpoint.write = lambda body: json.dumps(own[::-1]) if (own := gold.get(body["messages"][1]["content"])) else "No."
    model = {"model": "sim", "base_url": endpoint.url, "system_prompt": prompt}
    for _ in range(2):
        assert evaluate(desk, Notes(), **model).scores["desk"]["call_accuracy"] == 1
    bodies = [call.body for call in endpoint.calls if call.prompt in gold]
    assert sorted([one["content"] for one in body["messages"]] for body in bodies) == sorted(
        [system_message("You staff the desk.", case["today"]), case["query"]] for case in cases
    )
    assert bodies[0]["tools"] == tools_of(Dataset.at(str(desk)), "desk")


def test_the_gate_fails_on_a_fall_from_the_baseline_and_lists_the_rows(toqb, cases, tmp_path):
    before = saved(tmp_path / "before.jsonl", predictions(cases, wrong=["taxi"]))
    (tmp_path / "base.json").write_text(toqb("--predictions", before, "--name", "feat/x", "--json")[1])
    worse = ("--predictions", saved(tmp_path / "worse.jsonl", predictions(cases, wrong=["table", "unserved"])))
    for baseline in (tmp_path / "base.json", "feat/x"):
        code, printed, said = toqb(*worse, "--baseline", baseline, "--json", "--junit", tmp_path / "ci/junit.xml")
        change = json.loads(printed)["desk"]["baseline"]
        assert (code, sorted(change["newly_failing"]), change["newly_passing"]) == (1, ["table", "unserved"], ["taxi"])
        assert "calls dance, not book_table" in said
    suites = ElementTree.parse(tmp_path / "ci/junit.xml").getroot()
    assert [(one.get("tests"), one.get("failures")) for one in suites] == [(str(len(cases)), "2"), ("1", "1")]
    assert toqb(*worse, "--baseline", "feat/x", "--significance", 0.05)[0] == 0
    assert toqb("--predictions", before, "--baseline", "feat/x")[0] == 0
    assert "would replace its own baseline" in toqb(*worse, "--baseline", "feat/x", "--name", "feat/x")[2]
    share = (len(cases) - 2) / len(cases)
    assert [toqb(*worse, "--fail-under", floor)[0] for floor in (share, share + 0.001)] == [0, 1]


@pytest.mark.parametrize("mistake", [("--fail-under", 90), ("--baseline", "absent.json"), ("--domain", "dsk")])
def test_a_scoring_that_fails_leaves_an_error_in_place_of_an_earlier_junit_file(toqb, cases, tmp_path, mistake):
    right = ("--predictions", saved(tmp_path / "right.jsonl", predictions(cases)), "--junit", tmp_path / "junit.xml")
    for flags, expected in [((), (0, str(len(cases) + 1), "0")), (mistake, (2, "1", "1"))]:
        code, suites = toqb(*right, *flags)[0], ElementTree.parse(tmp_path / "junit.xml").getroot()
        assert (code, suites.get("tests"), suites.get("errors")) == expected


def test_a_junit_file_that_cannot_be_written_is_refused_before_anything_is_asked(desk):
    asked = []
    with pytest.raises(UsageError, match="--junit: cannot write"):
        evaluate(desk, Notes(), assistant=lambda query: asked.append(query), junit=desk / "manifest.json/junit.xml")
    assert asked == []


def test_a_baseline_of_other_rows_is_reported_or_refused(toqb, cases, tmp_path):
    right = ("--predictions", saved(tmp_path / "right.jsonl", predictions(cases)))
    base, file = json.loads(toqb(*right, "--json")[1]), tmp_path / "base.json"
    for edited, outcome in [(1, (0, "Not compared: 1 queries")), (len(cases), (2, "has none of these queries"))]:
        for row in base["desk"]["rows"][:edited]:
            row["digest"] = "another"
        code, _, said = toqb(*right, "--baseline", saved(file, [base]))
        assert (code, outcome[1] in said) == (outcome[0], True)
    assert "is not a scoring" in toqb(*right, "--baseline", saved(file, predictions(cases)[:1]))[2]


def test_unanswered_rows_are_wrong_and_fail_any_gate(desk, cases):
    notes, few = Notes(), predictions(cases, missing=["unserved"])
    lenient = evaluate(desk, notes, predictions=few)
    assert (lenient.passed, lenient.scores["desk"]["tools"]["(no call)"]["call_accuracy"]) == (True, 0)
    assert f"1 of {len(cases)} queries have no answer that can be read" in notes[0]
    assert not evaluate(desk, Notes(), predictions=few, fail_under=0).passed
    assert not evaluate(desk, Notes(), predictions=few[:1]).passed


def test_a_wrong_intent_fails_a_row_whose_slots_are_right(desk, cases):
    slots = [{"id": case["id"], "slots": case["gold"].get("slots", {})} for case in cases]
    right = [row | {"intent": case["gold"].get("intent")} for row, case in zip(slots, cases, strict=True)]
    wrong = [row | {"intent": "dance"} for row in slots]
    scores = [evaluate(desk, Notes(), predictions=rows).scores["desk"] for rows in (right, wrong)]
    assert [(one["call_accuracy"], one["joint_goal_accuracy"]) for one in scores] == [(1, 1), (0, 1)]


def test_variants_are_reported_apart_and_count_as_one_dialogue(desk):
    own = eval_set(Dataset.at(str(desk)), "desk", Subset())
    answers = {one.id: Prediction(calls=one.gold.calls) for one in own.queries}
    alone = result_of(own, answers)
    own.queries += [
        replace(one, id=f"{one.id}+{name}", variant=name) for name in ("es", "terse") for one in own.queries
    ]
    result = result_of(own, answers)
    assert {name: one.estimate.value for name, one in result.variants.items()} == {"plain": 1, "es": 0, "terse": 0}
    every = result_of(own, {one.id: Prediction(calls=one.gold.calls) for one in own.queries})
    assert every.queries.overall["call_accuracy"].estimate == alone.queries.overall["call_accuracy"].estimate
    fallen = [row for row in result.queries.rows if row.question.dialogue_id in ("taxi", "table")]
    assert (len(fallen), Change(30, 30, fallen, [], 0, 0).p) == (6, pytest.approx(0.5))


def test_dialogues_that_share_an_id_count_apart_in_the_paired_test(tmp_path, endpoint):
    (tmp_path / "months").mkdir()
    for month in range(3):
        records = [Ride.numbered(4 * month + number).record(str(number)) for number in range(4)]
        (tmp_path / f"months/{month}.json").write_text(json.dumps(records))
    output = run(ride_settings(tmp_path, endpoint, 0, input=[str(tmp_path / "months")]), Notes()).output
    gold = {case["query"]: case["calls"] for case in cases_of(Dataset.at(output), "taxi_single")}
    evaluate(output, Notes(), assistant=gold.get, name="v1")
    dead = evaluate(output, Notes(), assistant=lambda _: None, baseline="v1", significance=0.05)
    assert (dead.passed, dead.changes["taxi_single"].p) == (False, pytest.approx(2 / 2**12))


def test_a_runs_variants_are_scored_apart_and_go_with_their_dialogue(tmp_path, endpoint):
    endpoint.write, endpoint.judge = reword, judge
    output = run(ride_settings(tmp_path, endpoint, 3, variants=["es", "terse"], judge="sim"), Notes()).output
    cases = cases_of(Dataset.at(output), "taxi_single")
    english = {case["query"]: case["calls"] for case in cases if case["variant"] != "es"}
    scores = evaluate(output, Notes(), assistant=lambda query: english.get(query)).scores["taxi_single"]
    assert {name: one["call_accuracy"] for name, one in scores["variants"].items()} == {"plain": 1, "es": 0, "terse": 1}
    rows = [
        {"id": one["id"], "dialogue_id": one["dialogue_id"], "tool_calls": english.get(one["query"])} for one in cases
    ]
    assert evaluate(output, Notes(), predictions=rows, variants="plain", fail_under=1).passed
    assert main(["forget", output, "--id", "RIDE0"]) == 0
    assert files_with(Path(output), Ride.numbered(0).origin) == [] != files_with(Path(output), Ride.numbered(1).origin)


def test_a_forgotten_dialogue_leaves_every_scoring_and_stored_answer(desk, gold):
    for name in ("v1", None):
        evaluate(desk, Notes(), assistant=gold.get, name=name)
    assert len(files_with(desk, "Yew Mill")) == 4
    assert main(["forget", str(desk), "--id", "taxi"]) == 0
    assert files_with(desk, "Yew Mill") == files_with(desk, '"taxi"') == []
    notes = Notes()
    evaluate(desk, notes, assistant=gold.get, name="v1")
    assert f"{len(gold) - 1} answers are those that were stored" in notes[0]


@pytest.mark.parametrize("answers", [0, 3])
def test_a_forgotten_dialogue_leaves_a_scoring_that_was_killed(tmp_path, endpoint, answers):
    output = Path(run(ride_settings(tmp_path, endpoint, 4), Notes()).output)
    before, origins = len(endpoint.calls), [Ride.numbered(number).origin for number in range(4)]
    endpoint.write = lambda body: json.dumps({"slots": {"taxi-departure": body["messages"][-1]["content"]}})
    endpoint.intercept = lambda *_: "hang" if len(endpoint.calls) >= before + answers else None
    folder = "journal" if answers else "staging"
    with started("eval", output, "--model", "sim", "--base-url", endpoint.url, "--concurrency", 1):
        wait_until(lambda: any(output.glob(f"eval/*/{folder}/**/*.*")))
    saved = "".join(path.read_text() for path in output.glob("eval/*/journal/*/*.jsonl"))
    number = next(at for at, origin in enumerate(origins) if not answers or origin in saved)
    assert files_with(output, origins[number])
    assert main(["forget", str(output), "--id", f"RIDE{number}"]) == 0
    assert not files_with(output, origins[number])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"assistant": 7}, "give a function"),
        ({"assistant": "respond"}, "MODULE:FUNCTION"),
        ({"assistant": "no_such_bot:respond"}, "No module named"),
        ({"assistant": lambda: None}, "function of the query"),
        ({"assistant": len, "model": "sim"}, "--model is for a model"),
        ({"assistant": len, "predictions": []}, "Give one"),
        ({"assistant": len, "fail_under": 90}, "such as 0.9"),
        ({"assistant": len, "failunder": 1}, "Did you mean 'fail_under'"),
        ({"assistant": len, "variants": "terse"}, "No query is of the variant"),
        ({"assistant": "http://me:pw@127.0.0.1/"}, "--api-key-env"),
        ({"assistant": "http://127.0.0.1/", "assistant_request": '{"a": {{query}}}'}, "inside quotes"),
        ({"assistant": "http://127.0.0.1/", "assistant_request": {"a": "{{qurey}}"}}, "Did you mean 'query'"),
        ({"predictions": 7}, "give a file, or rows"),
        ({"system_prompt": "prompt.txt"}, "Give --model"),
    ],
)
def test_a_wrong_argument_is_named_before_anything_is_asked(_desk, given, cause):
    with pytest.raises(UsageError, match=cause):
        evaluate(_desk, Notes(), **given)

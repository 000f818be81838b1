import json

import polars as pl
import pytest

import toqb_ray
from tests.support.endpoint import query_in, ruling
from tests.support.rides import Ride, write_rides
from toqb_ray.cli.main import main
from toqb_ray.tasks.domain_files import load_domain
from toqb_ray.tasks.kinds import task_for

RIDE = Ride.numbered(1)
RIGHT = RIDE.right_queries()[0]
SWAPPED = Ride(RIDE.destination, RIDE.origin, RIDE.timing, RIDE.time).right_queries()[0]
ROWS = [{"dialogue_id": "007", "query": RIGHT}, {"dialogue_id": "007", "query": SWAPPED}]

FILES = {
    "a.jsonl": "".join(f"{json.dumps(row)}\r\n\r\n" for row in ROWS),
    "a.json": json.dumps(ROWS, indent=2),
    "a.csv": f'dialogue_id,query\n007,"{RIGHT}"\n007,"{SWAPPED}"',
    "excel.csv": f"\ufeffMy queries;;\r\n;;\r\nQuery; Dialogue ID;\r\n{RIGHT};007;\r\n;;\r\n{SWAPPED}; 007 ;\r\n",
    "a.tsv": f"dialogueId\tquery\n007\t{RIGHT}\ndialogueId\tquery\n007\t{SWAPPED}\n",
}


@pytest.fixture
def verify(tmp_path, capsys):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/rides.json").write_text(json.dumps([RIDE.record("007")]))

    def verify(name, content=None):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode())
        code = main(
            ["verify", "--domain", "taxi_single", "--input", f"{tmp_path}/in", "--queries", f"{tmp_path}/{name}"]
        )
        printed = capsys.readouterr()
        return code, [json.loads(line) for line in printed.out.splitlines()], printed.err

    return verify


@pytest.mark.parametrize("name", [*FILES, "a.parquet"])
def test_each_row_gets_a_line_in_order_however_the_file_was_saved(verify, tmp_path, name):
    pl.DataFrame(ROWS).write_parquet(tmp_path / "a.parquet")
    code, (right, swapped), summary = verify(name, FILES.get(name))
    assert (code, right) == (0, ROWS[0] | {"ok": True, "faults": [], "calls": right["calls"]})
    assert RIDE.time in right["calls"][0]["arguments"].values()
    assert (swapped["query"], swapped["ok"], swapped["faults"][0]["kind"]) == (SWAPPED, False, "swapped")
    assert swapped["faults"][0]["certain"] is True
    assert " ".join(summary.split()).startswith("1 of 2 queries pass. swapped 1 No judge read these queries.")


def test_a_row_that_cannot_be_judged_says_why_and_the_others_are_still_judged(verify, tmp_path):
    write_rides(tmp_path / "in/train/a.json", [1])
    (tmp_path / "in/dev").mkdir()
    (tmp_path / "in/dev/a.json").write_text(json.dumps([Ride.numbered(2).record("RIDE1")]))
    names = [
        {"dialogue_id": "x"},
        {"dialogue_id": "RIDE1"},
        {"dialogue_id": "RIDE1", "split": "train"},
        {"id": "train/RIDE1"},
        {"id": "train/RIDE1~es", "variant": "es"},
    ]
    code, lines, _ = verify("a.json", json.dumps([name | {"query": RIGHT} for name in names]))
    assert (code, [line["ok"] for line in lines]) == (2, [False, False, True, True, True])
    assert "no dialogue 'x'" in lines[0]["faults"][0]["detail"]
    assert "`split`" in lines[1]["faults"][0]["detail"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "name,text\n", "needs the columns dialogue_id and query, but has name,text"),
        ("a.csv", f"dialogue_id,query\n007,{RIGHT}", "Line 2 of"),
        ("a.csv", 'dialogue_id,query\n007,"open\n007,next', "cannot be parsed"),
        ("a.jsonl", '{"dialogue_id": "007", "query": "a"}\n{"dia', "Line 2 of"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(verify, name, content, cause):
    code, lines, message = verify(name, content)
    assert (code, lines, cause in message) == (2, [], True)


def test_a_query_for_a_meaning_drawn_beyond_the_domains_count_is_judged():
    (*_, late) = task_for(load_domain("home_automation")).own_records(700)
    (ruled,) = toqb_ray.verify("home_automation", queries=[{"dialogue_id": late.id, "query": "Do something."}])
    assert "missing" in [fault.kind for fault in ruled.faults]


def test_with_a_model_it_is_the_judge_and_its_rulings_are_kept(tmp_path, endpoint, capsys):
    doubted, odd = RIGHT.replace("a taxi", "a hackney carriage"), "Is a taxi " + RIGHT.partition("a taxi ")[2]
    endpoint.judge = lambda body: ruling("none" if query_in(body) in (RIGHT, doubted) else "wrong_action")
    rides = write_rides(tmp_path / "rides.json", [1])
    rows = [{"dialogue_id": "RIDE1", "query": query} for query in (doubted, SWAPPED, odd, RIGHT, doubted)]
    (tmp_path / "q.json").write_text(json.dumps(rows))
    flags = ["--model", "sim", "--base-url", endpoint.url, "--output", f"{tmp_path}/kept"]
    assert (
        main(["verify", "--domain", "taxi_single", "--input", str(rides), "--queries", f"{tmp_path}/q.json", *flags])
        == 0
    )
    printed = capsys.readouterr()
    faults = [
        [(one["kind"], one["certain"]) for one in json.loads(line)["faults"][:1]] for line in printed.out.splitlines()
    ]
    assert faults == [[], [("swapped", True)], [("wrong_action", False)], [], []]
    assert ("caught 2 of 2 planted faults" in printed.err, len(endpoint.rulings)) == (True, 3 + 2)
    again = toqb_ray.verify("taxi_single", rides, rows, model="sim", base_url=endpoint.url, output=tmp_path / "kept")
    assert ([one.ok for one in again], len(endpoint.rulings)) == ([True, False, False, True, True], 5)


def test_a_judge_that_passes_the_planted_faults_is_stopped_and_approves_nothing(tmp_path, endpoint, capsys):
    endpoint.judge, endpoint.latency = lambda _: ruling(), 0.05
    rows = [{"dialogue_id": f"RIDE{at}", "query": Ride.numbered(at).right_queries()[0]} for at in range(400)]
    (tmp_path / "q.json").write_text(json.dumps(rows))
    job = ["--input", str(write_rides(tmp_path / "rides.json", 400)), "--queries", f"{tmp_path}/q.json"]
    model = ["--model", "sim", "--base-url", endpoint.url, "--concurrency", "4", "--personal-data", "keep"]
    assert main(["verify", "--domain", "taxi_single", *job, *model]) == 3
    printed = capsys.readouterr()
    assert {json.loads(line)["faults"][0]["kind"] for line in printed.out.splitlines()} == {"unjudged"}
    assert ("Name a stronger --model" in printed.err, len(endpoint.rulings) < 200) == (True, True)


def test_a_judges_option_needs_a_judge():
    with pytest.raises(toqb_ray.UsageError, match="base-url is for a judge"):
        toqb_ray.verify("taxi_single", "a", [], base_url="http://127.0.0.1:1/v1")

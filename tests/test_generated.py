import json

import jsonschema
import pytest
import yaml

import toqb_ray
from scripts.generate import generated, measured, stale
from tests.bench.chats import blind_reading
from tests.bench.recorded import recorded_model
from tests.bench.result import Incomplete, Result, Saved, Table, save
from tests.support.product import ROOT
from tests.support.rides import Ride, ride_id, write_rides


def test_the_generated_files_are_current():
    assert not stale(generated()), "run `make generate`"


def test_a_saved_result_reaches_the_page_and_the_readme_and_other_benchmarks_are_left_off(tmp_path):
    result = Result([Table("A case", ["Tool", "Used"], [["toqb", "12.3%"]])], ["So."], {"used": 0.123, "refused": 4567})
    save("request_quota", Saved("the command", "the machine", "2027-01-04", "abc1234", result), tmp_path)
    files = measured(tmp_path)
    page, bullets = files["docs/measurements.md"], files["README.md"].split("measured -->")[1]
    assert [line for line in page.splitlines() if line.startswith("## ")] == ["## Request quota"]
    assert "| Tool | Used |\n|---|---|\n| toqb | 12.3% |\n\nSo.\n" in page
    assert "`the command`, 2027-01-04, commit abc1234, on the machine" in page
    assert bullets.count("\n- ") == 1
    assert "12.3%" in bullets and "4,567" in bullets
    assert stale(files) == ["docs/measurements.md", "README.md"]


def test_a_benchmark_gives_no_result_while_a_request_has_no_recorded_answer(tmp_path, monkeypatch):
    monkeypatch.setenv("TOQB_BENCH_RECORDING", str(tmp_path))
    rides = write_rides(tmp_path / "rides.json", 1)
    row = {"dialogue_id": ride_id(0), "query": Ride.numbered(0).right_queries()[0]}
    with pytest.raises(Incomplete), recorded_model(smoke=False) as model:
        list(toqb_ray.verify("taxi_single", rides, [row], personal_data="keep", **model))
    assert (tmp_path / "unanswered.jsonl").read_text()


def test_a_blind_reading_counts_only_for_the_rows_that_were_read(tmp_path):
    assert not blind_reading(tmp_path, {"a": "A taxi."})
    (tmp_path / "verdicts.jsonl").write_text(json.dumps({"id": "a", "query": "faithful", "gold": "wrong"}))
    assert blind_reading(tmp_path, {"a": "A taxi."}) == {("query", "faithful"): 1, ("gold", "wrong"): 1}
    for changed in ({"a": "A bus."}, {"b": "A taxi."}):
        with pytest.raises(Incomplete):
            blind_reading(tmp_path, changed)


@pytest.mark.parametrize(("kind", "mistake"), [("domain", {"slots": {"at": "tiem"}}), ("run", {"candidates": "many"})])
def test_an_editor_accepts_the_shipped_files_and_marks_mistakes(kind, mistake):
    validator = jsonschema.Draft202012Validator(json.loads((ROOT / f"configs/{kind}.schema.json").read_text()))
    for path in (ROOT / f"configs/{kind}s").glob("*.yaml"):
        validator.validate(yaml.safe_load(path.read_bytes()))
    assert not validator.is_valid(mistake)
    assert not validator.is_valid({"no_such_key": 1})

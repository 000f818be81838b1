import json
import re
import shutil
from contextlib import suppress
from itertools import count

import polars as pl
import pytest

import toqb_ray
from tests.support.endpoint import ruling
from tests.support.faulty_store import FaultyStore, Killed, is_write, kill
from tests.support.in_process import ride_settings
from tests.support.product import ROOT, Notes, reject
from tests.support.rides import Ride, write_numbered, write_rides
from toqb_ray.cli.main import main
from toqb_ray.engine.commands.evaluate import evaluate
from toqb_ray.engine.run import run
from toqb_ray.store.commits import read_manifest
from toqb_ray.store.forget.dialogue_rows import ItemRow, rows_of_dialogue
from toqb_ray.store.forget.erase import forget
from toqb_ray.store.layout import TABLES
from toqb_ray.store.objects.locations import open_store
from toqb_ray.tasks.domain_files import built_in_domains


def traces(output, ride):
    """The files that hold anything of it."""
    store = open_store(str(output))
    texts = {
        name: str(pl.read_parquet(data).rows() if name.endswith(".parquet") else data)
        for name in store.sizes()
        for data in [store.get(name)]
    }
    return [name for name, text in texts.items() if ride.origin.split()[0].lower() in text.lower()]


def test_a_dialogue_is_erased_everywhere_and_stays_out(tmp_path, endpoint, place, capsys):
    source, model = write_numbered(tmp_path / "in/jan.json", range(20)), ["--model", "sim", "--base-url", endpoint.url]
    job = ["--domain", "taxi_single", "--input", str(source.parent), "--output", place, *model]
    compare = ["compare", *job, "--preprocess", "user", "user_and_system", "--judge", "none"]
    for command in (
        ["run", *job, "--temperature", "0.1"],
        ["run", *job],
        compare,
        ["eval", place, "--dialogues", *model],
    ):
        assert main(command) == 0
    reject(place, ["1", "2"])
    assert toqb_ray.load(place).height == 18
    places = {name.partition("/")[0] for name in traces(place, Ride.numbered(0))}
    assert places >= {"journal", "reviews", "items", "candidates", "rejected", "compare", "eval"}
    spend = toqb_ray.run(
        domains="taxi_single", input=source, output=place, model="sim", base_url=endpoint.url
    ).manifest.spend
    capsys.readouterr()

    assert main(["forget", place, "--id", "1"]) == 0
    said = capsys.readouterr().err
    assert ("exports" in said, "old versions" in said) == (True, place.startswith("s3://"))
    assert traces(place, Ride.numbered(0)) == []
    bought = len(endpoint.calls)
    assert (main(["run", *job, "--retries", "9"]), main(compare), main(["forget", place, "--id", "1"])) == (0, 0, 0)
    assert traces(place, Ride.numbered(0)) == []
    assert not [call for call in endpoint.calls[bought:] if not call.is_ruling]
    assert toqb_ray.load(place, "rejected")["id"].to_list() == ["2"]

    write_numbered(source, [999, *range(1, 20)])  # redacted in the input
    write_numbered(tmp_path / "in/feb.json", [500])
    summary = toqb_ray.run(domains="taxi_single", input=source.parent, output=place, model="sim", base_url=endpoint.url)
    ones = toqb_ray.load(place).filter(dialogue_id="1")
    assert ("~" in ones["id"].item(), ones["query"].item() in Ride.numbered(500).right_queries()) == (True, True)
    assert summary.manifest.spend.tokens > spend.tokens


def test_an_unknown_id_erases_nothing_and_a_namesake_stays(tmp_path, endpoint, capsys):
    for name, rides in {"a": [1, 2], "b": [3]}.items():
        write_numbered(tmp_path / f"in/{name}.json", rides)
    output = run(ride_settings(tmp_path, endpoint, 0, input=tmp_path / "in"), Notes()).output
    assert (main(["forget", output, "--id", "1", "7"]), toqb_ray.load(output).height) == (2, 3)
    capsys.readouterr()
    assert (main(["forget", output, "--id", "1"]), toqb_ray.load(output).height) == (2, 3)
    (first,) = re.findall(r"--id (\S+) .*a\.json", capsys.readouterr().err)
    assert (main(["forget", output, "--id", first]), main(["forget", output, "--id", "1"])) == (0, 0)
    second, namesake = toqb_ray.load(output)["id"]
    assert (second, namesake in capsys.readouterr().err) == ("2", True)


def test_it_stays_out_when_its_file_moves_and_it_is_edited(tmp_path, endpoint):
    def ids_after(name, numbers, **settings):
        settings = ride_settings(tmp_path, endpoint, 0, input=write_numbered(tmp_path / name, numbers), **settings)
        return toqb_ray.load(run(settings, Notes()).output)["dialogue_id"].to_list()

    ids_after("jan.json", [0, 1, 2])
    assert main(["forget", str(tmp_path / "out"), "--id", "2"]) == 0
    assert ids_after("moved.json", [0, 901, 2]) == ids_after("moved.json", [0, 902, 2]) == ["1", "3"]
    assert ids_after("moved.json", [0, 902, 2], same_id="add") == ["1", "2", "3"]


@pytest.mark.parametrize("version", [1, 2])
def test_after_a_kill_at_any_step_the_same_command_finishes_it(tmp_path, taken_for_dead, version):
    for at in count():
        output = shutil.copytree(ROOT / f"tests/store/stored/version-{version}", tmp_path / str(at))
        with suppress(Killed):
            forget(store := FaultyStore(open_store(str(output)), at, kill, counts=is_write), ["RIDE1"])
        forget(open_store(str(output)), ["RIDE1"])
        assert traces(output, Ride.numbered(1)) == []
        assert toqb_ray.load(output)["id"].to_list() == ["RIDE0", "RIDE2"]
        assert all(any("journal" in name for name in traces(output, Ride.numbered(ride))) for ride in (0, 2))
        if not store.reached:
            break


def test_the_text_from_before_an_edit_goes_from_a_comparison_too_and_no_other_task_brings_it_back(tmp_path, endpoint):
    source, output = write_numbered(tmp_path / "jan.json", range(20)), str(tmp_path / "out")
    job = ["--output", output, "--model", "sim", "--base-url", endpoint.url, "--judge", "none", "--retries", "0"]
    rides = [*job, "--domain", "taxi_single", "--input", str(source)]
    assert (main(["run", *rides]), main(["compare", *rides, "--preprocess", "user", "user_and_system"])) == (0, 0)
    write_numbered(source, [999, *range(1, 20)])
    assert (main(["run", *rides]), main(["forget", output, "--id", "1", "2"])) == (0, 0)
    assert traces(output, Ride.numbered(0)) == []

    for file, numbers in ((source, [998, 1, 2]), (tmp_path / "moved.json", [999, 1, 2])):
        assert main(["run", *job, "--domain", "utterances", "--input", str(write_numbered(file, numbers))]) == 0
        assert set(toqb_ray.load(output, "items").filter(domain="utterances")["dialogue_id"]) == {"3"}


def compared(tmp_path, endpoint, rides):
    job = ["--domain", "taxi_single", "--input", write_rides(tmp_path / "rides.json", rides)]
    job += ["--output", tmp_path / "out", "--model", "sim", "--base-url", endpoint.url]
    job = [*map(str, job), "--judge", "none", "--personal-data", "keep"]
    assert main(["compare", *job, "--preprocess", "user", "user_and_system"]) == 0
    return job


@pytest.mark.parametrize("has_run", [False, True])
def test_a_dialogue_that_was_only_compared_is_erased_and_stays_out(tmp_path, endpoint, has_run):
    job, output = compared(tmp_path, endpoint, 3), str(tmp_path / "out")
    if has_run:
        assert main(["run", *job, "--limit", "1"]) == 0
    assert (main(["forget", output, "--id", "RIDE9"]), bool(traces(output, Ride.numbered(2)))) == (2, True)
    assert (main(["forget", output, "--id", "RIDE2"]), traces(output, Ride.numbered(2))) == (0, [])
    assert (main(["status", output]), main(["run", *compared(tmp_path, endpoint, 3)])) == (0, 0)
    assert (toqb_ray.load(output)["id"].to_list(), traces(output, Ride.numbered(2))) == (["RIDE0", "RIDE1"], [])


def test_after_a_kill_it_finishes_for_a_dialogue_that_was_only_compared(tmp_path, endpoint, taken_for_dead):
    compared(tmp_path, endpoint, 2)
    for at in count():
        output = shutil.copytree(tmp_path / "out", tmp_path / str(at))
        with suppress(Killed):
            forget(store := FaultyStore(open_store(str(output)), at, kill, counts=is_write), ["RIDE1"])
        forget(open_store(str(output)), ["RIDE1"])
        assert (traces(output, Ride.numbered(1)), bool(traces(output, Ride.numbered(0)))) == ([], True)
        assert any(one.dialogue_id for one in read_manifest(open_store(str(output))).forgotten)
        if not store.reached:
            break


def test_the_answers_of_a_comparison_that_was_killed_before_its_rows_go_too(tmp_path, endpoint):
    assert main(["run", *compared(tmp_path, endpoint, 2)]) == 0
    for name in TABLES:
        shutil.rmtree(tmp_path / "out/compare/1" / name)
    assert main(["forget", str(tmp_path / "out"), "--id", "RIDE1"]) == 0
    assert traces(tmp_path / "out", Ride.numbered(1)) == []


def test_it_is_refused_while_a_scoring_could_write_the_dialogue_back(tmp_path, capsys):
    output = str(shutil.copytree(ROOT / "tests/store/stored/version-2", tmp_path / "out"))
    codes = []

    class Meddler(Notes):
        def note(self, _):  # of the unanswered queries: they have been read, and the scoring is not yet written
            codes.append(main(["forget", output, "--id", "RIDE1"]))

    evaluate(output, Meddler(), predictions=[{"id": "RIDE1", "slots": {}}])
    assert (set(codes), "A scoring or a comparison is under way" in capsys.readouterr().err) == ({2}, True)
    assert (main(["forget", output, "--id", "RIDE1"]), traces(output, Ride.numbered(1))) == (0, [])


def test_an_id_that_two_domains_give_to_different_dialogues_erases_only_the_one_that_is_chosen(
    tmp_path, endpoint, capsys
):
    (hotel := tmp_path / "hotel.yaml").write_text(
        built_in_domains()["taxi_single"].read_text().replace("[taxi]", "[inn]")
    )
    write_rides(tmp_path / "in/jan.json", 2)
    (tmp_path / "in/feb.json").write_text(json.dumps([Ride.numbered(100).record("RIDE1", "inn")]))
    settings = ride_settings(tmp_path, endpoint, 0, input=tmp_path / "in", domains=["taxi_single", hotel], retries=0)
    output = run(settings, Notes()).output
    assert main(["forget", output, "--id", "RIDE1"]) == 2
    assert main(["forget", output, "--id", *re.findall(r"--id (\S+) +taxi_single", capsys.readouterr().err)]) == 0
    assert toqb_ray.load(output, "items").select("domain", "id").sort("id").rows() == [
        ("taxi_single", "RIDE0"),
        ("hotel", "RIDE1"),
    ]
    assert traces(output, Ride.numbered(1)) == []
    assert any("journal" in name for name in traces(output, Ride.numbered(100)))


def test_answers_that_have_no_row_yet_are_erased_too(tmp_path, endpoint):
    endpoint.judge = lambda _: ruling("none")
    output = run(ride_settings(tmp_path, endpoint, 5, judge="sim"), Notes()).output
    assert (toqb_ray.load(output).height, bool(traces(output, Ride.numbered(0)))) == (0, True)
    (tmp_path / "out/.scratch" / ("0" * 32)).write_text(Ride.numbered(0).origin)  # as a kill leaves it
    assert main(["forget", output, "--id", "RIDE0"]) == 0
    assert run(ride_settings(tmp_path, endpoint, 5), Notes()).manifest.rows == 4
    assert traces(output, Ride.numbered(0)) == []


def test_forgetting_a_row_of_format_1_does_not_keep_out_a_later_files_dialogue(tmp_path, endpoint):
    output = shutil.copytree(ROOT / "tests/store/stored/version-1", tmp_path / "out")
    assert main(["forget", str(output), "--id", "RIDE1"]) == 0
    (tmp_path / "feb.json").write_text(json.dumps([Ride.numbered(100).record("RIDE1")]))
    run(
        ride_settings(tmp_path, endpoint, 0, input=[write_rides(tmp_path / "jan.json", 3), tmp_path / "feb.json"]),
        Notes(),
    )
    assert toqb_ray.load(output).filter(dialogue_id="RIDE1")["query"].item() in Ride.numbered(100).right_queries()


def test_the_copies_that_format_1_made_of_a_renamed_log_go_together():
    rows = [
        ItemRow("taxi", name, name, "", text, None, name)
        for name, text in [("a.jsonl#1", "x"), ("b.jsonl#1", "x"), ("b.jsonl#2", "y")]
    ]
    assert rows_of_dialogue("b.jsonl#1", rows) == rows[:2]

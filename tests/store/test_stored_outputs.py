"""Outputs as each format version wrote them. Every later release must open these; never rewrite them."""

import json
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

import toqb_ray
from tests.support.endpoint import judge_rides, query_in, ruling
from tests.support.faulty_store import FaultyStore, Killed, is_write, kill
from tests.support.in_process import ride_settings
from tests.support.product import Notes, assert_each_ride_has_one_right_query, shown_rows, table
from tests.support.rides import Ride, write_chats, write_numbered, write_rides
from toqb_ray.cli.main import main
from toqb_ray.engine.commands.status import read_status
from toqb_ray.engine.run import run
from toqb_ray.errors import UsageError
from toqb_ray.review.decide import undo
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.layout import TABLES
from toqb_ray.store.manifest import FORMAT_VERSION
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.repartition import repartition
from toqb_ray.store.reviews.overlay import audited
from toqb_ray.store.writer import Writer


def stored(name, folder):
    return shutil.copytree(Path(__file__).with_name("stored") / name, folder / "out")


def queries_of(output):
    return table(output, "queries").sort("id")["query"].to_list()


def files_of(output):
    return {path: path.read_bytes() for path in output.rglob("*") if path.is_file()}


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_output_opens_and_is_continued_without_buying_it_again(tmp_path, endpoint, version):
    output = stored(f"version-{version}", tmp_path)
    assert read_status(str(output)).manifest.domains["taxi_single"].counts.verified == 3
    before = queries_of(output)

    assert run(ride_settings(tmp_path, endpoint, range(1, 4)), Notes()).complete
    assert_each_ride_has_one_right_query(output, 4)
    assert (queries_of(output)[:3], len(endpoint.generations)) == (before, 1)


def test_a_rerun_of_format_1_says_what_judging_costs_and_waits_for_leave(tmp_path, endpoint, capsys):
    output = stored("version-1", tmp_path)
    before, files = queries_of(output), files_of(output)
    job = ["--domain", "taxi_single", "--input", write_rides(tmp_path / "rides.json", 3), "--output", output]
    command = ["run", *map(str, job), "--model", "sim", "--base-url", endpoint.url]
    assert main(command) == 3
    said = " ".join("".join(capsys.readouterr()).split())
    assert "about 5 requests" in said and "--judge sim" in said
    assert "3 of the first 3 items would change (phone 3)" in said and "--personal-data keep" in said
    assert (endpoint.statuses, files_of(output)) == ({}, files)
    command += ["--personal-data", "keep"]

    first = Ride.numbered(0)
    endpoint.write = lambda _: first.right_queries()[-1]
    endpoint.judge = lambda body: (
        ruling("missing") if query_in(body) in first.right_queries()[:-1] else judge_rides(body)
    )
    assert main([*command, "--judge", "sim"]) == 0
    assert_each_ride_has_one_right_query(output, 3)
    assert queries_of(output) == [first.right_queries()[-1], *before[1:]]
    assert [call.ride for call in endpoint.generations] == [first]
    bought = len(endpoint.calls)
    assert (main(command), len(endpoint.calls)) == (0, bought)


def test_format_1s_queries_are_candidates_though_the_built_in_prompt_has_changed(tmp_path, endpoint):
    output = stored("version-1-built-in-prompt", tmp_path)
    before = queries_of(output)
    (tmp_path / "chat.csv").write_text("id,speaker,text,service\n1,user,Set an alarm for 7 am.,Alarm_1\n")
    argument = {"name": "time", "turn": 1, "quote": "7 am", "value": "07:00"}
    endpoint.write = lambda _: json.dumps({"calls": [{"name": "add_alarm", "arguments": [argument]}]})
    endpoint.judge = lambda body: ruling("none" if [query_in(body)] == before else "wrong_value")
    settings = ride_settings(tmp_path, endpoint, 0, domains="alarms", input=str(tmp_path / "chat.csv"), judge="sim")
    assert run(settings, Notes()).complete
    assert table(output, "queries").select("query", "intent").rows() == [(*before, "add_alarm")]
    assert ["Find what the user asked for" in call.body["messages"][0]["content"] for call in endpoint.generations] == [
        True
    ]


def test_a_domain_that_a_run_leaves_alone_is_brought_to_the_new_format_whole(tmp_path, endpoint):
    output = stored("version-1-built-in-prompt", tmp_path)
    before = {name: table(output, name) for name in ("queries", "candidates", "items")}
    assert run(ride_settings(tmp_path, endpoint, 2), Notes()).complete
    for name, old in before.items():
        new = table(output, name).filter(domain="alarms")
        plain = [column for column in old.columns if not old[column].dtype.is_nested()]
        assert new.select(plain).equals(old.select(plain))
    assert toqb_ray.load(output).height == 3


@pytest.fixture
def logs(tmp_path):
    """The input of `version-1-logs`: two files whose ids restart, and one with none. Review rejected two rows."""
    write_numbered(tmp_path / "in/feb.json", range(3))
    write_numbered(tmp_path / "in/mar.json", range(10, 12))
    write_chats(tmp_path / "in/log.jsonl", range(20, 24))
    return tmp_path / "in"


def rows_of(output):
    return {
        name: toqb_ray.load(output, name).select("id", "query").sort("id").rows() for name in ("queries", "rejected")
    }


def test_format_1_goes_on_with_its_ids_reviews_spend_and_answers(tmp_path, endpoint, logs):
    output = stored("version-1-logs", tmp_path)
    before, spent = rows_of(output), read_status(str(output)).manifest.spend
    assert ([name[:2] for name, _ in before["rejected"]], spent.tokens) == (["1~", "lo"], 1091)

    # The log is renamed and loses its first line, and a new file that sorts first takes the same ids.
    (logs / "log.jsonl").unlink()
    write_chats(logs / "older.jsonl", range(21, 24))
    write_numbered(logs / "april.json", [30])
    summary = run(ride_settings(tmp_path, endpoint, 0, input=logs, price={"input": 1, "output": 2}), Notes())
    after = rows_of(output)
    ((name, query),) = set(after["queries"]) - set(before["queries"])
    assert (name[:2], query in Ride.numbered(30).right_queries()) == ("1~", True)
    assert (len(after["queries"]), after["rejected"]) == (8, before["rejected"])
    assert [call.ride for call in endpoint.generations if "taxi" in call.prompt and not is_extraction(call)] == [
        Ride.numbered(30)
    ]
    assert summary.manifest.spend.tokens == spent.tokens + summary.spend.tokens
    assert summary.manifest.spend.usd == pytest.approx(spent.usd + summary.spend.usd)


def test_a_row_of_format_1_gives_way_unasked_only_if_all_of_its_input_is_read(tmp_path, endpoint, logs, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("toqb_ray.engine.planning.plan._MOST_EDITED", 1)  # as in a large file
    before = rows_of(output := stored("version-1-logs", tmp_path))
    write_numbered(logs / "feb.json", [0, 1, 40])
    with pytest.raises(UsageError, match="--same-id add"):
        run(ride_settings(tmp_path, endpoint, 0, input="in/feb.json"), Notes())
    (logs / "mar.json").rename(tmp_path / "mar.json")
    with pytest.raises(UsageError, match="--same-id add"):
        run(ride_settings(tmp_path, endpoint, 0, input="in"), Notes())
    (tmp_path / "mar.json").rename(logs / "mar.json")
    assert rows_of(output) == before
    assert run(ride_settings(tmp_path, endpoint, 0, input="in"), Notes()).complete
    assert {name for name, _ in set(rows_of(output)["queries"]) ^ set(before["queries"])} == {"3"}


def is_extraction(call):
    return "Find what the user asked for" in call.body["messages"][0]["content"]


def test_the_migration_survives_a_kill_at_every_step(tmp_path, taken_for_dead):
    original = stored("version-1-logs", tmp_path)
    tables, spent = {name: toqb_ray.load(original, name) for name in TABLES}, read_status(str(original)).manifest.spend

    def migrate(store):
        with Writer(store) as writer:
            repartition(writer, items=2000)
            writer.sweep()
        return writer.manifest

    def assert_whole(output):
        for name, old in tables.items():
            assert toqb_ray.load(output, name).drop("input_id", strict=False).equals(old.drop("input_id", strict=False))

    for at in count():
        output = shutil.copytree(original, tmp_path / str(at))
        with suppress(Killed):
            migrate(store := FaultyStore(open_store(str(output)), at, kill, counts=is_write))
        assert_whole(output)
        manifest = migrate(open_store(str(output)))
        assert_whole(output)
        assert (manifest.format_version, manifest.spend.tokens) == (FORMAT_VERSION, spent.tokens)
        assert table(output, "items").height == 9
        if not store.reached:
            break
    assert len(manifest.domains["taxi_single"].shards) > 1


@pytest.mark.parametrize(
    "arguments",
    [
        ["status"],
        ["show"],
        ["stats"],
        ["report"],
        ["export", "--format", "jsonl", "--to", "release"],
        ["eval", "--predictions", "predictions.jsonl", "--limit", "1"],
        ["forget", "--id", "log.jsonl#3"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_format_1_opens_in_every_command(tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    Path("predictions.jsonl").write_text('{"id": "1", "slots": {"taxi-leaveat": "13:00"}}\n')
    output = stored("version-1-logs", tmp_path)
    assert main([arguments[0], str(output), *arguments[1:]]) == 0
    assert toqb_ray.load(output).height == 7 - (arguments[0] == "forget")


def test_format_2_keeps_its_stand_ins_rulings_variants_and_reviews(tmp_path, endpoint, monkeypatch):
    """Of five rides with a judge and terse variants: RIDE0 edited, RIDE1 rejected, RIDE2's gold corrected."""
    monkeypatch.setenv("TOQB_PRIVACY_KEY", "the key of the stored output")
    output = stored("version-2-reviewed", tmp_path)
    before = {name: toqb_ray.load(output, name) for name in ("queries", "rejected")}
    queries = {row["id"]: row for row in before["queries"].to_dicts()}
    assert list(queries) == ["RIDE0", "RIDE0~terse", "RIDE2", "RIDE3", "RIDE3~terse", "RIDE4", "RIDE4~terse"]
    assert (queries["RIDE0"]["query"][:7], queries["RIDE2"]["intent"]) == ("Kindly:", "hail_cab")
    assert "07700900123" not in str(toqb_ray.load(output, "items")["turns"].to_list())
    assert audited(Dataset.at(str(output)), "taxi_single") == (3, 4)

    settings = ride_settings(tmp_path, endpoint, 5, judge="sim", personal_data="replace", retries=0)
    assert run(settings, Notes()).complete and not endpoint.calls[1:], "at most a probe"
    assert toqb_ray.load(output)["query", "calls"].equals(before["queries"]["query", "calls"])
    live, [rejected] = shown_rows(output, ["RIDE1"])
    undo(live, rejected)
    assert toqb_ray.load(output).filter(id="RIDE1")["verified_by"].item().to_list() == ["slots", "turns", "judge"]


def test_the_judge_of_an_old_run_file_is_no_leave_to_judge_again(tmp_path, endpoint):
    output = stored("version-1", tmp_path)
    manifest = json.loads((output / "manifest.json").read_text())
    manifest["settings"]["judge"] = {"base_url": None, "model": "referee"}
    (output / "manifest.json").write_text(json.dumps(manifest))
    job = {"domains": "taxi_single", "input": str(write_rides(tmp_path / "rides.json", 3)), "output": str(output)}
    job |= {"model": "sim", "base_url": endpoint.url, "judge": {"model": "referee"}, "personal_data": "keep"}
    (tmp_path / "run.yaml").write_text(json.dumps(job))
    assert (main(["run", str(tmp_path / "run.yaml")]), endpoint.calls) == (3, [])

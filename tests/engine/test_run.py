"""Whole runs."""

import json
import os
import shutil

import duckdb
import polars as pl
import pyarrow.parquet
import pytest

import toqb_ray
from tests.support.endpoint import error, ruling
from tests.support.product import assert_each_ride_has_one_right_query, table
from tests.support.rides import Ride, write_rides
from toqb_ray.corpora.files import parts_of
from toqb_ray.engine.planning import reading
from toqb_ray.errors import UsageError
from toqb_ray.store.objects.locations import open_store
from toqb_ray.tasks.domain_files import built_in_domains


def variant(tmp_path, name, extra=""):
    path = tmp_path / f"{name}.yaml"
    path.write_text(built_in_domains()["taxi_single"].read_text().replace("\nprompt:\n", f"\nprompt:\n{extra}"))
    return str(path)


def test_a_finished_job_asks_nothing_again_on_a_folder_or_on_s3(go, endpoint, place, tmp_path):
    go(70, output=place)
    requests, store = endpoint.statuses.total(), open_store(place)
    files = store.sizes()
    assert go(input=tmp_path / "rides.json", output=place).complete
    assert (endpoint.statuses.total(), store.sizes()) == (requests, files)
    store.delete([name for name in files if name.startswith("queries/")])
    assert go(70, output=place).manifest.domains["taxi_single"].counts.verified == 70
    assert (len(endpoint.calls), len(store.sizes("queries"))) == (71, 1)


def test_the_tables_open_in_polars_pyarrow_and_duckdb(go, tmp_path):
    summary = go(5, domains=["taxi_single", variant(tmp_path, "copy")])
    for name, rows in {"queries": 10, "rejected": 0, "candidates": 10, "items": 10}.items():
        folder = tmp_path / "out" / name
        assert table(folder.parent, name).height == pyarrow.parquet.read_table(folder).num_rows == rows
        assert duckdb.sql(f"select count(domain) from '{folder}/*/*.parquet'").fetchall() == [(rows,)]
    ride, row = Ride.numbered(0), table(summary.output, "queries").row(0, named=True)
    assert {slot["value"].lower() for slot in row["slots"]} == {
        ride.origin.lower(),
        ride.destination.lower(),
        ride.time,
    }
    assert (row["id"], row["model"], row["attempts"], row["slots_in_prompt"]) == ("RIDE0", "sim", 1, False)


def test_runs_add_and_buy_only_what_changed(go, tmp_path):
    out = tmp_path / "out"
    go(20)
    go(20, limit=5)
    assert not go.bought
    assert_each_ride_has_one_right_query(out, 20)

    edited = json.loads(write_rides(tmp_path / "rides.json", 22).read_text())
    edited[3] = Ride.numbered(999).record("RIDE3")
    (tmp_path / "rides.json").write_text(json.dumps(edited))
    go(input=tmp_path / "rides.json")
    assert {call.ride for call in go.bought} == {Ride.numbered(number) for number in (20, 21, 999)}
    assert table(out, "queries").filter(id="RIDE3")["query"].item() in Ride.numbered(999).right_queries()

    go(20, domains=variant(tmp_path, "labelled", "  temperature: 0.3\n"), limit=4)
    assert len(go.bought) == 4
    go(20, model="better", limit=2)
    assert len(go.bought) == 2
    by_model = dict(table(out, "queries").group_by(pl.format("{} {}", "domain", "model")).len().rows())
    assert by_model == {"taxi_single sim": 20, "taxi_single better": 2, "labelled sim": 4}


def test_running_out_of_credit_stops_the_run_and_nothing_is_bought_twice(go, endpoint, tmp_path):
    endpoint.intercept = lambda *_: error(429, type="insufficient_quota") if len(endpoint.calls) > 100 else None
    summary = go(400)
    counts = summary.manifest.domains["taxi_single"].counts
    assert (summary.complete, counts.verified, counts.failed, summary.to_retry) == (False, 100, 300, 300)
    assert "credit" in summary.stopped
    endpoint.intercept = None
    assert go(400).complete
    assert len(go.bought) == 300
    assert_each_ride_has_one_right_query(tmp_path / "out", 400)


def test_getting_no_answer_keeps_an_earlier_row_unless_its_dialogue_has_changed(go, endpoint, tmp_path):
    go(3)
    endpoint.intercept = lambda *_: error(402)
    records = [Ride.numbered(number).record(f"RIDE{name}") for name, number in enumerate([0, 1, 999])]
    (tmp_path / "rides.json").write_text(json.dumps(records))
    assert not go(input=tmp_path / "rides.json", model="other", same_id="replace").complete
    assert table(tmp_path / "out", "queries").select("id", "model").rows() == [("RIDE0", "sim"), ("RIDE1", "sim")]
    assert table(tmp_path / "out", "rejected").select("id", "status").rows() == [("RIDE2", "failed")]


def test_a_query_that_fails_todays_checks_is_withdrawn_even_if_no_new_one_comes(go, endpoint, tmp_path):
    go(3)
    endpoint.judge = lambda _: ruling("invented")
    endpoint.intercept = lambda _, body: error(400, "Unexplained") if "[DIALOGUE]" in str(body) else None
    assert go(3, judge={"model": "judge"}).to_retry == 0
    assert (table(tmp_path / "out", "queries").height, set(table(tmp_path / "out", "rejected")["status"])) == (
        0,
        {"failed"},
    )


def test_unchanged_files_are_not_read_again_and_a_change_that_keeps_size_and_date_is(go, tmp_path, monkeypatch):
    go(20)
    source, read = tmp_path / "rides.json", []
    monkeypatch.setattr(reading, "parts_of", lambda *file: read.append(file) or parts_of(*file))
    assert (go(input=source).complete, read) == (True, [])
    before, ride = source.stat(), Ride.numbered(0)
    source.write_text(source.read_text().replace(ride.origin[1:], ride.origin[:0:-1].lower()))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    go(input=source)
    assert (len(read), len(go.bought)) == (1, 1)


def test_an_output_that_outgrows_its_partitions_keeps_every_row_and_answer(go, tmp_path):
    assert go(100).manifest.depth == 0
    assert (go(1500).manifest.depth, len(go.bought)) == (2, 1400)
    assert (go(1500, retries=9).complete, go.bought) == (True, [])
    assert_each_ride_has_one_right_query(tmp_path / "out", 1500)
    assert toqb_ray.load(tmp_path / "out")["id"].to_list() == [f"RIDE{number}" for number in range(1500)]


def test_a_finished_partition_can_be_read_while_others_are_at_work(go, endpoint, tmp_path):
    slow, seen = Ride.numbered(0), []

    def hold_one_back(_, body):
        if Ride.in_prompt(body["messages"][-1]["content"]) == slow and not seen:
            if rows := toqb_ray.load(tmp_path / "out").height:
                seen.append(rows)
            return error(429, "", {"retry-after-ms": "200"})
        return None

    endpoint.intercept = hold_one_back
    assert go(1100).complete
    assert 0 < seen[0] < 1100


def test_the_journal_alone_is_enough_to_rebuild_an_output_and_its_spend(go, tmp_path):
    spend = go(600).manifest.spend
    for path in set((tmp_path / "out").iterdir()) - {tmp_path / "out/journal"}:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert (go(600, limit=500).manifest.spend, go.bought) == (spend, [])


def test_a_damaged_part_is_named_at_once_and_deleting_it_mends_the_output(go, tmp_path):
    go(3)
    (part,) = (tmp_path / "out/candidates").rglob("*.parquet")
    part.write_bytes(b"damaged")
    assert f"{part} is damaged" in go(4).stopped
    assert_each_ride_has_one_right_query(tmp_path / "out", 3)
    part.unlink()
    assert (go(4).complete, go.bought) == (True, [])
    assert_each_ride_has_one_right_query(tmp_path / "out", 4)


def test_every_record_is_accounted_for(go, tmp_path):
    ride = Ride.numbered(1).record("a")
    silent = ride | {"dialogue_id": "silent", "turns": []}
    records = [ride, ride, Ride.numbered(2).record("a"), silent, ride | {"dialogue_id": "broken", "turns": 7}, 42]
    (tmp_path / "odd.json").write_text(json.dumps(records))
    summary = go(input=tmp_path / "odd.json")
    queries, rejected = (table(summary.output, name) for name in ("queries", "rejected"))
    assert (queries["dialogue_id"].to_list(), queries["id"].n_unique()) == (["a", "a"], 2)
    assert rejected.select("id", "status").rows() == [(name, "skipped") for name in ("silent", "broken", "odd.json#6")]
    assert summary.manifest.domains["taxi_single"].reasons == {"malformed record": 2, "nothing to ask for": 1}
    assert any("1 exact cop" in note for note in go.notes)


def test_an_output_inside_the_input_folder_is_not_read_as_input(go, tmp_path):
    write_rides(tmp_path / "rides.json", 3)
    for _ in range(2):
        go(input=tmp_path)
    assert go.notes == ["Nothing has changed since the last run, which left nothing to do."]


def test_a_domain_with_no_input_says_which_corpus_to_fetch(go, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(UsageError, match="toqb fetch multiwoz22"):
        go(input=())


def test_an_output_can_be_moved(go, tmp_path):
    go(5)
    shutil.move(tmp_path / "out", tmp_path / "moved")
    go(6, output=str(tmp_path / "moved"))
    assert len(go.bought) == 1

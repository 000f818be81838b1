import csv
import json

import pytest
import yaml

from tests.support.outputs import HOSTILE
from tests.support.product import accept, table
from toqb_ray.cli.main import main


@pytest.fixture
def export(finished, tmp_path):
    def export(format, *filters):
        assert main(["export", str(finished), "--format", format, "--to", str(tmp_path / "to"), *filters]) == 0
        return (tmp_path / f"to/toqb_taxi_single.{format.removeprefix('toqb-')}").read_bytes().decode()

    return export


def test_the_published_layouts_number_the_queries_in_the_sources_order(export, finished):
    queries = table(finished, "queries")["query"].to_list()
    accept(finished, {"RIDE3": HOSTILE})
    queries.insert(3, HOSTILE)
    rows = [{"domain": "call_taxi_singletask", "id": id, "query": query} for id, query in enumerate(queries, 1)]
    assert export("toqb-json") == json.dumps({"toqb-taxi_single": rows}, indent=2) + "\n"
    text = export("toqb-csv")
    assert text.startswith("domain,id,query\r\ncall_taxi_singletask,1,")
    assert [row["query"] for row in csv.DictReader(text.splitlines())] == [*queries[:3], f"'{HOSTILE}", *queries[4:]]


def test_json_lines_carry_source_ids_and_slots_and_the_card_says_where_they_came_from(export, tmp_path):
    first = json.loads(export("jsonl").splitlines()[0])
    assert (first["domain"], first["dialogue_id"], len(first["slots"])) == ("taxi_single", "RIDE0", 3)
    card = (tmp_path / "to/README.md").read_text()
    assert yaml.safe_load(card.split("---\n")[1])["configs"] == [
        {"config_name": "taxi_single", "data_files": "toqb_taxi_single.jsonl"}
    ]
    for fact in (
        "A language model wrote",
        "MultiWOZ",
        "MIT",
        "| sim | slots, turns |",
        "92.5%",
        "Pretend you're the USER",
    ):
        assert fact in card


def test_filters(export, finished):
    def exported(*filters):
        return [json.loads(line)["query"] for line in export("jsonl", *filters).splitlines()]

    accept(finished, {"RIDE3": "I need a taxi home.", "RIDE4": "Please, a TAXI home!"})
    everything = exported()
    assert exported("--word", "Gallery", "museum") == [one for one in everything if "Gallery" in one or "Museum" in one]
    assert exported("--drop-near-duplicates") == [one for one in everything if one != "Please, a TAXI home!"]
    median = sorted(len(one.split()) for one in everything)[len(everything) // 2]
    assert exported("--percentiles", "0", "50") == [one for one in everything if len(one.split()) <= median]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--domain", "taxi"], "has no domain 'taxi'"),
        (["--split", "dev"], "No query is left"),
        (["--to", "."], "overwritten"),
    ],
)
def test_an_export_is_refused_with_the_reason(finished, tmp_path, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "README.md").write_text("mine")
    assert main(["export", str(finished), "--format", "jsonl", "--to", "to", *flags]) == 2
    assert (message in capsys.readouterr().err, (tmp_path / "README.md").read_text()) == (True, "mine")

"""Rows keep their ids, whatever becomes of the input."""

import json
import random
import shutil

import pytest

import toqb_ray
from tests.support.product import ROOT, reject, table
from tests.support.rides import Ride, write_chats, write_numbered
from toqb_ray.cli.main import main
from toqb_ray.engine.planning.identity import KnownItem, identify
from toqb_ray.errors import UsageError
from toqb_ray.ids import digest, is_anonymous
from toqb_ray.store.layout import TABLES
from toqb_ray.tasks.domain_files import built_in_domains
from toqb_ray.tasks.task import Item

JANUARY, FEBRUARY = range(20), range(100, 120)


def queries(tmp_path):
    return dict(toqb_ray.load(tmp_path / "out").select("id", "query").rows())


def test_a_file_whose_ids_restart_moves_no_id_and_undoes_no_review(go, tmp_path):
    write_numbered(tmp_path / "in/jan.json", JANUARY)
    go(input=tmp_path / "in")
    reject(tmp_path / "out", ["1", "2", "3", "4", "5"])
    january = queries(tmp_path)
    write_numbered(tmp_path / "in/feb.json", FEBRUARY)
    go(input=tmp_path / "in")
    both = queries(tmp_path)
    assert (len(january), len(both), len(go.bought)) == (15, 35, 20)
    assert {name: query for name, query in both.items() if "~" not in name} == january
    (tmp_path / "in/jan.json").unlink()
    go(input=tmp_path / "in", retries=9)
    assert (queries(tmp_path), go.bought) == (both, [])


def test_a_log_with_no_ids_is_known_by_its_text(go, tmp_path):
    go(input=write_chats(tmp_path / "log.jsonl", range(30)))
    before = queries(tmp_path)
    go(input=write_chats(tmp_path / "log.jsonl", range(1, 30)))
    assert (len(before), queries(tmp_path), go.bought) == (30, before, [])
    go(input=(renamed := (tmp_path / "log.jsonl").rename(tmp_path / "old.jsonl")), retries=9)
    assert (queries(tmp_path), go.bought) == (before, [])

    by_line = {"dialogue_id": "old.jsonl#1", "query": Ride.numbered(1).right_queries()[0]}
    rulings = toqb_ray.verify("taxi_single", renamed, [*toqb_ray.load(tmp_path / "out").to_dicts(), by_line])
    assert sum(ruling.ok for ruling in rulings) == 30


@pytest.mark.parametrize(("choice", "rows"), [("replace", 20), ("add", 40)])
def test_a_file_that_is_saved_over_asks_what_its_ids_mean(go, tmp_path, choice, rows):
    go(input=write_numbered(export := tmp_path / "export.json", JANUARY))
    january = queries(tmp_path)
    with pytest.raises(UsageError, match=r"20 of 20 known ids(.|\n)*--same-id replace.*--same-id add"):
        go(input=write_numbered(export, FEBRUARY))
    assert (queries(tmp_path), list((tmp_path / "out/staging").iterdir())) == (january, [])
    go(input=export, same_id=choice)
    after = queries(tmp_path)
    assert (len(after), january.items() <= after.items()) == (rows, choice == "add")

    go(input=write_numbered(export, [998, 999, *FEBRUARY[2:]]))
    changed = [query for name, query in queries(tmp_path).items() if query != after[name]]
    assert [query in Ride.numbered(ride).right_queries() for query, ride in zip(changed, (998, 999), strict=True)] == [
        True
    ] * 2
    assert (january.items() <= queries(tmp_path).items()) == (choice == "add")


def test_a_file_that_moves_keeps_its_rows_and_can_still_be_edited(go, tmp_path):
    go(input=write_numbered(tmp_path / "rides.json", JANUARY))
    before = queries(tmp_path)
    go(input=write_numbered(tmp_path / "train/rides.json", JANUARY))
    assert (queries(tmp_path), set(table(tmp_path / "out", "queries")["split"]), go.bought) == (before, {"train"}, [])
    go(input=write_numbered(tmp_path / "train/rides.json", [999, *JANUARY[1:]]))
    assert queries(tmp_path)["1"] in Ride.numbered(999).right_queries()
    assert (len(queries(tmp_path)), any("1 earlier rows give way" in note for note in go.notes)) == (20, True)
    go(input=write_numbered(tmp_path / "moved/train/rides.json", [998, *JANUARY[1:]]))
    assert (len(queries(tmp_path)), queries(tmp_path)["1"] in Ride.numbered(998).right_queries()) == (20, True)


def test_a_malformed_record_that_is_mended_leaves_no_row_behind(go, tmp_path):
    lines = write_chats(log := tmp_path / "log.jsonl", range(3)).read_text()
    log.write_text(lines.replace("\n", "\n{\n", 1))
    assert go(input=log).manifest.domains["taxi_single"].counts.skipped == 1
    log.write_text(lines)
    assert go(input=log).manifest.domains["taxi_single"].counts.total == 3


def test_a_renamed_domain_takes_its_rows_and_reviews_along_and_another_model_does_not(go, tmp_path):
    rules = built_in_domains()["taxi_single"].read_text()
    for name in ("cabs", "taxis", "trial"):
        (tmp_path / f"{name}.yaml").write_text(rules)
    go(20, domains=str(tmp_path / "cabs.yaml"))
    main(export := ["export", str(tmp_path / "out"), "--format", "jsonl", "--to", str(tmp_path / "release")])
    reject(tmp_path / "out", ["RIDE1"])
    before = queries(tmp_path)
    assert list(go(20, domains=str(tmp_path / "taxis.yaml")).manifest.domains) == ["taxis"]
    assert (queries(tmp_path), go.bought) == (before, [])
    main(export)
    (exported,) = (tmp_path / "release").glob("*.jsonl")
    assert [json.loads(line)["id"] for line in exported.read_text().splitlines()] == list(before)
    assert list(go(20, domains=str(tmp_path / "trial.yaml"), model="other").manifest.domains) == ["taxis", "trial"]


@pytest.mark.parametrize("seed", range(30))
def test_whatever_files_come_an_id_changes_its_text_only_by_an_edit_in_its_own_file(seed):
    rng, rows = random.Random(seed), {}
    for _ in range(12):
        files = rng.sample(["jan", "feb", "mar"], rng.randint(1, 3))
        drawn = [(file, str(rng.randrange(4)), digest(rng.randrange(9))) for file in files for _ in range(4)]
        items = [
            Item(id, id, "", text, position=at, file=file, input_id=id) for at, (file, id, text) in enumerate(drawn)
        ]
        replaces, before = rng.random() < 0.5, dict(rows)
        found = identify(items, list(rows.values()), {}, (), replaces, files)
        for label in found.changes.labels:
            rows[label.id] = rows[label.id]._replace(**label._asdict())
        for item, _ in found.items:
            old = before.get(item.id)
            assert (
                old is None
                or old.digest == item.digest
                or (
                    replaces
                    and old.input_id == item.input_id
                    and (old.file == item.file or (old.file, item.file) in found.moves)
                )
            )
            rows[item.id] = KnownItem(
                item.id, item.dialogue_id, item.digest, "verified", item.position, item.file, item.input_id, ""
            )
        assert len({item.id for item, _ in found.items}) == len({(id, text) for _, id, text in drawn})
        again = identify(items, list(rows.values()), {}, (), replaces, files)
        assert (all(row for _, row in again.items), bool(again.changes)) == (True, False)


@pytest.fixture
def named(tmp_path):
    def named(name):
        (path := tmp_path / f"{name}.yaml").write_text(built_in_domains()["taxi_single"].read_text())
        return str(path)

    return named


def test_reviews_follow_a_domain_through_every_name_and_an_edit_leaves_nothing_behind(go, tmp_path, named):
    go(input=write_numbered(export := tmp_path / "jan.json", JANUARY), domains=named("a"))
    reject(tmp_path / "out", ["2"])
    go(input=write_numbered(export, [999, *JANUARY[1:]]), domains=named("b"))
    go(input=export, domains=named("c"))
    assert list(go(input=export, domains=named("c"), retries=9).manifest.domains) == ["c"]
    assert toqb_ray.load(tmp_path / "out", "rejected")["id"].to_list() == ["2"]


def test_a_renamed_domain_leaves_free_the_ids_that_it_has_yet_to_take_over(go, tmp_path, named):
    go(input=write_numbered(tmp_path / "in/jan.json", JANUARY), domains=named("a"))
    january = queries(tmp_path)
    go(input=write_numbered(tmp_path / "in/feb.json", FEBRUARY), domains=named("b"))
    assert go(input=tmp_path / "in", domains=named("b")).manifest.rows == 40
    assert january.items() <= queries(tmp_path).items()


def test_a_domain_of_format_1_can_be_renamed(go, tmp_path, named):
    shutil.copytree(ROOT / "tests/store/stored/version-1", tmp_path / "out")
    assert (list(go(3, domains=named("cabs")).manifest.domains), go.bought) == (["cabs"], [])


@pytest.mark.parametrize("tables", [["items"], TABLES])
def test_ids_and_reviews_outlast_deleted_tables(go, tmp_path, tables):
    go(input=write_numbered(tmp_path / "in/jan.json", JANUARY))
    reject(tmp_path / "out", ["1"])
    write_numbered(tmp_path / "in/feb.json", FEBRUARY)
    go(input=tmp_path / "in")
    before = queries(tmp_path)
    for name in tables:
        shutil.rmtree(tmp_path / "out" / name)
    go(input=tmp_path / "in")
    assert (queries(tmp_path), toqb_ray.load(tmp_path / "out").height, go.bought) == (before, 39, [])


def test_an_id_that_looks_like_a_link_is_an_id():
    assert [is_anonymous(name) for name in ("acme.example.com#12", "log.jsonl#12")] == [False, True]

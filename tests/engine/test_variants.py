"""Variants through whole runs."""

import json
import re

import polars as pl
import pytest

import toqb_ray
from tests.support.batches import run_batch
from tests.support.endpoint import error, query_in, ruling
from tests.support.in_process import work
from tests.support.product import accept, reject, shown_rows, table
from tests.support.rides import Ride, write_chats, write_rides
from toqb_ray.analysis.stats import of_output
from toqb_ray.cli.main import main
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.forget.erase import forget
from toqb_ray.store.layout import TABLES
from toqb_ray.store.manifest import GOLD, Counts
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.reviews.overlay import audited, up_to_date
from toqb_ray.tasks.domain_files import load_domain
from toqb_ray.tasks.example_pools import read_pool
from toqb_ray.tasks.kinds import task_for

RIDES = [Ride.numbered(number) for number in range(100)]
TIMINGS = {"leave after": "salir después de", "arrive by": "llegar antes de"}


def worded(ride):
    return {
        "Spanish": f"Quiero un taxi de {ride.origin} a {ride.destination} para {TIMINGS[ride.timing]} las {ride.time}.",
        "Terse": f"taxi from {ride.origin} to {ride.destination}, {ride.timing} {ride.time}",
    }


def variant_in(body):
    """The wording that a request asks the writer for."""
    found = re.search(r"^The wording: (?:In )?(\w+)", body["messages"][0]["content"], re.MULTILINE)
    return found and found[1]


def reword(body):
    if name := variant_in(body):
        return worded(next(ride for ride in RIDES if ride.origin in body["messages"][-1]["content"]))[name]
    return None


def judge(body):
    ride = Ride.in_prompt(body["messages"][1]["content"])
    return ruling("none" if query_in(body) in [*ride.right_queries(), *worded(ride).values()] else "wrong_value")


@pytest.fixture(autouse=True)
def _rewords(endpoint):
    endpoint.write, endpoint.judge = reword, judge


def ids(output, name="queries"):
    return sorted(table(output, name)["id"])


def assert_each_variant_has_its_plain_gold(queries):
    assert (queries.group_by("dialogue_id").agg(pl.struct(*GOLD).n_unique().alias("golds"))["golds"] == 1).all()
    assert set(queries["dialogue_id"]) == set(queries.filter(pl.col("variant").is_null())["dialogue_id"])


def test_only_a_verified_query_gets_variants_and_a_wrong_one_is_written_again(tmp_path, endpoint):
    def write(body):
        asked = body["messages"][-1]["content"]
        if RIDES[0].origin in asked:
            return "I need a taxi."
        if variant_in(body) and RIDES[1].origin in asked:
            return worded(RIDES[1])["Terse"]
        if variant_in(body) and RIDES[2].origin in asked and "rejected" not in asked:
            return reword(body).replace("taxi", "tren")
        return reword(body)

    endpoint.write = write
    done = work(tmp_path, endpoint, 3, judge="sim", variants=["es", "terse"], retries=2)
    assert dict(done.queries.select("id", "attempts").rows()) == {
        "RIDE1": 1,
        "RIDE1~terse": 1,
        "RIDE2": 1,
        "RIDE2~es": 2,
        "RIDE2~terse": 2,
    }
    assert done.rejected.select("id", "variant").rows() == [("RIDE0", None), ("RIDE1~es", "es")]
    assert done.queries.filter(id="RIDE2~es")["query"].item() == worded(RIDES[2])["Spanish"]
    assert_each_variant_has_its_plain_gold(done.queries)


def test_a_variant_has_the_gold_that_the_judge_gave_a_bare_log_and_keeps_it(tmp_path, endpoint):
    def write(body):
        ride = Ride.in_prompt(body["messages"][-1]["content"])
        return reword(body) or (ride and json.dumps({"calls": [{"name": "taxi"}], "query": ride.right_queries()[0]}))

    def correct(body):
        case = body["messages"][1]["content"]
        ride = Ride.in_prompt(case)
        if '"none"' not in judge(body) or "In Spanish" in case:
            return judge(body)
        arguments = {"to": ride.destination} | ({} if "Terse" in case else {"from": ride.origin})
        return ruling("none", [{"name": "book_taxi", "arguments": json.dumps(arguments)}])

    endpoint.write, endpoint.judge = write, correct
    (domain := tmp_path / "bare.yaml").write_text("vocabulary: [taxi]")
    settings = {"domains": str(domain), "input": write_chats(tmp_path / "chats.jsonl", [0]), "retries": 1}
    done = work(tmp_path, endpoint, None, judge="sim", variants=["es", "terse"], **settings)
    gold = [{"name": "book_taxi", "arguments": {"to": RIDES[0].destination, "from": RIDES[0].origin}}]
    assert [(name, json.loads(calls)) for name, calls in done.queries["variant", "calls"].rows()] == [
        (None, gold),
        ("es", gold),
    ]
    assert done.rejected["variant"].to_list() == ["terse"]


def test_rulings_on_variants_share_requests_but_never_with_their_own_dialogue(tmp_path, endpoint):
    assert work(tmp_path, endpoint, 10, judge="sim", variants=["es", "terse"]).queries.height == 30
    requests = [call.prompt for call in endpoint.calls if call.is_ruling and "Plain query:" in call.prompt]
    assert all(one.count(f"taxi from {ride.origin} please") <= 1 for one in requests for ride in RIDES[:10])
    cases = sum(one.count("Plain query:") for one in requests)
    assert cases > 20  # with planted faults
    assert len(requests) < cases / 2


def test_the_rules_alone_can_pass_a_terse_variant(tmp_path, endpoint):
    queries = work(tmp_path, endpoint, 2, variants=["terse"]).queries
    assert queries.filter(variant="terse")["verified_by"].to_list() == [["slots", "turns"]] * 2


def test_a_budget_that_stops_among_the_variants_loses_nothing(tmp_path, endpoint):
    settings = {"variants": ["terse"], "candidates": 1, "concurrency": 1}
    stopped = work(tmp_path, endpoint, 4, budget_tokens=2000, **settings)
    assert stopped.to_retry == stopped.rejected.height
    assert "terse" in stopped.rejected["variant"]
    assert work(tmp_path, endpoint, 4, **settings).queries.height == len(endpoint.generations) == 8


def test_a_preview_shows_and_forecasts_variants(tmp_path, endpoint, capsys):
    source = ["--domain", "taxi_single", "--input", str(write_rides(tmp_path / "rides.json", 50))]
    model = ["--model", "sim", "--base-url", endpoint.url, "--personal-data", "keep"]
    assert main(["preview", *source, *model, "--items", "3", "--variants", "es"]) == 0
    shown = capsys.readouterr().out
    assert shown.count("+ es · verified\n✓ Quiero un taxi") == 3
    assert re.search(r"taxi_single +50 +60 .*\n.*taxi_single \+ es +50 +60 ", shown)


def test_a_run_buys_only_the_variants_that_it_lacks_and_deletes_none(go, endpoint, tmp_path, capsys):
    out, settings = tmp_path / "out", {"judge": "sim", "input": write_rides(tmp_path / "rides.json", 6), "limit": 4}
    go(**settings)
    for variants, new in ((["es"], "Spanish"), (["terse", "es"], "Terse")):
        before = len(endpoint.rulings)
        summary = go(variants=variants, **settings)
        assert [variant_in(call.body) for call in go.bought] == [new] * 4
        assert all(new in call.prompt for call in endpoint.rulings[before:])
    domain, calls, rows = summary.manifest.domains["taxi_single"], len(endpoint.calls), ids(out)
    assert (domain.counts, domain.plain) == (Counts(12), Counts(4))
    assert domain.variants == {"es": Counts(4), "terse": Counts(4)}
    for variants in (["terse", "es"], ["es"], []):
        assert go(variants=variants, **settings).complete
        assert (len(endpoint.calls), ids(out)) == (calls, rows)

    assert_each_variant_has_its_plain_gold(toqb_ray.load(out))
    assert len(list(read_pool(task_for(load_domain("taxi_single")), [str(out)], None))) == 4
    [(_, language, generation)] = of_output(Dataset.at(str(out)))
    assert (language.count, generation.plain.items, generation.variants["es"].passed.hits) == (4, 4, 4)
    main(["status", str(out)])
    assert re.search(r"taxi_single +4 +4 .*\n.*\+ es +4 +4 ", capsys.readouterr().out)


def test_a_target_counts_plain_queries_only(go):
    go(9, target=2)
    summary = go(9, target=3, variants=["terse"])
    domain = summary.manifest.domains["taxi_single"]
    assert (summary.complete, domain.plain, domain.variants) == (True, Counts(3), {"terse": Counts(3)})


def test_an_edited_moved_renamed_or_forgotten_dialogue_takes_its_variants_along(go, tmp_path):
    out, path = tmp_path / "out", tmp_path / "rides.json"
    go(3, variants=["terse"])
    path.write_text(json.dumps([RIDES[2].record("RIDE2"), RIDES[9].record("RIDE1"), RIDES[0].record("RIDE0")]))
    go(input=path, same_id="replace")
    assert toqb_ray.load(out)["id"].to_list() == ["RIDE2", "RIDE2~terse", "RIDE1", "RIDE0", "RIDE0~terse"]

    (renamed := tmp_path / "cabs.yaml").write_text("extends: taxi_single")
    summary = go(input=path, domains=str(renamed), variants=["terse"])
    assert (len(go.bought), list(summary.manifest.domains)) == (1, ["cabs"])
    assert table(out, "queries").filter(id="RIDE1~terse")["query"].item() == worded(RIDES[9])["Terse"]

    forget(open_store(str(out)), ["RIDE0"])
    go(input=path, domains=str(renamed), variants=["terse"])
    assert not any(id.startswith("RIDE0") for name in TABLES for id in ids(out, name))
    assert not any(RIDES[0].origin in file.read_text() for file in out.glob("journal/*/*"))


@pytest.mark.parametrize("when", ["before the rerun", "during an earlier run"])
def test_a_run_makes_the_variants_of_an_edit_that_is_not_yet_in_the_tables(go, endpoint, tmp_path, when):
    out, edits = tmp_path / "out", [{"RIDE0": f"Kindly: {RIDES[0].right_queries()[0]}"}]
    go(2, variants=["terse"])
    if when == "during an earlier run":
        endpoint.intercept = lambda *_: accept(out, edits.pop()) if edits else None
        go(3, variants=["terse"])
    else:
        accept(out, edits.pop())
    go(input=tmp_path / "rides.json", variants=["terse"])
    assert "RIDE0~terse" in ids(out) and "Kindly" in go.bought[-1].prompt


def test_variants_can_be_reviewed_and_follow_the_review_of_their_plain_query(go, tmp_path):
    out, settings = tmp_path / "out", {"input": write_rides(tmp_path / "rides.json", 4), "variants": ["terse"]}
    go(**settings)
    reject(out, {"RIDE0", "RIDE1~terse"})
    edits = {"RIDE2~terse": "cab, usual trip", "RIDE3": f"Kindly get this done: {RIDES[3].right_queries()[0]}"}
    rows = {one.case.id: one for one in shown_rows(out)[1]}
    assert rows["RIDE2"].case.plain is None
    assert rows["RIDE2~terse"].case.plain["query"] in RIDES[2].right_queries()
    accept(out, edits)
    up_to_date(Dataset.at(str(out)))
    assert ids(out) == ["RIDE1", "RIDE2", "RIDE2~terse", "RIDE3"]

    go(**settings)
    assert [edits["RIDE3"] in call.prompt for call in go.bought] == [True]
    go(retries=9, **settings)  # every row is made again
    assert not go.bought
    assert (ids(out), ids(out, "rejected")) == (
        ["RIDE1", "RIDE2", "RIDE2~terse", "RIDE3", "RIDE3~terse"],
        ["RIDE0", "RIDE1~terse"],
    )
    assert table(out, "queries").filter(id="RIDE2~terse")["query"].item() == "cab, usual trip"
    assert_each_variant_has_its_plain_gold(table(out, "queries"))

    before = audited(Dataset.at(str(out)), "taxi_single")
    reject(out, {"RIDE2"})
    assert audited(up_to_date(Dataset.at(str(out))), "taxi_single") == (before[0] + 1, before[1] + 1)
    assert main(["forget", str(out), "--id", "RIDE2"]) == 0
    assert not any(b"RIDE2" in file.read_bytes() for file in (out / "reviews").rglob("*.json"))


def test_a_refused_variant_costs_no_other_row_and_is_asked_again_only_when_told(go, endpoint, tmp_path):
    settings = {"input": write_rides(tmp_path / "rides.json", 2), "variants": ["terse"]}
    refusal = {"message": "maximum context length", "code": "context_length_exceeded"}
    endpoint.intercept = lambda _, body: error(400, **refusal) if variant_in(body) else None
    domain = go(**settings).manifest.domains["taxi_single"]
    assert (domain.plain, domain.variants) == (Counts(2), {"terse": Counts(failed=2)})
    endpoint.intercept = None
    go(limit=2, **settings)
    assert not go.bought
    assert go(retry_failed=True, **settings).manifest.domains["taxi_single"].variants == {"terse": Counts(2)}


def test_variants_go_through_batch_files_and_nothing_is_asked_twice(go, endpoint, tmp_path):
    folder, path = tmp_path / "files", write_rides(tmp_path / "rides.json", 3)
    settings = {"input": path, "judge": "sim", "variants": ["es", "terse"], "batch_files": str(folder)}
    settings["candidates"] = 1
    for _ in range(4):
        assert not go(**settings).complete
        run_batch(endpoint, folder)
    summary = go(**settings)
    assert summary.complete
    assert (len(ids(tmp_path / "out")), len(endpoint.generations)) == (9, 9)
    judged = summary.manifest.domains["taxi_single"].judged
    assert judged.planted == judged.caught == len(endpoint.rulings) - 9

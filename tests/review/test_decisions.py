import json
import random
import shutil
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support import shop
from tests.support.outputs import run_rides
from tests.support.product import accept, reject, shown_rows
from tests.support.rides import Ride, write_rides
from toqb_ray.review import decide
from toqb_ray.review.page import error_rate
from toqb_ray.review.queue import Queues, RowName
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.layout import TABLES
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.reviews.overlay import audited, up_to_date
from toqb_ray.store.reviews.sample import Sample, save_sample_size
from toqb_ray.store.writer import Writer

DOMAIN = "taxi_single"


def tables(output):
    dataset = up_to_date(Dataset.at(str(output)))
    return {name: dataset.whole(name).to_dicts() for name in TABLES}


def row_of(output, id):
    both = tables(output)
    [row] = [row for row in both["queries"] + both["rejected"] if row["id"] == id]
    del row["domain"]
    return row


@pytest.mark.parametrize("seed", range(4))
def test_the_tables_hold_what_was_shown_and_undoing_everything_restores_them(finished, seed):
    rng, before = random.Random(seed), tables(finished)
    live, _ = shown_rows(finished, [])
    done = []
    for _ in range(12):
        name = RowName(DOMAIN, rng.choice(["RIDE3", "RIDE4", "RIDE7"]))
        shown, ride = decide.read_row(live, name), Ride.numbered(int(name.id[4:]))
        done.append(shown)
        if rng.random() < 0.3:
            decide.reject(live, shown, rng.choice(decide.KINDS))
        else:
            query = rng.choice([None, ride.right_query(rng), ride.wrong_query(rng), shown.case.options[0].query])
            calls = rng.choice([None, None, "[]", '[{"name": "taxi", "arguments": {"taxi-departure": "home"}}]'])
            promised = shown.proposal(query, calls).row
            decide.accept(live, shown, query, calls)
            assert decide.read_row(live, name).case.row.items() <= promised.items()
        if rng.random() < 0.5:
            now = decide.read_row(live, name)
            assert row_of(finished, name.id) == now.case.row
            live.refresh()
            assert decide.read_row(live, name).seen == now.seen
    for earlier in reversed(done):
        decide.undo(live, decide.read_row(live, earlier.name))
        assert decide.read_row(live, earlier.name).seen == earlier.seen
    assert tables(finished) == before


def test_a_rejection_covers_only_the_texts_that_were_there_to_read(finished, tmp_path, go, endpoint):
    first = row_of(finished, "RIDE7")["query"]
    accept(finished, {"RIDE7": "An edit that was then rejected."})
    reject(finished, ["RIDE7"])
    run_rides(tmp_path, retries=9)
    assert row_of(finished, "RIDE7")["status"] == "unverified"
    other = next(text for text in Ride.numbered(7).right_queries() if text != first)
    endpoint.write = lambda _: other
    go(40, model="another", retries=0)
    assert row_of(finished, "RIDE7")["verified_by"] == ["slots", "turns"]


def test_corrected_gold_outlives_a_rerun_and_a_later_acceptance(finished, tmp_path):
    live, [shown] = shown_rows(finished, ["RIDE7"])
    decide.accept(live, shown, None, "[]", at_random=True)
    accept(finished, {"RIDE7": None})
    run_rides(tmp_path, retries=9)
    assert (row_of(finished, "RIDE7")["calls"], audited(Dataset.at(str(finished)), DOMAIN)) == ("[]", (1, 1))


def test_of_two_reviewers_who_decide_a_row_at_once_the_later_is_told_and_changes_nothing(finished):
    (first, [shown]), (second, _) = shown_rows(finished, ["RIDE7"]), shown_rows(finished, [])
    decide.reject(first, shown, "missing")
    with pytest.raises(decide.RowChanged):
        decide.accept(second, shown, None, None)
    assert row_of(finished, "RIDE7")["reason"] == "missing: Rejected in review."


def test_rows_that_were_picked_for_looking_wrong_count_only_once_the_sample_reaches_them(finished, go):
    def sample():
        live.refresh()
        own = Queues(live, "", size).samples[DOMAIN]
        assert (own.wrong, own.read) == audited(Dataset.at(str(finished)), DOMAIN)
        return own

    save_sample_size(open_store(str(finished)), size := 6)
    live, every = shown_rows(finished)
    rows = {one.case.id: one for one in every}
    ids = sample().ids
    for id in [ids[1], ids[5], *sorted(rows.keys() - set(ids))[:4]]:
        decide.reject(live, rows[id], "missing")
    accept(finished, {"RIDE4": Ride.numbered(4).right_queries()[0]})
    assert (sample().ids, sample().read) == (ids, 0)
    accept(finished, {ids[0]: None, ids[2]: None})
    assert (sample().wrong, sample().read) == (1, 3)
    accept(finished, {ids[3]: None, ids[4]: None})
    assert (sample().wrong, sample().read) == (2, 6)

    go(120, price={"input": 1, "output": 4})
    assert (sample().ids, sample().wrong, sample().read) == (ids, 2, 6)
    save_sample_size(open_store(str(finished)), size := 20)
    for id in sample().undecided[:5]:
        decide.reject(live, decide.read_row(live, RowName(DOMAIN, id)), "missing")
    assert (len(sample().ids), sample().wrong, sample().read) == (size, 2, 6)


def test_domains_are_weighted_by_their_sizes():
    samples = {"large": Sample([], 0, 5, 55, [], []), "small": Sample([], 5, 5, 5, [], [])}
    assert error_rate(SimpleNamespace(samples=samples)).startswith("5 of 10, or 8.3% ")


def test_an_edit_keeps_corrected_gold_or_warns_that_it_cannot(finished):
    live, [shown] = shown_rows(finished, ["RIDE7"])
    query, ride = shown.case.query, Ride.numbered(7)
    decide.accept(live, shown, None, renamed := shown.case.row["calls"].replace(shown.case.row["intent"], "hail_cab"))
    shown = decide.read_row(live, shown.name)
    assert shown.proposal(f"{query} Thanks.").row["calls"] == renamed
    changed = shown.proposal(query.replace(ride.time, "23:59"))
    assert any("should still have hail_cab" in one.detail for one in changed.warnings)


@pytest.mark.parametrize("is_logged", [True, False])
@pytest.mark.parametrize("wrong", ["Order 4 lilies for Belford.", "Order 4 lilies.", "Order 40 lilies for Ashby."])
def test_mending_a_rejected_query_gives_it_the_value_that_it_lacked(tmp_path, endpoint, go, wrong, is_logged):
    right, values = "Order 4 lilies for Ashby.", {"count": 4, "flower": "lilies", "town": "Ashby"}
    gold = [{"name": "order", "arguments": values}]
    reply = {"role": "assistant", "content": "Done.", "tool_calls": shop.as_openai(gold) * is_logged}
    (tmp_path / "log.json").write_text(
        json.dumps([{"id": "f", "messages": [{"role": "user", "content": right}, reply]}])
    )
    (tmp_path / "flowers.yaml").write_text("description: Flowers")
    found = [{"name": name, "value": value, "turn": 1, "quote": str(value)} for name, value in values.items()]
    extracted = json.dumps({"calls": [{"name": "order", "arguments": found}], "query": wrong})
    endpoint.write = lambda _: wrong if is_logged else extracted
    output = go(domains=str(tmp_path / "flowers.yaml"), input=tmp_path / "log.json", retries=0).output
    _, [shown] = shown_rows(output, ["f"])
    assert shown.case.status == "unverified"
    assert (json.loads(shown.proposal(right).row["calls"]), shown.proposal(right).warnings) == (gold, [])
    assert [one.kind for one in shown.proposal("Please order 4 lilies.").warnings] == ["missing"]


def test_an_edited_row_keeps_no_gold_for_a_tool_that_is_gone(tmp_path, shared_ray, monkeypatch):
    output = shop.run_shop(tmp_path)
    accept(output, {"default": "Please track order A1005."}, "shop")
    monkeypatch.setitem(shop.TOOLS[0], "name", "find_order")
    monkeypatch.setitem(shop.CHATS["default"].gold[0], "name", "find_order")
    monkeypatch.setattr(shop, "CHATS", {"default": shop.CHATS["default"]})
    shop.run_shop(tmp_path)
    assert Dataset.at(output).rows("shop", "queries", ["default"])[0]["calls"] is None
    accept(output, {"default": None}, "shop")
    [row] = up_to_date(Dataset.at(output)).rows("shop", "queries", ["default"])
    assert (row["query"], row["intent"]) == ("Please track order A1005.", "find_order")


def test_a_text_that_was_accepted_with_personal_data_lapses_once_that_is_replaced(tmp_path, go):
    rides, output = tmp_path / "rides.json", tmp_path / "out"
    write_rides(rides, 1).write_text(rides.read_text().replace("Goodbye.", "Write to ada@quince.co.uk."))
    go(input=rides)
    accept(output, {"RIDE0": "A taxi for ada@quince.co.uk, please."})
    assert "quince" in row_of(output, "RIDE0")["query"]
    go(input=rides, personal_data="replace")
    assert "quince" not in str(tables(output))
    assert shown_rows(output)[1][0].decision is None


def test_a_run_waits_while_decisions_are_put_in_the_tables(finished):
    store, order = open_store(str(finished)), []

    def run():
        with Writer(store):
            order.append("run")

    with Writer(store, role="review"):
        waiting = threading.Thread(target=run)
        waiting.start()
        waiting.join(0.3)
        order.append("review")
    waiting.join()
    assert order == ["review", "run"]


def test_an_output_of_format_1_is_reviewed_and_restored(tmp_path):
    output = shutil.copytree(Path(__file__).parents[1] / "store/stored/version-1", tmp_path / "out")
    live, [shown, *_] = shown_rows(output)
    id = shown.case.id
    assert any(slot for line in shown.case.lines for _, slot in line.pieces)
    decide.reject(live, shown, "missing")
    assert row_of(output, id)["status"] == "unverified"
    live.refresh()
    decide.undo(live, decide.read_row(live, shown.name))
    assert row_of(output, id) == shown.case.row

import random
import shutil
import threading
from pathlib import Path

import pytest

from tests.support.outputs import run_rides
from tests.support.product import accept, reject, shown_rows
from tests.support.rides import Ride
from toqb_ray.review import decide
from toqb_ray.review.queue import Queues, RowName
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.layout import TABLES
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.reviews.overlay import audited, up_to_date
from toqb_ray.store.reviews.sample import save_sample_size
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
        own = Queues(live, "", 6).samples[DOMAIN]
        assert (own.wrong, own.read) == audited(Dataset.at(str(finished)), DOMAIN)
        return own

    save_sample_size(open_store(str(finished)), 6)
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
    assert len(sample().ids) == 6 and {ids[0], *ids[2:5]} <= set(sample().ids)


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

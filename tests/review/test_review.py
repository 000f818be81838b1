import json
import signal
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.endpoint import Endpoint
from tests.support.in_process import ride_settings
from tests.support.outputs import HOPELESS, HOSTILE, run_rides
from tests.support.product import Notes, command, table
from tests.support.rides import Ride
from toqb_ray.analysis.stats import generation
from toqb_ray.engine.run import run
from toqb_ray.review.desk import Desk
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.locations import open_store
from toqb_ray.store.reviews import up_to_date


@contextmanager
def reviewing(output):
    with subprocess.Popen(command("review", output, "--sample", 5), stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


def rows(output):
    return {row["id"]: row for name in ("queries", "rejected") for row in table(output, name).to_dicts()}


def test_decisions_made_by_keyboard_reach_the_tables_on_s3_and_outlive_a_rerun(finished, bucket, page, tmp_path):
    source, store = open_store(str(finished)), open_store(bucket)
    for name in source.sizes():
        store.put(name, source.get(name))
    before = rows(bucket)

    def press(keys, then):
        name = page.inner_text(".case h3").removeprefix("Dialogue ")
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("#position")).to_have_text(then)
        return name

    with reviewing(bucket) as url:
        page.goto(url)
        expect(page.locator("#position")).to_have_text("1 of 8, 0 decided")
        page.select_option("#fault", "invented")
        expect(page.locator("#query")).to_have_text(HOSTILE)
        assert (HOSTILE in page.inner_text("#case"), page.title()) == (True, "Review")
        page.keyboard.press("e")
        page.fill("textarea", edit := HOPELESS[0].right_queries()[0])
        press(["Enter"], "1 of 1, 1 decided")
        assert len(store.sizes("reviews")) == 1

        page.select_option("#fault", "")
        page.select_option("#queue", "sample")
        expect(page.locator("#position")).to_have_text("1 of 5, 0 decided")
        kept, dropped = press("a", "2 of 5, 1 decided"), press("r3", "3 of 5, 2 decided")
        expect(page.locator("#error-rate")).to_contain_text("1 of 2, 50.0% (9.4% to 90.5%)")

    for _ in ("as the review left it", "after a rerun"):
        after = rows(bucket)
        assert len(after) == table(bucket, "queries").height + table(bucket, "rejected").height == 40
        assert (after["RIDE3"]["query"], len(after["RIDE3"]["slots"])) == (edit, 3)
        assert after[kept] == before[kept] | {"verified_by": ["slots", "turns", "review"]}
        assert (after[dropped]["status"], after[dropped]["reason"]) == ("unverified", "swapped: Rejected in review.")
        errors = generation(Dataset.at(bucket), "taxi_single").error_rate
        assert (errors.hits, errors.trials) == (1, 2)
        assert not run_rides(tmp_path, output=bucket, retries=9)


def test_the_latest_decision_counts_and_a_rejection_covers_only_its_own_text(finished, tmp_path):
    desk = Desk(Dataset.at(str(finished)), 1)
    number, case = 3, desk.cases[3]
    for query, fault, verdict in [
        ("My taxi.", None, "My taxi."),
        (case.query, "leaked", None),
        (case.query, None, case.query),
    ]:
        desk.decide(number, query, fault)
        published = up_to_date(Dataset.at(str(finished))).table("taxi_single", "queries").filter(id=case.id)
        assert published["query"].to_list() == [verdict] * bool(verdict)
    desk.decide(number, "An edit that was then rejected.", "missing")
    run_rides(tmp_path, retries=9)
    assert rows(finished)[case.id]["status"] == "unverified"
    other = next(text for text in Ride.numbered(int(case.id[4:])).right_queries() if text != case.query)
    with Endpoint(write=lambda _: other) as endpoint:
        run(ride_settings(tmp_path, endpoint, 40, model="another", retries=0), Notes())
    assert rows(finished)[case.id]["verified_by"] == ["slots", "turns"]


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://elsewhere.test"}, {"Host": "elsewhere.test:80"}, {"Content-Type": "text/plain"}]
)
def test_other_sites_cannot_post(finished, headers):
    body = json.dumps({"number": 0, "query": "Planted."}).encode()
    with reviewing(finished) as url, pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(
            urllib.request.Request(f"{url}decisions", body, {"Content-Type": "application/json"} | headers)
        )
    assert not (finished / "reviews").exists()

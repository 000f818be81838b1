"""The review page in a real browser."""

import json
import signal
import subprocess
import threading
import urllib.error
import urllib.parse
import urllib.request
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.endpoint import query_in, ruling
from tests.support.outputs import HOPELESS, HOSTILE, answer_badly, run_rides
from tests.support.pages import assert_fits, assert_legible_in_both_themes
from tests.support.product import command, wait_until
from tests.support.rides import Ride
from tests.support.shop import run_shop, track
from toqb_ray.review.output import LiveOutput
from toqb_ray.review.page import KEYS, ReviewPage
from toqb_ray.review.server import ReviewServer
from toqb_ray.review.writer import TableWriter
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.layout import decision_files
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.reviews.overlay import audited, up_to_date
from toqb_ray.store.reviews.sample import save_sample_size
from toqb_ray.store.writer import Writer


@contextmanager
def served(output, sample=5, notes=None):
    save_sample_size(store := open_store(str(output)), sample)
    with (
        TableWriter(store, ([] if notes is None else notes).append) as writer,
        ReviewServer(ReviewPage(LiveOutput(store), writer.nudge), 0) as server,
    ):
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.url
        finally:
            server.shutdown()


@contextmanager
def by_the_command(output, *flags):
    with subprocess.Popen(command("review", output, *flags), stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


class Tab:
    def __init__(self, page, url, **place):
        self.page = page
        page.set_default_timeout(15_000)
        page.goto(f"{url}?{urllib.parse.urlencode(place)}")
        self.settle()

    def settle(self):
        self.page.wait_for_selector("body[data-mode]:not([data-mode=waiting], [data-mode=arriving])")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def check(self, query=None, calls=None):
        if self.page.get_attribute("body", "data-mode") != "editing":
            self.press("e")
        for box, text in {"#text": query, "#calls": calls and json.dumps(calls)}.items():
            if text:
                self.page.fill(box, text)
        self.press("Enter")
        self.page.wait_for_selector("#check .gold, #problem:not([hidden])")
        return self["#check"]

    def save(self, key="Enter"):
        self.page.wait_for_timeout(400)  # the check has to be on the screen for a moment
        self.press(key)

    def __getitem__(self, selector):
        return " ".join(self.page.inner_text(selector).split())

    @property
    def row(self):
        return self.page.get_attribute("#row", "data-row")


def rows(output):
    dataset = up_to_date(Dataset.at(str(output)))
    return {row["id"]: row for name in ("queries", "rejected") for row in dataset.whole(name).to_dicts()}


def decisions(output):
    return sum(map(len, decision_files(open_store(str(output))).values()))


def ride_of(id):
    return Ride.numbered(int(id.removeprefix("RIDE")))


def at(id, queue="published"):
    return {"queue": queue, "of": "taxi_single", "row": id}


@pytest.fixture
def on_s3(finished, bucket):
    source, store = open_store(str(finished)), open_store(bucket)
    for name in source.sizes():
        store.put(name, source.get(name))
    return bucket


def test_decisions_reach_the_tables_on_s3_and_outlive_a_rerun(on_s3, page, tmp_path):
    before, edit = rows(on_s3), HOPELESS[0].right_queries()[0]
    with served(on_s3) as url:
        tab = Tab(page, url, queue="rejected", fault="invented")
        assert (tab["#query"], HOSTILE in tab["#case"], page.title()) == (HOSTILE, True, "Review")
        tab.check(edit)
        tab.save()
        assert tab["#outcome"] == f"RIDE3 is accepted, with its text changed: {edit}"
        assert tab["#end"].startswith("The end of this queue 1 of 1 decided.")
        tab.press("a")
        assert decisions(on_s3) == 1

        page.click("nav >> text=Random sample")
        tab.settle()
        kept, _, dropped, _ = tab.row, tab.press("a"), tab.row, tab.press("r", "3")
        assert (tab["#position"], tab["#error-rate"]) == ("3 of 5, 2 decided", "1 of 2, 50.0% (9.5% to 90.5%)")

    assert not Dataset.at(on_s3).manifest.behind_on_reviews(open_store(on_s3))
    for _ in ("as the review left it", "after a rerun"):
        after = rows(on_s3)
        assert len(after) == 40
        assert (after["RIDE3"]["query"], len(after["RIDE3"]["slots"])) == (edit, 3)
        assert after[kept] == before[kept] | {"verified_by": ["slots", "turns", "review"]}
        assert (after[dropped]["status"], after[dropped]["reason"]) == ("unverified", "swapped: Rejected in review.")
        assert audited(Dataset.at(on_s3), "taxi_single") == (1, 2)
        assert not run_rides(tmp_path, output=on_s3, retries=9)


def test_an_old_tab_decides_its_own_row_after_a_restart_and_the_sample_keeps_its_size(finished, page):
    before = rows(finished)
    with by_the_command(finished, "--sample", 4) as url:
        tab = Tab(page, url, queue="sample")
        dropped, _, shown = tab.row, tab.press("r", "1"), tab.row
    with by_the_command(finished, "--port", urllib.parse.urlsplit(url).port):
        tab.press("a")
        assert tab["#position"] == "3 of 4, 2 decided"
    after = rows(finished)
    assert {id for id in before if before[id] != after[id]} == {dropped, shown}
    assert after[shown]["query"] == before[shown]["query"]


def test_a_tab_is_shown_another_tabs_decisions_and_cannot_undo_them_unawares(on_s3, page):
    with served(on_s3) as url:
        first, second = (Tab(one, url, queue="sample") for one in (page, page.context.new_page()))
        edited, edit = first.row, f"Kindly: {ride_of(first.row).right_queries()[0]}"
        first.check(edit)
        first.save("Control+Enter")
        dropped = first.row
        third = Tab(page.context.new_page(), url, **at(dropped, "sample"))
        first.press("r", "1")

        second.press("a")
        assert (second.row, second["#query"], decisions(on_s3)) == (edited, edit, 2)
        assert "Nothing was saved" in second["#problem"] and "accepted in review" in second["#state"]
        third.press("a")
        assert "Nothing was saved" in third["#problem"] and "rejected in review" in third["#state"]
        third.press("a")
        expect(third.page.locator("#check")).to_contain_text("missing Rejected in review.")
    assert (rows(on_s3)[edited]["query"], rows(on_s3)[dropped]["status"]) == (edit, "unverified")


def test_a_row_that_a_run_repairs_is_shown_and_accepted_as_repaired(finished, page, go):
    with served(finished) as url:
        stale, reloaded = (Tab(one, url, **at("RIDE4", "rejected")) for one in (page, page.context.new_page()))
        go(40, model="better")
        repaired = rows(finished)["RIDE4"]["query"]
        assert repaired in HOPELESS[1].right_queries()
        stale.press("r", "1")
        assert ("Nothing was saved" in stale["#problem"], stale["#query"]) == (True, repaired)
        reloaded.page.reload()
        reloaded.settle()
        assert (reloaded["#query"], reloaded["#position"]) == (repaired, "Not in this queue")
        reloaded.press("a")
    assert (rows(finished)["RIDE4"]["query"], decisions(finished)) == (repaired, 1)


def test_every_kind_of_fault_has_one_key_that_does_nothing_else(finished, page):
    assert len(set(KEYS.values()) - set("aerjku")) == len(KEYS)
    with served(finished) as url:
        tab = Tab(page, url, **at("RIDE7"))
        tab.press("r", "a")
        assert "c cut_off" in tab["#kinds"]
        page.keyboard.type("c1a")
        tab.settle()
    assert (rows(finished)["RIDE7"]["reason"], decisions(finished)) == ("cut_off: Rejected in review.", 1)


def test_stray_input_decides_nothing(finished, page):
    with served(finished) as url:
        tab = Tab(page, url, queue="sample")
        page.dblclick(".option mark >> nth=0")
        page.dblclick("#query")
        page.focus("#domain")
        page.keyboard.type("taxi", delay=150)
        tab.settle()
        page.keyboard.type("a")
        tab.press("Escape", "e")
        page.fill("#text", "Half an edit")
        page.click(".option mark >> nth=0")
        page.click(".option button >> nth=0")
        assert page.input_value("#text") == "Half an edit"
        tab.press("Escape")

        page.route("**/view?*", lambda route: route.abort())
        tab.press("j", "a", "r", "1")
        assert "does not answer" in tab["#problem"]
        page.unroute("**/view?*")
        tab.press("Enter")
        assert (tab["#position"], decisions(finished)) == ("2 of 5, 0 decided", 0)

        page.dblclick("text=Accept", delay=80)
        tab.settle()
        tab.press("Space", "Enter")
        page.keyboard.down("a")
        tab.settle()
        page.keyboard.down("a")  # it is held
        tab.settle()
        assert (tab["#position"], decisions(finished)) == ("4 of 5, 2 decided", 2)


def test_an_edit_that_disagrees_with_the_dialogue_is_warned_of_and_its_gold_is_shown_and_stored(finished, page):
    ride, before = ride_of("RIDE7"), rows(finished)["RIDE7"]
    later = f"{int(ride.time[:2]) + 1}{ride.time[2:]}"
    edit, gold = before["query"].replace(ride.time, later), json.loads(before["calls"].replace(ride.time, later))
    with served(finished) as url:
        tab = Tab(page, url, **at("RIDE7"))
        assert before["calls"] in tab["#current"]
        shown = tab.check(edit)
        assert "This may be wrong. wrong_value" in shown and later in shown and "No longer in it" in shown
        calls = tab["#check code"]
        assert ride.time not in calls and ride.origin.lower() in calls.lower()
        tab.save()
        assert decisions(finished) == 0
        tab.save("Control+Enter")
        assert rows(finished)["RIDE7"]["calls"] == calls

        tab.press("u")
        tab.check(edit, gold)
        assert "wrong_gold" not in tab["#check"]
        tab.save("Control+Enter")
    after = rows(finished)["RIDE7"]
    assert (after["query"], json.loads(after["calls"])) == (edit, gold)
    assert (later, True) in [(slot["value"], slot["required"]) for slot in after["slots"]]


def test_a_rejected_query_takes_a_second_look_to_accept(finished, page):
    with served(finished) as url:
        tab = Tab(page, url, **at("RIDE3", "rejected"))
        tab.press("a")
        expect(page.locator("#check")).to_contain_text("This may be wrong")
        assert decisions(finished) == 0


def test_the_gold_can_be_corrected_within_its_tools_and_the_rate_follows_the_domain(tmp_path, page):
    output = run_shop(tmp_path)
    with served(output, 100) as url:
        tab = Tab(page, url, queue="sample", domain="shop", of="shop", row="default")
        assert tab[".dialogue mark"] == "A1005"
        assert "track_order.order_id A1005 turn 1" in tab[".request"]
        assert "The judge passed it. It is so." in tab["#current"]
        for calls, error in [
            ([{"name": "trackorder"}], "Did you mean 'track_order'?"),
            ([track("A1005", colour="red")], "has no argument 'colour'"),
            ({"name": "track_order"}, "The gold must be JSON"),
        ]:
            tab.check(calls=calls)
            expect(page.locator("#problem")).to_contain_text(error)
        page.fill("#calls", json.dumps([track("A1005", detailed="yes")]))
        tab.press("Enter")
        expect(page.locator("#check")).to_contain_text("track_order.detailed, which is not found in the query")
        tab.save("Control+Enter")
        assert "with its gold changed" in tab["#outcome"] and tab["#error-rate"].startswith("1 of 1")
        page.select_option("#domain", "no-2")
        tab.settle()
        assert tab["#error-rate"] == "none read yet"
    [row] = Dataset.at(output).rows("shop", "queries", ["default"])
    assert json.loads(row["calls"]) == [track("A1005", detailed=True)]
    assert [slot["name"] for slot in row["slots"]] == ["track_order.order_id", "track_order.detailed"]


def test_undo_goes_back_decision_by_decision_even_after_a_reload(finished, page):
    before = rows(finished)
    with served(finished) as url:
        tab = Tab(page, url, queue="sample")
        first = tab.row
        tab.press("a", "k", "r", "2", "r", "1")
        assert rows(finished)[first]["reason"].startswith("wrong_value")
        page.reload()
        tab.settle()
        tab.press("u", "u")
        assert (tab.row, tab["#outcome"].partition(":")[0]) == (first, f"Undone. {first} is accepted")
        tab.press("u")
        assert (tab["#position"], page.is_visible("#undo")) == ("1 of 5, 0 decided", False)
    assert rows(finished) == before


def test_filters_and_place_outlive_a_reload_and_going_back(finished, page):
    def state():
        tab.settle()
        return page.input_value("#domain"), page.input_value("#fault"), tab["#position"], tab.row

    with served(finished) as url:
        tab = Tab(page, url, queue="rejected")
        page.select_option("#domain", "taxi_single")
        unfiltered = state()
        page.select_option("#fault", "wrong_value")
        tab.settle()
        page.select_option("#fault", "missing")
        tab.settle()
        tab.press("r", "1")
        filtered = state()
        assert filtered[:2] == ("taxi_single", "missing") and filtered[2].startswith("2 of")
        page.reload()
        assert state() == filtered
        page.goto("about:blank")
        page.go_back()
        assert state() == filtered
        page.go_back()
        page.go_back()
        expect(page.locator("#fault")).to_have_value("")
        assert state()[3] == unfiltered[3]


@pytest.mark.parametrize("width", [1280, 390])
def test_the_query_and_its_faults_stay_in_view(finished, page, width):
    page.set_viewport_size({"width": width, "height": 500})
    with served(finished) as url:
        tab = Tab(page, url, **at("RIDE4", "rejected"))
        for _ in ("scrolled down", "on the next row"):
            page.evaluate("scrollTo(0, document.body.scrollHeight)")
            assert page.evaluate("scrollY") > 0
            for selector in ("#query", "#current .fault >> nth=0"):
                expect(page.locator(selector)).to_be_in_viewport(ratio=1)
            tab.press("j")
            assert page.evaluate("scrollY") == 0
        tab.press("k")
        assert_fits(page, width)
        assert_legible_in_both_themes(page)


def test_what_the_judge_passed_against_the_rules_comes_first(tmp_path, page, go, endpoint):
    endpoint.write = answer_badly
    lenient = {f"I need a taxi from {ride.origin} to {ride.destination}." for ride in HOPELESS}
    judge = endpoint.judge
    endpoint.judge = lambda body: ruling() if query_in(body) in lenient else judge(body)
    go(range(4, 30), judge="sim")
    with served(tmp_path / "out") as url:
        tab = Tab(page, url)
        assert "the judge overruled the rules" in tab["#state"] and "The rules doubted it:" in tab["#current"]
        first, _, second, _ = tab.row, tab.press("j"), tab.row, tab.press("j")
        assert ({first, second}, "overruled" in tab["#state"]) == ({"RIDE4", "RIDE5"}, False)


def test_a_review_goes_on_while_a_run_holds_the_output(finished, page):
    store, notes = open_store(str(finished)), []
    with served(finished, notes=notes) as url:
        with Writer(store):
            tab = Tab(page, url, **at("RIDE7"))
            tab.press("r", "1", "k")
            assert "A run is adding rows" in tab["#about"] and "rejected in review" in tab["#state"]
            assert "when the run ends" in wait_until(lambda: notes)[0]
        wait_until(lambda: Dataset.at(str(finished)).manifest.domains["taxi_single"].counts.verified == 36)


def test_a_review_can_begin_before_a_runs_first_rows_and_decide_as_it_goes(tmp_path, page, go, endpoint):
    output = tmp_path / "out"
    with Writer(open_store(str(output))), served(output) as url:
        assert Tab(page, url)["#end"] == "No rows here Look for new rows"
    go(10)
    with served(output) as url:
        tab = Tab(page, url, **at("RIDE7"))
        run = threading.Thread(target=go, args=[30], kwargs={"rpm": 600})
        run.start()
        wait_until(lambda: len(endpoint.generations) > 10)
        tab.press("r", "1")
        run.join()
    assert (len(rows(output)), rows(output)["RIDE7"]["status"]) == (30, "unverified")


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://elsewhere.test"}, {"Host": "elsewhere.test:80"}, {"Content-Type": "text/plain"}]
)
def test_other_sites_cannot_post(finished, headers):
    headers = {"Content-Type": "application/json"} | headers
    with served(finished) as url, pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(urllib.request.Request(f"{url}decisions", b"{}", headers))

"""eval.html, in a real browser."""

import json
import re
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.outputs import HOSTILE
from tests.support.pages import assert_fits, assert_legible_in_both_themes, printed, squeezed
from tests.support.product import Notes, table
from tests.support.shop import CHATS, order, run_shop, track
from toqb_ray.checks.verdict import StatedSlot
from toqb_ray.cli.main import main
from toqb_ray.engine.commands.evaluate import evaluate
from toqb_ray.errors import UsageError
from toqb_ray.evaluation.answers import Prediction, ToolCall
from toqb_ray.evaluation.dataset import EvalSet, Question, Subset, eval_set
from toqb_ray.evaluation.gold import Gold
from toqb_ray.evaluation.options import EvalOptions
from toqb_ray.evaluation.results.evaluation import Evaluation
from toqb_ray.evaluation.results.page import ScoringContext, count_queries, write_page
from toqb_ray.evaluation.results.scores import result_of
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.objects.locations import open_store
from toqb_ray.tasks.dialogues.domain import DialogueDomain

TRACKING_MISSES = ["no call", "one of two"]


@pytest.fixture(scope="module")
def _shop(tmp_path_factory):
    return run_shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture
def shop(_shop, tmp_path):
    return shutil.copytree(_shop, tmp_path / "shop")


def answers(changed=None):
    given = {id: chat.answer for id, chat in CHATS.items()} | (changed or {})
    return [{"id": id, "tool_calls": calls} for id, calls in given.items() if calls is not None]


@pytest.fixture
def score(shop, page):
    def score(changed=None, **options):
        evaluation = evaluate(shop, Notes(), **{"predictions": answers(changed), "domains": "shop"} | options)
        page.goto(Path(evaluation.page).as_uri())
        return evaluation

    return score


def text(page, selector):
    return " ".join(page.locator(selector).inner_text().split())


def cells(within, selector):
    return [
        row.locator("td, [role=rowheader], [role=cell]").all_inner_texts() for row in within.locator(selector).all()
    ]


def shown(page, kind="miss"):
    return page.locator(f".{kind}:visible .tag:first-child").all_inner_texts()


def card(page, id):
    return page.locator(".card", has=page.get_by_text(id, exact=True))


def lines(page, id):
    return cells(card(page, id), "[role=row]:not(.heading)")


def test_it_opens_with_the_score_the_gate_and_when_and_on_what_it_was_made(score, page, shop):
    before = datetime.now(UTC).replace(second=0, microsecond=0)
    for floor, outcome in [(None, "Not set"), (0.5, "Passed Needs 50%"), (0.9, "Failed Needs 90%")]:
        score(fail_under=floor, name="v1")
        assert f"Call accuracy 69.2% 9 of 13 right 95% interval 42.4% to 87.3% Gate {outcome}" in text(page, "header")
    header = text(page, "header")
    assert f"answers from predictions · on shop of {shop}" in header
    assert "shop: call accuracy is 69.2% (9 of 13), under 90%" in header
    assert before <= datetime.fromisoformat(re.search(r"v1 (.*) UTC", header)[1] + "Z") <= datetime.now(UTC)


def test_a_tool_or_an_argument_leads_to_its_misses_and_the_worst_come_first(score, page):
    score(domains=())
    assert "18 of 26 right" in text(page, "header")
    assert [row[:4] for row in cells(page.locator(".by-tool").first, "tbody tr")] == [
        ["track_order", "2", "8", "75.0%"],
        ["(no call)", "1", "2", "50.0%"],
        ["place_order", "1", "3", "66.7%"],
    ]
    score()
    every = shown(page)
    assert (sorted(every[:2]), every[2:]) == (TRACKING_MISSES, ["needless call", "wrong value"])
    page.get_by_role("link", name="track_order", exact=True).click()
    assert sorted(shown(page)) == TRACKING_MISSES
    page.get_by_role("link", name="place_order.items.count").click()
    assert shown(page) == ["wrong value"]
    assert text(page, ".filter:visible").startswith("Argument place_order.items.count: 1 miss.")
    assert 0 < card(page, "wrong value").bounding_box()["y"] < page.viewport_size["height"] - 100
    page.get_by_role("link", name="Show all").click()
    assert shown(page) == every


def test_the_gold_stands_beside_the_answer_and_only_what_the_scorer_faults_is_marked(score, page):
    score(
        {
            "both": [track("b2007", detailed=False), track("A9")],
            "dated": [order("Flans", "two", day="March 2", tip=1)],
        }
    )
    assert lines(page, "both") == [
        ["tool", "track_order", "track_order"],
        ["order_id", "B2007", "b2007"],
        ["detailed", "none", "False (not counted)"],
        ["tool", "track_order", "track_order"],
        ["order_id", "A1006", "A9"],
    ]
    marked = {id: card(page, id).locator("mark").all_inner_texts() for id in ("both", "dated", "one of two")}
    assert marked == {
        "both": ["A1006", "A9"],
        "dated": ["1"],
        "one of two": ["track_order", "no call", "B2009", "missing"],
    }
    page.set_viewport_size({"width": 390, "height": 800})
    gold, given = (one.bounding_box() for one in card(page, "both").locator("mark").all())
    assert gold["y"] == given["y"]


def test_the_change_from_a_baseline_is_shown_by_tool_and_argument_with_its_rows(score, page):
    earlier = score(name="v1")
    now = {"wrong value": [order("tarts", 4)], "block": [track("A2")], "default": [track("A5")], "needless call": []}
    now["undated"] = [order("buns", 3, tip=2.5)]
    change = score(now, baseline="v1").scores["shop"]["baseline"]
    assert "From v1 −7.7 points 9 to 8 right of 13 compared" in text(page, "header")  # noqa: RUF001
    assert cells(page, ".shift-by-tool tbody tr") == [
        ["track_order", "2", "2", "0", "4"],
        ["place_order", "1", "1", "1", "1"],
        ["(no call)", "1", "0", "1", "0"],
    ]
    assert cells(page, ".shift-by-argument tbody tr") == [
        ["place_order.items.dish", "0", "1", "0", "1"],
        ["track_order.order_id", "3", "2", "1", "4"],
        ["place_order.items.count", "1", "0", "1", "0"],
    ]
    assert change["tools"]["track_order"] == {
        "errors_before": 2,
        "errors_now": 4,
        "newly_failing": 2,
        "newly_passing": 0,
    }
    assert (shown(page)[:3], shown(page, "passing")) == (
        ["block", "default", "undated"],
        ["wrong value", "needless call"],
    )
    page.get_by_role("link", name="3 newly fail").click()
    assert shown(page) == ["block", "default", "undated"]
    page.locator(".shift-by-tool").get_by_role("link", name="place_order").click()
    assert shown(page) == ["undated"]

    stored = json.loads((file := Path(earlier.file)).read_text())
    for row in stored["shop"]["rows"]:
        del row["wrong_arguments"]
    file.write_text(json.dumps(stored))
    score(now, baseline="v1", limit=12)
    assert "does not say which arguments were wrong" in text(page, ".change")
    assert (page.locator(".shift-by-argument").count(), "and 1 of its own" in text(page, "#left-out")) == (0, True)


def test_it_says_what_was_left_out(score, page):
    evaluation = score({"block": None, "elsewhere": []}, limit=10)
    headings = page.locator("#left-out th").all_inner_texts()
    counts = {row[0]: dict(zip(headings[1:], row[1:], strict=True)) for row in cells(page, "#left-out tbody tr")}
    assert counts == {
        "shop": {"Queries": "13", "Scored": "10", "Not in --limit": "3", "Not in --domain": "0"},
        "no-2": {"Queries": "13", "Scored": "0", "Not in --limit": "0", "Not in --domain": "13"},
    }
    assert "Queries scored 10 of 26, with 16 left out" in text(page, "header")
    said = text(page, "#left-out")
    assert "4 predictions match no query" in said
    assert re.search("1 value counts neither way.*track_order.detailed 1", said)
    assert evaluation.file in said
    page.get_by_role("link", name="1 query has no answer").click()
    assert shown(page) == ["block"]
    assert lines(page, "block") == [["tool", "track_order", "no answer"], ["order_id", "A1002", "no answer"]]


def test_each_query_that_an_option_leaves_out_is_counted_once(_shop):
    dataset = Dataset.at(_shop)
    for subset, cause in [(Subset(["dev"], ["es"], 1), "Not in --split"), (Subset((), ["es"], 1), "Not in --variant")]:
        counts = count_queries(dataset.manifest, [eval_set(dataset, "shop", subset)])["shop"]
        assert (counts.total, counts.left_out[cause]) == (13, 13)


def test_each_score_has_its_counts_and_0_of_0_is_no_percentage(shop, page, tmp_path, cli):
    name = "an_argument_with_a_long_name_" * 4
    silent = dict.fromkeys(CHATS, ())
    file, command = tmp_path / "mine.json", ["eval", shop, "--domain", "shop", "--predictions", tmp_path / "mine.json"]
    file.write_text(json.dumps(answers(silent)))
    assert "slot precision  none, 0 of 0\n" in cli(*command).stdout
    page.goto((shop / "eval.html").as_uri())
    assert cells(page, ".scores tbody tr")[2] == ["slot precision", "0 of 0", "none", ""]

    file.write_text(json.dumps(answers({id: [track("A1001", **{name: 1})] for id in CHATS})))
    narrow = cli(*command, columns=40).stdout
    assert f"argument track_order.{name} queries: 10; errors: 10; accuracy: 0.0%" in " ".join(narrow.split())
    page.reload()
    for _, fraction, percent, _ in cells(page, ".scores tbody tr"):
        hits, trials = map(int, fraction.split(" of "))
        assert percent == f"{hits / trials:.1%}"
    assert ["track_order.order_id", "1", "10", "10", "10.0%", "10.0%", "10.0%"] in cells(page, ".values tbody tr")
    assert ["place_order.tip", "0", "0", "1", "none", "0.0%", "0.0%"] in cells(page, ".values tbody tr")


def test_a_large_scoring_gives_a_small_page_where_each_listed_name_has_misses(page, tmp_path):
    """One tool has most of the misses, and each of 60 others has one."""

    def written(count):
        own, given = EvalSet(DialogueDomain(name="d")), {}
        for n, tool in enumerate(["common"] * count + [f"rare{n}" for n in range(60)]):
            slots, calls = (StatedSlot(f"{tool}.code", "A1", True),), (ToolCall(tool, {"code": "A1"}),)
            gold = Gold(slots, calls, query="Look it up.", prefixed=True)
            own.queries.append(Question(f"q{n}", f"q{n}", "", (), gold, "terse" if tool == "rare59" else "plain"))
            given[f"q{n}"] = Prediction(calls=(ToolCall(tool, {"code": "B2"}),))
        evaluation = Evaluation("v1", {"d": result_of(own, given)}, failures={"d": []})
        origin = ScoringContext("bot", datetime.now(UTC), EvalOptions(), {}, 0)
        return Path(write_page(open_store(str(tmp_path)), evaluation, origin))

    size, file = written(400).stat().st_size, written(1200)
    assert file.stat().st_size < 1.01 * size
    page.goto(file.as_uri())
    assert re.search("1,260 misses .* 300 are listed.* the other 960", text(page, ".misses")[:300])
    assert "Not listed: 21 more, with 21 errors" in text(page, ".by-tool")
    led_to = page.evaluate("""() => [...document.querySelectorAll('.tables td a')].map((link) => {
        location.replace(link.href);
        return [...document.querySelectorAll('.miss')].filter((one) => one.checkVisibility()).length })""")
    assert (len(led_to), min(led_to), led_to[-1]) == (40 + 40 + 2, 1, 1)
    page.locator(".by-tool").get_by_role("link", name="common").click()
    assert text(page, ".filter:visible").startswith(f"Tool common: {len(shown(page))} of 1,200 misses.")


def test_the_misses_of_slots_and_of_dialogues_are_listed_as_text(finished, page):
    gold = table(finished, "queries").select("id", "slots").rows()
    rows = [{"id": id, "slots": {one["name"]: one["value"] for one in slots}} for id, slots in gold]
    turns = [{"id": row["id"], "turn": 6, "slots": dict(row["slots"])} for row in rows]
    right, rows[0]["slots"]["taxi-departure"] = rows[0]["slots"]["taxi-departure"], HOSTILE
    turns[1]["slots"][HOSTILE] = "x"
    page.goto(Path(evaluate(finished, Notes(), predictions=rows + turns, dialogues=True, name=HOSTILE).page).as_uri())
    assert (page.title(), page.locator("script, img").count()) == (f"Scores of {HOSTILE}", 0)
    assert (shown(page), shown(page, "dialogue")) == ([rows[0]["id"]], [rows[1]["id"]])
    assert cells(page, ".card .wrong") == [["taxi-departure", right, HOSTILE], [HOSTILE, "none", "x"]]


def test_it_is_whole_on_paper_on_a_phone_and_in_the_dark(score, page):
    score(name="v1")
    score({"block": [track("A" * 300, **{"b" * 300: 1})], "no call": [track("A1010")]}, baseline="v1", limit=12)
    paper = printed(page)
    for part in page.locator("td, .tiles b, .card p, [role=cell], #left-out p").all_inner_texts():
        assert squeezed(part) in paper
    assert_legible_in_both_themes(page)
    assert_fits(page, 390)


def test_a_scoring_that_fails_or_is_interrupted_leaves_no_earlier_result(score, page, shop):
    class Interrupting(Notes):
        def note(self, _):
            raise KeyboardInterrupt

    for watcher, rows, error in [
        (Notes(), [{"id": "x"}], UsageError),
        (Interrupting(), answers({"x": []}), KeyboardInterrupt),
    ]:
        earlier = score()
        with pytest.raises(error):
            evaluate(shop, watcher, predictions=rows)
        page.reload()
        assert (page.title(), "%" in text(page, "main"), Path(earlier.file).exists()) == ("No scores", False, True)


def test_on_s3_the_page_is_written_and_keeps_nothing_of_a_forgotten_dialogue(_shop, bucket, page):
    store = open_store(output := f"{bucket}/shop")
    for file in filter(Path.is_file, Path(_shop).rglob("*")):
        store.put(str(file.relative_to(_shop)), file.read_bytes())
    assert evaluate(output, Notes(), predictions=answers(), domains="shop").page == f"{output}/eval.html"
    page.set_content(store.get("eval.html").decode())
    assert (output in text(page, "header"), "Order 4 tarts." in text(page, ".misses")) == (True, True)

    assert main(["forget", output, "--id", "wrong value"]) == 0
    assert [name for name in store.sizes() if name.startswith("eval") and b"tarts" in store.get(name)] == []
    evaluate(output, Notes(), predictions=answers(), domains="shop")
    page.set_content(store.get("eval.html").decode())
    assert (len(shown(page)), re.search("tarts|wrong value", page.content())) == (3, None)

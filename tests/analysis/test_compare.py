import json
import os
import signal
from datetime import UTC, datetime

import pytest

from tests.store.forget.test_erase import traces
from tests.support.endpoint import Endpoint, error
from tests.support.pages import assert_fits, assert_legible_in_both_themes, printed, squeezed
from tests.support.product import table
from tests.support.rides import Ride, write_numbered, write_rides
from toqb_ray.cli.main import main
from toqb_ray.store.objects.locations import open_store

PAGE = "compare/1/compare.html"
WRONG = "I need a taxi."


@pytest.fixture
def output(tmp_path):
    return str(tmp_path / "out")


@pytest.fixture
def compare(tmp_path, endpoint, capsys, output):
    """Its JSON, or with `text` all that it prints."""
    rides = write_rides(tmp_path / "rides.json", 12)

    def compare(*flags, input=rides, output=output, judge="none", status=0, text=False):
        job = ["--domain", "taxi_single", "--input", input, "--output", output, "--judge", judge]
        flags = ["--model", "sim", "--base-url", endpoint.url, *flags, *["--json"] * (not text)]
        assert main(["compare", *map(str, [*job, *flags])]) == status
        said = capsys.readouterr()
        return said.out + said.err if text else json.loads(said.out)["taxi_single"]

    return compare


@pytest.fixture
def templates(tmp_path, endpoint):
    """Writes them, and gives their flags. A prompt with POOR gets a wrong query, and one with RUDE is refused."""
    endpoint.write = lambda body: WRONG if "POOR" in prompt(body) else None
    endpoint.intercept = lambda _, body: refusal() if "RUDE" in prompt(body) else None

    def templates(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.txt").write_text(f"{text}\n{{{{ dialogue }}}}")
        return ["--templates", *(tmp_path / f"{name}.txt" for name in texts)]

    return templates


@pytest.fixture
def shown(page, output):
    """Opens the page, and gives each entrant's counts in its order."""

    def shown(output=output):
        page.set_content(open_store(output).get(PAGE).decode())
        counts = page.locator(".counts span:first-child").all_inner_texts()
        return list(zip(page.locator(".name").all_inner_texts(), counts, strict=True))

    return shown


def prompt(body):
    return body["messages"][-1]["content"]


def refusal():
    return error(400, "The prompt was flagged", code="content_filter")


def is_about(body, numbers):
    return Ride.in_prompt(prompt(body)) in map(Ride.numbered, numbers)


def facts(page):
    return dict(zip(page.locator("dt").all_inner_texts(), page.locator("dd").all_inner_texts(), strict=True))


def cells(page, section):
    return [row.locator("td").all_inner_texts() for row in page.locator(f".{section} tbody tr").all()]


def test_a_clearly_better_option_wins_and_a_tie_has_no_winner(compare, endpoint):
    endpoint.write = lambda body: WRONG if "User:" in prompt(body) else None
    result = compare()
    assert result["winner"] == "user_unlabelled"
    assert [(one["success"]["hits"], one["failed"], one["p"]) for one in result["entrants"]] == [
        (12, 0, None),
        *[(0, 12, pytest.approx(3 * 2 / 2**12))] * 2,
    ]
    assert compare("--preprocess", "user", "user_and_system")["winner"] is None
    assert len(endpoint.generations) == 36


def test_an_earlier_run_neither_helps_an_entrant_nor_gains_its_rows(compare, endpoint, finished):
    endpoint.write = lambda _: WRONG
    assert [one["success"]["hits"] for one in compare()["entrants"]] == [0, 0, 0]
    assert table(finished, "queries").height == 37


def test_models_are_compared_on_the_same_dialogues(compare, endpoint):
    endpoint.write = lambda body: WRONG if body["model"] == "org/small" else None
    result = compare("--models", "org/small", "large")
    assert (result["winner"], [one["name"] for one in result["entrants"]]) == ("large", ["large", "org/small"])


def test_a_run_file_brings_its_own_server_and_model_but_not_its_own_items(compare, endpoint, tmp_path):
    full, quantised = tmp_path / "full.yaml", tmp_path / "quantised.yaml"
    full.write_text(f"model: sim\nbase_url: {endpoint.url}\n")
    with Endpoint(write=lambda body: WRONG if body["model"] == "sim" else None) as other:
        quantised.write_text(f"model: sim\nbase_url: {other.url}\nlimit: 3\n")
        result = compare("--models", full, quantised)
        assert (result["winner"], result["counted"]) == ("full", 12)
        assert {call.body["model"] for call in other.generations} == {"sim"}
        quantised.write_text(f"model: better\nbase_url: {other.url}\n")
        assert [one["success"]["hits"] for one in compare("--models", full, quantised)["entrants"]] == [12, 12]
    assert len(endpoint.generations) == 12
    quantised.write_text(f"model: sim\nbase_url: {endpoint.url}\nmax_output_tokens: 5\n")
    assert compare("--models", full, quantised)["winner"] == "full"


def test_ways_to_pick_examples_are_compared(compare, endpoint):
    endpoint.write = lambda body: WRONG if len(body["messages"]) == 1 else None
    assert compare("--methods", "none", "weighted")["winner"] == "weighted"


def test_edited_templates_on_other_dialogues_are_compared_alone(compare, templates, shown, page, bucket, tmp_path):
    compare(*templates(a="Ask.", b="POOR"), output=bucket)
    other = write_rides(tmp_path / "other.json", range(100, 108))
    compare(*templates(a="POOR now", b="Ask again."), input=other, output=bucket)
    assert shown(bucket) == [("b", "8 of 8 passed, 0 failed, 0 refused"), ("a", "0 of 8 passed, 8 failed, 0 refused")]
    assert page.locator(".verdict").inner_text().startswith("b wins")
    assert (facts(page)["Input"], facts(page)["Dialogues"]) == (str(other), "8")
    assert page.locator(".template").all_inner_texts() == ["Ask again.\n{{ dialogue }}", "POOR now\n{{ dialogue }}"]


def test_fewer_dialogues_and_renamed_entrants_count_alone_and_buy_nothing(compare, templates, endpoint, shown, page):
    compare(*templates(a="Ask.", b="Say.", dropped="POOR"), judge="sim")
    bought = len(endpoint.generations)
    own_rulings = len(endpoint.rulings)
    compare(*templates(renamed="Ask.", b="Say."), "--sample", 5, "--seed", 2, judge="sim")
    assert shown() == [(name, "5 of 5 passed, 0 failed, 0 refused") for name in ("renamed", "b")]
    assert facts(page)["Input"].endswith("a sample of 5, with seed 2")
    assert len(endpoint.generations) == bought
    right = [
        call for call in endpoint.rulings[own_rulings:] if json.loads(endpoint.judge(call.body))["fault"] == "none"
    ]
    assert right == []  # only planted faults are new


def test_refusals_count_against_an_entrant_and_no_earlier_row_hides_them(compare, templates, endpoint, shown, page):
    compare(*templates(a="Ask.", b="Say."))
    endpoint.intercept = lambda _, body: refusal() if "RUDE" in prompt(body) and is_about(body, range(8)) else None
    result = compare(*templates(a="RUDE", b="Say."))
    assert shown() == [("b", "12 of 12 passed, 0 failed, 0 refused"), ("a", "4 of 12 passed, 0 failed, 8 refused")]
    assert (result["winner"], result["entrants"][1]["refused"]) == ("b", 8)
    assert cells(page, "against") == [["a", "8", "0", "0.0078"]]
    assert "The prompt was flagged" in page.locator(".warning").inner_text()
    track, passed, refused, interval = (
        page.locator(f".ranking li:last-child .{part}").bounding_box()
        for part in ("track", "passed", "refused", "interval")
    )
    drawn = [passed["width"], refused["width"], interval["x"] - track["x"], interval["width"]]
    assert [one / track["width"] for one in drawn] == pytest.approx([4 / 12, 8 / 12, 0.138, 0.609 - 0.138], abs=0.003)


def test_a_comparison_in_which_most_is_refused_still_has_a_result(compare, templates, shown):
    assert compare(*templates(a="RUDE", b="RUDE too", c="Ask."))["winner"] == "c"
    assert shown()[1:] == [(name, "0 of 12 passed, 0 failed, 12 refused") for name in "ab"]


def test_a_spent_budget_leaves_an_unfinished_page_with_no_share_of_nothing(compare, templates, shown, page):
    compare(*templates(a="Ask.", b="POOR"))
    flags = templates(a="Ask.", b="POOR again")
    said = compare(*flags, "--budget-tokens", 1, status=3, text=True)
    assert (shown(), facts(page)["Dialogues"]) == ([], "12 (0 counted, 12 not reached)")
    assert "unfinished" in page.locator(".verdict").inner_text()
    assert "budget" in page.locator(".verdict").inner_text()
    assert "%" not in page.locator("main").inner_text() + said.partition("This run")[0]
    assert compare(*flags)["winner"] == "a"


def test_items_that_were_not_reached_count_for_nobody_and_make_no_winner(compare, templates, endpoint, shown, page):
    endpoint.intercept = lambda _, body: "hang" if "Ask." in prompt(body) and is_about(body, [10, 11]) else None
    result = compare(*templates(a="Ask.", b="POOR"), "--patience", 3, status=3)
    assert shown() == [("a", "10 of 10 passed, 0 failed, 0 refused"), ("b", "0 of 10 passed, 10 failed, 0 refused")]
    assert (facts(page)["Dialogues"], cells(page, "against")) == ("12 (10 counted, 2 not reached)", [])
    assert (result["winner"], result["not_reached"], result["entrants"][1]["p"]) == (None, 2, None)


def test_ctrl_c_leaves_no_earlier_result_and_a_refused_option_loses_none(
    compare, templates, endpoint, shown, page, output
):
    compare(*templates(a="Ask.", b="POOR"))
    signals = [signal.SIGINT]

    def interrupt(_, body):
        if signals and "Stop." in prompt(body):
            assert open_store(output).get(PAGE) is None  # as a kill would leave it
            os.kill(os.getpid(), signals.pop())

    endpoint.intercept = interrupt
    assert compare(*templates(a="Stop.", b="POOR"), status=130)["winner"] is None
    shown()
    assert "interrupted" in page.locator(".verdict").inner_text()
    last = open_store(output).get(PAGE)
    assert "--limit" in compare("--target", 5, status=2, text=True)
    assert open_store(output).get(PAGE) == last


def test_models_are_not_left_to_judge_themselves(endpoint, tmp_path, output, capsys):
    job = ["--domain", "taxi_single", "--input", str(write_rides(tmp_path / "two.json", 2)), "--output", output]
    assert main(["compare", *job, "--base-url", endpoint.url, "--model", "a", "--models", "a", "b"]) == 2
    assert ("--judge MODEL" in capsys.readouterr().err, endpoint.calls) == (True, [])


def test_a_cost_is_a_lower_bound_where_some_answers_had_no_price(compare, endpoint, shown, page):
    compare("--models", "sim", "other", "--limit", 9)
    shown()
    assert [row[2] for row in cells(page, "costs")] == ["no price"] * 2
    compare("--models", "sim", "new", "--price", 100, 100)
    shown()
    tokens = [
        call.prompt_tokens + call.completion_tokens for call in endpoint.generations if call.body["model"] == "sim"
    ]
    assert cells(page, "costs")[0][:3] == ["sim", f"{sum(tokens):,}", f"at least ${sum(tokens[9:]) / 1e4:.4f}"]


def test_the_page_and_the_terminal_say_how_it_was_made_and_cut_nothing(compare, templates, endpoint, shown, page):
    names = [f"the_polite_prompt_that_asks_for_one_paragraph_in_the_first_person_{end}" for end in ("v1", "v2", "v3")]
    flags = templates(**dict(zip(names, ["Ask <script>alert(1)</script>.", "POOR", "RUDE"], strict=True)))
    endpoint.intercept = lambda _, body: refusal() if "RUDE" in prompt(body) and is_about(body, range(4)) else None
    endpoint.write = lambda body: WRONG if "POOR" in prompt(body) and is_about(body, range(3)) else None
    began = datetime.now(UTC).replace(second=0, microsecond=0)
    said = compare(*flags, "--price", 1, 2, judge="referee", text=True)
    assert [name for name, _ in shown()] == names
    assert (
        began <= datetime.strptime(facts(page)["Made"], "%Y-%m-%d %H:%M UTC").replace(tzinfo=UTC) <= datetime.now(UTC)
    )
    assert (facts(page)["Model"], facts(page)["Judge"], page.locator("script").count()) == ("sim", "referee", 0)
    sent = page.locator(".sent span").all_inner_texts()
    assert set(sent[:2]) <= {call.prompt for call in endpoint.generations}

    rows = [*cells(page, "against"), *cells(page, "costs"), [names[2], "8", "0", "4", "66.7% (39.1% to 86.2%)"]]
    assert {word for row in rows for cell in row for word in cell.split()} <= set(said.replace(";", "").split())
    lines = (f"{name}:{fact}" for name, fact in facts(page).items())
    assert set(map(squeezed, lines)) <= set(map(squeezed, said.splitlines()))

    page.evaluate("document.querySelector('details').open = false")
    paper = printed(page)
    texts = [
        *names,
        *sent,
        *facts(page).values(),
        "Refused by the endpoint",
        *(cell for row in rows[:-1] for cell in row),
    ]
    assert [text for text in texts if squeezed(text) not in paper] == []
    assert_legible_in_both_themes(page)
    for width in (1280, 390):
        assert_fits(page, width)


def test_forgetting_reaches_the_page_and_earlier_comparisons(compare, templates, endpoint, shown, output, tmp_path):
    source = write_numbered(tmp_path / "jan.json", range(4))
    job = ["--domain", "taxi_single", "--input", str(source), "--output", output, "--judge", "none"]
    assert main(["run", *job, "--model", "sim", "--base-url", endpoint.url]) == 0
    compare(*templates(a="Ask.", b="Say."), input=source)
    compare(*(flags := templates(a="Tell.", b="Say.")), input=source)
    assert PAGE in traces(output, Ride.numbered(0))
    assert main(["forget", output, "--id", "1"]) == 0
    assert traces(output, Ride.numbered(0)) == []
    compare(*flags, input=source, text=True)
    assert shown() == [(name, "3 of 3 passed, 0 failed, 0 refused") for name in "ab"]
    assert traces(output, Ride.numbered(0)) == []

import json
import re
import shutil
from dataclasses import dataclass

import pytest

from tests.support.endpoint import Endpoint, error
from tests.support.in_process import ride_settings
from tests.support.outputs import HOSTILE, answer_badly
from tests.support.pages import assert_fits, assert_legible_in_both_themes, printed, squeezed
from tests.support.product import ROOT, Notes, accept, reject, table
from tests.support.rides import Ride, ride_id
from toqb_ray.analysis.report import write_report
from toqb_ray.cli.main import main
from toqb_ray.engine.run import run
from toqb_ray.exporting.card import dataset_card
from toqb_ray.llm.spend import Amount, Ledger
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.writer import Writer

PRICE = {"input": 2, "output": 2}
LONG_NAME = "bookings_of_taxis_for_customers_who_call_from_outside_the_city_2"
NAMES = [LONG_NAME, *(f"taxi_{letter}" for letter in "abcdefghijk")]
REFUSED = Ride.numbered(19)

_ROWS = """(rows) => rows.map((row) => [...row.cells].map((cell) => [cell.dataset.heading, cell.textContent]))"""


def open_report(page, output):
    assert main(["report", str(output)]) == 0
    page.set_content(open_store(str(output)).get("report.html").decode())


def rows_of(page, section):
    rows = page.locator(f"#{section} tbody tr").evaluate_all(_ROWS)
    return {name: dict(cells) for (_, name), *cells in rows}


def tile(page, heading):
    return " ".join(page.locator(".tiles > div", has=page.locator("h3", has_text=heading)).inner_text().split())


def number(text):
    return 0 if text == "no price" else float(re.sub(r"[^-\d.]", "", text))


def said(capsys, *arguments):
    capsys.readouterr()
    assert main(list(map(str, arguments))) == 0
    return " ".join(capsys.readouterr().out.split())


class Refusing(Endpoint):
    def _refusal(self, body):
        if Ride.in_prompt(body["messages"][-1]["content"]) == REFUSED:
            return error(400, "It was filtered.", code="content_filter")
        return super()._refusal(body)


@dataclass
class Eventful:
    output: str
    tokens: int
    unpriced: int


@pytest.fixture(scope="module")
def eventful(tmp_path_factory, s3):
    """On S3: 20 rides and 2 greetings. Three rides fail the checks, one is refused, and 17 were bought with no price.

    Reviewers then remove one query, rewrite another and accept two rejected rows, and a killed run is presumed.
    """
    folder, output = tmp_path_factory.mktemp("eventful"), "s3://eventful/out"
    s3.create_bucket(Bucket="eventful")
    hello = {"services": ["taxi"], "turns": [{"speaker": "USER", "utterance": "Hello!", "frames": []}]}
    records = [Ride.numbered(at).record(ride_id(at)) for at in range(20)] + [hello | {"dialogue_id": at} for at in "ab"]
    (folder / "mixed.json").write_text(json.dumps(records))
    served = []
    with Refusing(write=answer_badly) as endpoint:
        for own in ({"limit": 17}, {"price": PRICE}):
            run(
                ride_settings(folder, endpoint, 0, input=str(folder / "mixed.json"), output=output, retries=1, **own),
                Notes(),
            )
            served.append(sum(call.prompt_tokens + call.completion_tokens for call in endpoint.calls))
    reject(output, {"RIDE0"})
    texts = {at: Ride.numbered(at).right_queries()[0] + " Thanks." for at in (1, 4, 5)}
    accept(output, {ride_id(at): text for at, text in texts.items()})
    with Writer(open_store(output)) as writer:
        writer.commit(writer.manifest, Ledger(presumed=Amount(500, 0.001)))
    return Eventful(output, tokens=served[1], unpriced=served[0])


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Twelve judged domains, one of 12 queries and the others of 2. Two domains have two queries reviewed."""
    folder = tmp_path_factory.mktemp("many")
    for name in NAMES:
        (folder / f"{name}.yaml").write_text(f"extends: taxi_single\nvocabulary: [taxi, {name}]\n")
    files = [str(folder / f"{name}.yaml") for name in NAMES]
    with Endpoint() as endpoint:
        for domains, limit in [(files, 2), (files[:1], 12)]:
            settings = ride_settings(folder, endpoint, 12, domains=domains, limit=limit, judge="sim", price=PRICE)
            assert run(settings, Notes()).complete
    edited = Ride.numbered(0).right_queries()[0] + " Thanks."
    accept(folder / "out", {"RIDE0": edited, "RIDE1": None}, LONG_NAME)
    accept(folder / "out", {"RIDE0": None, "RIDE1": None}, "taxi_a")
    return folder / "out"


def test_the_report_works_offline_and_keeps_text_as_text(finished, page):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto((finished / "report.html").as_uri())
    assert_fits(page, 375)

    text = page.inner_text("main")
    assert (HOSTILE in text, page.title()) == (True, "Task-oriented queries")
    assert any(query in text for query in table(finished, "queries")["query"])
    assert page.locator(".option mark").count() > 0
    assert (len(fetched), page.locator("script").count()) == (1, 0)


def test_it_opens_with_the_count_the_trust_the_cost_and_the_intents(finished, page):
    open_report(page, finished)
    usd, [intent] = Dataset.at(str(finished)).manifest.spend.usd, table(finished, "queries")["intent"].unique()
    assert tile(page, "Queries") == "Queries 37 from 40 items in 1 domain"
    assert tile(page, "Planted").endswith("No judge No judge or reviewer read 37 of the 37")
    assert "Not known" in tile(page, "Wrong in review")
    shown = map(float, re.findall(r"\$([\d.]+)", tile(page, "Cost")))
    assert list(shown) == pytest.approx([usd, 1000 * usd / 37], rel=0.006)
    assert tile(page, "Intents") == f"Intents 1 {intent}"
    assert page.inner_text("#intents .bars").split() == [intent, "37"]


def test_the_counts_add_up_and_reviewers_are_no_part_of_the_yield(eventful, page):
    open_report(page, eventful.output)
    assert rows_of(page, "yield")["taxi_single"] == {
        "Items": "22",
        "Skipped": "2",
        "No answer": "1",
        "Answered": "19",
        "Rejected": "3",
        "Passed": "16",
        "Yield": "84.2% (62.4% to 94.5%)",
        "Removed in review": "1",
        "Accepted in review": "2",
        "Queries": "17",
    }
    assert "For 1 of those that passed, another text" in page.inner_text("#yield")
    assert page.locator("#domains .bars").first.inner_text().split() == ["1", "16"]
    assert "Rejected in review" in page.locator("#sample summary", has_text=Ride.numbered(0).origin).inner_text()


def test_the_costs_add_up_and_a_part_never_passes_for_the_whole(eventful, page):
    open_report(page, eventful.output)
    *parts, whole = (rows := rows_of(page, "cost")).values()
    assert list(rows) == ["taxi_single", "Other requests", "Presumed", "All runs"]
    usd = (eventful.tokens + 500 - eventful.unpriced) * 2e-6
    for heading, total in {"Tokens": eventful.tokens + 500, "Of which with no price": eventful.unpriced}.items():
        assert sum(number(row[heading]) for row in parts) == number(whole[heading]) == total
    assert [sum(number(row["Cost"]) for row in parts), number(whole["Cost"])] == pytest.approx([usd, usd], rel=0.01)
    for row in (rows["taxi_single"], whole):
        assert (row["Cost"].startswith("at least $"), row["Cost of 1,000 queries"]) == (True, "not known")
    headline = tile(page, "Tokens of all runs")
    assert f"{eventful.tokens + 500:,} {eventful.unpriced:,} had no price" in headline and "presumed" in headline
    estimate = re.search(r"all would cost \$(\d+\.\d+)", headline)[1]
    assert float(estimate) == pytest.approx((eventful.tokens + 500) * 2e-6, rel=0.01)


def test_the_terminal_and_the_card_tell_the_same(eventful, capsys):
    stats, unpriced = said(capsys, "stats", eventful.output), f"({eventful.unpriced:,} of the tokens had no price)"
    assert "22 = 2 skipped + 1 with no answer + 3 rejected + 16 passed" in stats
    assert ("1 removed, 2 accepted, 1 rewritten" in stats, "a thousand" in stats) == (True, False)
    for text in (stats, said(capsys, "status", eventful.output)):
        assert f"{eventful.tokens:,} tokens, at least $" in text
        assert f"{unpriced}, and up to 500 tokens and $0.00100 more, presumed" in text
    shown = said(capsys, "show", eventful.output)
    assert "17 queries from 22 items, 2 unverified, 2 skipped, 1 failed" in shown and "RIDE1 (from a reviewer)" in shown
    made = json.loads(said(capsys, "stats", eventful.output, "--json"))["taxi_single"]["generation"]
    assert [made[key] for key in ("items", "asked", "answered", "by_attempt", "usd_a_query")] == [
        22,
        20,
        19,
        {"1": 16},
        None,
    ]
    card = dataset_card(Dataset.at(eventful.output), {"taxi_single": ("a.jsonl", 17)}, "jsonl", []).decode()
    assert "| 17 | 16 of 19: 84.2%" in card and "Reviewers removed 1, rewrote 1 and accepted 2 " in card


def test_format_1_does_not_pass_for_judged_or_free(page, tmp_path):
    open_report(page, shutil.copytree(ROOT / "tests/store/stored/version-1", tmp_path / "out"))
    assert "No judge or reviewer read 2 of the 3" in tile(page, "Planted")
    assert {row["Cost"] for row in rows_of(page, "cost").values()} == {"no price"}


@pytest.mark.parametrize("answer", [None, "Taxi"], ids=["nothing answered", "no bigrams"])
def test_0_of_0_is_no_percentage(answer, tmp_path, page, capsys):
    with Refusing(write=lambda _: "Hm") as endpoint:
        run(ride_settings(tmp_path, endpoint, [0 if answer else 19], retries=0), Notes())
    accept(tmp_path / "out", {"RIDE0": answer} if answer else {})
    open_report(page, tmp_path / "out")
    stats = said(capsys, "stats", tmp_path / "out")
    if answer:
        assert rows_of(page, "variety")["taxi_single"]["Bigrams seen once"] == "none"
        assert "seen once" not in stats
    else:
        assert re.findall(r"[\d.]+%", page.inner_text("main") + stats) == ["95%"]


def test_every_domain_is_charted_and_counted(many, page):
    open_report(page, many)
    assert sorted(page.locator(".lengths h3").all_inner_texts()) == NAMES
    assert page.locator(".lengths .pdf").evaluate_all("(all) => all.map((one) => one.getBBox().height)") == [85] * 36
    assert rows_of(page, "yield")["All domains"]["Queries"] == "34"
    tokens = {name: number(row["Tokens"]) for name, row in rows_of(page, "cost").items()}
    assert sum(map(tokens.get, NAMES)) == tokens["Today's rows"] == tokens["All runs"] - tokens["Other requests"]


def test_the_error_rate_weighs_each_sample_by_its_domain(many, page):
    """Half of 12 and none of 2 is 3 in 7, though one of the four that were read is wrong."""
    open_report(page, many)
    assert re.fullmatch(r"Wrong in review 42.9% .* from 4 read .* in only 2 of the 12 domains", tile(page, "Wrong"))
    judged = [one.judged for one in Dataset.at(str(many)).manifest.domains.values()]
    planted = sum(one.planted for one in judged)
    assert f"100.0% {planted} of {planted}, by sim" in tile(page, "Planted")


def test_it_can_be_read_on_a_phone_in_the_dark_and_on_paper(many, page):
    open_report(page, many)
    paper = printed(page)
    closed = page.locator("#sample details:not([open])").last.locator(".option").first
    for shown in (*page.locator("#cost tbody tr, #yield tbody tr, .legend").all(), closed):
        assert squeezed(shown.text_content()) in paper
    assert paper.count("Roundstakenby") == len(NAMES)
    for width in (1280, 768, 390):
        assert_fits(page, width)
    assert page.locator("#cost tbody tr").first.bounding_box()["height"] < 300
    assert_legible_in_both_themes(page)


def test_each_part_is_fetched_once(finished, monkeypatch):
    dataset, fetched = Dataset.at(str(finished)), []
    get = dataset.store.get
    monkeypatch.setattr(dataset.store, "get", lambda name, span=None: fetched.append(name) or get(name, span))
    write_report(dataset)
    assert sorted(name for name in fetched if name.endswith(".parquet")) == sorted(dataset.manifest.files())

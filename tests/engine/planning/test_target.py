"""How many items a run takes, and which."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.endpoint import error
from tests.support.in_process import ride_settings
from tests.support.product import Notes, reject, table
from tests.support.rides import Ride, ride_id, write_rides
from toqb_ray.cli.main import main
from toqb_ray.corpora.dialogue import Dialogue, LoggedCall, Turn
from toqb_ray.engine.commands.preview import preview
from toqb_ray.engine.planning import reading
from toqb_ray.engine.planning.sample import draw
from toqb_ray.errors import UsageError
from toqb_ray.tasks.domain_task import item_of
from toqb_ray.tasks.personal_data import OriginalItem


def numbers_in(output, name):
    return sorted(int(id.removeprefix("RIDE")) for id in table(output, name)["id"])


def failing(endpoint, numbers):
    doomed = set(map(Ride.numbered, numbers))

    def write(body):
        ride = Ride.in_prompt(body["messages"][-1]["content"])
        return "A taxi, please." if ride is None or ride in doomed else ride.right_queries()[0]

    endpoint.write = write


def test_a_target_is_met_exactly_and_nothing_beyond_it_is_bought(go, endpoint, tmp_path):
    failing(endpoint, [1, 4, 10, 12])
    output = tmp_path / "out"
    assert go(200, target=10, retries=0, judge="sim").complete
    assert (numbers_in(output, "queries"), numbers_in(output, "rejected")) == (
        [0, 2, 3, 5, 6, 7, 8, 9, 11, 13],
        [1, 4, 10, 12],
    )
    assert sorted(call.ride.origin for call in go.bought) == sorted(Ride.numbered(at).origin for at in range(14))
    assert go(200, target=10, retries=0, judge="sim").complete and not go.bought

    reject(output, [ride_id(0)])
    assert go([300, 301, 302, *range(200)], target=11, retries=0, judge="sim").complete
    assert {call.ride for call in go.bought} == {Ride.numbered(300), Ride.numbered(301)}
    assert table(output, "queries").height == 11

    summary = go(200, target=5, retries=0, judge="sim")
    assert (summary.obstacle, go.bought) == ("target", []) and "has 11 queries, not 5" in summary.stopped


def test_a_target_that_cannot_be_met_says_why_and_exits_with_1(go, endpoint, tmp_path, capsys):
    failing(endpoint, [2, *range(100, 1000)])
    job = ["--input", str(write_rides(tmp_path / "few.json", 4)), "--output", str(tmp_path / "few")]
    model = ["--model", "sim", "--base-url", endpoint.url, "--judge", "none", "--personal-data", "keep"]
    assert main(["run", "--domain", "taxi_single", *job, *model, "--target", "4", "--retries", "0"]) == 1
    assert "has 3 queries, not 4: the input has only 4 items" in " ".join(capsys.readouterr().err.split())

    summary = go(range(100, 1000), target=500, retries=0)
    assert "its last 100 items gave none" in summary.stopped and len(go.bought) == 100


def test_under_a_met_target_rows_are_still_kept_up_to_date_wherever_they_lie(go, endpoint, tmp_path):
    assert go(6, target=5).complete
    records = [Ride.numbered(number).record(ride_id(number)) for number in [*range(400, 500), *range(1, 6)]]
    (tmp_path / "rides.json").write_text(json.dumps([*records, Ride.numbered(9).record(ride_id(0))]))
    job = {"input": tmp_path / "rides.json", "target": 5, "same_id": "replace"}
    assert go(**job).complete and [call.ride for call in go.bought] == [Ride.numbered(9)]

    summary = go(**job, domains={"extends": "taxi_single", "name": "cabs"})
    assert (summary.complete, go.bought, list(summary.manifest.domains)) == (True, [], ["cabs"])


def test_the_passes_of_a_target_read_the_input_once(go, endpoint, monkeypatch):
    failing(endpoint, range(0, 300, 2))
    read, parts_of = [], reading.parts_of
    monkeypatch.setattr(reading, "parts_of", lambda *file: read.append(file) or parts_of(*file))
    assert go(300, target=8, seed=1, retries=0).complete
    assert (len(read), len(go.bought) > 8) == (1, True)


def test_an_item_that_is_now_refused_is_tried_once(go, endpoint, tmp_path):
    failing(endpoint, [1])
    assert go(20, target=3, retries=0).complete
    refusals = []

    def refuse(_, body):
        if Ride.in_prompt(body["messages"][-1]["content"]) == Ride.numbered(1):
            refusals.append(body)
            return error(400, "maximum context length", code="context_length_exceeded")
        return None

    endpoint.intercept = refuse
    assert go(20, target=5, retries=0, temperature=0.3).complete
    assert (table(tmp_path / "out", "queries").height, len(refusals)) == (5, 1)


def test_a_sample_comes_from_the_whole_input_and_a_target_goes_on_with_the_same_draw(go, tmp_path):
    assert go(300, sample=10, seed=3).complete
    drawn = numbers_in(tmp_path / "out", "queries")
    assert len(drawn) == 10 and drawn[-1] > 150
    assert go(300, target=12, seed=3).complete and len(go.bought) == 2
    with pytest.raises(UsageError, match="one or the other"):
        go(300, sample=10, limit=5)


@pytest.mark.parametrize(("option", "items"), [("sample", 20), ("target", 7)])
def test_a_preview_forecasts_only_the_items_that_will_be_taken(tmp_path, endpoint, option, items):
    settings = ride_settings(tmp_path, endpoint, 100, **{option: items})
    assert preview(settings, Notes(), 2).forecasts["taxi_single"].items == items


def logged(number, tool):
    source = Dialogue(str(number), (Turn("user", f"Case {number}", calls=(LoggedCall(tool, json.dumps({})),)),))
    return OriginalItem("desk", item_of(source.id, source), source)


@given(st.lists(st.sampled_from("aaaaaabbc"), max_size=60), st.integers(1, 12), st.integers(0, 9), st.randoms())
def test_a_draw_is_even_over_intents_whatever_the_order_and_grows_by_adding(tools, size, seed, rng):
    originals = [logged(number, tool) for number, tool in enumerate(tools)]
    ids = [one.item.id for one in draw(originals, size, seed)]
    assert ids == [one.item.id for one in draw(rng.sample(originals, len(originals)), 60, seed)][:size]
    taken, present = Counter(tools[int(id)] for id in ids), Counter(tools)
    assert len(ids) == min(size, len(tools))
    assert all(taken[tool] == present[tool] or taken[tool] >= max(taken.values()) - 1 for tool in present)

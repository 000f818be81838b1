"""What a run says before it pays again for an earlier output's items."""

import re
import shutil

import pytest

import toqb_ray
from tests.support.in_process import ride_settings
from tests.support.product import ROOT, Notes
from tests.support.rides import write_rides
from toqb_ray.engine.commands.preview import preview
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.writer import Writer


@pytest.mark.parametrize("cases", [1, 5])
def test_the_cost_of_judging_is_close_to_what_judging_then_takes(go, cases):
    with Writer(open_store(go(200).output)) as writer:
        writer.commit(writer.manifest.with_domain("taxi_single", awaits_judge=True))
    asked = go(200, judge=None, cases_a_ruling=cases)
    figures = re.search(r"about (\S+) requests and (\S+) tokens", asked.stopped).groups()
    spend = go(200, judge="sim", cases_a_ruling=cases).spend
    assert asked.obstacle == "confirmation"
    assert [int(one.replace(",", "")) for one in figures] == pytest.approx([spend.requests, spend.tokens], rel=0.2)


def test_a_preview_on_an_output_of_format_1_asks_what_a_run_would(tmp_path, endpoint):
    shutil.copytree(ROOT / "tests/store/stored/version-1", tmp_path / "out")
    files = open_store(str(tmp_path / "out")).sizes()
    stopped = preview(ride_settings(tmp_path, endpoint, 3, judge=None, personal_data=None), Notes(), 3).stopped
    assert ("--judge sim" in stopped, "--personal-data keep" in stopped) == (True, True)
    assert (endpoint.statuses, open_store(str(tmp_path / "out")).sizes()) == ({}, files)
    assert len(preview(ride_settings(tmp_path, endpoint, 3, judge="sim"), Notes(), 3).trials) == 3


def test_a_rerun_that_has_lost_its_model_changes_nothing(finished, tmp_path):
    before = toqb_ray.load(finished)
    summary = toqb_ray.run(domains="taxi_single", input=write_rides(tmp_path / "rides.json", 2), output=finished)
    assert ("Add --model sim" in summary.stopped, summary.complete) == (True, False)
    assert toqb_ray.load(finished).equals(before)

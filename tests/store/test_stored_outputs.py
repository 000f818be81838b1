"""Outputs as each format version wrote them. Every later release must open these; never rewrite them."""

import shutil
from pathlib import Path

import pytest

from tests.support.in_process import ride_settings
from tests.support.product import Notes, assert_each_ride_has_one_right_query, table
from toqb_ray.engine.run import run
from toqb_ray.engine.status import read_status
from toqb_ray.store.manifest import FORMAT_VERSION


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_output_opens_and_is_continued_without_buying_it_again(tmp_path, endpoint, shared_ray, version):
    output = shutil.copytree(Path(__file__).with_name("stored") / f"version-{version}", tmp_path / "out")
    assert read_status(str(output)).manifest.domains["taxi_single"].counts.verified == 3
    stored = table(output, "queries").sort("id")["query"].to_list()

    assert run(ride_settings(tmp_path, endpoint, range(1, 4)), Notes()).complete
    assert_each_ride_has_one_right_query(output, 4)
    assert (table(output, "queries").sort("id")["query"].to_list()[:3], len(endpoint.generations)) == (stored, 1)

import asyncio
import subprocess
import sys

import pytest

import toqb_ray
from tests.support.rides import Ride, is_right, write_rides


def test_a_notebook_can_run_load_and_verify_in_its_own_ray_session(tmp_path, endpoint, shared_ray):
    import ray

    rides = write_rides(tmp_path / "rides.json", 5)

    async def cell():
        return toqb_ray.run(
            domains="taxi_single", input=rides, output=tmp_path / "out", model="sim", base_url=endpoint.url
        )

    summary = asyncio.run(cell())
    queries = toqb_ray.load(summary.output)
    assert (summary.complete, ray.is_initialized(), queries["domain"].to_list()) == (True, True, ["taxi_single"] * 5)
    assert all(is_right(*row) for row in queries.select("dialogue_id", "query").rows())

    assert [ruling.ok for ruling in toqb_ray.verify("taxi_single", rides, queries)] == [True] * 5
    rows = [*queries.to_dicts(), {"dialogue_id": "RIDE0", "query": Ride.numbered(1).right_queries()[0]}]
    assert [ruling.ok for ruling in toqb_ray.verify("taxi_single", rides, rows)] == [True] * 5 + [False]


def test_a_mistake_raises_with_the_nearest_name(finished):
    with pytest.raises(toqb_ray.UsageError, match="domains"):
        toqb_ray.run(domain="food")
    with pytest.raises(toqb_ray.UsageError, match="rejected"):
        toqb_ray.load(finished, "rejects")


def test_importing_the_package_loads_nothing_heavy():
    check = "import sys, toqb_ray; print({'ray', 'polars', 'pydantic', 'openai', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"

import asyncio
import os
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


def test_dialogues_in_memory_are_run_once_and_kept_out_of_the_settings(tmp_path, endpoint):
    rides = [Ride.numbered(number).record(f"RIDE{number}") | {"unread": "Ada Quill"} for number in range(3)]
    job = {"domains": "taxi_single", "output": tmp_path / "out", "model": "sim", "base_url": endpoint.url}
    first, again = toqb_ray.run(input=rides, **job), toqb_ray.run(input=iter(rides), **job)
    assert (first.complete, first.spend.requests > 0, again.spend.requests) == (True, True, 0)
    assert first.manifest.settings["input"] == ["memory:/input.jsonl"]
    assert not any(b"Ada Quill" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert [one.ok for one in toqb_ray.verify("taxi_single", rides, toqb_ray.load(first.output))] == [True] * 3


def test_a_mistake_raises_with_the_nearest_name(finished):
    with pytest.raises(toqb_ray.UsageError, match="domains"):
        toqb_ray.run(domain="food")
    with pytest.raises(toqb_ray.UsageError, match="rejected"):
        toqb_ray.load(finished, "rejects")


def test_a_domain_may_be_a_dict_and_a_notebook_sees_progress(tmp_path, endpoint, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    domain, rides = {"extends": "taxi_single", "name": "cabs"}, write_rides(tmp_path / "rides.json", 2)
    job = {"input": rides, "output": tmp_path / "out", "model": "sim", "base_url": endpoint.url}
    queries = toqb_ray.load(toqb_ray.run(domains=domain, personal_data="keep", **job).output)
    assert queries["domain"].to_list() == ["cabs"] * 2
    assert capsys.readouterr().err.rpartition("\r")[2].startswith("cabs 2/2")
    assert all(one.ok for one in toqb_ray.verify(domain, rides, queries, personal_data="keep"))


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: toqb_ray.verify(7), "domain"),
        (lambda: toqb_ray.verify({"slot": {}}, "examples"), "Did you mean 'slots'"),
        (lambda: toqb_ray.verify("food", 7), "input"),
        (lambda: toqb_ray.verify("food", "examples", 7), "queries"),
        (lambda: toqb_ray.verify("food", "examples", ["A pizza, please."]), "queries"),
        (lambda: toqb_ray.verify("food", "examples", [], modle="x"), "Did you mean 'model'"),
        (lambda: toqb_ray.verify("food", "examples", [], output=7), "output"),
        (lambda: toqb_ray.verify("food", "examples", [], personal_data="kep"), "personal_data"),
        (lambda: toqb_ray.run(7), "run_file"),
        (lambda: toqb_ray.run(domains=[None]), "domains"),
        (lambda: toqb_ray.load(None), "output"),
        (lambda: toqb_ray.load("out", ["items"]), "table"),
    ],
)
def test_a_wrong_argument_is_a_usage_error_that_names_it(call, named):
    with pytest.raises(toqb_ray.UsageError, match=named):
        call()


def test_importing_the_package_loads_nothing_heavy():
    check = "import sys, toqb_ray; print({'ray', 'polars', 'pydantic', 'openai', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


def test_a_private_ray_can_come_before_and_after_the_callers_own(tmp_path, endpoint):
    write_rides(tmp_path / "rides.json", 2)
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    script = f"""
import ray, toqb_ray
job = dict(domains="taxi_single", input="rides.json", output="out", model="sim", base_url="{endpoint.url}")
job |= dict(personal_data="keep", workers=1)  # this home has no model
assert toqb_ray.run(**job, limit=1).complete
ray.init(address="local", include_dashboard=False, num_cpus=1)
assert ray.get(ray.put(1)) == 1
ray.shutdown()
print(toqb_ray.run(**job))
"""
    env = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    env |= {"HOME": str(tmp_path), "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    assert "2 queries" in subprocess.check_output([sys.executable, "-c", script], env=env, cwd=tmp_path, text=True)

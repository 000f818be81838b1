"""`toqb run` from end to end."""

import ipaddress
import json
import os
import subprocess

import polars as pl
import psutil

from tests.support.product import CORPORA, ROOT, command, needs_corpora, table, wait_until
from tests.support.replay import Replay
from tests.support.rides import write_rides

KEY = "sk-0123456789-not-for-the-output"


def test_a_private_ray_keeps_to_loopback_and_leaves_nothing_behind(tmp_path, endpoint):
    endpoint.key, endpoint.latency = KEY, 0.5
    (home := tmp_path / "home").mkdir()
    (long_temp := tmp_path / ("long" * 20)).mkdir()
    env = os.environ | {"HOME": str(home), "TMPDIR": str(long_temp), "MY_KEY": KEY, "RAY_ADDRESS": "127.0.0.1:9"}
    env = {name: value for name, value in env.items() if not name.startswith(("RAY_AUTH", "RAY_ENABLE"))}
    arguments = ["--domain", "taxi_single", "--input", write_rides(tmp_path / "rides.json", 30), "--output", "out"]
    arguments += ["--base-url", endpoint.url, "--model", "sim", "--api-key-env", "MY_KEY", "--workers", 1]
    arguments += ["--personal-data", "keep"]  # this home has no model
    with subprocess.Popen(command("run", *arguments), cwd=tmp_path, env=env, stderr=subprocess.PIPE, text=True) as run:
        wait_until(lambda: endpoint.generations or run.poll() is not None)
        family = [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]
        addresses = [ipaddress.ip_address(one.laddr.ip) for process in family for one in process.net_connections("tcp")]
        printed = run.communicate()[1]

    assert run.returncode == 0, printed
    assert addresses
    assert all((getattr(address, "ipv4_mapped", None) or address).is_loopback for address in addresses)
    wait_until(lambda: not any(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in family), 30)
    assert [*home.iterdir(), *long_temp.iterdir()] == []
    assert (
        json.loads((tmp_path / "out/manifest.json").read_text())["domains"]["taxi_single"]["counts"]["verified"] == 30
    )
    assert not any(KEY.encode() in path.read_bytes() for path in (tmp_path / "out").rglob("*.*") if path.is_file())


def test_the_demo_gets_queries_from_the_embedded_model(tmp_path, cli):
    result = cli("run", ROOT / "configs/runs/demo.yaml", "--domain", "taxi_single", "--limit", 2, "--output", tmp_path)
    assert result.returncode == 0, result.stderr
    queries = table(tmp_path, "queries")
    assert queries["slots_in_prompt"].to_list() == [True, True]
    assert "harbour aquarium" in queries["query"][0].lower()
    assert queries["query"][0] in cli("show", tmp_path).stdout


@needs_corpora
def test_the_papers_three_domains_get_one_verdict_a_dialogue_on_s3(endpoint, bucket, cli):
    inputs = [CORPORA / "multiwoz22", CORPORA / "taskmaster2/food-ordering.json"]
    endpoint.write = Replay(inputs)
    flags = ["--input", *inputs, "--output", bucket, "--base-url", endpoint.url, "--model", "replay", "--judge", "none"]
    flags += ["--retries", 1, "--personal-data", "keep"]  # a replay is the same in every round, and the data is public
    result = cli("run", ROOT / "configs/runs/paper.yaml", *flags)
    assert result.returncode == 0, result.stderr
    queries, rejected = (table(bucket, name).select("domain", "id") for name in ("queries", "rejected"))
    verdicts = pl.concat([queries, rejected])
    assert dict(verdicts["domain"].value_counts().rows()) == {"taxi_single": 378, "taxi_multi": 447, "food": 1050}
    assert verdicts.is_unique().all()
    assert 900 < queries.height < 1595

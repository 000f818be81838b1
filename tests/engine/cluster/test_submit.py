"""`toqb submit` and `ray job submit`, against the cluster that `make cluster-up` starts."""

import json
import os
import shlex
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import psutil
import pytest

from tests.support.product import (
    ROOT,
    assert_each_ride_has_one_right_query,
    kill_family,
    saved_answers,
    toqb,
    wait_until,
)
from tests.support.rides import write_rides
from toqb_ray.store.objects.locations import open_store
from toqb_ray.tasks.domain_files import built_in_domains

KEY = "sk-known-only-to-the-nodes"


class Cluster:
    def __init__(self, state):
        self.state = state
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}

    def control(self, action, **env):
        script = [sys.executable, ROOT / "cluster/local.py", action, "--no-s3", "--state", self.state]
        subprocess.run(script, check=True, env=self.env | env, cwd=self.state)

    @property
    def raylets(self):
        return json.loads((self.state / "nodes.json").read_text())

    def wait_for_calls(self, job, endpoint, count):
        url = f"{self.env['RAY_API_SERVER_ADDRESS']}/api/jobs/{job}"
        wait_until(lambda: len(endpoint.calls) > count or json.loads(self.get(url))["end_time"])
        assert len(endpoint.calls) > count, self.get(f"{url}/logs")

    def get(self, url):
        headers = {"Authorization": f"Bearer {(self.state / 'token').read_text()}"}
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers)) as response:
            return response.read().decode()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, s3, shared_ray):
    """The tests' other Ray is running too, and a job must not take it for its own."""
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    cluster.control("up", NODE_KEY=KEY)
    exports = (cluster.state / "env").read_text()
    cluster.env |= dict(word.split("=", 1) for word in shlex.split(exports) if word != "export")
    supervisor = psutil.Process(json.loads((cluster.state / "supervisor.json").read_text())[0])
    try:
        yield cluster
    finally:
        family = supervisor.children(recursive=True)
        cluster.control("down")
    wait_until(lambda: not any(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in family), 20)


@pytest.fixture
def job(tmp_path, endpoint, bucket):
    endpoint.key = KEY

    def job(rides, domain="taxi_single"):
        open_store(bucket).put("in/rides.json", write_rides(tmp_path / "rides.json", rides).read_bytes())
        where = ["--domain", domain, "--input", f"{bucket}/in", "--output", f"{bucket}/out"]
        return [*where, "--base-url", endpoint.url, "--model", "sim", "--api-key-env", "NODE_KEY"]

    return job


def test_a_job_outlives_a_node_uses_a_new_one_and_shows_no_secret(cluster, job, endpoint, bucket, tmp_path):
    (tmp_path / "mine.yaml").write_text(built_in_domains()["taxi_single"].read_text())
    arguments = [
        "submit",
        *job(2000, tmp_path / "mine.yaml"),
        "--rpm",
        4800,
        "--personal-data",
        "keep",
        "--workers",
        2,
        "--no-install",
        "--detach",
    ]
    name = toqb(*arguments, env=cluster.env | {"NODE_KEY": "sk-the-submitters-own"}, check=True).stdout.strip()

    def workers():
        raylets = [psutil.Process(pid) for pid in cluster.raylets if psutil.pid_exists(pid)]
        return [sum("WorkerActor" in child.name() for child in raylet.children()) for raylet in raylets]

    cluster.wait_for_calls(name, endpoint, 200)
    wait_until(lambda: workers() == [1, 1])
    kill_family(psutil.Process(cluster.raylets[0]))
    cluster.control("grow")
    wait_until(lambda: len(cluster.raylets) == 3 and workers()[-1] == 1)
    metrics = wait_until(lambda: "toqb_verdicts" in (page := cluster.get(cluster.env["TOQB_METRICS_URL"])) and page)
    assert all(f"ray_toqb_{metric}" in metrics for metric in ("requests", "tokens", "queue_depth"))
    assert json.loads(toqb("status", f"{bucket}/out", "--json").stdout)["progress"]["totals"] == {"mine": 2000}

    followed = toqb("submit", "--follow", name, env=cluster.env)
    assert followed.returncode == 0, followed.stderr
    assert_each_ride_has_one_right_query(f"{bucket}/out", 2000)
    store = open_store(f"{bucket}/out")
    public = [followed.stderr, cluster.get(f"{cluster.env['RAY_API_SERVER_ADDRESS']}/api/jobs/{name}")]
    assert not any(
        "sk-" in text for text in [*public, *(str(store.get(file)) for file in store.sizes() if "json" in file)]
    )


def test_a_stopped_job_has_saved_its_answers_and_plain_ray_continues_it(cluster, job, endpoint, bucket):
    name = toqb("submit", *job(200), "--rpm", 600, "--no-install", "--detach", env=cluster.env).stdout.strip()
    cluster.wait_for_calls(name, endpoint, 20)
    assert toqb("submit", "--stop", name, env=cluster.env).returncode == 0
    assert toqb("submit", "--follow", name, env=cluster.env).returncode == 130
    assert saved_answers(f"{bucket}/out") == len(endpoint.generations) < 200

    ray_job = [Path(sys.executable).with_name("ray"), "job", "submit", "--working-dir", ROOT / "jobs", "--"]
    subprocess.run([*ray_job, "python", "run.py", *job(200)], env=cluster.env, check=True, capture_output=True)
    assert_each_ride_has_one_right_query(f"{bucket}/out", 200)
    assert len(endpoint.generations) == 200


def test_an_output_folder_that_the_cluster_cannot_see_is_caught_before_spending(cluster, job, endpoint, tmp_path):
    # The same path names another folder in each process.
    result = toqb("submit", *job(3), "--output", "/proc/self/cwd/out", "--no-install", env=cluster.env, cwd=tmp_path)
    assert (result.returncode, "does not see the submitter's" in result.stderr, endpoint.calls) == (2, True, [])


def test_a_key_that_the_nodes_lack_is_named(cluster, job, endpoint):
    result = toqb(
        "submit", *job(3), "--api-key-env", "LAPTOP_KEY", "--no-install", env=cluster.env | {"LAPTOP_KEY": KEY}
    )
    assert (result.returncode, "LAPTOP_KEY is not set" in result.stderr, endpoint.calls) == (2, True, [])


def test_the_cluster_wants_its_token(cluster, job, tmp_path):
    (tmp_path / "token").write_text("0" * 64)
    result = toqb("submit", *job(3), env=cluster.env | {"RAY_AUTH_TOKEN_PATH": str(tmp_path / "token")})
    assert (result.returncode, "wants its token" in result.stderr) == (2, True)

"""The cloud files are never launched here, so what can be checked without a cloud is."""

import shlex

import yaml
from ray.autoscaler._private.util import validate_config

from tests.support.product import ROOT
from toqb_ray.cli.arguments import build_parser

PINNED_RAY = next(line for line in (ROOT / "requirements.txt").read_text().splitlines() if line.startswith("ray=="))[5:]


def test_the_vm_cluster_fits_rays_schema_and_its_pinned_version():
    config = yaml.safe_load((ROOT / "cluster/aws.yaml").read_text())
    validate_config(config | {"cluster_synced_files": []})  # `ray up` fills this in
    assert f":{PINNED_RAY}-" in config["docker"]["image"]


def test_the_rayjob_runs_a_real_command_on_the_pinned_ray_with_authentication():
    job = yaml.safe_load((ROOT / "cluster/rayjob.yaml").read_text())["spec"]
    options = build_parser().parse_args(shlex.split(job["entrypoint"])[1:])
    assert (ROOT / options.run_file.removeprefix("/app/")).is_file()
    assert (job["rayClusterSpec"]["rayVersion"], job["rayClusterSpec"]["authOptions"]) == (
        PINNED_RAY,
        {"mode": "token"},
    )

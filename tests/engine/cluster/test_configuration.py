"""The cloud files are never launched here, so what can be checked without a cloud is."""

import json
import shlex
import shutil
import subprocess
from importlib.resources import files

import boto3
import jsonschema
import pytest
import yaml

from tests.support.product import ROOT
from toqb_ray.cli.arguments import build_parser
from toqb_ray.engine.cluster.submit import pack
from toqb_ray.engine.preflight import load_domains
from toqb_ray.settings import load_settings
from toqb_ray.tasks.domain_files import built_in_domains

PINNED_RAY = next(line for line in (ROOT / "requirements.txt").read_text().splitlines() if line.startswith("ray=="))[5:]


def test_the_vm_cluster_fits_rays_schema_and_its_pinned_version():
    config = yaml.safe_load((ROOT / "cluster/aws.yaml").read_text())
    jsonschema.validate(config, json.loads((files("ray.autoscaler") / "ray-schema.json").read_text()))
    assert f":{PINNED_RAY}-" in config["docker"]["image"]


def test_the_head_may_launch_and_end_the_workers_of_this_cluster_alone():
    config = yaml.safe_load((ROOT / "cluster/aws.yaml").read_text())
    profile = config["available_node_types"]["spot"]["node_config"]["IamInstanceProfile"]["Name"]
    policy = json.loads((ROOT / "cluster/iam/head.json").read_text())["Statement"]

    actions = {action: one for one in policy for action in one["Action"]}
    assert {"ec2:DescribeInstances", "ec2:RunInstances", "ec2:CreateTags", "ec2:TerminateInstances"} <= actions.keys()
    assert actions["iam:PassRole"]["Resource"] == [f"arn:aws:iam::*:role/{profile}"]
    assert [*actions["ec2:TerminateInstances"]["Condition"]["StringEquals"].values()] == [config["cluster_name"]]


@pytest.mark.skipif(not shutil.which("aws"), reason="needs the AWS CLI")
def test_the_script_makes_each_profile_that_the_cluster_names(s3):
    iam = boto3.client("iam")
    subprocess.run([ROOT / "cluster/iam/create.sh"], check=True)
    policies = {}
    for kind, node in yaml.safe_load((ROOT / "cluster/aws.yaml").read_text())["available_node_types"].items():
        name = node["node_config"]["IamInstanceProfile"]["Name"]
        (role,) = iam.get_instance_profile(InstanceProfileName=name)["InstanceProfile"]["Roles"]
        policies[kind] = sorted(iam.list_role_policies(RoleName=role["RoleName"])["PolicyNames"])
    assert policies == {"head": ["head", "node"], "spot": ["node"]}


def test_the_rayjob_runs_a_real_command_on_the_pinned_ray_with_authentication():
    job = yaml.safe_load((ROOT / "cluster/rayjob.yaml").read_text())["spec"]
    options = build_parser().parse_args(shlex.split(job["entrypoint"])[1:])
    assert (ROOT / options.run_file.removeprefix("/app/")).is_file()
    assert (job["rayClusterSpec"]["rayVersion"], job["rayClusterSpec"]["authOptions"]) == (
        PINNED_RAY,
        {"mode": "token"},
    )


def test_a_packed_job_has_the_settings_and_domains_that_it_was_given(tmp_path):
    (tmp_path / "run.yaml").write_text("price: {input: 1, output: 2}\nbudget_usd: 3\njudge: {}\ntimeout: 600")
    given = {"domains": list(built_in_domains()), "input": "s3://in", "output": "s3://out", "model": "m", "rpm": 60}
    settings = load_settings(tmp_path / "run.yaml", given | {"base_url": "http://localhost/v1"})
    pack(settings, tmp_path / "job")
    packed = load_settings(tmp_path / "job/run.yaml", {})
    assert load_domains(packed) == load_domains(settings)
    assert (packed.generators(), packed.budget, packed.patience) == (settings.generators(), settings.budget, 660)
    assert (packed.judge is not None, packed.own_judge()) == (True, None)

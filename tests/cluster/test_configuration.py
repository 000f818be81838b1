"""The cloud files are never launched here, so what can be checked without a cloud is."""

import json
import shlex
import shutil
import subprocess

import boto3
import pytest
import yaml
from ray.autoscaler._private.aws.node_provider import AWSNodeProvider
from ray.autoscaler._private.util import validate_config

from tests.support.product import ROOT
from toqb_ray.cli.arguments import build_parser
from toqb_ray.engine.cluster.submit import pack
from toqb_ray.engine.preflight import load_domains
from toqb_ray.settings import load_settings
from toqb_ray.tasks.domain_files import built_in_domains

PINNED_RAY = next(line for line in (ROOT / "requirements.txt").read_text().splitlines() if line.startswith("ray=="))[5:]


def test_the_vm_cluster_fits_rays_schema_and_its_pinned_version():
    config = yaml.safe_load((ROOT / "cluster/aws.yaml").read_text())
    validate_config(config | {"cluster_synced_files": []})  # `ray up` fills this in
    assert f":{PINNED_RAY}-" in config["docker"]["image"]


def statements(name):
    return json.loads((ROOT / f"cluster/iam/{name}.json").read_text())["Statement"]


def test_the_head_may_make_just_the_calls_by_which_ray_launches_and_ends_a_worker(s3):
    """moto plays EC2 on the port where it plays S3."""
    config = yaml.safe_load((ROOT / "cluster/aws.yaml").read_text())
    worker = config["available_node_types"]["spot"]["node_config"]
    provider = AWSNodeProvider(config["provider"], config["cluster_name"])
    # `ray up` finds these with the user's credentials, and leaves them on the head.
    found = {"SubnetIds": [next(iter(provider.ec2.subnets.all())).id], "ImageId": "ami-12345678"}
    profile = worker["IamInstanceProfile"]["Name"]
    (iam := boto3.client("iam")).create_instance_profile(InstanceProfileName=profile)
    calls = set()
    for ec2 in (provider.ec2, provider.ec2_fail_fast):
        ec2.meta.client.meta.events.register("before-call", lambda model, **_: calls.add(f"ec2:{model.name}"))

    provider.create_node(worker | found, {"ray-node-type": "worker"}, 1)
    (node,) = provider.non_terminated_nodes({})
    provider.set_node_tags(node, {"ray-node-status": "up-to-date"})
    tags = provider.node_tags(node)
    assert provider.internal_ip(node)
    provider.terminate_nodes([node])
    iam.delete_instance_profile(InstanceProfileName=profile)

    policy = statements("head")
    assert {action for one in policy for action in one["Action"]} == calls | {"iam:PassRole"}
    assert [one["Resource"] for one in policy if "iam:PassRole" in one["Action"]] == [
        [f"arn:aws:iam::*:role/{profile}"]
    ]
    conditions = [pair for one in policy for pair in one.get("Condition", {}).get("StringEquals", {}).items()]
    assert [tags[key.partition("Tag/")[2]] == value for key, value in conditions if "Tag/" in key] == [True, True]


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

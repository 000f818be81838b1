"""A Ray head, two worker nodes and an S3 server on this machine, all on loopback.

    python cluster/local.py up | grow | down [--state FOLDER]

One supervising process starts them all, and `down` signals only that one. `grow` adds a node.
"""

import argparse
import json
import os
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import psutil

from toqb_ray.engine.cluster.environment import ON_LOOPBACK, private_home, private_temp
from toqb_ray.paths import cache_folder

BUCKET = "toqb"
START_SECONDS = 180


def up(state: Path, with_s3: bool) -> None:
    if supervisor(state):
        sys.exit(f"A cluster is already up. Its settings are in {state}/env.")
    if with_s3 and not shutil.which("weed"):
        sys.exit("SeaweedFS is not on the PATH. Install it, for example from conda-forge, or pass --no-s3.")
    state.mkdir(parents=True, exist_ok=True)
    state.chmod(0o700)  # it holds the token and the S3 keys
    for stale in ("env", "nodes.json"):
        (state / stale).unlink(missing_ok=True)
    arguments = [sys.executable, __file__, "serve", "--state", str(state), *([] if with_s3 else ["--no-s3"])]
    with (state / "log").open("w") as log:
        process = psutil.Popen(arguments, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    (state / "supervisor.json").write_text(json.dumps([process.pid, process.create_time()]))
    deadline = time.monotonic() + START_SECONDS
    while not (state / "nodes.json").exists():
        if process.poll() is not None or time.monotonic() > deadline:
            down(state)
            sys.exit(f"The cluster did not start. See {state}/log.")
        time.sleep(0.2)
    print(f"The cluster is up. To use it from this shell: . {shlex.quote(str(state / 'env'))}")


def grow(state: Path) -> None:
    (supervisor(state) or sys.exit("No cluster is up.")).send_signal(signal.SIGUSR1)


def down(state: Path) -> None:
    if process := supervisor(state):
        family = [process, *process.children(recursive=True)]
        process.terminate()
        with suppress(psutil.TimeoutExpired):
            process.wait(20)
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    (state / "env").unlink(missing_ok=True)


def supervisor(state: Path) -> psutil.Process | None:
    """The start time guards against a pid that has since gone to another program."""
    with suppress(FileNotFoundError, psutil.NoSuchProcess):
        pid, started = json.loads((state / "supervisor.json").read_text())
        process = psutil.Process(pid)
        if abs(process.create_time() - started) < 2 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def serve(state: Path, with_s3: bool) -> None:
    requests: list[int] = []
    signal.signal(signal.SIGUSR1, lambda number, _: requests.append(number))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="toqb-", dir="/tmp", ignore_cleanup_errors=True))
        (state / "token").write_text(secrets.token_hex(32))
        settings = {"RAY_AUTH_TOKEN_PATH": str(state / "token")} | (start_s3(state, stack) if with_s3 else {})
        # A job's driver keeps Ray's home, so the model caches are named outright.
        caches = {"XDG_CACHE_HOME": str(cache_folder().parent)}
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        os.environ |= settings | caches | path | ON_LOOPBACK | private_home(home) | private_temp(home)
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        stack.callback(cluster.shutdown)
        dashboard, metrics = free_ports(2)
        small = {"object_store_memory": 256 * 2**20, "temp_dir": home, "dashboard_agent_listen_port": 0}
        cluster.add_node(
            num_cpus=0, include_dashboard=True, dashboard_port=dashboard, metrics_export_port=metrics, **small
        )
        # As `ray start` does. Without it, a job's driver may be sent to another Ray that runs on this machine.
        Path(home, "ray_current_cluster").write_text(cluster.address)
        settings |= {
            "RAY_API_SERVER_ADDRESS": f"http://127.0.0.1:{dashboard}",
            "TOQB_METRICS_URL": f"http://127.0.0.1:{metrics}",
        }
        (state / "env").write_text("".join(f"export {name}={shlex.quote(value)}\n" for name, value in settings.items()))

        def add_worker_node() -> Any:
            # Nodes that shared a folder for jobs' files would unpack over each other's running code.
            return cluster.add_node(num_cpus=1, wait=False, runtime_env_dir_name=secrets.token_hex(4), **small)

        nodes = [add_worker_node() for _ in range(2)]
        cluster.wait_for_nodes()
        while True:
            raylets = [node.all_processes["raylet"][0].process.pid for node in nodes]
            (state / "nodes.draft").write_text(json.dumps(raylets))
            (state / "nodes.draft").replace(state / "nodes.json")
            while not requests:
                time.sleep(0.2)
            requests.pop()
            nodes.append(add_worker_node())


def start_s3(state: Path, stack: ExitStack) -> dict[str, str]:
    """SeaweedFS, with its data under the state folder, so that outputs outlive the cluster."""
    import boto3
    from botocore.exceptions import BotoCoreError, ClientError

    key, secret = secrets.token_hex(8), secrets.token_hex(16)
    identity = {"name": "toqb", "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    (state / "s3.json").write_text(json.dumps({"identities": [identity]}))
    (state / "s3").mkdir(exist_ok=True)
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    arguments = ["weed", "server", "-s3", "-ip=127.0.0.1", f"-dir={state / 's3'}", f"-s3.config={state / 's3.json'}"]
    arguments += ["-s3.port.iceberg=0", "-master.telemetry=false", "-master.volumeSizeLimitMB=1024", "-volume.max=64"]
    arguments += [f"-{part}.localSocket={state / part}.sock" for part in ("filer", "s3")]
    server = subprocess.Popen([*arguments, *(f"-{name}={port}" for name, port in ports.items())])
    stack.callback(server.kill)
    url = f"http://127.0.0.1:{ports['s3.port']}"
    s3 = boto3.client("s3", "us-east-1", endpoint_url=url, aws_access_key_id=key, aws_secret_access_key=secret)
    while server.poll() is None:
        with suppress(BotoCoreError, ClientError):
            if BUCKET not in [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]]:
                s3.create_bucket(Bucket=BUCKET)
            for example in (Path(__file__).parents[1] / "examples").glob("*.json"):
                s3.put_object(Bucket=BUCKET, Key=f"examples/{example.name}", Body=example.read_bytes())
            credentials = {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret, "AWS_SESSION_TOKEN": ""}
            return credentials | {"AWS_ENDPOINT_URL": url, "AWS_DEFAULT_REGION": "us-east-1"}
        time.sleep(0.5)
    sys.exit("SeaweedFS stopped.")


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["up", "grow", "down", "serve"])
    parser.add_argument("--state", type=Path, default=Path(".cluster"))
    parser.add_argument("--no-s3", action="store_true", help="use the S3 that the AWS variables already name")
    options = parser.parse_args()
    starting = [not options.no_s3] if options.action in ("up", "serve") else []
    {"up": up, "grow": grow, "down": down, "serve": serve}[options.action](options.state.absolute(), *starting)

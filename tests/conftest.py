import os
import shutil
import socket
import subprocess
import sys
import uuid

import pytest
from hypothesis import settings

from tests.support.endpoint import Endpoint
from tests.support.in_process import ride_settings
from tests.support.product import Notes, wait_until
from tests.support.rides import write_rides
from toqb_ray.cli import terminal
from toqb_ray.cli.main import main
from toqb_ray.engine.run import run
from toqb_ray.store import heartbeat, lock

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# No test may reach a real provider or bucket with the developer's own settings.
for name in [name for name in os.environ if name.startswith(("OPENAI_", "AWS_", "RAY_ADDRESS"))]:
    del os.environ[name]
os.environ |= {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
}
_reserved = socket.create_server(("127.0.0.1", 0))  # until the server starts, or Ray might take the port
S3_PORT = _reserved.getsockname()[1]
os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{S3_PORT}"


@pytest.fixture
def endpoint():
    with Endpoint() as running:
        yield running


@pytest.fixture
def cli(capsys, monkeypatch):
    """The command in this process, which is quicker where the process is not what is tested."""

    def cli(*arguments, columns=160):
        for console in (terminal.results, terminal.messages):
            monkeypatch.setattr(console, "size", (columns, 25))
        capsys.readouterr()
        code = main(list(map(str, arguments)))
        return subprocess.CompletedProcess(arguments, code, *capsys.readouterr())

    return cli


@pytest.fixture(scope="session")
def s3():
    import boto3

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", S3_PORT)) == 0

    _reserved.close()
    arguments = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(S3_PORT)]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(listening)
            yield boto3.client("s3")
        finally:
            server.kill()


@pytest.fixture
def bucket(s3):
    name = uuid.uuid4().hex
    s3.create_bucket(Bucket=name)
    return f"s3://{name}"


@pytest.fixture
def taken_for_dead(monkeypatch):
    """No heartbeats, and every other writer is evicted at once."""
    monkeypatch.setattr(lock, "BEAT_SECONDS", 3600)
    monkeypatch.setattr(heartbeat.Heartbeat, "alive", lambda *_: False)


@pytest.fixture(params=["folder", "s3"])
def place(request, tmp_path):
    return str(tmp_path / "place") if request.param == "folder" else f"{request.getfixturevalue('bucket')}/place"


@pytest.fixture(scope="module")
def shared_ray():
    """One Ray for a module. Every later run of the module uses it, so it does not last for the whole session."""
    from toqb_ray.engine.cluster.session import ray_session

    with ray_session(None, cpus=4):
        yield


@pytest.fixture(scope="session")
def _finished(tmp_path_factory):
    from tests.support.outputs import run_rides

    run_rides(folder := tmp_path_factory.mktemp("finished"))
    return folder / "out"


@pytest.fixture
def finished(_finished, tmp_path):
    """An output of 40 rides, 3 of them unverified, for this test alone."""
    return shutil.copytree(_finished, tmp_path / "out")


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright is open, its thread can start no other event loop."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_context() as context:
        context.on("weberror", lambda error: errors.append(error.error))
        yield context.new_page()
    assert errors == []


@pytest.fixture
def flags(tmp_path, endpoint):
    """The arguments of `toqb run` on that many rides."""

    def flags(rides, *more, output=tmp_path / "out"):
        job = ["--domain", "taxi_single", "--input", write_rides(tmp_path / "rides.json", rides), "--output", output]
        model = ["--base-url", endpoint.url, "--model", "sim", "--personal-data", "keep"]
        return ["run", *map(str, [*job, *model, *more])]

    return flags


@pytest.fixture
def go(tmp_path, endpoint):
    def go(rides=None, **settings):
        go.notes, before = Notes(), len(endpoint.generations)
        summary = run(ride_settings(tmp_path, endpoint, rides, **settings), go.notes)
        go.bought = endpoint.generations[before:]
        return summary

    return go

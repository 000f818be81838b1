"""Which cluster `toqb submit` talks to, shown by a server that speaks a little of the Jobs API."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.product import toqb
from tests.support.rides import write_rides

VARIABLES = ["RAY_API_SERVER_ADDRESS", "RAY_ADDRESS"]
JOB = {"type": "SUBMISSION", "entrypoint": "", "status": "SUCCEEDED"}
REPLIES = {
    "version": {"ray_version": "2.61.0"},
    "jobs": {"job_id": "job", "submission_id": "job"},
    "logs": {"logs": ""},
    "stop": {"stopped": True},
}


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(f"{self.command} {self.path}")
        self.send_response(404 if self.command == "GET" and "/packages/" in self.path else 200)
        self.end_headers()
        self.wfile.write(json.dumps(REPLIES.get(self.path.rstrip("/").rpartition("/")[2], JOB)).encode())

    do_GET = do_PUT = do_POST = serve

    def log_message(self, *_):
        pass


@pytest.fixture
def meant():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def submit(tmp_path):
    def submit(*arguments, **variables):
        env = dict.fromkeys(VARIABLES, "") | {"RAY_AUTH_TOKEN": "0" * 64} | variables
        return toqb("submit", *arguments, env=env, cwd=tmp_path)

    return submit


@pytest.mark.parametrize("variable", VARIABLES)
@pytest.mark.parametrize(
    ("action", "call"),
    [
        ("--domain taxi_single --input rides.json --output out --no-install", "POST /api/jobs/"),
        ("--follow job", "GET /api/jobs/job/logs"),
        ("--stop job", "POST /api/jobs/job/stop"),
    ],
)
def test_the_address_that_is_given_beats_rays_variables(meant, endpoint, submit, tmp_path, variable, action, call):
    write_rides(tmp_path / "rides.json", 1)
    done = submit(*action.split(), "--address", meant.url, **{variable: endpoint.url})
    assert (done.returncode, call in meant.seen, endpoint.headers) == (0, True, []), done.stderr
    assert meant.url in done.stderr
    assert "INFO" not in done.stderr


@pytest.mark.parametrize("variable", VARIABLES)
def test_with_no_address_a_variable_is_used_and_its_cluster_is_named(meant, submit, variable):
    done = submit("--stop", "job", **{variable: meant.url})
    assert (meant.seen[-1], meant.url in done.stderr) == ("POST /api/jobs/job/stop", True)


def test_a_variable_that_names_no_dashboard_is_not_passed_over_for_another_cluster(submit):
    done = submit("--stop", "job", RAY_ADDRESS="auto")
    assert (done.returncode, "RAY_ADDRESS is auto" in done.stderr) == (2, True)

"""The store against moto, behind a server that acts as S3 and its look-alikes do on a bad day."""

import hashlib
import os
import threading
import time
from base64 import b64encode
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from toqb_ray.errors import StoreError
from toqb_ray.store.objects import s3 as module
from toqb_ray.store.objects.locations import open_store


def error(status, code):
    return status, f"<Error><Code>{code}</Code><Message>No</Message></Error>".encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self.command)
        headers = []
        if reply := self.server.intercept(self, body):
            status, content = reply
        else:
            moto = HTTPConnection(self.server.behind)
            moto.request(self.command, self.path, body, {k: v for k, v in self.headers.items() if k != "Expect"})
            response = moto.getresponse()
            status, content, headers = response.status, response.read(), response.getheaders()
        self.send_response(status)
        for name, value in [*(one for one in headers if one[0] == "ETag"), ("Content-Length", len(content))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_DELETE = serve

    def log_message(self, *_):
        pass


@pytest.fixture
def front(s3, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.behind = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")
        server.seen, server.intercept = [], lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr("botocore.endpoint.time", SimpleNamespace(sleep=lambda _: time.sleep(0.02)))  # its retries
        module._connect.cache_clear()
        yield server
        module._connect.cache_clear()
        server.shutdown()


@pytest.fixture
def store(front, bucket):
    return open_store(f"{bucket}/out")


def wants_md5_alone(request, body):
    if any("checksum" in name.lower() for name in request.headers):
        return error(400, "InvalidArgument")
    digest = b64encode(hashlib.md5(body).digest()).decode()
    if request.command in ("PUT", "POST") and request.headers.get_all("Content-MD5") != [digest]:
        return error(400, "InvalidRequest")
    return None


@pytest.mark.parametrize(
    ("variables", "file", "tries"),
    [({}, "", 3), ({"AWS_MAX_ATTEMPTS": "1"}, "max_attempts = 5", 1), ({}, "max_attempts = 5", 5)],
)
def test_the_users_number_of_attempts_is_honoured(front, store, monkeypatch, tmp_path, variables, file, tries):
    (tmp_path / "config").write_text(f"[default]\n{file}")
    for name, value in (variables | {"AWS_CONFIG_FILE": str(tmp_path / "config")}).items():
        monkeypatch.setenv(name, value)
    front.intercept = lambda *_: error(500, "InternalError")
    with pytest.raises(StoreError, match="InternalError"):
        store.get("a")
    assert len(front.seen) == tries


def test_the_users_retry_mode_is_honoured(front, monkeypatch):
    monkeypatch.setenv("AWS_RETRY_MODE", "adaptive")
    assert module._connect().meta.config.retries["mode"] == "adaptive"


@pytest.mark.parametrize("name", ["AWS_MAX_ATTEMPTS", "AWS_RETRY_MODE"])
def test_a_retry_setting_that_makes_no_sense_is_quoted(store, monkeypatch, name):
    monkeypatch.setenv(name, "plenty")
    with pytest.raises(StoreError, match="plenty"):
        store.get("a")


def test_slow_down_is_waited_out(front, store):
    front.intercept = lambda *_: len(front.seen) <= 12 and error(503, "SlowDown")
    store.put("a", b"whole")
    assert (len(front.seen), store.get("a")) == (13, b"whole")


def test_endless_slow_down_is_given_up_on(front, store, monkeypatch):
    monkeypatch.setattr(module, "_SLOW_DOWN_SECONDS", 0.1)
    front.intercept = lambda *_: error(503, "SlowDown")
    with pytest.raises(StoreError, match=r"SlowDown.*overloaded"):
        store.sizes()


def test_writes_and_batch_deletes_carry_md5_and_no_newer_checksum(front, store):
    front.intercept = wants_md5_alone
    for name in ("0", "a & <b>", "2000", "kept"):
        store.put(name, name.encode())
    store.delete([])
    store.delete(["a & <b>", *map(str, range(2001))])
    assert front.seen == ["PUT"] * 4 + ["POST"] * 3
    assert list(store.sizes()) == ["kept"]


def test_a_batch_that_is_sent_again_has_one_checksum(front, store):
    front.intercept = lambda *call: error(500, "InternalError") if len(front.seen) == 1 else wants_md5_alone(*call)
    store.delete(["a", "b"])
    assert front.seen == ["POST"] * 2


def test_a_bucket_with_object_lock_retention_is_written(front, s3):
    s3.create_bucket(Bucket="locked", ObjectLockEnabledForBucket=True)
    rule = {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}
    s3.put_object_lock_configuration(
        Bucket="locked", ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": rule}
    )
    front.intercept = wants_md5_alone
    (store := open_store("s3://locked")).put("a", b"kept")
    assert store.get("a") == b"kept"


def test_a_key_that_a_batch_fails_on_is_tried_alone_and_then_named(front, store):
    errors = "".join(
        f"<Error><Key>out/{name}</Key><Code>{code}</Code></Error>"
        for name, code in [("gone", "NoSuchKey"), ("unlucky", "InternalError"), ("held", "AccessDenied")]
    )
    store.put("unlucky", b"")
    front.intercept = lambda request, _: (
        (200, f"<DeleteResult>{errors}</DeleteResult>".encode())
        if request.command == "POST"
        else request.path.endswith("held") and error(403, "AccessDenied")
    )
    with pytest.raises(StoreError, match=r"delete .*/out/held.*AccessDenied"):
        store.delete(["gone", "unlucky", "held"])
    assert (front.seen.count("DELETE"), store.sizes()) == (2, {})


def test_a_store_with_no_batch_delete_gets_a_call_for_each_object(front, store):
    front.intercept = lambda request, _: request.command == "POST" and error(501, "NotImplemented")
    for name in "abc":
        store.put(name, b"")
    store.delete(["a", "b"])
    assert list(store.sizes()) == ["c"]

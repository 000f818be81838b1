"""The client through a real proxy and to a real TLS server, both on loopback."""

import asyncio
import os
import socket
import ssl
import subprocess
import sys
from base64 import b64encode
from contextlib import asynccontextmanager, suppress

import pytest
from aiohttp import web

from tests.support.product import ROOT
from toqb_ray.errors import UsageError
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.http.client import Client
from toqb_ray.llm.http.dialect import Dialect
from toqb_ray.llm.http.failures import Failure
from toqb_ray.llm.request import Message, Request

REQUEST = Request("sim", (Message("user", "Hello"),), n=1, cap=20)
KEY = "sk-0123456789abcdef"
HOST = "api.llm.test"


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out cert.pem -addext"
    subprocess.run([*make.split(), f"subjectAltName=DNS:{HOST},IP:127.0.0.1"], cwd=folder, check=True)
    subprocess.run(["openssl", "rehash", folder], check=True)
    return folder


@pytest.fixture(autouse=True)
def environment(monkeypatch, certificates):
    """No proxy or roots of the developer's, and a resolver that finds every host on loopback."""
    for name in [name for name in os.environ if name.upper().endswith("_PROXY") or name.startswith("SSL_CERT")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(Network, "certificates", certificates, raising=False)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates / "cert.pem"))
    monkeypatch.setenv("MY_KEY", KEY)
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **more: resolve("127.0.0.1", *rest, **more))


@pytest.fixture(params=["complete", "list_models"])
def call(request):
    return (lambda client: client.complete(REQUEST, Dialect())) if request.param == "complete" else Client.list_models


class Network:
    """An endpoint and a proxy to it, each with a record of what it was sent."""

    def __init__(self, scheme, host=HOST, proxy_refuses=False):
        self.scheme, self.host, self.proxy_refuses = scheme, host, proxy_refuses
        self.served, self.proxied = [], []

    def run(self, call, monkeypatch, api_key_env="MY_KEY", **variables):
        async def main():
            async with self._running() as ports:
                for name, value in variables.items():
                    monkeypatch.setenv(name, value.format(**ports))
                url = f"{self.scheme}://{self.host}:{ports['port']}/v1"
                client = Client(Endpoint(base_url=url, model="sim", api_key_env=api_key_env), 30)
                try:
                    for _ in range(2):
                        await call(client)
                finally:
                    await client.close()

        asyncio.run(main())
        return self

    @asynccontextmanager
    async def _running(self):
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(self.certificates / "cert.pem", self.certificates / "key")
        await (runner := web.ServerRunner(web.Server(self._serve))).setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls if self.scheme == "https" else None).start()
        self._port = runner.addresses[0][1]
        proxy = await asyncio.start_server(self._forward, "127.0.0.1", 0)
        try:
            yield {"port": self._port, "proxy": f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}"}
        finally:
            proxy.close()
            await runner.cleanup()

    async def _serve(self, request):
        self.served.append(request.headers)
        return web.json_response({"choices": [{"message": {"content": "Hi"}}]}, headers={"Set-Cookie": "a=b"})

    async def _forward(self, reader, writer):
        async def copy(source, sink):
            with suppress(OSError, asyncio.CancelledError):
                while data := await source.read(65536):
                    sink.write(data)
            sink.close()

        head = await reader.readuntil(b"\r\n\r\n")
        self.proxied.append(head.decode())
        if self.proxy_refuses:
            writer.write(b"HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n")
            writer.close()
            return
        replies, requests = await asyncio.open_connection("127.0.0.1", self._port)
        if head.startswith(b"CONNECT"):
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            requests.write(head)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(copy(reader, requests), copy(replies, writer))


@pytest.mark.parametrize(
    ("scheme", "variable"), [("http", "HTTP_PROXY"), ("https", "https_proxy"), ("https", "ALL_PROXY")]
)
def test_a_proxy_gets_its_login_and_a_tunnel_hides_the_key_from_it(call, monkeypatch, scheme, variable):
    network = Network(scheme).run(call, monkeypatch, **{variable: "http://me:p%40ss@{proxy}"})
    assert f"Proxy-Authorization: Basic {b64encode(b'me:p@ss').decode()}" in network.proxied[0]
    assert network.served[0]["Authorization"] == f"Bearer {KEY}"
    if scheme == "https":
        assert KEY not in network.proxied[0]
        assert "Proxy-Authorization" not in network.served[0]


@pytest.mark.parametrize(
    ("no_proxy", "direct"),
    [
        ("", False),
        (HOST.upper(), True),
        ("other, llm.test", True),
        (".llm.test", True),
        ("*.llm.test", True),
        ("other,*", True),
        (HOST + ":{port}", True),
        (f"http://{HOST}", True),
        (f"https://{HOST}", False),
        (HOST + ":1", False),
        ("lm.test,10.0.0.0/8,", False),
    ],
)
def test_no_proxy_names_hosts_as_curl_does(monkeypatch, no_proxy, direct):
    network = Network("http").run(
        lambda client: client.complete(REQUEST, Dialect()), monkeypatch, HTTP_PROXY="{proxy}", NO_PROXY=no_proxy
    )
    assert (len(network.served), not network.proxied) == (2, direct)


def test_loopback_goes_round_even_a_proxy_that_cannot_be_used(call, monkeypatch):
    assert Network("https", "127.0.0.1").run(call, monkeypatch, ALL_PROXY="socks5://{proxy}").served
    with pytest.raises(UsageError, match="SOCKS"):
        Network("https").run(call, monkeypatch)


def test_a_proxys_refusal_is_not_billed_and_does_not_show_its_password(call, monkeypatch):
    with pytest.raises(Failure, match="cannot connect: 407") as caught:
        Network("https", proxy_refuses=True).run(call, monkeypatch, HTTPS_PROXY="http://me:hunter2@{proxy}")
    assert (caught.value.maybe_billed, "hunter2" in str(caught.value)) == (False, False)


def test_a_certificate_must_be_trusted_and_for_the_host(call, monkeypatch):
    with pytest.raises(Failure, match=r"cannot connect.*mismatch"):
        Network("https", "other.llm.test").run(call, monkeypatch)
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(Failure, match=r"cannot connect.*(?i:certificate)") as caught:
        Network("https").run(call, monkeypatch)
    assert not caught.value.maybe_billed


def test_ssl_cert_dir_is_trusted(call, monkeypatch, certificates):
    monkeypatch.delenv("SSL_CERT_FILE")
    assert Network("https").run(call, monkeypatch, SSL_CERT_DIR=str(certificates)).served


@pytest.mark.parametrize("key", [None, "MY_KEY", "OPENAI_API_KEY"])
def test_only_the_endpoints_own_credentials_are_sent(call, monkeypatch, tmp_path, key):
    (tmp_path / ".netrc").write_text("default login me password secret")
    variables = {"OPENAI_API_KEY": KEY, "OPENAI_ORG_ID": "org", "OPENAI_PROJECT_ID": "project", "HOME": str(tmp_path)}
    variables |= {"OPENAI_ADMIN_KEY": "secret", "OPENAI_CUSTOM_HEADERS": "X-Gateway: secret\nAuthorization: secret"}
    for headers in Network("http").run(call, monkeypatch, key, **variables).served:
        billed_to = (headers.get("OpenAI-Organization"), headers.get("OpenAI-Project"))
        assert billed_to == (("org", "project") if key == "OPENAI_API_KEY" else (None, None))
        assert headers.get("Authorization") == (key and f"Bearer {KEY}")
        assert ("secret" in str(headers), "Cookie" in headers) == (False, False)


def test_connections_are_not_limited(endpoint):
    async def ask():
        client = Client(Endpoint(base_url=endpoint.url, model="sim"), 60)
        calls = asyncio.gather(*(client.complete(REQUEST, Dialect()) for _ in range(150)))
        while endpoint.in_flight < 150 and not calls.done():
            await asyncio.sleep(0.01)
        calls.cancel()
        await asyncio.wait([calls])
        calls.exception()
        await client.close()

    endpoint.intercept = lambda *_: "hang"
    asyncio.run(ask())
    assert endpoint.most_in_flight == 150


def test_a_worker_completes_without_importing_the_sdk(endpoint):
    script = f"""
import asyncio, sys
import toqb_ray.engine.cluster.actors
from toqb_ray.llm import endpoint, models, request
from toqb_ray.llm.http import dialect

async def ask():
    model = models.connect(endpoint.Endpoint(base_url="{endpoint.url}", model="sim"), 30)
    await model.complete(request.Request("sim", (request.Message("user", "Hi"),), 1, 9), dialect.Dialect())
    await model.close()

asyncio.run(ask())
print("openai" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, cwd=ROOT) == "False\n"

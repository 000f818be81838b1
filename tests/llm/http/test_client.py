import asyncio

import pytest
from aiohttp import web

from tests.support.endpoint import Endpoint as Simulated
from tests.support.endpoint import error
from toqb_ray.errors import UsageError
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.http.client import Client
from toqb_ray.llm.http.dialect import Dialect
from toqb_ray.llm.http.failures import Failure
from toqb_ray.llm.request import Choice, Message, Request

REQUEST = Request("sim", (Message("user", "Hello"),), n=1, cap=20)
KEY = "sk-0123456789abcdef"


def complete(simulated, timeout=30, **settings):
    async def ask():
        client = Client(Endpoint(**{"base_url": simulated.url, "model": "sim"} | settings).resolved(), timeout)
        try:
            return await client.complete(REQUEST, Dialect())
        finally:
            await client.close()

    return asyncio.run(ask())


def test_unset_parameters_are_not_sent(endpoint):
    complete(endpoint)
    assert endpoint.calls[0].body.keys() == {"model", "messages", "max_tokens"}


def test_openai_credentials_do_not_go_to_another_endpoint(endpoint, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: secret")
    complete(endpoint)
    assert "Authorization" not in endpoint.headers[0]
    assert "secret" not in str(endpoint.headers)


def test_the_openai_key_goes_to_openai_base_url(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url + "/")
    complete(endpoint, base_url=None)
    assert endpoint.headers[0]["Authorization"] == f"Bearer {KEY}"


def test_a_key_that_the_endpoint_quotes_stays_out_of_the_error(endpoint, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    endpoint.key = "another"
    with pytest.raises(Failure, match=r"provided: Bearer \[key\]"):
        complete(endpoint, api_key_env="MY_KEY")


def test_a_redirect_is_not_followed(endpoint):
    with Simulated() as elsewhere:
        endpoint.intercept = lambda *_: web.Response(
            status=307, headers={"Location": f"{elsewhere.url}/chat/completions"}
        )
        with pytest.raises(Failure) as caught:
            complete(endpoint)
        assert (caught.value.kind, elsewhere.statuses) == ("denied", {})


def test_a_request_has_a_total_deadline_and_is_not_retried(endpoint):
    endpoint.intercept = lambda *_: "hang"
    with pytest.raises(Failure) as caught:
        complete(endpoint, timeout=0.5)
    assert (caught.value.kind, caught.value.maybe_billed, len(endpoint.headers)) == ("timed_out", True, 1)


def test_a_refused_connection_cannot_have_been_billed(endpoint):
    endpoint.__exit__()
    with pytest.raises(Failure, match="cannot connect") as caught:
        complete(endpoint)
    assert not caught.value.maybe_billed


@pytest.mark.parametrize(
    ("choice", "read"),
    [
        ({"message": {"content": None, "refusal": "No."}, "finish_reason": "stop"}, Choice("")),
        ({"finish_reason": "content_filter: PROHIBITED"}, Choice("", cut_off=True)),
        ({"message": {"content": "I nee"}, "finish_reason": "length"}, Choice("I nee", cut_off=True)),
        ({"message": {"content": "Hi"}, "finish_reason": "eos", "logprobs": None}, Choice("Hi")),
        ({"message": {"content": [{"type": "thinking"}, {"type": "text", "text": "Hi"}]}}, Choice("Hi")),
        ({"logprobs": {"content": [{"logprob": -1}, {"logprob": -9999}, {"logprob": -3}]}}, Choice("", logprob=-2)),
        ({"logprobs": {"token_logprobs": [-1, None]}}, Choice("", logprob=-1)),
        ({"message": {"content": "Hi"}, "logprobs": "unheard of"}, Choice("Hi")),
    ],
)
def test_odd_choices_are_read_for_what_they_hold(endpoint, choice, read):
    endpoint.intercept = lambda *_: web.json_response({"choices": [choice], "usage": None})
    assert complete(endpoint).choices == (read,)


def test_each_request_has_its_own_body_and_the_same_headers(endpoint):
    async def ask():
        client = Client(Endpoint(base_url=endpoint.url, model="sim").resolved(), 30)
        for text in ("A", "A longer one"):
            await client.complete(Request("sim", (Message("user", text),), 1, 20), Dialect())
        await client.close()

    asyncio.run(ask())
    first, second = endpoint.headers
    assert [call.prompt for call in endpoint.calls] == ["A", "A longer one"]
    assert [name for name in first if first[name] != second[name]] == ["Content-Length"]
    assert not any("idempotency" in name.lower() for name in first)  # it would get the first answer again


def test_a_400_for_want_of_room_is_an_answer_that_was_cut_off(endpoint):
    message = "Could not finish the message because max_tokens or model output limit was reached."
    endpoint.intercept = lambda *_: error(400, message)
    reply = complete(endpoint)
    assert (reply.choices, reply.completion_tokens) == ((Choice("", cut_off=True),), REQUEST.cap)


def test_a_request_for_this_machine_goes_round_the_proxy(endpoint, monkeypatch):
    with Simulated() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        complete(endpoint)
    assert (len(endpoint.calls), proxy.headers) == (1, [])


def test_a_missing_certificate_file_is_named(endpoint, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    with pytest.raises(UsageError, match="SSL_CERT_FILE"):
        complete(endpoint)

import asyncio

import pytest

from tests.support.endpoint import Endpoint as Simulated
from tests.support.endpoint import error
from toqb_ray.errors import UsageError
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.http.dialect import Dialect
from toqb_ray.llm.probe import probe
from toqb_ray.llm.request import Limits, Message, Request


def run_probe(url, known_good=False, **sampling):
    request = Request("sim", (Message("user", "Hello"),), 8, 16, sampling)
    return asyncio.run(probe(Endpoint(base_url=url, model="sim"), request, known_good))


@pytest.mark.parametrize(
    ("quirks", "dialect"),
    [
        ({}, Dialect()),
        ({"n": "ignores"}, Dialect(1)),
        ({"n": 4}, Dialect(4)),
        (
            {"n": "rejects", "refuses": ("max_tokens", "temperature")},
            Dialect(1, frozenset({"max_tokens", "temperature"})),
        ),
    ],
)
def test_the_probe_learns_what_the_endpoint_accepts(quirks, dialect):
    with Simulated(rpm=6000, **quirks) as endpoint:
        result = run_probe(endpoint.url, temperature=0.7)
    assert (result.dialect, result.limits) == (dialect, Limits(6000))


def test_an_endpoint_that_has_answered_before_is_probed_for_free(endpoint):
    run_probe(endpoint.url, known_good=True)
    assert not endpoint.calls
    endpoint.key = "sk-0123456789abcdef"
    with pytest.raises(UsageError, match="--api-key-env"):
        run_probe(endpoint.url, known_good=True)


def test_a_passing_fault_is_no_mistake(endpoint):
    endpoint.intercept = lambda *_: error(500)
    assert run_probe(endpoint.url).reply is None


def test_a_parameter_of_the_users_own_is_not_dropped_silently(endpoint):
    endpoint.refuses = ("reasoning_effort",)
    with pytest.raises(UsageError, match=r"reasoning_effort.*`parameters`"):
        run_probe(endpoint.url, reasoning_effort="low")

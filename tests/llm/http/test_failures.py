import json

import pytest

from toqb_ray.llm.http.failures import classify
from toqb_ray.llm.http.headers import read_limits, read_retry_after
from toqb_ray.llm.request import Limits

GEMINI_PROSE = "You exceeded your current quota, please check your plan and billing details."


def gemini(quota):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "17s"}]
    return [{"error": {"code": 429, "message": GEMINI_PROSE, "status": "RESOURCE_EXHAUSTED", "details": details}}]


def error(message="", **fields):
    return {"error": {"message": message, **fields}}


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (401, error("Incorrect API key"), "denied"),
        (400, [error("API key not valid. Please pass a valid API key.")], "denied"),
        (404, error("The model `x` does not exist", code="model_not_found"), "denied"),
        (400, error("x/y is not a valid model ID"), "denied"),
        (307, "", "denied"),
        (429, error(type="insufficient_quota"), "exhausted"),
        (429, error(code="credit_balance_exhausted"), "exhausted"),
        (429, error(code="organization_spend_limit_exceeded"), "exhausted"),
        (429, error(code="project_usage_limit_exceeded"), "exhausted"),
        (402, error("Insufficient credits"), "exhausted"),
        (400, error("Your credit balance is too low to access the API"), "exhausted"),
        (429, gemini("GenerateRequestsPerDayPerProjectPerModel"), "exhausted"),
        (429, error("Rate limit reached on tokens per day (TPD)", code="rate_limit_exceeded"), "exhausted"),
        (429, gemini("GenerateRequestsPerMinutePerProjectPerModel"), "throttled"),
        (429, error("Too fast", type="credit_limit"), "throttled"),
        (429, error(code="rate_limit_exceeded"), "throttled"),
        (200, error("Provider is busy", code=429), "throttled"),
        (503, "<html>busy</html>", "overloaded"),
        (529, error(type="overloaded_error"), "overloaded"),
        (408, "", "transient"),
        (409, "", "transient"),
        (500, {"error": "boom"}, "transient"),
        (200, error("Upstream failed"), "transient"),
        (200, {"choices": []}, "transient"),
        (400, error(code="context_length_exceeded"), "unfit"),
        (400, error("This model's maximum context length is 4096 tokens"), "unfit"),
        (400, error("the request exceeds the available context size"), "unfit"),
        (400, error(code="content_filter"), "unfit"),
        (403, error("Your input was flagged by moderation"), "unfit"),
        (429, error("Request too large for this model on tokens per min"), "too_large"),
        (400, error("Unsupported parameter", param="n"), "refused"),
    ],
)
def test_each_provider_error_gets_its_treatment(status, body, kind):
    assert classify(status, {}, body if isinstance(body, str) else json.dumps(body)).kind == kind


@pytest.mark.parametrize(("reset", "limits"), [("6s", None), ("4ms", Limits(14400)), ("59s", Limits(14400))])
def test_a_daily_limit_shows_from_its_first_request(reset, limits):
    names = (f"x-ratelimit-{part}-requests" for part in ("limit", "remaining", "reset"))
    assert read_limits(dict(zip(names, ("14400", "14399", reset), strict=True))) == limits


def test_a_402_that_says_when_to_come_back_is_only_a_throttle():
    assert classify(402, {"retry-after": "3"}, "{}").kind == "throttled"


def test_the_delay_is_read_from_headers_or_from_the_body():
    assert read_retry_after({"retry-after-ms": "250", "retry-after": "1"}) == 0.25
    assert read_retry_after({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}) == 0
    assert read_retry_after({"retry-after": "soon"}) is None
    assert classify(429, {}, json.dumps(gemini("PerMinute"))).retry_after == 17


@pytest.mark.parametrize(
    ("limit", "reset", "rpm"), [("500", "120ms", 500), ("-1", "0s", None), ("0", "", None), ("14400", "2m59.56s", None)]
)
def test_only_a_real_per_minute_limit_is_taken_from_headers(limit, reset, rpm):
    headers = {
        "x-ratelimit-limit-requests": limit,
        "x-ratelimit-reset-requests": reset,
        "x-ratelimit-limit-tokens": "9",
    }
    assert read_limits(headers) == Limits(rpm, 9)

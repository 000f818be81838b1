"""One table of what providers do, and what a run then does."""

import pytest

from tests.support import providers
from tests.support.endpoint import error, is_ruling
from tests.support.in_process import work
from tests.support.product import table
from tests.support.providers import USAGE, always, broken_off, every_third, has_role, over_the_quota, when, wrapped
from tests.support.rides import Ride, write_rides
from toqb_ray.cli.main import main
from toqb_ray.errors import UsageError
from toqb_ray.llm.pacing import pacer
from toqb_ray.settings import load_settings

RIDES = 12
_NO_LOGPROBS = when(lambda body: "logprobs" in body, 403, "You are not allowed to request logprobs from this model")
_CAP_TOO_HIGH = when(
    lambda body: body["max_tokens"] > 4096,
    400,
    "max_tokens is too large: 9000. This model supports at most 4096 completion tokens, whereas you provided 9000.",
    param="max_tokens",
)
_LOGPROBS = {"parameters": {"logprobs": True, "top_logprobs": 1}}


def about_the_first(body):
    return Ride.numbered(0).origin in body["messages"][-1]["content"] and not is_ruling(body)


SERVED = {
    "OpenAI: candidates over the whole quota": (over_the_quota(429, 700), {"candidates": 8, "max_output_tokens": 200}),
    "Groq: a cap over the whole quota": (over_the_quota(413, 700), {"max_output_tokens": 2000}),
    "Groq: flex is full": (
        every_third(lambda: error(498, "Flex tier capacity exceeded", code="capacity_exceeded")),
        {},
    ),
    "Groq: a bad sample": (every_third(lambda: error(400, "Failed to call a function", code="tool_use_failed")), {}),
    "Gemma: no system role": (when(has_role("system"), 400, "Developer instruction is not enabled"), {"judge": "sim"}),
    "OpenAI: no logprobs": (_NO_LOGPROBS, _LOGPROBS),
    "OpenRouter: no logprobs": (wrapped(_NO_LOGPROBS), _LOGPROBS),
    "DeepSeek: aborted": (every_third(lambda: broken_off("aborted")), {}),
    "DeepSeek: out of resources": (every_third(lambda: broken_off("insufficient_system_resource")), {}),
    "DeepSeek: no tool_choice": (
        when(lambda body: "tool_choice" in body, 400, "This model does not support this tool_choice"),
        {"parameters": {"tool_choice": "required"}},
    ),
}
ONE_FAILS = {
    "Groq: a prompt over the whole quota": when(
        about_the_first, 413, "Request too large (TPM): Limit 6000, Requested 9000", code="rate_limit_exceeded"
    ),
    "Together: context length": when(about_the_first, 403, "`inputs` tokens + `max_new_tokens` must be <= 8193"),
    "OpenRouter: context length": wrapped(when(about_the_first, 400, "Too long", code="context_length_exceeded")),
}
NAMED = {
    "OpenAI: cap too high": (_CAP_TOO_HIGH, {"max_output_tokens": 9000}, "at most 4096.*Lower --max-output-tokens"),
    "Gemini: wrong key": (providers.gemini_wrong_key, {}, "valid API key.*--api-key-env"),
    "Together: unknown model": (always(400, "Unable to access it", code="model_not_available"), {}, "Check --model"),
    "OpenRouter: wrong key": (wrapped(always(401, "Incorrect API key")), {}, "Incorrect API key.*--api-key-env"),
}


@pytest.mark.parametrize(("intercept", "settings"), SERVED.values(), ids=SERVED)
def test_every_item_is_served(go, endpoint, intercept, settings):
    endpoint.intercept = intercept
    summary = go(RIDES, **settings)
    assert (summary.complete, summary.manifest.domains["taxi_single"].counts.verified) == (True, RIDES)
    assert set(table(summary.output, "queries")["attempts"]) == {1}


@pytest.mark.parametrize("intercept", ONE_FAILS.values(), ids=ONE_FAILS)
def test_one_item_fails_alone_and_is_not_asked_for_again(go, endpoint, intercept):
    endpoint.intercept = intercept
    summary = go(RIDES)
    assert (summary.complete, table(summary.output, "rejected")["id"].to_list()) == (True, ["RIDE0"])
    assert endpoint.statuses.total() == RIDES + 1


@pytest.mark.parametrize(("intercept", "settings", "message"), NAMED.values(), ids=NAMED)
def test_the_cause_and_its_remedy_are_named_before_anything_is_spent(go, endpoint, intercept, settings, message):
    endpoint.intercept = intercept
    with pytest.raises(UsageError, match=message):
        go(RIDES, **settings)
    assert not endpoint.calls


def test_anthropics_spending_cap_stops_the_run_with_its_remedy(go, endpoint):
    endpoint.intercept = always(400, "You have reached your specified API usage limits. You will regain access on…")
    assert "usage limits" in (stopped := go(RIDES).stopped) and "Add credit" in stopped


def test_our_own_cap_keeps_to_the_models_limit(go, endpoint):
    endpoint.intercept = when(
        lambda body: body["max_tokens"] > 3000, 400, "max_tokens must be less than or equal to 3000"
    )
    endpoint.reasoning_tokens = 2500
    assert go(RIDES).manifest.domains["taxi_single"].counts.verified == RIDES


@pytest.mark.parametrize("reason", [None, "error"])
def test_a_200_with_usage_and_no_answer_counts_against_the_budget(tmp_path, endpoint, reason, monkeypatch):
    monkeypatch.setattr(pacer, "_GAP_WHEN_DOWN", 0)
    endpoint.intercept = lambda *_: broken_off(reason)
    worked = work(tmp_path, endpoint, 100, budget_tokens=10_000)
    billed = endpoint.statuses[200] * USAGE["total_tokens"]
    assert ("budget" in worked.halt, 9000 < billed == worked.tally.ledger.spend.tokens <= 10_000) == (True, True)


def test_a_run_in_which_most_items_are_refused_is_no_success(tmp_path, endpoint, capsys):
    endpoint.intercept = when(lambda _: endpoint.calls, 400, "Flagged", code="content_filter")
    job = ["--input", write_rides(tmp_path / "rides.json", 5), "--output", tmp_path / "out", "--base-url", endpoint.url]
    command = ["run", "--domain", "taxi_single", "--model", "sim", *map(str, job)]
    for _ in range(2):
        assert (main(command), "5 of 5 items got no answer" in capsys.readouterr().err) == (3, True)
    endpoint.intercept = None
    assert main([*command, "--retry-failed"]) == 0


def test_an_azure_url_of_the_older_kind_gets_the_right_one():
    url = "https://ours.openai.azure.com/openai/deployments/mini/chat/completions?api-version=2024-10-21"
    with pytest.raises(UsageError, match=r"https://ours.openai.azure.com/openai/v1"):
        load_settings(None, {"model": "mini", "base_url": url})


@pytest.mark.parametrize(
    "parameters",
    [
        {"api_key": "hunter2"},
        {"extra_headers": {"X": "hunter2"}},
        {"a": [{"b": "Bearer hunter2"}]},
        {"accessToken": "hunter2"},
        {"sources": [{"authentication": {"key": "hunter2"}}]},
    ],
)
@pytest.mark.parametrize("whose", ["run", "judge"])
def test_a_secret_among_the_parameters_is_refused_and_not_repeated(parameters, whose):
    given = {"parameters": parameters}
    with pytest.raises(UsageError, match="api_key_env") as caught:
        load_settings(None, {"model": "sim"} | (given if whose == "run" else {"judge": given}))
    assert "hunter2" not in str(caught.value)


def test_ordinary_parameters_are_not_taken_for_secrets():
    schema = {"properties": {"password": {"type": "string"}}}
    parameters = {"ban_eos_token": True, "eos_token": "</s>", "prompt_cache_key": "rides", "guided_json": schema}
    assert load_settings(
        None, {"model": "sim", "parameters": parameters}
    ).judge_parameters().keys() == parameters.keys() - {"guided_json"}


def test_a_tier_or_a_cache_hint_buys_nothing_again_and_reaches_the_judge(go, endpoint):
    writing = {"top_p": 0.9, "reasoning_effort": "low", "verbosity": "low"}
    go(5, judge="sim", parameters=writing)
    bought = len(endpoint.calls)
    delivery = {"service_tier": "flex", "prompt_cache_key": "rides"}
    go(5, judge="sim", parameters=delivery | dict(reversed(writing.items())))
    assert len(endpoint.calls) == bought

    def sent_to_the_judge(**settings):
        go(6, parameters=writing | delivery, **settings)
        return {key: value for key, value in endpoint.rulings[-1].body.items() if key in writing | delivery}

    assert sent_to_the_judge(judge="sim") == delivery | {"reasoning_effort": "low", "verbosity": "low"}
    assert sent_to_the_judge(judge="other") == delivery
    assert sent_to_the_judge(judge={"model": "other", "parameters": {"top_p": 0.5}}) == delivery | {"top_p": 0.5}

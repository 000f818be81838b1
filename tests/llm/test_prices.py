import json

import genai_prices
import pytest

from toqb_ray.errors import UsageError
from toqb_ray.llm.http.replies import read_response
from toqb_ray.llm.prices import Price
from toqb_ray.llm.request import Request
from toqb_ray.settings import load_settings

OPENAI = "https://api.openai.com/v1"


def reply(tier=None):
    usage = {"prompt_tokens": 3000, "completion_tokens": 500}
    usage["prompt_tokens_details"] = {"cached_tokens": 1024, "cache_write_tokens": 700}
    usage["completion_tokens_details"] = {"reasoning_tokens": 400}
    body = {"choices": [{"message": {"content": "Hi"}}], "usage": usage, "service_tier": tier}
    return read_response(Request("", (), 1, 500), 200, {}, json.dumps(body).encode())


def endpoint(model, **settings):
    return load_settings(None, {"model": model, "budget_usd": 1} | settings).generators()[0]


@pytest.mark.parametrize("model", ["gpt-4o-mini", "gpt-5.6"])
@pytest.mark.parametrize("tier", ["default", "flex", "priority", "batch"])
def test_a_known_model_costs_what_the_library_makes_it_and_never_more_than_is_reserved(model, tier):
    usage = genai_prices.Usage(input_tokens=3000, cache_read_tokens=1024, cache_write_tokens=700, output_tokens=500)
    context = {"processing" if tier == "batch" else "service_tier": tier}
    expected = genai_prices.calc_price(usage, model, provider_api_url=OPENAI, price_context=context).total_price
    own = endpoint(model, parameters={} if tier == "batch" else {"service_tier": tier})
    assert own.usd(reply(tier)) == pytest.approx(float(expected))
    assert own.most(3000, 500, in_a_batch=tier == "batch").usd >= own.usd(reply(tier))
    assert own.most(3000, 500).usd >= own.usd(reply("default"))


def test_each_kind_of_token_has_its_own_rate_and_a_batch_costs_half():
    price = Price(input=2, output=10, cached=0.2, cache_write=3, reasoning=20)
    usd = (1276 * 2 + 1024 * 0.2 + 700 * 3 + 100 * 10 + 400 * 20) / 1e6
    assert [price.at(tier).of(reply()) for tier in ("", "flex", "batch")] == pytest.approx([usd, usd, usd / 2])


def test_a_given_price_wins_and_a_known_name_at_another_address_has_none():
    assert endpoint("gpt-4o-mini", price={"input": 1, "output": 2}).usd(reply()) == pytest.approx(0.004)
    for url in ("http://localhost:8000/v1", "https://gateway.example/v1"):
        with pytest.raises(UsageError, match="--price"):
            endpoint("gpt-4o-mini", base_url=url)


def test_the_flex_tier_gets_longer_to_answer():
    assert load_settings(None, {"model": "sim", "parameters": {"service_tier": "flex"}}).timeout == 900

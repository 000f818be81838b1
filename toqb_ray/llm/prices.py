"""What an answer costs: at a price that the user gives, or that genai-prices lists for the provider and model."""

from functools import cache
from typing import Any

from pydantic import NonNegativeFloat

from toqb_ray.config import Section
from toqb_ray.llm.request import Reply

BATCH = "batch"


class Rates(Section):
    """US dollars a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None
    """Cached and cache-write tokens are parts of the input, and cost the same as it by default."""
    reasoning: NonNegativeFloat | None = None
    """A part of the output."""

    def of(self, reply: Reply) -> float:
        """The reply's cost in dollars."""
        parts = [
            (reply.cached_tokens, self.cached, self.input),
            (reply.cache_write_tokens, self.cache_write, self.input),
            (reply.reasoning_tokens, self.reasoning, self.output),
        ]
        beyond = sum(count * (own - usual) for count, own, usual in parts if own is not None)
        return (reply.prompt_tokens * self.input + reply.completion_tokens * self.output + beyond) / 1e6

    def most(self, prompt_tokens: int, completion_tokens: int) -> float:
        dearest = max(self.input, self.cache_write or 0), max(self.output, self.reasoning or 0)
        return (prompt_tokens * dearest[0] + completion_tokens * dearest[1]) / 1e6

    def __str__(self) -> str:
        names = {
            "input": "in",
            "output": "out",
            "cached": "cached",
            "cache_write": "to cache",
            "reasoning": "to reason",
        }
        return ", ".join(f"${rate:g} {word}" for key, word in names.items() if (rate := getattr(self, key)) is not None)


class Price(Rates):
    tiers: dict[str, Rates] = {}
    """By `service_tier`, and for `batch`, which costs half unless told."""

    def at(self, tier: str) -> Rates:
        if tier == BATCH and BATCH not in self.tiers:
            return Rates(
                **{key: rate / 2 for key, rate in self.model_dump(exclude={"tiers"}, exclude_none=True).items()}
            )
        return self.tiers.get(tier, self)

    def most_live(self, prompt_tokens: int, completion_tokens: int) -> float:
        """A provider may serve a request in another tier than it asked for."""
        others = (rates.most(prompt_tokens, completion_tokens) for tier, rates in self.tiers.items() if tier != BATCH)
        return max([self.most(prompt_tokens, completion_tokens), *others])


@cache
def listed_price(base_url: str, model: str, tier: str) -> Price | None:
    """Only at a known provider's own address: elsewhere a model's name says nothing of its price."""
    if not base_url.startswith("https://"):
        return None
    import genai_prices  # slow to import

    def rates(**context: str) -> dict[str, Any]:
        listed = genai_prices.calc_price(genai_prices.Usage(), model, provider_api_url=base_url, price_context=context)
        keys = {"input": "input", "output": "output", "cached": "cache_read", "cache_write": "cache_write"}
        found = {
            ours: getattr(listed.model_price, f"{theirs}_mtok")
            for ours, theirs in (keys | {"reasoning": "output_reasoning"}).items()
        }
        return {key: float(getattr(rate, "base", rate)) for key, rate in found.items() if rate is not None}

    try:
        usual = rates()
    except LookupError:
        return None
    if not usual.keys() >= {"input", "output"}:
        return None
    tiers = {BATCH: rates(processing=BATCH), tier: rates(service_tier=tier)}
    return Price(**usual, tiers={name: Rates(**own) for name, own in tiers.items() if own != usual})

"""Tokens and dollars: `Spend` is what was bought, `Amount` what a budget counts, and `Cost` what is shown."""

import math

from msgspec import Struct
from msgspec.structs import astuple

from toqb_ray.llm.request import Reply


class Cost(Struct, frozen=True, gc=False):
    """For display. If some tokens had no price, the dollars are shown as a lower bound."""

    tokens: int = 0
    usd: float = 0.0
    unpriced_tokens: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.tokens + other.tokens, self.usd + other.usd, self.unpriced_tokens + other.unpriced_tokens)

    def __sub__(self, other: "Cost") -> "Cost":
        usd = round(self.usd - other.usd, 9)  # sums that were taken in another order differ by rounding
        return Cost(self.tokens - other.tokens, usd, self.unpriced_tokens - other.unpriced_tokens)

    @property
    def price(self) -> str:
        if not self.unpriced_tokens:
            return dollars(self.usd)
        return f"at least {dollars(self.usd)}" if self.usd else "no price"

    @property
    def usd_at_the_known_rate(self) -> float | None:
        """An estimate of the whole, where only a part had a price."""
        priced = self.tokens - self.unpriced_tokens
        return self.usd * self.tokens / priced if self.usd and self.unpriced_tokens and priced > 0 else None

    def tokens_each(self, queries: int) -> float | None:
        return self.tokens / queries if queries else None

    def usd_each(self, queries: int) -> float | None:
        return self.usd / queries if queries and self.usd and not self.unpriced_tokens else None

    def __str__(self) -> str:
        unpriced = f" ({self.unpriced_tokens:,} of the tokens had no price)" if self.unpriced_tokens else ""
        return f"{self.tokens:,} tokens" + (f", {self.price}{unpriced}" if self.usd else "")


class Spend(Struct, frozen=True, gc=False):
    requests: int = 0
    candidates: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    usd: float = 0.0
    unpriced_tokens: int = 0
    """Those that were bought with no price given, which `usd` leaves out."""
    unpriced_completion_tokens: int = 0
    """A part of those. With it they can be counted against a budget once there is a price."""

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    @property
    def cost(self) -> Cost:
        return Cost(self.tokens, self.usd, self.unpriced_tokens)

    @property
    def unpriced(self) -> Reply:
        """The unpriced tokens in the form that a price applies to."""
        return Reply((), self.unpriced_tokens - self.unpriced_completion_tokens, self.unpriced_completion_tokens)

    def __sub__(self, other: "Spend") -> "Spend":
        return Spend(*(ours - theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(
            self.requests + other.requests,
            self.candidates + other.candidates,
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            self.usd + other.usd,
            self.unpriced_tokens + other.unpriced_tokens,
            self.unpriced_completion_tokens + other.unpriced_completion_tokens,
        )


class Amount(Struct, frozen=True, gc=False):
    """Something that a budget counts, or the budget itself."""

    tokens: float = 0
    usd: float = 0

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens + other.tokens, self.usd + other.usd)

    def __sub__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens - other.tokens, self.usd - other.usd)

    def covers(self, other: "Amount") -> bool:
        return other.tokens <= self.tokens and other.usd <= self.usd


UNLIMITED = Amount(math.inf, math.inf)


class Ledger(Struct, frozen=True, gc=False):
    """All that counts against a budget."""

    spend: Spend = Spend()
    presumed: Amount = Amount()
    """What dead processes may have spent beyond their record."""

    @property
    def used(self) -> Amount:
        return Amount(self.spend.tokens, self.spend.usd) + self.presumed

    @property
    def presumed_cost(self) -> Cost:
        """A budget in tokens presumes no dollars, and one in dollars no tokens."""
        tokens, usd = math.ceil(self.presumed.tokens), self.presumed.usd
        return Cost(tokens, usd, 0 if usd else tokens)

    @property
    def cost(self) -> Cost:
        return self.spend.cost + self.presumed_cost

    def presuming(self, gap: Amount) -> "Ledger":
        return self + Ledger(presumed=Amount(max(0, math.ceil(gap.tokens)), max(0, gap.usd)))

    def __add__(self, other: "Ledger") -> "Ledger":
        return Ledger(self.spend + other.spend, self.presumed + other.presumed)


def dollars(usd: float) -> str:
    """A small sum keeps three digits, so that it never reads as nothing."""
    size = abs(usd)
    places = max(4, 2 - math.floor(math.log10(size))) if 0 < size < 1 else 2
    return f"{'-' if usd < 0 else ''}${size:,.{places}f}"


def spend_line(spend: Spend) -> str:
    return f"{spend.requests:,} request{'s' * (spend.requests != 1)}, {spend.cost}"


def ledger_line(ledger: Ledger) -> str:
    line, more = spend_line(ledger.spend), ledger.presumed_cost
    amounts = [f"{more.tokens:,} tokens"] * bool(more.tokens) + [dollars(more.usd)] * bool(more.usd)
    return f"{line}, and up to {' and '.join(amounts)} more, presumed spent with no record" if amounts else line

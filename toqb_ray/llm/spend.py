"""Tokens and dollars."""

import math

from msgspec import Struct
from msgspec.structs import astuple


class Spend(Struct, frozen=True, gc=False):
    requests: int = 0
    candidates: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    usd: float = 0.0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __sub__(self, other: "Spend") -> "Spend":
        return Spend(*(ours - theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(
            self.requests + other.requests,
            self.candidates + other.candidates,
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            self.usd + other.usd,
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
    unpriced: Spend = Spend()
    """The part of it that was bought with no price given."""
    presumed: Amount = Amount()
    """What dead processes may have spent beyond their record."""

    @property
    def used(self) -> Amount:
        return Amount(self.spend.tokens, self.spend.usd) + self.presumed

    def presuming(self, gap: Amount) -> "Ledger":
        return self + Ledger(presumed=Amount(max(0, math.ceil(gap.tokens)), max(0, gap.usd)))

    def __add__(self, other: "Ledger") -> "Ledger":
        return Ledger(self.spend + other.spend, self.unpriced + other.unpriced, self.presumed + other.presumed)


def dollars(usd: float) -> str:
    return f"${usd:,.2f}" if usd >= 1 else f"${usd:.4f}"


def spend_line(spend: Spend) -> str:
    return f"{spend.requests:,} requests, {spend.tokens:,} tokens" + (f", {dollars(spend.usd)}" if spend.usd else "")

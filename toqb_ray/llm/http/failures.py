"""Every provider's errors, translated once into what to do about them.

Codes decide, not prose: Gemini's per-minute 429 talks of billing, and Together's has the type `credit_limit`.
"""

import re
from collections.abc import Callable, Mapping
from typing import Literal

import msgspec
from msgspec import Struct

from toqb_ray.llm.http.headers import read_duration, read_limits, read_retry_after
from toqb_ray.llm.request import Limits, Reply

FailureKind = Literal[
    "denied",  # a wrong key, model or URL: stop the run
    "exhausted",  # no credit, or no quota for today: stop the run
    "throttled",  # slow everyone down, and retry
    "overloaded",  # the same, unless it is a rare one
    "transient",  # retry this request
    "timed_out",  # the same, and send fewer at once
    "too_large",  # over the whole token quota: ask for less
    "unfit",  # this item will never be answered
    "failed",  # a user's assistant failed on this item, which the next run asks again
    "refused",  # the endpoint dislikes something in the request, perhaps a parameter that we can do without
]


class Failure(Exception):
    def __init__(
        self,
        kind: FailureKind,
        message: str,
        *,
        status: int | None = None,
        param: str = "",
        retry_after: float | None = None,
        limits: Limits | None = None,
        maybe_billed: bool = False,
        about_key: bool = False,
    ) -> None:
        super().__init__(message if status is None else f"HTTP {status}: {message}")
        self.detail = message
        self.kind = kind
        self.status = status
        self.param = param
        self.retry_after = retry_after
        self.limits = limits
        self.maybe_billed = maybe_billed
        self.about_key = about_key
        self.billed: Reply | None = None
        """What it cost, where the endpoint said so."""

    @property
    def is_temporary(self) -> bool:
        """The same request may well succeed a little later."""
        return self.kind in ("throttled", "overloaded", "transient")

    @property
    def is_fatal(self) -> bool:
        """No request to this endpoint will succeed."""
        return self.kind in ("denied", "exhausted")

    def figure(self, label: str) -> int | None:
        """The number that follows the regex `label` in the message. Providers state their limits only in prose."""
        found = re.search(rf"(?:{label})\W{{0,3}}(\d[\d,]*)", str(self), re.IGNORECASE)
        return int(found[1].replace(",", "")) if found else None


class _ProviderError(Struct):
    status: int
    codes: str
    message: str
    param: str
    body: str
    retry_after: float | None

    def coded(self, pattern: str) -> bool:
        return re.search(pattern, self.codes, re.IGNORECASE) is not None

    def says(self, pattern: str) -> bool:
        return re.search(pattern, f"{self.codes} {self.message}", re.IGNORECASE) is not None


_NO_CREDIT = r"insufficient_quota|credit_balance_exhausted|(spend|usage|billing|budget)\w*_(exceeded|reached)"
_DAILY = re.compile(r"per[ _-]?day|\b[RT]PD\b", re.IGNORECASE)
_NO_CREDIT_IN_PROSE = "credit balance is too low|reached your specified .{0,20}usage limits"
_BAD_KEY = r"api.key.{0,8}(not |in)valid|(pass a valid|invalid|incorrect).{1,3}api.key"
_CAP_TOO_HIGH = (
    r"max.?(completion.|output.|new.)?tokens.{0,40}(too large|must be (less|at most|in the|between)|>|range)"
)
_NO_MODEL = (
    r"model_not_(found|available)|(unknown|invalid|no such) model|not a valid model|model\b.{0,100}\bnot (exist|found)"
)
_TOO_LONG = r"context.{0,12}(length|size|window)|too (long|large)|maximum.{0,30}tokens|tokens \+ .{0,30}must be <"
_FILTERED = r"content.?(filter|policy|management)|moderation|flagged|invalid_prompt"

# The first row that holds decides.
_TABLE: list[tuple[FailureKind, Callable[[_ProviderError], bool]]] = [
    ("exhausted", lambda e: e.coded(_NO_CREDIT) or e.says(_NO_CREDIT_IN_PROSE)),
    ("exhausted", lambda e: e.status == 402 and e.retry_after is None),
    ("exhausted", lambda e: e.status == 429 and _DAILY.search(e.body) is not None),
    ("too_large", lambda e: e.says("request too large") and (e.status == 429 or e.coded("rate_limit"))),
    ("overloaded", lambda e: e.status in (498, 503, 529) or e.says("resource.unavailable")),  # two are of flex tiers
    ("throttled", lambda e: e.status in (402, 429) or e.coded("rate_limit")),
    ("transient", lambda e: e.coded("tool_use_failed|json_validate_failed")),  # Groq's word for a bad sample
    ("refused", lambda e: e.status == 403 and e.says("logprobs")),
    ("refused", lambda e: e.status in (400, 422) and e.says(_CAP_TOO_HIGH) and not e.says("context")),
    ("unfit", lambda e: e.status in (400, 403, 422) and e.says(_FILTERED)),
    ("unfit", lambda e: e.status == 413 or e.coded("context_length_exceeded")),
    ("unfit", lambda e: e.status in (400, 403, 422) and e.param != "n" and e.says(_TOO_LONG)),
    ("denied", lambda e: e.status in (401, 403, 404, 405) or 300 <= e.status < 400),
    ("denied", lambda e: e.status in (400, 422) and (e.says(_NO_MODEL) or e.says(_BAD_KEY))),
    ("transient", lambda e: e.status in (408, 409) or not 400 <= e.status < 500),
]


def classify(status: int, headers: Mapping[str, str], body: str) -> Failure:
    """The failure that a reply with no result stands for, whatever its status."""
    error = _read(status, headers, body[:20_000])
    kind: FailureKind = next((kind for kind, holds in _TABLE if holds(error)), "refused")
    return Failure(
        kind,
        " ".join(error.message.split())[:300] or "no message",
        status=status,
        param=error.param,
        retry_after=error.retry_after,
        limits=read_limits(headers),
        maybe_billed=kind == "transient" and error.status == 400,
        about_key=error.says(_BAD_KEY) or (error.status in (401, 403) and not error.says(_NO_MODEL)),
    )


def _read(status: int, headers: Mapping[str, str], body: str) -> _ProviderError:
    try:
        error = msgspec.json.decode(body)
    except (msgspec.DecodeError, RecursionError):
        error = body
    if isinstance(error, list) and error:  # Gemini
        error = error[0]
    if isinstance(error, dict):
        error = error.get("error") or error
    if not isinstance(error, dict):
        error = {"message": error}
    if status == 200 and re.fullmatch(r"[45]\d\d", str(error.get("code"))):  # OpenRouter
        status = int(error["code"])
    if isinstance(metadata := error.get("metadata"), dict) and (raw := metadata.get("raw")):  # OpenRouter again
        return _read(status, headers, raw if isinstance(raw, str) else msgspec.json.encode(raw).decode())
    retry_after = read_retry_after(headers)
    if retry_after is None and (delay := re.search(r'"retryDelay":\s*"([^"]+)"', body)):
        retry_after = read_duration(delay[1])
    codes = " ".join(str(error.get(field) or "") for field in ("code", "type", "status"))
    return _ProviderError(
        status, codes, str(error.get("message") or body), str(error.get("param") or ""), body, retry_after
    )

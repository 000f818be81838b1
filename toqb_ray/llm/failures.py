"""Every provider's errors, translated once into what to do about them.

Codes decide, not prose: Gemini's per-minute 429 talks of billing, and Together's has the type `credit_limit`.
"""

import re
from collections.abc import Callable, Mapping
from typing import Literal

import msgspec
from msgspec import Struct

from toqb_ray.llm.headers import read_duration, read_limits, read_retry_after
from toqb_ray.llm.request import Limits

FailureKind = Literal[
    "denied",  # a wrong key, model or URL: stop the run
    "exhausted",  # no credit, or no quota for today: stop the run
    "throttled",  # slow everyone down, and retry
    "overloaded",  # the same, unless it is a rare one
    "transient",  # retry this request
    "timed_out",  # the same, and send fewer at once
    "unfit",  # this item will never be answered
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
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status
        self.param = param
        self.retry_after = retry_after
        self.limits = limits
        self.maybe_billed = maybe_billed


class _Error(Struct):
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
_NO_MODEL = r"model_not_found|(unknown|invalid|no such) model|not a valid model|model\b.{0,100}\bnot (exist|found)"
_TOO_LONG = r"context.{0,12}(length|size|window)|too (long|large)|maximum.{0,30}tokens"
_FILTERED = r"content.?(filter|policy|management)|moderation|flagged|invalid_prompt"

# The first row that holds decides.
_TABLE: list[tuple[FailureKind, Callable[[_Error], bool]]] = [
    ("exhausted", lambda e: e.coded(_NO_CREDIT) or e.says("credit balance is too low")),
    ("exhausted", lambda e: e.status == 402 and e.retry_after is None),
    ("exhausted", lambda e: e.status == 429 and _DAILY.search(e.body) is not None),
    ("unfit", lambda e: e.status == 429 and e.says("request too large")),
    ("throttled", lambda e: e.status in (402, 429) or e.coded("rate_limit")),
    ("overloaded", lambda e: e.status in (503, 529)),
    ("unfit", lambda e: e.status in (400, 403, 422) and e.says(_FILTERED)),
    ("unfit", lambda e: e.status == 413 or e.coded("context_length_exceeded")),
    ("denied", lambda e: e.status in (401, 403, 404, 405) or 300 <= e.status < 400),
    (
        "denied",
        lambda e: e.status in (400, 422) and (e.says(_NO_MODEL) or e.says("api.key.{0,8}(not |in)valid")),
    ),
    ("unfit", lambda e: e.status in (400, 422) and e.param != "n" and e.says(_TOO_LONG)),
    ("transient", lambda e: e.status in (408, 409) or not 400 <= e.status < 500),
]


def classify(status: int, headers: Mapping[str, str], body: str) -> Failure:
    """The failure that a reply with no result stands for, whatever its status."""
    error = _read(status, headers, body[:20_000])
    kind: FailureKind = next((kind for kind, holds in _TABLE if holds(error)), "refused")
    return Failure(
        kind,
        f"HTTP {status}: {' '.join(error.message.split())[:300] or 'no message'}",
        status=status,
        param=error.param,
        retry_after=error.retry_after,
        limits=read_limits(headers),
    )


def _read(status: int, headers: Mapping[str, str], body: str) -> _Error:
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
    retry_after = read_retry_after(headers)
    if retry_after is None and (delay := re.search(r'"retryDelay":\s*"([^"]+)"', body)):
        retry_after = read_duration(delay[1])
    codes = " ".join(str(error.get(field) or "") for field in ("code", "type", "status"))
    return _Error(status, codes, str(error.get("message") or body), str(error.get("param") or ""), body, retry_after)

"""What an endpoint's headers say about its limits."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

from toqb_ray.llm.request import Limits

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_DAY = 24 * 3600
_DURATION = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h)")


def read_limits(headers: Mapping[str, str]) -> Limits | None:
    rpm, tpm = _per_minute(headers, "requests"), _per_minute(headers, "tokens")
    return Limits(rpm, tpm) if rpm or tpm else None


def read_retry_after(headers: Mapping[str, str]) -> float | None:
    if (milliseconds := _number(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    value = headers.get("retry-after", "")
    if date := parsedate_tz(value):
        return max(0.0, mktime_tz(date) - time.time())
    return _number(value)


def read_duration(text: str) -> float | None:
    """Seconds in the likes of `12ms` and `6m0s`."""
    parts = _DURATION.findall(text)
    return sum(float(count) * _SECONDS[unit] for count, unit in parts) if parts else None


def _per_minute(headers: Mapping[str, str], unit: str) -> float | None:
    limit = _number(headers.get(f"x-ratelimit-limit-{unit}"))
    if not limit:
        return None
    # No header names the period. Groq's is a day, which shows in how slowly the used part comes back.
    reset = read_duration(headers.get(f"x-ratelimit-reset-{unit}", "")) or 0
    used = limit - (_number(headers.get(f"x-ratelimit-remaining-{unit}")) or 0)
    period = reset * limit / max(used, 1)
    # A server that resets all at once says up to a minute however little is used, and that is no sign of a day.
    return None if reset > 120 or abs(period / _DAY - 1) < 0.02 else limit


def _number(text: str | None) -> float | None:
    try:
        number = float(text or "")
    except ValueError:
        return None
    return number if 0 <= number < math.inf else None

"""A provider's rate limits, enforced second by second."""


class Bucket:
    """Holds one second of a per-minute limit, and refills evenly."""

    def __init__(self, a_minute):
        self.a_minute = a_minute
        self._used = 0.0
        self._at = None

    def wait_for(self, amount, now):
        """Seconds until the amount fits. An empty bucket takes any one request, however large."""
        if not self.a_minute:
            return 0.0
        rate = self.a_minute / 60
        self._used = max(0.0, self._used - (now - (self._at or now)) * rate)
        self._at = now
        return max(0.0, self._used + min(amount, rate) - rate) / rate

    def take(self, amount):
        self._used += amount

    def headers(self, unit):
        if not self.a_minute:
            return {}
        return {
            f"x-ratelimit-limit-{unit}": str(round(self.a_minute)),
            f"x-ratelimit-remaining-{unit}": str(max(0, round(self.a_minute - self._used))),
            f"x-ratelimit-reset-{unit}": f"{round(self._used / self.a_minute * 60_000)}ms",
        }


class Counted(Bucket):
    """Counts in whole clock seconds, which forgives no burst at all."""

    def wait_for(self, amount, now):
        if not self.a_minute:
            return 0.0
        if int(now) != self._at:
            self._used, self._at = 0.0, int(now)
        return 1 - now % 1 if self._used and self._used + amount > self.a_minute / 60 else 0.0

"""A run's progress as Ray metrics, which Prometheus scrapes from the driver's node."""

from ray.util.metrics import Counter, Gauge

from toqb_ray.engine.progress import Progress

_COUNTERS = {
    "requests": ("Requests answered or possibly billed", ()),
    "tokens": ("Tokens billed", ("kind",)),
    "throttled": ("Requests refused with 429, 503 or 529", ()),
    "verdicts": ("Items that have ended", ("domain", "status")),
}
_GAUGES = {"queue_depth": "Items with no verdict yet", "in_flight": "Requests in flight", "workers": "Live workers"}


class Metrics:
    def __init__(self) -> None:
        self._counters = {name: Counter(f"toqb_{name}", *about) for name, about in _COUNTERS.items()}
        self._gauges = {name: Gauge(f"toqb_{name}", about) for name, about in _GAUGES.items()}
        self._counted: dict[tuple[str, ...], int] = {}

    def export(self, progress: Progress) -> None:
        self._raise("requests", progress.spend.requests)
        self._raise("tokens", progress.spend.prompt_tokens, kind="prompt")
        self._raise("tokens", progress.spend.completion_tokens, kind="completion")
        self._raise("throttled", progress.throttled)
        for domain, counts in progress.counts.items():
            for status in counts.__struct_fields__:
                self._raise("verdicts", getattr(counts, status), domain=domain, status=status)
        self._gauges["queue_depth"].set(sum(progress.totals.values()) - progress.done)
        self._gauges["in_flight"].set(progress.in_flight)
        self._gauges["workers"].set(progress.workers)

    def _raise(self, name: str, total: int, **tags: str) -> None:
        # A total falls when a worker dies with shards open, and a counter takes neither that nor zero.
        key = (name, *tags.values())
        if (rise := total - self._counted.get(key, 0)) > 0:
            self._counters[name].inc(rise, tags)
            self._counted[key] = total

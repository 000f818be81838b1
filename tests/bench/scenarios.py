"""The product beside its peers. Each function prints one table."""

import sys
import tempfile
from pathlib import Path
from statistics import median

from tests.bench.contest import ours, peer
from tests.bench.measure import measure, print_table

# The file in its home keeps Ray from asking cloud metadata addresses where it runs.
_BARE_RAY = """
import os, time
os.environ.update(HOME={folder!r}, RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
open({folder!r} + "/ray_bootstrap_config.yaml", "w").write("{{}}")
import ray
ray.init("local", include_dashboard={dashboard})
open({folder!r} + "/ready", "w").write(str(time.monotonic()))
"""


def request_quota():
    rpm, rides = 3000, 3000
    served = {"rpm": rpm, "latency": 0.5}
    silent = served | {"states_limits": False, "retry_after": False}
    judged = ["--workers", 4, "--judge", "sim"]
    runs = [
        ("given", "toqb", lambda: ours(rides, [*judged, "--rpm", rpm], **served)),
        ("given", "Curator", lambda: peer("Curator", rides, {"rpm": rpm}, **served)),
        ("in headers", "toqb", lambda: ours(rides, judged, **served)),
        ("in headers", "Curator", lambda: peer("Curator", rides, {"rpm": "from headers"}, **served)),
        ("in headers", "plain script", lambda: peer("plain script", rides, **served)),
        ("not stated", "toqb", lambda: ours(rides, judged, **silent)),
    ]

    def row(limit, tool, run):
        result = run()
        used = len(result.calls) / result.window / (rpm / 60)
        return limit, tool, f"{used:.1%}", f"{result.refused:.1%}", f"{result.right:,}"

    headings = ["Limit", "Tool", "Quota used", "429s", "Dialogues done"]
    print_table("3,000 rpm, 0.5 s latency, 3,000 dialogues", headings, (row(*run) for run in runs))


def token_quota():
    tpm, rides = 1_000_000, 1500
    served = {"tpm": tpm, "latency": 0.5, "wrong": 0.3}
    flags = ["--tpm", tpm, "--workers", 2]
    runs = [
        ("toqb", lambda: ours(rides, flags, **served)),
        (
            "toqb, 8 candidates of 128 tokens",
            lambda: ours(rides, [*flags, "--candidates", 8, "--max-output-tokens", 128], **served),
        ),
        ("Curator, 8 candidates of 128 tokens", lambda: peer("Curator", rides, {"tpm": tpm}, **served)),
    ]

    def row(tool, run):
        result = run()
        sums = (sum(getattr(call, field) for call in result.calls) for field in ("candidates", "charged"))
        billed = sum(call.prompt_tokens + call.completion_tokens for call in result.calls)
        times = f"{result.window:.1f}", f"{result.measured.seconds:.1f}"
        return tool, *times, *(f"{one:,}" for one in (*sums, billed, result.right)), f"{result.refused:.1%}"

    headings = ["Tool", "Requests s", "Command s", "Candidates", "Quota tokens", "Billed tokens", "Right", "429s"]
    print_table("1,000,000 tpm, 30% of candidates wrong, 1,500 dialogues", headings, (row(*run) for run in runs))


def no_limit():
    rides = 20_000
    runs = [
        ("toqb", 8, lambda: ours(rides, ["--candidates", 8])),
        *((name, 8, lambda name=name: peer(name, rides)) for name in ("plain script", "Curator", "Ray Data")),
        ("toqb", "auto", lambda: ours(rides)),
        ("Ray Data", 1, lambda: peer("Ray Data", rides, {"n": 1})),
    ]

    def row(tool, n, run):
        result = run()
        rates = (f"{rides / seconds:,.0f}" for seconds in (result.window, result.measured.seconds))
        return tool, n, *rates, f"{result.measured.cpu_seconds:.0f}", f"{result.right:,}"

    headings = ["Tool", "Candidates", "Dialogues/s, requests", "Dialogues/s, command", "CPU s", "Done"]
    print_table("No limit, no latency, 20,000 dialogues", headings, (row(*run) for run in runs))


def slow_fleet():
    result = ours(30_000, latency=5)
    start, calls = result.calls[0].at, result.calls
    moments = [start + second for second in range(int(calls[-1].at - start))]
    in_flight = [sum(call.at <= moment < call.at + call.latency for call in calls) for moment in moments]
    reached = next((second for second, count in enumerate(in_flight) if count >= 2000), 0)
    after = in_flight[reached:]
    rows = [(f"{max(in_flight):,}", reached or "never", f"{median(after):,.0f}", f"{min(after):,}")]
    headings = ["Most in flight", "Seconds to reach 2,000", "Median after that", "Least after that"]
    print_table("No limit, 5 s latency, 30,000 dialogues", headings, rows)


def first_request():
    def bare(dashboard):
        with tempfile.TemporaryDirectory() as folder:
            began = measure([sys.executable, "-c", _BARE_RAY.format(folder=folder, dashboard=dashboard)]).began
            return float(Path(folder, "ready").read_text()) - began

    def first():
        result = ours(1000, ["--workers", 2])
        return result.calls[0].at - result.measured.began

    times = zip(*((bare(None), bare(False), first()) for _ in range(3)), strict=True)
    headings = ["Bare ray.init()", "The same with no dashboard", "toqb's first dialogue request"]
    print_table("Seconds from the start, median of 3", headings, [[f"{median(one):.1f}" for one in times]])

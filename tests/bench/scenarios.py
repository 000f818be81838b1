"""The product beside its peers, under a quota and with none."""

from statistics import median

from tests.bench.contest import ours, peer, versions
from tests.bench.result import Result, tabulate


def request_quota(smoke):
    """How much of a limit on requests is used, from the first request to the last answer.

    toqb runs on Ray with four workers, which share one limiter, and with a judge, whose requests count. The time
    includes its pause at the start and the wait for the last query and its ruling, which weigh less in a longer run.
    With no limit stated, it tries its judge on a dozen items before it looks for the limit.
    """
    rpm, rides = 3000, 30 if smoke else 2000
    served = {"rpm": rpm, "latency": 0.5}
    silent = served | {"states_limits": False, "retry_after": False}
    judged = ["--workers", 4, "--judge", "sim"]
    runs = {
        ("Given", "toqb"): lambda: ours(rides, [*judged, "--rpm", rpm], **served),
        ("Given", "Curator"): lambda: peer("Curator", rides, {"rpm": rpm}, **served),
        ("Given, in a longer run", "toqb"): lambda: ours(4 * rides, [*judged, "--rpm", rpm], **served),
        ("Given, in a longer run", "Curator"): lambda: peer("Curator", 4 * rides, {"rpm": rpm}, **served),
        ("In headers", "toqb"): lambda: ours(rides, judged, **served),
        ("In headers", "Curator"): lambda: peer("Curator", rides, {"rpm": "from headers"}, **served),
        ("In headers", "Plain script"): lambda: peer("Plain script", rides, **served),
        ("Not stated, no `Retry-After`", "toqb"): lambda: ours(rides, judged, **silent),
    }
    figures = {}

    def row(key):
        run = runs[key]()
        used = min(len(run.calls) / run.window / (rpm / 60), 1)  # the bucket starts full
        figures[key] = {"used": used, "refused": run.refused}
        return *key, f"{used:.1%}", len(run.calls), run.refused, run.right

    caption = f"{rpm:,} requests a minute, {served['latency']} s of latency"
    headings = ["The limit is", "Tool", "Quota used", "Requests answered", "429s", "Dialogues done"]
    return Result([tabulate(caption, headings, map(row, runs))], [versions("Curator")], figures["Given", "toqb"])


def token_quota(smoke):
    """How far a limit on tokens goes, with toqb's defaults and with the paper's eight candidates a dialogue.

    toqb runs on Ray with two workers and no judge. "Requests" is the time from the first request to the last answer,
    and "command" adds starting and finishing.
    """
    tpm, rides = 1_000_000, 20 if smoke else 1000
    served = {"tpm": tpm, "latency": 0.5, "wrong": 0.3}
    flags, eight = ["--tpm", tpm, "--workers", 2], ["--candidates", 8, "--max-output-tokens", 128]
    runs = {
        "toqb": lambda: ours(rides, flags, **served),
        "toqb with 8 candidates of 128 tokens": lambda: ours(rides, [*flags, *eight], **served),
        "Curator with the same": lambda: peer("Curator", rides, {"tpm": tpm}, **served),
    }
    a_query = []

    def row(tool):
        run = runs[tool]()
        candidates, charged = (sum(getattr(call, field) for call in run.calls) for field in ("candidates", "charged"))
        billed = sum(call.prompt_tokens + call.completion_tokens for call in run.calls)
        a_query.append((charged / run.right, billed / run.right))
        times = f"{run.window:.1f}", f"{run.measured.seconds:.1f}"
        return tool, *times, candidates, charged, billed, run.refused, run.right

    caption = (
        f"{tpm:,} tokens a minute, {served['latency']} s of latency, {served['wrong']:.0%} of candidates wrong, "
        f"{rides:,} dialogues"
    )
    headings = ["Tool", "Requests, s", "Command, s", "Candidates", "Tokens of quota", "Tokens billed", "429s"]
    table = tabulate(caption, [*headings, "Right queries"], map(row, runs))
    quota, billed = (theirs / own for own, theirs in zip(a_query[0], a_query[-1], strict=True))
    gain = (
        f"The defaults get {quota:.1f} times the last row's queries from a quota, and {billed:.1f} times from a bill."
    )
    return Result([table], [gain, versions("Curator")])


def throughput(smoke):
    """How fast each tool goes when the endpoint has no limit and no latency.

    "Requests" is the time from the first request to the last answer, and "command" adds starting and finishing. toqb
    has no judge. Its workers read each dialogue's request and check each candidate, which the peers do not do. The
    plain script and Curator use one core, and get fewer dialogues to save time, so compare them by requests.
    """
    many, fewer = (50, 20) if smoke else (40_000, 6000)
    runs = {
        ("toqb", "auto", many): lambda: ours(many),
        ("Ray Data", 1, many): lambda: peer("Ray Data", many, {"n": 1}),
        ("toqb", 8, many): lambda: ours(many, ["--candidates", 8]),
        ("Ray Data", 8, many): lambda: peer("Ray Data", many),
        ("Plain script", 8, fewer): lambda: peer("Plain script", fewer),
        ("Curator", 8, fewer): lambda: peer("Curator", fewer),
    }
    seconds = []

    def row(key):
        run, rides = runs[key](), key[-1]
        seconds.append(run.measured.seconds)
        rates = round(rides / run.window), round(rides / run.measured.seconds)
        return *key, *rates, round(run.measured.cpu_seconds), "Yes" if run.measured.on_ray else "No", run.right

    headings = ["Tool", "Candidates", "Dialogues", "A second, requests", "A second, command", "CPU s", "On Ray", "Done"]
    table = tabulate("One run each", headings, map(row, runs))
    speed = (
        f"As a whole command, toqb has {seconds[1] / seconds[0]:.2f} times Ray Data's speed with its default number of "
        f"candidates against one, and {seconds[3] / seconds[2]:.2f} times with eight each."
    )
    return Result([table], [speed, versions("Curator", "Ray Data")])


def slow_endpoint(smoke):
    """How soon toqb finds that a slow endpoint with no limit takes many requests at once. `concurrency` skips this."""
    rides, latency, goal = (40, 1, 2) if smoke else (30_000, 5, 2000)
    calls = ours(rides, latency=latency).calls
    moments = [calls[0].at + second for second in range(int(calls[-1].at - calls[0].at) + 1)]
    in_flight = [sum(call.at <= moment < call.at + call.latency for call in calls) for moment in moments]
    reached = next((second for second, count in enumerate(in_flight) if count >= goal), None)
    after = in_flight[reached:]
    row = max(in_flight), "never" if reached is None else reached, round(median(after)), min(after)
    headings = ["Most in flight", f"Seconds to reach {goal:,}", "Median after that", "Least after that"]
    return Result([tabulate(f"{latency} s of latency, {rides:,} dialogues", headings, [row])])

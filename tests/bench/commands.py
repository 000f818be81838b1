"""The time that each command and each Python function takes."""

import json
import re
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path
from statistics import median
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

from tests.bench.measure import measure
from tests.bench.result import Result, tabulate
from tests.support.endpoint import Endpoint
from tests.support.product import ROOT, command
from tests.support.rides import ride_id, write_rides

_JOB = ["--domain", "taxi_single", "--input", "rides.json"]
_KEEP = ["--personal-data", "keep"]
_EXPORTED = "release/toqb_taxi_single.jsonl"
_WRONG, _REVIEW_STEPS = 0.3, 9


def commands(smoke):
    """Seconds from start to exit, for every command and Python function.

    Runs have a judge, and the endpoint has no limit and no latency. Personal data is kept unless a row says otherwise.
    A time is marked where the command [started Ray](running.md#when-ray-starts). Each Python function is called in a
    new process, so its time includes the imports. `submit` goes to a cluster that is already up, on the same cores. A
    step of the review page is the server's time to save a decision and give the next row, at the median, with no
    browser.
    """
    sizes = [12] if smoke else [100, 20_000]
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Endpoint(keeps_bodies=False, wrong=_WRONG) as endpoint:
        model, columns = ["--base-url", endpoint.url, "--model", "sim"], {}
        for size in sizes:
            with chdir(write_rides(Path(folder, str(size), "rides.json"), size).parent):
                columns[size] = dict([*_generating(model), *_using(model, endpoint), *_functions(endpoint.url)])
        with _cluster(Path(folder, "cluster")) as variables:  # last, since even an idle cluster takes CPU time
            for size in sizes:
                places = ["--input", Path(folder, str(size), "rides.json"), "--output", Path(folder, str(size), "sent")]
                submit = command("submit", "--no-install", *_JOB[:2], *places, *_KEEP, *model)
                columns[size]["`submit`"] = _cell(["env", *variables, *submit])
    rows = ([name, *(column[name] for column in columns.values())] for name in columns[sizes[0]])
    headings = ["", *(f"{size:,} dialogues" for size in sizes)]
    return Result([tabulate(f"Made-up taxi dialogues, with {_WRONG:.0%} of candidates wrong", headings, rows)])


def _cell(arguments):
    measured = measure(arguments)
    return f"{measured.seconds:.2f}" + ", with Ray" * measured.on_ray


def _toqb(*arguments):
    return _cell(command(*arguments))


def _generating(model):
    run = ["run", *_JOB, *_KEEP, *model, "--output"]
    yield "`--help`", _toqb("--help")
    yield "`fetch`, to list the corpora", _toqb("fetch")
    yield "`corpus`", _toqb("corpus", "rides.json")
    yield "`domain list`", _toqb("domain", "list")
    yield "`domain new`", _toqb("domain", "new", "taxi", "--input", "rides.json", *_KEEP)
    yield "`domain check`", _toqb("domain", "check", *_JOB[1:], *_KEEP)
    yield "`preview`", _toqb("preview", *_JOB, *_KEEP, *model)
    yield "`compare --limit 100`", _toqb("compare", *_JOB, *_KEEP, *model, "--output", "study", "--limit", 100)
    yield "`run`", _toqb(*run, "out")
    yield "`run` again, nothing changed", _toqb(*run, "out")
    yield "`run` again, every stored answer checked anew", _toqb(*run, "out", "--retries", 9)
    yield "`run --limit 100 --workers 2`", _toqb(*run, "on-ray", "--limit", 100, "--workers", 2)
    yield "`run --limit 500`, with stand-ins", _toqb("run", *_JOB, *model, "--output", "private", "--limit", 500)


def _using(model, endpoint):
    for name in ("status", "show", "stats", "report"):
        yield f"`{name}`", _toqb(name, "out")
    yield "`export`", _toqb("export", "out", "--format", "jsonl", "--to", "release")
    yield "`verify`, with no model", _toqb("verify", *_JOB, *_KEEP, "--queries", _EXPORTED)
    yield "`eval --predictions`", _toqb("eval", "out", "--predictions", _EXPORTED)
    endpoint.write = lambda _: '{"slots": {"taxi-departure": "Elm Lodge", "taxi-leaveat": "3 pm"}}'
    yield "`eval --model`", _toqb("eval", "out", *model)
    endpoint.write = None
    yield from _reviewing()
    yield "`forget`, one dialogue", _toqb("forget", "out", "--id", ride_id(0))


def _reviewing():
    def ask(path, body=None):
        request = Request(url + path, body and json.dumps(body).encode(), {"Content-Type": "application/json"})
        with build_opener(ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    began, steps = time.monotonic(), []
    with subprocess.Popen(command("review", "out"), stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            view = ask("view")
            opened = time.monotonic() - began
            for _ in range(_REVIEW_STEPS):
                row, began = dict(re.findall(r'data-(of|row|seen)="(.*?)"', view["html"])), time.monotonic()
                ask("decisions", row)
                view = ask("view?" + urlencode({"of": row["of"], "row": row["row"], "move": "undecided"}))
                steps.append(time.monotonic() - began)
        finally:
            server.terminate()
    yield "`review`, until its first row", f"{opened:.2f}"
    yield "`review`, one step", f"{median(steps):.2f}"


def _functions(url):
    keep = "personal_data='keep'"
    calls = {
        "run": f"run(domains='taxi_single', input='rides.json', output='py', model='sim', base_url={url!r}, {keep})",
        "load": "load('py')",
        "verify": f"verify('taxi_single', 'rides.json', {_EXPORTED!r}, {keep})",
        "evaluate": "evaluate('py', assistant=lambda query: [])",
        "export": "export('py', 'jsonl', 'py-release')",
    }
    checks = {"run": "result.complete", "verify": "list(result)", "evaluate": "not result.stopped"}
    for name, call in calls.items():
        script = f"import toqb_ray; result = toqb_ray.{call}; assert {checks.get(name, 'len(result)')}"
        yield f"`toqb_ray.{name}`", _cell([sys.executable, "-c", script])


@contextmanager
def _cluster(state):
    """Yields the variables that lead to it."""
    local = [sys.executable, ROOT / "cluster/local.py", "--state", state]
    subprocess.run([*local, "up", "--no-s3"], check=True, stdout=subprocess.DEVNULL)
    try:
        yield [word for word in shlex.split((state / "env").read_text()) if word != "export"]
    finally:
        subprocess.run([*local, "down"], check=True)

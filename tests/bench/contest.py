"""One tool on one job, measured by the endpoint that serves it."""

import json
import sys
import tempfile
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from tests.bench.measure import Measured, measure
from tests.support.endpoint import Endpoint
from tests.support.product import ROOT, command, table
from tests.support.rides import Ride, is_right, write_rides
from toqb_ray.corpora.files import read_all
from toqb_ray.tasks.dialogues.template import PAPER_TEMPLATE, compile_template
from toqb_ray.tasks.preprocess import as_text

PEERS = {
    "Curator": (ROOT / ".peers/curator/bin/python", "bespoke"),
    "Ray Data": (ROOT / ".peers/ray-data/bin/python", "ray_data"),
    "Plain script": (sys.executable, "plain"),
}
_PACKAGES = {"Curator": "bespokelabs-curator", "Ray Data": "ray"}


def versions(*names):
    def version(name):
        folders = list(map(str, PEERS[name][0].parents[1].glob("lib/*/site-packages")))
        return next(iter(distributions(name=_PACKAGES[name], path=folders))).version

    return " ".join(f"{name} is version {version(name)}." for name in names)


@dataclass
class Run:
    endpoint: Endpoint
    measured: Measured
    right: int
    """For toqb, right queries published. For a peer, dialogues with a right query among their candidates."""

    @property
    def calls(self):
        return [call for call in self.endpoint.calls if call.ride or call.is_ruling]

    @property
    def window(self):
        """Seconds from the first dialogue's request to the last answer."""
        return max(call.at + call.latency for call in self.calls) - self.calls[0].at

    @property
    def refused(self):
        return self.endpoint.statuses[429]


def ours(rides, flags=(), **endpoint):
    with tempfile.TemporaryDirectory() as folder, Endpoint(keeps_bodies=False, **endpoint) as server:
        source, output = write_rides(Path(folder, "rides.json"), rides), Path(folder, "out")
        job = ["--domain", "taxi_single", "--input", source, "--output", output, "--base-url", server.url]
        measured = measure(command("run", *job, "--model", "sim", "--judge", "none", "--personal-data", "keep", *flags))
        right = sum(is_right(*row) for row in table(output, "queries").select("dialogue_id", "query").rows())
    return Run(server, measured, right)


def peer(name, rides, told=None, **endpoint):
    """A peer is handed finished prompts, and its candidates are neither verified nor ranked."""
    with tempfile.TemporaryDirectory() as folder, Endpoint(keeps_bodies=False, **endpoint) as server:
        dialogues = read_all([str(write_rides(Path(folder, "rides.json"), rides))])
        prompts = [compile_template(PAPER_TEMPLATE)(as_text(one.turns, "user_unlabelled")) for one in dialogues]
        output, job_file = Path(folder, "out.jsonl"), Path(folder, "job.json")
        job = {"url": server.url, "output": str(output), "n": 8, "cap": 128, "in_flight": 256, "rpm": None, "tpm": None}
        job_file.write_text(json.dumps(job | (told or {}) | {"prompts": prompts}))
        python, script = PEERS[name]
        measured = measure([python, Path(__file__).with_name("peers") / f"{script}.py", job_file])
        wanted = {query for number in range(rides) for query in Ride.numbered(number).right_queries()}
        right = sum(not wanted.isdisjoint(json.loads(line)) for line in output.read_text().splitlines())
    return Run(server, measured, right)

"""Published queries for a dollar and for a request, beside Curator doing the same work: write, judge, retry."""

import json
import tempfile
from pathlib import Path

from tests.bench.contest import PEERS, ours
from tests.bench.measure import measure, print_table
from tests.support.batches import BatchService
from tests.support.endpoint import Endpoint
from tests.support.rides import Ride, is_right, write_rides
from toqb_ray.corpora.files import read_all
from toqb_ray.llm.prices import BATCH, listed_price
from toqb_ray.llm.request import Reply
from toqb_ray.tasks.domain_files import load_domain
from toqb_ray.tasks.kinds import task_for

RIDES = 1000


def _curator(batch, **served):
    """It is handed toqb's own prompts, with the gold, and asks for one candidate a round."""
    with tempfile.TemporaryDirectory() as folder, Endpoint(keeps_bodies=False, **served) as server:
        task, items = task_for(load_domain("taxi_single")), []
        for number, dialogue in enumerate(read_all([str(write_rides(Path(folder, "rides.json"), RIDES))])):
            prepared, query = task.prepare(dialogue), Ride.numbered(number).right_queries()[0]
            system, case = prepared.ruling_prompt(prepared.check(query, False)).messages
            item = {"id": dialogue.id, "prompt": prepared.prompt().messages[-1].content, "system": system.content}
            items.append(item | {"case": case.content.replace(json.dumps(query), "QUERY")})
        output, job = Path(folder, "out.json"), Path(folder, "job.json")
        settings = {"url": server.url, "output": str(output), "rpm": None, "tpm": None, "in_flight": 256}
        job.write_text(json.dumps(settings | {"items": items, "batch": batch}))
        measure([PEERS["Curator"][0], Path(__file__).with_name("peers") / "bespoke.py", job])
        return server, sum(is_right(*pair) for pair in json.loads(output.read_text()).items())


def _toqb(flags, **served):
    result = ours(RIDES, ["--judge", "sim", *flags], **served)
    return result.endpoint, result.right


def cost():
    price = listed_price("https://api.openai.com/v1", "gpt-4o-mini", "")
    runs = [
        ("Curator", "live", lambda **served: _curator(False, **served)),
        ("Curator", "batches", lambda **served: _curator(True, **served)),
        ("toqb, a case a ruling", "live", lambda **served: _toqb(["--cases-a-ruling", 1], **served)),
        ("toqb", "live", lambda **served: _toqb([], **served)),
        ("toqb", "batches", lambda **served: _toqb(["--batch"], **served)),
    ]

    def row(wrong, tool, way, run):
        server, right = run(wrong=wrong, batches=BatchService())
        in_batches = set(map(id, server.batches.calls))
        usd = sum(
            price.at(BATCH * (id(call) in in_batches)).of(Reply((), call.prompt_tokens, call.completion_tokens))
            for call in server.calls
        )
        figures = f"{len(server.calls) / right:.2f}", f"{sum(call.charged for call in server.calls) / right:,.0f}"
        return f"{wrong:.0%}", tool, way, f"{right:,}", *figures, f"{right / usd:,.0f}"

    headings = ["Wrong", "Tool", "Way", "Right queries", "Requests each", "Tokens of quota each", "Queries a dollar"]
    print_table(
        f"{RIDES:,} dialogues, with a judge", headings, (row(wrong, *run) for wrong in (0, 0.3) for run in runs)
    )

"""Published queries for a dollar and for a request, beside Curator doing the same work: write, judge, retry."""

import json
import tempfile
from functools import partial
from pathlib import Path

from tests.bench.contest import PEERS, ours, versions
from tests.bench.measure import measure
from tests.bench.result import Result, tabulate
from tests.support.batches import BatchService
from tests.support.endpoint import Endpoint
from tests.support.rides import Ride, is_right, write_rides
from toqb_ray.corpora.files import read_all
from toqb_ray.llm.prices import BATCH, listed_price
from toqb_ray.llm.request import Reply
from toqb_ray.tasks.domain_files import load_domain
from toqb_ray.tasks.kinds import task_for

_PRICED_AS, _WRONG = "gpt-4o-mini", 0.3


def _curator(rides, batch, **served):
    """It is handed toqb's own prompts, with the gold, and asks for one candidate a round."""
    with tempfile.TemporaryDirectory() as folder, Endpoint(keeps_bodies=False, **served) as server:
        task, items = task_for(load_domain("taxi_single")), []
        for number, dialogue in enumerate(read_all([str(write_rides(Path(folder, "rides.json"), rides))])):
            prepared, query = task.prepare(dialogue), Ride.numbered(number).right_queries()[0]
            system, case = prepared.ruling_prompt(prepared.check(query, False)).messages
            item = {"id": dialogue.id, "prompt": prepared.prompt().messages[-1].content, "system": system.content}
            items.append(item | {"case": case.content.replace(json.dumps(query), "QUERY")})
        output, job = Path(folder, "out.json"), Path(folder, "job.json")
        settings = {"url": server.url, "output": str(output), "rpm": None, "tpm": None, "in_flight": 256}
        job.write_text(json.dumps(settings | {"items": items, "batch": batch}))
        measure([PEERS["Curator"][0], Path(__file__).with_name("peers") / "bespoke.py", job])
        return server, sum(is_right(*pair) for pair in json.loads(output.read_text()).items())


def _toqb(rides, flags, **served):
    result = ours(rides, ["--judge", "sim", *flags], **served)
    return result.endpoint, result.right


def cost(smoke):
    """What a right query takes, beside Curator doing the same work: writing, judging and retrying.

    Curator is given toqb's prompts, with the gold. toqb has its defaults, and its planted faults count. These are
    counts, so they do not depend on the machine. The dialogues are short, so the judge's instruction is most of a
    ruling. Longer ones gain fewer tokens from sharing it.
    """
    rides, price = 10 if smoke else 1000, listed_price("https://api.openai.com/v1", _PRICED_AS, "")
    runs = {
        ("toqb", "Live"): partial(_toqb, rides, []),
        ("toqb, one case a ruling", "Live"): partial(_toqb, rides, ["--cases-a-ruling", 1]),
        ("Curator", "Live"): partial(_curator, rides, False),
        ("toqb", "In batches"): partial(_toqb, rides, ["--batch"]),
        ("Curator", "In batches"): partial(_curator, rides, True),
    }
    a_query = {}

    def row(wrong, tool, way):
        server, right = runs[tool, way](wrong=wrong, batches=BatchService())
        in_batches = set(map(id, server.batches.calls))
        usd = sum(
            price.at(BATCH * (id(call) in in_batches)).of(Reply((), call.prompt_tokens, call.completion_tokens))
            for call in server.calls
        )
        requests, tokens = len(server.calls) / right, sum(call.charged for call in server.calls) / right
        a_query[wrong, tool, way] = requests, tokens, usd / right
        return f"{wrong:.0%}", tool, way, right, f"{requests:.2f}", round(tokens), round(right / usd)

    def gains(way):
        pairs = zip(a_query[_WRONG, "toqb", way], a_query[_WRONG, "Curator", way], strict=True)
        return [theirs / own for own, theirs in pairs]

    headings = ["Candidates wrong", "Tool", "Way", "Right queries", "Requests a query", "Tokens of quota a query"]
    rows = (row(wrong, *run) for wrong in ([_WRONG] if smoke else [0, _WRONG]) for run in runs)
    table = tabulate(f"{rides:,} dialogues, at {_PRICED_AS}'s listed price", [*headings, "Queries a dollar"], rows)
    a_request, a_token, a_dollar = gains("Live")
    gain = (
        f"With {_WRONG:.0%} wrong, toqb gets {a_request:.1f} times Curator's queries from a request, "
        f"{a_token:.1f} times from a token of quota and {a_dollar:.1f} times from a dollar. "
        f"With both in batches, it gets {gains('In batches')[-1]:.1f} times from a dollar."
    )
    return Result([table], [gain, versions("Curator")], {"wrong": _WRONG, "a_request": a_request, "a_dollar": a_dollar})

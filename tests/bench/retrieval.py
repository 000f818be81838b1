"""What examples do for the embedded model, and how fast they are picked. It needs the real corpora."""

import json
import pickle
import tempfile
import time
from itertools import islice
from pathlib import Path

from tests.bench.result import Result, tabulate
from tests.support.endpoint import Endpoint
from tests.support.product import CORPORA, table, toqb
from tests.support.replay import Replay
from toqb_ray.analysis.intervals import Estimate, Proportion, paired_p
from toqb_ray.corpora.files import read_all
from toqb_ray.retrieval.pool import Pool
from toqb_ray.retrieval.settings import Retrieval
from toqb_ray.retrieval.shots import Shot

TAXIS = ["--domain", "taxi_single", "--input", CORPORA / "multiwoz22", "--personal-data", "keep"]


def choices(pool):
    return {
        "None": ["--retrieval", "none"],
        "Random": ["--examples", pool, "--retrieval", "random"],
        "Retrieved": ["--examples", pool],
        "The domain's own": [],
    }


def done(*arguments):
    result = toqb(*arguments, timeout=None)
    assert result.returncode == 0, result.stderr
    return result.stdout


def examples(smoke):
    """How often the embedded model's one candidate passes the rules, by the examples in its prompt.

    The dialogues are MultiWOZ 2.2's (Budzianowski et al. 2018; Zang et al. 2020). The pool is the queries published
    with the ToQB paper (Yim 2024) that pass the checks. The rules know this corpus, so compare the rows with each other
    only. The test is paired by dialogue, and on so few it finds only large differences. A larger model may rank these
    otherwise, and the other ways of retrieving have not been compared.
    """
    count = 2 if smoke else 30

    def row(name, flags):
        with tempfile.TemporaryDirectory() as output:
            done("run", *TAXIS, "--output", output, "--limit", count, "--candidates", 1, "--retries", 0, *flags)
            passed[name] = set(table(output, "queries")["id"])
        return name, Proportion.of(len(passed[name]), count)

    passed = {}
    rows = [row(*choice) for choice in choices(CORPORA / "toqb-2023/aligned_taxi_single.jsonl").items()]
    best = passed["Retrieved"]
    p_values = [f"{paired_p(len(best - one), len(one - best)):.2g}" for one in passed.values()]
    rows = [(*one, p) for one, p in zip(rows, p_values, strict=True)]
    caption = f"{count} `taxi_single` dialogues, with 95% intervals"
    return Result([tabulate(caption, ["Examples", "Yield", "p, against retrieved"], rows)])


def examples_for_slots(smoke):
    """How well the embedded model finds the slots of a query in `toqb eval`, by the examples in its prompt.

    The queries are those published with the ToQB paper (Yim 2024) that pass the checks, and the pool is others of them.
    """
    count, cap = 1 if smoke else 100, 80

    def row(name, flags):
        scores = json.loads(done("eval", output, *limits, "--json", *flags))["taxi_single"]
        assert scores["count"] == count
        figures = (Estimate(scores[key], *scores["intervals"][key]) for key in ("slot_f1", "joint_goal_accuracy"))
        return name, *figures, scores["unanswered"]

    with tempfile.TemporaryDirectory() as folder, Endpoint(write=Replay([CORPORA / "multiwoz22"])) as endpoint:
        output, pool = Path(folder, "out"), Path(folder, "pool")
        replay = [*TAXIS, "--base-url", endpoint.url, "--model", "replay", "--judge", "none", "--retries", 0]
        done("run", *replay, "--output", output, "--limit", max(2 * count, 10))
        done("run", *replay, "--output", pool)
        limits = ["--limit", count, "--max-output-tokens", cap]
        rows = (row(*choice) for choice in choices(pool).items())
        caption = f"{count} queries, with answers capped at {cap} tokens and 95% intervals"
        return Result([tabulate(caption, ["Examples", "Slot F1", "Joint goal", "Unreadable"], rows)])


def picking(smoke):
    """The CPU time that picking examples takes, on dialogues of SGD (Rastogi et al. 2020)."""
    size, asked = (100, 10) if smoke else (10_000, 2000)
    dialogues = list(islice(read_all([str(CORPORA / "sgd")]), size + asked))
    names = [sorted({slot.name for turn in one.turns for slot in turn.slots}) for one in dialogues]
    shots = [
        Shot(one.turns, tuple((name, "") for name in slots), "", one.id, one.services)
        for one, slots in zip(dialogues[:size], names, strict=False)
    ]

    def row(method):
        began = time.process_time()
        pool = pickle.loads(pickle.dumps(Pool(shots, Retrieval(method=method), "sgd")))
        built = time.process_time()
        for one, slots in zip(dialogues[size:], names[size:], strict=True):
            pool.choose(one, slots)
        return f"`{method}`", f"{built - began:.1f}", f"{1000 * (time.process_time() - built) / asked:.2f}"

    rows = map(row, ["weighted", "plain", "utterance_wise", "random"])
    return Result([tabulate(f"A pool of {size:,}", ["Method", "Seconds to index", "ms an item"], rows)])

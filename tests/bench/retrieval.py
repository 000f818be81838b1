"""What examples do for the embedded model, and how fast they are picked. It needs the real corpora."""

import json
import pickle
import tempfile
import time
from pathlib import Path

from tests.bench.measure import print_table
from tests.support.endpoint import Endpoint
from tests.support.product import CORPORA, table, toqb
from tests.support.replay import Replay
from toqb_ray.analysis.intervals import Estimate, Proportion, paired_p
from toqb_ray.corpora.files import read_all
from toqb_ray.retrieval.pool import Pool
from toqb_ray.retrieval.settings import Retrieval
from toqb_ray.retrieval.shots import Shot

DIALOGUES = 100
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


def examples_for_generating():
    def row(name, flags):
        with tempfile.TemporaryDirectory() as output:
            done("run", *TAXIS, "--output", output, "--limit", DIALOGUES, "--candidates", 1, "--retries", 0, *flags)
            passed[name] = set(table(output, "queries")["id"])
        return name, Proportion.of(len(passed[name]), DIALOGUES)

    passed = {}
    rows = [row(*choice) for choice in choices(CORPORA / "toqb-2023/aligned_taxi_single.jsonl").items()]
    best = passed["Retrieved"]
    p_values = [f"{paired_p(len(best - one), len(one - best)):.2g}" for one in passed.values()]
    rows = [(*one, p) for one, p in zip(rows, p_values, strict=True)]
    print_table("One candidate a dialogue", ["Examples", "Yield", "p, against retrieved"], rows)


def examples_for_understanding():
    def row(name, flags):
        scores = json.loads(done("eval", output, *limits, "--json", *flags))["taxi_single"]
        assert scores["count"] == DIALOGUES
        figures = (Estimate(scores[key], *scores["intervals"][key]) for key in ("slot_f1", "joint_goal_accuracy"))
        return name, *figures, scores["unanswered"]

    with tempfile.TemporaryDirectory() as folder, Endpoint(write=Replay([CORPORA / "multiwoz22"])) as endpoint:
        output, pool = Path(folder, "out"), Path(folder, "pool")
        replay = [*TAXIS, "--base-url", endpoint.url, "--model", "replay", "--judge", "none", "--retries", 0]
        done("run", *replay, "--output", output, "--limit", 2 * DIALOGUES)
        done("run", *replay, "--output", pool)
        limits = ["--limit", DIALOGUES, "--max-output-tokens", 80]
        rows = (row(*choice) for choice in choices(pool).items())
        print_table("The published queries", ["Examples", "Slot F1", "Joint goal", "Unreadable"], rows)


def picking():
    dialogues = list(read_all([str(CORPORA / "sgd")]))
    names = [sorted({slot.name for turn in one.turns for slot in turn.slots}) for one in dialogues]
    shots = [
        Shot(one.turns, tuple((name, "") for name in slots), "", one.id, one.services)
        for one, slots in zip(dialogues[:10_000], names, strict=False)
    ]

    def row(method):
        began = time.process_time()
        pool = pickle.loads(pickle.dumps(Pool(shots, Retrieval(method=method), "sgd")))
        built = time.process_time()
        for one, slots in zip(dialogues[-2000:], names[-2000:], strict=True):
            pool.choose(one, slots)
        return method, f"{built - began:.1f}", f"{(time.process_time() - built) / 2:.2f}"

    rows = map(row, ["weighted", "plain", "utterance_wise", "random"])
    print_table("A pool of 10,000 SGD dialogues", ["Method", "Seconds to index", "ms an item"], rows)

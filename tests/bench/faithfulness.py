"""How many right queries `verify` keeps, and how many wrong ones it catches.

The labels are SET.jsonl files whose rows have `dialogue_id`, `query` and `faithful`. They are in `labelled/`, or in the
folder that TOQB_BENCH_LABELS names. Whoever changes the rules or the prompts must not read those in `labelled/`.
"""

import contextlib
import io
import json
import os
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from unittest.mock import patch

import toqb_ray
from tests.bench.recorded import recorded_model
from tests.bench.result import Incomplete, Result, share, tabulate
from tests.support.product import CORPORA
from toqb_ray.cli.main import main as toqb
from toqb_ray.corpora.files import read_all
from toqb_ray.engine.driver.judge_check import JudgeCheck
from toqb_ray.tasks.domain_files import built_in_domains, load_domain

INPUTS = {
    "taxi_single": "multiwoz22",
    "taxi_multi": "multiwoz22",
    "food": "taskmaster2/food-ordering.json",
    "sgd_test": "sgd-test-sample",
    "sgd_dev": "sgd/dev",
    "abcd": "chats/abcd.jsonl",
    "star": "chats/star.jsonl",
    "tm3": "chats/tm3.jsonl",
}
TITLES = {
    "taxi_single": "MultiWOZ 2.2, `taxi_single`",
    "taxi_multi": "MultiWOZ 2.2, `taxi_multi`",
    "food": "Taskmaster-2, `food`",
    "sgd_test": "SGD, built-in domains",
    "sgd_dev": "SGD, several services each",
    "abcd": "ABCD",
    "star": "STAR",
    "tm3": "Taskmaster-3",
}


def labelled_sets(smoke):
    folder = Path(os.environ.get("TOQB_BENCH_LABELS") or Path(__file__).with_name("labelled"))
    files = {name: path for name in INPUTS if (path := folder / f"{name}.jsonl").exists()}
    if not files:
        raise Incomplete(f"{folder} has no labels.")
    limit = 6 if smoke else None
    return {name: list(map(json.loads, path.read_bytes().splitlines()))[:limit] for name, path in files.items()}


def drafted(name, folder, judge):
    """As `toqb domain new` leaves it. None until the recording has the model's tools."""
    asks = ["--model", judge["model"], "--base-url", judge["base_url"]] if judge else []
    options = ["--service", "*"] if name == "sgd_dev" else asks
    command = ["domain", "new", name, "--input", str(CORPORA / INPUTS[name]), "--personal-data", "keep", *options]
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        return Path(folder) / f"{name}.yaml" if toqb(command) == 0 else None


def by_domain(name, rows, folder, judge):
    if name != "sgd_test":
        return {name if name in built_in_domains() else drafted(name, folder, judge): rows}
    services = {dialogue.id: dialogue.services for dialogue in read_all([str(CORPORA / INPUTS[name])])}
    domains = [one for one in map(load_domain, built_in_domains()) if one.corpus == "sgd"]
    groups = defaultdict(list)
    for row in rows:
        groups[next(one.name for one in domains if one.select.takes(services[row["dialogue_id"]]))].append(row)
    return groups


def measure(name, rows, judge=None):
    """Each row with its ruling."""
    with tempfile.TemporaryDirectory() as folder:
        source = CORPORA / INPUTS[name]
        for domain, own in by_domain(name, rows, folder, judge).items():
            if domain:
                yield from zip(
                    own, toqb_ray.verify(domain, source, own, personal_data="keep", **judge or {}), strict=True
                )


def tally(ruled):
    counts = Counter()
    for row, ruling in ruled:
        side = "right" if row["faithful"] else "wrong"
        counts[side] += 1
        counts[side, "agreed"] += ruling.ok == row["faithful"]
        counts[side, "certain"] += any(fault.certain for fault in ruling.faults)
        counts["unjudged"] += any(fault.kind == "unjudged" for fault in ruling.faults)
    return counts


def accuracy(smoke):
    """How many right queries for real dialogues are kept, and how many wrong ones are caught.

    The queries are model-written and model-labelled, without sight of the rules or the prompts, and neither was
    developed on them. Cases on which readers could differ are left out. The dialogues are from MultiWOZ 2.2
    (Budzianowski et al. 2018; Zang et al. 2020), Taskmaster (Byrne et al.), SGD (Rastogi et al. 2020), ABCD (Chen et
    al. 2021) and STAR (Mosig et al. 2020). ABCD, STAR and Taskmaster-3 are bare chats. They, and SGD with several
    services, have the domain that `toqb domain new` drafts, unedited. With a judge, the model also drafts the chats'
    tools.

    The judge is a strong model's recorded answers, each from its request's text alone, though it read many requests at
    a sitting. Queries, labels and rulings are of one model family, so the figures with a judge are a ceiling, and a
    weaker judge will do worse. The gold that it corrects is not compared. One row has too few queries to rank it
    against another.
    """
    sets, cases = labelled_sets(smoke), 5
    planted = patch.object(JudgeCheck, "of", autospec=True, side_effect=JudgeCheck.of)
    with recorded_model(smoke, whole_groups=True) as model, planted as spy:
        judge = model | {"cases_a_ruling": cases}
        judged = {name: tally(measure(name, rows, judge)) for name, rows in sets.items()}
    trials = [JudgeCheck.of(*call.args) for call in spy.call_args_list]
    alone = {name: tally(measure(name, rows)) for name, rows in sets.items()}
    for name, counts in () if smoke else (*judged.items(), *alone.items()):
        if counts["right"] + counts["wrong"] != len(sets[name]):
            raise Incomplete(f"No domain could be drafted for {name}.")

    def cells(*tallies, what="agreed"):
        return [share(counts[side, what], counts[side]) for counts in tallies for side in ("right", "wrong")]

    total, total_alone = (sum(counts.values(), Counter()) for counts in (judged, alone))
    rows = [*([TITLES[name], *cells(judged[name], alone[name])] for name in sets), ["All", *cells(total, total_alone)]]
    headings = ["Dialogues", "With a judge: right kept", "Wrong caught", "With none: right kept", "Wrong caught"]
    in_right, in_wrong = cells(total_alone, what="certain")
    caught = share(sum(one.caught for one in trials), sum(one.planted for one in trials))
    sentences = [
        f"Of the wrong queries, the rules alone were certain of a fault in {in_wrong}, and of the right in {in_right}.",
        f"Of the faults planted for the judge, it caught {caught}.",
    ]
    if total["unjudged"]:
        sentences.append(f"Queries that got no ruling count as rejected: {total['unjudged']:,} of them.")
    headline = {side: total[side] for side in ("right", "wrong")}
    headline |= {"kept": total["right", "agreed"], "caught": total["wrong", "agreed"]}
    return Result([tabulate(f"`toqb verify`, with {cases} cases a ruling", headings, rows)], sentences, headline)

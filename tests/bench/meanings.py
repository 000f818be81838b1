"""How many right texts the checks on meanings keep, and how many wrong ones they catch."""

import random
import re
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path

import yaml

from tests.bench.result import Result, share, tabulate
from tests.support.product import CORPORA
from toqb_ray.corpora.files import read_all
from toqb_ray.corpora.meanings import Meaning, parse_meaning
from toqb_ray.tasks.domain_files import load_domain
from toqb_ray.tasks.kinds import task_for

LISTS = ("genres", "platforms")
OPPOSITE = {"yes": "no", "no": "yes"}


def changes(name, value, others, rng):
    """Each kind of change to one attribute, with the new value. None removes the attribute."""
    if name in LISTS:
        members = value.split(", ")
        new, at = rng.choice([one for one in others if one not in members]), rng.randrange(len(members))
        yield f"{name}: one replaced", ", ".join([*members[:at], new, *members[at + 1 :]])
        yield f"{name}: one added", ", ".join([*members, new])
        yield f"{name}: one dropped", ", ".join(members[:at] + members[at + 1 :]) or None
    elif name in ("name", "developer"):
        yield f"{name}: another", rng.choice([one for one in others if one != value])
        yield f"{name}: dropped", None
        if name == "name":
            sequel = re.sub(r"\d+", lambda number: str(int(number[0]) + 1), value, count=1)
            yield "name: a sequel", sequel if sequel != value else f"{value} 2"
            if (series := re.sub(r":.*| (\d+|[IVX]+)$", "", value)) != value:
                yield "name: its series", series
    elif name == "release_year":
        yield "release_year: off by one", str(int(value) + rng.choice((-1, 1)))
    elif value in OPPOSITE:
        yield "yes and no: exchanged", OPPOSITE[value]


def measure(path, limit=None):
    """For the references and for each kind of change, how many verdicts were right, and of how many.

    The two `certain faults` rows count the verdicts that no judge could overrule.
    """
    task, rng = task_for(load_domain("viggo")), random.Random(0)
    records = [(record, parse_meaning(record.turns[0].text)) for record in read_all([str(path)])]
    values = defaultdict(set)
    for name, value in (pair for _, meaning in records for pair in meaning.attributes if pair[1]):
        values[name].update(value.split(", ") if name in LISTS else [value])
    right, total = Counter(), Counter()

    def judge(kind, meaning, texts, faithful):
        prepared = task.prepare(meaning.record())
        for text in texts:
            verdict = prepared.check(text, False)
            total[kind] += 1
            right[kind] += verdict.ok == faithful
            certain = "certain faults in " + ("references" if faithful else "changed meanings")
            total[certain] += 1
            right[certain] += verdict.refuted
            if verdict.ok and faithful:
                yield text

    for record, meaning in islice(records, limit):
        kept = list(judge("references kept", meaning, record.references, True))
        for name, value in (pair for pair in meaning.attributes if pair[1]):
            for kind, new in changes(name, value, sorted(values[name]), rng):
                changed = dict(meaning.attributes) | {name: new}
                attributes = tuple(pair for pair in changed.items() if pair[1] is not None)
                list(judge(kind, Meaning(meaning.act, attributes), kept, False))
    return {kind: (right[kind], total[kind]) for kind in sorted(total)}


def measure_requests(path):
    """The same for right and wrong requests by domain and meaning, as tests/checks/meanings has them."""
    right, total = Counter(), Counter()
    for domain, meanings in yaml.safe_load(Path(path).read_bytes()).items():
        task = task_for(load_domain(domain))
        for meaning, labelled in meanings.items():
            prepared = task.prepare(parse_meaning(meaning).record())
            for label, text in ((label, text) for label, texts in labelled.items() for text in texts.splitlines()):
                verdict = prepared.check(text, False)
                total[label] += 1
                right[label] += verdict.ok == (label == "right")
                total[f"certain faults in {label}"] += 1
                right[f"certain faults in {label}"] += verdict.refuted
    return {label: (right[label], total[label]) for label in sorted(total)}


def meanings(smoke):
    """How many right texts the rules for meanings keep, and how many wrong ones they catch, with no judge.

    The right texts are the crowd-written references of ViGGO's validation set (Juraska et al. 2019). The rules were
    developed on its training set, and list no games or developers. Each kept reference is then checked against changed
    meanings, with values from the same file. The rules misread a negation that follows its subject ("Linux is not
    supported"), and an opinion's ("I can't stand multiplayer"). No model has been measured as a judge of this task, and
    the built-in schemas have no unseen data.
    """
    counts = measure(CORPORA / "viggo/valid.csv", 10 if smoke else None)
    kept, refuted, certain = (
        share(*counts.pop(name))
        for name in ("references kept", "certain faults in references", "certain faults in changed meanings")
    )
    rows = ((kind.replace("_", " ").capitalize(), share(*count)) for kind, count in counts.items())
    sentences = [
        f"Of the references, the rules keep {kept}, and find a certain fault in {refuted}.",
        f"Of the changed meanings, {certain} have a certain fault. With a judge, the rest are the judge's to catch.",
    ]
    return Result([tabulate("ViGGO", ["Change to the meaning", "Caught"], rows)], sentences)

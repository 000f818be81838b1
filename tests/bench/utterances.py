"""How many right descriptions of single utterances the checks keep, and how many wrong ones they catch."""

import random
import re
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import yaml

from tests.bench.result import Result, share, tabulate
from tests.support.product import CORPORA
from toqb_ray.corpora.files import read_all
from toqb_ray.language.rouge import rouge
from toqb_ray.tasks.domain_files import load_domain
from toqb_ray.tasks.kinds import task_for
from toqb_ray.tasks.task import Skip

ENGLISH = ["multiwoz22-mixed", "sgd/dev/dialogues_001.json", "taskmaster2/samples"]
# The changes are made on the text alone, so that they do not share the checks' blind spots.
PLACES = ["札幌", "松本", "尾道", "別府", "熱海", "金沢", "さくら亭", "ヒルトン"]
DENIED = {
    "たい。": "たくない。",
    "ほしい。": "ほしくない。",
    "良い。": "良くない。",
    "する。": "しない。",
    "だ。": "ではない。",
}
AFFIRMED = {
    "たくない": "たい",
    "くない": "い",
    "しない": "する",
    "いない": "いる",
    "はない": "はある",
    "は無い": "はある",
}
AFFIRMED |= {
    "がない": "がある",
    "が無い": "がある",
    "不要": "必要",
    "いらない": "いる",
    "ではない": "だ",
    "なし": "あり",
}


def changed_number(text, rng):
    if numbers := list(re.finditer(r"\d+", text)):
        at = rng.choice(numbers)
        return f"{text[: at.start()]}{int(at[0]) + rng.randint(1, 3)}{text[at.end() :]}"
    return None


def replaced(table):
    def change(text, rng):
        old = max((old for old in table if old in text), key=len, default=None)
        return old and text.replace(old, table[old], 1)

    return change


def dangling(text, rng):
    """All that comes before the last particle becomes それ."""
    match = re.fullmatch(r"[^。]{4,}([がをで](?:良い|探してほしい|希望する)。)", text)
    return match and f"それ{match[1]}"


CHANGES = {
    "changed number": changed_number,
    "dropped negation": replaced(AFFIRMED),
    "added negation": replaced(DENIED),
    "added name": lambda text, rng: f"{rng.choice(PLACES)}の{text}",
    "dangling reference": dangling,
}


def asdc_sources(splits, context=1):
    task = task_for(load_domain("asdc").model_copy(update={"context": context}))
    records = [record for record in read_all([str(CORPORA / "asdc")]) if record.split in splits]
    return task, [source for *_, source in task.selected(records) if source.references]


def copy_baseline(splits):
    scores = [rouge(source.turns[-1].text, source.references) for source in asdc_sources(splits)[1]]
    return {name: fmean(score[name] for score in scores) for name in scores[0]}


def asdc_outcomes(splits, context=1, limit=None):
    """By row of the table, whether each case came out right. Only gold that is kept is changed."""
    rng, outcomes = random.Random(0), defaultdict(list)
    task, sources = asdc_sources(splits, context)
    for source in sources[:limit]:
        prepared, gold = task.prepare(source), source.references[0]
        verdict = None if isinstance(prepared, Skip) else prepared.checklist.check(gold)
        kept = bool(verdict and verdict.ok)
        outcomes["not skipped"].append(not isinstance(prepared, Skip))
        outcomes["gold kept"].append(kept)
        outcomes["gold, no certain fault"].append(not (verdict and verdict.refuted))
        for name, change in CHANGES.items() if kept else ():
            if wrong := change(gold, rng):
                outcomes[name].append(not prepared.checklist.check(wrong).ok)
    return outcomes


def english_outcomes(part):
    """Model-written descriptions of real sentences. The checks have seen them, so they pin and do not measure."""
    cases = yaml.safe_load(Path(__file__).with_name("descriptions.yaml").read_text())[part]
    task, outcomes = task_for(load_domain("utterances")), defaultdict(list)
    sources = {name: one for _, name, one in task.selected(list(read_all([str(CORPORA / name) for name in ENGLISH])))}
    for item, (right, *wrongs) in cases.items():
        prepared = task.prepare(sources[item])
        for name, text in [("right kept", right), *(next(iter(wrong.items())) for wrong in wrongs)]:
            faults = (prepared.reason,) if isinstance(prepared, Skip) else prepared.check(text, False).faults
            outcomes[name].append(bool(faults) != (text is right))
            if text is right and not isinstance(prepared, Skip):
                outcomes["right, no certain fault"].append(not any(fault.certain for fault in faults))
    return outcomes


def utterances(smoke):
    """How many right descriptions of single utterances the rules keep, and how many wrong ones they catch.

    There is no judge. The right ones are the gold of ASDC (Hayashibe 2022), in Japanese. The rules were developed on
    its train split. The wrong ones are made from those kept by fixed substitutions, which are cruder than a model's
    mistakes. Gold is lost where it draws on turns beyond the context or leaves part of the sentence out, and small talk
    is skipped. No model has been measured as a judge of this task, and English has no unseen data.

    ROUGE here is on the corrected corpus, with Sudachi's short units. ASDC's paper used SumEval on an earlier version,
    so its figures differ a little.
    """
    contexts = {"Default context": 1, "With `context: 100`": 100}
    columns = [asdc_outcomes(["dev", "test"], turns, 30 if smoke else None) for turns in contexts.values()]
    titles = {"not skipped": "Not skipped", "gold kept": "Gold kept", "gold, no certain fault": "No certain fault"}
    titles |= {name: f"Caught: {name}" for name in CHANGES}
    rows = ([title, *(share(sum(one[name]), len(one[name])) for one in columns)] for name, title in titles.items())
    table = tabulate("ASDC's dev and test splits", ["", *contexts], rows)
    means = (f"{name.upper().replace('_', '-')} {mean:.3f}" for name, mean in copy_baseline(["test"]).items())
    return Result([table], [f"Copying the sentence scores {', '.join(means)} on the test split."])

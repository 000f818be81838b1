"""`python -m tests.bench.utterances [SPLIT...]` prints the figures of docs/utterances.md."""

import random
import re
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import yaml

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


def asdc_outcomes(splits, context=1):
    """By row of the table, whether each case came out right. Only gold that is kept is changed."""
    rng, outcomes = random.Random(0), defaultdict(list)
    task, sources = asdc_sources(splits, context)
    for source in sources:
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


def english_outcomes(part, note=lambda *_: None):
    """Model-written descriptions of real sentences. The checks were developed on `tuning`, and not on `held_out`."""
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
            if not outcomes[name][-1]:
                note(name, sources[item].turns[-1].text, text, faults)
    return outcomes


def show(title, outcomes):
    print(f"\n{title}")
    for name, rights in outcomes.items():
        print(f"  {name:<24}{fmean(rights):>7.1%} of {len(rights):,}")


if __name__ == "__main__":
    chosen = sys.argv[1:] or ["dev", "test"]
    print("Copying the source:", {name: round(mean, 3) for name, mean in copy_baseline(chosen[-1:]).items()})
    for turns in (1, 100):
        show(f"ASDC {' and '.join(chosen)}, context {turns}", asdc_outcomes(chosen, turns))
    for part in ("tuning", "held_out"):
        show(f"English, {part}", english_outcomes(part))

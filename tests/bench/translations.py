"""How many right translations the rules refute, which no judge can then approve.

    python -m tests.bench.translations XSID_FOLDER LANGUAGE... [--misses]

The folder is one of github.com/mainlp/xsid, whose authors had English queries translated by people. Each English query
stands for a dialogue of one turn, and for its plain query.
"""

import argparse
import re
from pathlib import Path

from tests.support.dialogues import prepared, task_with
from toqb_ray.checks.variants import Variant
from toqb_ray.checks.verdict import Verdict
from toqb_ray.tasks.variants.prepared import PreparedVariant


def pairs_in(folder, language):
    found = re.findall(r"^# text-en: (.*)\n# text: (.*)$", (folder / f"{language}.test.conll").read_text(), re.M)
    # These two come cut into words.
    joiner = "" if language in ("ja", "zh") else " "
    return [(english, re.sub(r" (?![A-Za-z])|(?<![A-Za-z]) ", joiner, text)) for english, text in dict(found).items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("languages", nargs="+")
    parser.add_argument("--misses", action="store_true")
    options, task = parser.parse_args(), task_with()
    for language in options.languages:
        pairs, refuted = pairs_in(options.folder, language), {"by verify": 0, "as a variant": 0}
        for english, text in pairs:
            item = prepared(task, f"U: {english}")
            variant = PreparedVariant(Variant(language, "language", ""), item, Verdict(english))
            for way, verdict in zip(refuted, (item.check(text), variant.check(text)), strict=True):
                refuted[way] += verdict.refuted
                if verdict.refuted and options.misses:
                    print(f"  {way}: {english} | {text} | {verdict.faults[0].detail}")
        print(f"{language}: of {len(pairs)}, refuted", ", ".join(f"{way} {count}" for way, count in refuted.items()))


if __name__ == "__main__":
    main()

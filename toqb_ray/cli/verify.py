"""`toqb verify`."""

import sys
from argparse import Namespace
from collections import Counter, defaultdict
from statistics import fmean

from toqb_ray.api import verify as judge
from toqb_ray.cli.main import BAD_USAGE
from toqb_ray.cli.terminal import print_json, say, warn


def verify(options: Namespace) -> int:
    kinds: Counter[str] = Counter()
    measures: dict[str, list[float]] = defaultdict(list)
    rows = passed = 0
    for ruling in judge(options.domain, options.input, options.queries, note=warn):
        print_json(ruling)
        kinds.update({fault.kind for fault in ruling.faults})
        rows, passed = rows + 1, passed + ruling.ok
        for name, value in ruling.measures.items():
            measures[name].append(value)
    sys.stdout.flush()
    say(f"{passed:,} of {rows:,} queries pass.")
    for kind, count in kinds.most_common():
        say(f"  {kind:<20}{count:>8,}")
    for name, values in measures.items():
        say(f"  {name:<20}{fmean(values):>8.3f}  mean of {len(values):,}")
    if kinds["unjudged"]:
        say(f"Error: {kinds['unjudged']:,} rows could not be judged. Their lines say why.", "red")
        return BAD_USAGE
    return 0

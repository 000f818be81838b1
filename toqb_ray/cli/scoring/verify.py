"""`toqb verify`."""

import sys
from argparse import Namespace
from collections import Counter, defaultdict
from statistics import fmean

from toqb_ray.analysis.trust import trust
from toqb_ray.cli.flags import given_flags
from toqb_ray.cli.main import BAD_USAGE, STOPPED_EARLY
from toqb_ray.cli.terminal import print_json, say, warn
from toqb_ray.engine.commands.verify import Verification
from toqb_ray.engine.progress import Logged
from toqb_ray.llm.spend import spend_line


def verify(options: Namespace) -> int:
    given = given_flags(options) | {"input": None}
    verification = Verification(options.domain, options.input or (), options.queries or None, given, Logged(warn))
    kinds: Counter[str] = Counter()
    measures: dict[str, list[float]] = defaultdict(list)
    rows = passed = 0
    for ruling in verification:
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
    say(trust(verification.planted))
    if options.model:
        kept = f"kept in {options.output}" if options.output else "not kept: give --output to keep them"
        say(f"This cost {spend_line(verification.spend)}. The rulings are {kept}.")
    if verification.stopped:
        warn(f"Stopped: {verification.stopped}")
        return STOPPED_EARLY
    if kinds["unjudged"]:
        say(f"Error: {kinds['unjudged']:,} rows could not be judged. Their lines say why.", "red")
        return BAD_USAGE
    return 0

"""`toqb verify`."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator

from toqb_ray.cli.main import BAD_USAGE
from toqb_ray.cli.terminal import print_json, say
from toqb_ray.corpora.dialogue import Record
from toqb_ray.corpora.files import read_parts
from toqb_ray.corpora.rows import read_rows
from toqb_ray.tasks.audit import COLUMNS, audit, named_dialogue
from toqb_ray.tasks.domain_files import fetched_input, load_domain
from toqb_ray.tasks.summarise import Summarise


def verify(options: Namespace) -> int:
    task = Summarise(load_domain(options.domain))
    rows = read_rows(options.queries, COLUMNS)
    kinds: Counter[str] = Counter()
    passed = 0
    for row, verdict in zip(
        rows, audit(task, _records(options.input or fetched_input([task.domain]), task), rows), strict=True
    ):
        line = {
            "dialogue_id": named_dialogue(row),
            "query": row.get("query"),
            "ok": verdict.ok,
            "faults": verdict.faults,
        }
        print_json(line)
        kinds.update({fault.kind: 1 for fault in verdict.faults})
        passed += verdict.ok
    sys.stdout.flush()
    say(f"{passed:,} of {len(rows):,} queries pass.")
    for kind, count in kinds.most_common():
        say(f"  {kind:<14}{count:>8,}")
    if kinds["unjudged"]:
        say(f"Error: {kinds['unjudged']:,} rows could not be judged. Their lines say why.", "red")
        return BAD_USAGE
    return 0


def _records(paths: list[str], task: Summarise) -> Iterator[Record]:
    for part in read_parts(paths, task.layout):
        if part.notice:
            say(part.notice, "yellow")
        yield from part.read()

"""`toqb run`."""

import os
import shlex
from argparse import Namespace

from toqb_ray.cli.display import Display, checks_lines, outcome_table
from toqb_ray.cli.flags import settings_from
from toqb_ray.cli.main import FELL_SHORT, INTERRUPTED, STOPPED_EARLY
from toqb_ray.cli.terminal import messages, say, warn
from toqb_ray.engine.cluster.submit import SUBMITTED, check_submitted
from toqb_ray.engine.progress import Summary
from toqb_ray.engine.run import run as run_job
from toqb_ray.llm.spend import ledger_line, spend_line
from toqb_ray.store.layout import REPORT


def run(options: Namespace) -> int:
    try:
        settings = settings_from(options)
        check_submitted(settings)
        with Display() as display:
            summary = run_job(settings, display)
    except KeyboardInterrupt:
        warn(f"Interrupted. {how_to_continue(options)}")
        return INTERRUPTED
    if published := [name for name in summary.domains if name in summary.manifest.domains]:
        messages.print(outcome_table(summary.manifest, published))
        for line in checks_lines(summary.manifest, published):
            say(line)
    say(f"This run: {spend_line(summary.spend)}. The output so far: {ledger_line(summary.manifest.ledger)}.")
    if summary.complete:
        say(f"Done. The tables are in {summary.output}, with a report: {summary.output}/{REPORT}", "green")
        return 0
    return stopped_early(summary, options)


def stopped_early(summary: Summary, options: Namespace) -> int:
    left = f"{summary.to_retry:,} items are left." if summary.to_retry else ""
    why = "Interrupted." if summary.interrupted else summary.stopped and f"Stopped: {summary.stopped}"
    warn(" ".join(filter(None, [why, left, "" if summary.obstacle else how_to_continue(options)])))
    return INTERRUPTED if summary.interrupted else FELL_SHORT if summary.obstacle == "target" else STOPPED_EARLY


def how_to_continue(options: Namespace, *more_flags: str) -> str:
    if SUBMITTED in os.environ:
        return ""  # the submitter knows the command
    return f"To continue, run:\n  {shlex.join(['toqb', *options.arguments, *more_flags])}"

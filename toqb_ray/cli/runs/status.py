"""`toqb status`."""

import time
from argparse import Namespace

from toqb_ray.cli.display import checks_lines, done_line, outcome_table, status_line
from toqb_ray.cli.terminal import duration, print_json, results, show
from toqb_ray.engine.commands.status import read_status
from toqb_ray.llm.spend import ledger_line
from toqb_ray.store.journal import ledger_of
from toqb_ray.store.objects.locations import open_store


def status(options: Namespace) -> None:
    found = read_status(options.output)
    manifest = found.manifest
    ledger = ledger_of(open_store(options.output), manifest)
    if options.json:
        counts = {name: domain.plain for name, domain in manifest.domains.items()}
        variants = {name: domain.variants for name, domain in manifest.domains.items() if domain.variants}
        waiting = {name: domain.waiting for name, domain in manifest.domains.items()}
        state = {"state": found.state, "progress": found.progress, "domains": counts, "waiting": waiting}
        spent = {"spend": ledger.spend, "presumed": ledger.presumed}
        print_json(state | spent | ({"variants": variants} if variants else {}))
        return
    if beat := found.beat:
        show(
            f"{found.state}: process {beat.pid} on {beat.host}, heard {duration(max(0, time.time() - beat.time))} ago",
            "bold",
        )
    else:
        show(f"{found.state}: last published {manifest.updated}", "bold")
    if found.progress:
        for line in filter(None, [done_line(found.progress), status_line(found.progress), found.progress.trouble]):
            show(line)
    if manifest.domains:
        results.print(outcome_table(manifest, list(manifest.domains)))
        for line in checks_lines(manifest, list(manifest.domains)):
            show(line)
        show(f"All runs so far: {ledger_line(ledger)}.")
    for name, batch in manifest.batches.items():
        if batch.pending:
            where = f"{batch.folder}/{name}" if batch.folder else f"{batch.id or name} at {batch.base_url}"
            show(f"Out for {duration(max(0, time.time() - batch.created))}: {batch.lines:,} requests, in {where}")
    if found.state in ("crashed", "unfinished"):
        has_budget = manifest.settings.get("budget_usd") or manifest.settings.get("budget_tokens")
        show(
            "Running the same command again continues it." + " If its budget stopped it, raise that." * bool(has_budget)
        )

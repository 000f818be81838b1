"""`toqb domain`."""

import shlex
from argparse import Namespace
from collections import Counter
from pathlib import Path

from toqb_ray.cli.corpus import table_from
from toqb_ray.cli.main import BAD_USAGE
from toqb_ray.cli.terminal import results, say, show, table
from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.corpora.files import read_all
from toqb_ray.corpora.schema import read_schema
from toqb_ray.errors import UsageError
from toqb_ray.tasks.domain import Domain
from toqb_ray.tasks.domain_files import built_in_domains, fetched_input, find_domains, load_domain
from toqb_ray.tasks.kinds import parse_domain, task_for
from toqb_ray.tasks.rehearsal import Rehearsal, example_faults, rehearse
from toqb_ray.tasks.scaffold import draft_domain
from toqb_ray.tasks.summarise import DialogueDomain
from toqb_ray.tasks.task import Skip

_DOUBTFUL = 0.9
_SELDOM = 0.5


def list_domains(_: Namespace) -> None:
    domains = map(load_domain, built_in_domains().values())
    rows = [(domain.name, domain.task, domain.corpus or "", domain.description) for domain in domains]
    results.print(table(["domain", "from", "corpus", "description"], rows, text_columns=4))


def new(options: Namespace) -> None:
    domain = parse_domain({"name": options.name, "table": table_from(options.table)}, "The new domain")
    path = Path(f"{domain.name}.yaml")
    records = read_all(options.input, domain.table)
    dialogues = [record for record in records if isinstance(record, Dialogue) and not record.is_meaning]
    if not dialogues:
        raise UsageError("The input holds no dialogue that can be read. `toqb corpus` says why.")
    text = draft_domain(options.name, dialogues, options.service or [], read_schema(options.input), domain.table)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Choose another name or folder.") from None
    say(f"Wrote {path}. Next: {shlex.join(['toqb', 'domain', 'check', str(path), '--input', *options.input])}")


def check(options: Namespace) -> int:
    failed = False
    for path in find_domains(options.domain):
        try:
            _check(load_domain(path), options.input)
        except UsageError as error:
            say(f"Error: {error}", "red")
            failed = True
    return BAD_USAGE if failed else 0


def _check(domain: Domain, inputs: list[str] | None) -> None:
    show(f"{domain.name}: the file is valid.", "bold")
    for fault in example_faults(domain):
        show(f"  The rules would reject {fault}", "yellow")
    task = task_for(domain)
    if (own := task.own_records(None)) is None:
        try:
            inputs = inputs or fetched_input([domain])
        except UsageError:
            show("Its rules were not tried: that needs dialogues. Give --input.")
            return
    records = list(read_all(inputs or (), domain.table) if own is None else own)
    sources = [source for _, source in task.selected(records) if isinstance(source, Dialogue)]
    if not sources:
        present = Counter(service for record in records for service in record.services)
        raise UsageError(
            f"{domain.name} takes {task.wanted}. The input has only: {', '.join(present) or 'no services'}."
        )
    of_dialogues = isinstance(domain, DialogueDomain)
    show(
        f"{len(sources):,} of {len(records):,} dialogues match." if of_dialogues else f"It has {len(sources):,} items."
    )
    if brief := next((brief for brief in map(task.prepare, sources) if not isinstance(brief, Skip)), None):
        show("\nThe first prompt:", "bold")
        for message in brief.wording().messages:
            show(f"[{message.role}] {message.content}", "dim")
    if of_dialogues:
        _show_rehearsal(rehearse(domain, sources))


def _show_rehearsal(rehearsal: Rehearsal) -> None:
    show("\nSlots that can never be verified:" + ("" if rehearsal.unverifiable else " none."), "bold")
    for name, reason in rehearsal.unverifiable.items():
        show(f"  {name}: {reason}", "yellow")
    scores = rehearsal.scores
    required = Counter({name: one.required for name, one in scores.items()})
    if seldom := [name for name, given in rehearsal.given.items() if required[name] < _SELDOM * given]:
        show("\nSlots that a query may mostly leave out, as the user's words do not ask for them as annotated:", "bold")
        for name in seldom:
            share = f"{required[name]} of {rehearsal.given[name]}"
            show(f"  {name}: required in {share} dialogues, and not in {rehearsal.waived[name]}", "yellow")
    if not scores:
        show("\nNo slot is required of any query, so queries are checked against the turns alone.")
        return
    caught, changed = sum(one.caught for one in scores.values()), sum(one.changed for one in scores.values())
    show(
        f"\nThe user's own words state every required slot in {rehearsal.accepted} of {rehearsal.dialogues} dialogues.",
        "bold",
    )
    show(f"With one value changed, {caught} of {changed} are rejected.", "bold")
    rows = [(name, f"{one.found}/{one.required}", f"{one.caught}/{one.changed}") for name, one in scores.items()]
    results.print(table(["slot", "own words accepted", "changed value rejected"], rows))
    for name, one in scores.items():
        if one.found < _DOUBTFUL * one.required or one.caught < _DOUBTFUL * one.changed:
            show(f"  {name}, for example {one.miss}", "yellow")

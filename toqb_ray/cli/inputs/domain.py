"""`toqb domain`."""

import asyncio
import shlex
from argparse import Namespace
from collections import Counter
from itertools import islice
from pathlib import Path

from toqb_ray.checks.tools import Tool
from toqb_ray.cli.flags import given_flags
from toqb_ray.cli.inputs.corpus import table_from
from toqb_ray.cli.main import BAD_USAGE
from toqb_ray.cli.personal_data import show_replaced
from toqb_ray.cli.terminal import results, say, show, table
from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.corpora.files import find_files, read_all
from toqb_ray.corpora.schema import read_schema
from toqb_ray.errors import UsageError
from toqb_ray.llm.one_request import ask_once
from toqb_ray.llm.request import Request
from toqb_ray.llm.spend import Spend, spend_line
from toqb_ray.privacy.rules import PersonalDataRules
from toqb_ray.settings import Settings, load_settings
from toqb_ray.tasks.authoring.domain_check import DomainCheck, check_domain, example_faults
from toqb_ray.tasks.authoring.draft import draft_domain, selection_for
from toqb_ray.tasks.authoring.tool_drafts import drafted_tools, drafting_prompt, tools_in_file, tools_in_logs
from toqb_ray.tasks.dialogues.task import DialogueTask
from toqb_ray.tasks.domain import Domain
from toqb_ray.tasks.domain_files import built_in_domains, fetched_input, find_domains, load_domain
from toqb_ray.tasks.kinds import parse_domain, task_for
from toqb_ray.tasks.personal_data import PersonalDataMode, pseudonymiser_for, sample_with_stand_ins
from toqb_ray.tasks.task import Skip

_DOUBTFUL = 0.9
_SELDOM = 0.5
_MOST_SHOWN = 10
_TOKENS_FOR_TOOLS, _SECONDS_FOR_TOOLS = 16_000, 300
_SOURCES = {"annotations": "annotations", "calls": "logged tool calls", "turns": "the run's model"}


def list_domains(_: Namespace) -> None:
    domains = map(load_domain, built_in_domains().values())
    rows = [(domain.name, domain.task, domain.corpus or "", domain.description) for domain in domains]
    results.print(table(["domain", "from", "corpus", "description"], rows, text_columns=4))


def new(options: Namespace) -> None:
    domain = parse_domain({"name": options.name, "table": table_from(options.table)}, "The new domain")
    if (path := Path(f"{domain.name}.yaml")).exists():  # known before a model is paid
        raise UsageError(f"Cannot write {path}: File exists. Choose another name or folder.")
    settings = load_settings(None, given_flags(options) | {"input": None})
    tools = tools_in_file(options.tools) if options.tools else ()
    records = read_all(options.input, domain.table)
    dialogues = [record for record in records if isinstance(record, Dialogue) and not record.is_meaning]
    if not dialogues:
        raise UsageError("The input holds no dialogue that can be read. `toqb corpus` says why.")
    selection = selection_for(domain.name, dialogues, options.service or [])
    taken = [dialogue for dialogue in dialogues if selection.takes(dialogue.services)]
    rules = PersonalDataRules().keeping_choices([choice for tool in tools for choice in tool.choices])
    pseudonymiser = pseudonymiser_for(options.personal_data, files=find_files(options.input))
    taken = [dialogue for dialogue, _ in sample_with_stand_ins(taken, rules, pseudonymiser)]
    if (tools := tools or tools_in_logs(taken)) and settings.model:
        say("The tools are known, so the model was not asked.")
    elif settings.model:
        tools = _ask_for_tools(settings, taken)
    text = draft_domain(domain.name, taken, selection, read_schema(options.input), domain.table, tools)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Choose another name or folder.") from None
    check_it = shlex.join(["toqb", "domain", "check", str(path), "--input", *options.input])
    say(f"Wrote {path}{f', with {len(tools)} tools' if tools else ''}. Next: {check_it}")


def _ask_for_tools(settings: Settings, dialogues: list[Dialogue]) -> tuple[Tool, ...]:
    wording, endpoint = drafting_prompt(dialogues), settings.generators()[0]
    request = Request(settings.model_name, wording.messages, 1, _TOKENS_FOR_TOOLS, schema=wording.schema)
    say(f"Asking {settings.model} to draft tools from a sample of about {request.prompt_tokens:,} tokens.")
    reply = asyncio.run(ask_once(endpoint, request, max(settings.timeout, _SECONDS_FOR_TOOLS)))
    usd = endpoint.usd(reply)
    say(f"That took {spend_line(Spend(1, 0, reply.prompt_tokens, reply.completion_tokens, usd or 0))}.")
    return drafted_tools(reply.choices[0].text)


def check(options: Namespace) -> int:
    failed = False
    for path in find_domains(options.domain):
        try:
            _check(load_domain(path), options.input, options.personal_data)
        except UsageError as error:
            say(f"Error: {error}", "red")
            failed = True
    return BAD_USAGE if failed else 0


def _check(domain: Domain, inputs: list[str] | None, choice: PersonalDataMode | None) -> None:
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
    sources = [source for *_, source in task.selected(records) if isinstance(source, Dialogue)]
    if not sources:
        present = Counter(service for record in records for service in record.services)
        raise UsageError(
            f"{domain.name} takes {task.wanted}. The input has only: {', '.join(present) or 'no services'}."
        )
    of_dialogues = isinstance(task, DialogueTask)
    show(
        f"{len(sources):,} of {len(records):,} dialogues match." if of_dialogues else f"It has {len(sources):,} items."
    )
    pseudonymiser = pseudonymiser_for(choice, files=find_files(inputs or ()))
    sample = sample_with_stand_ins(sources, task.personal_data, pseudonymiser)
    sources = [source for source, _ in sample]
    if pseudonymiser:
        show()
        show_replaced([personal for _, personal in sample], with_counts=True)
    if prepared := next((prepared for prepared in map(task.prepare, sources) if not isinstance(prepared, Skip)), None):
        show("\nThe first prompt:", "bold")
        for message in prepared.prompt().messages:
            show(f"[{message.role}] {message.content}", "dim")
    if isinstance(task, DialogueTask):
        _show_sources(checked := check_domain(task, sources), bool(domain.tools))
        _show_scores(checked)


def _show_sources(checked: DomainCheck, has_tools: bool) -> None:
    counts = ", ".join(f"{_SOURCES[source]} for {count}" for source, count in checked.sources.most_common())
    show(f"\nOf {checked.dialogues} dialogues, the gold calls come from {counts}.", "bold")
    if checked.sources["turns"] and not has_tools:
        show("  With no `tools`, a model may name the same call differently from row to row.", "yellow")
    for mistake, dialogue in islice(checked.invalid_calls.items(), _MOST_SHOWN):
        show(f"  Left out of the gold, as in {dialogue}: {mistake}", "yellow")


def _show_scores(checked: DomainCheck) -> None:
    show("\nSlots that can never be verified:" + ("" if checked.unverifiable else " none."), "bold")
    for name, reason in checked.unverifiable.items():
        show(f"  {name}: {reason}", "yellow")
    scores = checked.scores
    required = Counter({name: one.required for name, one in scores.items()})
    if seldom := [name for name, given in checked.given.items() if required[name] < _SELDOM * given]:
        show("\nSlots that a query may mostly leave out, as the user's words do not ask for them as annotated:", "bold")
        for name in seldom:
            share = f"{required[name]} of {checked.given[name]}"
            show(f"  {name}: required in {share} dialogues, and not in {checked.waived[name]}", "yellow")
    if not scores:
        show("\nNo annotation or logged call gives a required value, so there is nothing more to try without a model.")
        return
    caught, changed = sum(one.caught for one in scores.values()), sum(one.changed for one in scores.values())
    show(
        f"\nThe user's own words state every required slot in {checked.accepted} of {checked.dialogues} dialogues.",
        "bold",
    )
    show(f"With one value changed, {caught} of {changed} are rejected.", "bold")
    rows = [(name, f"{one.found}/{one.required}", f"{one.caught}/{one.changed}") for name, one in scores.items()]
    results.print(table(["slot", "own words accepted", "changed value rejected"], rows))
    for name, one in scores.items():
        if one.found < _DOUBTFUL * one.required or one.caught < _DOUBTFUL * one.changed:
            show(f"  {name}, for example {one.miss}", "yellow")

"""`toqb corpus`."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any, get_args

from msgspec import Raw
from msgspec.structs import asdict

from toqb_ray.cli.terminal import print_json, results, show, table, warn
from toqb_ray.config import validate
from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.corpora.files import find_files
from toqb_ray.corpora.layout import Layout, Side
from toqb_ray.corpora.summary import CorpusSummary, summarise_corpus
from toqb_ray.errors import UsageError

_NOTICES_SHOWN = 10


def corpus(options: Namespace) -> None:
    summary = summarise_corpus(options.path, _layout(options.domain, options.table), options.show or 0)
    first = _with_stand_ins(summary.first, options) if summary.first else []
    for notice in summary.notices[:_NOTICES_SHOWN]:
        warn(notice)
    if len(summary.notices) > _NOTICES_SHOWN:
        warn(f"{len(summary.notices) - _NOTICES_SHOWN:,} more notices. --json lists them all.")
    if options.json:
        shown = {"shown": list(map(_as_json, first))} if options.show else {}
        print_json({name: value for name, value in asdict(summary).items() if name != "first"} | shown)
    else:
        _describe(summary)
        show_dialogues(first)


def _with_stand_ins(dialogues: list[Dialogue], options: Namespace) -> list[Dialogue]:
    from toqb_ray.privacy.rules import PersonalDataRules  # the counts alone need none of these
    from toqb_ray.tasks.domain_files import load_domain
    from toqb_ray.tasks.kinds import task_for
    from toqb_ray.tasks.personal_data import dialogues_with_stand_ins, pseudonymiser_for

    if not (pseudonymiser := pseudonymiser_for(options.personal_data, files=find_files(options.path))):
        return dialogues
    rules = task_for(load_domain(options.domain)).personal_data if options.domain else PersonalDataRules()
    shown = [dialogue for dialogue, _ in dialogues_with_stand_ins(dialogues, rules, pseudonymiser)]
    if shown != dialogues:
        warn("Personal data is shown as stand-ins. --personal-data keep shows the originals.")
    return shown


def show_dialogues(dialogues: Sequence[Dialogue]) -> None:
    for dialogue in dialogues:
        about = [dialogue.id, dialogue.split, *dialogue.services, str(dialogue.today or "no date")]
        show(f"\n{', '.join(filter(None, about))}", "bold")
        for turn in dialogue.turns:
            show(f"  {turn.speaker:<7} " + turn.text.replace("\n", "\n" + " " * 10))
            for call in turn.calls:
                show(f"  {'call':<7} {call.name} {call.arguments}", "dim")


def _as_json(dialogue: Dialogue) -> dict[str, Any]:
    turns = [
        {
            "speaker": turn.speaker,
            "text": turn.text,
            "calls": [{"name": one.name, "arguments": Raw(one.arguments)} for one in turn.calls],
        }
        for turn in dialogue.turns
    ]
    return {"id": dialogue.id, "date": dialogue.today, "turns": turns}


def table_from(pairs: Sequence[str] | None) -> Layout:
    """What `--table` gives."""
    names: dict[str, Any] = {}
    for key, equals, name in (pair.partition("=") for pair in pairs or ()):
        if not equals:
            raise UsageError(f"--table takes KEY=NAME, such as text=Said, and {key!r} has no =.")
        kind, _, column = key.partition(".")
        if kind in ("only", "drop"):
            if not column:
                raise UsageError(f"--table {kind} needs a column: {kind}.COLUMN=VALUE")
            names.setdefault(kind, {}).setdefault(column, []).append(name)
        else:
            names[key] = [*names.get(key, ()), name] if key in get_args(Side) else name
    return validate(Layout, names, "--table")


def _layout(domain: str | None, pairs: Sequence[str] | None) -> Layout:
    if domain is None or pairs:
        return table_from(pairs)
    from toqb_ray.tasks.domain_files import load_domain  # brings in the verifier

    return load_domain(domain).table


def _describe(summary: CorpusSummary) -> None:
    splits = ", ".join(f"{split} {count:,}" for split, count in summary.splits.items())
    show(f"Format     {summary.format}")
    show(f"Dialogues  {summary.dialogues:,}" + (f" ({splits})" if splits else ""))
    show(f"Turns      {summary.turns:,}: {summary.turns_mean:.1f} ± {summary.turns_deviation:.2f} a dialogue")
    show(f"Skipped    {summary.skipped:,}")
    for skipped in summary.reasons[:5]:
        show(f"  {skipped['id']}: {skipped['reason']}")
    rows = [
        (service or "(none)", ", ".join(summary.slots.get(service, ())), summary.services.get(service, ""))
        for service in summary.services | summary.slots
    ]
    if rows:
        show()
        results.print(table(["Service", "Slots", "Dialogues"], rows, text_columns=2))
    else:
        show("No services or slots are annotated, so queries are checked against the turns alone.")

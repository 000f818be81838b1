"""`toqb corpus`."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any, get_args

from toqb_ray.cli.terminal import print_json, results, show, table, warn
from toqb_ray.config import validate
from toqb_ray.corpora.census import Census, take_census
from toqb_ray.corpora.layout import Layout, Side

_NOTICES_SHOWN = 10


def corpus(options: Namespace) -> None:
    census = take_census(options.path, _layout(options.domain, options.table))
    for notice in census.notices[:_NOTICES_SHOWN]:
        warn(notice)
    if len(census.notices) > _NOTICES_SHOWN:
        warn(f"{len(census.notices) - _NOTICES_SHOWN:,} more files are left out. --json lists them all.")
    if options.json:
        print_json(census)
    else:
        _describe(census)


def table_from(pairs: Sequence[str] | None) -> Layout:
    """What `--table` gives."""
    names: dict[str, Any] = {}
    for key, _, name in (pair.partition("=") for pair in pairs or ()):
        names[key] = [*names.get(key, ()), name] if key in get_args(Side) else name
    return validate(Layout, names, "--table")


def _layout(domain: str | None, pairs: Sequence[str] | None) -> Layout:
    if domain is None or pairs:
        return table_from(pairs)
    from toqb_ray.tasks.domain_files import load_domain  # brings in the verifier

    return load_domain(domain).table


def _describe(census: Census) -> None:
    splits = ", ".join(f"{split} {count:,}" for split, count in census.splits.items())
    show(f"Format     {census.format}")
    show(f"Dialogues  {census.dialogues:,}" + (f" ({splits})" if splits else ""))
    show(f"Turns      {census.turns:,}: {census.turns_mean:.1f} ± {census.turns_deviation:.2f} a dialogue")
    show(f"Skipped    {census.skipped:,}")
    for skipped in census.reasons[:5]:
        show(f"  {skipped['id']}: {skipped['reason']}")
    rows = [
        (service or "(none)", ", ".join(census.slots.get(service, ())), census.services.get(service, ""))
        for service in census.services | census.slots
    ]
    if rows:
        show()
        results.print(table(["Service", "Slots", "Dialogues"], rows, text_columns=2))
    else:
        show("No services or slots are annotated, so queries are checked against the turns alone.")

"""`toqb forget`."""

from argparse import Namespace

from toqb_ray.analysis.report import write_report
from toqb_ray.cli.terminal import say, show, warn
from toqb_ray.store.forget.erase import forget as erase
from toqb_ray.store.objects.locations import open_store


def forget(options: Namespace) -> None:
    store = open_store(options.output)
    result = erase(store, options.ids)
    for dataset in result.changed:
        if dataset.manifest.domains:
            write_report(dataset)
    for row in result.rows:
        show(str(row))
    for name in result.earlier:
        say(f"A dialogue with the id {name} has been forgotten already, and no other is erased for it.")
    say(
        f"Erased {len(result.rows):,} items, with {result.answers:,} answers and {result.decisions:,} decisions. "
        "Later runs leave them out."
    )
    if result.namesakes:
        others = (f"--id {row.id_in_full}   {row}" for row in result.namesakes[:20])
        warn("\n  ".join(["These stay, as other dialogues with the same id or text:", *others]))
    out_of_reach = [
        "the input, and any examples that a domain file took from it (the manifest keeps each domain's definition)",
        "exports, batch files, and pages or tables that were copied elsewhere",
        "the bucket's old versions, if it keeps any" if store.root.startswith("s3://") else "backups of the folder",
        "what the endpoint's provider has logged",
    ]
    if result.changed[-1].manifest.batches:
        out_of_reach.append("batches that are out, whose answers about it will be dropped")
    if result.has_format_1_answers:
        out_of_reach.append("answers that version 0.1.0 bought with another prompt or model, or before an edit")
    warn("\n  ".join(["Copies that this cannot reach:", *out_of_reach]))

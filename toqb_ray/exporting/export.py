"""An output's queries as files in a format, with a dataset card."""

from typing import Any

from toqb_ray.config import validate
from toqb_ray.errors import UsageError, nearest
from toqb_ray.exporting.card import DevSplit, dataset_card
from toqb_ray.exporting.filters import SIDES, ExportFilters
from toqb_ray.exporting.formats import FORMATS, ExportedFile, HarnessFormat
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.reviews.overlay import up_to_date

CARD = "README.md"
_CARD_MARK = b"<!-- Written by toqb export. -->\n"


def export(output: str, format: str, to: str, **filters: Any) -> dict[str, int]:
    """`filters` are the fields of `ExportFilters`. Returns the number of queries in each file that holds some."""
    wanted = validate(ExportFilters, filters, "The export's options")
    if not isinstance(format, str) or format not in FORMATS:
        raise UsageError(f"There is no format {format!r}. {nearest(str(format), FORMATS)}")
    writer, target = FORMATS[format], open_store(to)
    if (earlier := target.get(CARD)) is not None and not earlier.endswith(_CARD_MARK):
        raise UsageError(
            f"{target.root}/{CARD} is not a card that toqb wrote, and would be overwritten. Choose another --to."
        )
    dataset = up_to_date(Dataset.at(output))
    chosen = wanted.queries(dataset)
    if all(queries.is_empty() for queries in chosen.values()):
        raise UsageError("No query is left to export. Loosen the filters, or see `toqb status`.")
    taken = {domain: writer.rows(dataset, domain, queries) for domain, queries in chosen.items()}
    if not (sides := {domain: wanted.by_side(rows) for domain, rows in taken.items() if rows.height}):
        raise UsageError(f"None of these queries has gold calls for {format} to score. A run with --model finds them.")

    files: dict[str, ExportedFile] = {}
    for side in ("", *SIDES):
        if rows := {domain: own[side] for domain, own in sides.items() if side in own and own[side].height}:
            files |= {_within(side, name): file for name, file in writer.files(dataset, rows).items()}
    counts = {domain: {side: rows.height for side, rows in own.items()} for domain, own in sides.items()}
    card = dataset_card(
        dataset,
        {domain: (writer.file_of(domain), taken[domain].height) for domain in sides},
        format,
        wanted.described() + ["only queries with gold calls"] * isinstance(writer, HarnessFormat),
        split=DevSplit(wanted.dev_share, wanted.seed, counts) if wanted.dev_share else None,
        usage=writer.usage,
    )

    for name, file in files.items():
        target.put(name, file.content)
    if earlier:  # its files would lie beside the card as if these filters, and this split, had put them there
        domains = dataset.manifest.all_names(chosen)
        possible = (_within(side, name) for side in ("", *SIDES) for name in writer.possible_files(domains))
        target.delete([name for name in possible if name not in files])
    target.put(CARD, card + _CARD_MARK)
    return {name: file.queries for name, file in files.items() if file.queries}


def _within(side: str, name: str) -> str:
    return f"{side}/{name}" if side else name

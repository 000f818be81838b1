"""`toqb export`."""

from argparse import Namespace

from toqb_ray.cli.terminal import say
from toqb_ray.exporting.export import CARD
from toqb_ray.exporting.export import export as write_files
from toqb_ray.exporting.filters import ExportFilters
from toqb_ray.store.objects.locations import absolute


def export(options: Namespace) -> None:
    filters = {name: getattr(options, name) for name in ExportFilters.model_fields}
    counts = write_files(options.output, options.format, options.to, **filters)
    folder = absolute(options.to).rstrip("/")
    for name, count in counts.items():
        say(f"{folder}/{name}: {count:,} queries")
    say(f"{folder}/{CARD}: the dataset card")

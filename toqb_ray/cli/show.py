"""`toqb show`."""

from argparse import Namespace

from toqb_ray.cli.terminal import show as line
from toqb_ray.cli.terminal import warn
from toqb_ray.store.reviews import latest


def show(options: Namespace) -> None:
    dataset = latest(options.output, warn)
    if not dataset.manifest.domains:
        warn(f"{options.output} has no published rows.")
    for name, domain in dataset.manifest.domains.items():
        variants = "".join(f" + {counts.verified:,} {variant}" for variant, counts in domain.variants.items())
        line(f"\n{name}: {domain.plain.verified:,} queries{variants} from {domain.plain.total:,} items", "bold")
        for table in ("queries", "rejected"):
            for row in dataset.in_order(name, table).head(options.limit).iter_rows(named=True):
                if table == "rejected":
                    line(f"  {row['id']}  {row['status']}, {row['reason']}", "yellow")
                else:
                    helped = row["slots_in_prompt"] and domain.definition["task"] != "meanings"
                    line(f"  {row['id']}{'  (slot values were in the prompt)' if helped else ''}", "dim")
                    line(f"    {row['query']}")

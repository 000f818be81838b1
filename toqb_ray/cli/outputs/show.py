"""`toqb show`."""

from argparse import Namespace

from toqb_ray.cli.terminal import show as line
from toqb_ray.cli.terminal import warn
from toqb_ray.ids import PLAIN
from toqb_ray.store.reviews.overlay import latest


def show(options: Namespace) -> None:
    dataset = latest(options.output, warn)
    if not dataset.manifest.domains:
        warn(f"{options.output} has no published rows.")
    for name, domain in dataset.manifest.domains.items():
        counts = domain.plain
        variants = "".join(f" + {own.verified:,} {variant}" for variant, own in domain.variants.items())
        others = {"unverified": counts.unverified, "skipped": counts.skipped}
        others |= {"failed": counts.failed - domain.waiting[PLAIN], "waiting": domain.waiting[PLAIN]}
        rest = "".join(f", {count:,} {status}" for status, count in others.items() if count)
        line(f"\n{name}: {counts.verified:,} queries{variants} from {counts.total:,} items{rest}", "bold")
        for table in ("queries", "rejected"):
            for row in dataset.in_order(name, table).head(options.limit).iter_rows(named=True):
                if table == "rejected":
                    line(f"  {row['id']}  {row['status']}, {row['reason']}", "yellow")
                else:
                    helped = row["slots_in_prompt"] and domain.definition["task"] != "meanings"
                    note = "from a reviewer" if row["score"] is None else helped and "slot values were in the prompt"
                    line(f"  {row['id']}  ({note})" if note else f"  {row['id']}", "dim")
                    line(f"    {row['query']}")

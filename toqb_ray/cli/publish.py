"""`toqb report`, `toqb review` and `toqb export`."""

import signal
from argparse import Namespace
from contextlib import suppress

from toqb_ray.analysis.report import write_report
from toqb_ray.cli.terminal import say, show
from toqb_ray.errors import UsageError
from toqb_ray.exporting.export import CARD
from toqb_ray.exporting.export import export as write_files
from toqb_ray.review.clerk import Clerk
from toqb_ray.review.desk import Desk
from toqb_ray.review.server import ReviewServer
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.locations import absolute
from toqb_ray.store.reviews import up_to_date


def report(options: Namespace) -> None:
    show(write_report(up_to_date(Dataset.at(options.output))))


def review(options: Namespace) -> None:
    desk = Desk(up_to_date(Dataset.at(options.output)), options.sample)
    if not desk.cases:
        raise UsageError(f"{options.output} has no answered rows to review. See `toqb status`.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Clerk(options.output, say) as clerk, ReviewServer(desk, options.port, clerk.nudge) as server:
        show(server.url)
        say(f"{len(desk.cases):,} rows to read. Each decision is saved at once. Ctrl-C ends the review.")
        with suppress(KeyboardInterrupt):
            server.serve_forever()
    say(f"Wrong in the sample: {desk.error_rate()}.")


def export(options: Namespace) -> None:
    counts = write_files(
        options.output,
        options.format,
        options.to,
        domains=options.domain,
        splits=options.split,
        variants=options.variant,
        percentiles=options.percentiles,
        words=options.word,
        drop_near_duplicates=options.drop_near_duplicates,
        dev_share=options.dev_share,
        seed=options.seed,
    )
    folder = absolute(options.to).rstrip("/")
    for name, count in counts.items():
        say(f"{folder}/{name}: {count:,} queries")
    say(f"{folder}/{CARD}: the dataset card")

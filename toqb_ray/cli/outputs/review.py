"""`toqb report`, `toqb review` and `toqb export`."""

import signal
from argparse import Namespace
from contextlib import suppress

from toqb_ray.analysis.report import write_report
from toqb_ray.cli.terminal import say, show
from toqb_ray.errors import UsageError
from toqb_ray.exporting.export import CARD
from toqb_ray.exporting.export import export as write_files
from toqb_ray.review.output import LiveOutput
from toqb_ray.review.page import ReviewPage, error_rate
from toqb_ray.review.queue import Queues
from toqb_ray.review.server import ReviewServer
from toqb_ray.review.writer import TableWriter
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.heartbeat import has_live_run
from toqb_ray.store.objects.locations import absolute, open_store
from toqb_ray.store.reviews.overlay import up_to_date
from toqb_ray.store.reviews.sample import sample_size, save_sample_size


def report(options: Namespace) -> None:
    show(write_report(up_to_date(Dataset.at(options.output))))


def review(options: Namespace) -> None:
    store = open_store(options.output)
    output = LiveOutput(store)
    output.refresh()
    if not (any(rows.height for rows in output.rows.values()) or has_live_run(store)):
        raise UsageError(f"{options.output} has no answered rows to review. See `toqb status`.")
    if options.sample is not None:
        save_sample_size(store, options.sample)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with TableWriter(store, say) as writer, ReviewServer(ReviewPage(output, writer.nudge), options.port) as server:
        with suppress(KeyboardInterrupt):
            show(server.url)
            say("Each decision is saved at once. Ctrl-C ends the review.")
            server.serve_forever()
        server.one_at_a_time.acquire()  # a decision that is under way gets into the tables, and no later one begins
    say(f"Wrong in the sample: {error_rate(Queues(output, '', sample_size(store)))}.")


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

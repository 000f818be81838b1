"""`toqb review`."""

import signal
from argparse import Namespace
from contextlib import suppress

from toqb_ray.cli.terminal import say, show
from toqb_ray.errors import UsageError
from toqb_ray.review.output import LiveOutput
from toqb_ray.review.page import ReviewPage, error_rate
from toqb_ray.review.queue import Queues
from toqb_ray.review.server import ReviewServer
from toqb_ray.review.writer import TableWriter
from toqb_ray.store.heartbeat import has_live_run
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.reviews.sample import sample_size, save_sample_size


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

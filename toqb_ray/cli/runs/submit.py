"""`toqb submit`."""

import shlex
from argparse import Namespace

from toqb_ray.cli.flags import settings_from
from toqb_ray.cli.main import BAD_USAGE, INTERRUPTED, STOPPED_EARLY
from toqb_ray.cli.runs.run import how_to_continue
from toqb_ray.cli.terminal import say, show, warn
from toqb_ray.engine.cluster.submit import JobsClient


def submit(options: Namespace) -> int:
    if job := options.stop:
        (cluster := JobsClient(options.address)).stop(job)
        say(f"{job} is stopping at {cluster.address}. Submitting the same run again continues it.")
        return 0
    if job := options.follow:
        cluster = JobsClient(options.address)
        say(f"Following {job} at {cluster.address}.", "dim")
        return _follow(cluster, job)

    settings = settings_from(options)
    cluster = JobsClient(settings.address)
    job = cluster.submit(settings, install=not options.no_install)
    if options.detach:
        show(job)
        say(f"To watch it: toqb submit --address {shlex.quote(cluster.address)} --follow {job}")
        return 0
    say(f"Submitted {job} to {cluster.address}. Ctrl-C stops it.", "dim")
    try:
        code = _follow(cluster, job)
    except KeyboardInterrupt:
        cluster.stop(job)
        say(f"{job} is stopping.")
        code = INTERRUPTED
    if code not in (0, BAD_USAGE):
        warn(how_to_continue(options))
    return code


def _follow(cluster: JobsClient, job: str) -> int:
    code = cluster.follow(job, _pass_on)
    # A driver that was killed has no exit code of ours, and its run continues like any that stopped early.
    return INTERRUPTED if code is None else code if code in (0, BAD_USAGE, INTERRUPTED) else STOPPED_EARLY


def _pass_on(text: str) -> None:
    for line in text.splitlines():
        say(line)

"""For tests that kill a run, or break what it depends on."""

import os
import subprocess
import threading
import time
from collections import Counter
from contextlib import contextmanager

from tests.support.product import (
    command,
    kill_family,
    wait_until,
)
from tests.support.rides import Ride, ride_id
from toqb_ray.ids import id_mark
from toqb_ray.store.journal import answers_in, list_contents
from toqb_ray.store.objects.locations import open_store


def at_call(endpoint, number, action):
    """Act once, from another thread, when the endpoint has served so many."""
    thread = threading.Thread(target=lambda: (wait_until(lambda: len(endpoint.calls) >= number), action()))
    thread.start()
    return thread


def bought_twice(endpoint):
    return [ride for ride, count in Counter(call.ride for call in endpoint.generations).items() if count > 1]


def saved_rides(output, rides):
    """Those with a query in the journal. How soon one gets there depends on the machine's load."""
    store = open_store(str(output))
    answers = answers_in(store, list_contents(store).folders)
    marks = {answer.about[0] for answer in answers if answer.about and answer.choices and not answer.judged}
    return {Ride.numbered(number) for number in range(rides) if id_mark(ride_id(number)) in marks}


@contextmanager
def started(*arguments, **env):
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True, "env": os.environ | env}
    with subprocess.Popen(command(*arguments), **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                kill_family(process)


def wait_for_a_standstill(endpoint):
    """Until no request has been answered for 2 s."""
    wait_until(lambda: time.monotonic() - endpoint.calls[-1].at > 2)

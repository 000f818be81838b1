"""A strong model's recorded answers, for the benchmarks that need a real model."""

import os
from contextlib import contextmanager
from pathlib import Path

from tests.bench.result import Incomplete
from tests.support.recording import Recording


def recording_folder():
    if not (folder := os.environ.get("TOQB_BENCH_RECORDING")) or not Path(folder).is_dir():
        raise Incomplete("Set TOQB_BENCH_RECORDING to the folder of a recording: see tests/support/recording.py.")
    return Path(folder).absolute()


@contextmanager
def recorded_model(smoke, whole_groups=False):
    """Yields the model's settings. Requests with no answer are noted for the next round of recording."""
    recording = Recording(recording_folder(), whole_groups)
    try:
        with recording.endpoint() as endpoint:
            yield {"model": "recorded", "base_url": endpoint.url}
    finally:  # a missing answer is the cause of whatever else went wrong
        if recording.unanswered and not smoke:
            recording.save_unanswered()
            raise Incomplete(f"To answer its requests: python -m tests.support.recording {recording.folder} PARTS")

"""The state of an output, read from the output alone, so that any machine can ask."""

import time
from typing import Literal

import msgspec
from msgspec import Struct

from toqb_ray.engine.progress import Progress
from toqb_ray.store.commits import require_manifest
from toqb_ray.store.heartbeat import Heartbeat, run_heartbeats
from toqb_ray.store.manifest import Manifest
from toqb_ray.store.objects.locations import open_store

_QUIET_SECONDS = 60


class Status(Struct, frozen=True):
    state: Literal["running", "crashed", "unfinished", "finished"]
    manifest: Manifest
    beat: Heartbeat | None = None
    progress: Progress | None = None


def read_status(output: str) -> Status:
    store = open_store(output)
    name, beat = max(run_heartbeats(store).items(), key=lambda pair: pair[1].time, default=("", None))
    manifest = require_manifest(store)
    if beat is None:
        # A later run with a smaller limit may have finished, while an earlier one's items still wait.
        finished = manifest.domains and all(one.fingerprint and not one.waiting for one in manifest.domains.values())
        return Status("finished" if finished else "unfinished", manifest)
    alive = beat.alive(name)
    running = time.time() - beat.time < _QUIET_SECONDS if alive is None else alive
    return Status("running" if running else "crashed", manifest, beat, msgspec.convert(beat.progress, Progress | None))

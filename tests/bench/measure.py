"""Timing a command, with the CPU and memory of every process that it starts."""

import os
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field

import psutil


@dataclass
class Measured:
    began: float
    seconds: float = 0.0
    cpu: dict = field(default_factory=dict)
    memory: dict = field(default_factory=dict)
    """The largest resident size seen, in MB, by the kind of process."""
    on_ray: bool = False

    @property
    def cpu_seconds(self):
        return sum(self.cpu.values())


def measure(arguments, codes=(0,), timeout=1500):
    """Ray's processes are not waited for by their parent, so `getrusage` would miss them. This samples."""
    result = Measured(time.monotonic())
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(list(map(str, arguments)), stdout=subprocess.DEVNULL, stderr=log, env=os.environ)
        while process.poll() is None:
            if time.monotonic() - result.began > timeout:
                process.kill()
            _sample(process, result)
            with suppress(psutil.TimeoutExpired):
                process.wait(0.25)
        result.seconds = time.monotonic() - result.began
        log.seek(0)
        assert process.returncode in codes, log.read()[-3000:]
    return result


def _sample(root, result):
    with suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error), process.oneshot():
                result.cpu[process.pid] = sum(process.cpu_times()[:2])
                result.on_ray |= process.name() == "raylet"
                kind = (
                    "driver"
                    if process is root
                    else "worker"
                    if "WorkerActor" in "".join(process.cmdline())
                    else "other"
                )
                result.memory[kind] = max(result.memory.get(kind, 0), process.memory_info().rss / 1e6)

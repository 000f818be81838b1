"""A Ray on this machine that lives as long as one run.

Its processes inherit a mask that blocks SIGINT and SIGTERM. So they end only by SIGKILL: from the session, or from a
watchdog if the driver dies first.
"""

import logging
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from toqb_ray.engine.cluster.environment import ON_LOOPBACK, environment, private_home, private_temp
from toqb_ray.errors import UsageError

_LONGEST_TEMP_PATH = 16
"""Ray's sockets lie under its temporary folder, and a socket's path is limited to about 100 bytes."""
_LEAST_TEMP_MB = 50
_OBJECT_STORE_BYTES = 2**30
_POSIX = os.name == "posix"


def check_temp_folder() -> str:
    """Returns the folder for a private Ray's files. Python would pass over a TMPDIR that it cannot write."""
    try:
        chosen = os.path.abspath(os.environ.get("TMPDIR") or tempfile.gettempdir())  # noqa: PTH100
    except FileNotFoundError:  # none of the usual folders can be written
        chosen = "/tmp"
    for_ray = "/tmp" if _POSIX and len(os.fsencode(chosen)) > _LONGEST_TEMP_PATH else chosen
    for folder in dict.fromkeys([chosen, for_ray]):
        short = f" and a path of at most {_LONGEST_TEMP_PATH} characters" if folder != chosen else ""
        remedy = f"Set TMPDIR to a writable folder with {_LEAST_TEMP_MB} MB free{short}."
        try:
            if (free := shutil.disk_usage(folder).free // 10**6) < _LEAST_TEMP_MB:
                raise UsageError(f"The temporary folder {folder} has only {free} MB free. {remedy}")
            with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
                file.write(b"\0")
        except OSError as error:
            raise UsageError(f"Cannot write in the temporary folder {folder}: {error.strerror}. {remedy}") from None
    return for_ray


def start_private_ray(stack: ExitStack, cpus: int | None) -> None:
    temporary = tempfile.TemporaryDirectory(prefix="toqb-", dir=check_temp_folder(), ignore_cleanup_errors=True)
    folder = stack.enter_context(temporary)
    Path(folder, "token").write_text(secrets.token_hex(32))
    stack.enter_context(environment(ON_LOOPBACK | private_temp(folder) | {"RAY_AUTH_TOKEN_PATH": f"{folder}/token"}))
    watchdog = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, folder],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
    )
    stack.enter_context(watchdog)
    stack.callback(watchdog.kill)
    import ray
    from ray.cluster_utils import Cluster

    # Unlike `ray.init`, this takes the address to listen on. It also makes Ray read its token anew at both ends,
    # so that the caller may use a Ray of their own before or after ours.
    cluster = Cluster(shutdown_at_exit=False)
    stack.callback(cluster.shutdown)
    stack.callback(_kill_ray, folder, spare=watchdog.pid)
    stack.callback(ray.shutdown)
    logging.getLogger("ray").setLevel(logging.ERROR)
    with environment(private_home(folder)):
        cluster.add_node(
            wait=False,
            node_ip_address="127.0.0.1",
            temp_dir=folder,
            num_cpus=usable_cpus() if cpus is None else cpus,
            object_store_memory=_OBJECT_STORE_BYTES,
            dashboard_agent_listen_port=0,
            include_dashboard=False,
            include_log_monitor=False,
            no_monitor=True,
        )
        # This is 127.0.0.1. Spelt as usual, a Ray that the caller has imported swaps it for the routable address.
        address = f"[::ffff:127.0.0.1]:{cluster.address.rpartition(':')[2]}"
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)


def usable_cpus() -> int:
    """Within the process's affinity and its container's quota, under either version of cgroups."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join(Path("/sys/fs/cgroup", name).read_text() for name in files).split())
            if quota > 0:
                return max(1, min(count, quota // period))
    return count


def _kill_ray(folder: str, spare: int) -> None:
    """Ray's daemons are in our process group and name the folder in their arguments. Workers are their children."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            ours = process.pid != spare and (not _POSIX or os.getpgid(process.pid) == os.getpgrp())
            if ours and any(folder in argument for argument in process.cmdline()):
                process.suspend()  # or it could start a worker that we miss, or see another die and report it
                found.append(process)
                found += process.children(recursive=True)
    for process in found:
        with suppress(psutil.Error):
            process.kill()
    deadline = time.monotonic() + 5
    for process in found:
        with suppress(psutil.Error):  # psutil's own wait takes a zombie for alive
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.005)


def _watch(folder: str) -> None:
    """The watchdog. Its stdin ends when the driver does."""
    if _POSIX:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP, signal.SIGQUIT])
    sys.stdin.read()
    _kill_ray(folder, spare=os.getpid())
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _watch(sys.argv[1])

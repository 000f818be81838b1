"""Getting a Ray to run on: the user's cluster, or a private one that lives as long as the run.

- SIGINT and SIGTERM belong to the caller. Ray starts and stops in a thread that blocks them, and its processes and
  threads inherit that mask. One that comes meanwhile is held, and then raised for the caller's handler.
- A private Ray therefore ends only by SIGKILL: from the session, or from a watchdog if the driver dies first.
- Nothing of Ray's reaches stdout.
"""

import logging
import os
import secrets
import shutil
import signal
import site
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any, TextIO, cast

import psutil

from toqb_ray.errors import UsageError

_REAL_HOME = "TOQB_REAL_HOME"
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # it takes SIGTERM for a crash
}
ON_LOOPBACK = _QUIET | {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_REPORT_URL": "nowhere",  # with usage stats off, a head still reports that they are off
}
_LONGEST_TEMP_PATH = 16
"""Ray's sockets lie under its temporary folder, and a socket's path is limited to about 100 bytes."""
_LEAST_TEMP_MB = 50
_OBJECT_STORE_BYTES = 2**30
_JOIN_SECONDS = 20
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_RAY_THREADS = "ray_"
_POSIX = os.name == "posix"


def in_session() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


@contextmanager
def ray_session(address: str | None, cpus: int | None) -> Iterator[None]:
    """A session that the caller has is used as it is. A private Ray offers `cpus`, or as many as it finds."""
    if in_session():
        yield
        return
    if address:
        _check_address(address)
    stack = ExitStack()
    with redirect_stdout(cast(TextIO, _Stdout(sys.stdout))) if sys.stdout else ExitStack():
        try:
            _undisturbed(lambda: _join(stack, address) if address else _start(stack, cpus))
            yield
        finally:
            _undisturbed(stack.close)


def private_home(folder: str) -> dict[str, str]:
    """Make the folder a home for Ray's own processes. Returns the variables that send them there."""
    # Unless its home has this file, Ray asks cloud metadata addresses where it is running.
    Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
    return {"HOME": folder, _REAL_HOME: str(Path.home()), "PYTHONUSERBASE": site.getuserbase()}


def private_temp(folder: str) -> dict[str, str]:
    """Returns the variable that keeps our cluster's address out of the file by which Ray finds the user's own."""
    Path(folder, "ray").mkdir()
    return {"RAY_TMPDIR": folder}


def restore_home() -> None:
    """In a private Ray's process, find the user's AWS files and model cache again."""
    if home := os.environ.pop(_REAL_HOME, None):
        os.environ["HOME"] = home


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


@contextmanager
def environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def _check_address(address: str) -> None:
    """Ray would try a dead address for minutes, with signals held. This wait is short, and can be interrupted."""
    if address.startswith(("http://", "https://", "ray://")):
        raise UsageError(f"{address} is for sending work from outside the cluster. Use `toqb submit` with http://…")
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal():
        return
    hosts = [host.strip("[]")]
    if host in ("localhost", "127.0.0.1", "[::1]"):  # Ray takes these for this node, at whichever address
        hosts += [
            one.address for some in psutil.net_if_addrs().values() for one in some if one.family == socket.AF_INET
        ]
    deadline = time.monotonic() + _JOIN_SECONDS
    while time.monotonic() < deadline:  # the head may have been started a moment ago
        for one in hosts:
            with suppress(OSError, UnicodeError, OverflowError), socket.create_connection((one, int(port)), timeout=5):
                return
        time.sleep(0.2)
    raise UsageError(f"Cannot join the Ray cluster at {address}: nothing answers there. Check --address.")


def _join(stack: ExitStack, address: str) -> None:
    stack.enter_context(environment(_QUIET))
    import ray

    stack.callback(ray.shutdown)
    try:
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise UsageError(f"Cannot join the Ray cluster at {address}: {error} Check --address.") from None


def _start(stack: ExitStack, cpus: int | None) -> None:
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
            num_cpus=_usable_cpus() if cpus is None else cpus,
            object_store_memory=_OBJECT_STORE_BYTES,
            dashboard_agent_listen_port=0,
            include_dashboard=False,
            include_log_monitor=False,
            no_monitor=True,
        )
        # This is 127.0.0.1. Spelt as usual, a Ray that the caller has imported swaps it for the routable address.
        address = f"[::ffff:127.0.0.1]:{cluster.address.rpartition(':')[2]}"
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)


def _usable_cpus() -> int:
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


def _undisturbed(work: Callable[[], object]) -> None:
    """Do the work off the main thread, where Ray leaves Python's signal handlers alone, and hold signals meanwhile."""
    held: list[int] = []
    on_main_thread = threading.current_thread() is threading.main_thread()
    handlers = {one: handler for one in _SIGNALS if on_main_thread and (handler := signal.getsignal(one)) is not None}

    def hold() -> None:
        for number in handlers:
            signal.signal(number, lambda number, _: held.append(number))

    try:
        hold()
        with _blocked(), ThreadPoolExecutor(1, _RAY_THREADS) as pool:
            done = pool.submit(work)
            # Where the caller imported Ray first, its C++ still takes SIGTERM as it starts, and resets it as it stops.
            while wait([done], timeout=0.005).not_done:
                hold()
            hold()
        done.result()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for one in held:
            signal.raise_signal(one)


@contextmanager
def _blocked() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS) if _POSIX else None
    try:
        yield
    finally:
        if before is not None:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


class _Stdout:
    """Ray's threads print news of a dead worker on stdout, whatever `log_to_driver` says. It goes to stderr."""

    def __init__(self, stdout: TextIO) -> None:
        self._stdout = stdout

    def write(self, text: str) -> int:
        return (sys.stderr if threading.current_thread().name.startswith(_RAY_THREADS) else self._stdout).write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stdout, name)


def _watch(folder: str) -> None:
    """The watchdog. Its stdin ends when the driver does."""
    if _POSIX:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP, signal.SIGQUIT])
    sys.stdin.read()
    _kill_ray(folder, spare=os.getpid())
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _watch(sys.argv[1])

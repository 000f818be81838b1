"""Getting a Ray to run on: the user's cluster, or a private one that lives as long as the run.

- SIGINT and SIGTERM belong to the caller. Ray starts and stops in a thread that blocks them, and its processes and
  threads inherit that mask. One that comes meanwhile is held, and then raised for the caller's handler.
- Nothing of Ray's reaches stdout.
"""

import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from typing import Any, TextIO, cast

import psutil

from toqb_ray.engine.cluster.environment import QUIET, environment
from toqb_ray.engine.cluster.private_ray import start_private_ray, usable_cpus
from toqb_ray.errors import UsageError

_JOIN_SECONDS = 20
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SET_IN_A_JOB = "RAY_JOB_CONFIG_JSON_ENV_VAR"
_RAY_THREADS = "ray_"
_POSIX = os.name == "posix"


def in_session() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


def free_cpus() -> int:
    """Those that tasks would get at once: in the caller's session, or else in a private Ray."""
    return int(sys.modules["ray"].available_resources().get("CPU", 0)) if in_session() else usable_cpus()


def on_a_cluster(address: str | None) -> bool:
    """Whether the run is to join one, or is already in a Ray session or job."""
    return bool(address) or in_session() or _SET_IN_A_JOB in os.environ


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
            _with_signals_held(lambda: _join(stack, address) if address else start_private_ray(stack, cpus))
            yield
        finally:
            _with_signals_held(stack.close)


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
    stack.enter_context(environment(QUIET))
    import ray

    stack.callback(ray.shutdown)
    try:
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise UsageError(f"Cannot join the Ray cluster at {address}: {error} Check --address.") from None


def _with_signals_held(work: Callable[[], object]) -> None:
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

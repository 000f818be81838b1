"""Breaking into an item that never ends, where the worker shares the driver's event loop and cannot be killed.

The driver pets the watchdog at every tick. If the loop's thread burns CPU time for long with no tick, a signal handler
raises an error in whatever it is running. That is the item's code, so the item fails and the run goes on.
"""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from toqb_ray.engine.driver.interrupts import Interrupt
from toqb_ray.engine.event_loop import has_running_loop

_HUNG_SECONDS, _HUNG_SECONDS_WHEN_STOPPING = 60.0, 3.0
"""Of the thread's own CPU time, so that a busy machine, a suspended one or the embedded model sets nothing off."""


@contextmanager
def watchdog(interrupt: Interrupt) -> Iterator[Callable[[], None]]:
    """Yields the function that pets it. Only the main thread gets signals, and in a notebook the work is on another."""
    is_main = threading.current_thread() is threading.main_thread()
    if not hasattr(signal, "setitimer") or not is_main or has_running_loop():
        yield lambda: None
        return
    petted_at = time.thread_time()

    def pet() -> None:
        nonlocal petted_at
        petted_at = time.thread_time()
        signal.setitimer(signal.ITIMER_VIRTUAL, _HUNG_SECONDS_WHEN_STOPPING, 0.25)

    def check(*_: object) -> None:
        most = _HUNG_SECONDS if interrupt.grace is None else _HUNG_SECONDS_WHEN_STOPPING
        if time.thread_time() - petted_at > most:
            pet()
            raise RuntimeError(f"it ran for over {most:g} s. With --workers 1, an item that hangs is set aside")

    before = signal.signal(signal.SIGVTALRM, check)
    try:
        pet()
        yield pet
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)

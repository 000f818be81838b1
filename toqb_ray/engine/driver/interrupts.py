"""Ctrl-C and SIGTERM. Both raise KeyboardInterrupt until there is something to save, and then only ask to stop."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

# Answers in flight are paid for, so a run waits for them: after SIGTERM, for less than whoever sent it will wait.
_AFTER_CTRL_C = 10.0
_AFTER_SIGTERM = 5.0  # `docker stop` kills after 10 s
_AFTER_SIGTERM_ON_A_CLUSTER = 1.0  # and `ray job stop` after 3 s
_ECHO_SECONDS = 0.1
"""`timeout` sends its signal twice: to the command, and to its group."""


@dataclass
class Interrupt:
    deferred: bool = False
    """While it is set, a signal sets `grace` and raises nothing."""
    grace: float | None = None
    """Seconds to wait for requests in flight. None until a signal comes, and 0 after a second one."""


@contextmanager
def handling_signals(on_a_cluster: bool = False) -> Iterator[Interrupt]:
    interrupt, last_at = Interrupt(), -math.inf
    graces = {
        signal.SIGINT: _AFTER_CTRL_C,
        signal.SIGTERM: _AFTER_SIGTERM_ON_A_CLUSTER if on_a_cluster else _AFTER_SIGTERM,
    }

    def handle(number: int, _: object) -> None:
        nonlocal last_at
        is_echo, last_at = time.monotonic() - last_at < _ECHO_SECONDS, time.monotonic()
        if not is_echo:
            interrupt.grace = graces[signal.Signals(number)] if interrupt.grace is None else 0
            if not interrupt.deferred:
                raise KeyboardInterrupt

    on_main_thread = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handle) for number in graces if on_main_thread}
    try:
        yield interrupt
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

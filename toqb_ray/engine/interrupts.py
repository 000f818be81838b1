"""Ctrl-C and SIGTERM, as a request to stop that the driver's loop looks at."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

# Answers in flight are paid for, so Ctrl-C waits a little. `ray job stop` kills 3 s after its SIGTERM.
_GRACE = {signal.SIGINT: 10.0, signal.SIGTERM: 1.0}


@dataclass
class Interrupt:
    grace: float | None = None
    """Seconds to wait for requests in flight. None until a signal comes, and 0 after a second one."""


@contextmanager
def deferred_signals() -> Iterator[Interrupt]:
    interrupt = Interrupt()

    def handle(number: int, _: object) -> None:
        interrupt.grace = _GRACE[signal.Signals(number)] if interrupt.grace is None else 0

    on_main_thread = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handle) for number in _GRACE if on_main_thread}
    try:
        yield interrupt
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

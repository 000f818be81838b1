"""A few neighbouring items whose rulings share requests.

Each waits until the others need a ruling too, or have ended. So what goes together follows from the items and their
answers, never from which answer came first. The first of a request's items sends it, in its own task.
"""

import asyncio
from collections.abc import Awaitable, Callable

from toqb_ray.engine.worker.sender import NoAnswer
from toqb_ray.store.journal import Answer
from toqb_ray.tasks.rounds.bundles import Bundle, group_requests
from toqb_ray.tasks.rounds.requests import PendingRequest

_Waiter = tuple[PendingRequest, "asyncio.Future[Answer | list[_Waiter]]"]
"""A waiting ruling. Its future gets the answer, or else the waiters whose request it must send, itself first."""


class RulingGroup:
    def __init__(self, size: int, send: Callable[[Bundle], Awaitable[list[Answer]]]) -> None:
        self._size, self._places, self._members = size, size, 0
        self._send = send
        self._waiting: dict[int, _Waiter] = {}

    @property
    def closed(self) -> bool:
        return not self._places

    def join(self) -> None:
        self._places -= 1
        self._members += 1

    def close(self) -> None:
        """No more will join."""
        self._places = 0
        self._release()

    def leave(self) -> None:
        self._members -= 1
        self._release()

    async def ask(self, position: int, ask: PendingRequest) -> Answer:
        self._waiting[position] = ask, (turn := asyncio.get_running_loop().create_future())
        self._release()
        outcome: Answer | list[_Waiter] = await turn
        return outcome if isinstance(outcome, Answer) else await self._send_for(outcome)

    def _release(self) -> None:
        if self.closed and len(self._waiting) >= self._members:
            waiters = [waiter for _, waiter in sorted(self._waiting.items()) if not waiter[1].done()]
            self._waiting = {}
            for places in group_requests([ask for ask, _ in waiters], self._size):
                waiters[places[0]][1].set_result([waiters[at] for at in places])

    async def _send_for(self, waiters: list[_Waiter]) -> Answer:
        outcomes: list[Answer | list[_Waiter]] = [[waiter] for waiter in waiters]
        try:
            outcomes = [*await self._send(Bundle.of([ask for ask, _ in waiters]))]
        except NoAnswer:  # one case may be to blame, so each tries alone
            if len(waiters) == 1:
                raise
        finally:
            for (_, turn), outcome in zip(waiters, outcomes, strict=True):
                if not turn.done():
                    turn.set_result(outcome)
        return outcomes[0] if isinstance(outcomes[0], Answer) else await self._send_for(outcomes[0])

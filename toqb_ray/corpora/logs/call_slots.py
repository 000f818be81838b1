"""The arguments of a log's tool calls, as slots of the user's turns that gave them."""

from typing import Any

import msgspec
from msgspec.structs import replace

from toqb_ray.corpora.dialogue import LoggedCall, Slot, Turn
from toqb_ray.corpora.slots import flattened, span_in

_TURNS_BACK = 40
_MOST_CALLS = 100


class CallAnnotator:
    """A dialogue's turns so far, with the calls that each led to and their arguments as slots."""

    def __init__(self) -> None:
        self._turns: list[Turn] = []
        self._user_turns: list[int] = []
        self._slots: dict[int, list[Slot]] = {}
        self._last: dict[str, tuple[list[str], int]] = {}
        """Each slot's latest values, and the last turn that got one of them."""

    def add(self, turn: Turn) -> None:
        if turn.speaker == "user":
            self._user_turns.append(len(self._turns))
        self._turns.append(turn)

    def call(self, function: str, arguments: Any) -> None:
        if self._user_turns:
            asking = self._turns[self._user_turns[-1]]
            call = LoggedCall(function, msgspec.json.encode(arguments if isinstance(arguments, dict) else {}).decode())
            self._turns[self._user_turns[-1]] = replace(asking, calls=(*asking.calls[-_MOST_CALLS:], call))
        stated: dict[str, list[str]] = {}
        for name, value in flattened(arguments, function):
            stated.setdefault(name, []).append(value)
        for name, values in stated.items():
            # A slot's values must stay in the order of the calls, since the last one is the one that counts.
            before, earliest = self._last.get(name, ([], 0))
            if values != before and self._user_turns:
                self._last[name] = values, max([self._add_slot(name, value, earliest) for value in values])

    def _add_slot(self, name: str, value: str, earliest: int) -> int:
        """Puts it on the user's last turn that says the value, or else on their last turn. Returns that turn."""
        recent = [at for at in self._user_turns[-_TURNS_BACK:] if at >= earliest]
        said = ((at, span) for at in reversed(recent) if (span := span_in(self._turns[at].text, value)))
        at, span = next(said, (self._user_turns[-1], None))
        self._slots.setdefault(at, []).append(Slot(name, (value,), "", span))
        return at

    @property
    def turns(self) -> tuple[Turn, ...]:
        slots = self._slots
        return tuple(
            replace(turn, slots=tuple(slots[at])) if at in slots else turn for at, turn in enumerate(self._turns)
        )

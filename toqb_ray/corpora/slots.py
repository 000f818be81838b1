"""The arguments of API calls, as slots of the turns that asked for them."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from toqb_ray.corpora.dialogue import LoggedCall, Slot, Turn

_TURNS_BACK = 40
_MOST_CALLS = 100


def flattened(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Nested names are joined with dots, and a list gives its name to each member."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from flattened(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for inner in value:
            yield from flattened(inner, name)
    elif value is not None and (
        text := str(int(value) if isinstance(value, float) and value % 1 == 0 else value).strip()
    ):
        yield name, text


def span_in(text: str, value: str) -> tuple[int, int] | None:
    """Where the text has the value as whole words, in any letter case."""
    lower, wanted = text.lower().replace("\xa0", " "), value.lower().replace("\xa0", " ")
    start = lower.find(wanted) if len(lower) == len(text) else -1
    while start >= 0:
        end = start + len(wanted)
        if not (_joins(lower[start - 1 : start]) or _joins(lower[end : end + 1])):
            return start, end
        start = lower.find(wanted, start + 1)
    return None


class CallAnnotator:
    """A dialogue's turns so far, with the calls that each led to and their arguments as slots."""

    def __init__(self) -> None:
        self._turns: list[Turn] = []
        self._users: list[int] = []
        self._slots: dict[int, list[Slot]] = {}
        self._last: dict[str, tuple[list[str], int]] = {}
        """Each slot's latest values, and the last turn that got one of them."""

    def add(self, turn: Turn) -> None:
        if turn.speaker == "user":
            self._users.append(len(self._turns))
        self._turns.append(turn)

    def call(self, function: str, arguments: Any) -> None:
        if self._users:
            asking = self._turns[self._users[-1]]
            call = LoggedCall(function, msgspec.json.encode(arguments if isinstance(arguments, dict) else {}).decode())
            self._turns[self._users[-1]] = replace(asking, calls=(*asking.calls[-_MOST_CALLS:], call))
        stated: dict[str, list[str]] = {}
        for name, value in flattened(arguments, function):
            stated.setdefault(name, []).append(value)
        for name, values in stated.items():
            # A slot's values must stay in the order of the calls, since the last one is the one that counts.
            before, floor = self._last.get(name, ([], 0))
            if values != before and self._users:
                self._last[name] = values, max([self._note(name, value, floor) for value in values])

    def _note(self, name: str, value: str, floor: int) -> int:
        """On the user's last turn that says the value, or else on the user's last turn."""
        recent = [at for at in self._users[-_TURNS_BACK:] if at >= floor]
        said = ((at, span) for at in reversed(recent) if (span := span_in(self._turns[at].text, value)))
        at, span = next(said, (self._users[-1], None))
        self._slots.setdefault(at, []).append(Slot(name, (value,), "", span))
        return at

    @property
    def turns(self) -> tuple[Turn, ...]:
        noted = self._slots
        return tuple(
            replace(turn, slots=tuple(noted[at])) if at in noted else turn for at, turn in enumerate(self._turns)
        )


def _joins(character: str) -> bool:
    """Scripts that put no spaces between words begin at U+0E00."""
    return character.isalnum() and character < "\u0e00"

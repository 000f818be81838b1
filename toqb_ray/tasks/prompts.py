"""The parts that every task's prompts share."""

from collections.abc import Iterable, Sequence

from toqb_ray.checks.verdict import Fault
from toqb_ray.llm.request import Message
from toqb_ray.retrieval.shots import Shot

_MOST_FAULTS = 6


def fault_advice(faults: Sequence[Fault]) -> str:
    if not faults:
        return ""
    listed = "".join(f"\n- {fault.detail}" for fault in faults[:_MOST_FAULTS])
    return f"\n\nAn earlier answer was rejected. Write a new one, and nothing else, without these faults:{listed}"


def rotated(shots: Sequence[Shot], stage: int) -> list[Shot]:
    """A small model cannot act on named faults, so each stage shows it the examples in another order."""
    turn = -stage % len(shots) if shots else 0
    return [*shots[turn:], *shots[:turn]]


def as_turns(pairs: Iterable[tuple[str, str]]) -> list[Message]:
    """Examples, as if the model had already answered them."""
    return [message for asked, query in pairs for message in (Message("user", asked), Message("assistant", query))]

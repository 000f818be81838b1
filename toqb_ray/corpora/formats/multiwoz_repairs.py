"""Repairs for MultiWOZ's recurring annotation errors. They go by its slot names, so SGD passes unchanged."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from toqb_ray.corpora.dialogue import Slot, Turn

_TIMES = [(f"{service}-leaveat", f"{service}-arriveby") for service in ("taxi", "train")]
_OTHER_TIME = dict(_TIMES) | {arrive: leave for leave, arrive in _TIMES}
_WAIVED = ("dontcare",)


def repaired(turns: Sequence[Turn]) -> tuple[Turn, ...]:
    names = {slot.name for turn in turns for slot in turn.slots}
    if not any(name.startswith(("taxi-", "train-")) for name in names):
        return tuple(turns)
    said = " ".join(turn.text for turn in turns if turn.speaker == "user").lower()
    # A taxi's place or time, filed under a train that the user never speaks of.
    misfiled = "train" if "train" not in said and ("taxi" in said or "cab" in said) else None
    state: dict[str, tuple[str, ...]] = {}
    return tuple(
        replace(
            turn,
            slots=tuple(slot for slot in _with_times_repaired(turn, state) if slot.service != misfiled),
            intents=tuple(intent for intent in turn.intents if intent.service != misfiled),
        )
        if turn.speaker == "user"
        else turn
        for turn in turns
    )


def _with_times_repaired(turn: Turn, state: dict[str, tuple[str, ...]]) -> Iterator[Slot]:
    """A journey's time is often copied to its other end, and a time that the user replaced just vanishes."""
    spoken = {slot.name for slot in turn.slots if slot.values and any(map(str.isdigit, turn.text))}
    for slot in turn.slots:
        other = _OTHER_TIME.get(slot.name)
        if other and not slot.values and other in spoken:
            yield replace(slot, values=_WAIVED)
        elif not (other and slot.values and slot.values == state.get(other) and slot.name not in spoken):
            state[slot.name] = slot.values or state.get(slot.name, ())
            yield slot

"""Joins a session's records into its conversations. Most often there is one, and each record holds a part of it.

Records are joined only where their turns overlap, or where their shape says that each holds just what was new.
"""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.corpora.io.json_paths import Fields
from toqb_ray.corpora.logs.messages import RESTART, Step
from toqb_ray.corpora.logs.shapes import LogShape
from toqb_ray.corpora.order.arrange import BACKWARD, direction_of
from toqb_ray.corpora.order.times import sort_keys

_THREADS_COMPARED = 20


class MessageThread(Struct, gc=False):
    """A record, or several that have been joined."""

    steps: list[Step]
    place: int | str
    record: Fields
    """The first record."""
    started: str = ""
    id: str = ""
    """Of a call: its response's id where responses are chained, or else its trace's."""
    previous: str = ""
    """The id of the response that it continues."""
    joined: bool = False


def conversations(records: list[MessageThread], shape: LogShape) -> list[MessageThread]:
    if len(records) == 1:
        return records
    if any(one.previous for one in records):
        records = list(_chains(records))
    records = [replace(one, steps=calls_on_user_turns(one.steps)) for one in records]
    starts = [(one.steps[0].time if one.steps else "") if shape.record == "page" else one.started for one in records]
    keys = sort_keys(starts).keys if all(starts) else []
    if timed := bool(keys and direction_of(keys[0]) != 0):
        places = range(len(records))[:: -1 if direction_of(keys[0]) == BACKWARD else 1]
        records = [records[at] for at in sorted(places, key=keys[0].__getitem__)]
    if _are_exchanges(records, shape, timed):
        return [_exchanges_joined(records, shape)]
    threads = _overlaps_joined(records, shape.record == "page" and timed)
    return threads if timed or len(threads) == 1 else min(threads, _overlaps_joined(records[::-1], False), key=len)


def between_restarts(steps: list[Step]) -> list[list[Step]]:
    stretches: list[list[Step]] = [[]]
    for step in steps:
        if step.side == RESTART:
            stretches.append([])
        else:
            stretches[-1].append(step)
    return stretches if len(stretches) == 1 else [some for some in stretches if any(one.side == "user" for one in some)]


def _chains(records: list[MessageThread]) -> Iterator[MessageThread]:
    """Each record that none continues, with all those that led to it."""
    by_id, continued = {one.id: one for one in records}, {one.previous for one in records} - {""}
    for last in (one for one in records if one.id not in continued):
        chain = [last]
        while chain[-1].previous and chain[-1].previous in by_id and len(chain) < len(records):
            chain.append(by_id[chain[-1].previous])
        yield replace(chain[-1], steps=[step for one in reversed(chain) for step in one.steps], joined=True)


def calls_on_user_turns(steps: Sequence[Step]) -> list[Step]:
    """Calls go with the user's turn that led to them, since a later record's history may leave them out."""
    turns: list[Step] = []
    asking = None
    for step in steps:
        if step.side:
            turns.append(replace(step, calls=()))
            asking = turns[-1] if step.side == "user" else asking
        if asking:
            asking.calls += step.calls
    return turns


def _are_exchanges(records: Sequence[MessageThread], shape: LogShape, timed: bool) -> bool:
    """Whether the application sent only the last turn. Among records with a history, a lone turn starts anew."""
    users = {str(one.record.get("user_id") or one.record.get("userid") or "") for one in records} - {""}
    lone = all(one.steps and one.steps[0].side == "user" and _count_user_turns(one) == 1 for one in records)
    return lone and len(users) <= 1 and (timed or shape.record == "call")


def _count_user_turns(thread: MessageThread) -> int:
    return sum(step.side == "user" for step in thread.steps)


def _exchanges_joined(records: Sequence[MessageThread], shape: LogShape) -> MessageThread:
    exchanges = [records[0]]
    for one in records[1:]:
        last = exchanges[-1]
        # A turn may take several calls, as where a tool is used. But a user may also say yes twice.
        one_trace = shape.record == "call" and bool(one.id) and one.id == last.id
        copy = _texts(one.steps) == _texts(last.steps) and one.started == last.started
        if one.steps[0].text == last.steps[0].text and (one_trace or copy or len(last.steps) == 1):
            exchanges[-1] = replace(one, steps=_merged(last.steps, one.steps, 0))
        else:
            exchanges.append(one)
    return replace(records[0], steps=[step for one in exchanges for step in one.steps], joined=True)


def _overlaps_joined(records: Sequence[MessageThread], are_pages: bool) -> list[MessageThread]:
    threads: list[MessageThread] = []
    for one in records:
        for at in reversed(range(len(threads))[-_THREADS_COMPARED:]):
            steps = threads[at].steps
            if (start := _start_in(steps, one.steps)) is not None or are_pages:
                merged = _merged(steps, one.steps, len(steps) if start is None else start)
                threads[at] = replace(threads[at], steps=merged, joined=True)
                break
        else:
            threads.append(one)
    return threads


def _start_in(thread: Sequence[Step], record: Sequence[Step]) -> int | None:
    """Where in the thread the record begins, if it does."""
    old, new = _texts(thread), _texts(record)
    if not (old and new):
        return None
    # A last answer may have been given again in other words, or tidied before it went into the history.
    shared = min(_up_to_last_user(old), _up_to_last_user(new))
    if shared and old[:shared] == new[:shared]:
        return 0
    # A history that was cut short. What opened the thread would open the next conversation too.
    for start in range(max(1, len(old) - len(new)), len(old)):
        if old[start] == new[0] != old[0] and old[start:] == new[: len(old) - start]:
            return start
    return None


def _up_to_last_user(said: Sequence[tuple[str, str]]) -> int:
    return next((at for at in range(len(said), 0, -1) if said[at - 1][0] == "user"), 0)


def _texts(steps: Sequence[Step]) -> list[tuple[str, str]]:
    return [(step.side, step.text) for step in steps]


def _merged(thread: Sequence[Step], record: Sequence[Step], start: int) -> list[Step]:
    """Lays the record over the thread from `start`. The longer gives the turns, and both give their calls."""
    old, new = thread[start:], record
    reach = [(_up_to_last_user(_texts(one)), len(one)) for one in (old, new)]
    longer, other = (old, new) if reach[0] > reach[1] else (new, old)
    steps = list(longer)
    for at, (step, twin) in enumerate(zip(longer, other, strict=False)):
        if twin.calls and twin.text == step.text:
            earlier, later = (step.calls, twin.calls) if longer is old else (twin.calls, step.calls)
            steps[at] = replace(step, calls=(*(call for call in earlier if call not in later), *later))
    return [*thread[:start], *steps]

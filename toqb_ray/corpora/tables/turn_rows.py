"""From the rows of a table to its dialogues."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import Any

import msgspec

from toqb_ray.corpora.dialogue import Dialogue, Malformed, Record, Slot, Turn
from toqb_ray.corpora.io import content
from toqb_ray.corpora.io.groups import GroupedRow, RowGroups
from toqb_ray.corpora.io.json_paths import unpacked
from toqb_ray.corpora.io.markup import without_asides, without_html
from toqb_ray.corpora.layout import Side, speaker_name
from toqb_ray.corpora.logs.blocks import text_of
from toqb_ray.corpora.order.arrange import BACKWARD, UNCLEAR, Trend, direction_of, row_order, trend_of
from toqb_ray.corpora.order.repeats import RowContent, first_copies
from toqb_ray.corpora.order.times import SortKeys, day_of, sort_keys
from toqb_ray.corpora.slots import flattened, span_in

_DIALOGUES_TO_TELL_BY = 200
_HOW_TO_ORDER = 'Name a column that does give it as `table.order`, or set that to "" to take the rows as they come'


class TurnRow(GroupedRow, gc=False):
    """After its number in the file, the cells are in the order of the usual columns."""

    number: int
    dialogue_id: str
    speaker: str
    text: str
    order: str
    time: str
    service: str
    slots: str
    split: str
    message_id: str


_decode = msgspec.msgpack.Decoder(list[list[TurnRow]]).decode
_text = attrgetter("text")


def dialogues(
    batch: RowGroups, sides: Mapping[str, Side | None], unit: str, file_name: str, split: str
) -> Iterator[Record]:
    grouped: dict[int, list[TurnRow]] = defaultdict(list)
    for row in chain.from_iterable(_decode(batch.runs)):
        grouped[row.group].append(row)
    # Beside an "assistant", the "system" is a prompt and no party to the dialogue.
    names = {label: speaker_name(label) for label in sides}
    ignored = {label for label, side in sides.items() if side == "ignore"}
    prompts = {label for label in sides if names[label] == "system" and sides[label] != "user"}

    def said(rows: list[TurnRow]) -> list[TurnRow]:
        unsaid = ignored | prompts if prompts and any(names[row.speaker] == "assistant" for row in rows) else ignored
        return _without_repeats([row for row in rows if row.speaker not in unsaid] if unsaid else rows)

    @cache
    def trend() -> Trend:
        some = (said(rows) for rows in grouped.values() if len(rows) > 1)
        return trend_of(filter(None, map(_keys, islice(some, _DIALOGUES_TO_TELL_BY))))

    @cache
    def numbers_run_back() -> bool:
        """The whole table shows it, where one dialogue has too few different times to."""
        some = islice(grouped.values(), _DIALOGUES_TO_TELL_BY)
        by_number = (sorted(rows, key=lambda row: (len(row.order), row.order)) for rows in some)
        distinct = (
            rows for rows in by_number if len({row.order for row in rows if row.order.isdecimal()}) == len(rows)
        )
        found = trend_of(sort_keys([row.time for row in rows]) for rows in distinct)
        return found.sure and found.direction == BACKWARD

    for group, rows in sorted(grouped.items()):
        head, services = rows[0], _services(rows)
        try:
            if group in batch.oversized:
                raise ValueError(f"over the limit of {content.MAX_RECORD_BYTES >> 20} MiB a record")
            rows = _in_order(said(rows), sides, trend, numbers_run_back)
            if not (turns := tuple(_turns(rows, sides, unit.lower()))):
                raise ValueError("its rows give no turns")
            today = day_of([row.time for row in (rows[0], rows[-1]) if row.time])
            yield Dialogue(head.dialogue_id, turns, services, head.split or split, today=today)
        except (ValueError, RecursionError) as error:
            yield Malformed(
                head.dialogue_id, f"malformed record: {error} (in {file_name})", services, head.split or split
            )


def _services(rows: Sequence[TurnRow]) -> tuple[str, ...]:
    cells = {row.service for row in rows}
    return (
        tuple(sorted({name.strip("[]\"' ") for cell in cells for name in cell.split(",")} - {""})) if any(cells) else ()
    )


def _turns(rows: list[TurnRow], sides: Mapping[str, Side | None], unit: str) -> Iterator[Turn]:
    for row in rows:
        side, text = sides[row.speaker], row.text
        if side is None or side == "ignore":
            raise ValueError(f"{unit} {row.number} has no speaker")
        if "<" in text or "&" in text or "\r" in text or text[0] == "[":
            text = _plain(text, side)
        if text:
            yield Turn(side, text, _slots(row, text, unit) if row.slots else ())


def _plain(cell: str, side: Side) -> str:
    text = text_of(listed).strip() if cell.startswith("[{") and _are_blocks(listed := unpacked(cell)) else cell
    return without_html(without_asides(text.replace("\r\n", "\n"), side))


def _are_blocks(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(one, dict) and one.keys() & {"type", "text"} for one in value)


def _without_repeats(rows: list[TurnRow]) -> list[TurnRow]:
    if len(set(map(_text, rows))) == len(rows):
        return rows
    said = [
        RowContent(row.speaker, row.text, row.time, row.message_id or row.order)
        if row.time or ":" not in row.order
        else RowContent(
            row.speaker, row.text, row.order, row.message_id
        )  # the column that is named for the order has times
        for row in rows
    ]
    return rows if len(set(said)) == len(said) else [rows[at] for at in first_copies(said)]


def _keys(rows: Sequence[TurnRow]) -> SortKeys | None:
    """By turn number, and by time where those are equal. None where the rows have neither."""
    numbers, times = [row.order for row in rows], [row.time for row in rows]
    if not any(numbers):
        return sort_keys(times) if any(times) else None
    first = sort_keys(numbers)
    if not any(times) or (first.keys and len(set(first.keys[0])) == len(rows)) or not (second := sort_keys(times)).keys:
        return first
    if not first.keys or len(set(first.keys[0])) == 1:
        return second
    return SortKeys([list(zip(first.keys[0], keys, strict=True)) for keys in second.keys], False)


def _in_order(
    rows: list[TurnRow],
    sides: Mapping[str, Side | None],
    trend: Callable[[], Trend],
    numbers_run_back: Callable[[], bool],
) -> list[TurnRow]:
    numbers = [row.order for row in rows]
    if rows and not rows[0].time and len(numbers[0]) < 10 and all(map(str.isdecimal, numbers)):
        by_number = dict(zip(map(int, numbers), rows, strict=True))
        if len(by_number) == len(rows):  # most tables need nothing more
            return [by_number[number] for number in sorted(by_number)]
    if len(rows) < 2 or (found := _keys(rows)) is None:
        return rows
    try:
        if not found.keys:
            raise ValueError(UNCLEAR)
        numbered = bool(rows[0].order) and not found.timed
        if numbered and len(set(found.keys[0])) < len(rows):
            turns = [turn for turn, _ in groupby(zip(found.keys[0], (row.speaker for row in rows), strict=True))]
            if len(set(turns)) < len(turns):
                raise ValueError("a speaker has two turns with one number, as if two dialogues had this id")
        rows = [rows[at] for at in row_order(found, [sides[row.speaker] or "" for row in rows], trend)]
        if rows[0].order and rows[0].time and (numbers_run_back() or (numbered and _times_fall(rows))):
            raise ValueError("its turn numbers rise while its times fall")
    except ValueError as error:
        raise ValueError(f"{error}. {_HOW_TO_ORDER}") from None
    return rows


def _times_fall(rows: Sequence[TurnRow]) -> bool:
    """As where a column named `index` only counts the rows of an export that is newest first."""
    if rows[0].time[4:5] == "-" and rows[0].time <= rows[-1].time:
        return False
    times = [row.time for row in rows]
    return len(set(times)) > 2 and set(map(direction_of, sort_keys(times).keys)) == {BACKWARD}


def _slots(row: TurnRow, text: str, unit: str) -> tuple[Slot, ...]:
    try:
        stated = msgspec.json.decode(row.slots, type=dict[str, Any])
    except msgspec.DecodeError:
        raise ValueError(
            f'the slots in {unit} {row.number} are not a JSON object such as {{"time": "15:00"}}'
        ) from None
    service = "".join(services) if len(services := _services([row])) == 1 else ""
    return tuple(Slot(name, (value,), service, span_in(text, value)) for name, value in flattened(stated))

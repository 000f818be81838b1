"""From each dialogue's rows to its turns: without prompts and copies, and in the order in which they were said."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, islice
from operator import attrgetter
from typing import Any

import msgspec

from toqb_ray.corpora.dialogue import Dialogue, Malformed, Record, Slot, Turn
from toqb_ray.corpora.io.groups import GroupedRow, RowGroups
from toqb_ray.corpora.io.json_paths import unpacked
from toqb_ray.corpora.io.markup import without_html, without_model_tags
from toqb_ray.corpora.layout import Side, speaker_name
from toqb_ray.corpora.logs.blocks import text_of
from toqb_ray.corpora.malformed import RECORD_ERRORS, skip_reason, too_large
from toqb_ray.corpora.order.arrange import BACKWARD, UNCLEAR, Trend, direction_of, row_order, trend_of
from toqb_ray.corpora.order.repeats import RowContent, first_copies
from toqb_ray.corpora.order.times import SortKeys, day_of, sort_keys
from toqb_ray.corpora.parts import FileLabel
from toqb_ray.corpora.slots import flattened, span_in

_SAMPLE_DIALOGUES = 200
_MODEL_ROLES = ("assistant", "gpt", "model", "ai")
"""Beside one of these, `system` is a prompt. Beside an agent, unlike in a log, it is kept as a help desk's bot."""
_HOW_TO_ORDER = 'Name a column that does give it as `table.order`, or set that to "" to take the rows as they come'


class TurnRow(GroupedRow, gc=False):
    """After `number`, its place in the file, the fields are in the order of USUAL_HEADINGS."""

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


_text = attrgetter("text")


def read_dialogues(groups: RowGroups, sides: Mapping[str, Side | None], unit: str, file: FileLabel) -> Iterator[Record]:
    """`sides` has every speaker label of the table."""
    dialogues = groups.decode(TurnRow)
    arranger = _RowArranger(dialogues, sides)
    for rows in dialogues:
        name, services, split = rows[0].dialogue_id, _services(rows), rows[0].split or file.split
        try:
            if rows[0].group in groups.oversized:
                raise too_large()
            rows = arranger.in_order(arranger.spoken(rows))
            if not (turns := tuple(_turns(rows, sides, unit.lower()))):
                raise ValueError("its rows give no turns")
            today = day_of([row.time for row in (rows[0], rows[-1]) if row.time])
            yield Dialogue(name, turns, services, split, today=today)
        except RECORD_ERRORS as error:
            yield Malformed(name, skip_reason(error, f"in {file.name}"), services, split)


class _RowArranger:
    """Picks and orders one dialogue's rows. Where they leave the order open, it goes by the part's other dialogues."""

    def __init__(self, dialogues: list[list[TurnRow]], sides: Mapping[str, Side | None]) -> None:
        self._dialogues, self._sides = dialogues, sides
        self._ignored = {label for label, side in sides.items() if side == "ignore"}
        self._prompts = {label for label, side in sides.items() if speaker_name(label) == "system" and side != "user"}
        self._models = {label for label in sides if speaker_name(label) in _MODEL_ROLES}

    def spoken(self, rows: list[TurnRow]) -> list[TurnRow]:
        left_out = self._ignored
        if self._prompts and any(row.speaker in self._models for row in rows):
            left_out = left_out | self._prompts
        return _without_repeats([row for row in rows if row.speaker not in left_out] if left_out else rows)

    def in_order(self, rows: list[TurnRow]) -> list[TurnRow]:
        numbers = [row.order for row in rows]
        if rows and not rows[0].time and len(numbers[0]) < 10 and all(map(str.isdecimal, numbers)):
            by_number = dict(zip(map(int, numbers), rows, strict=True))
            if len(by_number) == len(rows):  # most tables need nothing more
                return [by_number[number] for number in sorted(by_number)]
        if len(rows) < 2 or (found := _keys(rows)) is None:
            return rows
        try:
            return self._by_keys(rows, found)
        except ValueError as error:
            raise ValueError(f"{error}. {_HOW_TO_ORDER}") from None

    def _by_keys(self, rows: list[TurnRow], found: SortKeys) -> list[TurnRow]:
        if not found.keys:
            raise ValueError(UNCLEAR)
        numbered = bool(rows[0].order) and not found.timed
        if numbered and len(set(found.keys[0])) < len(rows):
            turns = [turn for turn, _ in groupby(zip(found.keys[0], (row.speaker for row in rows), strict=True))]
            if len(set(turns)) < len(turns):
                raise ValueError("a speaker has two turns with one number, as if two dialogues had this id")
        rows = [
            rows[at] for at in row_order(found, [self._sides[row.speaker] or "" for row in rows], lambda: self._trend)
        ]
        if rows[0].order and rows[0].time and (self._numbers_run_back or (numbered and _times_fall(rows))):
            raise ValueError("its turn numbers rise while its times fall")
        return rows

    @cached_property
    def _trend(self) -> Trend:
        some = (self.spoken(rows) for rows in self._dialogues if len(rows) > 1)
        return trend_of(filter(None, map(_keys, islice(some, _SAMPLE_DIALOGUES))))

    @cached_property
    def _numbers_run_back(self) -> bool:
        """Whether times fall as turn numbers rise. One dialogue may have too few different times to show it."""
        some = self._dialogues[:_SAMPLE_DIALOGUES]
        by_number = (sorted(rows, key=lambda row: (len(row.order), row.order)) for rows in some)
        distinct = (
            rows for rows in by_number if len({row.order for row in rows if row.order.isdecimal()}) == len(rows)
        )
        found = trend_of(sort_keys([row.time for row in rows]) for rows in distinct)
        return found.sure and found.direction == BACKWARD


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
    return without_html(without_model_tags(text.replace("\r\n", "\n"), side))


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

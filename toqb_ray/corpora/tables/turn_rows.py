"""From the rows of a table to its dialogues."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import Any

import msgspec

from toqb_ray.corpora.dialogue import Dialogue, Malformed, Record, Slot, Turn
from toqb_ray.corpora.formats.arguments import flattened, span_in
from toqb_ray.corpora.io import content
from toqb_ray.corpora.layout import Side, speaker_name
from toqb_ray.corpora.tables.turn_order import day_of, sort_keys
from toqb_ray.corpora.tables.turn_table import TurnRow

_decode = msgspec.msgpack.Decoder(list[list[TurnRow]]).decode


def dialogues(part: bytes, sides: Mapping[str, Side | None], file_name: str, split: str) -> Iterator[Record]:
    grouped: dict[tuple[str, str], list[TurnRow]] = defaultdict(list)
    for row in chain.from_iterable(_decode(part)):
        grouped[row.split, row.dialogue_id].append(row)
    # Beside an "assistant", the "system" is a prompt and no party to the dialogue.
    names = {label: speaker_name(label) for label in sides}
    prompts = {label for label in sides if names[label] == "system"}
    for (stated_split, name), rows in grouped.items():
        services = _services(rows)
        if prompts and any(names[row.speaker] == "assistant" for row in rows):
            rows = [row for row in rows if row.speaker not in prompts or sides[row.speaker] == "user"]
        try:
            today = day_of([row.time for row in (rows[0], rows[-1]) if row.time])
            yield Dialogue(name, tuple(_turns(rows, sides)), services, stated_split or split, today=today)
        except (ValueError, RecursionError) as error:
            yield Malformed(name, f"malformed record: {error} (in {file_name})", services, stated_split or split)


def _services(rows: Sequence[TurnRow]) -> tuple[str, ...]:
    cells = {row.service for row in rows}
    return tuple(sorted({name.strip("[]\"' ") for cell in cells for name in cell.split(",")} - {""}))


def _turns(rows: list[TurnRow], sides: Mapping[str, Side | None]) -> Iterator[Turn]:
    if sum([len(row.text) for row in rows]) > content.MAX_RECORD_BYTES:
        raise ValueError(f"over the limit of {content.MAX_RECORD_BYTES >> 20} MiB a record")
    for row in _in_order(rows):
        side = sides[row.speaker]
        if side is None:
            raise ValueError(f"the turn {row.text!r:.40} has no speaker")
        if side != "ignore":
            yield Turn(side, row.text.replace("\r\n", "\n"), _slots(row) if row.slots else ())


def _in_order(rows: list[TurnRow]) -> list[TurnRow]:
    """By turn number, then by time, then as in the file."""
    columns = [cells for cells in ([row.order for row in rows], [row.time for row in rows]) if any(cells)]
    if not columns or len(rows) == 1:
        return rows
    keys: list[Sequence[float]] = []
    for cells in columns:
        if found := sort_keys(cells):
            keys.append(found)
            if len(set(found)) == len(rows):
                break
    if not keys:
        raise ValueError(
            f"{', '.join(map(repr, columns[0][:4])):.100} do not put the turns in one order. Use numbers or ISO times, "
            'or set `table: {order: ""}` to take the rows as they come'
        )
    places = list(zip(*keys, strict=True))
    if rows[0].order and len({row.order for row in rows}) < len(rows):
        rows, places = _without_repeats(rows, places)
    return [rows[at] for at in sorted(range(len(rows)), key=places.__getitem__)]


def _without_repeats(rows: list[TurnRow], places: list[Any]) -> tuple[list[TurnRow], list[Any]]:
    """Exports that overlap repeat rows. A turn that comes again with other words is another dialogue's."""
    distinct = {(row.order, row.speaker, row.text): (row, place) for row, place in zip(rows, places, strict=True)}
    turns = [turn for turn, _ in groupby(distinct.values(), lambda pair: (pair[1], pair[0].speaker))]
    if len(set(turns)) < len(turns):
        raise ValueError("a speaker has two turns with one number, as if two dialogues had this id")
    return [row for row, _ in distinct.values()], [place for _, place in distinct.values()]


def _slots(row: TurnRow) -> tuple[Slot, ...]:
    try:
        stated = msgspec.json.decode(row.slots, type=dict[str, Any])
    except msgspec.DecodeError:
        raise ValueError(f'the slots {row.slots!r:.40} are not a JSON object such as {{"time": "15:00"}}') from None
    service = "".join(services) if len(services := _services([row])) == 1 else ""
    return tuple(Slot(name, (value,), service, span_in(row.text, value)) for name, value in flattened(stated))

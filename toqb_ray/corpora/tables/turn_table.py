"""Tables with a row a turn. A dialogue's rows may lie anywhere in the file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import Any

from msgspec import Raw, Struct, json, msgpack

from toqb_ray.corpora.io.content import NotACorpus
from toqb_ray.corpora.io.rows import Columns, column_name, has_columns
from toqb_ray.corpora.layout import HOW_TO_NAME_SPEAKERS, Layout, Side
from toqb_ray.errors import StoreError, UsageError

DIALOGUES_A_PART = 2048
ROWS_IN_MEMORY = 100_000

_USUAL = {
    "dialogue_id": "dialogue_id dialog_id conversation_id conv_id convo_id dial_id session_id chat_id thread_id "
    "call_id ticket_id dialogue dialog conversation session chat id",
    "speaker": "speaker role speaker_role sender sender_type author author_type from participant actor who",
    "text": "text utterance message content body message_text sentence transcript",
    "order": "turn turn_id turn_index turn_idx turn_number turn_num turn_no utterance_id utt_idx message_index "
    "sequence seq position order index",
    "time": "timestamp created_at sent_at datetime date_time time",
    "service": "service services domain",
    "slots": "slots",
    "split": "split data_split",
}
_HOW_TO_MAP = (
    "Name them in a domain file, which may extend a built-in one: `table: {dialogue_id: …, speaker: …, text: …}`. "
    "`toqb corpus` and `domain new` take --table dialogue_id=… speaker=… text=…"
)


class Unmapped(UsageError):
    """A table of turns that this layout cannot read, though another domain's may."""


class TurnRow(Struct, array_like=True, gc=False):
    """The cells are in the order of `_USUAL`."""

    dialogue_id: str
    speaker: str
    text: str
    order: str
    time: str
    service: str
    slots: str
    split: str


def needed_columns(layout: Layout) -> Columns:
    return [_spellings(layout, "speaker"), _spellings(layout, "text")]


def holds_turns(headings: Iterable[str], layout: Layout) -> bool:
    return has_columns(list(map(column_name, headings)), needed_columns(layout))


def no_turns(path: str, headings: Sequence[str], layout: Layout) -> UsageError:
    names = list(map(column_name, headings))
    lacking = " or the ".join(
        f"{key} ({getattr(layout, key)!r})" if getattr(layout, key) else key
        for key in ("speaker", "text")
        if not has_columns(names, [_spellings(layout, key)])
    )
    found = ", ".join(headings)[:200] or "none"
    return NotACorpus(
        f"{path} holds no dialogues in a known format. As a table of turns it has no column for the {lacking}: "
        f"its columns are {found}. {_HOW_TO_MAP}\nA table of meanings needs the column mr or triples."
    )


class TurnTable:
    def __init__(self, path: str, headings: Sequence[str], layout: Layout) -> None:
        self._path, self._layout = path, layout
        names = list(map(column_name, headings))
        found = {key: next((name for name in _spellings(layout, key) if name in names), None) for key in _USUAL}
        if not holds_turns(names, layout):
            raise no_turns(path, headings, layout)
        for key, name in found.items():
            if name is None and (mapped := getattr(layout, key, None)):
                raise Unmapped(f"{path} has no column {mapped!r} (`table.{key}`). It has {', '.join(headings)[:200]}.")
        spare = [name for name in names if name and name not in found.values()]
        if found["dialogue_id"] is None and layout.dialogue_id is None and spare:
            raise Unmapped(
                f"{path} has no column that is known to say which dialogue a row is in. If one of "
                f"{', '.join(spare)[:200]} does, name it in the domain file: `table: {{dialogue_id: …}}`. "
                'If the file is one dialogue, give "" as the name.'
            )
        self._id_column = found["dialogue_id"]
        self.columns = [names.index(name) if name else -1 for name in found.values()]
        """Where each of a TurnRow's cells is among the headings, or -1."""
        self.sides: dict[str, Side | None] = {}

    def parts(self, unit: str, rows: Iterable[tuple[int, list[str]]]) -> Iterator[bytes]:
        """Whole dialogues, in the order of their first rows. A long table waits on disk, not in memory."""
        numbers: dict[tuple[str, str], int] = {}
        held: dict[int, list[TurnRow]] = defaultdict(list)
        places: dict[int, list[tuple[int, int]]] = defaultdict(list)
        count = 0
        try:
            with TemporaryFile() as spill:
                for count, row in enumerate(self._turns(unit, rows), 1):
                    held[numbers.setdefault((row.split, row.dialogue_id), len(numbers)) // DIALOGUES_A_PART].append(row)
                    if count % ROWS_IN_MEMORY == 0:
                        for part, some in held.items():
                            places[part].append((spill.tell(), spill.write(msgpack.encode(some))))
                        held.clear()
                self._check(count, len(numbers))
                for part in sorted(held.keys() | places.keys()):
                    runs = [(spill.seek(start), spill.read(size))[1] for start, size in places[part]]
                    yield msgpack.encode([*map(Raw, runs), held.pop(part, [])])
        except OSError as error:
            if error.errno is None:
                raise
            raise StoreError(f"Cannot group the rows of {self._path}: {error.strerror}. Set TMPDIR.") from None

    def _turns(self, unit: str, rows: Iterable[tuple[int, list[str]]]) -> Iterator[TurnRow]:
        pick, sides = itemgetter(*self.columns), self.sides
        whole_file = "" if self._id_column else PurePosixPath(self._path.removesuffix(".gz")).stem
        for number, cells in rows:
            cells.append("")  # for the columns that are absent
            row = TurnRow(*pick(cells))
            if not row.text:
                continue
            row.dialogue_id = row.dialogue_id or whole_file
            if not row.dialogue_id:
                raise UsageError(
                    f"{unit} {number} of {self._path} has text but no {self._id_column}, so some dialogue would lack "
                    "a turn. Fill it in on every row."
                )
            if row.speaker not in sides:
                sides[row.speaker] = self._layout.side_of(row.speaker) if row.speaker else None
            yield row

    def _check(self, rows: int, dialogues: int) -> None:
        if not rows:
            raise NotACorpus(f"{self._path} holds no dialogues: no row has any text.")
        if unknown := [name for name, side in self.sides.items() if name and side is None]:
            listed = ", ".join(f"{name!r:.40}" for name in unknown[:10]) + (", …" if len(unknown) > 10 else "")
            raise Unmapped(
                f"{self._path} has speakers that are not known as the user or the system: {listed}. "
                f"{HOW_TO_NAME_SPEAKERS}."
            )
        if self._id_column == "id" and self._layout.dialogue_id is None and rows == dialogues > 1:
            raise Unmapped(f"In {self._path} each row has its own id, so `id` does not name dialogues. {_HOW_TO_MAP}")


def cell_text(cell: Any) -> str:
    """A cell of JSON or Parquet, as a CSV file would hold it."""
    if isinstance(cell, str):
        return cell.strip()
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float) and cell.is_integer():  # pandas makes floats of a column of ids with a gap in it
        return str(int(cell))
    return json.encode(cell).decode() if isinstance(cell, dict | list) else str(cell)


def _spellings(layout: Layout, key: str) -> list[str]:
    mapped = getattr(layout, key, None)
    if key == "time" and layout.order is not None:
        return []
    if mapped is not None:
        return [column_name(mapped)] if mapped else []
    return list(dict.fromkeys(form for name in _USUAL[key].split() for form in (name, name.replace("_", ""))))

"""A table of turns cut into parts: its rows are filtered, checked and grouped by dialogue, for `dialogues.py`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from operator import itemgetter
from pathlib import PurePosixPath

from toqb_ray.corpora.io import content
from toqb_ray.corpora.io.content import NotACorpus, blocks, check_empties
from toqb_ray.corpora.io.groups import grouped
from toqb_ray.corpora.io.rows import NumberedCells
from toqb_ray.corpora.layout import Layout, Side, matches
from toqb_ray.corpora.parts import FilePart, label_of
from toqb_ray.corpora.tables.columns import USUAL_HEADINGS, ColumnFilter, ColumnMap
from toqb_ray.corpora.tables.diagnosis import check_columns, check_rows
from toqb_ray.corpora.tables.dialogues import TurnRow, read_dialogues
from toqb_ray.errors import UsageError

_SAMPLE_ROWS = 1000
_MOST_UNKNOWN = 1000
_EXPONENT = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")
_LONG_NUMBER = re.compile(r"[1-9]\d{15,40}")
_MIDNIGHT = re.compile(r"[ T](?:0?0:00(?::00(?:\.0+)?)?|12:00(?::00)? AM)$")
"""What spreadsheets and data frames write after a date."""
_DIGITS_KEPT = 15
_ZEROS_BY_CHANCE = 3


class TurnTable:
    def __init__(self, path: str, unit: str, headings: Sequence[str], rows: NumberedCells, layout: Layout) -> None:
        rows = iter(rows)
        sample = next(blocks(rows, lambda row: sum(map(len, row[1])) + 8 * len(row[1]), _SAMPLE_ROWS), [])
        self._path, self._unit, self._layout, self._rows = path, unit, layout, chain(sample, rows)
        self._columns = ColumnMap(path, headings, [cells for _, cells in sample], layout)
        check_columns(self._columns)
        self._check_digits(set(self._columns.values(self._columns.found.get("dialogue_id"))))
        self._sides: dict[str, Side | None] = {}
        self._matched: dict[str, set[str]] = defaultdict(set)
        """By filter, a cell for each of its values that has been met."""
        self._left_out = Counter[str]()
        """Rows left out as internal notes, by column. Those that the layout's filters drop count under no name."""

    def parts(self) -> Iterator[FilePart]:
        """Whole dialogues, in the order of their first rows."""
        file = label_of(self._path)
        for number, groups in enumerate(grouped(self._path, self._turns(), content.MAX_RECORD_BYTES)):
            if number == 0:  # by now every row has been seen
                yield from (FilePart(notice=notice) for notice in self._notices())
            read = partial(read_dialogues, groups, self._sides, self._unit, file)
            yield FilePart("table", read, len(groups.data), self._layout)

    def _turns(self) -> Iterator[tuple[str, int, TurnRow]]:
        columns, sides = self._columns, self._sides
        pick, filters, date_at = itemgetter(*map(columns.at, USUAL_HEADINGS)), columns.filters, columns.date_at
        whole_file = "" if "dialogue_id" in columns.found else PurePosixPath(self._path.removesuffix(".gz")).stem
        own_ids = set[int]()  # filled only until one repeats
        count = empties = 0
        for number, cells in self._rows:
            cells.append("")  # for the columns that are absent
            row = TurnRow(0, number, *pick(cells))
            if not row.text or (filters and not self._passes(cells, filters)):
                check_empties(self._path, empties := empties + (not row.text), number)
                continue
            if not (name := row.dialogue_id) or "+" in name:
                name = row.dialogue_id = self._checked_id(name or whole_file, number)
            if columns.may_have_row_ids and len(own_ids) == count:
                own_ids.add(hash((row.split, name)))
            if row.speaker not in sides:
                sides[row.speaker] = self._layout.side_of(row.speaker) if row.speaker else None
                if len(sides) == _MOST_UNKNOWN:
                    check_rows(columns, sides)
            if date_at >= 0 and row.time:
                row.time = f"{_MIDNIGHT.sub('', cells[date_at])} {row.time}"
            count += 1
            yield f"{row.split}\0{name}" if row.split else name, len(row.text) + len(row.slots), row
        if not count:
            why = (
                " ".join([*self._notices(), "No other row has any text."]) if self._left_out else "No row has any text."
            )
            raise NotACorpus(f"{self._path} holds no dialogues. {why}", headings=columns.headings)
        check_rows(columns, sides, ids_repeat=len(own_ids) < max(2, count))

    def _passes(self, cells: list[str], filters: Sequence[ColumnFilter]) -> bool:
        failed = None
        for name, at, values, keeps in filters:
            if (matched := matches(cells[at], values)) and name and len(self._matched[name]) < _MOST_UNKNOWN:
                self._matched[name].add(cells[at])
            if matched != keeps and failed is None:
                failed = "" if name else self._columns.names[at]
        if failed is not None:
            self._left_out[failed] += 1
        return failed is None

    def _checked_id(self, name: str, number: int) -> str:
        if not name:
            raise UsageError(
                f"{self._unit} {number} of {self._path} has text but no {self._columns.found['dialogue_id']}, so some "
                "dialogue would lack a turn. Fill it in on every row."
            )
        if _EXPONENT.fullmatch(name):
            raise self._rounded(name)
        return name

    def _check_digits(self, names: set[str]) -> None:
        """A spreadsheet keeps fifteen digits of a number, and writes the rest as zeros or as the nearest float's."""

        def is_rounded(name: str) -> bool:
            kept = round(int(name), _DIGITS_KEPT - len(name))
            return int(name) in (kept, int(float(kept)))

        lost = sum(len(name) - _DIGITS_KEPT for name in names)
        if lost > _ZEROS_BY_CHANCE and all(_LONG_NUMBER.fullmatch(name) and is_rounded(name) for name in names):
            raise self._rounded(min(names))

    def _rounded(self, name: str) -> UsageError:
        return UsageError(
            f"In {self._path} the id {name:.40} has been rounded by a spreadsheet, so different dialogues may share "
            "it. Use the export as it came, or import that column as text."
        )

    def _notices(self) -> Iterator[str]:
        for column, rows in self._left_out.items():
            if column:
                yield f"Internal notes are left out of {self._path}: {rows:,}, going by its column {column}."
        if unmatched := list(self._layout.unmatched(self._sides, self._matched)):
            yield f"Nothing in {self._path} matches {', '.join(unmatched)}."

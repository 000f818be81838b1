"""Printing. Text from dialogues, models and endpoints is never markup or an escape sequence."""

import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import msgspec
from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_GAP = 3
_NO_BREAK = "\xa0"

# Without `soft_wrap`, a line that is too long is cropped.
messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
results = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def plain(text: object, style: str = "") -> Text:
    return Text(_CONTROL.sub("\ufffd", str(text)), style)


def say(text: str, style: str = "") -> None:
    messages.print(plain(text, style))


def warn(text: str) -> None:
    say(text, "yellow")


def show(text: str = "", style: str = "") -> None:
    results.print(plain(text, style))


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


@dataclass(frozen=True)
class WholeWordTable:
    """Breaks no word, and so no number. Where its columns cannot fit, each row is listed under its name."""

    headings: list[str]
    rows: list[list[str]]
    is_text: list[bool]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if not (widths := self._widths(options.max_width)):
            yield from self._listed(options.max_width)
            return
        grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for heading, is_text, width in zip(self.headings, self.is_text, widths, strict=True):
            grid.add_column(Text(heading), justify="left" if is_text else "right", overflow="fold", max_width=width)
        for row in self.rows:
            grid.add_row(*map(Text, row))
        yield grid

    def _widths(self, room: int) -> list[int] | None:
        columns = list(zip(self.headings, *self.rows, strict=True))
        least = [max([1, *(cell_len(word) for cell in cells for word in cell.split())]) for cells in columns]
        widths = [max(1, *map(cell_len, cells)) for cells in columns]
        room -= _GAP * (len(columns) - 1)
        if sum(least) > room:
            return None
        for _ in range(sum(widths) - room):
            widths[max(range(len(columns)), key=lambda at: widths[at] - least[at])] -= 1
        return widths

    def _listed(self, room: int) -> Iterator[Text]:
        for name, *cells in self.rows:
            yield Text(f"{self.headings[0]} {name}".strip(), "bold")
            pairs = zip(self.headings[1:], cells, strict=True)
            line = "; ".join(f"{heading}: ".replace(" ", _NO_BREAK) + cell for heading, cell in pairs if cell)
            for piece in textwrap.wrap(line, max(1, room - 2), break_long_words=False, break_on_hyphens=False):
                yield Text(f"  {piece.replace(_NO_BREAK, ' ')}")


def table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1, ends_in_text: bool = False
) -> WholeWordTable:
    """The first columns hold text and the rest numbers."""
    is_text = [at < text_columns or (ends_in_text and at == len(headings) - 1) for at in range(len(headings))]
    return WholeWordTable([*map(_cell, headings)], [[*map(_cell, row)] for row in rows], is_text)


def _cell(value: object) -> str:
    return plain(f"{value:,}" if isinstance(value, int) else value).plain.expandtabs(1)


def duration(seconds: float) -> str:
    minutes, whole_seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return (
        f"{hours} h {minutes} min" if hours else f"{minutes} min {whole_seconds} s" if minutes else f"{whole_seconds} s"
    )

"""Printing. Text from dialogues, models and endpoints is never markup or an escape sequence."""

import re
import sys
from collections.abc import Iterable, Sequence

import msgspec
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

messages = Console(stderr=True, markup=False, highlight=False, emoji=False)
results = Console(markup=False, highlight=False, emoji=False)


def plain(text: object, style: str = "") -> Text:
    return Text(_CONTROL.sub("\ufffd", str(text)), style)


def say(text: str, style: str = "") -> None:
    messages.print(plain(text, style), soft_wrap=True)


def warn(text: str) -> None:
    say(text, "yellow")


def show(text: str = "", style: str = "") -> None:
    results.print(plain(text, style), soft_wrap=True)


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> Table:
    """The first columns hold text and the rest numbers."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for number, heading in enumerate(headings):
        grid.add_column(plain(heading), justify="left" if number < text_columns else "right", overflow="fold")
    for row in rows:
        grid.add_row(*(plain(f"{cell:,}" if isinstance(cell, int) else cell) for cell in row))
    return grid


def duration(seconds: float) -> str:
    minutes, whole_seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return (
        f"{hours} h {minutes} min" if hours else f"{minutes} min {whole_seconds} s" if minutes else f"{whole_seconds} s"
    )

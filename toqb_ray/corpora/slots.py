"""What every reader needs to make slots: the values in nested JSON, and where a text says one."""

from collections.abc import Iterator
from typing import Any


def flattened(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Nested names are joined with dots, and a list gives its name to each member."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from flattened(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for inner in value:
            yield from flattened(inner, name)
    elif value is not None:
        is_whole = isinstance(value, float) and value % 1 == 0
        if text := str(int(value) if is_whole else value).strip():
            yield name, text


def span_in(text: str, value: str) -> tuple[int, int] | None:
    """Where the text has the value as whole words, in any letter case."""
    lower, wanted = text.lower().replace("\xa0", " "), value.lower().replace("\xa0", " ")
    start = lower.find(wanted) if len(lower) == len(text) else -1
    while start >= 0:
        end = start + len(wanted)
        if not (_continues_word(lower[start - 1 : start]) or _continues_word(lower[end : end + 1])):
            return start, end
        start = lower.find(wanted, start + 1)
    return None


def _continues_word(character: str) -> bool:
    """Scripts that put no spaces between words begin at U+0E00."""
    return character.isalnum() and character < "\u0e00"

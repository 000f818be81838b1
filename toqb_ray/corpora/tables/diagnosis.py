"""One error for everything that is unknown about a table of turns, with a guess at the settings that would read it."""

import json
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from toqb_ray.corpora.io.content import FileNotRead, NotACorpus
from toqb_ray.corpora.io.rows import column_name, listed
from toqb_ray.corpora.layout import NOTE_MARKERS, Layout, Side
from toqb_ray.corpora.order.arrange import BACKWARD, trend_of
from toqb_ray.corpora.order.times import sort_keys
from toqb_ray.corpora.tables.columns import USUAL_HEADINGS, ColumnMap

_MOST_LISTED, _LONGEST_LABEL = 10, 40
_IDS_ARE_ROWS = "Each row has its own id, so `id` does not name dialogues."


class UnmappedTable(FileNotRead):
    """A table of turns that this layout cannot read, though another domain's may."""


def check_columns(table: ColumnMap) -> None:
    """Before the rows are read. An error lists the sample's unknown speakers too, to spare the user a second one."""
    layout, found = table.layout, table.found
    absent = {key: name for key in USUAL_HEADINGS if (name := getattr(layout, key, None)) and key not in found}
    absent |= {
        "only" if keeps else "drop": name for name, _, keeps in layout.filters if column_name(name) not in table.names
    }
    faults = [f"It has no column {name!r} (`table.{key}`)." for key, name in absent.items()]
    faults += [f"It has no column for the {key}." for key in ("speaker", "text") if key not in found | absent]
    guesses: dict[str, str] = {}
    spare = table.spare
    for key, guess in (("text", _likely_text), ("speaker", _likely_speaker)):
        if key not in found:
            guesses[key] = guess(table, spare)
            spare = [name for name in spare if name != guesses[key]]
    if faults and table.may_have_row_ids and not table.repeats("id"):
        faults.append(_IDS_ARE_ROWS)
        guesses["dialogue_id"] = _likely_id(table, spare)
    elif "dialogue_id" in absent:
        guesses["dialogue_id"] = _likely_id(table, spare)
    elif "dialogue_id" not in found and layout.dialogue_id is None and spare:
        faults.append('No column is known to say which dialogue a row is in. If the file is one dialogue, give "".')
        guesses["dialogue_id"] = _likely_id(table, spare)
    if times := _falling_times(table, spare, guesses.get("dialogue_id") or found.get("dialogue_id")):
        faults.append(f'The times in {times} run backwards. Name it, or give order="" to take the rows as they come.')
        guesses["time"] = times
    if faults:
        raise _error(table, faults, guesses, table.values(guesses.get("speaker") or found.get("speaker")))


def check_rows(table: ColumnMap, speakers: Collection[str], *, ids_repeat: bool = True) -> None:
    """For what a sample cannot settle: that every speaker is known, and that `id` names dialogues and not rows."""
    if table.may_have_row_ids and not ids_repeat:
        raise _error(table, [_IDS_ARE_ROWS], {"dialogue_id": _likely_id(table, table.spare)}, speakers)
    if any(label and table.layout.side_of(label) is None for label in speakers):
        raise _error(table, [], {}, speakers)


def _error(table: ColumnMap, faults: list[str], columns: dict[str, str], speakers: Collection[str]) -> FileNotRead:
    """`columns` are the guessed ones. The notice has no speaker's label, since it is stored and may be a name."""
    sides = {label: table.layout.side_of(label) for label in speakers if label}
    unknown = [label for label, side in sides.items() if side is None]
    settings = table.layout.model_dump(mode="json", exclude_defaults=True) | columns
    shown = list(faults)
    if unknown:
        fault = "Some speakers are not known as the user or the system"
        labels = ", ".join(map(_quoted, unknown[:_MOST_LISTED])) + ", …" * (len(unknown) > _MOST_LISTED)
        faults, shown = [*faults, f"{fault}."], [*faults, f"{fault}: {labels}."]
        for side, names in _likely_sides(unknown, set(sides.values())).items():
            if names:
                settings[side] = [*settings.get(side, ()), *names]
    settings = {key: settings[key] for key in Layout.model_fields if key in settings}

    is_table = "speaker" in table.found and "text" in table.found
    verdict = (
        "cannot be read as a table of turns"
        if is_table
        else "holds no dialogues in a known format. It is no table of turns"
    )
    opening = f"{table.path} {verdict}: its columns are {listed(table.headings)}."
    lines = [
        opening,
        *(f"  {fault}" for fault in shown),
        "Check these guesses. `toqb corpus` and `toqb domain new` take them as",
        f"  {shlex.join(['--table', *_flags(settings)])}",
        "and every command takes them in the domain file, which may extend a built-in one:",
        f"  table: {json.dumps(settings, ensure_ascii=False)}",
    ]
    if not is_table:
        lines.append("A table of meanings needs the column mr or triples.")
    notice = " ".join([opening, *faults, "`toqb corpus` on it says what to set."])
    return (UnmappedTable if is_table else NotACorpus)("\n".join(lines), notice, table.headings)


def _likely_text(table: ColumnMap, names: Sequence[str]) -> str:
    def letters(name: str) -> int:
        return sum(sum(map(str.isalpha, cell[:200])) for cell in table.values(name))

    return max(names, key=letters, default="…")


def _likely_speaker(table: ColumnMap, names: Sequence[str]) -> str:
    """Of the columns with a few short labels, the one with the most known sides, or else the one that changes most."""

    def has_labels(name: str) -> bool:
        values = table.values(name)
        return 0 < len(values) <= max(2, values.total() // 2) and all(map(_is_label, values))

    def likeness(name: str) -> tuple[int, bool, int]:
        values = table.values(name)
        known_sides = len(set(map(table.layout.side_of, values)) - {None})
        return known_sides, not any(map(str.isdigit, "".join(values))), _changes(table.cells(name)) - len(values)

    return max(filter(has_labels, names), key=likeness, default="…")


def _likely_id(table: ColumnMap, names: Sequence[str]) -> str:
    """The column with the most values that each fill one run of rows, and that are not times."""

    def likeness(name: str) -> tuple[bool, bool, int]:
        values, repeats = table.values(name), table.repeats(name)
        in_runs = repeats and 1 + _changes(table.cells(name)) == len(values)
        return in_runs, not any(":" in value for value in values), len(values) * repeats

    return max((name for name in names if name not in NOTE_MARKERS), key=likeness, default="")


def _changes(cells: Sequence[str]) -> int:
    return sum(map(str.__ne__, cells, cells[1:]))


def _falling_times(table: ColumnMap, names: Sequence[str], id_column: str | None) -> str | None:
    """A column of times under an unusual heading, where nothing else shows that the table is newest first."""
    if table.found.keys() & {"order", "time"} or "" in (table.layout.order, table.layout.time):
        return None
    for name in names:
        if (cells := table.cells(name)) and sort_keys(cells[:1]).timed:
            dialogues = defaultdict(list)
            for dialogue, cell in zip(table.cells(id_column) or [""] * len(cells), cells, strict=True):
                dialogues[dialogue].append(cell)
            if trend_of(map(sort_keys, dialogues.values())).direction == BACKWARD:
                return name
    return None


def _is_label(cell: str) -> bool:
    return len(cell) <= _LONGEST_LABEL and len(cell.split()) <= 3


def _quoted(speaker: str) -> str:
    """The column may be the wrong one, and hold what a customer said."""
    return repr(speaker) if _is_label(speaker) else "…"


def _likely_sides(unknown: list[str], known: set[Side | None]) -> dict[str, list[str]]:
    """Whoever is not known is on the side that is missing. Where both are, the user is taken to speak first."""
    names = unknown if len(unknown) <= _MOST_LISTED and all(map(_is_label, unknown)) else ["*"]
    if "user" in known or "system" in known:
        return {"system" if "user" in known else "user": names}
    return {"user": names[:1], "system": names[1:]} if names != ["*"] else {"user": ["…"], "system": names}


def _flags(settings: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flags(value, f"{key}.")
        else:
            yield from (f"{prefix}{key}={one}" for one in (value if isinstance(value, list) else [value]))

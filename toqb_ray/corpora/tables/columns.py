"""Which column of a table holds what, and one error for all that is unknown about it."""

import json
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from toqb_ray.corpora.io.content import FileNotRead, NotACorpus
from toqb_ray.corpora.io.json_paths import paths
from toqb_ray.corpora.io.rows import Columns, column_name, has_columns, listed
from toqb_ray.corpora.layout import NOTES, Layout
from toqb_ray.corpora.order.arrange import BACKWARD, trend_of
from toqb_ray.corpora.order.times import day_of, sort_keys

USUAL_HEADINGS = {
    "dialogue_id": "dialogue_id dialog_id conversation_id conv_id convo_id dial_id session_id chat_id thread_id "
    "call_id ticket_id dialogue dialog conversation session chat id ticket ticket_number ticket_no",
    "speaker": "speaker role speaker_role sender sender_type author author_type from participant actor who "
    "participant_role author_role sender_role user_type",
    "text": "text utterance message content body message_text sentence transcript "
    "plain_body comment comment_body comment_text message_body html_body",
    "order": "turn turn_id turn_index turn_idx turn_number turn_num turn_no utterance_id utt_idx message_index "
    "sequence seq position order index",
    "time": "timestamp created_at sent_at datetime date_time time absolute_time begin_offset_millis",
    "service": "service services domain",
    "slots": "slots",
    "split": "split data_split",
    "message_id": "message_id comment_id part_id",
}
_CONTACT_IDS = ["contact_id", "initial_contact_id"]
"""Amazon Connect's name for a conversation. To other help desks a contact is a person."""
_MOST_LISTED, _LONGEST_LABEL = 10, 40


class UnmappedTable(FileNotRead):
    """A table of turns that this layout cannot read, though another domain's may."""


def needed_columns(layout: Layout) -> Columns:
    return [_spellings(layout, "speaker"), _spellings(layout, "text")]


def holds_turns(headings: Iterable[str], layout: Layout) -> bool:
    return has_columns(list(map(column_name, headings)), needed_columns(layout))


def columns_to_fetch(headings: Sequence[str], layout: Layout) -> list[str]:
    """Those that a reader who can choose must fetch: all of them, unless the usual ones say enough."""
    names = list(map(column_name, headings))
    ordering = _spellings(layout, "order") + _spellings(layout, "time")
    if not has_columns(names, [*needed_columns(layout), _spellings(layout, "dialogue_id"), ordering]):
        return list(headings)
    known = {"date", *_CONTACT_IDS, *NOTES, *(name for key in USUAL_HEADINGS for name in _spellings(layout, key))}
    known |= {column_name(name) for name, *_ in layout.filters}
    return [heading for heading, name in zip(headings, names, strict=True) if name in known]


class ColumnMap:
    def __init__(self, path: str, headings: Sequence[str], sample: Sequence[list[str]], layout: Layout) -> None:
        self._path, self._headings, self._sample, self._layout = path, headings, sample, layout
        self.names = names = list(map(column_name, headings))
        choices = {key: [name for name in _spellings(layout, key) if name in names] for key in USUAL_HEADINGS}
        if "participant_role" in names and layout.dialogue_id is None:
            choices["dialogue_id"] = [name for name in _CONTACT_IDS if name in names] + choices["dialogue_id"]
        # Beside `Author Type` stands `Author`, with names in it, and beside a ticket's id a comment's.
        choices["speaker"].sort(key=self._share_of_known_speakers, reverse=True)
        if choices["dialogue_id"][:1] == ["id"] and not self._repeats("id"):
            choices["dialogue_id"].sort(key="id".__eq__)
        if layout.order is None and "order" in choices["order"] and self._names_purchases(choices):
            choices["order"].remove("order")
        self.found = {key: some[0] for key, some in choices.items() if some}
        self._spare = [name for name in names if name and name not in self.found.values()]

    def at(self, key: str) -> int:
        return self.names.index(self.found[key]) if key in self.found else -1

    @property
    def date_at(self) -> int:
        """The column of days that goes with a column of bare clock times, or -1."""
        times = list(self._values(self.found.get("time")))[:1]
        is_bare = times and ":" in times[0][:3] and len(times[0]) < 16 and not day_of(times)
        return self.names.index("date") if is_bare and "date" in self._spare else -1

    @property
    def filters(self) -> list[tuple[str, int, tuple[str, ...], bool]]:
        """Each one's name in the layout, column, values, and whether it keeps those. One for notes has no name."""
        own = [
            (name, self.names.index(column_name(name)), values, keeps) for name, values, keeps in self._layout.filters
        ]
        taken = {at for _, at, *_ in own}
        notes = [
            ("", at, NOTES[name], False) for at, name in enumerate(self.names) if name in NOTES and at not in taken
        ]
        return [*own, *notes]

    def check(self, speakers: Iterable[str] | None = None, *, ids_repeat: bool = True) -> None:
        """Before the rows are read only the columns are judged, but an error tells of the sample's speakers too."""
        layout, found = self._layout, self.found
        mapped = {key: getattr(layout, key, None) for key in USUAL_HEADINGS}
        absent = {key: name for key, name in mapped.items() if name and key not in found}
        absent |= {
            "only" if keeps else "drop": name
            for name, _, keeps in layout.filters
            if column_name(name) not in self.names
        }
        faults = [f"It has no column {name!r} (`table.{key}`)." for key, name in absent.items()]
        lacking = [key for key in ("speaker", "text") if key not in found]
        faults += [f"It has no column for the {key}." for key in lacking if key not in absent]
        guesses: dict[str, Any] = {}
        for key, guess in (("text", self._likely_text), ("speaker", self._likely_speaker)):
            if key in lacking:
                guesses[key] = guess([name for name in self._spare if name not in guesses.values()])
        spare = [name for name in self._spare if name not in guesses.values()]
        if speakers is None and faults:
            ids_repeat = self._repeats(found.get("dialogue_id"))
        if layout.dialogue_id is None and found.get("dialogue_id") == "id" and not ids_repeat:
            faults.append("Each row has its own id, so `id` does not name dialogues.")
            guesses["dialogue_id"] = self._likely_id(spare)
        elif "dialogue_id" not in found and layout.dialogue_id != "" and (spare or "dialogue_id" in absent):
            faults += [
                'No column is known to say which dialogue a row is in. If the file is one dialogue, give "".'
            ] * ("dialogue_id" not in absent)
            guesses["dialogue_id"] = self._likely_id(spare)
        if speakers is None and (times := self._falling_times(spare, guesses.get("dialogue_id"))):
            faults.append(
                f'The times in {times} run backwards. Name it, or give order="" to take the rows as they come.'
            )
            guesses["time"] = times
        if speakers is None and faults:
            speakers = self._values(guesses.get("speaker") or found.get("speaker"))
        sides = {label: layout.side_of(label) for label in speakers or () if label}
        unknown = [label for label, side in sides.items() if side is None]
        if faults or unknown:
            raise self._error(faults, unknown, guesses | _likely_sides(unknown, set(sides.values())))

    def _error(self, faults: list[str], unknown: list[str], guesses: dict[str, Any]) -> FileNotRead:
        is_table = "speaker" in self.found and "text" in self.found
        opening = (
            "cannot be read as a table of turns"
            if is_table
            else "holds no dialogues in a known format. It is no table of turns"
        )
        first = f"{self._path} {opening}: its columns are {listed(self._headings)}."
        labels = ", ".join(map(_label, unknown[:_MOST_LISTED])) + ", …" * (len(unknown) > _MOST_LISTED)
        speakers = ["Some speakers are not known as the user or the system"] * bool(unknown)
        table = self._layout.model_dump(mode="json", exclude_defaults=True)
        table |= {
            key: [*table.get(key, ()), *guess] if isinstance(guess, list) else guess
            for key, guess in guesses.items()
            if guess != []
        }
        table = {key: table[key] for key in Layout.model_fields if key in table}
        lines = [
            first,
            *(f"  {fault}" for fault in [*faults, *(f"{line}: {labels}." for line in speakers)]),
            "Check these guesses. `toqb corpus` and `toqb domain new` take them as",
            f"  {shlex.join(['--table', *_flags(table)])}",
            "and every command takes them in the domain file, which may extend a built-in one:",
            f"  table: {json.dumps(table, ensure_ascii=False)}",
            *["A table of meanings needs the column mr or triples."] * (not is_table),
        ]
        notice = " ".join([first, *faults, *(f"{line}." for line in speakers), "`toqb corpus` on it says what to set."])
        return (UnmappedTable if is_table else NotACorpus)("\n".join(lines), notice)

    def _cells(self, name: str | None) -> list[str]:
        at = self.names.index(name) if name in self.names else None
        return [] if at is None else [row[at] for row in self._sample]

    def _values(self, name: str | None) -> Counter[str]:
        return Counter(filter(None, self._cells(name)))

    def _share_of_known_speakers(self, name: str) -> float:
        values = self._values(name)
        return sum(rows for label, rows in values.items() if self._layout.side_of(label)) / (values.total() or 1)

    def _names_purchases(self, choices: dict[str, list[str]]) -> bool:
        """To a shop an order is what was bought. Its number is long, and is shared by different rows of a dialogue."""
        numbers = list(self._values("order"))
        if not numbers or any(sum(map(str.isdigit, one)) < 3 for one in numbers) or sort_keys(numbers[:1]).timed:
            return False
        keys = [self._cells(name) for name in ("order", *choices["dialogue_id"][:1])]
        texts = [self._cells(name) for name in choices["text"][:1]]
        return len(set(zip(*keys, strict=True))) < len(set(zip(*keys, *texts, strict=True)))

    def _repeats(self, name: str | None) -> bool:
        return len(self._values(name)) < max(2, self._values(name).total())

    def _likely_text(self, names: Sequence[str]) -> str:
        return max(
            names, key=lambda name: sum(sum(map(str.isalpha, cell[:200])) for cell in self._values(name)), default="…"
        )

    def _likely_speaker(self, names: Sequence[str]) -> str:
        """The one with most names of sides, or else the one of few short words that changes most often."""

        def likeness(name: str) -> tuple[int, bool, int]:
            cells, values = self._cells(name), self._values(name)
            changes = sum(map(str.__ne__, cells, cells[1:]))
            return (
                len(set(map(self._layout.side_of, values)) - {None}),
                not any(map(_has_digits, values)),
                changes - len(values),
            )

        return max((name for name in names if self._are_labels(name)), key=likeness, default="…")

    def _are_labels(self, name: str) -> bool:
        values = self._values(name)
        return 0 < len(values) <= max(2, values.total() // 2) and all(_label(value) != "…" for value in values)

    def _likely_id(self, names: Sequence[str]) -> str:
        """The one whose values come in the most runs of several rows, and in one run each."""

        def likeness(name: str) -> tuple[bool, bool, int]:
            cells, values = self._cells(name), self._values(name)
            runs = 1 + sum(map(str.__ne__, cells, cells[1:]))
            return (
                self._repeats(name) and runs == len(values),
                not any(":" in value for value in values),
                len(values) * self._repeats(name),
            )

        return max((name for name in names if name not in NOTES), key=likeness, default="")

    def _falling_times(self, names: Sequence[str], id_column: str | None) -> str | None:
        """A column of times under an unusual heading, where only it shows that the table is newest first."""
        if self.found.keys() & {"order", "time"} or "" in (self._layout.order, self._layout.time):
            return None
        ids = self._cells(id_column or self.found.get("dialogue_id")) or [""] * len(self._sample)
        for name in names:
            if (cells := self._cells(name)) and sort_keys(cells[:1]).timed:
                dialogues = defaultdict(list)
                for dialogue, cell in zip(ids, cells, strict=True):
                    dialogues[dialogue].append(cell)
                if trend_of(map(sort_keys, dialogues.values())).direction == BACKWARD:
                    return name
        return None


def _has_digits(value: str) -> bool:
    return any(map(str.isdigit, value))


def _label(speaker: str) -> str:
    """The column may be the wrong one, and hold what was said."""
    return repr(speaker) if len(speaker) <= _LONGEST_LABEL and len(speaker.split()) <= 3 else "…"


def _likely_sides(unknown: list[str], known: set[Any]) -> dict[str, Any]:
    """Whoever is not known is on the side that is missing. Where both are, the user is taken to speak first."""
    if not unknown:
        return {}
    names = unknown if len(unknown) <= _MOST_LISTED and "…" not in map(_label, unknown) else ["*"]
    if "user" in known or "system" in known:
        return {"system" if "user" in known else "user": names}
    return {"user": names[:1], "system": names[1:]} if names != ["*"] else {"user": ["…"], "system": names}


def _flags(table: dict[str, Any], prefix: str = "") -> Iterable[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flags(value, f"{key}.")
        else:
            yield from (f"{prefix}{key}={one}" for one in (value if isinstance(value, list) else [value]))


def _spellings(layout: Layout, key: str) -> list[str]:
    mapped = getattr(layout, key, None)
    if mapped is not None:
        return [column_name(mapped)] if mapped else []
    if key == "time" and layout.order is not None:
        return []
    return list(paths(USUAL_HEADINGS[key]))

"""Which column of a table holds what, by its heading, by the layout, and by a sample of its rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from toqb_ray.corpora.io.json_paths import paths
from toqb_ray.corpora.io.rows import Columns, column_name, has_columns
from toqb_ray.corpora.layout import NOTE_MARKERS, Layout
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


def needed_columns(layout: Layout) -> Columns:
    return [_spellings(layout, "speaker"), _spellings(layout, "text")]


def holds_turns(headings: Iterable[str], layout: Layout) -> bool:
    return has_columns(headings, needed_columns(layout))


def columns_to_fetch(headings: Sequence[str], layout: Layout) -> list[str]:
    """For Parquet, which is read by column: only the known ones, unless the others may be needed for a guess."""
    ordering = _spellings(layout, "order") + _spellings(layout, "time")
    if not has_columns(headings, [*needed_columns(layout), _spellings(layout, "dialogue_id"), ordering]):
        return list(headings)
    known = {
        "date",
        *_CONTACT_IDS,
        *NOTE_MARKERS,
        *(name for key in USUAL_HEADINGS for name in _spellings(layout, key)),
    }
    known |= {column_name(name) for name, *_ in layout.filters}
    return [heading for heading in headings if column_name(heading) in known]


class ColumnFilter(NamedTuple):
    setting: str
    """The column's name under `only` or `drop`. Empty for a filter of internal notes, which needs no setting."""
    at: int
    values: tuple[str, ...]
    keeps: bool


class ColumnMap:
    def __init__(self, path: str, headings: Sequence[str], sample: Sequence[list[str]], layout: Layout) -> None:
        self.path, self.headings, self.layout, self._sample = path, headings, layout, sample
        self.names = names = list(map(column_name, headings))
        choices = {key: [name for name in _spellings(layout, key) if name in names] for key in USUAL_HEADINGS}
        if "participant_role" in names and layout.dialogue_id is None:
            choices["dialogue_id"] = [name for name in _CONTACT_IDS if name in names] + choices["dialogue_id"]
        # Beside `Author Type` stands `Author`, with names in it, and beside a ticket's id a comment's.
        choices["speaker"].sort(key=self._share_of_known_speakers, reverse=True)
        if choices["dialogue_id"][:1] == ["id"] and not self.repeats("id"):
            choices["dialogue_id"].sort(key="id".__eq__)
        if layout.order is None and "order" in choices["order"] and self._order_is_a_purchase(choices):
            choices["order"].remove("order")
        self.found = {key: some[0] for key, some in choices.items() if some}
        """By each key of USUAL_HEADINGS that the table has, its column."""
        self.spare = [name for name in names if name and name not in self.found.values()]
        self.may_have_row_ids = layout.dialogue_id is None and self.found.get("dialogue_id") == "id"

    def at(self, key: str) -> int:
        return self.names.index(self.found[key]) if key in self.found else -1

    @property
    def date_at(self) -> int:
        """The column of days that goes with a column of bare clock times, or -1."""
        times = list(self.values(self.found.get("time")))[:1]
        is_bare = times and ":" in times[0][:3] and len(times[0]) < 16 and not day_of(times)
        return self.names.index("date") if is_bare and "date" in self.spare else -1

    @property
    def filters(self) -> list[ColumnFilter]:
        own = [
            ColumnFilter(name, self.names.index(column_name(name)), values, keeps)
            for name, values, keeps in self.layout.filters
        ]
        taken = {one.at for one in own if one.keeps}
        notes = [(at, name) for at, name in enumerate(self.names) if name in NOTE_MARKERS and at not in taken]
        return [*own, *(ColumnFilter("", at, NOTE_MARKERS[name], False) for at, name in notes)]

    def cells(self, name: str | None) -> list[str]:
        """In the sample. Empty if there is no such column."""
        at = self.names.index(name) if name in self.names else None
        return [] if at is None else [row[at] for row in self._sample]

    def values(self, name: str | None) -> Counter[str]:
        return Counter(filter(None, self.cells(name)))

    def repeats(self, name: str) -> bool:
        values = self.values(name)
        return len(values) < max(2, values.total())

    def _share_of_known_speakers(self, name: str) -> float:
        values = self.values(name)
        return sum(rows for label, rows in values.items() if self.layout.side_of(label)) / (values.total() or 1)

    def _order_is_a_purchase(self, choices: dict[str, list[str]]) -> bool:
        """To a shop an order is what was bought. Its number is long, and is shared by different rows of a dialogue."""
        numbers = list(self.values("order"))
        if not numbers or any(sum(map(str.isdigit, one)) < 3 for one in numbers) or sort_keys(numbers[:1]).timed:
            return False
        keys = [self.cells(name) for name in ("order", *choices["dialogue_id"][:1])]
        texts = [self.cells(name) for name in choices["text"][:1]]
        return len(set(zip(*keys, strict=True))) < len(set(zip(*keys, *texts, strict=True)))


def _spellings(layout: Layout, key: str) -> list[str]:
    mapped = getattr(layout, key, None)
    if mapped is not None:
        return [column_name(mapped)] if mapped else []
    if key == "time" and layout.order is not None:
        return []
    return list(paths(USUAL_HEADINGS[key]))

"""One dialogue's stand-ins, put into any text: its turns, its calls, or a query for it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from toqb_ray.corpora.dialogue import Dialogue, Turn
from toqb_ray.privacy.replacement.swaps import DateSwap, Swap
from toqb_ray.privacy.text.dates import WrittenDate, dates_in, written_like
from toqb_ray.privacy.text.fields import FieldHint, field_hint
from toqb_ray.privacy.text.spelling import TOKEN, canonical, cased_like, formatted_like, plain_tokens, tokens_of
from toqb_ray.privacy.text.typography import as_typed

_BETWEEN = re.compile(r"[^\w\n:;?$£€]{0,3}|_")
_OPENS_A_FIGURE, _ENDS_A_FIGURE = re.compile(r"[$£€₹]$|\d[:.]$"), re.compile(r"[:.]\d|%")
_OPENS_A_SENTENCE = re.compile(r"(?:^|[.!?\n])\W*$")
_NO_FIELD = FieldHint()
_TO_A_PLACE = {"at", "from", "in", "near", "of", "to", "via"}
_LONG = 6
"""A code of this many characters or more is matched however it is spaced."""


class Edit(NamedTuple):
    start: int
    end: int
    text: str
    value: str


class Replacements:
    def __init__(self, swaps: Sequence[Swap | DateSwap], kept: re.Pattern[str] | None = None) -> None:
        """Nothing is replaced where `kept` matches."""
        self._kept = kept
        self._dates = {one.identity: one for one in swaps if isinstance(one, DateSwap)}
        self._swaps: dict[str, list[Swap]] = defaultdict(list)
        for swap in dict.fromkeys(one for one in swaps if isinstance(one, Swap)):
            self._swaps[canonical(swap.original)].append(swap)
        self._starts = {key[:size] for key in self._swaps for size in range(1, len(key) + 1)}
        self._names = {key for key, some in self._swaps.items() if some[0].kind == "name"}

    def __bool__(self) -> bool:
        return bool(self._swaps or self._dates)

    def in_text(self, text: str, field: FieldHint = _NO_FIELD) -> str:
        return edited(text, self.edits(text, field)) if self else text

    def in_json(self, value: Any, name: str = "") -> Any:
        """A number stays a number."""
        if isinstance(value, dict):
            keys = [key if key.isidentifier() else self.in_text(key) for key in value]
            return {key: self.in_json(inner, f"{name}.{key}") for key, inner in zip(keys, value.values(), strict=True)}
        if isinstance(value, list):
            return [self.in_json(inner, name) for inner in value]
        if isinstance(value, int | float) and not isinstance(value, bool) and value >= 0 and value % 1 == 0:
            return type(value)(changed) if (changed := self._in_field(str(int(value)), name)).isdigit() else changed
        return self._in_field(value, name) if isinstance(value, str) else value

    def _in_field(self, text: str, name: str) -> str:
        field = field_hint(name)
        is_part_of_a_date = field.kind == "birth_date" and text.isdecimal() and len(text) < 5  # as in `birth_year`
        for date in self._dates.values() if is_part_of_a_date else ():
            if field.last_word == "year" and int(text) % 100 == date.identity[2]:
                return str(int(text) + date.years)
            if field.last_word in ("day", "month") and int(text) in date.days:
                return str(date.days[int(text)]).zfill(len(text) if text[0] == "0" else 1)
        return self.in_text(text, field)

    def in_json_text(self, text: str) -> str:
        try:
            value = msgspec.json.decode(text)
        except msgspec.DecodeError:
            return self.in_text(text)
        return text if (changed := self.in_json(value)) == value else msgspec.json.encode(changed).decode()

    def in_dialogue(self, dialogue: Dialogue) -> Dialogue:
        if not self:
            return dialogue
        turns, references = tuple(map(self._in_turn, dialogue.turns)), tuple(map(self.in_text, dialogue.references))
        # An assistant may be given its user's accounts or contacts as a tool's choices.
        return replace(dialogue, turns=turns, references=references, tools=self.in_json_text(dialogue.tools))

    def undoing(self, values: Collection[str] | None = None) -> "Replacements":
        """The reverse, which puts the originals back: all of them, or those with one of these `Edit.value`s."""
        swaps = [one for some in self._swaps.values() for one in some]
        now = {tokens_of(one.original)[0]: tokens_of(one.stand_in)[0] for one in swaps}
        both: list[Swap | DateSwap] = [*swaps, *self._dates.values()]
        return Replacements([one.reversed(now) for one in both if values is None or one.value in values])

    def edits(self, text: str, field: FieldHint = _NO_FIELD) -> list[Edit]:
        """In order, and none inside another."""
        dates = list(dates_in(text)) if self._dates or any(map(str.isdigit, self._swaps)) else []
        edits = [edit for date in dates for edit in self._date_edits(text, date)]
        tokens = list(TOKEN.finditer(text))
        keys = plain_tokens([token[0] for token in tokens])
        starts = [at for at, key in enumerate(keys) if key in self._starts]
        protected = [match.span() for match in self._kept.finditer(text)] if starts and self._kept else []
        # A sort code looks like a date, but a year is no PIN.
        protected += [date.span for date in dates if canonical(text[slice(*date.span)]) not in self._swaps]
        done = 0
        for at in (at for at in starts if tokens[at].start() >= done):
            start = tokens[at].start()
            is_protected = any(left <= start < right for left, right in protected)
            for last, swap in reversed(list(self._matching(keys, at))):
                before, after = keys[at - 1] if at else "", "".join(keys[last + 1 : last + 2])
                place = _Occurrence(text, start, tokens[last].end(), before, after)
                if ("@" in swap.stand_in or not is_protected) and self._applies(swap, place, field):
                    edits.append(Edit(start, done := place.end, _written(swap, place.written), swap.value))
                    break
        return sorted(edits)

    def _matching(self, keys: Sequence[str], at: int) -> Iterator[tuple[int, Swap]]:
        """The values that the tokens from here on spell, each with its last token. The best comes last."""
        joined = ""
        for last in range(at, len(keys)):
            if (joined := joined + keys[last]) not in self._starts:
                return
            yield from ((last, swap) for swap in reversed(self._swaps.get(joined, ())))

    def _applies(self, swap: Swap, place: "_Occurrence", field: FieldHint) -> bool:
        if not _spells_the_value(swap, as_typed(place.written)):
            return False
        is_alone = not (place.before or place.after)
        is_short = swap.style == "code" and len(canonical(swap.original)) < _LONG
        is_in_a_name = place.before in self._names or place.after in self._names
        if not swap.kind or (is_alone and swap.kind == field.kind.replace("postcode", "address")):
            return True
        is_a_word = swap.style == "word"
        if (field.is_a_measure and (is_short or is_a_word)) or (field.is_of_a_thing and is_alone and is_a_word):
            return False
        if swap.neighbours is None:
            is_in_a_figure = is_short and place.written.isdigit() and place.is_in_a_figure
            return is_alone or not (is_in_a_figure or (len(swap.value) < 4 and place.is_in_a_word))
        if not swap.neighbours.isdisjoint([(place.before, place.after), (place.before, "*"), ("*", place.after)]):
            return field is _NO_FIELD or not (is_alone and is_short)
        if swap.kind != "name":
            return False
        if is_in_a_name:
            return place.written[0].isupper() or place.written == swap.original
        is_a_date_or_place = place.before.isdigit() or place.after.isdigit() or place.before in _TO_A_PLACE
        return is_alone or (place.is_capital and (place.after == "s" or not is_a_date_or_place))

    def _date_edits(self, text: str, date: WrittenDate) -> Iterator[Edit]:
        if swap := self._dates.get(date.identity):
            parts = [text[start:end] for start, end in date.parts]
            padded = all(part.isdigit() and len(part) > 1 for part in parts)
            first, second, year = date.parts.values()
            numbers = swap.days[first], swap.days[second], (year + swap.years) % 10 ** len(parts[2])
            for at, (span, part, number) in enumerate(zip(date.parts, parts, numbers, strict=True)):
                yield Edit(*span, cased_like(part, written_like(number, part, padded or at == 2)), swap.value)

    def _in_slot_name(self, name: str) -> str:
        """It is made of a call's keys, and a key may be someone's email or name."""
        parts = name.split(".")
        if all(map(str.isidentifier, parts)):
            return name
        tool = f"{parts[0]}." if parts[1:] else ""
        return tool + self.in_text(name.removeprefix(tool))

    def _in_turn(self, turn: Turn) -> Turn:
        edits = self.edits(turn.text)
        text = edited(turn.text, edits)

        def moved(place: int, is_end: bool) -> int:
            inside = next((edit for edit in edits if edit.start < place < edit.end), None)
            place = place if inside is None else inside.end if is_end else inside.start
            return place + sum(len(edit.text) - (edit.end - edit.start) for edit in edits if edit.end <= place)

        slots = []
        for slot in turn.slots:
            span = slot.span and (moved(slot.span[0], False), moved(slot.span[1], True))
            # Its place in the turn may show what the value alone does not, as for a house number.
            said = {turn.text[slice(*slot.span)]: text[slice(*span)]} if slot.span and span else {}
            values = tuple(said.get(one) or self._in_field(one, slot.name) for one in slot.values)
            slots.append(replace(slot, name=self._in_slot_name(slot.name), values=values, span=span))
        sentences = (
            replace(one, end=moved(one.end, True), references=tuple(map(self.in_text, one.references)))
            for one in turn.sentences
        )
        calls = (replace(call, arguments=self.in_json_text(call.arguments)) for call in turn.calls)
        return replace(turn, text=text, slots=tuple(slots), sentences=tuple(sentences), calls=tuple(calls))


class _Occurrence(NamedTuple):
    text: str
    start: int
    end: int
    before: str
    after: str
    """The tokens beside it."""

    @property
    def written(self) -> str:
        return self.text[self.start : self.end]

    @property
    def is_capital(self) -> bool:
        """It is capitalised, and does not open a sentence."""
        return self.written[0].isupper() and not _OPENS_A_SENTENCE.search(self.text, max(0, self.start - 4), self.start)

    @property
    def is_in_a_word(self) -> bool:
        return self.text[self.start - 1 : self.start].isdigit() or self.text[self.end : self.end + 1].isdigit()

    @property
    def is_in_a_figure(self) -> bool:
        return bool(_OPENS_A_FIGURE.search(self.text, max(0, self.start - 2), self.start)) or bool(
            _ENDS_A_FIGURE.match(self.text, self.end)
        )


def _spells_the_value(swap: Swap, written: str) -> bool:
    """Whether text with the value's canonical form is the value: "S-M-I-T-H" is Smith, but "is a" is not Isa."""
    if len(tokens := tokens_of(written)) == 1 or written == swap.original:
        return True
    if not all(_BETWEEN.fullmatch(as_typed(between)) for between in TOKEN.split(written)):
        return False
    is_spelled_out = len(tokens) > 2 and all(len(token) == 1 for token in tokens)
    is_long = swap.style in ("text", "code") and len(swap.value) >= _LONG
    return is_long or is_spelled_out or tokens == tokens_of(swap.original)


def _written(swap: Swap, original: str) -> str:
    if swap.style == "code":
        return formatted_like(swap.stand_in, original)
    if swap.style == "text":
        return swap.stand_in.upper() if original.isupper() else swap.stand_in
    if spelled_out := re.fullmatch(r"\w(\W+)(?:\w\1)+\w", original):
        return spelled_out[1].join(cased_like(original[0] * 2, swap.stand_in))
    return cased_like(original, swap.stand_in)


def edited(text: str, edits: Sequence[Edit]) -> str:
    pieces, done = [], 0
    for edit in edits:
        pieces += [text[done : edit.start], edit.text]
        done = edit.end
    return "".join(pieces) + text[done:]

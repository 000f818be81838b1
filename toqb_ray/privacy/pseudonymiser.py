"""Dialogues in, their replacements out. Everything that reads an input comes through here.

`detection/` finds a dialogue's personal values, and `replacement/` chooses and applies their stand-ins. These depend
only on the key, the rules and that one dialogue, so any process gives the same ones, and a rerun buys nothing twice.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from toqb_ray.corpora.dialogue import Dialogue, Malformed, Record, Turn
from toqb_ray.errors import StoreError
from toqb_ray.ids import anonymous_id, digest
from toqb_ray.privacy.detection import name_model
from toqb_ray.privacy.detection.dialogue_ids import has_personal_id
from toqb_ray.privacy.detection.lines import Line, PersonalSpan
from toqb_ray.privacy.detection.name_model import Phrase
from toqb_ray.privacy.detection.search import PersonalDataSearch, any_of
from toqb_ray.privacy.key import is_saved, key_for
from toqb_ray.privacy.replacement.replacements import Replacements, edited
from toqb_ray.privacy.replacement.stand_ins import StandIns
from toqb_ray.privacy.replacement.swaps import swaps_for
from toqb_ray.privacy.rules import PersonalDataRules
from toqb_ray.privacy.text.dates import dates_in
from toqb_ray.privacy.text.fields import FieldHint
from toqb_ray.privacy.text.spelling import canonical, tokens_of
from toqb_ray.privacy.text.words import BRANDS
from toqb_ray.store.layout import PRIVACY
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.objects.protocol import Store

T = TypeVar("T")
R = TypeVar("R", bound=Record)

_USUAL_GROUP, _LARGEST_GROUP = 64, 512
_BRAND_WORDS = [(brand, set(tokens_of(brand))) for brand in BRANDS]
_MOST_TAGS_HELD = 100_000
_tags: dict[Phrase, str] = {}


class PersonalValue(NamedTuple):
    kind: str
    text: str
    following: str
    """The rest of its line, without which a house number is only a number."""

    def replaced_by(self, replacements: Replacements) -> str:
        edits = replacements.edits(self.text + self.following, FieldHint(self.kind))
        return edited(self.text, [edit for edit in edits if edit.end <= len(self.text)])


class PersonalData(NamedTuple):
    """A dialogue's personal values, and what replaces them."""

    replacements: Replacements
    values: tuple[PersonalValue, ...] = ()
    in_english: bool = True


NOTHING = PersonalData(Replacements(()))


@dataclass(frozen=True)
class Pseudonymiser:
    key: str
    store: Store | None = None
    """Caches the name model's tags, which are slow to make and may differ between processors. They hold no text."""

    @classmethod
    def of(cls, output: str | None) -> "Pseudonymiser":
        store = open_store(output) if output else None
        return cls(key_for(store), store if store and is_saved(store) else None)

    def find(self, group: Sequence[tuple[Dialogue, PersonalDataRules]]) -> list[PersonalData]:
        searches = [PersonalDataSearch(dialogue, rules) for dialogue, rules in group]
        tags = self._tag(list(dict.fromkeys(phrase for search in searches for phrase in search.phrases_to_tag)))
        return [
            self._personal(search.found(tags), search.lines, dialogue, rules)._replace(in_english=search.in_english)
            for search, (dialogue, rules) in zip(searches, group, strict=True)
        ]

    def in_query(self, query: str, source: Dialogue, known: Replacements, rules: PersonalDataRules) -> str:
        """Replaces the personal data that a query has and its source lacks. `known` has been applied to both."""
        search = PersonalDataSearch(alone := Dialogue("", (Turn("user", query),)), rules)
        said, undoing = " ".join(turn.text for turn in source.turns), known.undoing()
        values, dates = canonical(said), {date.identity for date in dates_in(said)}

        def is_new(one: PersonalSpan) -> bool:
            is_a_stand_in = any(
                one.start < edit.end and edit.start < one.end for edit in undoing.edits(search.lines[one.line].text)
            )
            return not (
                is_a_stand_in
                or canonical(one.text) in values
                or any(date.identity in dates for date in dates_in(one.text))
            )

        new = list(filter(is_new, search.found(self._tag(search.phrases_to_tag, keep=False))))
        return self._personal(new, search.lines, replace(alone, turns=source.turns), rules).replacements.in_text(query)

    def _personal(
        self, found: list[PersonalSpan], lines: list[Line], dialogue: Dialogue, rules: PersonalDataRules
    ) -> PersonalData:
        if not found:
            return NOTHING
        # With a secret for each dialogue, one that is known tells nothing of the others.
        secret = digest(self.key, texts := [turn.text for turn in dialogue.turns]).encode()
        present = {token for text in {*texts, *(line.text for line in lines)} for token in tokens_of(text)}
        swaps = list(swaps_for(found, lines, StandIns(secret, present)))
        words = {canonical(one.text) for one in found}
        brands = tuple(brand for brand, own in _BRAND_WORDS if not own <= words)  # or else it is someone's name here
        kept = any_of(rules.not_personal + brands)
        return PersonalData(Replacements(swaps, kept), _whole_values(found, lines))

    def _tag(self, phrases: list[Phrase], keep: bool = True) -> dict[Phrase, str]:
        store = self.store if keep and phrases else None
        name = f"{PRIVACY}/tags/{digest(self.key, name_model.MODEL, phrases)}.json"
        if store and (stored := store.get(name)):
            with suppress(ValueError):  # a damaged file is made again
                return dict(zip(phrases, msgspec.json.decode(stored, type=list[str]), strict=True))
        if len(_tags) > _MOST_TAGS_HELD:
            _tags.clear()
        new = [phrase for phrase in phrases if phrase not in _tags]
        _tags.update(zip(new, name_model.tag(new), strict=True))
        if store:
            with suppress(StoreError):  # a reader need not be able to write
                store.put(name, msgspec.json.encode([_tags[phrase] for phrase in phrases]))
        return {phrase: _tags[phrase] for phrase in phrases}


def in_groups(things: Iterable[T], digest_of: Callable[[T], str]) -> Iterator[list[T]]:
    """Content-defined chunking: when an input is edited or grows, most groups stay, and so do their cached tags."""
    group: list[T] = []
    for thing in things:
        group.append(thing)
        if len(group) == _LARGEST_GROUP or int(digest_of(thing)[-4:], 16) % _USUAL_GROUP == 0:
            yield group
            group = []
    if group:
        yield group


def without_personal_id(record: R) -> R:
    """Ids are published, so a dialogue whose id is personal data is known by its text."""
    if not has_personal_id(record):
        return record
    if isinstance(record, Malformed):
        return replace(record, id=anonymous_id([record.reason]))
    name = anonymous_id([turn.text for turn in record.turns])
    return replace(record, id=name, place=name)


def _whole_values(found: Sequence[PersonalSpan], lines: Sequence[Line]) -> tuple[PersonalValue, ...]:
    """For counting and showing: the parts of a name or an address are joined, and repeats are dropped."""
    wholes: list[PersonalSpan] = []
    for one in sorted(found, key=lambda one: (one.line, one.start)):
        last = wholes[-1] if wholes else None
        reach = 40 if one.kind == "address" else 1 if one.part == "given" else 12
        if last and one.part and (last.kind, last.line) == (one.kind, one.line) and one.start - last.end <= reach:
            wholes[-1] = last._replace(text=lines[one.line].text[last.start : one.end])
        else:
            wholes.append(one)
    values, seen = [], set[tuple[str, str]]()
    for one in sorted(wholes, key=lambda one: -len(one.text)):
        parts = {(one.kind, part) for part in (tokens_of(one.text) if one.part else [canonical(one.text)])}
        if not parts <= seen:
            values.append(PersonalValue(one.kind, one.text, lines[one.line].text[one.end :]))
            seen |= parts
    return tuple(values)

"""What the user's turns show by themselves: identifiers, places, times, dates and numbers. None of it is gold."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from rapidfuzz.distance import OSA

from toqb_ray.checks.compiled import SlotType
from toqb_ray.checks.parsing.dates import DateMention
from toqb_ray.checks.parsing.numbers import CURRENCIES
from toqb_ray.checks.parsing.parser import ParsedText
from toqb_ray.checks.parsing.roles import Role, role_at
from toqb_ray.checks.parsing.spans import Span
from toqb_ray.checks.requests.conversation import ParsedConversation
from toqb_ray.checks.requests.evidence import RawValue
from toqb_ray.checks.requests.request import Requirement, Source
from toqb_ray.checks.text.english import PUNCTUATION, terms_of
from toqb_ray.checks.text.identifiers import identifiers_in, spellings_of
from toqb_ray.corpora.io.rows import column_name

_PLACE = re.compile(r"\b([Ff]rom|[Tt]o) (?:the )?([A-Z][a-z][\w'-]*(?: [A-Z][\w'-]*){0,5})")
_NO_LABEL = PUNCTUATION | terms_of("the a my your is it and or id number no of i you can could have please what for me")
_MAX_VALUES = 24

_Figure = tuple[Span, SlotType, str]
"""Its span, its type and its group."""


def named_in(conversation: ParsedConversation, known: Sequence[RawValue], with_places: bool) -> list[RawValue]:
    """The identifiers and places beyond the `known` ones. The parser needs them, to read no numbers in them."""
    spellings = [one.spellings[0] for raw in known for one in (raw, *raw.earlier)]
    found = []
    for at in asking_turns(conversation):
        text = conversation.turns[at].text
        for code in identifiers_in(text):
            if set(spellings_of(code[0])).isdisjoint(chain.from_iterable(map(spellings_of, spellings))):
                found.append(_raw_value(SlotType("identifier"), code[0], at, "email" if "@" in code[0] else "code"))
        for place in _PLACE.finditer(text) if with_places else ():
            if not conversation.rules.parse(f"on {place[2]}").dates:
                role: Role = "to" if place[1].lower() == "to" else "from"
                found.append(_raw_value(SlotType("name", role), place[2], at, role))
    return _latest(found, conversation)


def figures_in(
    conversation: ParsedConversation, said: ParsedText, known: Sequence[Requirement], source: Source
) -> list[RawValue]:
    """The times, dates and numbers to require beyond the `known` ones. Where there is a source, only times."""
    turn_at, figures = conversation.user.turn_at, _unknown_times(said, known)
    if source == "turns":
        figures += [(date.span, SlotType("date"), "date") for date in said.dates if _is_plainly_a_date(date)]
        figures += () if conversation.rules.has_items else _counts(said)
    elif source == "calls":  # a time that was corrected after the log's last call
        last = max((at for at, turn in enumerate(conversation.turns) if turn.calls), default=len(conversation.turns))
        later = ((figure, turn_at(figure[0][0])) for figure in figures)
        figures = [figure for figure, turn in later if turn > last and conversation.change(last, turn) == "corrected"]
    elif source == "annotations" and not conversation.rules.source.trust_annotations:
        # Annotators overlook times to leave or arrive.
        has_one = any(one.role for one in known if one.required and one.kind == "time")
        figures = [(span, type_, group) for span, type_, group in figures if type_.role and not has_one]
    else:
        return []
    asking = asking_turns(conversation) if figures else ()
    raw_values = (
        _raw_value(type_, conversation.quote(conversation.user.evidence(span)), turn_at(span[0]), group)
        for span, type_, group in figures
        if turn_at(span[0]) in asking and said.affirms(span[0])
    )
    return _latest(raw_values, conversation)


def _unknown_times(said: ParsedText, known: Sequence[Requirement]) -> list[_Figure]:
    covered = {key for one in known for value in one.values + one.withdrawn for key in value.keys}
    times: list[_Figure] = []
    for time in said.times:
        if covered.isdisjoint(time.minutes):
            role, explicit = role_at(said, time.span, "leave")
            # "Make it by four" is a time to arrive, and "make it four" only a change of mind.
            role = role if explicit and said.words[time.start - 1] != "make it" else None
            times.append((time.span, SlotType("time", role), role or "time"))
    return times


def _counts(said: ParsedText) -> Iterator[_Figure]:
    for number in said.numbers:
        if (number.unit or number.value != "1") and "couple" not in said.words[number.start]:
            start = number.start - (said.terms[number.start - 1] in CURRENCIES)
            type_ = SlotType("count", cues=frozenset({number.unit} - {""}))
            yield (start, number.end), type_, number.unit or "x" * len(number.value)


def label_of(raw: RawValue, conversation: ParsedConversation) -> frozenset[str]:
    """What an identifier is of: from its argument's name, else the words before it, else the question before."""
    terms = conversation.rules.lexicon.terms
    if raw.call is not None:
        name = next(step for step in reversed(raw.path) if isinstance(step, str))
        return frozenset(terms(column_name(name).replace("_", " "))) - _NO_LABEL
    before = re.split(r"[,.\d]", conversation.turns[raw.turn].text.partition(raw.spellings[0])[0])[-1]
    question = conversation.turns[raw.turn - 1] if raw.turn else None
    asked = question.text if question and question.speaker == "system" else ""
    return frozenset(terms(before)[-4:]) - _NO_LABEL or frozenset(terms(asked)[-5:]) - _NO_LABEL


def _is_plainly_a_date(day: DateMention) -> bool:
    """An end such as "that is all for today" sets none, and neither does "the 5th floor"."""
    return day.key[0] != "today" and (len(day.key) > 1 or day.key[0].isalpha())


def asking_turns(conversation: ParsedConversation) -> Sequence[int]:
    """The turns that hold the request."""
    user, rules = conversation.user, conversation.rules
    if rules.source.request == "opening":
        with_content = (at for at in user.turns if any(map(rules.is_content_word, user.terms_of(at))))
        return user.turns[: user.turns.index(next(with_content, user.turns[-1])) + 1] if user.turns else []
    return user.turns


def _raw_value(type_: SlotType, text: str, turn: int, group: str) -> RawValue:
    """Values of one `group` could take each other's place."""
    return RawValue(None, (group,), "", type_, [text], turn, turn)


def _latest(raw_values: Iterable[RawValue], conversation: ParsedConversation) -> list[RawValue]:
    """Drops replaced values. With no annotations, only a correction or the system's failure replaces one."""
    kept: list[RawValue] = []
    for raw in raw_values:
        alike = (one for one in reversed(kept) if one.path == raw.path)
        if old := next(
            (one for one in alike if one.spellings == raw.spellings or _is_replaced_by(one, raw, conversation)), None
        ):
            kept.remove(old)
            raw.earlier = [*old.earlier[-_MAX_VALUES:], old]
        kept.append(raw)
        del kept[:-_MAX_VALUES]
    return kept


def _is_replaced_by(old: RawValue, new: RawValue, conversation: ParsedConversation) -> bool:
    change = conversation.change(old.turn, new.turn)
    if new.type.kind == "identifier":
        # An order's id and an account's may look alike, and each answers a question of its own.
        answers = conversation.turns[new.turn - 1].text.endswith("?")
        alike = not answers or not label_of(old, conversation).isdisjoint(label_of(new, conversation))
        retyped = change != "added" and OSA.distance(old.spellings[0], new.spellings[0]) <= 2
        return retyped or (change == "corrected" and alike and len(old.spellings[0]) == len(new.spellings[0]))
    return change in ("corrected", "fallback") or (change == "replaced" and new.type.kind == "time")

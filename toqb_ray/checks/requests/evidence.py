"""Ties each value that a source gives to the turn that says it, and so makes a `Requirement` of it.

- A source is evidence, not truth. A value is required only if the user's own words hold it.
- Where those words and the source disagree on a value, a role or a yes, the words win.
- Only a domain file's `corrections` outrank the words.
- A value's `own` mentions are those in the user's turns that are about its slot, and not about another.
"""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace
from rapidfuzz import fuzz, process

from toqb_ray.checks.compiled import SlotType
from toqb_ray.checks.parsing.dates import iso_day, weekday_of
from toqb_ray.checks.parsing.names import NameMatcher, NameMention, core_of
from toqb_ray.checks.parsing.parser import parse
from toqb_ray.checks.parsing.polarity import is_asked_about
from toqb_ray.checks.parsing.roles import OPPOSITE, bound_at, role_at
from toqb_ray.checks.parsing.spans import Span
from toqb_ray.checks.requests.conversation import ParsedConversation
from toqb_ray.checks.requests.request import KeyedValue, Requirement
from toqb_ray.checks.text.english import listed
from toqb_ray.checks.text.identifiers import spellings_of
from toqb_ray.checks.values.keys import Key, find, find_name, keys_of_all, typed, unit_of
from toqb_ray.checks.verdict import Argument, ArgumentPath, Evidence, Scalar
from toqb_ray.corpora.slots import span_in

_REFERRING_WORDS = {"time": listed("time", "references") - {"then", "late"}}
_SAME = frozenset({"same"})
_MIN_SIMILARITY = 75


class RawValue(Struct, gc=False):
    """A value as an annotation, a logged call or a model gives it, before it is checked against the turns."""

    call: int | None
    path: ArgumentPath
    slot: str
    type: SlotType
    spellings: list[str]
    turn: int
    since: int
    """The user's words from this turn up to `turn` can be about it."""
    value: Scalar | None = None
    """None for an annotation, whose type comes from its kind."""
    service: str = ""
    earlier: list["RawValue"] = []
    """What the slot held before, the oldest first."""
    waived: bool = False
    """A query need not state it, even if the user said it."""
    from_correction: bool = False
    """The domain file corrects the corpus to it, so a query must state it whatever the turns say."""
    quote: Evidence | None = None
    """The words that a model quoted for it."""


class EvidenceFinder:
    """Parses the user's turns with the given names, and makes a requirement of each value."""

    def __init__(self, conversation: ParsedConversation, raw_values: Sequence[RawValue], trusted: bool) -> None:
        self._conversation, self._rules, self._user = conversation, conversation.rules, conversation.user
        self._trusted = trusted
        self._all_values = [one for raw in raw_values for one in (*raw.earlier, raw)]
        names = [one for one in self._all_values if one.type.kind == "name"]
        for raw in names:
            raw.spellings = self._with_user_spelling(raw)
        codes = (
            code for one in self._all_values if one.type.kind == "identifier" for code in spellings_of(one.spellings[0])
        )
        terms = self._rules.lexicon.terms
        self.names = NameMatcher([terms(text) for one in names for text in one.spellings], self._rules.generic, codes)
        self.said = parse(self._user.terms, self._user.words, self._rules.units, self.names)
        # A cue that was drafted from an argument's name, as `size` is from party_size, may be nobody's word.
        units = {unit_of(number.unit) for number in self.said.numbers}
        for one in self._all_values:
            if one.value is not None and one.type.kind == "count" and units.isdisjoint(map(unit_of, one.type.cues)):
                one.type = replace(one.type, cues=frozenset())

    def requirement(self, raw: RawValue) -> Requirement:
        value, own = self._value(raw)
        said, type_ = self.said, raw.type
        requirement = Requirement(raw.call, type_, [value], service=raw.service, role=type_.role)
        requirement.required = value.argument.required
        for old in reversed(raw.earlier):
            self._add_earlier(requirement, old, raw, bool(own))
        if not own and not (type_.optional or raw.waived or self._trusted) and type_.kind != "name":
            requirement.referred = not _REFERRING_WORDS.get(type_.kind, _SAME).isdisjoint(self._user.terms_of(raw.turn))
        requirement.denied = bool(said.negated or said.unsure) and any(not said.affirms(start) for start, _ in own)
        if type_.role:
            mentions = find(value.keys, type_, said)
            if type_.kind == "time" and mentions and self._corrects(mentions[-1], raw.turn):
                own = mentions = mentions[-1:]  # "actually, I must be there by three"
            roles = {span: role_at(said, span, type_.role) for span in mentions}
            requirement.spoken_roles = frozenset([role for span, (role, sure) in roles.items() if sure or span in own])
            if own and (roles.get(own[-1]) or role_at(said, own[-1], type_.role)) == (OPPOSITE[type_.role], True):
                requirement.role = OPPOSITE[type_.role]
        if type_.kind in ("time", "count", "money") and len(bounds := {bound_at(said, at) for at, _ in own}) == 1:
            requirement.bound = bounds.pop()
        for time in said.times:
            requirement.twelve_hour |= len(time.minutes) > 1 and time.span in own
        return requirement

    def _corrects(self, mention: Span, turn: int) -> bool:
        """Whether the mention is in a later turn, which corrects that one."""
        later = self._user.turn_at(mention[0])
        return later > turn and self._conversation.change(turn, later) == "corrected"

    def _add_earlier(self, requirement: Requirement, old: RawValue, new: RawValue, new_is_said: bool) -> None:
        """Adds the slot's earlier value as an acceptable alternative, or else as withdrawn."""
        value, own = self._value(old)
        if any(map(value.overlaps, requirement.values + requirement.withdrawn)):
            return
        change = self._conversation.change(old.turn, new.turn) if new_is_said else "fallback"
        kind, is_gold = new.type.kind, new.call is not None
        # Only what the user asked for can have a fallback, and an identifier that was not found was a mistake.
        acceptable = change == "added" or (change == "fallback" and kind != "identifier") or new.type.optional
        if own and acceptable and kind != "flag":
            requirement.values.append(value)
            requirement.required |= value.argument.required and not new.waived
            return
        requirement.withdrawn.append(value)
        # A small number that only the turns give, with no unit, could be a count of anything.
        vague = not is_gold and kind == "count" and not new.type.cues and all(len(str(key)) < 3 for key in value.keys)
        if own and not vague and (change == "corrected" or kind == "identifier" or is_gold):
            requirement.corrected = True

    def _value(self, raw: RawValue) -> tuple[KeyedValue, list[Span]]:
        """The value with its gold argument, and its own mentions."""
        type_, text = raw.type, raw.spellings[0]
        keys = self._keys(raw)
        if type_.kind == "items":
            return KeyedValue(keys, self._item(raw)), []
        own = self._own_mentions(raw, mentions) if (mentions := find(keys, type_, self.said)) else []
        if not own and (spoken := self._spoken_instead(raw)):
            text, keys, own = spoken
        if type_.kind == "time" and own:
            readings = [one.minutes for one in self.said.times if one.span in own]
            keys = [key for key in keys if any(key in minutes for minutes in readings)]
        # Failing the user's words on this slot: those on another, or else what the system offered.
        evidence = self._user.evidence((own or mentions)[-1]) if own or mentions else self._offer(raw, keys)
        asked = [at for at, _ in own if type_.kind not in ("choice", "count", "flag") or self._is_requested(at)]
        if type_.kind == "flag":
            keys, asked = self._flag_value(keys, asked)
            text = text if keys == self._keys(raw) else "no"
        # Whoever asks for "a hotel" has not thereby chosen the type `hotel`.
        needed = bool(asked) and not (type_.optional or raw.waived or (raw.service,) in keys)
        if needed and type_.kind == "name" and not self._trusted:
            needed = not self._was_offered(keys, own[0][0])
        needed |= raw.from_correction
        value = raw.value if raw.value is not None and text == raw.spellings[0] else typed(text, type_, keys)
        inferred = not keys or not (own or raw.from_correction or (evidence and type_.kind != "flag"))
        text = str(value) if type_.kind == "time" and raw.value is None else text
        argument = Argument(raw.path, value, raw.slot, text, type_.kind, needed, raw.quote or evidence, inferred)
        return KeyedValue(keys, argument), own

    def _item(self, raw: RawValue) -> Argument:
        """It is required where the user said it, or where an offer of it alone got a yes."""
        turn, text = self._conversation.turns[raw.turn], " ".join(raw.spellings[0].split())
        evidence = Evidence(raw.turn, *span_in(turn.text, text) or (0, len(turn.text)))
        content = set(filter(self._rules.is_content_word, self._rules.parse_value(text).plain)) - self._rules.generic
        asked = turn.speaker == "user" and content.issubset(self._user.vocabulary)
        if turn.speaker == "system" and len(turn.slots) == 1 and content.isdisjoint(self._user.vocabulary):
            asked = self._conversation.uptake(raw.turn) == "accepted"
        asked &= not raw.type.optional
        return Argument(raw.path, raw.value or text, raw.slot, text, "items", asked or raw.from_correction, evidence)

    def _keys(self, raw: RawValue) -> list[Key]:
        if raw.type.kind == "name":
            cores = [self.names.cores[self._rules.lexicon.terms(text)] for text in raw.spellings]
            return [*dict.fromkeys(filter(None, cores))]
        keys = list(keys_of_all(tuple(raw.spellings), raw.type, self._rules, self._conversation.today))
        # A log's date is right, so its weekday states it. A model's may be a week out.
        if raw.type.kind == "date" and not raw.quote and (day := iso_day(raw.spellings[0])):
            keys += [(*weekday_of(day), *which) for which in ((), ("next",))]
        return keys

    def _own_mentions(self, raw: RawValue, mentions: list[Span]) -> list[Span]:
        """An earlier turn's mention is not about this slot if another took the same value from that turn."""
        turns = {span: self._user.turn_at(span[0]) for span in mentions}
        if raw.value is None and raw.turn in turns.values():
            return [span for span in mentions if turns[span] == raw.turn]
        taken = {one.turn for one in self._all_values if one.slot != raw.slot and one.spellings[0] in raw.spellings}
        free = (turn for turn in turns.values() if turn == raw.turn or raw.value is not None or turn not in taken)
        within = {turn for turn in free if raw.since <= turn <= raw.turn}
        return [span for span in mentions if turns[span] in within]

    def _spoken_instead(self, raw: RawValue) -> tuple[str, list[Key], list[Span]] | None:
        """Where the turn says "2 nights" and the annotation 3, it is 2."""
        if self._trusted or raw.from_correction or raw.value is not None:
            return None
        start, end = self._user.span_of(raw.turn)
        figures: list[tuple[Span, list[Key]]] = []
        if raw.type.kind == "count":
            figures = [(n.span, [n.value]) for n in self.said.numbers if n.unit in raw.type.cues]
        elif raw.type.kind == "time":
            figures = [(time.span, [*time.minutes]) for time in self.said.times]
        if not (figures := [(span, keys) for span, keys in figures if start <= span[0] < end]):
            return None
        others = [one for one in self._all_values if one is not raw and one.type.kind == raw.type.kind]
        claimed = {span for one in others for span in find(self._keys(one), one.type, self.said)}
        figures = [(span, keys) for span, keys in figures if span not in claimed]
        return (self.said.quote(*figures[0][0]), figures[0][1], [figures[0][0]]) if len(figures) == 1 else None

    def _offer(self, raw: RawValue, keys: list[Key]) -> Evidence | None:
        """The system's last mention of the value before the user's turn."""
        system = self._conversation.system
        if raw.type.kind in ("name", "identifier"):
            spans = find_name(keys, self._system_names)
        else:
            spans = find(keys, raw.type, self._conversation.system_said)
        offers = [span for span in spans if system.turn_at(span[0]) < raw.turn]
        return system.evidence(offers[-1]) if offers else None

    @cached_property
    def _system_names(self) -> list[NameMention]:
        system = self._conversation.system
        return self.names.find(system.terms.copy(), system.words)

    def _is_requested(self, at: int) -> bool:
        return at not in self.said.unsure and (self._trusted or not is_asked_about(self.said.terms, at))

    def _flag_value(self, keys: list[Key], asked: list[int]) -> tuple[list[Key], list[int]]:
        """Corpora annotate "it needn't have parking" as yes, no and dontcare alike. Only a yes must be stated."""
        if asked and asked[-1] in self.said.negated:
            return [False], asked if self._trusted else []
        return keys, asked if keys == [True] else []

    def _was_offered(self, keys: list[Key], before: int) -> bool:
        system = self._conversation.system
        cores = [key for key in keys if isinstance(key, tuple)]
        if not any(map(system.vocabulary.issuperset, cores)):
            return False
        turn = self._user.turn_at(before)
        earlier = {term for at in system.turns if at < turn for term in system.terms_of(at)}
        # The system says the name of its own town without offering it.
        return any(map(earlier.issuperset, cores)) and not any(map(self._rules.vocabulary.issuperset, cores))

    def _with_user_spelling(self, raw: RawValue) -> list[str]:
        """Adds the name as the user wrote it, in part or with typos. If that is another name, it replaces the rest."""
        rules, user = self._rules, self._user
        spellings = raw.spellings + [text.partition(", ")[0] for text in raw.spellings if ", " in text]
        spellings = [text.replace("_", " ") for text in spellings]
        cores = [core_of(rules.lexicon.terms(text), rules.generic) for text in spellings]
        said_exactly = any(map(user.vocabulary.issuperset, filter(None, cores)))
        if said_exactly or raw.from_correction or not user.turns or not cores[0]:
            return spellings
        first = user.span_of(raw.turn)[0] if raw.value is None else 0
        terms = user.terms[first : user.span_of(raw.turn)[1]]
        core = max(cores, key=len)
        places = [_closest(term, terms) for term in core]
        found = [at for at in places if at is not None]
        if len(found) * 2 < len(core) or not 0 <= found[-1] - found[0] <= len(core) + 1:
            return spellings
        start, end = found[0], found[-1] + 1
        start -= places[0] is None and start > 0 and rules.is_content_word(terms[start - 1])
        end += places[-1] is None and end < len(terms) and rules.is_content_word(terms[end])
        if rules.common.issuperset(terms[start:end]):
            return spellings
        written = self._conversation.quote(user.evidence((first + start, first + end)))
        unlike = any(
            at not in found and rules.is_content_word(terms[at]) and terms[at] not in rules.generic
            for at in range(start, end)
        )
        respaced = fuzz.ratio("".join(core), "".join(terms[start:end])) > 90
        return [written] if unlike and None in places and not respaced else [*spellings, written]


def _closest(term: str, terms: Sequence[str]) -> int | None:
    match = process.extractOne(term, terms, scorer=fuzz.ratio, score_cutoff=_MIN_SIMILARITY)
    return match[2] if match else None

"""What the user's words ask for where the annotations are silent."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

from toqb_ray.checks.english import ARTICLES, SENTENCE_ENDS, listed
from toqb_ray.checks.evidence import Evidence
from toqb_ray.checks.figures import MINUTES
from toqb_ray.checks.polarity import is_asked_about
from toqb_ray.checks.profile import Profile, SlotType
from toqb_ray.checks.reading import Reading
from toqb_ray.checks.repairs import corrects
from toqb_ray.checks.roles import place_role, time_bound, time_role
from toqb_ray.checks.values import Value, find
from toqb_ray.checks.wishes import Wish
from toqb_ray.corpora.dialogue import Dialogue

_CORRECTIONS = listed("corrections")
_BEFORE_INFINITIVE = listed("before_infinitive")
_WEEKDAYS = listed("weekdays")
_LONGEST_NAME = 6
_MOST_WISHES = 40


def overlooked_wishes(evidence: Evidence, known: Sequence[Wish]) -> list[Wish]:
    """The times and flags that the annotators of a dialogue missed."""
    roles = {wish.role for wish in known if wish.required or wish.referred}
    times = _latest(list(_times(evidence.said, known)), evidence)
    for wish in times:
        wish.required = wish.role is not None and wish.role not in roles
    return [*times, *_flags(evidence, known)]


def unwanted_flags(evidence: Evidence, known: Sequence[Wish]) -> set[str]:
    """The cues of flags that the user only asked about or turned down."""
    said = evidence.said
    covered = {term for wish in known for term in wish.type.cues.union(wish.type.implies, *wish.values[0].phrases)}
    cues = {cue for type_ in evidence.profile.flags.values() for cue in type_.cues} - covered
    return {
        cue
        for cue in cues.intersection(said.terms)
        if all(at in said.negated or _in_a_question(said.terms, at) for at in said.positions(cue))
    }


def wishes_from_turns(evidence: Evidence) -> list[Wish]:
    """For a dialogue with no annotations."""
    said, rules = evidence.said, evidence.profile.rules.slots.values()
    wishes = [*_times(said, ()), *_days(said)]
    if all(rule.kind != "items" for rule in rules):
        wishes += _counts(said, evidence.profile)
    if any(rule.role in ("from", "to") for rule in rules):
        wishes += _places(evidence)
    return [*_latest(wishes, evidence), *_flags(evidence, ())]


def opening_of(dialogue: Dialogue, profile: Profile) -> Dialogue:
    """Up to the first turn in which the user gives a detail."""
    for index, turn in enumerate(dialogue.turns):
        if turn.speaker == "user" and any(map(profile.tells, profile.lexicon.terms(turn.text))):
            return Dialogue(dialogue.id, dialogue.turns[: index + 1])
    return dialogue


def details_of(evidence: Evidence, wishes: Sequence[Wish]) -> dict[str, str]:
    """The uncommon words that the user affirmed, by term."""
    said = evidence.said
    outdated = {term for wish in wishes for value in wish.outdated for key in value.phrases for term in key}
    return {
        term: said.words[at]
        for at, term in enumerate(said.terms)
        if evidence.profile.tells(term) and said.affirms(at) and not is_asked_about(said.terms, at)
        if term not in outdated and term != "email"
    }


def _times(said: Reading, known: Sequence[Wish]) -> Iterator[Wish]:
    covered = {key for wish in known for value in wish.values + wish.outdated for key in value.keys}
    mentions = Counter(time.minutes for time in said.times)
    for time in said.times:
        if covered.isdisjoint(time.minutes) and said.affirms(time.start):
            role, outright = time_role(said.terms, time.start, time.end)
            # "Make it by four" is a time to arrive, and "make it four" only a change of mind.
            role = role if outright and said.words[time.start - 1] != "make it" else None
            value = Value(said.quote(time.start, time.end), list(time.minutes))
            wish = Wish("", "", SlotType("time", role), [value], required=True, role=role)
            wish.bound, wish.twelve_hour = time_bound(said.terms, time.start), len(time.minutes) > 1
            # The time of a table is often the taxi's too, so "at seven" alone shows no mistake.
            wish.unclear = mentions[time.minutes] > 1
            yield wish


def _flags(evidence: Evidence, known: Sequence[Wish]) -> Iterator[Wish]:
    said = evidence.said
    covered = {cue for wish in known for cue in wish.type.cues}
    for name, type_ in evidence.profile.flags.items():
        stated = [at for at, _ in find([], type_, said) if not _in_a_question(said.terms, at)]
        if stated and stated[-1] not in said.unsure and covered.isdisjoint(type_.cues):
            wanted = said.affirms(stated[-1])
            value = Value("yes" if wanted else "no", [wanted])
            yield Wish(name, "", type_, [value], required=wanted and not type_.optional)


def _in_a_question(terms: list[str], at: int) -> bool:
    return next((term for term in terms[at : at + 30] if term in SENTENCE_ENDS), "") == "?" or is_asked_about(terms, at)


def _days(said: Reading) -> Iterator[Wish]:
    for date in said.dates:
        # "That is all for today" sets no date.
        if date.key[0] != "today" and said.affirms(date.start):
            yield Wish("", "", SlotType("date"), [Value(said.quote(date.start, date.end), [date.key])], required=True)


def _counts(said: Reading, profile: Profile) -> Iterator[Wish]:
    for number in said.numbers:
        at = number.start
        if number.unit == MINUTES or not said.affirms(at) or is_asked_about(said.terms, at):
            continue
        if number.unit:
            leads = at > 0 and said.terms[at - 1] == number.unit
            text = said.words[at - 1] + said.quote(at, number.end) if leads else said.quote(at, number.end + 1)
            type_ = SlotType("count", cues=frozenset({number.unit}))
            yield Wish("", "", type_, [Value(text, [number.value])], required=True)
        elif number.value != "1" and "couple" not in said.words[at]:
            described = takewhile(lambda i: profile.tells(said.terms[i]), range(number.end, len(said.terms))[:3])
            if end := next((i + 1 for i in described if said.words[i].endswith("s")), 0):
                yield Wish("", "", SlotType("count"), [Value(said.quote(at, end), [number.value])], required=True)


def _places(evidence: Evidence) -> Iterator[Wish]:
    """A run of uncommon words after "from" or "to" is taken for a place."""
    said, tells = evidence.said, evidence.profile.tells
    terms = said.terms
    end = 0
    for start, term in enumerate(terms):
        if start < end or not tells(term) or term in _WEEKDAYS or term in evidence.profile.services:
            continue
        end = start + 1
        while end < min(len(terms), start + _LONGEST_NAME) and tells(terms[end]):
            end += 1
        role = place_role(terms, start, end)
        verb = terms[start - 1] == "to" and terms[start - 2] in _BEFORE_INFINITIVE
        if role and said.affirms(start) and not verb and ARTICLES.isdisjoint(terms[end : end + 1]):
            value = Value(said.quote(start, end), [evidence.names.add(tuple(terms[start:end]))])
            yield Wish("", "", SlotType("name", role), [value], required=True, role=role)


def _latest(wishes: list[Wish], evidence: Evidence) -> list[Wish]:
    """One wish for each role or unit. An earlier value will do as well, unless the user corrected something."""
    corrected = not _CORRECTIONS.isdisjoint(evidence.said.terms)
    latest: dict[SlotType, Wish] = {}
    for wish in reversed(wishes):
        final = latest.setdefault(wish.type, wish)
        held = final.values + final.outdated
        if len(held) < _MOST_WISHES and not any(map(wish.values[0].overlaps, held)):
            replaced = corrected if wish.role else _is_replaced(wish, held[-1], evidence)
            (final.outdated if replaced else final.values).append(wish.values[0])
    return list(reversed(latest.values()))


def _is_replaced(old: Wish, new: Value, evidence: Evidence) -> bool:
    """With no role to show that two values are rivals, the correction must come right between them."""
    said, speech = evidence.said, evidence.speech
    olds, news = (find(value.keys, old.type, said) for value in (old.values[0], new))
    if not olds or not news:
        return False
    end, start = olds[-1][1], news[-1][0]
    turn = speech.turn_at(start)
    lead = " ".join(said.words[max(end, speech.span_of(turn)[0]) : start]).split()
    return turn - speech.turn_at(end - 1) <= 4 and corrects(lead)

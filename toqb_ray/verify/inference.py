"""What the user's words ask for where the annotations are silent."""

from collections.abc import Iterator, Sequence

from toqb_ray.verify.cleanse import Cleanser, Wish
from toqb_ray.verify.english import ARTICLES, listed
from toqb_ray.verify.polarity import is_asked_about
from toqb_ray.verify.profile import Profile, SlotType
from toqb_ray.verify.reading import Reading
from toqb_ray.verify.roles import place_role, time_role
from toqb_ray.verify.rules import Role
from toqb_ray.verify.values import Key, Value, find

_CORRECTIONS = listed("corrections")
_LONGEST_NAME = 6


def inferred_wishes(cleansed: Cleanser, profile: Profile, annotated: bool) -> list[Wish]:
    wishes = list(_times(cleansed.said, cleansed.wishes, annotated))
    if annotated:
        return wishes + list(_flags(cleansed, profile))
    wishes += _counts(cleansed.said)
    if any(rule.role in ("from", "to") for rule in profile.rules.slots.values()):
        wishes += _places(cleansed, profile)
    return _latest(wishes, cleansed)


def _times(said: Reading, known: Sequence[Wish], annotated: bool) -> Iterator[Wish]:
    timed = [wish for wish in known if wish.type.kind == "time"]
    covered = {key for wish in timed for value in wish.values + wish.outdated for key in value.keys}
    for time in said.times:
        if covered.isdisjoint(time.minutes) and said.affirms(time.start):
            role, outright = time_role(said.terms, time.start, time.end)
            role = role if outright else None
            required = not annotated or (role is not None and all(wish.role != role for wish in timed))
            value = Value(said.quote(time.start, time.end), list(time.minutes))
            yield Wish(
                "", "", SlotType("time", role), [value], required=required, role=role, loose=len(time.minutes) > 1
            )


def _flags(cleansed: Cleanser, profile: Profile) -> Iterator[Wish]:
    said = cleansed.said
    covered = {cue for wish in cleansed.wishes for cue in wish.type.cues}
    for name, rule in profile.rules.slots.items():
        if rule.kind == "flag" and (type_ := profile.declared(name)) and covered.isdisjoint(type_.cues):
            stated = [at for at, _ in find([], type_, said) if not is_asked_about(said.terms, at)]
            if stated and stated[-1] not in said.unsure:
                wanted = said.affirms(stated[-1])
                value = Value("yes" if wanted else "no", [wanted])
                yield Wish(name, "", type_, [value], required=wanted and not type_.optional)


def _counts(said: Reading) -> Iterator[Wish]:
    for number in said.numbers:
        if number.unit not in ("", "minut") and said.affirms(number.start):
            value = Value(said.quote(number.start, number.end + 1), [number.value])
            yield Wish("", "", SlotType("count", cues=frozenset({number.unit})), [value], required=True)


def _places(cleansed: Cleanser, profile: Profile) -> Iterator[Wish]:
    """A run of uncommon words after "from" or "to" is taken for a place."""
    said = cleansed.said
    terms = said.terms
    end = 0
    for start, term in enumerate(terms):
        if start < end or term in profile.common or term[0].isdigit() or not said.affirms(start):
            continue
        end = start + 1
        while end < min(len(terms), start + _LONGEST_NAME) and terms[end] not in profile.common:
            end += 1
        role = place_role(terms, start, end)
        infinitive = terms[start - 1] == "to" and terms[start - 2] in ("like", "want", "need", "have")
        if role and not infinitive and (terms[end : end + 1] or [""])[0] not in ARTICLES:
            core = cleansed.names.add(tuple(terms[start:end]))
            value = Value(said.quote(start, end), [core])
            yield Wish("", "", SlotType("name", role), [value], required=True, role=role)


def _latest(wishes: list[Wish], cleansed: Cleanser) -> list[Wish]:
    """One wish for each role or unit. An earlier value is outdated if the user corrected anything."""
    corrected = not _CORRECTIONS.isdisjoint(cleansed.said.terms)
    latest: dict[tuple[str, Role | None, frozenset[str]], Wish] = {}
    seen: set[tuple[SlotType, Key]] = set()
    for wish in reversed(wishes):
        value = wish.values[0]
        if (wish.type, value.keys[0]) not in seen:
            seen.add((wish.type, value.keys[0]))
            final = latest.setdefault((wish.type.kind, wish.role, wish.type.cues), wish)
            if final is not wish:
                (final.outdated if corrected and wish.role else final.values).append(value)
    return list(reversed(latest.values()))

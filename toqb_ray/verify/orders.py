"""Slots that list things in the user's own words, such as the dishes of an order."""

import re
from collections.abc import Iterator
from itertools import pairwise, permutations, product

from msgspec import Struct
from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from toqb_ray.corpora.dialogue import Slot
from toqb_ray.verify.cleanse import Cleanser
from toqb_ray.verify.english import listed, term_of, terms_of
from toqb_ray.verify.figures import PEOPLE
from toqb_ray.verify.grounding import Stray
from toqb_ray.verify.lines import Line, lines_of
from toqb_ray.verify.polarity import NEGATORS, is_asked_about
from toqb_ray.verify.profile import Profile
from toqb_ray.verify.reading import Reading
from toqb_ray.verify.verdict import Fault, StatedSlot

_AFFIRMATIONS = listed("affirmations")
_YES = terms_of("yes yeah yep sure")
_MOST_LINES = 24
_OFFER = re.compile(r"\b(?:would you like|do you want|how about|shall i add)\b(?!.{0,200}\bor\b)", re.I)
_RETRACTIONS = (("i", "mean"), ("make", "that"), ("scratch", "that"), ("sorri", ","), ("no", "wait"))


class Item(Struct, gc=False):
    slot: str
    text: str
    terms: dict[str, str]
    """The terms that tell what it is, each with the user's word."""
    needed: list[str]


class Order:
    def __init__(self, cleansed: Cleanser, corrections: dict[str, tuple[str, ...]], profile: Profile) -> None:
        self._profile = profile
        self._cleansed = cleansed
        said = cleansed.said
        self._spoken = {term for term in said.terms if self._tells(term)}
        self.accepted = list(self._accepted_turns())
        self._lines = lines_of(said, profile.common)
        self._read_backs = read_backs = [lines_of(reading, profile.common) for reading in self.accepted]
        self._heard = [line for lines in read_backs for line in lines]
        self._siblings = [
            (one, other)
            for lines in (self._lines, *read_backs[-_MOST_LINES:])
            for one, other in permutations([line for line in lines if line.opened][:_MOST_LINES], 2)
            if len(one.terms) > 1
        ]
        # "Two sides", "three drinks": a count of things that are named afterwards.
        self._totals = {
            number.value
            for number in said.numbers
            if not number.unit and profile.common.issuperset(said.terms[number.end : number.end + 3])
        }
        self._counts = {number.value for reading in (said, *self.accepted) for number in reading.numbers}
        self._affirmed: set[str] = set()
        self._denied: set[str] = set()
        for reading in (said, *self.accepted):
            for at, term in enumerate(reading.terms):
                if at not in reading.negated:
                    self._affirmed.add(term)
                if not reading.affirms(at):
                    self._denied.add(term)
        self._echoed = {term for reading in self.accepted for term in reading.terms}
        self._stand_ins = self._misheard()
        self._headcounts = {n.value for r in (said, *self.accepted) for n in r.numbers if n.unit == PEOPLE}
        self.items = list(self._items(corrections))

    @property
    def doubtful(self) -> list[str]:
        """Terms that no read-back confirms, which the speech recogniser may have got wrong."""
        return sorted(self._needed - self._echoed)

    def _tells(self, term: str) -> bool:
        return term not in self._profile.common and not term[0].isdigit() and len(term) > 1

    def _lists_items(self, slot: str) -> bool:
        type_ = self._profile.declared(slot)
        return type_ is not None and type_.kind == "items"

    def _accepted_turns(self) -> Iterator[Reading]:
        """The assistant's read-backs, and the offers to which the user said yes."""
        turns, speech = self._cleansed.turns, self._cleansed.speech
        reply: list[str] = []
        accepted = []
        for index in reversed(range(len(turns))):
            turn = turns[index]
            if turn.speaker == "user":
                reply = speech.terms_of(index)[:4]
                continue
            reading = self._profile.read(turn.text)
            agreed = not _AFFIRMATIONS.isdisjoint(reply) and reply[0] not in ("no", "nope")
            offers = any(self._lists_items(slot.name) for slot in turn.slots)
            if not self._spoken.isdisjoint(reading.terms) or (agreed and (offers or turn.text.endswith("?"))):
                accepted.append(reading)
        return reversed(accepted)

    def _misheard(self) -> dict[str, set[str]]:
        """For a word of the user's that no read-back has, the read-back's words in its place."""
        fresh: dict[tuple[str, str], set[str]] = {}
        for reading in self.accepted:
            telling = ["", *filter(self._tells, reading.terms), ""]
            for left, term, right in zip(telling, telling[1:], telling[2:], strict=False):
                if term not in self._spoken:
                    fresh.setdefault(("after", left), set()).add(term)
                    fresh.setdefault(("before", right), set()).add(term)
        everything = {term for terms in fresh.values() for term in terms}
        spoken = sorted(self._spoken)
        stand_ins = {}
        telling = ["", *filter(self._tells, self._cleansed.said.terms), ""]
        for left, term, right in zip(telling, telling[1:], telling[2:], strict=False):
            if term not in self._echoed:
                beside = fresh.get(("after", left or "-"), set()) | fresh.get(("before", right or "-"), set())
                alike = {other for other in everything if fuzz.ratio(term, other) >= 50}
                slips = process.extract(term, spoken, scorer=OSA.distance, score_cutoff=len(term) // 4)
                stand_ins[term] = beside | alike | {other for other, _, _ in slips if len(other) > 5}
        # "Meat balls" and "meatballs", where the dialogue has both.
        for reading in (self._cleansed.said, *self.accepted):
            for one, other in pairwise(reading.terms):
                if self._tells(one) and (whole := term_of(one + other)) in self._affirmed and whole != one:
                    stand_ins.setdefault(whole, set()).add(other)
                    for part in (one, other):
                        stand_ins.setdefault(part, set()).add(whole)
        return stand_ins

    def _items(self, corrections: dict[str, tuple[str, ...]]) -> Iterator[Item]:
        cleansed = self._cleansed
        listed_ = [
            (slot.name, slot.values[0], index)
            for index in cleansed.speech.turns
            for slot in cleansed.turns[index].slots
            if slot.values and self._lists_items(slot.name)
        ]
        listed_ += [(n, text, -1) for n, texts in corrections.items() if self._lists_items(n) for text in texts]
        listed_ += [(slot.name, slot.values[0], -1) for slot in self._offers_taken()]
        firm = self._firmly_said()
        seen = set()
        for name, text, turn in listed_:
            terms, words = self._profile.lexicon.split(text)
            telling = {term: word for term, word in zip(terms, words, strict=True) if self._tells(term)}
            if telling and (key := tuple(terms)) not in seen:
                seen.add(key)
                optional = (type_ := self._profile.declared(name)) and type_.optional
                dropped = self._dropped_on_repeating(set(telling), turn)
                needed = [t for t in telling if (turn < 0 or (t in firm and t not in dropped)) and not optional]
                yield Item(name, " ".join(text.split()), telling, needed)

    def _offers_taken(self) -> Iterator[Slot]:
        """ "Would you like fries?" "Sure." """
        for (_, offer), (index, reply) in pairwise(enumerate(self._cleansed.turns)):
            if offer.speaker == "system" and reply.speaker == "user" and _OFFER.search(offer.text):
                terms = self._cleansed.speech.terms_of(index)
                if terms[:1] and terms[0] in _YES and NEGATORS.isdisjoint(terms):
                    offered = [slot for slot in offer.slots if slot.values and self._lists_items(slot.name)]
                    if len(offered) == 1 and " like " not in offer.text.lower().replace("you like", ""):
                        yield offered[0]

    def _dropped_on_repeating(self, telling: set[str], turn: int) -> set[str]:
        """Words that the user left out on saying the item again, and that no read-back has either."""
        unheard = telling - self._echoed
        if not unheard or unheard == telling or turn < 0:
            return set()
        later = set(self._cleansed.said.terms[self._cleansed.speech.span_of(turn)[1] :])
        return unheard - later if telling - unheard <= later else set()

    def _firmly_said(self) -> set[str]:
        """The user's terms, but for those only asked about, offered as one of two, or taken back."""
        said = self._cleansed.said
        terms = said.terms
        firm = set()
        for at, term in enumerate(terms):
            if term not in self._spoken:
                continue
            ahead = terms[at + 1 : at + 5]
            retracted = any(pair in _RETRACTIONS for pair in zip(ahead, ahead[1:], strict=False))
            either = "or" in terms[max(at - 2, 0) : at + 3] and at not in said.negated
            if term in self._echoed or not (retracted or either or at in said.unsure or is_asked_about(terms, at)):
                firm.add(term)
        return firm

    def check(self, query: Reading, strays: list[Stray]) -> tuple[list[Fault], list[StatedSlot]]:
        present = set(query.terms)
        faults, stated = [], []
        reported: set[str] = set()
        for item in self.items:
            absent = [t for t in item.needed if t not in present and present.isdisjoint(self._stand_ins.get(t, ()))]
            if not reported.issuperset(absent):
                reported.update(absent)
                faults.append(self._absence(item, absent, present, strays))
            elif present.issuperset(item.terms):
                stated.append(StatedSlot(item.slot, item.text, bool(item.needed)))
        lines = lines_of(query, self._profile.common)
        faults += self._negations(query)
        faults += self._quantities(query, lines)
        faults += self._crossings(query, lines)
        return faults, stated

    def _absence(self, item: Item, absent: list[str], present: set[str], strays: list[Stray]) -> Fault:
        words = " ".join(item.terms[term] for term in absent)
        stray = next((stray for stray in strays if stray.kind == "word"), None)
        if stray and stray.origin == "nobody":
            strays.remove(stray)
            return Fault(
                "wrong_value",
                f'{item.slot} should be "{item.text}", but the query has "{stray.text}" and not "{words}".',
            )
        return Fault("missing", f'{item.slot} should be "{item.text}", but the query leaves out "{words}".')

    def _negations(self, query: Reading) -> Iterator[Fault]:
        wanted = {term: word for item in self.items for term, word in item.terms.items()}
        senses: dict[str, set[bool | None]] = {}
        for at, term in enumerate(query.terms):
            if term in wanted:
                senses.setdefault(term, set()).add(None if at in query.unsure else at not in query.negated)
        for term, sense in senses.items():
            if sense == {False} and term not in self._denied:
                yield Fault("negation", f'The user asked for "{wanted[term]}", but the query turns it down.')
            elif sense == {True} and term not in self._affirmed:
                yield Fault("negation", f'The user did not want "{wanted[term]}", but the query asks for it.')

    def _quantities(self, query: Reading, lines: list[Line]) -> Iterator[Fault]:
        known = [line for line in self._lines + self._heard if line.head]
        numbers = {number.value for number in query.numbers}
        for line in lines:
            if not line.count or not line.head:
                continue
            likeness = [len(line.head & other.head) / len(line.head | other.head) for other in known]
            best = max(likeness, default=0)
            closest = [other for other, like in zip(known, likeness, strict=True) if like == best > 0]
            covering = [other for other in known if other.head >= line.head]
            counts = {other.count for other in closest + covering if other.count}
            if line.count == "1" and any(o.count in counts and o.head & line.head for o in lines):
                continue
            if line.count in counts or self._adds_up(line, lines, counts):
                continue
            if counts - {"1"} or (counts and line.count not in self._headcounts):
                wanted = " or ".join(sorted(counts))
                yield Fault(
                    "wrong_value",
                    f'The user asked for {wanted}, but the query has "{query.quote(line.start, line.head_end)}".',
                )
            elif line.count != "1" and line.count not in self._headcounts | self._counts:
                yield Fault("invented", f'The user did not say "{query.quote(line.start, line.head_end)}".')
        present = set(query.terms)
        for line in self._lines:
            if line.count not in ("", "1") and line.count not in numbers and line.head & present & self._needed:
                parts = sum(1 for other in lines if other.count == "1" or other.head & line.head)
                if not ({"each", "both", "duo"} & present) and str(parts) != line.count and parts < 2:
                    text = self._cleansed.said.quote(line.start, line.head_end)
                    yield Fault("missing", f'The user asked for "{text}", but the query leaves out how many.')

    @property
    def _needed(self) -> set[str]:
        return {term for item in self.items for term in item.needed}

    def _adds_up(self, line: Line, lines: list[Line], counts: set[str]) -> bool:
        """ "Two pizzas" for one of each kind, or one of each kind for "two pizzas"."""
        for source in (self._lines, *self._read_backs):
            parts = [other for other in source if line.head & other.terms]
            for chosen in (parts, [other for other in parts if other.opened]):
                if len(chosen) > 1 and sum(other.amount for other in chosen) == line.amount:
                    return True
        if line.count in self._totals and line.terms > line.head:
            return True
        amounts = [other.amount for other in lines if other.head & line.head]
        return (len(amounts) > 1 and str(sum(amounts)) in counts) or (line.count == "1" and line.partitive)

    def _crossings(self, query: Reading, lines: list[Line]) -> Iterator[Fault]:
        """A word that has left its own line of the order for another."""
        present = set(query.terms)
        known = self._lines + self._heard
        for line in lines[:_MOST_LINES]:
            if line.shared or len(line.terms) < 2 or any(line.terms <= other.terms for other in known):
                continue
            for one, other in self._siblings:
                moved, hosts = (one.terms - other.terms) & line.terms, (other.terms - one.terms) & line.terms
                if not moved or not hosts:
                    continue
                left = ((one.terms - other.terms) & present) - line.terms
                if not left or any(each.terms & moved and each.terms & left for each in lines):
                    continue
                for a, b in product(sorted(moved), sorted(hosts)):
                    if not any(a in each.terms and b in each.terms for each in known):
                        first, second = (query.words[query.terms.index(term, line.start)] for term in (a, b))
                        yield Fault(
                            "swapped",
                            f'The query puts "{first}" with "{second}"; the user asked for them on different items.',
                        )
                        return

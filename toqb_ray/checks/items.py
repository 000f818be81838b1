"""Cleansing the slots that list things in the user's own words, such as the dishes of an order."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from msgspec import Struct

from toqb_ray.checks.english import SENTENCE_ENDS, terms_of
from toqb_ray.checks.evidence import Evidence
from toqb_ray.checks.lines import Line
from toqb_ray.checks.polarity import NEGATORS, is_asked_about
from toqb_ray.checks.readback import ReadBacks

_RETRACTIONS = {("i", "mean"), ("make", "that"), ("scratch", "that"), ("sorri", ","), ("no", "wait")}
_YES = terms_of("yes yeah yep sure")
_CHATTER = terms_of("i we it please")
# One thing on offer: not "fries or rings", nor "a side, like fries".
_OFFER = re.compile(r"\b(?:would you like|do you want|how about|shall i add)\b(?!.{0,200}\b(?:or|like)\b)", re.I)


class Item(Struct, gc=False):
    slot: str
    """Empty if no annotation marks it."""
    text: str
    words: dict[str, str]
    """The terms that tell what it is, each with the word that it came from."""
    counts: set[str]
    needed: list[str] = []


class ItemFinder:
    def __init__(self, evidence: Evidence, read_backs: ReadBacks) -> None:
        self._evidence = evidence
        self._profile = evidence.profile
        self._read_backs = read_backs
        self._firm = set(self._firmly_said())

    def ordered(self) -> list[Item]:
        """What the annotations show the user to have asked for."""
        evidence = self._evidence
        # "Some pasta" only announces the kind of order, where another slot has the same word.
        kinds = [set(key) for history in evidence.histories for entry in history.entries for key in entry.value.phrases]
        firm = self._firm
        if self._profile.rules.trust_annotations:
            firm = firm | (self._read_backs.spoken - self._profile.generic)
        items = []
        for turn in evidence.speech.turns:
            for item in self._marked_in(turn):
                if set(item.words) not in kinds:
                    dropped = self._dropped_on_repeating(item, turn)
                    item.needed = [term for term in item.words if term in firm and term not in dropped]
                items.append(item)
        corrected = (
            self._item(slot, text)
            for slot, texts in evidence.corrections.items()
            for text in texts
            if self._profile.lists_items(slot)
        )
        covered = {term for item in items for term in item.words}.union(*kinds)
        for item in (*corrected, *self._offers_taken(), *self._marked_only_when_read_back(covered)):
            item.needed = [term for term in item.words if term not in self._profile.generic] or list(item.words)
            items.append(item)
        distinct: dict[tuple[frozenset[str], frozenset[str]], Item] = {}
        for item in items:
            if (type_ := self._profile.declared(item.slot)) and type_.optional:
                item.needed = []
            if item.words:
                distinct.setdefault((frozenset(item.words), frozenset(item.counts)), item)
        return list(distinct.values())

    def unmarked(self, lines: list[Line]) -> Iterator[Item]:
        """With no annotations: what the user counted, and what the assistant read back."""
        said, echoed = self._evidence.said, self._read_backs.echoed
        for line in lines:
            confirmed = line.terms if line.count or (line.opened and line.terms & echoed) else line.terms & echoed
            if (line.opened or len(confirmed) > 1) and (needed := sorted(confirmed & self._firm)):
                words = {term: said.words[said.terms.index(term, line.start)] for term in sorted(line.terms)}
                yield Item("", " ".join(words[term] for term in needed), words, set(), needed)

    def overlooked(self, lines: list[Line], items: list[Item]) -> Iterator[Item]:
        """Words beside a marked item that the annotators left out, and the assistant read back."""
        said = self._evidence.said
        marked = {term for item in items for term in item.words}
        others = (
            key for history in self._evidence.histories for entry in history.entries for key in entry.value.phrases
        )
        unmarked = (self._firm & self._read_backs.echoed) - marked.union(*others)
        for line in lines:
            if line.opened and line.head & marked and (needed := sorted(line.terms & unmarked)):
                words = {term: said.word_for(term) for term in needed}
                yield Item("", " ".join(words.values()), words, set(), needed)

    def recited(self) -> list[Item]:
        """What only the assistant spelled out, such as last week's order."""
        spoken = self._read_backs.spoken
        marked = (item for turn in sorted(self._read_backs.by_turn) for item in self._marked_in(turn))
        return [item for item in marked if len(item.words.keys() - spoken) > 2]

    def _marked_in(self, turn: int) -> list[Item]:
        slots = self._evidence.turns[turn].slots
        return [self._item(s.name, s.values[0]) for s in slots if s.values and self._profile.lists_items(s.name)]

    def _item(self, slot: str, text: str) -> Item:
        terms, words = self._profile.lexicon.split(text)
        if not _CHATTER.isdisjoint(terms) or not SENTENCE_ENDS.isdisjoint(terms):
            # A span that runs on is cut to its substance: what follows a self-correction, without the filler.
            start = max((i + 2 for i, pair in enumerate(pairwise(terms)) if pair in _RETRACTIONS), default=0)
            kept = [i for i in range(start, len(terms)) if terms[i] not in self._profile.common or terms[i] in NEGATORS]
            if kept:
                terms, words = terms[kept[0] : kept[-1] + 1], words[kept[0] : kept[-1] + 1]
                text = re.sub(r" ([,.;:?!])", r"\1", " ".join(word for word, _ in groupby(words)))
        telling = {term: word for term, word in zip(terms, words, strict=True) if self._profile.tells(term)}
        return Item(slot, " ".join(text.split()), telling, {term for term in terms if term.isdecimal()} - {"1"})

    def _firmly_said(self) -> Iterator[str]:
        """The user's terms, but for those only asked about, given as one of two, or taken back."""
        said = self._evidence.said
        terms = said.terms
        for at, term in enumerate(terms):
            if term in self._read_backs.spoken and not self._only_classifies(terms, at):
                retracted = not _RETRACTIONS.isdisjoint(pairwise(terms[at + 1 : at + 5]))
                either = "or" in terms[max(at - 2, 0) : at + 3] and at not in said.negated
                behind = terms[max(at - 6, 0) : at]
                asked = is_asked_about(terms, at) or (("do", "you") in pairwise(behind) and "?" not in behind)
                doubted = retracted or either or asked or at in said.unsure
                if term in self._read_backs.echoed or not doubted:
                    yield term

    def _only_classifies(self, terms: list[str], at: int) -> bool:
        """Like "bread" in "naan bread"."""
        tells = self._profile.tells
        generic = terms[at] in self._profile.generic and at > 0 and tells(terms[at - 1])
        return generic and not any(map(tells, terms[at + 1 : at + 2]))

    def _dropped_on_repeating(self, item: Item, turn: int) -> set[str]:
        """Words that the user left out on saying the item again, and that no read-back has either."""
        heard = item.words.keys() & self._read_backs.echoed
        if not heard or len(heard) == len(item.words):
            return set()
        later = set(self._evidence.said.terms[self._evidence.speech.span_of(turn)[1] :])
        return item.words.keys() - later if heard <= later else set()

    def _offers_taken(self) -> Iterator[Item]:
        for (index, offer), (_, reply) in pairwise(enumerate(self._evidence.turns)):
            if (offer.speaker, reply.speaker) == ("system", "user") and _OFFER.search(offer.text):
                terms = self._evidence.speech.terms_of(index + 1)
                if not _YES.isdisjoint(terms[:1]) and NEGATORS.isdisjoint(terms):
                    offered = self._marked_in(index)
                    yield from offered if len(offered) == 1 else ()

    def _marked_only_when_read_back(self, covered: set[str]) -> Iterator[Item]:
        for turn in sorted(self._read_backs.by_turn):
            for item in self._marked_in(turn):
                if item.words.keys() <= self._firm and not item.words.keys() <= covered:
                    covered.update(item.words)
                    yield item

"""What the assistant repeated or offered and the user let stand.

Transcripts of speech lose turns and mishear words, so a read-back is often the better record of an order.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from toqb_ray.checks.english import listed, term_of
from toqb_ray.checks.evidence import Evidence
from toqb_ray.checks.reading import Reading

_OFFER = re.compile(r"\b(?:would you (?:like|prefer)|do you (?:want|prefer)|would it be)\b[^.?!]*", re.I)
_MOST_TERMS = 500
_AFFIRMATIONS = listed("affirmations")


class ReadBacks:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._tells = evidence.profile.tells
        self.spoken = set(filter(self._tells, evidence.said.terms))
        self.by_turn = dict(self._accepted())
        self.readings = [self.by_turn[index] for index in sorted(self.by_turn)]
        self.echoed = {term for reading in self.readings for term in reading.terms}
        self.stand_ins: dict[str, set[str]] = {}
        """For a term of the user's, the others that a query may have in its place."""
        self._note_mishearings()
        self._note_compounds()

    def _accepted(self) -> Iterator[tuple[int, Reading]]:
        evidence = self._evidence
        reply: list[str] = []
        for index, turn in reversed(list(enumerate(evidence.turns))):
            if turn.speaker == "user":
                reply = evidence.speech.terms_of(index)[:4]
                continue
            agreed = not _AFFIRMATIONS.isdisjoint(reply) and reply[0] not in ("no", "nope")
            reading = evidence.profile.read(turn.text if agreed else _OFFER.sub("", turn.text))
            offers = turn.text.endswith("?") or any(evidence.profile.lists_items(slot.name) for slot in turn.slots)
            if (agreed and offers) or not self.spoken.isdisjoint(reading.terms):
                yield index, reading

    def _note_mishearings(self) -> None:
        """A word that no read-back has may be one that stands where it would, or that looks like it."""
        following: dict[str, set[str]] = {}
        preceding: dict[str, set[str]] = {}
        for reading in self.readings:
            for left, right in pairwise(filter(self._tells, reading.terms)):
                following.setdefault(left, set()).add(right)
                preceding.setdefault(right, set()).add(left)
        fresh = sorted(filter(self._tells, self.echoed - self.spoken))[:_MOST_TERMS]
        spoken = sorted(self.spoken)[:_MOST_TERMS]
        for term in self.spoken - self.echoed:
            alike = process.extract(term, fresh, scorer=fuzz.ratio, score_cutoff=50)
            close = process.extract(term, spoken, scorer=OSA.distance, score_cutoff=2)
            slips = [match for match in close if _is_a_slip(term, match[0], match[0] in self.echoed)]
            self.stand_ins[term] = {match[0] for match in alike + slips}
        for left, right in set(pairwise(filter(self._tells, self._evidence.said.terms))):
            for term, others in ((right, following.get(left, ())), (left, preceding.get(right, ()))):
                if term not in self.echoed:
                    self.stand_ins[term].update(
                        other for other in others if other not in self.spoken or fuzz.ratio(term, other) >= 55
                    )

    def _note_compounds(self) -> None:
        """For a dialogue that has both "meat balls" and "meatballs"."""
        for reading in (self._evidence.said, *self.readings):
            for one, other in pairwise(reading.terms):
                whole = term_of(one + other) if self._tells(one) else one
                if whole != one and (whole in self.spoken or whole in self.echoed):
                    for term, stand_in in ((whole, other), (one, whole), (other, whole)):
                        self.stand_ins.setdefault(term, set()).add(stand_in)


def _is_a_slip(term: str, other: str, confirmed: bool) -> bool:
    """Whether the user spelled one word two ways. Short words that differ by a letter are mostly two words."""
    if len(term) >= 8 or set(term) == set(other):
        return len(term) > 4
    return confirmed and len(term) == len(other) + 1 and term[0] == other[0] and term[-1] == other[-1]

"""Which service each part of a text is about, where a dialogue has several."""

from bisect import bisect_right
from collections.abc import Mapping
from itertools import pairwise

from toqb_ray.checks.parsing.parser import ParsedText
from toqb_ray.checks.text.english import NAME, SENTENCE_ENDS, listed, terms_of
from toqb_ray.checks.text.lexicon import Terms

_DEFINITE = listed("definite") | {"same", NAME}
_CLAUSE_BREAKS = terms_of("and plus then also , : with")
_OPENERS = terms_of("a an i we book reserve find get then also plus for have please")

_Anchor = tuple[int, str]


class ServiceScopes:
    """A service owns the clause that introduces it ("a cheap hotel"), and what follows until another does."""

    def __init__(self, text: ParsedText, cues: Mapping[str, str], owners: Mapping[Terms, str]) -> None:
        terms = text.terms
        self.services = set(cues.values())
        anchors = [(i, cues[term]) for i, term in enumerate(terms) if term in cues]
        self.mentioned = {service for _, service in anchors}
        referring = {at for at, _ in anchors if not _DEFINITE.isdisjoint(terms[max(at - 1, 0) : at])}
        for name in text.names:
            if name.core in owners:
                anchors.append((name.start, owners[name.core]))
                self.mentioned.add(owners[name.core])
                if not {"from", "to", "leav", "between"}.isdisjoint(terms[max(name.start - 2, 0) : name.start]):
                    referring.add(name.start)
        anchors.sort(reverse=True)
        self._starts: list[int] = []
        self._services: list[frozenset[str]] = []
        self._length = len(terms)
        start = 0
        for end in [*(i for i, term in enumerate(terms) if term in SENTENCE_ENDS), len(terms)]:
            within = []
            while anchors and anchors[-1][0] < end:
                within.append(anchors.pop())
            introduced = [anchor for anchor in within if anchor[0] not in referring]
            if introduced:
                self._divide(terms, start, within, introduced)
            else:
                last = self._services[-1] if self._services else frozenset()
                named = frozenset(service for _, service in within or anchors[-1:])
                self._add(start, named | last if last or within else last)
            start = end + 1

    def at(self, position: int) -> frozenset[str]:
        """Empty where nothing shows the service."""
        return self._services[bisect_right(self._starts, position) - 1]

    def parts(self, service: str) -> list[tuple[int, int]]:
        spans = pairwise([*self._starts, self._length])
        return [span for span, services in zip(spans, self._services, strict=True) if service in services]

    def _divide(self, terms: list[str], start: int, within: list[_Anchor], introduced: list[_Anchor]) -> None:
        first = introduced[0]
        # In "book it for two nights, and a taxi", the opening still belongs to what came before.
        opening = _clause_break(terms, start, first[0])
        if opening is not None:
            earlier = {service for at, service in within if at < opening}
            last = self._services[-1] if self._services else frozenset()
            self._add(start, frozenset({first[1], *(earlier or last)}))
            start = opening
        self._add(start, frozenset({first[1]}))
        for (left, one), (right, other) in pairwise(introduced):
            if one != other:
                clause_break = _clause_break(terms, left, right)
                if clause_break is None:
                    self._add(left + 1, frozenset({one, other}))
                    self._add(right, frozenset({one, other}))
                else:
                    self._add(clause_break, frozenset({other}))

    def _add(self, start: int, services: frozenset[str]) -> None:
        self._starts.append(start)
        self._services.append(services)


def _clause_break(terms: list[str], left: int, right: int) -> int | None:
    breaks = [i for i in range(left, right) if terms[i] in _CLAUSE_BREAKS]
    opening = [i for i in breaks if terms[i + 1] in _OPENERS]
    return max(opening or breaks, default=None)

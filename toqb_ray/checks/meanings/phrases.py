"""Finding listed phrases in a text, each word in one of them at most."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from toqb_ray.checks.text.english import ARTICLES, SENTENCE_ENDS
from toqb_ray.checks.text.lexicon import Lexicon, Terms

GAP = "..."
Places = tuple[int, ...]

_WIDEST_GAP = 9
_PARTICLES = ("on", "in")


def phrase_of(text: str, lexicon: Lexicon) -> Terms:
    return tuple(term for part in text.split(GAP) for term in (GAP, *lexicon.terms(part)))[1:]


class Phrasebook:
    def __init__(self, phrases: Iterable[Terms]) -> None:
        self._by_opening: dict[str, list[Terms]] = defaultdict(list)
        for phrase in filter(None, dict.fromkeys(phrases)):
            self._by_opening[phrase[0]].append(phrase)

    def matches(self, terms: Sequence[str]) -> Iterator[tuple[Terms, Places]]:
        for start, term in enumerate(terms):
            for phrase in self._by_opening.get(term, ()):
                if places := _match(phrase, terms, start):
                    yield phrase, places


def allot(*matches: Iterable[tuple[Terms, Places]]) -> dict[Terms, list[Places]]:
    """Of those that share a word, the longest keeps it, then the most compact, then the one given first."""
    taken: set[int] = set()
    found: dict[Terms, list[Places]] = {}
    every = [match for some in matches for match in some]
    for phrase, places in sorted(every, key=lambda match: (-len(match[1]), max(match[1]) - min(match[1]))):
        if taken.isdisjoint(places):
            taken.update(places)
            found.setdefault(phrase, []).append(places)
    return found


def scattered(phrase: Terms, terms: Sequence[str]) -> Iterator[tuple[Terms, Places]]:
    """Where its terms stand close together in any order, as in "the 4th of May" for "May 4"."""
    wanted = {_cardinal(term) for term in phrase if term.isalnum()} - ARTICLES - {"of", "and"}
    plain = list(map(_cardinal, terms)) if len(wanted) > 1 else []
    for start in (at for at, term in enumerate(plain) if term in wanted):
        near = plain[start : start + len(wanted) + 3]
        if wanted.issubset(near):
            yield phrase, tuple(sorted(start + near.index(term) for term in wanted))


def _cardinal(term: str) -> str:
    return term.removesuffix("th") if term[0].isdigit() else term


def _match(phrase: Terms, terms: Sequence[str], start: int) -> Places:
    places = [start]
    reach = 1
    for wanted in phrase[1:]:
        if wanted == GAP:
            reach = _WIDEST_GAP + 1
            continue
        for at in range(places[-1] + 1, min(places[-1] + 1 + reach, len(terms))):
            # In "turn the fan on the porch off", "on" does not go with the verb.
            preposition = at > places[-1] + 1 and wanted in _PARTICLES and ARTICLES.intersection(terms[at + 1 : at + 2])
            if terms[at] == wanted and not preposition:
                places.append(at)
                break
            if terms[at] in SENTENCE_ENDS:
                return ()
        else:
            return ()
        reach = 1
    return tuple(places)

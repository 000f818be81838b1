"""Where a text has a domain file's wordings: `turn ... on`, or `under _` around a value."""

from collections.abc import Iterable, Sequence

from toqb_ray.checks.parsing.numbers import CURRENCIES
from toqb_ray.checks.parsing.spans import Span
from toqb_ray.checks.text.english import ARTICLES, SENTENCE_ENDS, terms_of
from toqb_ray.checks.text.lexicon import Lexicon, Terms

_GAP = "..."
_WIDEST_GAP = 9
_AROUND_A_VALUE = ARTICLES | CURRENCIES | terms_of("about around")


def phrase_of(text: str, lexicon: Lexicon) -> Terms:
    return tuple(term for part in text.split(_GAP) for term in (_GAP, *lexicon.terms(part)))[1:]


def phrase_positions(phrases: Iterable[Terms], terms: Sequence[str]) -> list[int]:
    starts = ((phrase, at) for phrase in phrases if phrase[0] in terms for at in range(len(terms)))
    return sorted({at for phrase, start in starts if terms[start] == phrase[0] for at in _match(phrase, terms, start)})


def framing(frames: Iterable[str], spans: Sequence[Span], terms: Sequence[str], lexicon: Lexicon) -> list[int]:
    """The positions of the frames that stand around a value."""
    found = []
    for frame in frames:
        lead, tail = ([t for t in lexicon.terms(part) if t not in _AROUND_A_VALUE] for part in frame.split("_"))
        for start, end in spans:
            before = [at for at in range(start) if terms[at] not in _AROUND_A_VALUE]
            after = [at for at in range(end, len(terms)) if terms[at] not in _AROUND_A_VALUE]
            positions = before[max(len(before) - len(lead), 0) :] + after[: len(tail)]
            if [terms[at] for at in positions] == lead + tail:
                found += positions or [start]
    return found


def _match(phrase: Terms, terms: Sequence[str], start: int) -> list[int]:
    positions, reach = [start], 1
    for wanted in phrase[1:]:
        ahead = terms[positions[-1] + 1 : positions[-1] + 1 + reach]
        if wanted == _GAP:
            reach += _WIDEST_GAP
        elif wanted in ahead and SENTENCE_ENDS.isdisjoint(ahead[: ahead.index(wanted)]):
            positions.append(positions[-1] + 1 + ahead.index(wanted))
            reach = 1
        else:
            return []
    return positions

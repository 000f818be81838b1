"""An order as lines: "two large pizzas with olives", "a Coke"."""

from collections.abc import Set

from msgspec import Struct

from toqb_ray.checks.english import PUNCTUATION, SENTENCE_ENDS, TURN, listed, terms_of
from toqb_ray.checks.reading import Reading

_OPENERS = listed("line_openers")
_PARTITIVES = terms_of("one another other first second third fourth last")
_HEAD_ENDS = PUNCTUATION | terms_of("with without and on for to in or no that is should i please but each")
SHARING = terms_of("both each all every duo")
_CONTINUING = terms_of("with without")
_ARTICLES = terms_of("a an")
_SEVERAL = terms_of("few couple pair dozen bunch lot half double")
_MEASURED = terms_of("people minute inch liter ounce")


class Line(Struct, gc=False):
    start: int
    count: str
    """In digits, or empty if the text gives none."""
    partitive: bool
    """It picks out one of several: "one with chili", "the second"."""
    head: set[str]
    """What is counted."""
    terms: set[str]
    head_end: int
    opened: bool = False
    """A count, an article or an ordinal opens it, so it is an item and not just a sentence."""

    single: bool = False
    """It opens with "a" or "an", and no word such as "few" makes it several."""
    noun: str = ""
    """The last word of the head."""
    shared: bool = False
    """Part of it is for several items: "tzatziki on both"."""

    @property
    def amount(self) -> int:
        return int(self.count) if self.count.isdecimal() and len(self.count) < 6 else 1


def lines_of(reading: Reading, common: Set[str]) -> list[Line]:
    terms = reading.terms
    counts = {number.start: number.value for number in reading.numbers if number.unit not in _MEASURED}
    lines: list[Line] = []
    line = Line(0, "", False, set(), set(), 0)
    in_head = True
    for at, term in enumerate(terms):
        line.shared = line.shared or term in SHARING
        if at in counts or term in _OPENERS or term in SENTENCE_ENDS:
            following = terms[at + 1] if at + 1 < len(terms) else "."
            if term in SENTENCE_ENDS and (following in _CONTINUING or following == TURN):
                in_head = False
                continue
            # "Chili on one" names the thing first and the line after.
            if term in _PARTITIVES and line.terms and "on" in terms[max(at - 2, 0) : at] and following in _HEAD_ENDS:
                line.partitive, line.opened, line.head = True, True, set()
                lines.append(line)
                line, in_head = Line(at + 1, "", False, set(), set(), at + 1), True
                continue
            partitive = term in _PARTITIVES and (term != "1" or following in _HEAD_ENDS or following == "of")
            if line.terms:
                lines.append(line)
            elif term not in SENTENCE_ENDS:
                partitive = partitive or line.partitive
            line, in_head = (
                Line(at, counts.get(at, ""), partitive, set(), set(), at + 1, term not in SENTENCE_ENDS),
                True,
            )
            line.single = term in _ARTICLES and not (following in _SEVERAL or at + 1 in counts)
        elif term not in common and not term[0].isdigit():
            line.terms.add(term)
            if in_head:
                line.head.add(term)
                line.noun, line.head_end = term, at + 1
        elif term in _HEAD_ENDS and (line.terms or line.count):
            in_head = False
    lines += [line] if line.terms else []
    for line in lines:
        # "Two with beef" counts what follows.
        if line.count and not line.head and line.head_end == line.start + 1 and terms[line.head_end] == "with":
            line.head, line.head_end = set(line.terms), line.start + 3
    return lines

"""Line by line: does each thing in an order keep its number, and the words that go with it?"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, permutations, product

from toqb_ray.checks.figures import PEOPLE
from toqb_ray.checks.lines import SHARING, Line, lines_of
from toqb_ray.checks.profile import Profile
from toqb_ray.checks.reading import Reading
from toqb_ray.checks.verdict import Fault

_MOST_LINES = 40
"""Lines are compared in pairs, so only this many of one text are."""


class Tally:
    def __init__(
        self, said: Reading, lines: list[Line], read_backs: Sequence[Reading], needed: set[str], profile: Profile
    ) -> None:
        self._said = said
        self._needed = needed
        self._common = common = profile.common
        self._loose = profile.generic | (set(said.terms) - needed)
        """Words that belong to no one line, such as the cuisine."""
        self._spoken = lines[:_MOST_LINES]
        self._versions = [self._spoken, *(lines_of(text, common)[:_MOST_LINES] for text in read_backs[-_MOST_LINES:])]
        """The order as the user gave it, and as each read-back does."""
        self._known = [line for version in self._versions for line in version]
        self._siblings = [pair for version in self._versions for pair in _siblings(version)]
        self._spoken_siblings = list(_siblings(self._spoken))
        numbers = [number for text in (said, *read_backs) for number in text.numbers]
        self._counts = {number.value for number in numbers}
        self._headcounts = {number.value for number in numbers if number.unit == PEOPLE}
        # "Two sides", "three drinks": a count of things that are named afterwards.
        self._totals = {
            number.value
            for number in said.numbers
            if not number.unit and all(term in common for term in said.terms[number.end : number.end + 3])
        }

    def faults(self, query: Reading) -> Iterator[Fault]:
        lines = lines_of(query, self._common)[: 4 * _MOST_LINES]
        yield from self._wrong_counts(query, lines)
        yield from self._crossings(query, lines)
        # "Each", "both" and "all" spread a number or a word over several lines.
        if SHARING.isdisjoint(query.terms):
            yield from self._lost_counts(query, lines)
            yield from self._lost_repeats(query, lines)

    def _wrong_counts(self, query: Reading, lines: list[Line]) -> Iterator[Fault]:
        for line in lines:
            if not line.count or not line.head:
                continue
            counts = self._counts_for(line.head)
            if line.count in counts or self._adds_up(line, lines, counts) or self._announces(line, lines, query):
                continue
            text = query.quote(line.start, line.head_end)
            if counts - {"1"} or (counts and line.count not in self._headcounts):
                wanted = " or ".join(sorted(counts))
                yield Fault("wrong_value", f'The user asked for {wanted}, but the query has "{text}".')
            elif line.count != "1" and line.count not in self._counts:
                yield Fault("invented", f'The user did not say "{text}".')

    def _counts_for(self, head: set[str]) -> set[str]:
        """The counts of the dialogue's lines that are most like this head, or that have all of it."""
        alike = [(len(head & line.head) / len(head | line.head), line) for line in self._known if head & line.head]
        best = max((likeness for likeness, _ in alike), default=0)
        nearest = [line for likeness, line in alike if likeness == best or line.head >= head]
        counts = {line.count for line in nearest if line.count}
        return counts or {"1" for line in nearest if line.single and line.head == head}

    def _adds_up(self, line: Line, lines: list[Line], counts: set[str]) -> bool:
        """Whether it is "two pizzas" for one of each kind, or one of each kind for "two pizzas"."""
        for version in self._versions:
            parts = [other for other in version if line.head & other.terms]
            for chosen in (parts, [other for other in parts if other.opened]):
                if len(chosen) > 1 and sum(other.amount for other in chosen) == line.amount:
                    return True
        if line.count in self._totals and line.terms > line.head:
            return True
        alike = [other for other in lines if other.head & line.head]
        if line.count == "1" and (line.partitive or any(other.count in counts for other in alike)):
            return True
        return len(alike) > 1 and str(sum(other.amount for other in alike)) in counts

    def _announces(self, line: Line, lines: list[Line], query: Reading) -> bool:
        """Whether it is a total that the next lines spell out: "six hot dogs: four with chili, two plain"."""
        following = [other for other in lines if other.start > line.start and other.opened]
        if len(following) < 2 or {".", ":"}.isdisjoint(query.terms[line.start : following[0].start + 1]):
            return False
        counted = any(other.head == line.head and other.count for other in self._known)
        totals = list(accumulate(other.amount for other in following))[1:]
        return line.amount in totals and (not counted or line.count in self._counts - self._headcounts)

    def _lost_counts(self, query: Reading, lines: list[Line]) -> Iterator[Fault]:
        present = set(query.terms)
        for line in self._spoken:
            if line.amount > 1 and line.count not in present and line.head & present & self._needed:
                text = self._said.quote(line.start, line.head_end)
                alike = [other for other in lines if other.count == "1" or other.head & line.head]
                if len(alike) < 2 and all(other.amount == 1 for other in alike) and "couple" not in text:
                    yield Fault("missing", f'The user asked for "{text}", but the query leaves out how many.')

    def _lost_repeats(self, query: Reading, lines: list[Line]) -> Iterator[Fault]:
        """A word that two lines of the order have and the query gives to one: "large fries and a Coke"."""
        for one, other in self._spoken_siblings:
            both = one.terms & other.terms if one.partitive and other.partitive else one.head & other.head
            for term in sorted((both & self._needed) - {one.noun, other.noun}):
                ours, theirs = one.terms - other.terms, other.terms - one.terms
                holders = [line.terms for line in lines if term in line.terms]
                bereft = [line.terms for line in lines if line.opened and line.terms & ours and not line.terms & theirs]
                alone = query.terms.count(term) == len(holders) == 1
                if bereft and alone and holders[0] & theirs and not holders[0] & ours:
                    word, item = query.word_for(term), query.word_for(min(bereft[0] & ours))
                    yield Fault("missing", f'The user asked for "{word}" with "{item}" too; the query does not.')

    def _crossings(self, query: Reading, lines: list[Line]) -> Iterator[Fault]:
        """A word that has left its own line of the order for another."""
        present = {term for line in lines if line.opened and not line.shared for term in line.terms}
        present.update(lines[0].terms if lines else ())
        for line in lines[:_MOST_LINES]:
            if line.shared or len(line.terms) < 2 or any(line.terms <= other.terms for other in self._known):
                continue
            telling = line.terms - self._loose
            for one, other in self._siblings:
                moved, hosts = (one.terms - other.terms) & telling, (other.terms - one.terms) & telling
                # "One of the hot dogs should have relish" names the whole order, and moves nothing.
                if other.partitive and not other.head and one.noun in moved and not one.partitive:
                    continue
                left = ((one.terms - other.terms) & present) - line.terms if moved and hosts else None
                if not left or any(each.terms & moved and each.terms & left for each in lines):
                    continue
                for pair in product(sorted(moved), sorted(hosts)):
                    if not any(each.terms.issuperset(pair) for each in self._known):
                        word, host = map(query.word_for, pair)
                        yield Fault("swapped", f'The query puts "{word}" with "{host}"; the user kept them apart.')
                        return


def _siblings(lines: list[Line]) -> Iterator[tuple[Line, Line]]:
    return (pair for pair in permutations([line for line in lines if line.opened], 2) if len(pair[0].terms) > 1)

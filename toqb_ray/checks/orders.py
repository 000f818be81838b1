"""Does a query hold every item of an order, with nothing turned round?"""

from collections.abc import Iterator

from toqb_ray.checks.evidence import Evidence
from toqb_ray.checks.grounding import Stray
from toqb_ray.checks.items import Item, ItemFinder
from toqb_ray.checks.lines import lines_of
from toqb_ray.checks.readback import ReadBacks
from toqb_ray.checks.reading import Reading
from toqb_ray.checks.tally import Tally
from toqb_ray.checks.verdict import Fault, StatedSlot


class Order:
    def __init__(self, evidence: Evidence) -> None:
        self.read_backs = ReadBacks(evidence)
        finder = ItemFinder(evidence, self.read_backs)
        lines = lines_of(evidence.said, evidence.profile.common)
        marked = finder.ordered()
        self.items = [*marked, *(finder.overlooked(lines, marked) if marked else finder.unmarked(lines))]
        self._recited = finder.recited()
        self._words = {term: word for item in self.items for term, word in item.words.items()}
        needed = {term for item in self.items for term in item.needed}
        self.doubtful = sorted(needed - self.read_backs.echoed)
        """Terms that no read-back confirms, which the speech recogniser may have got wrong."""
        self._tally = Tally(evidence.said, lines, self.read_backs.readings, needed, evidence.profile)
        self._senses: dict[str, set[bool]] = {}
        for reading in (evidence.said, *self.read_backs.readings):
            for term, senses in self._senses_in(reading).items():
                self._senses.setdefault(term, set()).update(senses)

    def faults(self, query: Reading, strays: list[Stray]) -> Iterator[Fault]:
        """Takes from `strays` those that stand in for a right word."""
        yield from self._absences(set(query.terms), strays)
        for term, senses in self._senses_in(query).items():
            if senses.isdisjoint(self._senses.get(term, senses)):
                if True in senses:
                    yield Fault("negation", f'The user did not want "{self._words[term]}", but the query asks for it.')
                else:
                    yield Fault("negation", f'The user asked for "{self._words[term]}", but the query turns it down.')
        yield from self._tally.faults(query)

    def stated(self, query: Reading) -> list[StatedSlot]:
        present = set(query.terms)
        return [
            StatedSlot(item.slot, item.text, bool(item.needed))
            for item in self.items
            if item.slot and present.issuperset(item.words) and present >= item.counts
        ]

    def _absences(self, present: set[str], strays: list[Stray]) -> Iterator[Fault]:
        stand_ins = self.read_backs.stand_ins
        reported: set[str] = set()
        for item in self.items:
            absent = [t for t in item.needed if t not in present and present.isdisjoint(stand_ins.get(t, ()))]
            if not reported.issuperset(absent):
                reported.update(absent)
                yield _absence(item, absent, strays)
        # A query need not spell out what only the assistant did, but it may not spell out a part.
        recitals = [(item, [term for term in item.words if term not in present]) for item in self._recited]
        whole = {term for item, absent in recitals if not absent for term in item.words}
        for item, absent in recitals:
            taken = (item.words.keys() & present) - self.read_backs.spoken - whole
            if len(taken) >= max(len(absent), 2) and not reported.issuperset(absent):
                reported.update(absent)
                yield _absence(item, absent, strays)

    def _senses_in(self, reading: Reading) -> dict[str, set[bool]]:
        """For each of the order's terms, whether the text asks for it, turns it down, or may do either."""
        senses: dict[str, set[bool]] = {}
        for at, term in enumerate(reading.terms):
            if term in self._words:
                senses.setdefault(term, set()).update((at not in reading.negated, reading.affirms(at)))
        return senses


def _absence(item: Item, absent: list[str], strays: list[Stray]) -> Fault:
    wanted = f'{item.slot or "The order"} should have "{item.text}"'
    words = " ".join(item.words[term] for term in absent)
    for stray in strays:
        if stray.kind == "word" and stray.origin == "nobody":
            strays.remove(stray)
            return Fault("wrong_value", f'{wanted}, but the query has "{stray.text}" and not "{words}".')
    return Fault("missing", f'{wanted}, but the query leaves out "{words}".')

"""A candidate as it is read against one meaning."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from toqb_ray.checks.meanings.claims import Claim
from toqb_ray.checks.meanings.inventory import Inventory
from toqb_ray.checks.meanings.phrases import Phrasebook, allot, scattered
from toqb_ray.checks.text.english import NAME
from toqb_ray.checks.text.lexicon import Terms
from toqb_ray.checks.text.names import Names
from toqb_ray.checks.text.parsed import parse

_DEGREES = re.compile(r"°(?: ?F\b)?")


class Text:
    used: set[int]
    """The positions that the meaning accounts for, or that a fault has named. The checks add to it."""

    def __init__(self, query: str, claims: Sequence[Claim], names: Names, own: Phrasebook, inventory: Inventory):
        self.query = query
        terms, self.words = inventory.profile.lexicon.split(_DEGREES.sub(" degrees ", query).replace("s's", "s"))
        choices = [claim.phrase for claim in claims if claim.phrase]
        unmasked = terms.copy()
        mentions = names.find(terms, self.words)
        # One word may be both a name and another attribute's value, as a maker and its console are.
        for name in (name for name in mentions if name.core in choices):
            terms[name.start : name.end] = unmasked[name.start : name.end]
        apart = (match for phrase in choices for match in scattered(phrase, terms))
        self.found = allot(own.matches(terms), inventory.known.matches(terms), apart)
        self.plain = terms.copy()
        """The terms, with only the names masked."""
        # The 10 of "E 10+" is no count.
        for at in self.places(self.found.keys() & choices):
            terms[at] = NAME
        self.reading = replace(parse(terms, self.words, inventory.profile.units), names=mentions)
        self.terms = terms = self.reading.terms
        self.used = {at for at, term in enumerate(terms) if term == NAME}

    def places(self, phrases: Iterable[Terms]) -> list[int]:
        return sorted(at for phrase in phrases for places in self.found.get(phrase, ()) for at in places)

    def quote(self, places: Sequence[int]) -> str:
        return self.reading.quote(places[0], places[-1] + 1).strip(" .,")
